"""`brain inbox`."""

from __future__ import annotations

from datetime import datetime

import click

from plainbrain.brain import Brain
from plainbrain.cli import output
from plainbrain.cli.common import all_repos_option, confirm, flag, json_option, open_brain, writer_options
from plainbrain.errors import BadInput, BrainError, NeedsUser
from plainbrain.sessions import cue_store
from plainbrain.words import plural
from plainbrain.writing.receipt import Receipt


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def inbox(ctx: click.Context) -> None:
    """Decide on the changes that wait for you.

    Example: brain inbox list
    """
    if not ctx.invoked_subcommand:
        ctx.invoke(list_)


@inbox.command("list")
@click.option("--cues", is_flag=True, help="Instead, what you said in the last seven days that nobody saved.")
@all_repos_option
@json_option
def list_(cues: bool, all_repos: bool) -> None:
    """List the proposals, which are always those of every repo.

    Example: brain inbox list
    """
    if cues:
        from plainbrain.cli.sessions import print_cues

        print_cues(open_brain().sessions.cues(all_repos))
        return
    waiting = open_brain().inbox()
    if not output.as_json(waiting):
        output.table(
            (each.id, datetime.fromisoformat(each.created).astimezone().date(), each.summary) for each in waiting
        )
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
    proposal, trial = brain.writer.inbox.get(id), brain.accept(id, dry_run=True)
    if not output.as_json(trial):
        output.say(proposal.summary, bold=True)
        if proposal.evidence:
            output.wrapped(f"evidence: {proposal.evidence}", dim=True)
        output.diff(trial.diff)


def _chosen(brain: Brain, ids: tuple[str, ...], every: bool, verb: str, dry_run: bool) -> tuple[list[str], list[str]]:
    """The ids of the cues, and of the proposals, that the user means. A wrong id stops it before anything is done."""
    if every == bool(ids):
        raise BadInput(f"Name the proposals to {verb}, or give --all. See `brain inbox list`.")
    cues = {cue.id for cue in cue_store.read(brain.places, all_repos=True) if cue.id in ids}
    waiting = brain.inbox() if every else [brain.writer.inbox.get(id) for id in ids if id not in cues]
    if every and waiting and not dry_run and not flag("yes"):
        if not flag("json"):
            output.table((proposal.id, proposal.summary) for proposal in waiting)
        confirm(f"{verb.capitalize()} {plural(len(waiting), 'proposal')}?")
    if every and not waiting:
        output.say("Nothing is waiting.", err=True, dim=True)
    return sorted(cues, key=ids.index), list(dict.fromkeys(proposal.id for proposal in waiting))


@inbox.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every proposal.")
@writer_options
def accept(ids: tuple[str, ...], every: bool, dry_run: bool) -> None:
    """Make the proposed changes, or save the cues with these ids.

    Example: brain inbox accept 3fa9
    """
    brain = open_brain()
    cues, proposals = _chosen(brain, ids, every, "accept", dry_run)
    receipts = [brain.sessions.accept_cue(id, dry_run) for id in cues]
    for id in proposals:
        try:
            receipts.append(brain.accept(id, dry_run=dry_run))
        except NeedsUser:
            raise
        except BrainError as error:  # one that no longer applies must not hold up the rest
            receipts.append(Receipt(action="failed", reason=f"{id}: {error}"))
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
