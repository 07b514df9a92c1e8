"""What promotion looks at: corrections, lessons, observations and logged events, as statements to compare."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from plainbrain.capture import observations
from plainbrain.core.memory import Memory
from plainbrain.errors import ModelUnavailable
from plainbrain.formats.daily import HEADINGS
from plainbrain.search.lexicon import LATIN_END
from plainbrain.search.passages import passages
from plainbrain.search.search import Search
from plainbrain.text.phrasing import shorten
from plainbrain.upkeep.promotion.repeats import Statement

if TYPE_CHECKING:
    from plainbrain.search.encoder import Vectors

STATEMENT_CHARS = 400
FEWEST_WORDS = 3  # "run the tests" is typed every day, and teaches nothing
STATED_AGAIN = re.compile(r"(?m)^- (\d{4}-\d\d-\d\d): stated again|\(confirmed (\d{4}-\d\d-\d\d)\)")
# Days spent on one task are no habit.
TASK = re.compile(r"(?i)(fix|debugg|work|continu|start|finish|implement|investigat|refactor)(ed|ing)\b")
PROMOTED = "promoted"  # the `kind` of a note that a promotion wrote
GISTS = 1_000  # only so many of the latest statements get a gist, as each may cost a run of the encoder


def gather(search: Search) -> list[Statement]:
    """The oldest first."""
    found = [*filter(None, map(_statement, search.memories())), *_observed(search)]
    found.sort(key=lambda statement: statement.date)
    for statement in [each for each in found if each.memory and each.kind not in ("rule", "event")][-GISTS:]:
        if statement.memory and statement.kind == "lesson":
            statement.cause = shorten(statement.memory.fields.get("cause", ""), STATEMENT_CHARS)
        statement.gist = f"{statement.cause.rstrip('.')}. {statement.text}" if statement.cause else statement.text
    return found


def _observed(search: Search) -> Iterator[Statement]:
    for seen in observations.read(search.context):
        statement = Statement("observation", seen.text, seen.repo, seen.time[:10], [seen.session or seen.time[:10]])
        if len(seen.text) <= STATEMENT_CHARS and len(statement.words) >= FEWEST_WORDS and seen.text[-1] != "?":
            yield statement


def _kind(memory: Memory) -> str:
    kind = memory.fields.get("kind", "")
    if memory.form == "rule" or kind == PROMOTED or memory.priority == "critical":
        return "rule"
    if memory.form == "lesson":
        return "lesson"
    if memory.form == "log":
        chore = TASK.match(memory.fields["text"]) or HEADINGS["failed"].search(memory.body)
        return "event" if kind == "done" and not chore else ""
    if not memory.is_note:
        return ""
    if kind == "correction" or (memory.type == "feedback" and not kind):  # a host's own notes name no kind
        return "correction"
    return {"rule": "observation", "gotcha": "observation", "activity": "event"}.get(kind, "")


def _statement(memory: Memory) -> Statement | None:
    if not (kind := _kind(memory)):
        return None
    text = memory.fields.get("text", "") if memory.form == "log" else memory.description
    date = memory.created[:10] or memory.modified[:10]
    session = memory.fields.get("session") or memory.fields.get("originSessionId")
    again = [stated or confirmed for stated, confirmed in STATED_AGAIN.findall(memory.body)]
    if kind == "correction":  # each is an occasion, unless one session saved it in two wordings
        occasions = [session or memory.id, *(f"{memory.id} {day}" for day in again)]
    else:
        first = memory.created[:10]
        occasions = [session or first or memory.id, *(day for day in again if day != first)]
    text = shorten(STATED_AGAIN.sub("", text), STATEMENT_CHARS)
    return Statement(kind, text, memory.repo, date, occasions, memory)


class Encoded:
    """A `Meaning` from the index's vectors. The encoder is run only on what they lack, and only when it is compared."""

    def __init__(self, search: Search, statements: Sequence[Statement]) -> None:
        self._search, self._model = search, search.context.settings["model"]
        self._ids = {statement.memory.id for statement in statements if statement.memory}
        self._usable = search.context.settings["retrieval"] != "keyword"
        self._made: dict[str, Vectors] = {}

    def __call__(self, first: Statement, second: Statement) -> float | None:
        return self._cosine(first, second, self._vector)

    def gists(self, first: Statement, second: Statement) -> float | None:
        return self._cosine(first, second, lambda statement: self._encoded(statement.gist))

    def _cosine(self, first: Statement, second: Statement, vector: Callable[[Statement], Vectors]) -> float | None:
        try:
            if self._usable and self._reads(first.text) and self._reads(second.text):
                return float(vector(first) @ vector(second))
        except ModelUnavailable:
            self._usable = False
        return None

    def _reads(self, text: str) -> bool:
        """An English model finds any two texts in another script alike."""
        return text.isascii() or 5 * sum(c >= LATIN_END and c.isalpha() for c in text) < len(text) or self._multilingual

    @cached_property
    def _multilingual(self) -> bool:
        from plainbrain.search.meaning import is_multilingual

        return is_multilingual(self._model)

    @cached_property
    def _indexed(self) -> dict[str, Vectors]:
        from plainbrain.search import gists

        return gists.indexed(self._search, self._ids)

    def _vector(self, statement: Statement) -> Vectors:
        if statement.memory and statement.memory.id in self._indexed:
            return self._indexed[statement.memory.id]
        return self._encoded(next(passages(statement.memory)) if statement.memory else statement.text)

    def _encoded(self, text: str) -> Vectors:
        from plainbrain.search import encoder

        if text not in self._made:
            self._made[text] = encoder.load(self._model).embed([text])[0]
        return self._made[text]
