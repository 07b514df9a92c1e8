"""`brain correct`, `merge`, `forget`, `undo` and `history`."""

from __future__ import annotations

from typing import Any

import click

from plainbrain.cli import output
from plainbrain.cli.common import all_repos_option, confirm, flag, json_option, memory_names, open_brain, writer_options
from plainbrain.cli.saving import refuse_taken, text_and_hints, wording_options
from plainbrain.times import local_time
from plainbrain.writing.journal import Change


@click.command()
@click.argument("old", shell_complete=memory_names)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@wording_options
@writer_options
def correct(old: str, words: tuple[str, ...], dry_run: bool, **hints: Any) -> None:
    """Replace a memory that is wrong. The old one is kept for `recall --all`.

    With -d, a one-word TEXT is the name of the new note.

    Example: brain correct use-npm "Use pnpm; the npm lock file is gone"
    """
    brain = open_brain()
    text, named = text_and_hints(words, hints)
    if named:
        refuse_taken(brain, hints["name"])
    done = brain.correct(old, text, dry_run=dry_run, **hints)
    brain.sessions.wrote([done])
    output.receipt(done, f"{output.what_was_done(done)}; {done.reason}")


@click.command()
@click.argument("keep", shell_complete=memory_names)
@click.argument("others", nargs=-1, required=True, shell_complete=memory_names)
@writer_options
def merge(keep: str, others: tuple[str, ...], dry_run: bool) -> None:
    """Fold other memories into the note KEEP, losing none of their text.

    Example: brain merge staging-port port-of-staging
    """
    done = open_brain().merge(keep, *others, dry_run=dry_run)
    output.receipt(done, f"updated {done.path}")


@click.command()
@click.argument("name", shell_complete=memory_names)
@click.option("--reason", "-r", default="", help="Why it no longer holds. Needed unless you purge.")
@click.option("--purge", is_flag=True, help="Erase it for good: file, index, undo history and archive.")
@writer_options
def forget(name: str, reason: str, purge: bool, dry_run: bool) -> None:
    """Withdraw a memory. Its text is kept unless you purge it.

    Example: brain forget staging-port -r "staging was shut down"
    """
    brain = open_brain()
    if purge and not dry_run and not flag("yes"):
        output.diff(brain.forget(name, purge=True, dry_run=True).diff if not flag("json") else "")
        confirm("Erase this for good?")
    done = brain.forget(name, reason, purge=purge, dry_run=dry_run)
    output.receipt(
        done.replace(reason="") if done.action == "withdrawn" and not flag("json") else done,
        f"{'purged' if purge else 'withdrew'} {done.name}",
    )


@click.command()
@click.argument("change", type=int, required=False)
@writer_options
def undo(change: int | None, dry_run: bool) -> None:
    """Take back the last change made from this repo.

    CHANGE, a number from `brain history`, names another. Edits made since are kept.

    Example: brain undo --dry-run
    """
    done = open_brain().undo(change, dry_run=dry_run)
    output.receipt(done, f"undid: {done.reason}")


@click.command()
@click.option("--limit", "-k", default=20, show_default=True, type=click.IntRange(1))
@all_repos_option
@json_option
def history(limit: int, all_repos: bool) -> None:
    """List recent changes, newest first, in local time.

    Example: brain history -k 5
    """
    changes = open_brain().history(limit, all_repos)
    if not output.as_json(changes):
        output.table(map(_row, changes))
        if not changes:
            output.say(f"No changes have been made{'' if all_repos else ' from here'}.", err=True)


def _row(change: Change) -> tuple[object, ...]:
    summary = f"[undone] {change.summary}" if change.state == "undone" else change.summary
    return change.id, local_time(change.time), change.author, summary
