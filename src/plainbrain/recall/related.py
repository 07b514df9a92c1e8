"""The memories around one: what it replaced or gave way to, its links, and what speaks of the same things."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from plainbrain.memory import Memory
from plainbrain.recall import terms
from plainbrain.recall.library import Filter, Library
from plainbrain.recall.shelf import Shelf, Slot
from plainbrain.record import Record

MOST_OF_A_KIND = 50
MOST_ENTITIES = 40
COMMON = 15  # what more memories than this mention ties none of them together
EVERY = Filter(inactive=True)


class Related(Record):
    memory: Memory
    kind: str  # superseded-by, supersedes, links-to, linked-from or shares, seen from the middle one
    entities: tuple[str, ...] = ()  # for `shares`: files, names in code and #tags, the rarest first

    def as_dict(self) -> dict[str, Any]:
        return {**super().as_dict(), "memory": self.memory.as_dict()}


def related(library: Library, memory: Memory, entities: bool = True) -> list[Related]:
    """Supersession first, then links, then what is shared. One that is tied in several ways comes once for each."""
    shelf = library.shelf

    def work() -> list[Related]:
        found = [*_stated(shelf, memory), *(_sharing(shelf, memory) if entities else ())]
        return list({(each.kind, each.memory.id): each for each in found if each.memory.id != memory.id}.values())

    return shelf.attempt(work) or []


def linked(library: Library, origin: Memory, name: str) -> Memory | None:
    """Where one of a memory's [[links]] leads."""
    return library.shelf.attempt(lambda: _resolve(library.shelf, origin, name))


def _meet(one: Memory, other: Memory) -> bool:
    """Whether any session sees both. Two repos' memories never mix."""
    return not one.repo or not other.repo or one.repo == other.repo


def _load(shelf: Shelf, rows: list[tuple[Slot, Any]]) -> list[Memory]:
    return list(shelf.load([*dict.fromkeys(slot for slot, _ in rows)][:MOST_OF_A_KIND]).values())


def _resolve(shelf: Shelf, origin: Memory, name: str) -> Memory | None:
    """What `origin` means by a name: the one beside it before one elsewhere, and then one that is in force."""
    rows = shelf.keyed(("name", "alias"), terms.name_key(name.removesuffix(".md")), EVERY)
    found = [other for other in _load(shelf, rows) if _meet(origin, other) and other.id != origin.id]
    return min(found, key=lambda other: (other.store != origin.store, not other.active), default=None)


def _stated(shelf: Shelf, memory: Memory) -> Iterator[Related]:
    """The ties that somebody wrote down, at either end."""
    names = {memory.name, memory.short_name}
    test, values = shelf.where(EVERY)
    sql = f"""SELECT n FROM memories CROSS JOIN records USING (n)
        WHERE NOT active AND {test} AND instr(json, ?)"""
    replaced = [r for name in names for r in shelf.select(sql, [*values, f'"superseded_by": {json.dumps(name)}'])]
    linking = [row for name in names for row in shelf.keyed(("link",), terms.name_key(name), EVERY)]
    name_keys = set(map(terms.name_key, names))

    def outward(kind: str, *targets: str) -> Iterator[Related]:
        for target in filter(None, targets[:MOST_OF_A_KIND]):
            if other := _resolve(shelf, memory, target):
                yield Related(memory=other, kind=kind)

    def means_it(other: Memory, *targets: str) -> bool:
        named = (target for target in targets if terms.name_key(target.removesuffix(".md")) in name_keys)
        return any((found := _resolve(shelf, other, target)) and found.id == memory.id for target in named)

    yield from outward("superseded-by", memory.fields.get("superseded_by", ""))
    yield from outward("supersedes", memory.fields.get("supersedes", ""))
    for other in _load(shelf, replaced):
        if means_it(other, other.fields.get("superseded_by", "")):
            yield Related(memory=other, kind="supersedes")
    yield from outward("links-to", *memory.links)
    for other in _load(shelf, linking):
        if means_it(other, *other.links):
            yield Related(memory=other, kind="linked-from")


def _mentions(shelf: Shelf, memory: Memory) -> Iterator[tuple[str, list[tuple[Slot, Any]]]]:
    """Each entity of the memory, with the rows that may mention it."""
    text, (test, values) = f"{memory.description}\n{memory.body}", shelf.where()
    paths = sorted(path for path in terms.cited_paths(text) if re.search(r"[\w-]{2}\.[a-z]\w{0,5}$", path))
    for path in paths[:MOST_ENTITIES]:
        rows = shelf.keyed(("path",), path.rpartition("/")[2])
        # `src/db.py` is the `db.py` of another note, but not its `tests/db.py`.
        same = [row for row in rows if f"/{path}".endswith(f"/{row[1][1]}") or row[1][1].endswith(f"/{path}")]
        yield path, same
    spans = dict.fromkeys(re.findall(r"`([^`\n]{4,60})`", text))
    sql = f"""SELECT n FROM words CROSS JOIN memories ON n = words.rowid CROSS JOIN records USING (n)
        WHERE words MATCH ? AND {test} AND instr(json, ?) LIMIT {COMMON + 1}"""
    for span in [span for span in spans if not terms.cited_paths(span) & {*paths}][:MOST_ENTITIES]:
        if words := terms.phrase(terms.normal(span)):
            yield span, shelf.select(sql, [f'"{words}"', *values, json.dumps(f"`{span}`")[1:-1]])
    for tag in memory.tags[:MOST_ENTITIES]:
        test, values = shelf.where(Filter(tag=tag))
        yield f"#{tag}", shelf.select(f"SELECT n FROM memories WHERE {test} LIMIT {COMMON + 1}", values)


def _sharing(shelf: Shelf, memory: Memory) -> list[Related]:
    holders = {entity: {slot for slot, _ in rows} for entity, rows in _mentions(shelf, memory)}
    shared: dict[Slot, list[str]] = defaultdict(list)
    for entity in sorted(holders, key=lambda entity: len(holders[entity])):
        for slot in sorted(holders[entity]) if len(holders[entity]) <= COMMON else ():
            shared[slot].append(entity)
    closest = sorted(shared, key=lambda slot: -sum(1 / len(holders[entity]) for entity in shared[slot]))
    others = shelf.load(closest[:MOST_OF_A_KIND]).items()
    return [Related(memory=m, kind="shares", entities=tuple(shared[slot])) for slot, m in others if _meet(memory, m)]
