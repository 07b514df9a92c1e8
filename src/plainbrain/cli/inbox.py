"""`brain inbox`."""

from __future__ import annotations

from datetime import datetime

import click

from plainbrain.brain import Brain, inbox_review
from plainbrain.capture import cue_store
from plainbrain.changes.inbox import Proposal
from plainbrain.cli import output
from plainbrain.cli.common import all_repos_option, flag, json_option, open_brain, writer_options
from plainbrain.cli.confirming import confirm
from plainbrain.core.paths import tilde
from plainbrain.errors import BadInput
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


def _destinations(brain: Brain, waiting: list[Proposal]) -> dict[str, str]:
    """The file that each would go to, by its id. A later `accept` is held to these."""
    return {proposal.id: inbox_review.show_destination(brain.writer, proposal.id) for proposal in waiting}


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
    paths = _destinations(brain, waiting)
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
    trial = inbox_review.show_change(brain.writer, proposal.id)
    if not output.as_json(trial):
        output.say(proposal.summary, bold=True)
        if proposal.evidence:
            output.wrapped(f"evidence: {proposal.evidence}", dim=True)
        output.diff(trial.diff)
        output.warn(*trial.warnings)


def _chosen(brain: Brain, ids: tuple[str, ...], every: bool, verb: str, dry_run: bool) -> tuple[list[str], list[str]]:
    """The ids of the cues, and of the proposals, that the user means. A wrong id stops it before anything is done."""
    if every == bool(ids):
        raise BadInput(f"Name the proposals to {verb}, or give --all. See `brain inbox list`.")
    if every:
        return [], _all_proposals(brain, verb, dry_run)
    held = {cue.id for cue in cue_store.read(brain.context, all_repos=True)}
    cues = [id for id in ids if id in held]
    proposals = [brain.writer.inbox.get(id).id for id in ids if id not in held]
    return list(dict.fromkeys(cues)), list(dict.fromkeys(proposals))


def _all_proposals(brain: Brain, verb: str, dry_run: bool) -> list[str]:
    """The ids of every proposal, once the user has seen the list and agreed."""
    waiting = brain.inbox()
    if not waiting:
        output.say("Nothing is waiting.", err=True, dim=True)
    elif not dry_run and not flag("yes"):
        if not flag("json"):
            paths = _destinations(brain, waiting)
            output.table((each.id, tilde(paths[each.id]), each.summary) for each in waiting)
        confirm(f"{verb.capitalize()} {plural(len(waiting), 'proposal')}?")
    return [proposal.id for proposal in waiting]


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
    if proposals:
        receipts += inbox_review.accept_all(brain.writer, proposals, dry_run)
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
        verb = "would reject" if dry_run else "rejected"
        for proposal in dropped:
            output.say(f"{verb} {proposal.summary}")
        for cue in cues:
            output.say(f"{verb} {cue.text}")
