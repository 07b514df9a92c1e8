"""The indexes of every store in reach, read as one, and mended when one fails."""

from __future__ import annotations

import os
import time

from plainbrain.core.record import Record
from plainbrain.errors import BadInput, BrainError, Busy, check_choice
from plainbrain.search import freshness
from plainbrain.search.database import Damaged, Locked, listed, marks
from plainbrain.search.index import Index, Pool, column
from plainbrain.search.phrases import PhraseFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any, TypeVar

    from plainbrain.core.context import Context
    from plainbrain.core.memory import Hit, Memory

    T = TypeVar("T")

Slot = tuple[int, int]  # where a memory lies: its index's position in `IndexSet.indexes`, and its row there
Condition = tuple[str, list[str]]  # SQL on the memories table, and its values

PATIENCE = 20.0
HOOK_PATIENCE = 0.15
HOOK_BUILD_SECONDS = 0.3
ATTEMPTS = 4


class Filter(Record):
    inactive: bool = False  # True includes them
    scope: str = ""  # repo or global
    repo: str = ""  # one repo's key or name
    type: str = ""
    form: str = ""
    category: str = ""
    priority: str = ""
    status: str = ""  # asking for one includes it, active or not
    tag: str = ""
    project: str = ""  # a repo's folder name
    topic: str = ""
    taxon: str = ""  # one of the five types
    links_to: str = ""  # NAME, or TYPE:NAME for one type of link
    since: str = ""  # a date: modified on or after it

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Filter:
        """From a caller's keyword arguments. An empty one counts as not given."""
        unknown = set(given) - set(cls._fields)
        if unknown:
            raise BadInput(f"There is no filter '{min(unknown)}'. The filters are: {', '.join(cls._fields)}.")
        return cls(**{name: value for name, value in given.items() if value})


class Reread(Exception):
    """A file behind the answer had changed. It has been read again, and the work can be tried again."""


class IndexSet:
    def __init__(self, context: Context, all_repos: bool) -> None:
        self.context = context
        self.all_repos = all_repos
        self.indexes: list[Index] = []
        self.hurried = False  # whether all work is a hook's
        self._pool = Pool()
        self._hook = False
        self._exacting = False
        self._withheld: set[str] = set()  # changed files that are too large for a hook to read
        self._tried: set[str] = set()

    def close(self) -> None:
        for index in self.indexes:
            index.close()

    def restock(self) -> None:
        """Look again at which stores there are: a first save makes a new one."""
        old = {index.path: index for index in self.indexes}
        self.indexes = []
        for store in self.context.stores(self.all_repos):
            new = Index(store, self._pool)
            index = old.pop(new.path, new)
            index.store = store
            self.indexes.append(index)
        for index in old.values():
            index.close()

    def attempt(self, work: Callable[[], T], hook: bool = False, build: bool = True) -> T | None:
        """Do the work, again if an index fails under it. Only a hook, which cannot wait, ever gets None instead."""
        hook |= self.hurried
        if not self.indexes:
            self.restock()
        for index in self.indexes:
            index.failures = 0
        self._hook = hook
        self._withheld = set()
        cause: BaseException | None = None
        for tries in range(ATTEMPTS * (len(self.indexes) + 1)):
            self._exacting = tries < ATTEMPTS  # after that, an answer that lacks a changing file beats no answer
            try:
                for index in self.indexes:
                    index.prepare(HOOK_PATIENCE if hook else PATIENCE)
                if build:
                    self._build_missing(hook)
                return work()
            except (Damaged, Reread) as error:
                cause = error.__cause__
            except Locked:
                if hook:
                    return None
                raise Busy("The search index is held by another process. Try again in a moment.") from None
        if hook:
            return None
        if cause:
            raise BrainError(f"The search index cannot be built: {cause}. It needs a Python whose SQLite has FTS5.")
        raise Busy("The memory files keep changing. Try again in a moment.")

    def _build_missing(self, hook: bool) -> None:
        missing = [index for index in self.indexes if not index.get("scan")]
        deadline = None
        if hook:  # it has one go at an index; the background process does the rest
            missing = [index for index in missing if index.path not in self._tried or not index.get("begun")]
            deadline = time.monotonic() + HOOK_BUILD_SECONDS
        if missing:
            self.update(missing, deadline)

    def update(self, indexes: list[Index], deadline: float | None) -> bool:
        """Read what has changed in these stores. False if the deadline came first."""
        from plainbrain.search import updating

        departed: updating.Departed = {}
        finished = True
        phrases = PhraseFile(self.context.brain)
        for index in indexes:
            if not phrases.is_in(index):
                phrases.copy_to(index)
            if not updating.update(index, deadline, departed, self._hook):
                finished = False
                index.set("begun", True)
                self._tried.add(index.path)
        if departed:
            from plainbrain.core.state.usage import Usage

            renames: dict[str, str] = {}
            for index in self.indexes:
                renames |= updating.renames(index, departed)
            if renames:
                Usage(self.context).renamed(renames)
        return finished

    def where(self, filter: Filter | None = None) -> Condition:
        """The filter as SQL. Without one, it takes the active memories that hold in this repo."""
        filter = filter or Filter()
        tests = ["1" if filter.inactive or filter.status else "active"]
        values = []
        if not self.all_repos:
            values += self._repos()
            tests.append(f"repo IN ({marks(values)})")
        for name in ("scope", "repo", "type", "form", "category", "priority", "status"):
            value = getattr(filter, name)
            if value:
                tests.append(f"{name} = ?")
                values.append(value)
        if filter.tag:
            tests.append("instr(tags, ?)")
            values.append(f"\n{filter.tag}\n")
        for test, wanted in _structural(filter):
            tests.append(test)
            values += wanted
        if filter.since:
            from plainbrain.text.dates import given_day

            values.append(given_day(filter.since, self.context.today()))
            tests.append("modified >= ?")
        return " AND ".join(tests), [column(value) for value in values]

    def select(self, sql: str, values: Sequence[Any] = ()) -> list[tuple[Slot, Any]]:
        """Ask every index. The first column must be `n`; the others come beside each slot."""
        found = []
        for i, index in enumerate(self.indexes):
            found += [((i, row[0]), row[1:]) for row in index.run(sql, values)]
        return found

    def first(self, slots: list[Slot], count: int, condition: Condition) -> list[Slot]:
        """The first of these that meet the condition. Testing only as many as that takes spares a page for each."""
        test, values = condition
        found: list[Slot] = []
        size = count
        while slots and len(found) < count:
            tested = slots[:size]
            slots = slots[size:]
            passed = set()
            for i, numbers in by_index(tested).items():
                sql = f"SELECT n FROM memories WHERE n IN ({listed(numbers)}) AND {test}"
                passed |= {(i, n) for (n,) in self.indexes[i].run(sql, values)}
            found += [slot for slot in tested if slot in passed]
            size *= 2
        return found[:count]

    def keyed(self, kinds: Sequence[str], key: str, filter: Filter | None = None) -> list[tuple[Slot, Any]]:
        """The memories filed under a key, each with the kind of key and its detail."""
        test, values = self.where(filter)
        sql = f"""SELECT n, kind, detail FROM keys CROSS JOIN memories USING (n)
            WHERE kind IN ({marks(kinds)}) AND key = ? AND {test}"""
        return self.select(sql, [*kinds, key, *values])

    def load(self, slots: Iterable[Slot]) -> dict[Slot, Memory]:
        """The memories, in this order. Raises Reread if another process has meanwhile given one a new row."""
        slots = list(slots)
        found: dict[Slot, Memory] = {}
        for i, numbers in by_index(slots).items():
            found |= {(i, n): memory for n, memory in self.indexes[i].load(numbers).items()}
        if self._exacting and len(found) < len(set(slots)):
            raise Reread
        return {slot: found[slot] for slot in slots if slot in found and found[slot].path not in self._withheld}

    def prefer_repo(self, hits: Iterable[Hit], limit: int, filter: Filter | None = None) -> list[Hit]:
        """The first hits, with this repo's memory in the place of a global one of the same name."""
        if limit <= 0:
            return []
        chosen: dict[str, Hit] = {}
        for hit in hits:
            twins = self._namesakes(hit, filter)
            own = [twin for twin in twins if twin.scope == "repo"]
            general = [twin for twin in twins if twin.scope == "global"]
            if own and general and any(twin.id == hit.id for twin in twins):
                if hit.scope == "global":
                    hit = type(hit)(**vars(own[0]), score=hit.score, signals=hit.signals)
                hit.notes = (f"In this repo it overrides the global memory of the same name, {general[0].path}.",)
            chosen.setdefault(hit.id, hit)
            if len(chosen) == limit:
                break
        return list(chosen.values())

    def _namesakes(self, memory: Memory, filter: Filter | None) -> list[Memory]:
        """The memories in force here that go by its name, if there are several."""
        from plainbrain.search.terms import name_key

        slots = [slot for slot, _ in self.keyed(("name",), name_key(memory.name), filter)]
        if len(slots) < 2:
            return []
        repos = [column(repo) for repo in self._repos()]
        twins = []
        for twin in self.load(slots).values():
            is_namesake = twin.key == memory.key or (_has_own_name(twin) and _has_own_name(memory))
            if is_namesake and twin.active and column(twin.repo) in repos:
                twins.append(twin)
        return twins

    def _repos(self) -> list[str]:
        """What a memory's `repo` may be, for it to hold here."""
        return ["", *self.context.repo_keys, *self.context.repo_names]

    def verify(self, memories: Iterable[Memory]) -> None:
        """Make sure that these still stand in their files as we hold them. Raises Reread if one did not."""
        files = {(memory.store, memory.file) for memory in memories}
        stale = False
        for index in self.indexes:
            own = [file for store, file in files if store == index.store.id]
            changed = [file for file in own if not freshness.file_is_current(index, file)]
            if changed:
                self._read_again(index, changed)
                stale = True
        if stale:
            raise Reread

    def _read_again(self, index: Index, files: list[str]) -> None:
        from plainbrain.search import updating

        if not all(os.path.exists(index.store.path(file)) for file in files):
            self.update([index], time.monotonic() + HOOK_BUILD_SECONDS)  # it may have been renamed
        for file in files:
            path = index.store.path(file)
            if self._hook and updating.is_large(path):
                self._withheld.add(path)
            else:
                updating.reread(index, file, self._hook)


def _has_own_name(memory: Memory) -> bool:
    """False for an entry whose name is only its first words."""
    return memory.traits.is_note or memory.traits.is_in_ledger


def _structural(filter: Filter) -> list[Condition]:
    """The filters that go by how a memory was filed: its project, topic, type of the five, and links."""
    found: list[Condition] = []
    having = "n IN (SELECT n FROM records WHERE {})".format
    if filter.project:
        from plainbrain.core.repo import repo_key

        name = repo_key(filter.project).rpartition("-")[0]
        found.append(("(repo = ? OR repo GLOB ?)", [filter.project, f"{name}-{'[0-9a-f]' * 8}"]))
    if filter.topic:
        said = "json_extract(json, '$.fields.topic'), json_extract(json, '$.fields.subject')"
        topic = (
            f"coalesce({said}, CASE json_extract(json, '$.form') WHEN 'record' THEN json_extract(json, '$.name') END)"
        )
        found.append((having(f"replace(lower({topic}), ' ', '-') = ?"), ["-".join(filter.topic.split())]))
    if filter.taxon:
        from plainbrain.text import taxonomy

        check_choice("taxon", filter.taxon.lower(), taxonomy.FOLDERS)
        found.append((having(f"{taxonomy.taxon_sql()} = ?"), [filter.taxon]))
    if filter.links_to:
        from plainbrain.formats.note import split_link
        from plainbrain.search.terms import name_key

        type, name = split_link(filter.links_to)
        found.append(("n IN (SELECT n FROM keys WHERE kind = 'link' AND key = ?)", [name_key(name)]))
        if type:
            body = "replace(lower(json_extract(json, '$.body')), '|', ']')"
            found.append((having(f"instr({body}, ?)"), [f"{type} [[{name}]"]))
    return found


def by_index(slots: Iterable[Slot]) -> dict[int, list[int]]:
    grouped: dict[int, list[int]] = {}
    for i, n in slots:
        grouped.setdefault(i, []).append(n)
    return grouped
