"""One portable SQLite file, searched with FTS5 and sqlite-vec."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec

# Python's own sqlite3 is often built unable to load extensions.
import apsw

from plainbrain.core.paths import absolute
from plainbrain.sync.backends import sql
from plainbrain.sync.backends.access import reason
from plainbrain.sync.backends.sql import Rows, SqlRemote, Statement
from plainbrain.sync.contract import Query, Remote, RemoteError, Unreachable

BUSY_MILLISECONDS = 10_000


class SqliteRemote(SqlRemote):
    migrations = (
        (
            sql.ITEMS,
            sql.BY_COMMIT,
            sql.COMMITS,
            """CREATE VIRTUAL TABLE brain_words USING fts5(
                words, content='brain_items', content_rowid='row', tokenize='porter unicode61')""",
            # Otherwise the words of a purged memory stay in the index.
            "INSERT INTO brain_words (brain_words, rank) VALUES ('secure-delete', 1)",
            """CREATE TRIGGER brain_added AFTER INSERT ON brain_items BEGIN
                INSERT INTO brain_words (rowid, words) VALUES (new.row, new.words); END""",
            """CREATE TRIGGER brain_removed AFTER DELETE ON brain_items BEGIN
                INSERT INTO brain_words (brain_words, rowid, words) VALUES ('delete', old.row, old.words); END""",
        ),
    )
    distance = "vec_distance_cosine(vector, ?)"

    def __init__(self, name: str, url: str) -> None:
        super().__init__(name, url)
        path = url.partition("://")[2]
        if path.startswith("/~"):
            path = path[1:]
        self._path = absolute(path)
        is_from_home = self._path != os.path.abspath(path)
        if not os.path.isabs(path) and not is_from_home:
            raise RemoteError(name, "its URL needs a full path: sqlite:///full/path/memory.db or sqlite://~/memory.db")
        # Found, not imported: the package would import NumPy for nothing.
        package = find_spec("sqlite_vec")
        if not package or not package.origin:
            raise ModuleNotFoundError(name="sqlite-vec")
        self._extension = os.path.join(os.path.dirname(package.origin), "vec0")
        self._connection: apsw.Connection | None = None

    def _open(self) -> apsw.Connection:
        try:
            if not os.path.isfile(self._path):
                os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            # A missing folder may be a drive that is not mounted, so we do not make it.
            fix = "Name a file in a folder that exists and that you may write to."
            raise RemoteError(self.name, f"cannot create {self._path} ({error.strerror}). {fix}") from None
        connection = apsw.Connection(self._path)
        connection.set_busy_timeout(BUSY_MILLISECONDS)
        connection.enable_load_extension(True)
        connection.load_extension(self._extension)
        connection.enable_load_extension(False)
        connection.pragma("secure_delete", True)
        return connection

    def _transaction(self, statements: Sequence[Statement], *, write: bool = False) -> list[Rows]:
        try:
            connection = self._connection = self._connection or self._open()
            connection.execute(*sql.begin(write))
            try:
                results: list[Rows] = [list(connection.execute(text, values)) for text, values in statements]
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
        except apsw.ConstraintError:
            raise self._stale() from None
        except apsw.BusyError:
            raise Unreachable(self.name, f"another program has locked {self._path}. Close it and sync again.") from None
        except (apsw.NotADBError, apsw.CorruptError):
            fix = "Move it aside and sync again to refill it."
            raise RemoteError(self.name, f"{self._path} is damaged or not a SQLite database. {fix}") from None
        except apsw.Error as error:
            raise self._refused(reason(error)) from None
        return results

    def _by_words(self, phrases: list[str], query: Query, count: int) -> list[str]:
        where, values = sql.scope(query)
        text = f"""SELECT id FROM brain_words JOIN brain_items ON row = brain_words.rowid
            WHERE brain_words MATCH ? AND {where} ORDER BY rank LIMIT {count}"""
        return self._ids((text, [" OR ".join(f'"{phrase}"' for phrase in phrases), *values]))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def connect(name: str, url: str) -> Remote:
    return SqliteRemote(name, url)
