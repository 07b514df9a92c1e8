"""`brain tidy`, `lint`, `verify`, `compact` and `restore`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import click

from plainbrain.brain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output
from plainbrain.cli.common import can_ask, flag, json_option, memory_names, open_brain, writer_options
from plainbrain.cli.confirming import confirm
from plainbrain.core.memory import Problem
from plainbrain.core.paths import is_inside
from plainbrain.text.phrasing import plural

# Warnings that hold for most files of a folder that an agent wrote. Past a few, one line tells of the rest.
COMMON = {"name": "a name that differs from the file name", "dash": "an em or en dash", "unlisted": "no index line"}
SHOWN_OF_EACH = 3
TIER_NAMES = {"full": "whole", "summary": "as a summary", "line": "as one line", "archive": "due for the archive"}


def _short(brain: Brain, path: str) -> str:
    return path[len(brain.context.brain) + 1 :] or path if is_inside(path, brain.context.brain) else path


def _previewed(brain: Brain, change: Callable[[bool], Receipt], dry_run: bool) -> Receipt:
    """At a terminal, show the diff, ask, and make only that change. Elsewhere go ahead: `brain undo` takes it back."""
    if dry_run or not can_ask():
        return change(dry_run)
    preview = change(True)
    if preview.diff:
        output.diff(preview.diff)
        confirm("Make these changes?", default=True)
    with brain.writer.approving(preview.digest):
        return change(False)


@click.command()
@click.option("--if-due", is_flag=True, help="Do nothing if it has run here today.")
@writer_options
def tidy(if_due: bool, dry_run: bool) -> None:
    """Promote repeats, archive faded notes and look for stale ones.

    It runs by itself after a session, once a day. A note that you wrote or asked for, or that has high priority,
    is archived only if you accept that in `brain inbox`.

    Example: brain tidy --dry-run
    """
    done = open_brain().upkeep.tidy(if_due, dry_run)
    if output.as_json(done):
        return
    if not done.ran:
        output.say("not due")
        return
    for change in done.changes:
        if change.action != "proposed":
            output.receipt(change, change.reason or "promoted")
        elif dry_run:  # it will not be in the inbox to be looked at
            output.wrapped(f"would propose: {change.reason}", "")
    tiers = ", ".join(f"{count:,} {TIER_NAMES[tier]}" for tier, count in done.tiers.items() if count)
    output.say(plural(sum(done.tiers.values()), "memory", "memories") + (f": {tiers}" if tiers else ""))
    if done.stale:
        output.say(f"{len({stale.id for stale in done.stale}):,} may be out of date: see `brain verify`", fg="yellow")
    if done.proposals:
        where = "would wait in the inbox" if dry_run else "to decide: see `brain inbox`"
        output.say(f"{plural(len(done.proposals), 'proposal')} {where}", fg="yellow")


@click.command()
@click.option("--fix", is_flag=True, help="Complete front matter, and bring index files in line with their notes.")
@click.option("--all", "everything", is_flag=True, help="Print every warning, however many are alike.")
@writer_options
def lint(fix: bool, everything: bool, dry_run: bool) -> None:
    """Check memory files for secrets, dead links, duplicates and disorder.

    Exits with 1 if there is a problem. Warnings do not count.

    Example: brain lint --fix --dry-run
    """
    from plainbrain.upkeep.lint import FIXABLE

    brain = open_brain()
    fixed = _previewed(brain, brain.upkeep.fix, dry_run) if fix else None
    report = brain.lint()
    if not output.as_json({**report.as_dict(), "fixed": fixed} if fixed else report):
        if fixed:
            output.receipt(fixed, f"fixed {plural(len(fixed.paths), 'file')}" if fixed.paths else "nothing fixed")
        _print_problems(brain, report.problems, everything)
        if not fix and (count := sum(problem.check in FIXABLE for problem in report.problems)):
            output.say(f"`brain lint --fix` can mend {count:,} of these", dim=True, err=True)
        output.say(f"{plural(report.pages, 'page')}, {plural(len(report.errors), 'problem')}", bold=True)
    raise SystemExit(1 if report.errors else 0)


def _print_problems(brain: Brain, problems: Sequence[Problem], everything: bool) -> None:
    counts = Counter(each.check for each in problems if each.severity == "warning" and each.check in COMMON)
    folded = {check: count for check, count in counts.items() if count > SHOWN_OF_EACH and not everything}
    for problem in sorted(problems, key=lambda problem: problem.severity != "warning"):
        warning, line = problem.severity == "warning", f" (line {problem.line})" if problem.line else ""
        if not (warning and problem.check in folded):
            output.say(f"{_short(brain, problem.path)}: {'warning: ' * warning}{problem.message}{line}", dim=warning)
    for check, count in folded.items():
        output.say(f"warning: {count:,} notes have {COMMON[check]} (--all lists them)", dim=True)


@click.command()
@json_option
def verify() -> None:
    """List the memories that may no longer be true.

    They cite a file, symbol or package script that this repo has lost, or are a status or a measurement over
    30 days old. Exits with 1 if there are any.

    Example: brain verify
    """
    brain = open_brain()
    found = brain.upkeep.verify()
    if not output.as_json(found):
        for stale in found.stale:
            line = f":{stale.line}" if "#" in stale.id else ""
            output.say(f"{_short(brain, stale.path)}{line}: {stale.message}")
        count = len({stale.id for stale in found.stale})
        output.say(f"{plural(found.checked, 'memory', 'memories')}, {count:,} stale", bold=True)
    if not found.complete and not flag("json"):
        output.warn("Not every citation could be looked up in git in one go. Run this again for the rest.")
    raise SystemExit(1 if found.stale else 0)


@click.command()
@click.argument("index", metavar="[FILE]", required=False, type=click.Path())
@writer_options
def compact(index: str | None, dry_run: bool) -> None:
    """Shorten MEMORY.md and INDEX.md, losing no sentence.

    Inline blocks move to topic files, and lines past the limits to a second index. An index that is part of the
    repo is compacted only if you name it.

    Example: brain compact --dry-run
    """
    brain = open_brain()
    done = _previewed(brain, lambda dry: brain.upkeep.compact(index, dry), dry_run)
    output.receipt(done, f"compacted {done.path}" if done.paths else "nothing to compact")


@click.command()
@click.argument("name", shell_complete=partial(memory_names, active=False))
@writer_options
def restore(name: str, dry_run: bool) -> None:
    """Put an archived or withdrawn memory back in force.

    `brain list --all` and `brain recall --all` find its name.

    Example: brain restore staging-port
    """
    brain = open_brain()
    done = brain.upkeep.restore(name, dry_run)
    output.receipt(done, f"restored {done.name} in {done.path}" if done.action == "restored" else "nothing restored")
    if done.rival and done.change and can_ask():
        _offer_to_retire(brain, done.rival, f"{done.name} was restored")


def _offer_to_retire(brain: Brain, rival: str, reason: str) -> None:
    trial = brain.forget(rival, reason, dry_run=True)
    output.diff(trial.diff)
    if click.confirm("Retire what took its place?", err=True):
        with brain.writer.approving(trial.digest):
            retired = brain.forget(rival, reason)
        output.receipt(retired, f"withdrew {retired.name}")
