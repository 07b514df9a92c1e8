"""One store's index: a SQLite file that is only a cache of the store's files."""

from __future__ import annotations

import _sqlite3 as sqlite3  # the wrapper adds only date adapters, at a tenth of a tool hook's time
import json
import os

from plainbrain.core import folders
from plainbrain.core.memory import Memory
from plainbrain.core.store import READER_VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from plainbrain.core.store import Store

VERSION = 2
VECTOR_SCALE = 400  # a unit vector is kept as signed bytes, each dimension times this
SCHEMA = """
CREATE TABLE meta(key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE files(file BLOB PRIMARY KEY, stamp TEXT, settled INTEGER, digest TEXT, problem TEXT) WITHOUT ROWID;
CREATE TABLE memories(
    n INTEGER PRIMARY KEY AUTOINCREMENT, file BLOB, id TEXT, digest TEXT, active INTEGER, always_loaded INTEGER,
    repo TEXT, scope TEXT, type TEXT, form TEXT, category TEXT, priority TEXT, status TEXT, tags TEXT, modified TEXT);
CREATE INDEX memories_by_file ON memories(file);
CREATE TABLE records(n INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE keys(kind TEXT, key TEXT, n INTEGER, detail TEXT, PRIMARY KEY(kind, key, n, detail)) WITHOUT ROWID;
CREATE INDEX keys_by_memory ON keys(n);
CREATE TABLE vectors(digest TEXT UNIQUE, complete INTEGER, whole BLOB, passages BLOB);
CREATE VIRTUAL TABLE words USING fts5(head, body, tokenize='porter unicode61 remove_diacritics 2');
"""


class Damaged(Exception):
    """The index file cannot be trusted. It has been dropped, and the work can be tried again."""


class Locked(Exception):
    """Another process held the index for longer than we may wait."""


def index_dir() -> str:
    return os.path.join(folders.cache_dir(), "index")


def index_files() -> list[str]:
    return [os.path.join(index_dir(), name) for name in folders.names_in(index_dir())]


def lay_out(db: sqlite3.Connection, schema: str, version: int, *first_rows: tuple[str, Sequence[Any]]) -> None:
    """Give a new index its tables. One of another version counts as damaged, and so is built again."""
    if db.execute("PRAGMA user_version").fetchone()[0] == version:
        return
    db.execute("BEGIN IMMEDIATE")
    if db.execute("PRAGMA user_version").fetchone()[0] != version:  # another process may have got here first
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise sqlite3.DatabaseError("an index of another version")
        for statement in (*schema.split(";"), f"PRAGMA user_version = {version}"):
            db.execute(statement)
        for sql, values in first_rows:
            db.execute(sql, values)
    db.execute("COMMIT")


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def delete(path: str) -> None:
    folders.remove(f"{path}-journal")
    folders.remove(path)


def sweep() -> None:
    """Delete the indexes of stores that are gone, such as a removed worktree's."""
    from contextlib import closing, suppress

    for path in index_files():
        if path.endswith(".sqlite"):
            with suppress(sqlite3.Error, OSError, ValueError, TypeError):  # in use or damaged: its owner sees to it
                with closing(sqlite3.connect(folders.private_file(path), timeout=0)) as db:
                    [(root,)] = db.execute("SELECT value FROM meta WHERE key = 'root'")
                if not os.path.isdir(json.loads(root)):
                    folders.remove(path)


class Index:
    def __init__(self, store: Store) -> None:
        self.store = store
        name = folders.fingerprint(repr((store.id, store.root, store.kind, store.repo, store.checkout)))
        self.path = os.path.join(index_dir(), f"{name}.sqlite")
        self.in_memory = False
        self.patience = 0.0
        self._db: sqlite3.Connection | None = None
        self._identity: tuple[int, int] | None = None
        self.failures = 0  # in this piece of work

    # The connection

    def prepare(self, patience: float) -> None:
        """Begin a piece of work that waits this many seconds for a lock, on the file that is there by now."""
        if self._db and not self.in_memory and self._identity != self._identify():
            self.close()
        if self._db and patience != self.patience:
            self.run(f"PRAGMA busy_timeout = {int(patience * 1000)}")
        self.patience = patience

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _identify(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _open(self) -> sqlite3.Connection:
        try:
            path = ":memory:" if self.in_memory else folders.private_file(self.path)
        except OSError:
            self.in_memory, path = True, ":memory:"
        self._identity = self._identify()
        db = self._db = sqlite3.connect(path, timeout=self.patience, isolation_level=None, check_same_thread=False)
        # A rollback journal, not a write-ahead log: reading then creates no file, and deleting the index is safe.
        db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
        wanted = int(folders.fingerprint(f"{VERSION}.{READER_VERSION}")[:7], 16) + 1
        lay_out(db, SCHEMA, wanted, ("INSERT INTO meta VALUES ('root', ?)", [json.dumps(self.store.root)]))
        return db

    def run(self, sql: str, values: Sequence[Any] = (), many: bool = False) -> list[Any]:
        try:
            db = self._db or self._open()
            return (db.executemany if many else db.execute)(sql, values).fetchall()
        except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
            raise  # our bug, not the file's
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if is_busy(error):
                self.close()
                raise Locked(self.path) from error
            raise self.drop() from error

    def drop(self) -> Damaged:
        """Start afresh; in memory if the file cannot be replaced or keeps failing, as on a full or read-only disk."""
        self.close()
        self.failures += 1
        try:
            if not self.in_memory and self._identity == self._identify():
                delete(self.path)
        except OSError:
            self.in_memory = True
        self.in_memory |= self.failures > 2
        return Damaged(self.path)

    def __enter__(self) -> None:
        """A write transaction. Keep it short: readers wait for it."""
        self.run("BEGIN IMMEDIATE")

    def __exit__(self, kind: object, *details: object) -> None:
        if self._db:
            self.run("ROLLBACK" if kind else "COMMIT")

    # Reading

    def _decode(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise self.drop() from error

    def edition(self) -> int:
        """A number that changes whenever another connection writes."""
        return int(self.run("PRAGMA data_version")[0][0])

    def get(self, key: str) -> Any:
        rows = self.run("SELECT value FROM meta WHERE key = ?", [key])
        return self._decode(rows[0][0]) if rows else None

    def set(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, json.dumps(value)])

    def load(self, numbers: Iterable[int]) -> dict[int, Memory]:
        """These memories, less any that another process has just removed."""
        rows = self.run(f"SELECT n, json FROM records WHERE n IN ({listed(numbers)})")
        return {n: Memory.from_dict(self._decode(text)) for n, text in rows}

    def lacking_vectors(self, whole: bool) -> list[int]:
        """The memories with no vectors or, if `whole`, with some still to come. Active and recent ones first."""
        test = "complete IS NOT 1" if whole else "complete IS NULL"
        sql = (
            f"SELECT n FROM memories LEFT JOIN vectors USING (digest) WHERE {test} ORDER BY active DESC, modified DESC"
        )
        return [n for (n,) in self.run(sql)]


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))
