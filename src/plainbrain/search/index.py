"""The index of one store's memories. Light."""

from __future__ import annotations

import _sqlite3 as sqlite3
import os
import sys

from plainbrain.core import folders, quick_json
from plainbrain.core.memory import Memory
from plainbrain.core.store import READER_VERSION
from plainbrain.search.database import TOKENIZER, Damaged, Database, listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from plainbrain.core.store import Store

VERSION = 6
VECTOR_SCALE = 400  # a unit vector is kept as signed bytes, each dimension times this
MOST_FAILURES = 2
ALWAYS_OPEN = 16
MOST_OPEN = 600  # each has a cache of its own
SCHEMA = f"""
CREATE TABLE files(file BLOB PRIMARY KEY, stamp TEXT, settled INTEGER, digest TEXT, problem TEXT) WITHOUT ROWID;
CREATE TABLE memories(
    n INTEGER PRIMARY KEY AUTOINCREMENT, file BLOB, id TEXT, digest TEXT, active INTEGER, always_loaded INTEGER,
    repo TEXT, scope TEXT, type TEXT, form TEXT, category TEXT, priority TEXT, status TEXT, tags TEXT, modified TEXT);
CREATE INDEX memories_by_file ON memories(file);
CREATE TABLE records(n INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE lines(n INTEGER PRIMARY KEY, file BLOB, key TEXT, digest BLOB, id TEXT, line INTEGER);
CREATE TABLE keys(kind TEXT, key TEXT, n INTEGER, detail TEXT, PRIMARY KEY(kind, key, n, detail)) WITHOUT ROWID;
CREATE INDEX keys_by_memory ON keys(n);
CREATE TABLE phrases(entry TEXT PRIMARY KEY, json TEXT) WITHOUT ROWID;
CREATE TABLE subjects(n INTEGER PRIMARY KEY, said TEXT, words TEXT, is_change INTEGER, gist TEXT, wording TEXT);
CREATE TABLE subject_words(word TEXT, second TEXT, n INTEGER, PRIMARY KEY(word, second, n)) WITHOUT ROWID;
CREATE INDEX subject_words_by_memory ON subject_words(n);
CREATE TABLE vectors(digest TEXT UNIQUE, complete INTEGER, whole BLOB, passages BLOB);
CREATE VIRTUAL TABLE words USING fts5(head, body, phrases, {TOKENIZER})
"""


class Index(Database):
    """It moves into memory if its file cannot be made or keeps failing, as on a full or read-only disk."""

    schema = SCHEMA
    # A new way of reading the files makes an index as useless as a new schema does.
    version = int(folders.fingerprint(f"{VERSION}.{READER_VERSION}")[:7], 16) + 1
    # A search reads most pages once, and a small cache spares it fresh memory for each. Writes are held as usual.
    pragmas = "PRAGMA synchronous = OFF; PRAGMA cache_size = 64; PRAGMA cache_spill = 500"
    vector_tables = ("vectors",)

    def __init__(self, store: Store, pool: Pool | None = None) -> None:
        name = folders.fingerprint(repr((store.id, store.root, store.kind, store.repo, store.checkout)))
        super().__init__(os.path.join(index_dir(), f"{name}.sqlite"))
        self.store = store
        self.in_memory = False
        self.failures = 0  # in this piece of work
        self._pool = pool
        self._rests = False  # it was closed in this piece of work, to make room for another
        self._rested = 0  # how often

    def prepare(self, patience: float) -> None:
        """Begin a piece of work that waits this many seconds for a lock, on the file that is there by now."""
        if self._db and not self.in_memory and self._was_replaced():
            self.close()
        if self._db and patience != self._patience:
            self.run(f"PRAGMA busy_timeout = {int(patience * 1000)}")
        self._patience = patience
        self._rests = False

    def _open(self) -> sqlite3.Connection:
        was_resting = self._rests
        self._rests = False
        if was_resting and self._was_replaced():  # the rows that this work has found mean nothing in the new file
            raise Damaged(self.path)
        if self._pool:
            self._pool.admit(self)
        return super()._open()

    def rest(self) -> bool:
        """Give up the open file until it is next needed. False if that would lose something."""
        if not self._db:
            return True
        if self.in_memory or self._db.in_transaction:
            return False
        self.close()
        self._rests = True
        self._rested += 1
        return True

    def _location(self) -> str:
        if not self.in_memory:
            try:
                return super()._location()
            except OSError:
                self.in_memory = True
        return ":memory:"

    def _first_values(self) -> dict[str, object]:
        return {"root": self.store.root}

    def _delete(self) -> None:
        if not self.in_memory:
            try:
                super()._delete()
            except OSError:
                self.in_memory = True

    def drop(self) -> Damaged:
        error = super().drop()
        self.failures += 1
        if self.failures > MOST_FAILURES:
            self.in_memory = True
        return error

    def edition(self) -> tuple[int, int]:
        """A value that changes whenever another connection may have written."""
        return int(self.run("PRAGMA data_version")[0][0]), self._rested

    def load(self, numbers: Iterable[int]) -> dict[int, Memory]:
        """These memories, without any that another process has just removed."""
        rows = self.run(f"SELECT n, json FROM records WHERE n IN ({listed(numbers)})")
        return {n: Memory.from_dict(self._decode(text)) for n, text in rows}

    def lacking_vectors(self, whole: bool) -> list[int]:
        """The memories with no vectors or, if `whole`, with some still to come. Active and recent ones come first."""
        test = "complete IS NOT 1" if whole else "complete IS NULL"
        sql = f"""SELECT n FROM memories LEFT JOIN vectors USING (digest) WHERE {test}
            ORDER BY active DESC, modified DESC"""
        return [n for (n,) in self.run(sql)]


class Pool:
    """Keeps the open indexes of one search well within the process's limit on files, which is 256 on macOS."""

    def __init__(self) -> None:
        self._open: list[Index] = []

    def admit(self, index: Index) -> None:
        """Make room for an index that is being opened."""
        if index in self._open:
            self._open.remove(index)
        if len(self._open) >= ALWAYS_OPEN and len(self._open) >= _most_open():
            # A search goes round its indexes again and again. Were the oldest closed, none would be found open.
            for other in self._open[-2::-1]:
                if other.rest():
                    self._open.remove(other)
                    break
        self._open.append(index)


def _most_open() -> int:
    """A command can have several searches at once, and needs files for other things too."""
    if sys.platform == "win32":
        return MOST_OPEN
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return MOST_OPEN
    return min(limit // 6, MOST_OPEN)


def column(text: str) -> str:
    """A value as filters compare it: in one case, and valid Unicode, since SQLite refuses any other text."""
    return text.encode("utf-8", "replace").decode().casefold()


def index_dir() -> str:
    return os.path.join(folders.cache_dir(), "index")


def index_files() -> list[str]:
    return [os.path.join(index_dir(), name) for name in folders.names_in(index_dir())]


def sweep() -> None:
    """Delete the indexes of stores that are gone, such as a removed worktree's."""
    from contextlib import closing, suppress

    from plainbrain.core.instructions import survey

    with suppress(OSError):
        survey.sweep()
    for path in index_files():
        if not path.endswith(".sqlite"):
            continue
        # An index that is in use or damaged is left to the search that opens it.
        with suppress(sqlite3.Error, OSError, ValueError, TypeError):
            with closing(sqlite3.connect(folders.private_file(path), timeout=0)) as db:
                [(root,)] = db.execute("SELECT value FROM meta WHERE key = 'root'")
            if not os.path.isdir(quick_json.loads(root)):
                folders.remove(path)
