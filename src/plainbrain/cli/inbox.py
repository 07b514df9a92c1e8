"""`brain inbox`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime

import click

from plainbrain.brain import Brain
from plainbrain.capture import cue_store
from plainbrain.changes.approval import NotAsShown
from plainbrain.changes.inbox import Proposal, Shown
from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output
from plainbrain.cli.common import all_repos_option, flag, json_option, open_brain, writer_options
from plainbrain.cli.confirming import confirm
from plainbrain.core.paths import tilde
from plainbrain.errors import BadInput, BrainError
from plainbrain.text.phrasing import plural


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def inbox(ctx: click.Context) -> None:
    """Decide on the changes that wait for you.

    Example: brain inbox list
    """
    if not ctx.invoked_subcommand:
        ctx.invoke(list_)


def _day(proposal: Proposal) -> str:
    return datetime.fromisoformat(proposal.created).astimezone().date().isoformat()


def _remember_shown(brain: Brain, id: str, shown: Shown) -> None:
    """What an agent looks at may be passed on to the user, but never stands in for what they saw themselves."""
    if brain.writer.author.kind == "user" or not brain.writer.inbox.shown(id):
        brain.writer.inbox.mark_shown(id, shown)


def _list_destination(brain: Brain, proposal: Proposal) -> str:
    """The file that it would go to, to which a later `accept` is held. Empty if it cannot be accepted."""
    try:
        path = brain.accept(proposal.id, dry_run=True).path
    except BrainError:
        path = ""
    earlier = brain.writer.inbox.shown(proposal.id)
    if not earlier or not earlier.digest:  # a list does not take the place of a diff that was read
        _remember_shown(brain, proposal.id, Shown(path=path))
    return path


def _trial(brain: Brain, id: str) -> Receipt:
    """The change in full, to which a later `accept` is held."""
    trial = brain.accept(id, dry_run=True)
    _remember_shown(brain, id, Shown(path=trial.path, digest=trial.digest))
    return trial


@inbox.command("list")
@click.option("--cues", is_flag=True, help="Instead, what you said in the last seven days that nobody saved.")
@all_repos_option
@json_option
def list_(cues: bool, all_repos: bool) -> None:
    """List the proposals of every repo, each with the file that it would go to.

    Example: brain inbox list
    """
    if cues:
        from plainbrain.cli.sessions import print_cues

        print_cues(open_brain().sessions.cues(all_repos))
        return
    brain = open_brain()
    waiting = brain.inbox()
    paths = {proposal.id: _list_destination(brain, proposal) for proposal in waiting}
    if not output.as_json([{**proposal.as_dict(), "path": paths[proposal.id]} for proposal in waiting]):
        output.table((each.id, _day(each), tilde(paths[each.id]), each.summary) for each in waiting)
        hint = "See one with `brain inbox diff ID`, then `accept` or `reject` it."
        output.say(hint if waiting else "Nothing is waiting.", err=True, dim=True)


@inbox.command()
@click.argument("id")
@json_option
def diff(id: str) -> None:
    """Show what accepting a proposal would change.

    Example: brain inbox diff 3fa9
    """
    brain = open_brain()
    proposal = brain.writer.inbox.get(id)
    trial = _trial(brain, proposal.id)
    if not output.as_json(trial):
        output.say(proposal.summary, bold=True)
        if proposal.evidence:
            output.wrapped(f"evidence: {proposal.evidence}", dim=True)
        output.diff(trial.diff)
        for warning in trial.warnings:
            output.warn(warning)


def _chosen(brain: Brain, ids: tuple[str, ...], every: bool, verb: str, dry_run: bool) -> tuple[list[str], list[str]]:
    """The ids of the cues, and of the proposals, that the user means. A wrong id stops it before anything is done."""
    if every == bool(ids):
        raise BadInput(f"Name the proposals to {verb}, or give --all. See `brain inbox list`.")
    cues = {cue.id for cue in cue_store.read(brain.context, all_repos=True) if cue.id in ids}
    waiting = brain.inbox() if every else [brain.writer.inbox.get(id) for id in ids if id not in cues]
    if every and waiting and not dry_run and not flag("yes"):
        if not flag("json"):
            output.table((each.id, tilde(_list_destination(brain, each)), each.summary) for each in waiting)
        confirm(f"{verb.capitalize()} {plural(len(waiting), 'proposal')}?")
    if every and not waiting:
        output.say("Nothing is waiting.", err=True, dim=True)
    return sorted(cues, key=ids.index), list(dict.fromkeys(proposal.id for proposal in waiting))


def _or_failure(step: Callable[[Brain, str], Receipt], brain: Brain, id: str) -> Receipt:
    """One proposal that no longer applies must not hold up the rest."""
    try:
        return step(brain, id)
    except BrainError as error:
        return Receipt(action="failed", reason=f"{id}: {error}")


def _as_shown(brain: Brain, id: str) -> Receipt:
    """A dry run, which must agree with whatever the user has been shown of the proposal."""
    trial = brain.accept(id, dry_run=True)
    shown = brain.writer.inbox.shown(id)
    if shown and (shown.path != trial.path or shown.digest not in ("", trial.digest)):
        raise NotAsShown(f"See what it would do to {tilde(trial.path)} with `brain inbox diff {id}`, then accept it.")
    return trial


def _accept_all(brain: Brain, ids: list[str]) -> list[Receipt]:
    """All are checked before any is written, since each may change the file that the next one is for."""
    brain.writer.author.must_be_user("accept a proposal")
    trials = {id: _or_failure(_as_shown, brain, id) for id in ids}
    written: set[str] = set()

    def accept_one(brain: Brain, id: str) -> Receipt:
        trial = trials[id]
        if trial.action == "failed":
            return trial
        if written.intersection(trial.paths):
            # What was just accepted may have taken its place, its number or its file name, but not its destination.
            trial = brain.accept(id, dry_run=True)
            moved = trial.path != trials[id].path and trials[id].path not in written
            if moved or trial.destination != trials[id].destination:
                raise NotAsShown(f"See it with `brain inbox diff {id}`, then accept it.")
        with brain.approving(trial.digest):
            done = brain.accept(id)
        written.update(done.paths)
        return done

    return [_or_failure(accept_one, brain, id) for id in ids]


@inbox.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every proposal.")
@writer_options
def accept(ids: tuple[str, ...], every: bool, dry_run: bool) -> None:
    """Make the proposed changes, or save the cues with these ids.

    A proposal that would do something other than what `list` or `diff` showed you is left waiting.

    Example: brain inbox accept 3fa9
    """
    brain = open_brain()
    cues, proposals = _chosen(brain, ids, every, "accept", dry_run)
    receipts = [brain.sessions.accept_cue(id, dry_run) for id in cues]
    if dry_run:
        receipts += [_or_failure(_trial, brain, id) for id in proposals]
    elif proposals:
        receipts += _accept_all(brain, proposals)
    if not output.as_json(receipts):
        for done in receipts:
            if done.action == "failed":
                output.warn(done.reason)
            else:
                output.receipt(done, output.what_was_done(done))
    if any(done.action == "failed" for done in receipts):
        raise SystemExit(1)


@inbox.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every proposal.")
@writer_options
def reject(ids: tuple[str, ...], every: bool, dry_run: bool) -> None:
    """Drop proposals, which are not made again, or cues.

    Example: brain inbox reject --all
    """
    brain = open_brain()
    cue_ids, proposals = _chosen(brain, ids, every, "reject", dry_run)
    dropped = [brain.reject(id, dry_run) for id in proposals]
    cues = [brain.sessions.reject_cue(id, dry_run) for id in cue_ids]
    if not output.as_json([*dropped, *cues]):
        for what in (*(proposal.summary for proposal in dropped), *(cue.text for cue in cues)):
            output.say(f"{'would reject' if dry_run else 'rejected'} {what}")
