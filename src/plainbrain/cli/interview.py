"""Asking the set-up questions at a terminal, one at a time."""

from __future__ import annotations

import importlib
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import click
import questionary
from questionary import Choice

from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output, setup_output
from plainbrain.core.context import Context
from plainbrain.core.paths import tilde
from plainbrain.errors import BrainError
from plainbrain.setup import answers as answering
from plainbrain.setup import obsidian
from plainbrain.setup.concepts import Concept, concept
from plainbrain.setup.questions import QUESTIONS, Answers, Question
from plainbrain.setup.survey import fitting_backends, needs

# Only the pointer marks a row: the default style also paints the preselected one, which reads as a second cursor.
STYLE = questionary.Style([("selected", "noreverse"), ("highlighted", "bold"), ("instruction", "fg:ansibrightblack")])
PERSONAL = ("role", "level", "hosts")  # their choices read best without their keys


def show(found: Concept, gap: bool = True) -> None:
    output.say(f"\n{found.title}" if gap else found.title, bold=True)
    output.say(found.text)
    output.say()


def _teach(names: Sequence[str], level: str, gap: bool = True, then: str = "") -> None:
    """One concept at a time, so that none scrolls away unread. With `then`, it waits after the last too."""
    for n, name in enumerate(names, 1):
        show(concept(name, level), gap and n == 1)
        if prompt := "Press any key to go on." if n < len(names) else then:
            questionary.press_any_key_to_continue(prompt, erase_when_done=True).unsafe_ask()


def _answered(prompt: str, answer: str) -> None:
    between = " " if len(prompt) + len(answer) < 76 else "\n  "
    click.echo(f"{output.paint('?', fg='cyan')} {prompt}{between}{output.paint(answer, bold=True)}")


def choose(prompt: str, choices: Mapping[str, str], default: str | None = None, keyed: bool = False) -> str:
    """The key of the choice that the user picks. `keyed` shows each key before its description."""
    rows = _rows(choices, keyed)
    options: dict[str, Any] = {"default": default if default in choices else None, "erase_when_done": True}
    chosen: str = questionary.select(prompt, rows, style=STYLE, instruction="(arrows, Enter)", **options).unsafe_ask()
    _answered(prompt, chosen if keyed else choices[chosen].partition(":")[0].partition(";")[0])
    return chosen


def _rows(choices: Mapping[str, str], keyed: bool, checked: Iterable[str] = ()) -> list[Choice]:
    width = max(map(len, choices)) + 2
    return [
        Choice(f"{value:<{width}}{words}" if keyed else words, value, checked=value in checked)
        for value, words in choices.items()
    ]


def _likely_vault(context: Context) -> str:
    if answering.can_move(context) and (known := obsidian.vaults()):
        return known[0]
    output.wrapped("No vault? Press Enter: your memory's own folder can be opened as one.", dim=True)
    return context.brain


def _typed(context: Context, question: Question, now: Answers) -> Any:
    def checked(text: str) -> Any:
        if question.key == "vault":
            return answering.check_vault(context, text.strip())
        if question.key == "url":
            return answering.check_url(context, now["backend"], text.strip())
        return answering.check(context, question.key, text)

    if question.key == "url":  # the forms are taught only with the commands, and the fast track teaches nothing
        forms = concept("backends", "cli").text.split("\n")
        output.say(next(line for line in forms if line.startswith(f"  {now['backend']} ")), dim=True)
    prompt = f"{question.ask}{' (optional)' if question.longest else ''}\n "
    offered = tilde(now["vault"] or _likely_vault(context)) if question.key == "vault" else now[question.key]
    options: dict[str, Any] = {"default": str(offered), "style": STYLE, "erase_when_done": True}
    reader = partial(questionary.path, only_directories=True) if question.key == "vault" else questionary.text
    while True:
        options["default"] = reader(prompt, **options).unsafe_ask()
        try:
            answer = checked(options["default"])
        except BrainError as error:  # the library's own line for errors would cut it at the terminal's edge
            output.wrapped(str(error), fg="red")
        else:
            _answered(question.ask, tilde(answer) if question.key == "vault" else str(answer) or "-")
            return answer


def _ask(context: Context, question: Question, now: Answers) -> Any:
    value, keyed = now[question.key], question.key not in PERSONAL
    if question.kind == "many":
        options: dict[str, Any] = {"instruction": "(Space ticks, Enter goes on)", "erase_when_done": True}
        rows = _rows(question.choices, keyed, value)
        chosen = questionary.checkbox(question.ask, rows, style=STYLE, **options).unsafe_ask()
        names = ", ".join(chosen if keyed else (question.choices[each] for each in chosen))
        _answered(question.ask, "all of them" if keyed and len(chosen) == len(rows) else names or "none")
        return chosen
    if question.kind == "yes-no":
        return choose(question.ask, {"yes": "Yes", "no": "No"}, "yes" if value else "no") == "yes"
    if question.kind != "one":
        return _typed(context, question, now)
    if question.key == "backend":
        fitting = {name: question.choices[name] for name in fitting_backends(now)}
        if now["format"] == "obsidian" and value == "none":
            fitting["obsidian"] = "Obsidian Sync, the app's paid service; reaches your phone"
        answer = choose(question.ask, fitting | {"other": "show every backend"}, value, keyed)
        if answer == "obsidian":
            output.wrapped("Turn on Sync in Obsidian's settings. It carries the whole vault, memory included.")
            return "none"
        return choose("Which one?", question.choices, value, keyed) if answer == "other" else answer
    own = {value: value} if value and value not in question.choices else {}
    other = {"other": "Something else"} if question.longest else {}
    best = (
        {question.recommended: f"{question.choices[question.recommended]} (recommended)"}
        if question.recommended
        else {}
    )
    answer = choose(question.ask, {**question.choices, **best, **own, **other}, value, keyed)
    if other and answer == "other":
        return _typed(context, question.replace(ask="In your own words:"), now | {question.key: ""})
    return answer


def ask(context: Context, base: Answers, keys: Iterable[str], teach: bool, given: Answers | None = None) -> Answers:
    """The answers to those of these questions that apply, after any that are `given`."""
    given, gap = dict(given or {}), True
    for question in (QUESTIONS[key] for key in keys):
        now = answering.resolve(base, given)
        if not question.applies(now) or (question.key == "blockers" and not now["focus"]):
            continue
        if teach:
            _teach(question.concepts, now["level"], gap)
        given[question.key] = _ask(context, question, now)
        gap = question.key != "layers"
        if teach and question.key == "layers":
            _teach(given["layers"], now["level"], then="Those are your layers. Press any key for the design.")
    return given


def offer_installs(context: Context, answers: Answers) -> None:
    """Ask about each missing program, until it is there or the user goes on without it."""
    skipped = set[str]()
    while need := next(
        (n for n in needs(context, answers) if n.software and not n.met and n.what not in skipped), None
    ):
        ways = {"run": "Install it for me"} if need.command else {}
        ways |= {"wait": "I have installed it myself", "skip": "Go on without it for now"}
        if (way := choose(f"{need.what} is missing.", ways, "skip")) == "skip":
            skipped.add(need.what)
        elif way == "run":
            subprocess.run(need.command)
        importlib.invalidate_caches()


def agrees(context: Context, trial: Receipt) -> bool:
    setup_output.changes(context, trial)
    output.say()
    steps = {"build": "Yes", "diff": "Show every line first", "quit": "No, change nothing"}
    while (step := choose("Go ahead?", steps)) == "diff":
        click.echo_via_pager(output.paint(trial.diff))
    return step == "build"
