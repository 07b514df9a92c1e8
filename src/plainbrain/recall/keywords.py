"""BM25 over every store at once. FTS5 finds the words; rarity is ours, since its own collapses in a small store."""

from __future__ import annotations

from math import log

from plainbrain.recall.index import listed
from plainbrain.recall.shelf import by_index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from plainbrain.recall.shelf import Filter, Shelf, Slot
    from plainbrain.recall.terms import Term

HEAD_WEIGHT = 3
SATURATED = 2.2  # FTS5's k1 + 1, which no number of repeats passes
MAX_TERMS = 48


class Matches:
    """Which memories hold each term of a query, and how strongly, from 0 to 1."""

    def __init__(self, shelf: Shelf, terms: list[Term], filter: Filter | None, budget: int) -> None:
        """Look up the rarest terms, until `budget` rows are read. `complete` adds the others for chosen memories."""
        self.shelf = shelf
        self._test, self._values = shelf.where(filter)
        self._sizes = [index.run("SELECT count(*) FROM words_docsize")[0][0] for index in shelf.indexes]
        self.size = sum(self._sizes)
        if len(terms) > MAX_TERMS * 2:
            terms = sorted(terms, key=lambda term: (term.kind == "letter", -len(term.spellings[0])))[: MAX_TERMS * 2]
        self._counts = {spelling: self._count(spelling) for term in terms for spelling in term.spellings}
        self.terms = terms
        self.holders = [min(self.size, max(sum(self._counts[s]) for s in term.spellings)) for term in terms]
        self.rarity = [log(1 + (self.size - held + 0.5) / (held + 0.5)) for held in self.holders]
        self.strength: dict[Slot, dict[int, float]] = {}  # by memory, then by term
        self.in_head: set[tuple[Slot, int]] = set()
        self._common = []
        for t in sorted((t for t, held in enumerate(self.holders) if held), key=self.holders.__getitem__)[:MAX_TERMS]:
            if self.strength and self.holders[t] > budget:
                self._common.append(t)
            else:
                budget -= self.holders[t]
                self._look_up(t, dict.fromkeys(range(len(self._sizes)), ""))

    def _count(self, spelling: str) -> list[int]:
        sql = "SELECT count(*) FROM words WHERE words MATCH ?"
        pairs = zip(self.shelf.indexes, self._sizes, strict=True)
        return [index.run(sql, [f'"{spelling}"'])[0][0] if size else 0 for index, size in pairs]

    def _look_up(self, t: int, only: dict[int, str]) -> None:
        for spelling in self.terms[t].spellings:
            for i, among in only.items():
                if not (held := self._counts[spelling][i]):
                    continue
                rows = self.shelf.indexes[i].run(
                    f"SELECT n, bm25(words, {HEAD_WEIGHT}, 1), bm25(words, 1, 0) FROM words CROSS JOIN memories"
                    f" ON n = words.rowid WHERE words MATCH ? {among} AND {self._test}",
                    [f'"{spelling}"', *self._values],
                )
                # Undo the factor that FTS5 applied, which leaves the part for frequency and length.
                odds = (self._sizes[i] - held + 0.5) / (held + 0.5)
                scale = -SATURATED * (log(odds) if odds > 1 else 1e-6)
                for n, score, in_head in rows:
                    found = self.strength.setdefault((i, n), {})
                    found[t] = max(found.get(t, 0), min(1, score / scale))
                    if in_head:
                        self.in_head.add(((i, n), t))

    def complete(self, slots: Iterable[Slot]) -> None:
        only = {i: f"AND +words.rowid IN ({listed(numbers)})" for i, numbers in by_index(slots).items()}
        for t in self._common:
            self._look_up(t, only)

    def weight(self, t: int) -> float:
        return self.rarity[t] * (0.3 if self.terms[t].kind == "letter" else 1)

    def score(self, slot: Slot) -> float:
        return sum(self.weight(t) * strength for t, strength in self.strength.get(slot, {}).items())

    def best(self, count: int) -> list[Slot]:
        weights = [self.weight(t) for t in range(len(self.terms))]
        scores = {slot: sum([weights[t] * s for t, s in found.items()]) for slot, found in self.strength.items()}
        return sorted(scores, key=scores.__getitem__, reverse=True)[:count]
