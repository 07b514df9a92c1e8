"""The later memories on a memory's subject, which may have replaced it. Light.

This only decides what is shown together. Which of the two holds is for a model or the user to say.
"""

from __future__ import annotations

import os
import re
from math import dist

from plainbrain.core import quick_json
from plainbrain.core.record import Record
from plainbrain.search.database import listed, marks
from plainbrain.search.index import VECTOR_SCALE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.core.memory import Memory
    from plainbrain.search.index import Index
    from plainbrain.search.index_set import IndexSet, Slot

# Two statements have one subject if these add up to the bar: the cosine between them, the share of the shorter one's
# words that both have, and a bonus if the later one tells of a change. The bar is low, since a pair too many costs a
# line, and a pair too few lets a dead decision be followed.
BAR = 0.6
WORDS = 0.3
CHANGE = 0.2
LONG = 8  # words. Long statements from one template are alike whatever they are about.
BAR_OF_LONG = 0.85
# Less far above the bar than this, most pairs are merely related. They count only if they name different things.
DOUBTFUL = 0.12
CLEAR = 0.2  # above the bar
CLEAR_BY_WORDS = 0.1  # without vectors, the bar itself is hard to reach
NAME = r"(?<=[\w,] )[A-Z]\w+|\b\d+\b|`[^`]+`|(?<!\w)[./]\w+"
# Where there are no vectors yet, the cosine is guessed from the share of words.
LEAST_COSINE = 0.22
COSINE_PER_SHARE = 0.4
PER_WORD = 30  # of a common word only the latest memories are tried, so the work does not grow with the store
CANDIDATES = 8  # in each store
MOST = 2
SECOND = len("2026-01-02 2026-01-02T03:04:05")  # of `said`

SUBJECTS = """SELECT n, said, subjects.words, is_change, gist, substr(passages, 1, length(whole))
    FROM memories CROSS JOIN subjects USING (n) LEFT JOIN vectors USING (digest)"""


class Later(Record):
    """A memory that may have replaced another."""

    memory: Memory
    day: str  # on which it was said
    old_day: str  # on which the other was; empty if that has no date
    is_linked: bool = False  # it says that it contradicts the other
    is_clear: bool = True  # False for a pair that is only just alike enough


class _Row:
    """What the index holds of a memory's subject."""

    def __init__(self, index: Index, values: Sequence[object]) -> None:
        said, words, is_change, gist, vector = values
        self.index = index
        self.said = str(said)
        self.day = self.said[:10].strip()
        self.words = set(str(words).split())
        self.is_change = bool(is_change)
        self.gist = gist
        self.vector = vector if isinstance(vector, bytes) else b""
        # Once it has been compared:
        self.margin = 0.0
        self.by_meaning = False

    def is_clear(self, times: int = 1) -> bool:
        """Whether it is well above the bar, or so many times as far."""
        return self.margin >= times * (CLEAR if self.by_meaning else CLEAR_BY_WORDS)


def later_than(index_set: IndexSet, old: Memory) -> list[Later]:
    """Those that link to it as contradicted, and then the most alike."""
    own = _row_of(index_set, old)
    linking = _linking(index_set, old)
    alike = _alike(index_set, own, later=True) if own else {}
    old_day = own.day if own else old.modified[:10]
    found = []
    for slot, memory in index_set.load(dict.fromkeys([*linking, *alike])).items():
        if memory.id == old.id:
            continue
        if slot in linking:
            row = _row_of(index_set, memory)
            day = row.day if row else memory.modified[:10]
            found.append(Later(memory=memory, day=day, old_day=old_day, is_linked=True))
        elif own and _may_replace(memory, alike[slot], old, own) and _is_one_subject(old, memory, alike[slot]):
            row = alike[slot]
            found.append(Later(memory=memory, day=row.day, old_day=old_day, is_clear=row.is_clear()))
    return found[:MOST]


def earlier_than(index_set: IndexSet, new: Memory) -> list[Memory]:
    """The memories that will not be shown without this one, going by their likeness."""
    own = _row_of(index_set, new)
    if not own:
        return []
    alike = _alike(index_set, own, later=False)
    olds = {slot: old for slot, old in index_set.load(alike).items() if _is_one_subject(old, new, alike[slot])}
    return [old for slot, old in olds.items() if _may_replace(new, own, old, alike[slot])]


def _row_of(index_set: IndexSet, memory: Memory) -> _Row | None:
    values = [os.fsencode(memory.file), quick_json.dumps(memory.id)]
    for index in index_set.indexes:
        if index.store.id == memory.store:
            for _, *row in index.run(f"{SUBJECTS} WHERE file = ? AND id = ?", values):
                return _Row(index, row)
    return None


def _linking(index_set: IndexSet, old: Memory) -> list[Slot]:
    names = [link_key(name) for name in (old.id, old.short_name, old.name)]
    test, values = index_set.where()
    sql = f"""SELECT n FROM keys CROSS JOIN memories USING (n)
        WHERE kind = 'contradicts' AND key IN ({marks(names)}) AND {test} ORDER BY modified DESC"""
    return [slot for slot, _ in index_set.select(sql, [*names, *values])]


def link_key(name: str) -> str:
    return name.encode("utf-8", "replace").decode().strip().casefold().removesuffix(".md")


def _alike(index_set: IndexSet, own: _Row, later: bool) -> dict[Slot, _Row]:
    """The memories on its subject that were said later, or else earlier: the closest first, of equals the latest."""
    words = quick_json.dumps(sorted(own.words))
    side = ">" if later else "<"
    having_word = f"""SELECT n FROM subject_words WHERE word = wanted.value AND second {side}= ?
        ORDER BY second DESC LIMIT {PER_WORD}"""
    sql = f"""SELECT n FROM json_each(?) AS wanted CROSS JOIN subjects ON n IN ({having_word}) WHERE said {side} ?
        GROUP BY n ORDER BY count(*) DESC, is_change DESC, said DESC"""
    uses_meaning = index_set.context.settings["retrieval"] != "keyword"
    rows = {}
    for i, index in enumerate(index_set.indexes):
        if not index.get("size"):
            continue
        sharing = [(i, n) for (n,) in index.run(sql, [words, own.said[:SECOND], own.said])]
        numbers = [n for _, n in index_set.first(sharing, CANDIDATES, index_set.where())]
        if not numbers:
            continue
        comparable = uses_meaning and index.get("model") == own.index.get("model")
        for n, *columns in index.run(f"{SUBJECTS} WHERE n IN ({listed(numbers)})"):
            other = _Row(index, columns)
            old, new = (own, other) if later else (other, own)
            other.by_meaning = bool(comparable and old.vector and new.vector)
            other.margin = _margin(old, new, other.by_meaning)
            if other.margin >= 0:
                rows[i, n] = other
    return dict(sorted(rows.items(), key=lambda item: (round(item[1].margin, 1), item[1].said), reverse=True))


def _margin(old: _Row, new: _Row, by_meaning: bool) -> float:
    """How far they are above the bar for one subject."""
    if old.gist == new.gist or _are_numbered_apart(old, new):
        return -1
    shorter = min(len(old.words), len(new.words))
    share = len(old.words & new.words) / max(shorter, 2)
    cosine = LEAST_COSINE + COSINE_PER_SHARE * share
    if by_meaning:
        cosine = cosine_of(old.vector, new.vector)
    bar = BAR_OF_LONG if shorter > LONG else BAR
    return cosine + WORDS * share + CHANGE * new.is_change - bar


def _is_one_subject(old: Memory, new: Memory, compared: _Row) -> bool:
    if new.source == "reflection":
        # The model was shown the related memories and named those that it ends, so this only catches its oversights.
        return compared.is_clear(times=2)
    if compared.margin < CHANGE and _only_prefers(new, old):
        return False
    if compared.margin >= DOUBTFUL or not compared.by_meaning:
        return True
    if len(compared.words) > LONG:  # long statements name different things whatever they say
        return False
    # An encoder sets "CI runs on CircleCI" far from "CI runs on Buildkite", since a name weighs so much in it.
    before = set(re.findall(NAME, old.description))
    after = set(re.findall(NAME, new.description))
    return bool(before - after and after - before)


def _are_numbered_apart(old: _Row, new: _Row) -> bool:
    """News of PR #15 does not replace news of PR #12, however alike they read."""
    ours, theirs = ({word for word in row.words if word.startswith("#")} for row in (old, new))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _may_replace(new: Memory, new_row: _Row, old: Memory, old_row: _Row) -> bool:
    if old.scope == "repo" and new.scope != "repo" and (new.name == old.name or new.store == "overlay"):
        return False  # there the repo wins, and a note says so
    if new_row.said[:SECOND] != old_row.said[:SECOND]:
        return True
    # Files that were copied together have the same time, which says nothing of their order.
    if not any(memory.key or memory.has_our_mark for memory in (old, new)):
        return False
    if new_row.day:
        return True
    # A list without dates is in order of topic, so only its wording can show that a line came later.
    return new_row.is_change and _overturns(new, old)


def _only_prefers(new: Memory, old: Memory) -> bool:
    """Whether all that it changes is an option which the older one does not name, so that no bonus is due."""
    # These are the signs in `likeness.TURNED_DOWN`. Looking for them here spares most hooks that import.
    if not any(sign in new.description for sign in ("instead of", "rather than", ", not ")):
        return False
    return not _overturns(new, old)


def _overturns(new: Memory, old: Memory) -> bool:
    from plainbrain.text import likeness

    return likeness.overturns(new.first_paragraph, old.first_paragraph)


def cosine_of(first: bytes, second: bytes) -> float:
    """Of two unit vectors, from their distance, which Python works out far faster than a sum of products."""
    distance = dist(memoryview(first).cast("b"), memoryview(second).cast("b")) / VECTOR_SCALE
    return 1 - distance**2 / 2
