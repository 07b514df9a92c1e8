"""What the SQL remotes share. Each operation is one batch of statements: one transaction and one round trip.

`brain_items` holds one row for each file. `brain_commits` numbers the writes, which take turns, so that numbers become
visible in order. A cursor names a commit by number and random token, and a restored copy cannot repeat the token.
"""

from __future__ import annotations

import secrets
import struct
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

from plainbrain.sync.backends.access import too_new
from plainbrain.sync.backends.hybrid_search import HybridRemote, in_groups, searched_vector
from plainbrain.sync.contract import Changes, Item, Query, RemoteError, Stale, seal

Statement = tuple[str, Sequence[Any]]
Rows = list[Sequence[Any]]

IDS_PER_STATEMENT = 500
KEPT_COMMITS = 10_000  # an older cursor just gets a complete answer

COMMITS = "CREATE TABLE brain_commits (number BIGINT PRIMARY KEY, token TEXT NOT NULL, items BIGINT NOT NULL)"
BY_COMMIT = "CREATE INDEX brain_items_by_commit ON brain_items (written)"
# SQLite's dialect. The payload comes last, so that a search need not read past it.
ITEMS = """CREATE TABLE brain_items (
    row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, seal TEXT NOT NULL UNIQUE,
    written INTEGER NOT NULL, repo TEXT NOT NULL, active INTEGER NOT NULL, width INTEGER NOT NULL, vector BLOB,
    words TEXT NOT NULL, payload TEXT NOT NULL)"""

_LAST = "(SELECT coalesce(max(number), 0) FROM brain_commits)"
# False once someone has deleted rows by hand, which voids every cursor.
_INTACT = f"(SELECT count(*) FROM brain_items) = (SELECT items FROM brain_commits WHERE number = {_LAST})"


class SqlRemote(HybridRemote):
    checks_versions = True
    # One tuple of statements for each version of the schema. Append; never change a released one.
    migrations: ClassVar[tuple[tuple[str, ...], ...]]
    words_value: ClassVar[str] = "?"
    distance: ClassVar[str]  # between `vector` and a parameter
    _migrated = False

    @abstractmethod
    def _transaction(self, statements: Sequence[Statement], *, write: bool = False) -> list[Rows]:
        """All or nothing, on one snapshot, and one writer at a time. Raises `self._stale()` at a duplicate key."""

    def _stale(self) -> Stale:
        return Stale(self.name, "another machine wrote the same file first. Sync again.")

    def _version(self) -> int:
        ((found,),) = self._transaction([("SELECT count(*) FROM sqlite_master WHERE name = 'brain_schema'", ())])[0]
        if not found:
            return 0
        return self._recorded_version()

    def _recorded_version(self) -> int:
        ((version,),) = self._transaction([("SELECT coalesce(max(version), 0) FROM brain_schema", ())])[0]
        return int(version)

    def _before_migrating(self) -> list[Statement]:
        return []

    def _migrate(self) -> None:
        version = self._version()
        if version > len(self.migrations):
            raise too_new(self.name)
        for number, steps in enumerate(self.migrations[version:], version + 1):
            claim: list[Statement] = [
                ("CREATE TABLE IF NOT EXISTS brain_schema (version INTEGER PRIMARY KEY)", ()),
                ("INSERT INTO brain_schema VALUES (?)", (number,)),
            ]
            changes: list[Statement] = [(step, ()) for step in steps]
            with suppress(Stale):  # another machine has just taken this step
                self._transaction(self._before_migrating() + claim + changes, write=True)

    def _run(self, statements: Sequence[Statement], *, write: bool = False) -> list[Rows]:
        if not self._migrated:
            self._migrate()
            self._migrated = True
        return self._transaction(statements, write=write)

    def _vector(self, vector: Sequence[float]) -> object:
        return struct.pack(f"<{len(vector)}f", *vector)

    def changes(self, cursor: str) -> Changes:
        number, _, token = cursor.partition("-")
        if not number.isdecimal() or len(number) >= 18:  # not one of ours
            number = "0"
        known = (int(number), token)
        since = f"SELECT coalesce(max(number), 0) FROM brain_commits WHERE number = ? AND token = ? AND {_INTACT}"
        ((start,),), last, ids = self._run(
            [
                (since, known),
                (f"SELECT number, token FROM brain_commits WHERE number = {_LAST}", ()),
                (f"SELECT id FROM brain_items WHERE written > ({since})", known),
            ]
        )
        new_cursor = ""
        if last:
            ((last_number, last_token),) = last
            new_cursor = f"{last_number}-{last_token}"
        return Changes([row[0] for row in ids], new_cursor, complete=not start)

    def fetch(self, ids: Sequence[str]) -> list[Item]:
        items = []
        for statement in _for_ids("SELECT payload FROM brain_items", ids):
            (rows,) = self._run([statement])
            items += [Item.from_payload(self.name, payload) for (payload,) in rows]
        return items

    def write(self, items: Sequence[Item], remove: Sequence[str] = ()) -> None:
        if not items and not remove:
            return
        statements: list[Statement] = [
            (f"DELETE FROM brain_commits WHERE number < {_LAST} - {KEPT_COMMITS}", ()),
            (f"UPDATE brain_commits SET token = ? WHERE NOT {_INTACT}", (secrets.token_hex(8),)),
            *_for_ids("DELETE FROM brain_items", [*remove, *(item.id for item in items)]),
        ]
        removed = set(remove)
        kept = [item for item in items if item.id not in removed]
        if kept:
            statements.append(self._insertion(kept))
        commit = f"INSERT INTO brain_commits VALUES ({_LAST} + 1, ?, (SELECT count(*) FROM brain_items))"
        self._run([*statements, (commit, (secrets.token_hex(8),))], write=True)

    def _insertion(self, items: Sequence[Item]) -> Statement:
        """Its unique seal is the version check: it fails where a file's row is not among those just deleted."""
        values: list[object] = []
        for item, words in zip(items, self._words([item.search_text for item in items]), strict=True):
            vector = searched_vector(item)
            key = item.key.encode(errors="backslashreplace").decode()
            values += [item.id, key, seal(item.key), item.repo, int(item.active), len(vector)]
            values += [self._vector(vector) if vector else None, words, item.payload()]
        rows = ", ".join([f"({_LAST} + 1, ?, ?, ?, ?, ?, ?, ?, {self.words_value}, ?)"] * len(items))
        columns = "written, id, key, seal, repo, active, width, vector, words, payload"
        return f"INSERT INTO brain_items ({columns}) VALUES {rows}", values

    def _nearest(self, query: Query, count: int) -> Statement:
        where, values = scope(query)
        text = f"SELECT id, {self.distance} AS gap FROM brain_items WHERE width = ? AND {where} ORDER BY gap"
        return f"{text} LIMIT {count}", [self._vector(query.vector), len(query.vector), *values]

    def _by_meaning(self, query: Query, count: int) -> list[str]:
        return self._ids(self._nearest(query, count))

    def _ids(self, statement: Statement) -> list[str]:
        return [row[0] for row in self._run([statement])[0]]

    def _refused(self, why: str) -> RemoteError:
        return RemoteError(self.name, f"the database refused ({why}). Check that you may write to it and it has room.")


def begin(write: bool) -> Statement:
    """What opens a transaction in SQLite's dialect. A writer takes the lock at once."""
    if write:
        return "BEGIN IMMEDIATE", ()
    return "BEGIN", ()


def scope(query: Query) -> Statement:
    """The condition on the rows that a query may return."""
    condition = "active >= 0" if query.inactive else "active = 1"
    if query.repos is None:
        return condition, ()
    return f"{condition} AND repo IN ({_marks(query.repos)})", query.repos


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _for_ids(start: str, ids: Sequence[str]) -> list[Statement]:
    groups = in_groups(list(dict.fromkeys(ids)), IDS_PER_STATEMENT)
    return [(f"{start} WHERE id IN ({_marks(group)})", group) for group in groups]
