"""The indexes of every store in reach, read as one, and mended when one fails."""

from __future__ import annotations

import os
import time

from plainbrain.errors import BadInput, Busy
from plainbrain.recall import freshness
from plainbrain.recall.index import Damaged, Index, Locked
from plainbrain.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, TypeVar

    from plainbrain.memory import Memory
    from plainbrain.places import Places

    T = TypeVar("T")
    # Where a memory lies: its index's place on the shelf, and its row there.
    Slot = tuple[int, int]

PATIENCE = 20.0
HOOK_PATIENCE = 0.15
HOOK_BUILD_SECONDS = 0.3
ATTEMPTS = 4


class Filter(Record):
    inactive: bool = False  # True includes them
    scope: str = ""  # repo or global
    type: str = ""
    form: str = ""
    category: str = ""
    priority: str = ""
    status: str = ""  # asking for one includes it, active or not
    tag: str = ""
    since: str = ""  # an ISO date: modified on or after it


class Stale(Exception):
    """A file behind the answer had changed. It has been read again, and the work can be tried again."""


class Shelf:
    def __init__(self, places: Places, all_repos: bool) -> None:
        self.places = places
        self.all_repos = all_repos
        self.indexes: list[Index] = []
        self._tried: set[str] = set()

    def close(self) -> None:
        for index in self.indexes:
            index.close()

    def restock(self) -> None:
        """Look again at which stores there are: a first save makes a new one."""
        old = {index.path: index for index in self.indexes}
        self.indexes = []
        for store in self.places.stores(self.all_repos):
            new = Index(store)
            self.indexes.append(index := old.pop(new.path, new))
            index.store = store
        for index in old.values():
            index.close()

    def attempt(self, work: Callable[[], T], hook: bool = False, build: bool = True) -> T | None:
        """Do the work, again if an index fails under it. Only a hook, which cannot wait, ever gets None instead."""
        if not self.indexes:
            self.restock()
        for _ in range(ATTEMPTS * (len(self.indexes) + 1)):
            try:
                for index in self.indexes:
                    index.prepare(HOOK_PATIENCE if hook else PATIENCE)
                if build:
                    self._build_missing(hook)
                return work()
            except (Damaged, Stale):
                continue
            except Locked:
                if hook:
                    return None
                break
        if hook:
            return None
        raise Busy("The search index is held by another process. Try again in a moment.")

    def _build_missing(self, hook: bool) -> None:
        missing = [index for index in self.indexes if not index.get("scan")]
        if hook:  # it has one go at an index; the background process does the rest
            missing = [index for index in missing if index.path not in self._tried or not index.get("begun")]
        if missing:
            self.update(missing, time.monotonic() + HOOK_BUILD_SECONDS if hook else None)

    def update(self, indexes: list[Index], deadline: float | None) -> bool:
        """Read what has changed in these stores. False if the deadline came first."""
        from plainbrain.recall import updating

        departed: updating.Departed = {}
        finished = True
        for index in indexes:
            if not updating.update(index, deadline, departed):
                finished = False
                index.set("begun", True)
                self._tried.add(index.path)
        if departed:
            from plainbrain.usage import Usage

            renames = {old: new for index in self.indexes for old, new in updating.renames(index, departed).items()}
            if renames:
                Usage(self.places).renamed(renames)
        return finished

    def where(self, filter: Filter | None = None) -> tuple[str, list[str]]:
        """An SQL condition on the memories table, and its values."""
        filter = filter or Filter()
        tests = ["1" if filter.inactive or filter.status else "active"]
        values = []
        if not self.all_repos:
            values += ["", *self.places.repo_keys, *([self.places.repo.name] if self.places.repo else [])]
            tests.append(f"repo IN ({', '.join('?' * len(values))})")
        for name in ("scope", "type", "form", "category", "priority", "status"):
            if value := getattr(filter, name):
                tests.append(f"{name} = ?")
                values.append(value)
        if filter.tag:
            tests.append("instr(tags, ?)")
            values.append(f"\n{filter.tag}\n")
        if filter.since:
            from datetime import datetime

            try:
                values.append(datetime.fromisoformat(filter.since).date().isoformat())
            except ValueError:
                raise BadInput(f"'{filter.since}' is not a date. Write it as YYYY-MM-DD.") from None
            tests.append("modified >= ?")
        return " AND ".join(tests), [column(value) for value in values]

    def select(self, sql: str, values: Sequence[Any] = ()) -> list[tuple[Slot, Any]]:
        """Ask every index. The first column must be `n`; the others come beside each slot."""
        return [((i, row[0]), row[1:]) for i, index in enumerate(self.indexes) for row in index.run(sql, values)]

    def keyed(self, kinds: Sequence[str], key: str, filter: Filter | None = None) -> list[tuple[Slot, Any]]:
        """The memories filed under a key, each with the kind of key and its detail."""
        test, values = self.where(filter)
        marks = ", ".join("?" * len(kinds))
        sql = f"SELECT n, kind, detail FROM keys CROSS JOIN memories USING (n) WHERE kind IN ({marks}) AND key = ?"
        return self.select(f"{sql} AND {test}", [*kinds, key, *values])

    def load(self, slots: Iterable[Slot]) -> dict[Slot, Memory]:
        """In the order given."""
        slots = list(slots)
        found = {}
        for i, numbers in by_index(slots).items():
            found |= {(i, n): memory for n, memory in self.indexes[i].load(numbers).items()}
        return {slot: found[slot] for slot in slots if slot in found}

    def verify(self, memories: Iterable[Memory]) -> None:
        """Make sure that these still stand in their files as we hold them. Raises Stale if one did not."""
        files = {(memory.store, memory.file) for memory in memories}
        stale = False
        for index in self.indexes:
            own = [file for store, file in files if store == index.store.id]
            if changed := [file for file in own if not freshness.file_is_current(index, file)]:
                from plainbrain.recall import updating

                if not all(os.path.exists(index.store.path(file)) for file in changed):
                    self.update([index], time.monotonic() + HOOK_BUILD_SECONDS)  # it may have been renamed
                updating.reread(index, changed)
                stale = True
        if stale:
            raise Stale


def by_index(slots: Iterable[Slot]) -> dict[int, list[int]]:
    grouped: dict[int, list[int]] = {}
    for i, n in slots:
        grouped.setdefault(i, []).append(n)
    return grouped


def column(text: str) -> str:
    """A value as filters compare it. Text that is not valid Unicode would otherwise be refused by SQLite."""
    return text.encode("utf-8", "replace").decode().casefold()
