"""BM25 over every store at once. Light.

FTS5 finds the words and weighs their repeats. We weigh their rarity, since FTS5's measure collapses in a small store.
In this module a term goes by `t`, its position in `Matches.terms`.
"""

from __future__ import annotations

from math import log, sqrt

from plainbrain.search.database import listed
from plainbrain.search.index_set import by_index
from plainbrain.search.terms import K1, any_of, is_grammar, longest, rarity
from plainbrain.text.follow_ups import TALK
from plainbrain.text.words import FRAMING, is_form_of, stem, word_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from plainbrain.search.index_set import Condition, IndexSet, Slot
    from plainbrain.search.lexicon import Lexicon
    from plainbrain.search.terms import Term

COLUMN_WEIGHTS = "3, 1, 3"  # head, body and phrases
# Rarity counts this many further memories that lack the word, so that it means something in a store of one.
UNSEEN_MEMORIES = 15
LETTER_WEIGHT = 0.5
# The encoder's vocabulary is that of books. These words are far commoner in talk about code, whatever its subject.
SHOP_TALK = word_set(
    """able actual already appear approach appropriate based begin best bit button call case certain clear click
    complete consider contain correctly create current currently data define delete detail difference directory display
    either end ensure entire etc everywhere exist example expect feature feel figure file find folder follow function
    functionality handle idea implementation improve include information item kind later line list little logic longer
    lot main many method mode move multiple name necessary number open order page place plan point possible probably
    process properly provide put question quick read reason related relevant request review section select set setting
    several side similar simple since specific specify start state structure suggest suggestion support system take
    task test text time two type understand user value via view whole within without write"""
)
COMMON_WORDS = SHOP_TALK | TALK | FRAMING
SHOP_TALK_WEIGHT = 0.5
# In a prompt, a word that both so many memories and such a share of them hold counts neither for nor against any.
IDLE_HOLDERS = 500
IDLE_SHARE = 1 / 3
USUAL_QUERY = 5  # in total weight: a sentence or two
NEAR_CHARS = 150
PLACES_PER_TERM = 24
SCANNED_CHARS = 200_000


class Matches:
    """Which memories hold each term of a query, and how strongly, from 0 to 1."""

    def __init__(self, index_set: IndexSet, terms: list[Term], lexicon: Lexicon, most: int, is_prompt: bool) -> None:
        """Weigh the `most` telling terms. A query's words were chosen for searching, and a prompt's were not."""
        self._index_set = index_set
        self._indexes = index_set.indexes
        self._sizes = [index.get("size") or 0 for index in self._indexes]
        self.size = sum(self._sizes)

        if is_prompt:
            terms = [term for term in terms if not is_grammar(term)]
        terms = longest(terms, most * 2)
        lexicon.learn(term.spellings[0] for term in terms if term.kind != "entity")
        self.terms = sorted(terms, key=lambda term: -_prior(term, lexicon, is_prompt))[:most]
        self._counts = {spelling: self._count(spelling) for term in self.terms for spelling in term.spellings}
        self.holders = [max(sum(self._counts[spelling]) for spelling in term.spellings) for term in self.terms]

        among = self.size + UNSEEN_MEMORIES
        self.weights = [
            _prior(term, lexicon, is_prompt) * rarity(held, among) / rarity(0, among)
            for term, held in zip(self.terms, self.holders, strict=True)
        ]
        for t, held in enumerate(self.holders):
            if is_prompt and held > max(IDLE_HOLDERS, IDLE_SHARE * self.size):
                self.holders[t] = self.weights[t] = 0
        self.total = sum(self.weights) or 1
        # More words match more by chance: a little in a sentence, and nearly in proportion in pasted text.
        self._scale: float = self.total**0.25 * max(1, self.total / USUAL_QUERY) ** 0.65

        self.strength: dict[Slot, dict[int, float]] = {}  # by memory, then by term
        self._scores: dict[Slot, float] = {}
        self._passed_over: list[int] = []

    def _count(self, spelling: str) -> list[int]:
        """How many memories hold it in each index."""
        counts = [0] * len(self._indexes)
        for i, index in enumerate(self._indexes):
            if self._sizes[i]:
                [(counts[i],)] = index.run("SELECT count(*) FROM words WHERE words MATCH ?", [any_of([spelling])])
        return counts

    def best(self, count: int, condition: Condition, rows: int, insist: bool = False) -> list[Slot]:
        """The best by the rarest terms. Reads about that many rows, or more if we `insist` on `count` memories."""
        everywhere = dict.fromkeys(range(len(self._indexes)), "")
        present = [t for t, held in enumerate(self.holders) if held]
        for t in sorted(present, key=self.holders.__getitem__):
            is_affordable = self.holders[t] <= rows
            if insist and not is_affordable:
                insist = len(self._first(count, condition)) < count  # once there are enough, we need not ask again
            if is_affordable or insist:
                rows -= self.holders[t]
                self._look_up(t, everywhere)
            else:
                self._passed_over.append(t)
        return self._first(count, condition)

    def _first(self, count: int, condition: Condition) -> list[Slot]:
        return self._index_set.first(self.ordered(self.strength), count, condition)

    def complete(self, slots: Iterable[Slot]) -> None:
        """Look up the terms that `best` passed over, in these memories alone."""
        only = {i: f"AND +rowid IN ({listed(numbers)})" for i, numbers in by_index(slots).items()}
        for t in self._passed_over:
            self._look_up(t, only)

    def _look_up(self, t: int, only: dict[int, str]) -> None:
        """`only` names the indexes to look in, each with SQL that narrows its rows."""
        strongest: dict[Slot, float] = {}
        for spelling in self.terms[t].spellings:
            for i, narrowing in only.items():
                held = self._counts[spelling][i]
                if not held:
                    continue
                sql = f"""SELECT rowid, min(1, bm25(words, {COLUMN_WEIGHTS}) / ?) FROM words
                    WHERE words MATCH ? {narrowing}"""
                for n, strength in self._indexes[i].run(sql, [_fts5_limit(held, self._sizes[i]), any_of([spelling])]):
                    if strength >= strongest.get((i, n), 0):
                        strongest[i, n] = strength
        weight = self.weights[t] / self._scale
        for slot, strength in strongest.items():
            self.strength.setdefault(slot, {})[t] = strength
            self._scores[slot] = self._scores.get(slot, 0) + weight * strength

    def ordered(self, slots: Iterable[Slot]) -> list[Slot]:
        return sorted(slots, key=self._scores.__getitem__, reverse=True)

    def score(self, slot: Slot) -> float:
        return self._scores.get(slot, 0)

    def entities(self, slot: Slot) -> float:
        """The part of the score that identifiers, paths, versions and flags earned."""
        found = self.strength.get(slot, {})
        return sum([self.weights[t] * found[t] for t in found if self.terms[t].kind == "entity"]) / self._scale

    def coverage(self, slot: Slot) -> float:
        """The share of the query that the memory holds."""
        return sum([self.weights[t] for t in self.strength.get(slot, ())]) / self.total

    def is_shop_talk(self, slot: Slot) -> bool:
        """Whether the memory holds only common words of the query."""
        return all(_is_shop_talk(self.terms[t]) for t in self.strength.get(slot, ()))

    def nearness(self, slot: Slot) -> float:
        """What the other words add to the rarest, at the place where most of the query stands together."""
        wanted = {}
        for t in self.strength.get(slot, ()):
            if self.terms[t].kind in ("word", "pair"):
                wanted[t] = f" {stem(self.terms[t].spellings[0])}"
        if len(wanted) < 2:
            return 0
        i, n = slot
        sql = f"""SELECT ' ' || head || ' ' || phrases || ' ' || substr(body, 1, {SCANNED_CHARS}) FROM words
            WHERE rowid = ?"""
        text = "".join(row[0] for row in self._indexes[i].run(sql, [n]))
        _, together = _densest(text, wanted, self.weights)
        weights = [self.weights[t] for t in together]
        return (sum(weights) - max(weights, default=0)) / self._scale

    def place(self, slot: Slot, text: str) -> int | None:
        """Where in this text of the memory most of the query stands together."""
        wanted = {}
        for t in self.strength.get(slot, ()):
            for spelling in self.terms[t].spellings:
                if self.terms[t].kind == "pair":
                    spelling = spelling.replace(" ", "")
                if stem(spelling) in text:
                    wanted[t] = stem(spelling)
                    break
        at, together = _densest(text, wanted, self.weights)
        return at if together else None


def _prior(term: Term, lexicon: Lexicon, is_prompt: bool) -> float:
    """What a term is worth before we look at the store. The terms made of one written word share its worth."""
    worth = 1.0
    if term.kind != "entity":
        worth = lexicon.rareness(term.spellings[0])
    if term.kind == "letter":
        worth *= LETTER_WEIGHT
    if is_prompt and _is_shop_talk(term):
        worth *= SHOP_TALK_WEIGHT
    return worth / sqrt(term.siblings)


def _is_shop_talk(term: Term) -> bool:
    return term.kind == "word" and is_form_of(term.spellings[0], COMMON_WORDS)


def _fts5_limit(held: int, size: int) -> float:
    """The score that FTS5 approaches as a term is repeated. Dividing by it takes FTS5's own rarity out."""
    odds = (size - held + 0.5) / (held + 0.5)
    fts5_rarity = log(odds) if odds > 1 else 1e-6
    return -(K1 + 1) * fts5_rarity


def _densest(text: str, wanted: dict[int, str], weights: list[float]) -> tuple[int, set[int]]:
    """The start of the stretch whose distinct terms weigh most, and those terms."""
    places = []
    for t, letters in wanted.items():
        at = -1
        for _ in range(PLACES_PER_TERM):
            at = text.find(letters, at + 1)
            if at < 0:
                break
            places.append((at, t))
    places.sort()

    best: tuple[int, set[int]] = (0, set())
    best_weight = 0.0
    end = 0
    for first, (at, _) in enumerate(places):
        reached = end
        while end < len(places) and places[end][0] - at <= NEAR_CHARS:
            end += 1
        if end == reached:  # this stretch is only a part of the one before
            continue
        together = {t for _, t in places[first:end]}
        weight = sum([weights[t] for t in together])
        if weight > best_weight:
            best = (at, together)
            best_weight = weight
    return best
