"""Looking through a library that is too large to load: a page of it, and what there is to filter by."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from plainbrain.memory import Memory
from plainbrain.recall.library import Filter, Library

FACETS = ("repo", "type", "status", "tags")


def newest(library: Library, filter: Filter, start: int, count: int) -> list[Memory]:
    shelf = library.shelf
    test, values = shelf.where(filter)
    sql = f"SELECT n, modified FROM memories WHERE {test} ORDER BY modified DESC, n LIMIT ?"

    def work() -> list[Memory]:
        rows = sorted(shelf.select(sql, [*values, start + count]), key=lambda row: row[1], reverse=True)
        return list(shelf.load(slot for slot, _ in rows[start : start + count]).values())

    return shelf.attempt(work) or []


def facets(library: Library) -> Mapping[str, Counter[str]]:
    """How many memories, in force or not, have each repo, type, status and tag."""
    shelf = library.shelf
    test, values = shelf.where(Filter(inactive=True))
    sql = f"SELECT count(*), {', '.join(FACETS)} FROM memories WHERE {test} GROUP BY {', '.join(FACETS)}"
    found: dict[str, Counter[str]] = {name: Counter() for name in FACETS}
    groups = shelf.attempt(lambda: [group for index in shelf.indexes for group in index.run(sql, values)])
    for count, *row in groups or ():
        for name, value in zip(FACETS, row, strict=True):
            found[name].update(dict.fromkeys(filter(None, value.split("\n")), count))
    return found


def completed(library: Library, query: str) -> str:
    """For a query that is still being typed: with its last word finished, if no memory has that word as it stands."""
    if not (last := re.search(r"(?<![^\W_])[A-Za-z]{2,30}\Z", query[-40:])):
        return query
    shelf, start = library.shelf, last[0].lower()

    def texts(match: str) -> list[str]:
        rows = shelf.select("SELECT rowid, head, body FROM words WHERE words MATCH ? LIMIT 10", [match])
        return [text for _, row in rows for text in row]

    def work() -> str:
        if texts(f'"{start}"'):
            return query
        # The index holds stems, which may end before what has been typed: `idempot` for `idempoten`.
        for size in range(len(start), max(len(start) - 5, 1), -1):
            if words := re.findall(rf"\b{start}(\w+)", " ".join(texts(f'"{start[:size]}" *'))):
                return query + str(Counter(words).most_common(1)[0][0])
        return query

    return shelf.attempt(work) or query


def best_connected(library: Library, count: int) -> list[Memory]:
    """The memories in force that hold the most links, then those that cite the most files."""
    shelf = library.shelf
    test, values = shelf.where()
    sql = f"""SELECT n, min(sum(kind = 'link'), 8) AS links, count(*) AS ties FROM keys CROSS JOIN memories USING (n)
        WHERE kind IN ('link', 'path') AND {test} GROUP BY n ORDER BY links DESC, ties DESC LIMIT ?"""

    def work() -> list[Memory]:
        rows = sorted(shelf.select(sql, [*values, count]), key=lambda row: row[1], reverse=True)
        return list(shelf.load(slot for slot, _ in rows[:count]).values())

    return shelf.attempt(work) or []
