"""Putting memories in order for a query."""

from __future__ import annotations

from plainbrain.memory import Hit
from plainbrain.recall import terms
from plainbrain.recall.keywords import Matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.recall.shelf import Filter, Shelf


def rank(shelf: Shelf, query: str, limit: int, filter: Filter | None) -> list[Hit]:
    matches = Matches(shelf, terms.parse(query, shelf.places.settings["synonyms"]), filter, 5000)
    slots = matches.best(limit + 30)
    matches.complete(slots)
    total = sum(map(matches.weight, range(len(matches.terms))))
    hits = []
    for slot, memory in shelf.load(slots).items():
        score = matches.score(slot) / total
        hits.append(Hit(**vars(memory), score=score, signals={"keywords": score}, excerpt=memory.body[:200]))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
