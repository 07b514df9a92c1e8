"""What the vector stores share: an item as small records, each with a vector, in a store without transactions.

An item's first record, its head, is what listings and searches find. It is written last, and a reader takes an item
only when all of its parts are there. The parts depend on the id alone, so two writers of one item cannot mix theirs up.
"""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from plainbrain.core.record import Record
from plainbrain.sync.backends.access import too_new
from plainbrain.sync.backends.hybrid_search import WIDTH, HybridRemote, fitted, in_groups, searched_vector
from plainbrain.sync.contract import DAMAGED, MAX_TEXT_BYTES, Changes, Item, Query, RemoteError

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


class Part(Record, kw_only=False):
    """One of the records that hold an item."""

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
    def _put(self, records: Sequence[Part]) -> None: ...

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
            for group in in_groups(list(dict.fromkeys(ids)), READ_RECORDS):
                items += self._fetch_group(group)
        except (KeyError, TypeError, ValueError):
            raise RemoteError(self.name, DAMAGED) from None
        return items

    def _fetch_group(self, ids: list[str]) -> list[Item]:
        heads = self._get([HEAD + id for id in ids]).values()
        wanted = [id for head in heads for id in _further_part_ids(head)]
        parts: dict[str, Fields] = {}
        for group in in_groups(wanted, READ_RECORDS):
            parts |= self._get(group)
        items = []
        for head in heads:
            further = _further_part_ids(head)
            if all(id in parts for id in further):
                items.append(self._joined([head] + [parts[id] for id in further]))
        return items

    def _joined(self, parts: Sequence[Fields]) -> Item:
        payload = "".join(part.get(f"text{number}", "") for part in parts for number in range(VALUES))
        head = parts[0]
        author, time = map(str, json.loads(head["origin"]))
        item = Item.from_payload(self.name, payload)
        return item.replace(author=author, time=time, repo=str(head["repo"]), active=bool(head["active"]))

    def write(self, items: Sequence[Item], remove: Sequence[str] = ()) -> None:
        words = self._words([item.search_text for item in items])
        parts = chain.from_iterable(map(_split, items, words))
        for batch in _batches(parts):
            self._put(batch)
        for group in in_groups(list(dict.fromkeys(remove)), READ_RECORDS):
            self._delete(group)


def scope(query: Query, *, by_meaning: bool = False) -> Fields:
    """The filter for a query, in the syntax that both stores take."""
    conditions: list[Fields] = []
    if by_meaning:
        conditions.append({"width": {"$eq": len(query.vector)}})
    else:
        conditions.append({"part": {"$eq": 0}})
    if not query.inactive:
        conditions.append({"active": {"$eq": True}})
    if query.repos is not None:
        conditions.append({"repo": {"$in": list(query.repos)}})
    if len(conditions) == 1:
        return conditions[0]
    return {"$and": conditions}


def item_ids(heads: Iterable[str]) -> list[str]:
    return [head.removeprefix(HEAD) for head in heads]


def _part_ids(item: str, count: int) -> list[str]:
    return [HEAD + item, *(f"part-{item}-{number}" for number in range(1, count))]


def _further_part_ids(head: Fields) -> list[str]:
    count = min(int(head["parts"]), MAX_PARTS)
    return _part_ids(head["item"], count)[1:]


def _split(item: Item, words: str) -> list[Part]:
    """The item's records, with its head last."""
    payload = item.replace(author="", time="", repo="", active=True).payload()
    texts = _pieces(payload, PART_CHARS)
    parts = []
    for number, id in enumerate(_part_ids(item.id, len(texts))):
        fields: Fields = {f"text{at}": value for at, value in enumerate(_pieces(texts[number], VALUE_CHARS))}
        fields.update(item=item.id, part=number)
        parts.append(Part(id, _filler(id), "", fields))
    head = parts[0]
    vector = searched_vector(item)
    if vector:
        head.vector = fitted(vector)
    head.words = words.encode()[:WORDS_BYTES].decode(errors="ignore")
    head.fields.update(parts=len(parts), width=len(vector), repo=item.repo, active=item.active)
    head.fields["origin"] = json.dumps([item.author, item.time])
    return parts[::-1]


def _batches(parts: Iterable[Part]) -> Iterator[list[Part]]:
    """The records in order, as many at a time as one request may hold."""
    batch: list[Part] = []
    batch_bytes = 0
    for part in parts:
        part_bytes = len(json.dumps(part.as_dict()))
        if len(batch) == WRITE_RECORDS or batch_bytes + part_bytes > WRITE_BYTES:
            yield batch
            batch = []
            batch_bytes = 0
        batch.append(part)
        batch_bytes += part_bytes
    if batch:
        yield batch


def _filler(record: str) -> list[float]:
    """A vector for a record that has none. Zeros are refused, and equal vectors would clog the index."""
    return [byte % 2 * 2 - 1.0 for byte in hashlib.shake_128(record.encode()).digest(WIDTH)]


def _pieces(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)]
