"""What `brain setup` prints."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

import click

from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output
from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.limits import count_tokens
from plainbrain.core.paths import is_inside, tilde
from plainbrain.search import sources
from plainbrain.setup import examples, recipe
from plainbrain.setup.answers import brain_for
from plainbrain.setup.doctor import Finding
from plainbrain.setup.profile import PRIME, PRIME_TOKENS
from plainbrain.setup.questions import QUESTIONS, Answers
from plainbrain.setup.survey import Found, Need
from plainbrain.text.phrasing import plural

MARKS = {"ok": ("ok", "green"), "off": ("--", None), "warning": ("!!", "yellow"), "error": ("!!", "red")}
MOST_NAMES = 6  # more files than this in one folder are counted, not named
WIDEST_NAME = 28


def heading(text: str) -> None:
    output.say(f"\n{text}", bold=True)


def _rows(rows: Sequence[tuple[str, str]], colours: Sequence[str | None] = ()) -> None:
    """Print two columns, of which the second wraps. A name that is too wide gets a line of its own."""
    width = max((len(name) for name, _ in rows if len(name) <= WIDEST_NAME), default=0) + 4
    new_line = "\n" + " " * width
    tints = iter(colours)
    for name, text in rows:
        lead = f"  {name}".ljust(width)
        if len(name) > WIDEST_NAME:
            lead = f"  {name}{new_line}"
        wrapped = output.fill(text, 79 - width).replace("\n", new_line)
        click.echo(output.paint(lead, fg=next(tints, None)) + output.paint(wrapped))


def findings(title: str, found: Sequence[Finding]) -> None:
    if found:
        heading(title)
        rows = [(f"{MARKS[each.level][0]} {each.check}", each.message) for each in found]
        _rows(rows, [MARKS[each.level][1] for each in found])


def survey(found: Found) -> None:
    titles = []
    for host in found.hosts:
        title = QUESTIONS["hosts"].choices[host]
        if host in found.wired:
            title += " (wired)"
        titles.append(title)
    rows = [("agents", ", ".join(titles) or "none")]
    if found.vaults:
        rows.append(("Obsidian", ", ".join(map(tilde, found.vaults))))
    held = [f"{count:,} in {tilde(path)}" for path, count in found.memory.items()]
    others = found.other_repos
    if others:
        held.append(f"{sum(others.values()):,} for {plural(len(others), 'other repo')}, in reach from there")
    first, *more = held or ["none yet"]
    rows.append(("memories", first))
    rows += [("", text) for text in more]
    output.say("Found on this machine", bold=True)
    _rows(rows)
    if held and not found.set_up:
        output.say("  They are read where they lie; nothing has to be imported.")


def design(context: Context, answers: Answers, title: str = "Your recipe") -> None:
    heading(title)
    output.say(recipe.diagram(answers["layers"]))
    _rows(recipe.recipe(answers, brain_for(context, answers)))


def needs(found: Sequence[Need]) -> None:
    if found:
        heading("What it needs")
    for need in found:
        if need.met:
            output.say(f"  {need.what}: here", fg="green")
        else:
            output.say(f"  {need.what}: not here yet", fg="yellow")
            output.wrapped(need.fix, " " * 4)


def _by_folder(paths: Iterable[str], brains: Sequence[str]) -> dict[str, list[str]]:
    """The user's files, grouped. A host's skills are one entry, and a brain's subfolders count as the brain."""
    groups: dict[str, dict[str, None]] = {}
    for path in paths:
        folder, name = os.path.split(path)
        holders = [brain for brain in brains if is_inside(path, brain)]
        if holders:
            folder = holders[0]
            name = os.path.relpath(path, folder)
        elif is_inside(path, folders.state_dir()):
            continue
        elif name == "SKILL.md":
            folder, skills = os.path.split(os.path.dirname(folder))
            name = f"{skills}/"
        groups.setdefault(folder, {})[name] = None
    brains_first = sorted(groups, key=lambda folder: folder not in brains)
    return {folder: list(groups[folder]) for folder in brains_first}


def _brief(names: list[str]) -> list[str]:
    if len(names) > MOST_NAMES:
        return [plural(len(names), "file")]
    return names


def changes(context: Context, trial: Receipt) -> None:
    heading("What changes")
    groups = _by_folder(trial.paths, (trial.path, context.brain))
    _rows([(tilde(folder), ", ".join(_brief(names))) for folder, names in groups.items()])


def tree(done: Receipt) -> None:
    """The files that a build wrote, with what each of ours is for."""
    written = list(filter(os.path.exists, done.paths))
    heading(f"Built: {plural(len(written), 'file')} written. `brain undo {done.change}` takes it all back.")
    for folder, names in _by_folder(written, (done.path,)).items():
        names = [name.removesuffix(examples.SEED).replace(os.sep, "/") or name for name in names]
        ours = {name: what for name, what in recipe.FILES.items() if name in names and folder == done.path}
        if PRIME in ours:
            size = count_tokens(sources.read_text(os.path.join(folder, PRIME)))
            ours[PRIME] = f"for use without hooks: {size} of its {PRIME_TOKENS} tokens"
        lines = [f"{name:<22}{what}" for name, what in ours.items()]
        lines += _brief([name for name in names if name not in ours])
        output.say(f"  {tilde(folder)}/")
        for line in lines[:-1]:
            output.say(f"  |-- {line}")
        output.say(f"  `-- {lines[-1]}")


def archive_notice(context: Context) -> str:
    days = context.settings["episode_days"]
    how_long = f"for {plural(days, 'day')}" if days else "until you purge it"
    return (
        "What is said in your sessions (not tool output) will be archived on this machine, without secrets, "
        f"{how_long}; `brain config set episodes false` stops that."
    )
