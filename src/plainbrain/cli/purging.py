"""Showing a purge, asking, and saying what it did: for `brain forget --purge` and `brain episodes purge`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from plainbrain.brain import Brain
from plainbrain.cli import output
from plainbrain.cli.common import flag
from plainbrain.cli.confirming import carry_out, confirm
from plainbrain.text.phrasing import plural

if TYPE_CHECKING:
    from plainbrain.upkeep.purge.purging import PurgeReceipt

TURNS_SHOWN = 30


def _list(heading: str, lines: Sequence[str]) -> None:
    """Print a list. With --json it goes to standard error, so that standard output holds only the receipt."""
    if lines:
        output.say(heading, err=flag("json"), bold=True)
    for line in lines:
        output.say(f"  {line}", err=flag("json"))


def purge_memory(brain: Brain, name: str, dry_run: bool) -> None:
    purge = cast("Callable[..., PurgeReceipt]", partial(brain.forget, name, purge=True))
    done = carry_out(brain, purge, _ask_to_erase, dry_run, asking=not flag("yes"))
    if output.as_json(done):
        return
    output.receipt(done.replace(warnings=_other_warnings(done)), f"purged {done.name}", with_reason=not dry_run)
    _list("This erases:" if dry_run else "Erased:", done.erases)
    _list("This stays:", done.stays)


def _ask_to_erase(trial: PurgeReceipt) -> None:
    if not flag("json"):
        output.diff(trial.diff)
    _list("This erases:", trial.erases)
    _list("This stays:", trial.stays)
    output.warn(*_other_warnings(trial))
    confirm("Erase this for good?")


def _other_warnings(done: PurgeReceipt) -> tuple[str, ...]:
    return tuple(warning for warning in done.warnings if warning not in done.stays)


def purge_turns(brain: Brain, all_repos: bool, session: str | None, containing: str | None, dry_run: bool) -> None:
    done = brain.episodes.purge_listed(all_repos, session, containing, dry_run=True)
    # With no turn to erase there may still be words to keep out of later imports.
    if not dry_run and (done.erases or containing):
        brain.writer.author.must_be_user("purge conversations")
        if done.erases and not flag("yes"):
            _list("This erases:", _first_lines(done.erases))
            _list("This stays:", done.stays)
            confirm(f"Erase {plural(done.turns, 'turn')} for good?")
        if done.erases or flag("yes"):
            done = brain.episodes.purge_listed(all_repos, session, containing, approved=done.digest)
    if output.as_json(done.replace(dry_run=dry_run)):
        return
    if dry_run:
        output.say(f"would erase {plural(done.turns, 'turn')}")
        _list("This erases:", done.erases)
    else:
        output.say(f"erased {plural(done.turns, 'turn')}")
        _list("Erased:", _first_lines(done.erases))
    _list("This stays:", done.stays)


def _first_lines(lines: Sequence[str]) -> Sequence[str]:
    if len(lines) <= TURNS_SHOWN + 2:
        return lines
    return [*lines[:TURNS_SHOWN], f"and {len(lines) - TURNS_SHOWN - 1:,} more, which --dry-run lists", lines[-1]]
