"""What the vector stores share: an item as small records, each with a vector, in a store without transactions.

An item's first record, its head, is what listings and searches find. It is written last, and a reader takes an item
only when all of its parts are there. The parts depend on the id alone, so two writers of one item cannot mix theirs up.
"""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from plainbrain.sync.backends.access import too_new
from plainbrain.sync.backends.hybrid_search import WIDTH, HybridRemote, fitted, searched_vector
from plainbrain.sync.contract import MAX_TEXT_BYTES, Changes, Item, Query, RemoteError

VERSION = 1
HEAD = "item-"
# Each is the stricter of Chroma Cloud's and Pinecone's limits, with room to spare.
VALUE_CHARS = 4_000  # Chroma: 4,096 bytes in a metadata value
VALUES = 4  # Pinecone: 40 KB of metadata, which escaping may double
WORDS_BYTES = 16_000  # Chroma: 16,384 bytes in a document
WRITE_RECORDS = 300  # Chroma
WRITE_BYTES = 1_500_000  # Pinecone: 2 MB in a request
READ_RECORDS = 100  # Pinecone: 4 MB in a result
PART_CHARS = VALUE_CHARS * VALUES
MAX_PARTS = 7 * MAX_TEXT_BYTES // PART_CHARS  # escaping makes at most six characters of a byte

READ_FIELDS = ["item", "parts", "origin", "repo", "active", *(f"text{number}" for number in range(VALUES))]

Fields = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Record:
    id: str
    vector: list[float]
    words: str
    fields: Fields


class VectorStoreRemote(HybridRemote):
    @abstractmethod
    def _heads(self) -> Iterable[str]:
        """The id of every head."""

    @abstractmethod
    def _get(self, ids: Sequence[str]) -> dict[str, Fields]:
        """The fields of those records that can be seen yet."""

    @abstractmethod
    def _put(self, records: Sequence[Record]) -> None: ...

    @abstractmethod
    def _delete(self, items: Sequence[str]) -> None:
        """Every record whose `item` field is one of these."""

    def _check_version(self, what: str, version: object) -> None:
        if not str(version).isdecimal():
            raise RemoteError(self.name, f"the {what} holds something other than a brain. Name a new one in the URL.")
        if int(str(version)) > VERSION:
            raise too_new(self.name)

    def changes(self, cursor: str) -> Changes:
        # Neither store orders its writes, and a cursor by the writers' clocks would skip late ones.
        return Changes(list(dict.fromkeys(item_ids(self._heads()))), "", complete=True)

    def fetch(self, ids: Sequence[str]) -> list[Item]:
        items = []
        try:
            for group in _groups(list(dict.fromkeys(ids)), READ_RECORDS):
                heads = self._get([HEAD + item for item in group]).values()
                rests = [_part_ids(head["item"], min(int(head["parts"]), MAX_PARTS))[1:] for head in heads]
                parts: dict[str, Fields] = {}
                for wanted in _groups([part for rest in rests for part in rest], READ_RECORDS):
                    parts |= self._get(wanted)
                for head, rest in zip(heads, rests, strict=True):
                    if all(part in parts for part in rest):
                        items.append(self._joined([head, *(parts[part] for part in rest)]))
        except (KeyError, TypeError, ValueError):
            raise RemoteError(self.name, "it holds a damaged record. Empty it and sync again to refill it.") from None
        return items

    def _joined(self, parts: Sequence[Fields]) -> Item:
        payload = "".join(part.get(f"text{number}", "") for part in parts for number in range(VALUES))
        head = parts[0]
        author, time = map(str, json.loads(head["origin"]))
        item = Item.from_payload(self.name, payload)
        return replace(item, author=author, time=time, repo=str(head["repo"]), active=bool(head["active"]))

    def write(self, items: Sequence[Item], remove: Sequence[str] = ()) -> None:
        words = self._words([item.search_text for item in items])
        batch: list[Record] = []
        size = 0
        for record in (record for item, text in zip(items, words, strict=True) for record in _split(item, text)):
            record_size = len(json.dumps(vars(record)))
            if len(batch) == WRITE_RECORDS or size + record_size > WRITE_BYTES:
                self._put(batch)
                batch, size = [], 0
            batch.append(record)
            size += record_size
        if batch:
            self._put(batch)
        for group in _groups(list(dict.fromkeys(remove)), READ_RECORDS):
            self._delete(group)


def scope(query: Query, *, by_meaning: bool = False) -> Fields:
    """The filter for a query, in the syntax that both stores take."""
    conditions: list[Fields] = [{"width": {"$eq": len(query.vector)}} if by_meaning else {"part": {"$eq": 0}}]
    if not query.inactive:
        conditions.append({"active": {"$eq": True}})
    if query.repos is not None:
        conditions.append({"repo": {"$in": list(query.repos)}})
    return {"$and": conditions} if conditions[1:] else conditions[0]


def item_ids(heads: Iterable[str]) -> list[str]:
    return [head.removeprefix(HEAD) for head in heads]


def _part_ids(item: str, count: int) -> list[str]:
    return [HEAD + item, *(f"part-{item}-{number}" for number in range(1, count))]


def _split(item: Item, words: str) -> Iterator[Record]:
    parts = _pieces(replace(item, author="", time="", repo="", active=True).payload(), PART_CHARS)
    for number, record in reversed(list(enumerate(_part_ids(item.id, len(parts))))):
        fields: Fields = {f"text{at}": value for at, value in enumerate(_pieces(parts[number], VALUE_CHARS))}
        fields |= {"item": item.id, "part": number}
        if number:
            yield Record(record, _filler(record), "", fields)
            continue
        vector = searched_vector(item)
        fields |= {"parts": len(parts), "width": len(vector), "repo": item.repo, "active": item.active}
        fields["origin"] = json.dumps([item.author, item.time])
        clipped = words.encode()[:WORDS_BYTES].decode(errors="ignore")
        yield Record(record, fitted(vector) if vector else _filler(record), clipped, fields)


def _filler(record: str) -> list[float]:
    """A vector for a record that has none. Zeros are refused, and equal vectors would clog the index."""
    return [byte % 2 * 2 - 1.0 for byte in hashlib.shake_128(record.encode()).digest(WIDTH)]


def _pieces(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)]


def _groups(values: list[T], size: int) -> list[list[T]]:
    return [values[at : at + size] for at in range(0, len(values), size)]
