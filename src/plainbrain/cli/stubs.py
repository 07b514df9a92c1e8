"""`brain stubs`."""

from __future__ import annotations

import os
from collections.abc import Sequence

import click

from plainbrain.cli import output
from plainbrain.cli.common import json_option, open_brain
from plainbrain.core.scrub import scrub
from plainbrain.ledger.stubs.source import Stub
from plainbrain.text.phrasing import plural


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--staged", is_flag=True, help="Check what is about to be committed.")
@click.option("--base", metavar="BRANCH", help="Check what is new since this branch was left.")
@json_option
def stubs(paths: tuple[str, ...], staged: bool, base: str | None) -> None:
    """Find code that only stands in for an implementation. Exits 1 if there is any.

    Checks what is new since the last commit or, given PATHS, everything in them.

    Example: brain stubs --staged
    """
    split = open_brain().project.stubs(paths, staged=staged, base=base)
    refused = _scrubbed(split.refused)
    allowed = _scrubbed(split.allowed)
    if not output.as_json({"stubs": refused, "allowed": allowed}):
        for stub in refused:
            output.say(f"{_from_here(stub.path)}:{stub.line}: {stub.pattern}: {stub.text}")
        count = plural(len(refused), "stub") if refused else "No stubs"
        if allowed:
            count += f"; {len(allowed)} on the allowlist"
        output.say(f"{count}.", err=True)
    if refused:
        raise SystemExit(1)


def _scrubbed(found: Sequence[Stub]) -> list[Stub]:
    return [stub.replace(text=scrub(stub.text, identifiers=False).text) for stub in found]


def _from_here(path: str) -> str:
    try:
        return os.path.relpath(path)
    except ValueError:  # on Windows, it lies on another drive
        return path
