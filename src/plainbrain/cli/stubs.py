"""`brain stubs`."""

from __future__ import annotations

import os

import click

from plainbrain.cli import output
from plainbrain.cli.common import json_option, open_brain
from plainbrain.core.scrub import scrub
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
    refused, allowed = (
        [stub.replace(text=scrub(stub.text, identifiers=False).text) for stub in found]
        for found in (split.refused, split.allowed)
    )
    if not output.as_json({"stubs": refused, "allowed": allowed}):
        for stub in refused:
            same_drive = os.path.splitdrive(stub.path)[0] == os.path.splitdrive(os.getcwd())[0]
            path = os.path.relpath(stub.path) if same_drive else stub.path
            output.say(f"{path}:{stub.line}: {stub.pattern}: {stub.text}")
        count = plural(len(refused), "stub") if refused else "No stubs"
        output.say(f"{count}{f'; {len(allowed)} on the allowlist' if allowed else ''}.", err=True)
    if refused:
        raise SystemExit(1)
