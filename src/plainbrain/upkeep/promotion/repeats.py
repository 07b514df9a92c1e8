"""Grouping statements that say the same thing. Each is compared with a bounded few, so the work is linear."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product, starmap

from plainbrain.core.memory import Memory
from plainbrain.text.words import content_words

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
LATEST = 12  # how many earlier statements each word leads to
GROUPS_TRIED = 4  # how many groups it is tried against
COMPARED = 3  # how many members of a group it is compared with
VAGUE_WORDS = frozenset(
    content_words(
        "not always must should need use using run make sure when if or but from before after than instead rather "
        "any all every each can will would has have had only again first one into out up about because"
    )
)

CLAUSE_END = re.compile(r"(?i)[,;:.!?](?:\s|$)|\s[-–—]+\s|[()，。；]|\b(?:but|unless|until|because|so)\b")
NEGATIONS = frozenset(content_words("not instead rather nothing non quit"))
BANS_AFTERWARDS = frozenset(content_words("banned forbidden prohibited disallowed"))
# The word after one of these is not being asked for: "ask before deleting", "remove the sleeps".
ONLY_MENTIONS = frozenset(content_words("before after when if remove replace drop delete strip out"))

# The cosine of two statements, or None where that cannot be had.
Meaning = Callable[["Statement", "Statement"], float | None]


@dataclass(eq=False)
class Statement:
    kind: str  # correction, lesson, observation, event or rule
    text: str
    repo: str = ""
    date: str = ""
    occasions: Sequence[str] = ()  # one for each day or session in which it came up
    memory: Memory | None = None
    gist: str = ""  # of a correction, gotcha or lesson: what it teaches, without the name or story that the index adds
    cause: str = ""  # a lesson's

    @cached_property
    def _said(self) -> list[str]:
        return content_words(re.sub(r"\d{4}-\d\d-\d\d", "", self.text))

    @cached_property
    def words(self) -> frozenset[str]:
        """A lone CJK character says little, so there they are pairs of characters."""
        said = [word for word in self._said if word not in VAGUE_WORDS]
        pairs = zip(said, [*said[1:], ""], strict=False)
        return frozenset(word + following if len(word) == 1 and word > "\u3000" else word for word, following in pairs)

    @cached_property
    def stance(self) -> tuple[set[str], set[str]]:
        """The words for what it forbids (the first telling word of each ban), and for what it asks for."""
        denied, asked = set(), set()
        for clause in CLAUSE_END.split(self.text):
            words = content_words(re.sub(r"(?i)\binstead\b(?! of)", "", clause))
            banning = opens_ban = not BANS_AFTERWARDS.isdisjoint(words)
            only_mentioned = False
            for word in words:
                if word in NEGATIONS:  # a second one turns it back, as in "never without a timeout"
                    banning = opens_ban = not banning
                elif word not in VAGUE_WORDS:
                    if opens_ban:
                        denied.add(word)
                    elif not banning and not only_mentioned:
                        asked.add(word)
                    opens_ban = only_mentioned = False
                only_mentioned |= word in ONLY_MENTIONS
        return denied - asked, asked - denied

    @cached_property
    def clues(self) -> frozenset[str]:
        """Only statements that share one of these words are compared."""
        return self.words | (frozenset(content_words(self.cause)) - VAGUE_WORDS)


def overlap(first: Statement, second: Statement) -> float:
    shared = len(first.words & second.words)
    return shared / (len(first.words) + len(second.words) - shared) if shared else 0.0


def opposed(first: Statement, second: Statement) -> bool:
    """Whether one forbids what the other asks for. An encoder hardly tells `always` from `never`."""
    return any(one.stance[0] & other.stance[1] for one, other in ((first, second), (second, first)))


def alike(first: Statement, second: Statement, meaning: Meaning, gists: Meaning | None = None) -> bool:
    words = overlap(first, second)
    if (words < LEAST_WORDS and not (gists and first.gist and second.gist)) or opposed(first, second):
        return False
    if words == 1 or (cosine := meaning(first, second)) is None:
        return words >= ALIKE_WORDS
    if words >= LEAST_WORDS and cosine + WORDS_WEIGHT * words >= ALIKE_BLEND:
        return True
    if not (gists and first.gist and second.gist) or cosine < WORTH_A_LOOK:
        return False
    by_cause = all(each.cause and len(each.gist) <= SHORT_CAUSE for each in (first, second))
    return (gists(first, second) or 0) >= (ALIKE_CAUSE if by_cause else ALIKE_GIST)


def _belong_together(first: list[Statement], second: list[Statement], meaning: Meaning, gists: Meaning | None) -> bool:
    pairs = list(product(first[:COMPARED], second[:COMPARED]))
    return 2 * sum(alike(*pair, meaning, gists) for pair in pairs) >= len(pairs) and not any(starmap(opposed, pairs))


def groups(statements: Sequence[Statement], meaning: Meaning, gists: Meaning | None = None) -> list[list[Statement]]:
    """Two groups join if half the pairs of their first members are alike, so a group cannot drift. Order is kept."""
    counts = Counter(word for statement in statements for word in statement.clues)
    found: list[list[Statement]] = []
    leads: defaultdict[str, list[int]] = defaultdict(list)
    for statement in statements:
        shared = sorted((word for word in statement.clues if counts[word] > 1), key=lambda word: (counts[word], word))
        near = Counter(at for word in shared[:CLUES] for at in leads[word][-LATEST:] if found[at])
        own = len(found)
        found.append([statement])
        for at, _ in near.most_common(GROUPS_TRIED):
            if _belong_together(found[at], found[own], meaning, gists):
                own, gone = sorted((at, own))
                found[own] += found[gone]
                found[gone] = []
        for word in statement.clues.union(*(member.clues for member in found[own][:COMPARED])):
            if own not in leads[word][-LATEST:]:
                leads[word].append(own)
    order = {statement: at for at, statement in enumerate(statements)}
    return [sorted(group, key=order.__getitem__) for group in found if group]
