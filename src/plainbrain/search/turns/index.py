"""The search index of the episode archive: a SQLite file that is only a cache of the archive's files."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from plainbrain.core import folders
from plainbrain.episodes.transcripts import seconds
from plainbrain.errors import Busy, WriteFailed
from plainbrain.search import terms
from plainbrain.search.index import delete, is_busy, lay_out, listed
from plainbrain.search.turns.turn import Turn, passages

T = TypeVar("T")

VERSION = 1
PATIENCE = 60
SCHEMA = """
CREATE TABLE meta(key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE files(file TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TABLE turns(
    n INTEGER PRIMARY KEY, key TEXT UNIQUE, file TEXT, repo TEXT, session TEXT, id TEXT, time TEXT, speaker TEXT,
    text TEXT);
CREATE INDEX turns_by_file ON turns(file);
CREATE INDEX turns_by_session ON turns(repo, session);
CREATE TABLE passages(
    p INTEGER PRIMARY KEY AUTOINCREMENT, n INTEGER, repo TEXT, session TEXT, speaker TEXT, seconds REAL, start INTEGER,
    size INTEGER, asks INTEGER, dated INTEGER);
CREATE INDEX passages_by_turn ON passages(n);
CREATE VIRTUAL TABLE words USING fts5(body, tokenize='porter unicode61 remove_diacritics 2', columnsize=0);
CREATE TABLE means(p INTEGER PRIMARY KEY, vector BLOB);
CREATE TABLE tokens(p INTEGER PRIMARY KEY, bits BLOB)
"""
TURN_FIELDS = ("repo", "session", "id", "time", "speaker", "text")
REDACTED = "instr(text, '[redacted ') > 0"
DATED = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:19|20)\d\d"
    r"|(?:last|next|this|past) (?:\w{3,6}day|night|morning|week|weekend|month|year))\b",
    re.IGNORECASE,
)


def using(path: str, work: Callable[[TurnIndex], T], again: bool = True) -> T:
    """Do some work on the index. If the file proves damaged, do it again on an empty one."""
    try:
        folders.private_file(path)
    except OSError as error:
        raise WriteFailed(f"Cannot create {path}: {error.strerror}.") from error
    try:
        with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as db:
            return work(TurnIndex(db))
    except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
        raise  # our bug, not the file's
    except sqlite3.Error as error:
        if is_busy(error):
            raise Busy("Another process is indexing conversations. Try again in a minute.") from error
        if not again:
            raise WriteFailed(f"Cannot write {path}: {error}. Check that the disk has room.") from error
        delete(path)
        return using(path, work, again=False)


class TurnIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        # A rollback journal, not a write-ahead log, so that no second file keeps what was purged.
        db.executescript("PRAGMA page_size = 16384; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000")
        lay_out(db, SCHEMA, VERSION)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.db:
            yield
            if write:
                self._set("generation", os.urandom(8).hex())

    def get(self, key: str) -> str:
        """`model` made the vectors; `generation` changes at every write."""
        return "".join(value for (value,) in self.rows("SELECT value FROM meta WHERE key = ?", key))

    def _set(self, key: str, value: str) -> None:
        self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    # Following the archive

    def follow(
        self,
        stamps: Mapping[str, str],
        read: Callable[[str], tuple[str, Mapping[str, Turn]]],
        age: Callable[[str], int],
    ) -> None:
        """Catch up with the archive files whose stamps changed, the oldest first.

        `read` gives a file's stamp and its turns by key, and `age` its age, which its name may belie.
        """
        known = dict(self.rows("SELECT file, stamp FROM files"))
        changed = [file for file in {*stamps, *known} if stamps.get(file) != known.get(file)]
        # Files that are gone come first: a turn that moved must leave one file before it can enter another.
        for file in sorted(changed, key=lambda file: (file in stamps, -age(file), file)):
            with self.transaction():
                # Read under the lock, or a slow process could put back what another has just purged.
                self._replace(file, *read(file))
        if changed and self.get("stale"):
            self._rebuild_words()

    def _replace(self, file: str, stamp: str, turns: Mapping[str, Turn]) -> None:
        new = dict(turns)
        for n, key, text in self.rows("SELECT n, key, text FROM turns WHERE file = ?", file):
            turn = new.pop(key, None)
            if turn and turn.text == text:
                continue
            for (p,) in self.rows("SELECT p FROM passages WHERE n = ?", n):
                for table in ("words", "means", "tokens", "passages"):
                    self.rows(f"DELETE FROM {table} WHERE rowid = ?", p)
            if turn:
                self.rows("UPDATE turns SET text = ? WHERE n = ?", turn.text, n)
                self._add_passages(n, turn)
            else:
                self.rows("DELETE FROM turns WHERE n = ?", n)
            self._set("stale", "yes")
        for key, turn in new.items():
            values = (key, file, *(getattr(turn, name) for name in TURN_FIELDS))
            added = self.db.execute("INSERT OR IGNORE INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values)
            if added.rowcount and added.lastrowid:
                self._add_passages(added.lastrowid, turn)
        self.rows("DELETE FROM files WHERE file = ?", file)
        if stamp:
            self.rows("INSERT INTO files VALUES (?, ?)", file, stamp)

    def _add_passages(self, n: int, turn: Turn) -> None:
        about = (n, turn.repo, turn.session, turn.speaker, seconds(turn.time))
        for start, end in passages(turn.text):
            text = turn.text[start:end]
            values = (*about, start, end - start, bool(re.search(r"\?(?!\S)|？", text)), bool(DATED.search(text)))
            p = self.db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
            self.rows("INSERT INTO words(rowid, body) VALUES (?, ?)", p, terms.indexed(text))

    def _rebuild_words(self) -> None:
        """Leave no trace of deleted turns: FTS5 keeps their words until it is rebuilt."""
        with self.transaction():
            self.rows("INSERT INTO words(words) VALUES ('rebuild')")
            self._set("stale", "")

    def compact(self) -> None:
        self._rebuild_words()
        self.rows("VACUUM")

    def held(self, keys: Sequence[str]) -> dict[str, str]:
        """The archive file of each of these turns that is in one."""
        return dict(row for key in keys for row in self.rows("SELECT key, file FROM turns WHERE key = ?", key))

    def texts_at(self, turn: Turn, session: str | None, marked: bool) -> list[str]:
        """The texts of the turns with this one's id, time and speaker; with `marked`, those that were redacted."""
        self.rows(f"CREATE INDEX IF NOT EXISTS redacted_turns ON turns(id, time) WHERE {REDACTED}")
        sql = "SELECT text FROM turns WHERE id = ? AND time = ? AND speaker = ? AND session = coalesce(?, session)"
        if marked:
            sql += f" AND {REDACTED}"
        return [text for (text,) in self.rows(sql, turn.id, turn.time, turn.speaker, session)]

    # Vectors

    def use_model(self, model: str) -> None:
        if self.get("model") != model:
            with self.transaction():
                self.rows("DELETE FROM means")
                self.rows("DELETE FROM tokens")
                self._set("model", model)

    def unencoded(self) -> list[int]:
        """The newest first, since they are the likeliest to be asked for."""
        return [p for (p,) in self.rows("SELECT p FROM passages WHERE p NOT IN (SELECT p FROM means) ORDER BY p DESC")]

    def texts_to_encode(self, numbers: Sequence[int]) -> dict[int, str]:
        with self.transaction(write=False):
            found = self.rows(
                f"SELECT p, n, start, size FROM passages WHERE p IN ({listed(numbers)})"
                " AND p NOT IN (SELECT p FROM means)"
            )
            texts = dict(self.rows(f"SELECT n, text FROM turns WHERE n IN ({listed(row[1] for row in found)})"))
        return {p: texts[n][start : start + size] for p, n, start, size in found}

    def add_vectors(self, model: str, encoded: Mapping[int, tuple[bytes, bytes]]) -> None:
        with self.transaction():
            if self.get("model") == model:
                for (p,) in self.rows(f"SELECT p FROM passages WHERE p IN ({listed(encoded)})"):
                    self.rows("INSERT OR REPLACE INTO means VALUES (?, ?)", p, encoded[p][0])
                    self.rows("INSERT OR REPLACE INTO tokens VALUES (?, ?)", p, encoded[p][1])

    # Reading

    def holders(self, spellings: Sequence[str]) -> str:
        """The passages that hold any of these phrases, joined by commas: a row for each would cost ten times more."""
        match = " OR ".join(f'"{spelling}"' for spelling in spellings)
        return self.rows("SELECT group_concat(rowid) FROM words WHERE words MATCH ?", match)[0][0] or ""

    def turns(self, where: str, *values: object) -> list[Turn]:
        found = self.rows(f"SELECT {', '.join(TURN_FIELDS)} FROM turns WHERE {where}", *values)
        return [Turn(**dict(zip(TURN_FIELDS, row, strict=True))) for row in found]

    def with_neighbours(self, n: int) -> Turn:
        [turn] = self.turns("n = ?", n)
        before, after = (
            self.turns(f"repo = ? AND session = ? AND {side} LIMIT 1", turn.repo, turn.session, n)
            for side in ("n < ? ORDER BY n DESC", "n > ? ORDER BY n")
        )
        return turn.replace(before=before[0] if before else None, after=after[0] if after else None)


def within(repos: Sequence[str] | None) -> str:
    """A test for these repos, which are its parameters. None means every repo."""
    return "1" if repos is None else f"repo IN ({', '.join('?' * len(repos))})"
