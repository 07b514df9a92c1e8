"""The SQLite file under every search index, whatever it indexes. Light.

An index is only a cache. One that is damaged or of another version is deleted, and its owner builds it again.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # the wrapper adds only date adapters, at a tenth of a tool hook's time
import os

from plainbrain.core import folders, quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any, NoReturn

# How every FTS5 table reads the words of `terms.indexed`.
TOKENIZER = "tokenize='porter unicode61 remove_diacritics 2'"
META_TABLE = "CREATE TABLE meta(key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID"
BATCH_ROWS = 4096


class Damaged(Exception):
    """The index file cannot be trusted. It has been dropped, and the work can be tried again."""


class Locked(Exception):
    """Another process held the index for longer than we may wait."""


class Database:
    """Each source subclasses this and gives its layout. The file is opened on first use."""

    schema: str  # statements, with a semicolon between them
    version: int  # raise it whenever the schema or the meaning of a row changes
    pragmas: str
    vector_tables: tuple[str, ...]  # emptied when the encoder changes

    def __init__(self, path: str, patience: float = 0.0) -> None:
        self.path = path
        self._patience = patience  # how many seconds to wait for a lock
        self._db: sqlite3.Connection | None = None
        self._opened_file: tuple[int, int] | None = None

    # The connection

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def drop(self) -> Damaged:
        """Delete the file, and return the error to raise."""
        self.close()
        if not self._was_replaced():
            self._delete()
        return Damaged(self.path)

    def _delete(self) -> None:
        folders.remove(f"{self.path}-journal")
        folders.remove(self.path)

    def _was_replaced(self) -> bool:
        """True if another process has deleted or replaced the file since we opened it."""
        return self._opened_file != _file_id(self.path)

    def _location(self) -> str:
        return folders.private_file(self.path)

    def _first_values(self) -> dict[str, object]:
        """What `get` finds in a new index."""
        return {}

    def _open(self) -> sqlite3.Connection:
        location = self._location()
        self._opened_file = _file_id(self.path)
        self._db = sqlite3.connect(location, timeout=self._patience, isolation_level=None, check_same_thread=False)
        # We keep the rollback journal. A write-ahead log would be a second file, which keeps what was purged.
        self._db.executescript(f"{self.pragmas}; PRAGMA secure_delete = ON")
        if self._stored_version() != self.version:
            self._create_tables()
        return self._db

    def _stored_version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _create_tables(self) -> None:
        self.run("BEGIN IMMEDIATE")
        if self._stored_version() != self.version:  # another process may have got here first
            if self.run("SELECT 1 FROM sqlite_master"):
                raise sqlite3.DatabaseError("an index of another version")
            for statement in (META_TABLE, *self.schema.split(";"), f"PRAGMA user_version = {self.version}"):
                self.run(statement)
            for key, value in self._first_values().items():
                self.set(key, value)
        self.run("COMMIT")

    def _fail(self, error: Exception) -> NoReturn:
        if isinstance(error, (sqlite3.ProgrammingError, sqlite3.InterfaceError)):
            raise error  # our bug, not the file's
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            self.close()
            raise Locked(self.path) from error
        raise self.drop() from error

    # Statements. Each may raise Damaged or Locked.

    def run(self, sql: str, values: Sequence[Any] = (), many: bool = False) -> list[Any]:
        try:
            db = self._db or self._open()
            if many:
                return db.executemany(sql, values).fetchall()
            return db.execute(sql, values).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            self._fail(error)

    def batches(self, sql: str, values: Sequence[Any] = ()) -> Iterator[list[Any]]:
        """The rows of a result that is too large to hold at once."""
        try:
            cursor = (self._db or self._open()).execute(sql, values)
            yield from iter(lambda: cursor.fetchmany(BATCH_ROWS), [])
        except (sqlite3.Error, UnicodeDecodeError) as error:
            self._fail(error)

    def insert(self, table: str, values: Sequence[Any]) -> int | None:
        """Add a row to a table whose first column numbers itself, and return the number. None for a duplicate."""
        try:
            db = self._db or self._open()
            cursor = db.execute(f"INSERT OR IGNORE INTO {table} VALUES (NULL, {marks(values)})", values)
        except sqlite3.Error as error:
            self._fail(error)
        return cursor.lastrowid if cursor.rowcount else None

    def __enter__(self) -> None:
        """Begin a write transaction. Keep it short, since readers wait for it."""
        self.run("BEGIN IMMEDIATE")

    def __exit__(self, error_type: object, *details: object) -> None:
        if self._db:
            self.run("ROLLBACK" if error_type else "COMMIT")

    # Named values

    def _decode(self, text: str) -> Any:
        try:
            return quick_json.loads(text)
        except (ValueError, TypeError) as error:
            raise self.drop() from error

    def get(self, key: str) -> Any:
        rows = self.run("SELECT value FROM meta WHERE key = ?", [key])
        if not rows:
            return None
        return self._decode(rows[0][0])

    def set(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, quick_json.dumps(value)])

    def use_model(self, identity: str) -> None:
        """Record which encoder makes the vectors, and delete those of any other."""
        if self.get("model") == identity:
            return
        with self:
            for table in self.vector_tables:
                self.run(f"DELETE FROM {table}")
            self.set("model", identity)
            self.set("embedded", None)


def _file_id(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def listed(numbers: Iterable[int]) -> str:
    """The numbers as SQL, for `IN (...)`."""
    return ",".join(map(str, numbers))


def marks(values: Sequence[object]) -> str:
    """A question mark for each value."""
    return ", ".join("?" * len(values))
