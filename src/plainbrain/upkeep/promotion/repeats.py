"""Grouping candidates that say the same thing. Each is compared with a bounded few, so the work is linear."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product

from plainbrain.core.memory import Memory
from plainbrain.text.likeness import Statement, opposed, overlap
from plainbrain.text.words import topic_words

# A pair is alike by its words alone, or by fewer of them and its meaning.
ALIKE_WORDS = 0.6
ALIKE_BLEND = 0.8
WORDS_WEIGHT = 0.5
LEAST_WORDS = 0.1
# Corrections, gotchas and lessons are rarely repeated in the same words, so for them this cosine alone is enough.
ALIKE_GIST = 0.62
# Lower for short lessons with a root cause: each tells another story, and it takes three of them to make a rule.
ALIKE_CAUSE = 0.45
SHORT_CAUSE = 200  # characters, with the rule
WORTH_A_LOOK = 0.35  # below this cosine, gists are not encoded
CLUES = 8  # how many of its rarest words lead to others
LATEST = 12  # how many earlier candidates each word leads to
GROUPS_TRIED = 4  # how many groups it is tried against
COMPARED = 3  # how many members of a group it is compared with

# The cosine of two candidates, or None where that cannot be had.
Meaning = Callable[["Candidate", "Candidate"], float | None]


class Candidate:
    """Something that was said or done, and may be worth a rule if it keeps coming up."""

    def __init__(
        self,
        kind: str,
        text: str,
        repo: str = "",
        date: str = "",
        occasions: Sequence[str] = (),
        memory: Memory | None = None,
    ) -> None:
        self.kind = kind  # correction, lesson, observation, event or rule
        self.text = text
        self.statement = Statement(text)
        self.repo = repo
        self.date = date
        self.occasions = occasions  # one for each day or session in which it came up
        self.memory = memory  # None if it was only observed
        self.gist = ""  # of a correction, gotcha or lesson: what it teaches, without its name or story
        self.cause = ""  # a lesson's root cause

    @cached_property
    def clues(self) -> frozenset[str]:
        """Only candidates that share one of these words are compared."""
        return self.statement.topic.union(topic_words(self.cause))


def alike(first: Candidate, second: Candidate, meaning: Meaning, gists: Meaning | None = None) -> bool:
    """The words are compared first, since each cosine may cost a run of the encoder."""
    if not first.gist or not second.gist:
        gists = None
    shared = overlap(first.statement, second.statement)
    if shared < LEAST_WORDS and not gists:
        return False
    if opposed(first.statement, second.statement):
        return False
    if shared == 1:
        return True
    cosine = meaning(first, second)
    if cosine is None:
        return shared >= ALIKE_WORDS
    if shared >= LEAST_WORDS and cosine + WORDS_WEIGHT * shared >= ALIKE_BLEND:
        return True
    if not gists or cosine < WORTH_A_LOOK:
        return False
    of_gists = gists(first, second) or 0
    if all(each.cause and len(each.gist) <= SHORT_CAUSE for each in (first, second)):
        return of_gists >= ALIKE_CAUSE
    return of_gists >= ALIKE_GIST


def _belong_together(first: list[Candidate], second: list[Candidate], meaning: Meaning, gists: Meaning | None) -> bool:
    pairs = list(product(first[:COMPARED], second[:COMPARED]))
    if 2 * sum(alike(one, other, meaning, gists) for one, other in pairs) < len(pairs):
        return False
    return not any(opposed(one.statement, other.statement) for one, other in pairs)


def groups(candidates: Sequence[Candidate], meaning: Meaning, gists: Meaning | None = None) -> list[list[Candidate]]:
    """Two groups join if half the pairs of their first members are alike, so a group cannot drift. Order is kept."""
    counts = Counter(word for candidate in candidates for word in candidate.clues)
    found: list[list[Candidate]] = []  # a group that has joined another is left empty
    groups_with: defaultdict[str, list[int]] = defaultdict(list)  # by word
    for candidate in candidates:
        shared = [word for word in candidate.clues if counts[word] > 1]
        rarest = sorted(shared, key=lambda word: (counts[word], word))[:CLUES]
        near = Counter(at for word in rarest for at in groups_with[word][-LATEST:] if found[at])
        own = len(found)
        found.append([candidate])
        for at, _ in near.most_common(GROUPS_TRIED):
            if _belong_together(found[at], found[own], meaning, gists):
                own, gone = sorted((at, own))
                found[own] += found[gone]
                found[gone] = []
        for word in candidate.clues.union(*(member.clues for member in found[own][:COMPARED])):
            if own not in groups_with[word][-LATEST:]:
                groups_with[word].append(own)
    order = {candidate: at for at, candidate in enumerate(candidates)}
    return [sorted(group, key=order.__getitem__) for group in found if group]
