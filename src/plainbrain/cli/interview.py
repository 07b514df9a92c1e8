"""Asking the set-up questions at a terminal, one at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import click
import questionary
from questionary import Choice

from plainbrain.cli import output
from plainbrain.errors import BrainError
from plainbrain.places import Places
from plainbrain.setup import answers as answering
from plainbrain.setup.concepts import Concept, concept
from plainbrain.setup.questions import QUESTIONS, Answers, Question
from plainbrain.setup.survey import tilde

# Only the pointer marks a row: the default style also paints the preselected one, which reads as a second cursor.
STYLE = questionary.Style([("selected", "noreverse"), ("highlighted", "bold"), ("instruction", "fg:ansibrightblack")])
PERSONAL = ("role", "level", "hosts")  # their choices read best without their keys


def show(found: Concept, gap: bool = True) -> None:
    output.say(f"\n{found.title}" if gap else found.title, bold=True)
    output.say(found.text)
    output.say()


def pause() -> None:
    questionary.press_any_key_to_continue("Press any key to go on.", erase_when_done=True).unsafe_ask()


def _answered(prompt: str, answer: str) -> None:
    between = " " if len(prompt) + len(answer) < 76 else "\n  "
    click.echo(f"{output.paint('?', fg='cyan')} {prompt}{between}{output.paint(answer, bold=True)}")


def choose(prompt: str, choices: Mapping[str, str], default: str | None = None, keyed: bool = False) -> str:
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


def _typed(places: Places, question: Question, now: Answers) -> Any:
    def checked(text: str) -> Any:
        if question.key == "vault":
            return answering.check_vault(places, text.strip())
        if question.key == "url":
            return answering.check_url(places, now["backend"], text.strip())
        return answering.check(places, question.key, text)

    prompt = f"{question.ask}{' (optional)' if question.longest else ''}\n "
    options: dict[str, Any] = {"default": str(now[question.key]), "style": STYLE, "erase_when_done": True}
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


def _ask(places: Places, question: Question, now: Answers) -> Any:
    value, keyed = now[question.key], question.key not in PERSONAL
    if question.kind == "many":
        options: dict[str, Any] = {"instruction": "(Space ticks, Enter goes on)", "erase_when_done": True}
        rows = _rows(question.choices, keyed, value)
        chosen = questionary.checkbox(question.ask, rows, style=STYLE, **options).unsafe_ask()
        whole, names = len(chosen) == len(rows) and keyed, chosen if keyed else [question.choices[c] for c in chosen]
        _answered(question.ask, "all of them" if whole else ", ".join(names) or "none")
        return chosen
    if question.kind == "yes-no":
        return choose(question.ask, {"yes": "Yes", "no": "No"}, "yes" if value else "no") == "yes"
    if question.kind != "one":
        return _typed(places, question, now)
    own = {value: value} if value and value not in question.choices else {}
    other = {"other": "Something else"} if question.longest else {}
    answer = choose(question.ask, {**question.choices, **own, **other}, value, keyed)
    if other and answer == "other":
        return _typed(places, question.replace(ask="In your own words:"), now | {question.key: ""})
    return answer


def ask(places: Places, base: Answers, keys: Iterable[str], teach: bool, given: Answers | None = None) -> Answers:
    """The answers to those of these questions that apply, after any that are `given`."""
    given, gap = dict(given or {}), True
    for question in (QUESTIONS[key] for key in keys):
        now = answering.resolve(base, given)
        if not question.applies(now) or (question.key == "blockers" and not now["focus"]):
            continue
        if teach and question.concept:
            show(concept(question.concept), gap)
        given[question.key] = _ask(places, question, now)
        gap = True
        for layer in given["layers"] if teach and question.key == "layers" else ():
            show(concept(layer), gap)
            pause()
            gap = False
    return given
