"""Where the repo's ledger and the global overlay speak of the same thing, the repo wins. Light."""

from __future__ import annotations

import json
import re
from math import dist

from plainbrain.core.record import Record
from plainbrain.ledger import locations
from plainbrain.search.index import VECTOR_SCALE
from plainbrain.search.index_set import Filter
from plainbrain.text.phrasing import shorten
from plainbrain.text.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.core.memory import Hit, Memory
    from plainbrain.search.search import Search

OWN, GLOBAL = ("C-", "DEC-"), ("GC-", "GD-")
# Words that any rule may have, whatever it is about.
FRAMING = (
    "always never not use prefer must should only instead over rather than default globally personal rule across all "
    "every any each new mine repo repository project code from now go choose decide keep"
)
# After one of these, a global id is cited in support.
CITING = ("see", "per", "as in", "like", "follows", "following", "extends", "in line with", "related")
# "Never deploy on a Friday" adds to "Deploy to Vercel". Such a demand overrides only what it shares several words with.
DEMAND = r"(?i)^(?:never|no|every|each|all|do not|don.t) (?!use )|\bmust\b"
SAME_TOPIC = 0.45  # the least cosine between two entries


class Override(Record):
    own: Memory
    general: Memory
    stated: bool  # the repo's entry names the global one

    @property
    def note(self) -> str:
        sides = " vs ".join(shorten(side.description, 60) for side in (self.own, self.general))
        hedge = "" if self.stated else " where they differ"
        return f"Per-repo {self.own.name} overrides global {self.general.name}{hedge} ({sides})."


def noted(search: Search, hits: Sequence[Hit]) -> list[Hit]:
    """The hits, with a note on each side of an override, and the repo's entry ahead of the one that it overrides."""
    result = list(hits)
    for each in involving(search, hits):
        own, general = each.own.id, each.general.id
        result = [hit.replace(notes=(*hit.notes, each.note)) if hit.id in (own, general) else hit for hit in result]
        at = {hit.id: n for n, hit in enumerate(result)}
        if at.get(own, -1) > at.get(general, len(result)):
            result.insert(at[general], result.pop(at[own]))
    return result


def involving(search: Search, memories: Sequence[Memory]) -> list[Override]:
    """The overrides that have one of these memories on either side."""
    own, shown = _sides(memories)
    if not (own or shown) or not locations.overlay() or not locations.project(search.context):
        return []
    generals = _sides(search.memories(Filter(form="ledger", scope="global")))[1]
    meanings = _Meanings(search)
    found = _between(own, generals, meanings)
    if shown:
        found += _between(_sides(_rivals(search, shown))[0], shown, meanings)
    return list({(each.own.id, each.general.id): each for each in found}.values())


def _rivals(search: Search, generals: list[Memory]) -> list[Memory]:
    """The repo's entries are many, so only those of the same kind are loaded, and those that name a global one."""
    index_set, kinds = search.index_set, sorted({each.category for each in generals})
    test, values = index_set.where(Filter(form="ledger", scope="repo"))
    sql = f"""SELECT n FROM memories CROSS JOIN records USING (n) WHERE {test}
        AND (category IN (?, ?) OR json LIKE '%gc-%' OR json LIKE '%gd-%') ORDER BY n"""

    def load() -> list[Memory]:
        return list(index_set.load(slot for slot, _ in index_set.select(sql, [*values, kinds[0], kinds[-1]])).values())

    return index_set.attempt(load) or []


def _sides(memories: Sequence[Memory]) -> tuple[list[Memory], list[Memory]]:
    """The rules and decisions in force: the repo's, and the overlay's."""
    entries = [memory for memory in memories if memory.form == "ledger" and memory.active]
    return (
        [each for each in entries if each.name.startswith(OWN) and each.repo],
        [each for each in entries if each.name.startswith(GLOBAL) and each.store == "overlay"],
    )


def _between(ours: list[Memory], generals: list[Memory], meanings: _Meanings) -> list[Override]:
    """An entry that names a global one is taken at its word. Any other is compared by its words and its meaning."""
    framing = set(content_words(FRAMING))

    def topics(memory: Memory) -> tuple[set[str], ...]:
        texts = memory.description, memory.first_paragraph[:300]
        # Cut short, so that "formatter" meets "formatting".
        return tuple({word[:5] for word in content_words(text) if word not in framing} for text in texts)

    def negated(memory: Memory) -> bool:
        return "not" in content_words(memory.description)

    found, theirs = [], [(general, topics(general)) for general in generals]
    for own in ours if generals else ():
        named, words, demands = _named(own), topics(own), re.search(DEMAND, own.description)
        for general, other in theirs:
            if general.name in named:
                found += [Override(own=own, general=general, stated=True)] if named[general.name] else []
            elif words[1] != other[1] or negated(own) != negated(general):  # else they agree
                both, least = zip(words, other, strict=True), 4 if demands else 2
                shared = any(2 * len(a & b) >= max(least, (len(a) + len(b)) // 2) for a, b in both)
                if shared or (not demands and meanings.have_one_topic(own.id, general.id)):
                    found.append(Override(own=own, general=general, stated=False))
    return found


def _named(own: Memory) -> dict[str, bool]:
    """The global ids in an entry, each with whether it is overridden rather than merely cited."""
    text, named = f"{own.description}\n{own.body}".lower(), dict[str, bool]()
    if "gc-" in text or "gd-" in text:
        for found in re.finditer(r"\b(g[cd])-(\d{1,9})\b", text):
            lead = re.findall(r"[a-z]+", text[max(found.start() - 80, 0) : found.start()])
            lead = [word for word in lead if word not in ("the", "global", "also", "and", "gc", "gd")]
            id, cited = f"{found[1].upper()}-{int(found[2]):03}", any(" ".join(lead[-n:]) in CITING for n in (1, 2, 3))
            named[id] = named.get(id, False) or not cited
    return named


class _Meanings:
    """The vectors that the index holds of both sides' entries. No model is loaded, so a hook can compare them."""

    def __init__(self, search: Search) -> None:
        index_set, keyword = search.index_set, search.context.settings["retrieval"] == "keyword"
        sql = """SELECT id, substr(passages, 1, length(whole)) FROM memories CROSS JOIN vectors USING (digest)
            WHERE form = 'ledger' AND active AND category IN ('convention', 'decision')"""

        def read() -> list[dict[str, bytes]]:
            own, general = ([i for i in index_set.indexes if i.store.kind == kind] for kind in ("repo", "overlay"))
            if keyword or len({index.get("model") for index in own + general}) != 1:  # two models do not compare
                return []
            return [{json.loads(id): data for i in side for id, data in i.run(sql)} for side in (own, general)]

        sides: list[dict[str, bytes]] = index_set.attempt(read) or [{}, {}]
        self._own, self._general = sides

    def have_one_topic(self, own: str, general: str) -> bool:
        """Whether the global entry is near the repo's, and no other is nearer."""
        if own not in self._own or general not in self._general:
            return False
        near = _cosine(vector := self._own[own], self._general[general])
        return near >= SAME_TOPIC and all(_cosine(vector, other) <= near for other in self._general.values())


def _cosine(first: bytes, second: bytes) -> float:
    """Of two unit vectors, from their distance, which Python works out far faster than a sum of products."""
    return 1 - (dist(memoryview(first).cast("b"), memoryview(second).cast("b")) / VECTOR_SCALE) ** 2 / 2
