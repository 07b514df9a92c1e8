"""Putting memories in order: each signal is measured, weighted and summed, so that a score can be explained."""

from __future__ import annotations

from math import dist, hypot, log, sqrt

from plainbrain.core.memory import Hit
from plainbrain.core.state.usage import Usage
from plainbrain.errors import ModelUnavailable
from plainbrain.search import terms
from plainbrain.search.database import listed
from plainbrain.search.index import VECTOR_SCALE
from plainbrain.search.index_set import by_index
from plainbrain.search.keywords import Matches
from plainbrain.search.lexicon import Lexicon, model_is_present
from plainbrain.search.salience import salience
from plainbrain.text.language import is_english
from plainbrain.text.phrasing import shorten
from plainbrain.text.words import normal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from plainbrain.core.memory import Memory
    from plainbrain.search.index_set import Filter, IndexSet, Slot
    from plainbrain.search.meaning import Query

WEIGHTS = {
    "keywords": 0.65,
    "entities": 0.65,
    "nearness": 0.5,
    "meaning": 1.3,
    "phrases": 1.0,  # by how much its `when` phrases are nearer in meaning than the memory is
    "links": 0.1,  # of the score of the memory at the other end
    "length": -0.11,  # a long note holds some of any query's words
    "guidance": 0.06,  # how the user wants things done bears on more prompts than its words suggest
    "priority": 0.05,
    "use": 0.03,
    "recency": 0.02,
}
USUAL_CHARS = 1_100
EXCERPT_CHARS = 240
LEAD_CHARS = 80  # how far before its match an excerpt may begin
MOST_LINKS = 20
WHOLE_QUERY = 0.9  # a memory with this share of the query's weight holds all of it
# For a memory that shares no word with the query. Gibberish lies fairly near everything, so it must do better.
LEAST_MEANING = 0.25
LEAST_MEANING_OF_GIBBERISH = 0.45
# A result must be this near in meaning, less for each share of the query's words that it holds.
ON_TOPIC = 0.3
ON_TOPIC_PER_COVERAGE = 1.5
ACROSS_LANGUAGES = 1.5
EMBEDDED_AT_ONCE = 5
SEARCHED_ROWS = 5_000  # of the rarest words; the commoner ones are then looked up in the best candidates only
FAR_BEHIND = 0.15  # of the best score; a result under this is only padding


class Ranking:
    """One query against every index in reach."""

    def __init__(self, index_set: IndexSet, text: str, most_terms: int, is_prompt: bool = False) -> None:
        self.index_set = index_set
        self.text = normal(terms.clip(text))
        settings = index_set.context.settings
        self.lexicon = Lexicon(settings["model"])
        wanted = terms.parse(self.text, settings["synonyms"])
        self.matches = Matches(index_set, wanted, self.lexicon, most_terms, is_prompt)
        self.query: Query | None = None  # set if the encoder is used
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
        uses = Usage(context).counts([memory.id for memory in self.memories.values()])
        now = context.clock()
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
        if not words:
            return 1
        return sqrt(sum(map(self.lexicon.reads, words)) / len(words))

    def add_meaning(self, query: Query, trust: float) -> None:
        """The best few without vectors are encoded on the spot; the others count as near as their keyword peers."""
        lacking = [slot for slot in self.order() if slot not in query.likeness]
        query.add({slot: self.memories[slot] for slot in lacking[:EMBEDDED_AT_ONCE]})
        known = [(self.matches.score(slot), query.likeness[slot]) for slot in self.memories if slot in query.likeness]
        for slot, signals in self.signals.items():
            likeness = query.likeness.get(slot)
            if likeness is None:
                own = self.matches.score(slot)
                peers = sorted((abs(score - own), likeness) for score, likeness in known)[:3]
                likeness = sum(likeness for _, likeness in peers) / len(peers)
            signals["meaning"] = trust * max(0, likeness)

    def add_rough_meaning(self) -> None:
        """Measure meaning by the lookup table, for those candidates that have vectors."""
        vector = self.lexicon.vector(term.spellings[0] for term in self.matches.terms)
        trust = self.trust() / VECTOR_SCALE
        for i, numbers in by_index(self.memories).items():
            index = self.index_set.indexes[i]
            if vector and index.get("model") == self.lexicon.identity:
                # The first passage is the description, and the second holds any phrases.
                sql = f"""SELECT n, whole, substr(passages, 1, ?1), substr(passages, ?1 + 1, ?1)
                    FROM memories CROSS JOIN vectors USING (digest) WHERE n IN ({listed(numbers)})"""
                for n, whole, first, second in index.run(sql, [len(vector)]):
                    meaning = max(0, dot(vector, whole) + dot(vector, first)) / 2
                    self.signals[i, n]["meaning"] = trust * meaning
                    if self.memories[i, n].when:
                        self.signals[i, n]["phrases"] = trust * max(0, dot(vector, second) - meaning)

    def add_phrases(self, query: Query, trust: float) -> None:
        """Only what phrases add counts, so that having some is no advantage unless they fit the query."""
        for slot, memory in self.memories.items():
            if memory.when and slot in query.likeness:
                self.signals[slot]["phrases"] = trust * max(0, query.to_phrases(slot) - query.likeness[slot])

    def drop_off_topic(self, query: Query) -> None:
        """Something is always the nearest, even where nothing is about the query."""
        least = ON_TOPIC * self.trust()
        for slot in self.signals.keys() & query.nearest.keys():
            if max(0, query.nearest[slot]) + ON_TOPIC_PER_COVERAGE * self.matches.coverage(slot) < least:
                del self.signals[slot], self.memories[slot]

    def add_links(self, filter: Filter | None) -> None:
        """Raise, or bring in, what the best few link to and what links to them."""
        linked: dict[Slot, float] = {}
        for slot in self.order()[:3]:
            for other in self._link_ends(self.memories[slot], filter):
                if other != slot:
                    linked.setdefault(other, max(0, self.score(slot)))
        self.consider(linked)
        for slot in linked.keys() & self.signals.keys():
            self.signals[slot]["links"] = linked[slot]

    def make_up_for_language(self, query: Query) -> None:
        """Few keywords of a query in another language can be in an English memory, so its meaning counts for more."""
        if not query.multilingual or is_english(self.text):
            return
        for slot, signals in self.signals.items():
            if is_english(self.memories[slot].description):
                signals["meaning"] *= ACROSS_LANGUAGES
                if slot in query.nearest:
                    query.nearest[slot] *= ACROSS_LANGUAGES

    def _link_ends(self, memory: Memory, filter: Filter | None) -> list[Slot]:
        rows = []
        for link in memory.links[:MOST_LINKS]:
            rows += self.index_set.keyed(("name", "alias"), terms.name_key(link), filter)[:MOST_LINKS]
        for name in {memory.name, memory.short_name}:
            rows += self.index_set.keyed(("link",), terms.name_key(name), filter)[:MOST_LINKS]
        return [slot for slot, _ in rows]

    def is_called_for(self, slot: Slot) -> bool:
        """Whether it belongs among the results whatever its score: it holds the whole query, or is linked to a hit."""
        return "links" in self.signals[slot] or self.matches.coverage(slot) >= WHOLE_QUERY

    def hit(self, slot: Slot) -> Hit:
        signals = {}
        for name, weight in self.weights.items():
            part = round(weight * self.signals[slot].get(name, 0), 4)
            if part:
                signals[name] = part
        score = round(sum(signals.values()), 4)
        excerpt = shorten(self._excerpt(slot), EXCERPT_CHARS)
        return Hit(**vars(self.memories[slot]), score=score, signals=signals, excerpt=excerpt)

    def _excerpt(self, slot: Slot) -> str:
        """The body from where the query's words stand together, or else the passage that is nearest in meaning."""
        memory = self.memories[slot]
        at = self.matches.place(slot, memory.body.lower())
        if at is not None:
            return memory.body[_sentence_start(memory.body, at) : at + 2 * EXCERPT_CHARS]
        if self.query:
            return self.query.passage(slot, memory) or memory.body
        return memory.body


def dot(vector: Sequence[float], stored: bytes) -> float:
    """Of a unit vector and a stored one, from their distance, which Python works out far faster than products."""
    values = tuple(memoryview(stored).cast("b"))
    if len(values) != len(vector):  # a passage that has not been encoded yet
        return 0
    return (1 + hypot(*values) ** 2 - dist(vector, values) ** 2) / 2


def _sentence_start(text: str, at: int) -> int:
    """Where the sentence at this place begins. If that is far back, where a nearer word does."""
    start = max(0, at - LEAD_CHARS)
    lead = text[start:at]
    last_stop = max(lead.rfind("\n"), lead.rfind(". "), lead.rfind("。"))
    if last_stop >= 0:
        return start + last_stop + 1
    if start > 0:
        return start + lead.find(" ") + 1
    return 0


def gather(index_set: IndexSet, text: str, count: int, filter: Filter | None, mode: str) -> Ranking:
    """The candidates by keyword and by meaning, measured by both."""
    ranking = Ranking(index_set, text, most_terms=64)
    matches = ranking.matches
    if not (matches.terms and matches.size):
        return ranking
    query = ranking.query = _encoded(ranking, filter, mode)
    slots = matches.best(2 * count, index_set.where(filter), rows=SEARCHED_ROWS, insist=True)
    if not query:
        matches.complete(slots)
        ranking.consider(matches.ordered(slots)[:count])
        return ranking

    ranking.lexicon.multilingual = query.multilingual
    trust = 1 if mode == "semantic" else ranking.trust()
    is_sensible = slots or any(query.knows(term.spellings[0]) for term in matches.terms if term.kind != "entity")
    least = LEAST_MEANING if is_sensible else LEAST_MEANING_OF_GIBBERISH
    near = [slot for slot, nearest in query.nearest.items() if trust * nearest >= least]
    near = sorted(near, key=query.likeness.__getitem__, reverse=True)[:count]
    matches.complete(slots + near)
    ranking.consider(matches.ordered(slots)[:count] + near)
    ranking.add_meaning(query, trust)
    if mode == "semantic":
        kept = [slot for slot in ranking.signals if query.nearest.get(slot, 1) >= LEAST_MEANING]
        ranking.memories = {slot: ranking.memories[slot] for slot in kept}
        ranking.signals = {slot: {"meaning": ranking.signals[slot]["meaning"]} for slot in kept}
    return ranking


def _encoded(ranking: Ranking, filter: Filter | None, mode: str) -> Query | None:
    """The query as the encoder reads it. Only a semantic search fails for lack of the encoder."""
    model = ranking.index_set.context.settings["model"]
    if mode == "keyword" or (mode == "hybrid" and not model_is_present(model)):
        return None
    from plainbrain.search.meaning import Query

    try:
        return Query(ranking.index_set, ranking.text, filter, with_keywords=mode == "hybrid")
    except ModelUnavailable:
        if mode == "semantic":
            raise
        return None


def search(index_set: IndexSet, text: str, limit: int, filter: Filter | None, mode: str) -> list[Hit]:
    ranking = gather(index_set, text, limit + 20, filter, mode)
    if ranking.query and mode == "hybrid":
        ranking.make_up_for_language(ranking.query)
        ranking.drop_off_topic(ranking.query)
    if ranking.query:
        ranking.add_phrases(ranking.query, 1 if mode == "semantic" else ranking.trust())
    ranking.add_priors()
    if mode != "semantic":
        ranking.add_links(filter)
    if not ranking.signals:
        return []
    best, *others = ranking.order()
    least = FAR_BEHIND * ranking.score(best)
    kept = [slot for slot in others if ranking.score(slot) >= least or ranking.is_called_for(slot)]
    return index_set.prefer_repo(map(ranking.hit, [best, *kept]), limit, filter)


def weigh_prompt(index_set: IndexSet, prompt: str) -> Ranking:
    """A hook's share of the work: few terms, few rows, few candidates, and meaning from the lookup table."""
    ranking = Ranking(index_set, terms.without_deep_links(prompt), most_terms=32, is_prompt=True)
    test, values = index_set.where()
    slots = ranking.matches.best(40, (f"{test} AND NOT always_loaded", values), rows=1_500)
    ranking.matches.complete(slots)
    ranking.consider(ranking.matches.ordered(slots)[:10])
    if slots and ranking.lexicon and index_set.context.settings["retrieval"] != "keyword":
        ranking.add_rough_meaning()
    ranking.add_priors()
    return ranking
