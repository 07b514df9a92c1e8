"""Putting memories in order: each signal is measured, weighted and summed, so that a score can be explained."""

from __future__ import annotations

from math import log, sqrt

from plainbrain.core import limits
from plainbrain.core.memory import Hit
from plainbrain.core.state.usage import Usage
from plainbrain.errors import ModelUnavailable
from plainbrain.search import terms
from plainbrain.search.index import VECTOR_SCALE, listed
from plainbrain.search.index_set import by_index
from plainbrain.search.keywords import Matches
from plainbrain.search.lexicon import Lexicon, is_mostly_latin, latin_part, model_is_present
from plainbrain.search.salience import salience
from plainbrain.text.phrasing import shorten
from plainbrain.text.words import content_words, normal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from plainbrain.core.memory import Memory
    from plainbrain.search.index_set import Filter, IndexSet, Slot
    from plainbrain.search.meaning import Query

WEIGHTS = {
    "keywords": 0.65,
    "entities": 0.65,
    "nearness": 0.5,
    "meaning": 1.3,
    "links": 0.1,  # of the score of the memory at the other end
    "length": -0.11,  # a long note holds some of any query's words
    "guidance": 0.06,  # how the user wants things done bears on more prompts than its words suggest
    "priority": 0.05,
    "use": 0.03,
    "recency": 0.02,
}
# A claim is restated in one passage, so words scattered over a note say little.
CLAIM_WEIGHTS = {**WEIGHTS, "keywords": 0.2, "entities": 0.2, "nearness": 0.7, "length": -0.04}
USUAL_CHARS = 1_100
EXCERPT_CHARS = 240
# For a memory that shares no word with the query. Gibberish lies fairly near everything, so it must do better.
LEAST_MEANING = 0.25
LEAST_MEANING_OF_GIBBERISH = 0.45
EMBEDDED_AT_ONCE = 5
SEARCHED_ROWS = 5_000  # of the rarest words; the commoner ones are then looked up in the best candidates only
FAR_BEHIND = 0.15  # of the best score; a result under this is only padding

# A suggestion must reach this score: the base, more with meaning counted in, and more the more memories could match
# by chance. Those after the first must be close behind it.
CONFIDENT = 0.39
CONFIDENT_MEANING = 0.17
CONFIDENT_PER_LOG_SIZE = 0.022
CLOSE_BEHIND = 0.12

# Likewise for a look-alike. A repeat shares most words with the claim, or is short and holds nearly all of it.
ALIKE = 0.3
ALIKE_MEANING = 0.35
REPEAT_OVERLAP = 0.6
REPEAT_COVERAGE = 0.9


class Ranking:
    """One query against the shelf."""

    def __init__(self, index_set: IndexSet, text: str, most_terms: int) -> None:
        self.index_set = index_set
        self.text = normal(terms.clip(text))
        self.lexicon = Lexicon(index_set.context.settings["model"])
        self.matches = Matches(
            index_set, terms.parse(self.text, index_set.context.settings["synonyms"]), self.lexicon, most_terms
        )
        self.weights = WEIGHTS
        self.memories: dict[Slot, Memory] = {}
        self.signals: dict[Slot, dict[str, float]] = {}  # before weighting

    def score(self, slot: Slot) -> float:
        return sum([self.weights[name] * value for name, value in self.signals[slot].items()])

    def order(self) -> list[Slot]:
        return sorted(self.signals, key=self.score, reverse=True)

    def consider(self, slots: Iterable[Slot]) -> None:
        """Load these candidates and measure what their words say."""
        for slot, memory in self.index_set.load(slot for slot in slots if slot not in self.memories).items():
            entities = self.matches.entities(slot)
            self.memories[slot] = memory
            self.signals[slot] = {
                "keywords": self.matches.score(slot) - entities,
                "entities": entities,
                "nearness": self.matches.nearness(slot),
            }
            if slot in self.matches.strength:
                self.signals[slot]["length"] = min(3, log(max(1, len(memory.body) / USUAL_CHARS)))

    def add_priors(self) -> None:
        context = self.index_set.context
        uses, now = Usage(context).counts([memory.id for memory in self.memories.values()]), context.clock()
        for slot, memory in self.memories.items():
            self.signals[slot] |= salience(memory.priority, memory.modified, uses.get(memory.id), now)
            if context.settings["decay"] == "off":
                del self.signals[slot]["recency"]
            if not context.settings["salience"]:
                del self.signals[slot]["use"]
            self.signals[slot]["guidance"] = memory.type in ("feedback", "user")

    def trust(self) -> float:
        """How far meaning counts: by the share of the query that is in a script the model reads."""
        words = [term.spellings[0] for term in self.matches.terms if term.kind != "entity"]
        return sqrt(sum(map(self.lexicon.reads, words)) / len(words)) if words else 1

    def add_meaning(self, query: Query, trust: float) -> None:
        """The best few without vectors are encoded on the spot; the others count as near as their keyword peers."""
        lacking = [slot for slot in self.order() if slot not in query.likeness]
        query.add({slot: self.memories[slot] for slot in lacking[:EMBEDDED_AT_ONCE]})
        known = [(self.matches.score(slot), query.likeness[slot]) for slot in self.memories if slot in query.likeness]
        for slot, signals in self.signals.items():
            if (likeness := query.likeness.get(slot)) is None:
                own = self.matches.score(slot)
                peers = sorted((abs(score - own), likeness) for score, likeness in known)[:3]
                likeness = sum(likeness for _, likeness in peers) / len(peers)
            signals["meaning"] = trust * max(0, likeness)

    def add_rough_meaning(self) -> None:
        """From the lookup table, for those candidates that have vectors."""
        vector = self.lexicon.vector(term.spellings[0] for term in self.matches.terms)
        trust = self.trust() / VECTOR_SCALE
        for i, numbers in by_index(self.memories).items():
            index = self.index_set.indexes[i]
            if vector and index.get("model") == self.lexicon.identity:
                sql = f"SELECT n, whole FROM memories CROSS JOIN vectors USING (digest) WHERE n IN ({listed(numbers)})"
                for n, whole in index.run(sql):
                    cosine = sum(map(float.__mul__, vector, memoryview(whole).cast("b")))
                    self.signals[i, n]["meaning"] = trust * max(0, cosine)

    def add_links(self, filter: Filter | None) -> None:
        """Raise, or bring in, what the best few link to and what links to them."""
        linked: dict[Slot, float] = {}
        for slot in self.order()[:3]:
            memory = self.memories[slot]
            names = {memory.name, memory.short_name}
            ends = [(("name", "alias"), link) for link in memory.links[:20]] + [(("link",), name) for name in names]
            for kinds, name in ends:
                for other, _ in self.index_set.keyed(kinds, terms.name_key(name), filter)[:20]:
                    if other != slot:
                        linked.setdefault(other, max(0, self.score(slot)))
        self.consider(linked)
        for slot in linked.keys() & self.signals.keys():
            self.signals[slot]["links"] = linked[slot]

    def is_called_for(self, slot: Slot) -> bool:
        """Whether it belongs among the results whatever its score: it holds the whole query, or is linked to a hit."""
        return "links" in self.signals[slot] or self.matches.coverage(slot) >= REPEAT_COVERAGE

    def hit(self, slot: Slot, query: Query | None = None) -> Hit:
        memory = self.memories[slot]
        signals = {name: round(self.weights[name] * value, 4) for name, value in self.signals[slot].items()}
        signals = {name: signals[name] for name in WEIGHTS if signals.get(name)}
        if (at := self.matches.place(slot, memory.body.lower())) is not None:
            lead = memory.body[max(0, at - 80) : at]
            start = max(lead.rfind("\n"), lead.rfind(". "), lead.rfind("。"))
            start = start + 1 if start >= 0 else lead.find(" ") + 1 if at > 80 else 0
            excerpt = lead[start:] + memory.body[at : at + 2 * EXCERPT_CHARS]
        else:
            excerpt = (query and query.passage(slot, memory)) or memory.body
        score = round(sum(signals.values()), 4)
        return Hit(**vars(memory), score=score, signals=signals, excerpt=shorten(excerpt, EXCERPT_CHARS))


def _gather(
    index_set: IndexSet, text: str, count: int, filter: Filter | None, mode: str
) -> tuple[Ranking, Query | None]:
    """The candidates by keyword and by meaning, measured by both."""
    ranking, query = Ranking(index_set, text, most_terms=64), None
    matches = ranking.matches
    if not (matches.terms and matches.size):
        return ranking, None
    if mode == "semantic" or (mode == "hybrid" and model_is_present(index_set.context.settings["model"])):
        from plainbrain.search.meaning import Query

        try:
            query = Query(index_set, ranking.text, filter, with_keywords=mode == "hybrid")
            ranking.lexicon.multilingual = query.multilingual
        except ModelUnavailable:
            if mode == "semantic":
                raise
    slots = matches.best(2 * count, index_set.where(filter), rows=SEARCHED_ROWS, insist=True)
    trust = 1 if mode == "semantic" else ranking.trust()
    near = []
    if query:
        sensible = slots or any(query.knows(term.spellings[0]) for term in matches.terms if term.kind != "entity")
        least = LEAST_MEANING if sensible else LEAST_MEANING_OF_GIBBERISH
        near = [slot for slot, nearest in query.nearest.items() if trust * nearest >= least]
        near = sorted(near, key=query.likeness.__getitem__, reverse=True)[:count]
    matches.complete(slots + near)
    ranking.consider(matches.ordered(slots)[:count] + near)
    if query:
        ranking.add_meaning(query, trust)
    if query and mode == "semantic":
        kept = [slot for slot in ranking.signals if query.nearest.get(slot, 1) >= LEAST_MEANING]
        ranking.memories = {slot: ranking.memories[slot] for slot in kept}
        ranking.signals = {slot: {"meaning": ranking.signals[slot]["meaning"]} for slot in kept}
    return ranking, query


def search(index_set: IndexSet, text: str, limit: int, filter: Filter | None, mode: str) -> list[Hit]:
    ranking, query = _gather(index_set, text, limit + 20, filter, mode)
    ranking.add_priors()
    if mode != "semantic":
        ranking.add_links(filter)
    order = ranking.order()
    least = FAR_BEHIND * ranking.score(order[0]) if order else 0
    kept = order[:1] + [slot for slot in order[1:] if ranking.score(slot) >= least or ranking.is_called_for(slot)]
    return index_set.prefer_repo((ranking.hit(slot, query) for slot in kept), limit, filter)


def _subject(text: str) -> set[str]:
    """What it is about, whichever way it points, so that a contradiction is named too."""
    return {word for word in content_words(text) if word not in ("not", "alway") and not word.isdigit()}


def _weigh_claim(index_set: IndexSet, text: str, limit: int) -> tuple[Ranking, Query | None, list[Slot]]:
    """Also the memories that score as look-alikes, best first."""
    mode = "keyword" if index_set.context.settings["retrieval"] == "keyword" else "hybrid"
    ranking, query = _gather(index_set, text, limit + 20, None, mode)
    ranking.weights = CLAIM_WEIGHTS
    bar = ALIKE + (ALIKE_MEANING * ranking.trust() if query else 0)
    return ranking, query, [slot for slot in ranking.order() if ranking.score(slot) >= bar]


def similar(index_set: IndexSet, text: str, limit: int) -> list[Hit]:
    ranking, query, alike = _weigh_claim(index_set, text, limit)
    claim = _subject(ranking.text)

    def is_repeat(slot: Slot) -> bool:
        memory = ranking.memories[slot]
        own = _subject(memory.description[:EXCERPT_CHARS])
        if len(own & claim) > REPEAT_OVERLAP * len(own | claim):
            return True
        return ranking.matches.coverage(slot) >= REPEAT_COVERAGE and len(memory.body) < 3 * USUAL_CHARS

    repeats = list(filter(is_repeat, ranking.order()))  # these come first, and need no vectors
    hits = [ranking.hit(slot, query) for slot in list(dict.fromkeys(repeats + alike))[:limit]]
    if len(hits) < limit and ranking.trust() < 1:
        named = {hit.id for hit in hits}
        hits += [hit for hit in _similar_across_scripts(index_set, ranking.text, limit) if hit.id not in named]
    return hits[:limit]


def _similar_across_scripts(index_set: IndexSet, text: str, limit: int) -> list[Hit]:
    """A Chinese claim shares only its names and terms with an English memory, so those are compared on their own."""
    ranking, query, alike = _weigh_claim(index_set, latin_part(text), limit)
    in_latin = [slot for slot in alike if is_mostly_latin(ranking.memories[slot].description)]
    return [ranking.hit(slot, query) for slot in in_latin[:limit]]


def weigh_prompt(index_set: IndexSet, prompt: str) -> Ranking:
    """A hook's share of the work: few terms, few rows, few candidates, and meaning from the lookup table."""
    ranking = Ranking(index_set, prompt, most_terms=32)
    test, values = index_set.where()
    slots = ranking.matches.best(40, (f"{test} AND NOT always_loaded", values), rows=1_500)
    ranking.matches.complete(slots)
    ranking.consider(ranking.matches.ordered(slots)[:10])
    if slots and ranking.lexicon and index_set.context.settings["retrieval"] != "keyword":
        ranking.add_rough_meaning()
    ranking.add_priors()
    return ranking


def suggest(index_set: IndexSet, prompt: str) -> list[Hit]:
    ranking = weigh_prompt(index_set, prompt)
    bar = CONFIDENT + CONFIDENT_PER_LOG_SIZE * log(ranking.matches.size or 1)
    margins = {
        slot: ranking.score(slot) - bar - (CONFIDENT_MEANING * ranking.trust() if "meaning" in signals else 0)
        for slot, signals in ranking.signals.items()
    }
    least = max(0, max(margins.values(), default=0) - CLOSE_BEHIND)
    chosen = [slot for slot in sorted(margins, key=lambda slot: -margins[slot]) if margins[slot] >= least]
    return index_set.prefer_repo(map(ranking.hit, chosen), limits.PROMPT_MEMORIES)
