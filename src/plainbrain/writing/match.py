"""Whether a claim is a memory that we already have. Strict, since a different fact taken for a repeat gets buried."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import TypeVar

from plainbrain.memory import Hit, Memory
from plainbrain.recall.library import Filter, Library
from plainbrain.words import content_words

M = TypeVar("M", bound=Memory)

EMPHASIS = frozenset(content_words("always really again still note remember definitely actually must should"))
LOOSE_WORDS = 300  # a longer text must match exactly, since comparing loosely is quadratic
# Adding one of these changes what a sentence says, however long it is.
DECISIVE = frozenset(
    content_words("not off only except unless until if when but before after over under more less up down longer")
)
# What our own formats put around a claim: a leading date, a trailing trigger case, a link for a pull request.
DRESSING = re.compile(
    r"^\W*\d{4}-\d\d-\d\d: (?:stated again: )?"
    r"| \((?:[^()]|\([^()]*\)){0,200}\d{4}-\d\d-\d\d\)| \(source: [^\n]{0,500}\)$"
    r"|\]\(https:[^()]*\)|\b[\w.-]{1,60}/[\w.-]{1,60}(?=#\d)"
)


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)  # one form of each accent, and no no-break space
    return [word for word in content_words(DRESSING.sub("", text)) if word not in EMPHASIS]


def _alike(first: list[str], second: list[str]) -> bool:
    """The same words in the same order, give or take an idle one in ten."""
    if len(first) > LOOSE_WORDS:
        return first == second
    if abs(len(first) - len(second)) > min(len(first), len(second)) // 10 or not first:
        return False
    extra = []
    for tag, start, end, other_start, other_end in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        if tag == "replace":
            return False
        if tag != "equal":
            extra += first[start:end] + second[other_start:other_end]
    moved = len(set(extra)) < len(extra)
    return len(extra) <= len(first) // 10 and not moved and all(w.isalpha() and w not in DECISIVE for w in extra)


def same_fact(first: str, second: str) -> bool:
    return _alike(_words(first), _words(second))


def _statements(memory: Memory) -> Iterator[str]:
    """The ways in which a memory states its fact: the text before its labels, its opening, and each repeat."""
    fact = re.split(r"\n[ \t]*\n(?=\*\*[^*]+\*\*|Related:)|\n(?=\*\*Why)", memory.body)[0]
    yield from (fact, fact.partition("\n\n")[0], memory.description)
    yield from (line for line in memory.body.splitlines() if "stated again: " in line)


def stating(memories: Iterable[M], text: str) -> list[M]:
    """Those of the memories that say just this."""
    words = _words(text)
    return [memory for memory in memories if any(_alike(words, _words(each)) for each in _statements(memory))]


def twins(library: Library, text: str, inactive: bool = False) -> list[Hit]:
    """The memories that say just this. A teammate's copy is not ours to update, and does not count."""
    found = library.search(text, 10, Filter(inactive=inactive), "keyword") if _words(text) else []
    return stating((hit for hit in found if not hit.is_teammates), text)
