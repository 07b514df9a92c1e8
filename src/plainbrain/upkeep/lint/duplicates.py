"""Memories that repeat or contradict one another, by their wording. Each is compared with a fixed number of others."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from plainbrain.changes.repeats import EMPHASIS
from plainbrain.core.folders import fingerprint
from plainbrain.core.memory import Memory, Problem
from plainbrain.text import headings
from plainbrain.text.phrasing import one_line, shorten
from plainbrain.text.words import content_words

FORMS = ("note", "record", "rule", "fact")
FEWEST_WORDS = 3
RAREST = 3  # two statements that are nearly the same share one of their rarest words
NEIGHBOURS = 8
SAME = 0.85  # share of words
DATED = re.compile(r"\d{4}-\d\d-\d\d")
OPPOSITES = [
    set(content_words(pair))
    for pair in ("enable disable", "true false", "before after", "allow forbid", "include exclude", "tabs spaces")
]


def _statement(memory: Memory) -> list[str]:
    text = memory.body if memory.form in ("rule", "fact") else memory.description
    words = content_words(DATED.sub("", text)) if len(text) < 600 else []
    if words and headings.changes_meaning(memory.heading):
        words = [*content_words(memory.heading), *words]
    return [word for word in words if word not in EMPHASIS]


def _relation(first: list[str], second: list[str]) -> str:
    plain = [[word for word in words if word != "not"] for words in (first, second)]
    if plain[0] == plain[1]:
        return "duplicate" if first == second else "contradiction" if abs(len(first) - len(second)) == 1 else ""
    if len(first) == len(second):
        changed = [(n, a, b) for n, (a, b) in enumerate(zip(first, second, strict=True)) if a != b]
        if len(changed) == 1:
            n, a, b = changed[0]
            # An early number, as in "phase 2 ships", says which thing is meant and not what is so of it.
            return "contradiction" if {a, b} in OPPOSITES or (a.isdigit() and b.isdigit() and n > 1) else ""
        if len(changed) == 2 and sorted(first) == sorted(second):  # "pnpm, not npm" and "npm, not pnpm"
            between = first[changed[0][0] : changed[1][0]]
            if not {"not", "over", "before", "after", "instead"}.isdisjoint(between):
                return "contradiction"
    one, other = set(first), set(second)
    decisive = any(word == "not" or not word.isalpha() for word in one ^ other)
    return "duplicate" if len(one & other) >= SAME * len(one | other) and not decisive else ""


def _comparable(first: Memory, second: Memory) -> bool:
    """A repo may overrule a global memory, and a line under another heading or in another file has its own subject."""
    if first.repo != second.repo:
        return False
    if first.form == second.form and first.form in ("rule", "fact"):
        return (first.path, first.heading) == (second.path, second.heading) or (
            first.path != second.path and first.store != second.store
        )
    return True


def duplicates(memories: Sequence[Memory]) -> Iterator[Problem]:
    found = [memory for memory in memories if memory.active and memory.form in FORMS]
    statements = [_statement(memory) for memory in found]
    vocabularies = list(map(set, statements))
    counts = Counter(word for words in vocabularies for word in words)
    holders: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=NEIGHBOURS))
    bodies: dict[tuple[str, str], Memory] = {}
    for n, (memory, words) in enumerate(zip(found, vocabularies, strict=True)):
        if not memory.key and len(body := one_line(memory.body)) > 80:
            first = bodies.setdefault((memory.repo, fingerprint(body)), memory)
            if first is not memory:
                yield _problem("duplicate", memory, first)
                continue
        if len(words - {"not"}) < FEWEST_WORDS:
            continue
        rare = sorted((word for word in words if counts[word] > 1), key=lambda word: (counts[word], word))[:RAREST]
        for other in sorted({other for word in rare for other in holders[word]}):
            near = 2 * len(words & vocabularies[other]) >= len(words | vocabularies[other])
            if near and _comparable(memory, found[other]) and (how := _relation(statements[n], statements[other])):
                yield _problem(how, memory, found[other])
                break
        for word in rare:
            holders[word].append(n)


def _problem(check: str, memory: Memory, other: Memory) -> Problem:
    where = f"{other.file}:{other.line}" if other.key else other.file
    said = f'{where} ("{shorten(other.headline, 120)}")'
    if check == "contradiction":
        message = f"may contradict {said}; correct the one that is wrong"
    elif one_line(memory.headed(memory.body)) == one_line(other.headed(other.body)):
        message = f"says the same as {where}; merge them, or forget one"
    else:
        message = f"may say the same as {said}; if so, merge them, or forget one"
    if memory.heading:
        message = f'"{shorten(memory.headline, 120)}" {message}'
    return Problem(
        path=memory.path, line=memory.line if memory.key else 0, check=check, message=message, severity="warning"
    )
