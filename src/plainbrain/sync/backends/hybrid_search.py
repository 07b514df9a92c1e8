"""Search on a server: one ranking by words and one by meaning, merged by rank."""

from __future__ import annotations

import math
import sqlite3
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from typing import TypeVar

from plainbrain.search import terms
from plainbrain.sync.contract import Item, Match, Query, Remote

WIDTH = 384  # of the default encoder, and so of every index that needs a fixed width
MAX_PHRASES = 24
MAX_RESULTS = 300  # the most that Chroma Cloud returns
FUSION_OFFSET = 10

T = TypeVar("T")


class HybridRemote(Remote):
    @abstractmethod
    def _by_words(self, phrases: list[str], query: Query, count: int) -> list[str]:
        """Ids of the best items that hold any of these phrases of indexed words."""

    @abstractmethod
    def _by_meaning(self, query: Query, count: int) -> list[str]:
        """Ids of the nearest items, among those whose vector had the width of the query's."""

    def _words(self, texts: Sequence[str]) -> list[str]:
        """Each text as the server indexes it."""
        return [terms.indexed(text) for text in texts]

    def search(self, query: Query) -> list[Match]:
        if query.limit < 1 or query.repos == ():
            return []
        scores: defaultdict[str, float] = defaultdict(float)
        for ranking in self._rankings(query):
            for rank, found in enumerate(ranking):
                scores[found] += FUSION_OFFSET / (FUSION_OFFSET + rank)
        best = sorted(scores, key=lambda found: -scores[found])[: query.limit]
        items = {item.id: item for item in self.fetch(best)}
        return [Match(items[found], scores[found]) for found in best if found in items]

    def _rankings(self, query: Query) -> list[list[str]]:
        """The ids by words and by meaning. A search by meaning that finds nothing falls back on words."""
        count = query.limit
        if query.mode == "hybrid":  # merging two rankings takes a look past the end of each
            count = max(2 * query.limit, 20)
        count = min(count, MAX_RESULTS)
        near = []
        if query.vector and query.mode != "keyword":
            near = self._by_meaning(query, count)
        phrases = _phrases(query.text)
        if not phrases or (near and query.mode == "semantic"):
            return [near]
        return [self._by_words(phrases, query, count), near]


def _phrases(text: str) -> list[str]:
    found: list[str] = []
    for term in terms.parse(text):
        if term.kind != "letter":
            found += [spelling for spelling in term.spellings if spelling]
    # Long words tend to be the rare ones.
    return sorted(dict.fromkeys(found), key=len, reverse=True)[:MAX_PHRASES]


def rarity(holding: int, total: int) -> float:
    """BM25's weight for a phrase that this many items hold."""
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))


def searched_vector(item: Item) -> tuple[float, ...]:
    """An item without search text is not found by meaning either."""
    if not item.search_text:
        return ()
    return item.vector


def in_groups(values: list[T], size: int) -> list[list[T]]:
    return [values[start : start + size] for start in range(0, len(values), size)]


def fitted(vector: Sequence[float]) -> list[float]:
    """The vector at `WIDTH`. Padding keeps angles exactly; folding a wider one onto itself keeps them roughly."""
    if len(vector) == WIDTH:
        return list(vector)
    return [float(sum(vector[start::WIDTH])) for start in range(WIDTH)]


def stemmed(texts: Sequence[str]) -> list[str]:
    """Each text's stems with a space around each, so that a server without full-text search can match substrings."""
    stems: list[list[str]] = [[] for _ in texts]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(words, content='', tokenize='porter unicode61')")
        database.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(texts, instance)")
        database.executemany("INSERT INTO texts (rowid, words) VALUES (?, ?)", enumerate(texts))
        for number, stem in database.execute("SELECT doc, term FROM stems ORDER BY doc, offset"):
            stems[number].append(stem)
    return [f" {' '.join(words)} " if words else "" for words in stems]
