"""Printing. Colour is for a terminal only, and no memory's text can send the terminal a command."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import click

from plainbrain.changes.receipt import Receipt, Route
from plainbrain.cli.common import flag
from plainbrain.core.memory import Problem
from plainbrain.core.record import Record
from plainbrain.text.phrasing import shorten

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
NARROWEST = 30  # columns in which a sentence still says something
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def paint(text: object, **style: Any) -> str:
    clean = CONTROL.sub("", str(text))
    return click.style(clean, **style) if style else clean


def say(text: object = "", *, err: bool = False, **style: Any) -> None:
    click.echo(paint(text, **style), err=err)


def fill(text: str, width: int, indent: str = "", later: str = "") -> str:
    """Broken only at spaces, so that a name, a flag or a file name can be copied whole."""
    return textwrap.fill(
        text, width, initial_indent=indent, subsequent_indent=later, break_long_words=False, break_on_hyphens=False
    )


def fitted(text: str, indent: str = "  ", hang: int = 0) -> str:
    """A paragraph that fits the terminal, or one line when piped. Its later lines go `hang` columns further in."""
    width = min(shutil.get_terminal_size().columns, 110) - 1
    return fill(text, width, indent, indent + " " * hang) if sys.stdout.isatty() else indent + text


def wrapped(text: str, indent: str = "  ", hang: int = 0, **style: Any) -> None:
    say(fitted(text, indent, hang), **style)


def as_json(value: object) -> bool:
    """Print the value if `--json` was given, and say whether it was."""
    if flag("json"):
        click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=_plain))
    return flag("json")


def _plain(value: object) -> object:
    return value.as_dict() if isinstance(value, Record) else str(value)


def fail(message: str, error: Exception) -> None:
    if "--json" in sys.argv:
        click.echo(json.dumps({"error": type(error).__name__, "message": message}, ensure_ascii=False))
    click.echo(f"{paint('error:', fg='red', bold=True)} {paint(message)}", err=True)


def warn(message: str) -> None:
    click.echo(f"{paint('warning:', fg='yellow')} {paint(message)}", err=True)


def warn_unreadable(problems: Sequence[Problem]) -> None:
    for problem in problems[:10]:
        warn(f"{problem.path}{f':{problem.line}' if problem.line else ''}: {problem.message}")
    if problems[10:]:
        warn(f"and {len(problems) - 10} more; see `brain lint`")


def table(rows: Iterable[Sequence[object]]) -> None:
    """Aligned and cut to the terminal's width; whole and tab-separated when piped."""
    cells = [[paint(cell).replace("\t", " ").replace("\n", " ") for cell in row] for row in rows]
    if not sys.stdout.isatty():
        for row in cells:
            click.echo("\t".join(row))
        return
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    columns = shutil.get_terminal_size().columns
    room = columns - sum(widths[:-1]) - 2 * len(widths)
    prose = {last for *_, last in cells if " " in last and not os.path.isabs(last)}  # a cut path or name is no use
    stacked = room < NARROWEST and any(len(last) > room for last in prose)
    for first, *middle, last in cells:
        if stacked:
            click.echo("  ".join([paint(first, bold=True), *middle]))
            click.echo(f"    {shorten(last, max(columns - 5, NARROWEST)) if last in prose else last}")
            continue
        lead = [paint(first.ljust(widths[0]), bold=True), *map(str.ljust, middle, widths[1:])]
        click.echo("  ".join([*lead, shorten(last, room) if last in prose else last]))


def diff(text: str) -> None:
    for line in text.splitlines():
        say(line, fg=DIFF_COLOURS.get(line[:1]), bold=line.startswith(("+++", "---")))


def what_was_done(done: Receipt) -> str:
    """As in `saved PATH`. A ledger entry goes by its id, so that is named too."""
    verb = "saved" if done.action in ("created", "superseded") else done.action
    return f"{verb} {done.name} in {done.path}" if done.destination == "ledger" and done.name else f"{verb} {done.path}"


def removals(done: Route) -> None:
    if done.removed:
        say(f"  left out: {', '.join(done.removed)}")
    for name in done.rotate:
        say(f"rotate {name}", fg="red", bold=True)


def receipt(done: Receipt, headline: str) -> None:
    """`headline` says what was done, as in `saved PATH`. A dry run shows the diff instead."""
    if as_json(done):
        return
    if done.action == "proposed":
        headline = f"proposed for {done.path}"
    if done.dry_run:
        diff(done.diff)
        headline = f"dry run, nothing written: {headline}"
    say(headline, fg="yellow" if done.action in ("proposed", "discarded") else "green")
    if done.reason and done.reason not in headline:
        wrapped(done.reason, dim=True)
    for write in done.also if done.action != "proposed" else ():
        say(f"  also {write.path}")
    removals(done)
    for hit in done.similar:
        say(f"  may be related: {hit.name} - {hit.headed(shorten(hit.description, 100))}")
    if done.similar:
        wrapped("If one says the same, use `brain merge`; if it is outdated, `brain correct`.", dim=True)
    for id in done.proposals:
        say(f"  to decide: brain inbox diff {id}")
    for warning in done.warnings:
        warn(warning)
