"""BM25 over every store at once. FTS5 finds the words; rarity is ours, since its own collapses in a small store."""

from __future__ import annotations

from math import log, sqrt

from plainbrain.search.index import listed
from plainbrain.search.index_set import by_index
from plainbrain.text.words import stem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from plainbrain.search.index_set import Condition, IndexSet, Slot
    from plainbrain.search.lexicon import Lexicon
    from plainbrain.search.terms import Term

HEAD_WEIGHT = 3
SATURATED = 2.2  # FTS5's k1 + 1, which no number of repeats passes
# Rarity counts this many further memories that lack the word, so that it means something in a store of one.
UNSEEN_MEMORIES = 15
LETTER_WEIGHT = 0.5
USUAL_QUERY = 5  # in total weight: a sentence or two
NEAR_CHARS = 150
PLACES_PER_TERM = 24
SCANNED_CHARS = 200_000


class Matches:
    """Which memories hold each term of a query, and how strongly, from 0 to 1."""

    def __init__(self, index_set: IndexSet, terms: list[Term], lexicon: Lexicon, most: int) -> None:
        """Weigh the `most` telling terms."""
        self._index_set = index_set
        self._sizes = [index.get("size") or 0 for index in index_set.indexes]
        self.size = sum(self._sizes)
        terms = sorted(terms, key=lambda term: (term.kind == "letter", -len(term.spellings[0])))[: most * 2]
        lexicon.learn(term.spellings[0] for term in terms if term.kind != "entity")
        priors = [(_prior(term, lexicon), term) for term in terms]
        priors = sorted(priors, key=lambda pair: -pair[0])[:most]
        self.terms = [term for _, term in priors]
        self._counts = {spelling: self._count(spelling) for term in self.terms for spelling in term.spellings}
        self.holders = [max(sum(self._counts[spelling]) for spelling in term.spellings) for term in self.terms]
        everything = self.size + UNSEEN_MEMORIES + 1
        self.weights = [
            prior * log(everything / (held + 0.5)) / log(everything / 0.5)
            for (prior, _), held in zip(priors, self.holders, strict=True)
        ]
        # More words match more by chance: a little in a sentence, and nearly in proportion in pasted text.
        self.total = sum(self.weights) or 1
        self._scale: float = self.total**0.25 * max(1, self.total / USUAL_QUERY) ** 0.65
        self.strength: dict[Slot, dict[int, float]] = {}  # by memory, then by term
        self._common: list[int] = []
        self._condition: Condition = ("1", [])

    def _count(self, spelling: str) -> list[int]:
        sql = "SELECT count(*) FROM words WHERE words MATCH ?"
        pairs = zip(self._index_set.indexes, self._sizes, strict=True)
        return [index.run(sql, [f'"{spelling}"'])[0][0] if size else 0 for index, size in pairs]

    def best(self, count: int, condition: Condition, rows: int, insist: bool = False) -> list[Slot]:
        """The best by the rarest terms, reading about that many rows; more if we `insist` on `count` memories."""
        self._condition = condition
        for t in sorted((t for t, held in enumerate(self.holders) if held), key=self.holders.__getitem__):
            if self.holders[t] <= rows or (insist and len(self.strength) < count):
                rows -= self.holders[t]
                self._look_up(t, dict.fromkeys(range(len(self._sizes)), ""))
            else:
                self._common.append(t)
        return self.ordered(self.strength)[:count]

    def complete(self, slots: Iterable[Slot]) -> None:
        """Look up the terms that `best` passed over, in these memories alone."""
        only = {i: f"AND +words.rowid IN ({listed(numbers)})" for i, numbers in by_index(slots).items()}
        for t in self._common:
            self._look_up(t, only)

    def _look_up(self, t: int, only: dict[int, str]) -> None:
        test, values = self._condition
        for spelling in self.terms[t].spellings:
            for i, among in only.items():
                if not (held := self._counts[spelling][i]):
                    continue
                rows = self._index_set.indexes[i].run(
                    f"SELECT n, bm25(words, {HEAD_WEIGHT}, 1) FROM words CROSS JOIN memories ON n = words.rowid"
                    f" WHERE words MATCH ? {among} AND {test}",
                    [f'"{spelling}"', *values],
                )
                # Undo the rarity that FTS5 applied, which leaves the part for frequency and length.
                odds = (self._sizes[i] - held + 0.5) / (held + 0.5)
                scale = -SATURATED * (log(odds) if odds > 1 else 1e-6)
                for n, score in rows:
                    found = self.strength.setdefault((i, n), {})
                    found[t] = max(found.get(t, 0), min(1, score / scale))

    def ordered(self, slots: Iterable[Slot]) -> list[Slot]:
        return sorted(slots, key=self.score, reverse=True)

    def score(self, slot: Slot) -> float:
        return sum([self.weights[t] * strength for t, strength in self.strength.get(slot, {}).items()]) / self._scale

    def entities(self, slot: Slot) -> float:
        """The part of the score that identifiers, paths, versions and flags earned."""
        found = self.strength.get(slot, {})
        return sum([self.weights[t] * found[t] for t in found if self.terms[t].kind == "entity"]) / self._scale

    def coverage(self, slot: Slot) -> float:
        """The share of the query that the memory holds."""
        return sum([self.weights[t] for t in self.strength.get(slot, ())]) / self.total

    def nearness(self, slot: Slot) -> float:
        """What the other words add to the rarest, at the place where most of the query stands together."""
        wanted = {t: f" {stem(self.terms[t].spellings[0])}" for t in self.strength.get(slot, ())}
        wanted = {t: start for t, start in wanted.items() if self.terms[t].kind in ("word", "pair")}
        if len(wanted) < 2:
            return 0
        sql = f"SELECT ' ' || head || ' ' || substr(body, 1, {SCANNED_CHARS}) FROM words WHERE rowid = ?"
        text = "".join(row[0] for row in self._index_set.indexes[slot[0]].run(sql, [slot[1]]))
        weights = [self.weights[t] for t in _densest(text, wanted, self.weights)[1]]
        return (sum(weights) - max(weights, default=0)) / self._scale

    def place(self, slot: Slot, text: str) -> int | None:
        """Where in this text of the memory most of the query stands together."""
        wanted = {}
        for t in self.strength.get(slot, ()):
            term = self.terms[t]
            starts = (stem(one.replace(" ", "") if term.kind == "pair" else one) for one in term.spellings)
            wanted[t] = next((start for start in starts if start in text), "")
        at, found = _densest(text, {t: start for t, start in wanted.items() if start}, self.weights)
        return at if found else None


def _prior(term: Term, lexicon: Lexicon) -> float:
    """What a term is worth before we look at the store. The terms made of one written word share its worth."""
    rareness = 1 if term.kind == "entity" else lexicon.rareness(term.spellings[0])
    return rareness * (LETTER_WEIGHT if term.kind == "letter" else 1) / sqrt(term.siblings)


def _densest(text: str, wanted: dict[int, str], weights: list[float]) -> tuple[int, set[int]]:
    """The start of the stretch whose distinct terms weigh most, and those terms."""
    context = []
    for t, start in wanted.items():
        at = -1
        for _ in range(PLACES_PER_TERM):
            if (at := text.find(start, at + 1)) < 0:
                break
            context.append((at, t))
    context.sort()
    best: tuple[float, int, set[int]] = (0, 0, set())
    end = 0
    for first, (at, _) in enumerate(context):
        reached = end
        while end < len(context) and context[end][0] - at <= NEAR_CHARS:
            end += 1
        if end > reached:
            found = {t for _, t in context[first:end]}
            if (weight := sum([weights[t] for t in found])) > best[0]:
                best = weight, at, found
    return best[1:]
