"""The memories around one: what it replaced or gave way to, its links, and what speaks of the same things."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.search import terms
from plainbrain.search.index_set import IndexSet, Slot
from plainbrain.search.search import Filter, Search
from plainbrain.text.words import normal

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


def related(search: Search, memory: Memory, entities: bool = True) -> list[Related]:
    """Supersession first, then links, then what is shared. One that is tied in several ways comes once for each."""
    index_set = search.index_set

    def work() -> list[Related]:
        found = [*_stated(index_set, memory), *(_sharing(index_set, memory) if entities else ())]
        return list({(each.kind, each.memory.id): each for each in found if each.memory.id != memory.id}.values())

    return index_set.attempt(work) or []


def linked(search: Search, origin: Memory, name: str) -> Memory | None:
    """Where one of a memory's [[links]] leads."""
    return search.index_set.attempt(lambda: _resolve(search.index_set, origin, name))


def _meet(one: Memory, other: Memory) -> bool:
    """Whether any session sees both. Two repos' memories never mix."""
    return not one.repo or not other.repo or one.repo == other.repo


def _load(index_set: IndexSet, rows: list[tuple[Slot, Any]]) -> list[Memory]:
    return list(index_set.load([*dict.fromkeys(slot for slot, _ in rows)][:MOST_OF_A_KIND]).values())


def _resolve(index_set: IndexSet, origin: Memory, name: str) -> Memory | None:
    """What `origin` means by a name: the one beside it before one elsewhere, and then one that is in force."""
    rows = index_set.keyed(("name", "alias"), terms.name_key(name.removesuffix(".md")), EVERY)
    found = [other for other in _load(index_set, rows) if _meet(origin, other) and other.id != origin.id]
    return min(found, key=lambda other: (other.store != origin.store, not other.active), default=None)


def _stated(index_set: IndexSet, memory: Memory) -> Iterator[Related]:
    """The ties that somebody wrote down, at either end."""
    names = {memory.name, memory.short_name}
    test, values = index_set.where(EVERY)
    sql = f"""SELECT n FROM memories CROSS JOIN records USING (n)
        WHERE NOT active AND {test} AND instr(json, ?)"""
    replaced = [r for name in names for r in index_set.select(sql, [*values, f'"superseded_by": {json.dumps(name)}'])]
    linking = [row for name in names for row in index_set.keyed(("link",), terms.name_key(name), EVERY)]
    name_keys = set(map(terms.name_key, names))

    def outward(kind: str, *targets: str) -> Iterator[Related]:
        for target in filter(None, targets[:MOST_OF_A_KIND]):
            if other := _resolve(index_set, memory, target):
                yield Related(memory=other, kind=kind)

    def means_it(other: Memory, *targets: str) -> bool:
        named = (target for target in targets if terms.name_key(target.removesuffix(".md")) in name_keys)
        return any((found := _resolve(index_set, other, target)) and found.id == memory.id for target in named)

    yield from outward("superseded-by", memory.fields.get("superseded_by", ""))
    yield from outward("supersedes", memory.fields.get("supersedes", ""))
    for other in _load(index_set, replaced):
        if means_it(other, other.fields.get("superseded_by", "")):
            yield Related(memory=other, kind="supersedes")
    yield from outward("links-to", *memory.links)
    for other in _load(index_set, linking):
        if means_it(other, *other.links):
            yield Related(memory=other, kind="linked-from")


def _mentions(index_set: IndexSet, memory: Memory) -> Iterator[tuple[str, list[tuple[Slot, Any]]]]:
    """Each entity of the memory, with the rows that may mention it."""
    text, (test, values) = f"{memory.description}\n{memory.body}", index_set.where()
    paths = sorted(path for path in terms.cited_paths(text) if re.search(r"[\w-]{2}\.[a-z]\w{0,5}$", path))
    for path in paths[:MOST_ENTITIES]:
        rows = index_set.keyed(("path",), path.rpartition("/")[2])
        # `src/db.py` is the `db.py` of another note, but not its `tests/db.py`.
        same = [row for row in rows if f"/{path}".endswith(f"/{row[1][1]}") or row[1][1].endswith(f"/{path}")]
        yield path, same
    spans = dict.fromkeys(re.findall(r"`([^`\n]{4,60})`", text))
    sql = f"""SELECT n FROM words CROSS JOIN memories ON n = words.rowid CROSS JOIN records USING (n)
        WHERE words MATCH ? AND {test} AND instr(json, ?) LIMIT {COMMON + 1}"""
    for span in [span for span in spans if not terms.cited_paths(span) & {*paths}][:MOST_ENTITIES]:
        if words := terms.phrase(normal(span)):
            yield span, index_set.select(sql, [f'"{words}"', *values, json.dumps(f"`{span}`")[1:-1]])
    for tag in memory.tags[:MOST_ENTITIES]:
        test, values = index_set.where(Filter(tag=tag))
        yield f"#{tag}", index_set.select(f"SELECT n FROM memories WHERE {test} LIMIT {COMMON + 1}", values)


def _sharing(index_set: IndexSet, memory: Memory) -> list[Related]:
    holders = {entity: {slot for slot, _ in rows} for entity, rows in _mentions(index_set, memory)}
    shared: dict[Slot, list[str]] = defaultdict(list)
    for entity in sorted(holders, key=lambda entity: len(holders[entity])):
        for slot in sorted(holders[entity]) if len(holders[entity]) <= COMMON else ():
            shared[slot].append(entity)
    closest = sorted(shared, key=lambda slot: -sum(1 / len(holders[entity]) for entity in shared[slot]))
    others = index_set.load(closest[:MOST_OF_A_KIND]).items()
    return [Related(memory=m, kind="shares", entities=tuple(shared[slot])) for slot, m in others if _meet(memory, m)]
