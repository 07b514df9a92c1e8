"""`brain project`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import click

from plainbrain.brain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output
from plainbrain.cli.common import can_ask, json_option, open_brain, text_of, writer_options
from plainbrain.cli.confirming import carry_out, confirm
from plainbrain.core import extras
from plainbrain.errors import BadInput
from plainbrain.ledger.project import ENTRY_KINDS
from plainbrain.ledger.review import CHECKS, Finding
from plainbrain.text.phrasing import plural

MOST_SHOWN = 5
MOST_ENTRIES = 10
OPEN_OR_CLOSED = ("backlog.md", "questions.md", "sessions.md")
QUESTIONS = {
    "goal": "What is this project for?",
    "non_goals": "What is it not for?",
    "quality_bar": "What must hold before work counts as done?",
    "user": "Who is its main user?",
}


@click.group()
def project() -> None:
    """Keep a repo's decisions, conventions and deferred work in a ledger.

    Example: brain project init
    """


@project.command()
@click.option("--global", "overlay", is_flag=True, help="Set up the overlay for every repo instead.")
@click.option("--goal", default="", help=QUESTIONS["goal"])
@click.option("--non-goals", default="", help=QUESTIONS["non_goals"])
@click.option("--quality-bar", default="", help=QUESTIONS["quality_bar"])
@click.option("--user", default="", help=QUESTIONS["user"])
@click.option("--no-pointer", is_flag=True, help="Leave AGENTS.md and CLAUDE.md alone.")
@writer_options
def init(overlay: bool, no_pointer: bool, dry_run: bool, **answers: str) -> None:
    """Set up .pi/project/ in this repo. No file is overwritten.

    Example: brain project init --goal "Invoices for small shops"
    """
    from plainbrain.hosts import wiring

    brain = open_brain()
    run: Callable[..., Receipt] = partial(brain.project.init, pointer=not no_pointer, overlay=overlay)
    is_bare = not (overlay or dry_run or any(answers.values()))
    if is_bare and can_ask() and run(dry_run=True).action == "created":
        output.say("Four questions for the charter. Press Enter to leave one open.", dim=True)
        answers = {name: click.prompt(question, default="", show_default=False) for name, question in QUESTIONS.items()}
    done = run(**answers, dry_run=dry_run)
    if not dry_run:
        installed = wiring.ledger_was_set_up(brain.writer)
        done.warnings += installed.warnings
        if installed.paths:
            done.reason = f"{done.reason} Its skills and agents are now installed for your hosts."
    if done.action != "created":
        output.receipt(done, f"kept {done.path}")
        return
    headline = f"set up {done.path}"
    for path in done.paths:
        if not path.startswith(done.path):
            headline += f", and pointed {os.path.basename(path)} at it"
    output.receipt(done, headline)


@project.command()
@click.argument("kind", type=click.Choice(ENTRY_KINDS))
@click.argument("text")
@click.option("--title", default="", help="The heading. [default: the start of TEXT]")
@click.option("--field", "-f", "given", multiple=True, metavar="LABEL=VALUE", help="A field; repeat it for a list.")
@click.option("--supersedes", metavar="ID", default="", help="The entry that this replaces.")
@click.option("--resolves", metavar="ID", default="", help="The question that this decision answers.")
@click.option("--overrides", metavar="ID", default="", help="The global entry that gives way to this in this repo.")
@click.option("--global", "overlay", is_flag=True, help="A convention or decision for every repo.")
@writer_options
def add(
    kind: str,
    text: str,
    title: str,
    given: tuple[str, ...],
    supersedes: str,
    resolves: str,
    overrides: str,
    overlay: bool,
    dry_run: bool,
) -> None:
    """Add an entry. TEXT is its statement, or - to read it from standard input.

    \b
    The fields, of which the first word is enough:
      decision    context, alternatives considered, consequences
      convention  why, enforcement (with --global: scope, why, exceptions)
      backlog     deferred because, revisit when, related
      gotcha      surface, root cause, fix, still applies if, related
      question    owner, resolves when, alternatives, related

    Example: brain project add decision "Keep invoices in SQLite" -f "context=CSV files got half-written"
    """
    fields = _fields(given)
    done = open_brain().project.add(
        kind,
        text_of(text),
        title=title,
        fields=fields,
        supersedes=supersedes,
        resolves=resolves,
        overrides=overrides,
        overlay=overlay,
        dry_run=dry_run,
    )
    verb = "kept" if done.action == "unchanged" else "added"
    output.receipt(done, f"{verb} {done.name} in {done.path}")


def _fields(given: tuple[str, ...]) -> dict[str, str | list[str]]:
    """Read each LABEL=VALUE. A label that is given several times has a list."""
    values: dict[str, list[str]] = {}
    for each in given:
        label, found, value = each.partition("=")
        if not found:
            raise BadInput(f"Write a field as LABEL=VALUE, as in: -f '{label}=...'")
        values.setdefault(label.strip().lower(), []).append(value)
    return {label: items if len(items) > 1 else items[0] for label, items in values.items()}


@project.command("set-status")
@click.argument("id")
@click.argument("status")
@click.option("--reason", default="", help="Why; it is kept on the status line.")
@click.option("--by", metavar="ID", default="", help="The entry that supersedes or resolves it.")
@writer_options
def set_status(id: str, status: str, reason: str, by: str, dry_run: bool) -> None:
    """Change the status of an entry, or of the module card with this name.

    \b
      backlog               open, in-progress, done, dropped
      gotcha                active, obsolete
      question              open, abandoned, resolved (with --by)
      decision, convention  active, withdrawn, superseded (with --by)
      session               achieved, paused, abandoned
      module card           new, active, stable, deprecated, archived

    Example: brain project set-status BL-003 done
    """
    done = open_brain().project.set_status(id, status, reason, dry_run, by=by)
    output.receipt(done, f"{done.name} is {status.lower()}")


@project.command()
@click.argument("name")
@click.option("--source", required=True, metavar="PATH", help="The module's folder or file.")
@click.option("--purpose", default="", help="What the module is for.")
@click.option("--owner", default="", help="Who looks after it.")
@writer_options
def card(name: str, source: str, purpose: str, owner: str, dry_run: bool) -> None:
    """Start a card that explains one module.

    Example: brain project card billing --source src/billing
    """
    done = open_brain().project.card(name, source, purpose, owner, dry_run)
    output.receipt(done, f"started {done.path}")


@project.command()
@click.argument("names", nargs=-1, required=True)
@writer_options
def verify(names: tuple[str, ...], dry_run: bool) -> None:
    """Record that you checked these files or module cards today.

    Example: brain project verify charter billing
    """
    done = open_brain().project.verify(*names, dry_run=dry_run)
    output.receipt(done, f"verified {done.name}")


@project.command()
@json_option
def onboard() -> None:
    """Show the project's goal, rules and latest entries, in about 25 lines.

    Example: brain project onboard
    """
    found = open_brain().project.onboard()
    if output.as_json(found):
        return
    output.wrapped(f"Goal: {found.goal or 'not stated yet; see charter.md'}", indent="")
    groups = {
        "Latest decisions": found.decisions,
        "Ripe backlog": found.ripe,
        "Open backlog": found.backlog,
        "Open questions": found.questions,
        "Latest sessions": found.sessions,
        "Conventions": found.conventions,
    }
    for heading, items in groups.items():
        if items:
            output.say(heading, bold=True)
        for item in items[:MOST_ENTRIES]:
            line = f"  {item.id}  {item.title}"
            if item.status not in ("active", "open"):
                line += f" ({item.status})"
            output.say(line)
        if len(items) > MOST_ENTRIES:
            output.say(f"  and {len(items) - MOST_ENTRIES} more", dim=True)
    for note in found.overrides[:MOST_SHOWN]:
        output.wrapped(f"Note: {note}", indent="")


@project.command()
@json_option
def status() -> None:
    """Show how full and how fresh each log is, and anything that needs repair.

    Example: brain project status
    """
    found = open_brain().project.status()
    if output.as_json(found):
        return
    output.say(found.path, bold=True)
    rows = []
    for log in found.logs:
        state = "open" if log.file in OPEN_OR_CLOSED else "in force"
        counts = f"{log.active} of {log.entries} {state}"
        if log.archived:
            counts += f", {log.archived} archived"
        rows.append((log.file, counts, f"verified {log.verified}" if log.verified else ""))
    output.table(rows)
    output.say(f"Module cards: {found.cards}")
    output.say(f"Global overlay: {found.overlay or 'none'}")
    stub_check = found.stub_check
    if stub_check == "needs-parser":
        stub_check = f"off. {extras.advice('stubs')}"
    output.wrapped(f"Stub check: {stub_check}", indent="")
    for session in found.open_sessions:
        output.say(f"Open session: {session.id}  {session.title}")
    for log in found.logs:
        if log.rollover:
            output.warn(f"{log.file} is due for `brain project rollover`: {log.rollover}")
    for problem in found.problems[:MOST_SHOWN]:
        message = f"{problem.subject} {problem.message}"
        if problem.action:
            message += f"; {problem.action}"
        output.warn(message)
    if len(found.problems) > MOST_SHOWN:
        output.warn(f"and {len(found.problems) - MOST_SHOWN} more; see `brain project review --all`")


@project.command()
@click.option("--all", "everything", is_flag=True, help=f"More than {MOST_SHOWN} a check, and what needs judgement.")
@click.option("--quiet", "-q", is_flag=True, help="Print only the counts.")
@json_option
def review(everything: bool, quiet: bool) -> None:
    """Audit the ledger against the calendar and the code. Changes nothing.

    Example: brain project review
    """
    findings = open_brain().project.review()
    if output.as_json(findings):
        return
    if not quiet:
        shown = [finding for finding in findings if everything or not finding.judge]
        for check, group in groupby(shown, key=lambda finding: finding.check):
            _print_check(check, list(group), everything)
    to_judge = sum(finding.judge for finding in findings)
    counts = f"{plural(len(findings) - to_judge, 'finding')}; {to_judge} more to judge"
    if to_judge and not everything:
        counts += " (see --all)"
    output.say(f"{counts}.")


def _print_check(check: str, findings: Sequence[Finding], everything: bool) -> None:
    title = CHECKS[check]
    if check.startswith("A-"):
        title = f"{check} {title}"
    output.say(title, bold=True)
    shown = findings if everything else findings[:MOST_SHOWN]
    for finding in shown:
        subject = finding.subject
        if finding.judge:
            subject += " (to judge):"
        output.wrapped(f"{subject} {finding.message}")
        if finding.action:
            output.wrapped(finding.action, indent="    ", dim=True)
    if len(findings) > len(shown):
        output.say(f"  and {len(findings) - len(shown)} more", dim=True)


def _print_moves(trial: Receipt) -> None:
    for write in trial.also:
        output.say(f"{os.path.basename(write.path)}: {write.text}", err=True)
    output.warn(*trial.warnings)


def _rearrange(brain: Brain, change: Callable[..., Receipt], dry_run: bool, headline: str) -> None:
    """Say which entries would move or be renumbered, ask, and then do it."""

    def ask(trial: Receipt) -> None:
        if trial.action != "unchanged":
            _print_moves(trial)
            confirm("Go ahead?")

    done = carry_out(brain, change, ask, dry_run)
    if dry_run and done.action != "unchanged":
        _print_moves(done)
    if not output.as_json(done):
        output.receipt(done.replace(also=(), warnings=()), done.reason or headline)


@project.command()
@click.argument("log", default="")
@click.option("--before", metavar="ID|DATE", default="", help="Archive what LOG has before this, whatever the caps.")
@click.option("--commit", is_flag=True, help="Commit the changed files to git afterwards.")
@writer_options
def rollover(log: str, before: str, commit: bool, dry_run: bool) -> None:
    """Move old entries of logs that are over their caps to archives, after asking.

    Example: brain project rollover decisions --before 2025-01-01
    """
    brain = open_brain()
    _rearrange(brain, partial(brain.project.rollover, log, before, commit=commit), dry_run, "rolled over")


@project.command()
@writer_options
def renumber(dry_run: bool) -> None:
    """After a git merge, keep both sides' entries and give each an id of its own.

    Example: brain project renumber
    """
    brain = open_brain()
    _rearrange(brain, brain.project.renumber, dry_run, "every entry has an id of its own")
