"""Asking before a change. `carry_out` is the one way in which a command previews, confirms and commits."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

import click

from plainbrain.brain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.cli.common import flag
from plainbrain.errors import NeedsUser

R = TypeVar("R", bound=Receipt)


class Declined(Exception):
    """The user said no to an offer. Unlike a no to `confirm`, it does not make the command fail."""


def confirm(question: str, default: bool = False) -> None:
    """Go on only with the user's yes. With nobody there to answer, that takes `--yes`."""
    if flag("yes"):
        return
    if not sys.stdin.isatty():
        raise NeedsUser("Nothing was changed. Run it again with --yes to go ahead.")
    click.confirm(question, default=default, abort=True, err=True)


def carry_out(
    brain: Brain, change: Callable[..., R], ask: Callable[[R], None], dry_run: bool = False, asking: bool = True
) -> R:
    """Make a change, which is any call that takes `dry_run`, once the user has agreed to its preview.

    `ask` shows the preview, and raises on a no, as `confirm` does. The change is held to that preview: if it
    would do anything else by then, it raises NotAsShown. In a dry run, or without `asking`, nobody is asked.
    """
    if dry_run or not asking:
        return change(dry_run=dry_run)
    trial = change(dry_run=True)
    ask(trial)
    with brain.approving(trial.digest):
        return change(dry_run=False)
