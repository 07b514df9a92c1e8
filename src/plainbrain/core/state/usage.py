"""How often each memory was read or followed, and when a hook last offered it. Losing a count is harmless.

An offer is our own guess and no evidence of use. It keeps a memory from fading, and must never raise its rank.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # the `sqlite3` package would import datetime in every hook
import os

from plainbrain.core import config, folders, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from plainbrain.core.context import Context

VERSION = 3
VERDICTS = ("followed", "ignored", "irrelevant", "wrong")  # what reflection may say of an injected memory
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS uses (id TEXT PRIMARY KEY, count INTEGER NOT NULL, last REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS offers (id TEXT PRIMARY KEY, last REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS aliases (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verdicts (id TEXT NOT NULL, verdict TEXT NOT NULL, moment TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS verdicts_by_id ON verdicts (id);
PRAGMA user_version = {VERSION};
"""
ADD = "ON CONFLICT (id) DO UPDATE SET count = count + excluded.count, last = max(last, excluded.last)"
KEEP_HIGHER = "ON CONFLICT (id) DO UPDATE SET count = max(count, excluded.count), last = max(last, excluded.last)"
KEEP_LATER = "ON CONFLICT (id) DO UPDATE SET last = max(last, excluded.last)"

# By path. A hook asks five times in its few milliseconds, and opening the file costs more than any of its questions.
_kept_open: dict[str, sqlite3.Connection] = {}


class Usage:
    def __init__(self, context: Context) -> None:
        self._clock = context.clock
        self._path = state.USAGE.path(context)

    def _run(self, *statements: tuple[str, Sequence[Any]], write: bool = False) -> list[Any]:
        if not statements or not (write or os.path.exists(self._path)):
            return []
        try:
            db = _kept_open.get(self._path) or sqlite3.connect(folders.private_file(self._path), timeout=0.25)
        except (OSError, sqlite3.Error):
            return []
        try:
            if write:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("PRAGMA secure_delete = ON")
                if db.execute("PRAGMA user_version").fetchone()[0] < VERSION:
                    db.executescript(SCHEMA)
            with db:
                return [row for sql, values in statements for row in db.execute(sql, values)]
        except sqlite3.OperationalError:  # locked, full or read-only
            return []
        except sqlite3.DatabaseError:  # damaged: start counting again
            os.truncate(self._path, 0)
            return []
        finally:
            if config.is_read_only_once():
                _kept_open[self._path] = db
            else:
                db.close()

    def counts(self, ids: Iterable[str] | None = None) -> dict[str, tuple[int, float]]:
        """The number of uses and the time of the last, for those of these memories (or of all) that were used."""
        return {id: (count, last) for id, count, last in self._rows("uses", ids)}

    def offers(self, ids: Iterable[str] | None = None) -> dict[str, float]:
        """The time of the last offer, for those of these memories (or of all) that were offered."""
        return dict(self._rows("offers", ids))

    def _rows(self, table: str, ids: Iterable[str] | None) -> list[Any]:
        if ids is None:
            return self._run((f"SELECT * FROM {table}", ()))
        return self._run(*((f"SELECT * FROM {table} WHERE id = ?", (id,)) for id in ids))

    def offered(self, times: Mapping[str, float]) -> None:
        self._run(*((f"INSERT INTO offers VALUES (?, ?) {KEEP_LATER}", offer) for offer in times.items()), write=True)

    def used(self, ids: Iterable[str]) -> None:
        self._run(*((f"INSERT INTO uses VALUES (?, 1, ?) {ADD}", (id, self._clock())) for id in ids), write=True)

    def judged(self, verdicts: Iterable[tuple[str, str, str]]) -> None:
        """Each is a memory's id, one of `VERDICTS`, and when it was injected: prompt or briefing."""
        self._run(*(("INSERT INTO verdicts VALUES (?, ?, ?)", verdict) for verdict in verdicts), write=True)

    def unwanted(self, moment: str) -> dict[str, int]:
        """How often each memory was irrelevant at such a moment. Each time that it was followed makes up for two."""
        sql = """SELECT id, sum(verdict = 'irrelevant' AND moment = ?) - 2 * sum(verdict = 'followed') AS times
            FROM verdicts GROUP BY id HAVING times > 0"""
        return dict(self._run((sql, (moment,))))

    def merge(self, counts: Mapping[str, tuple[int, float]]) -> None:
        """Take over another machine's counts. Doing so twice changes nothing."""
        sql = f"INSERT INTO uses VALUES (?, ?, ?) {KEEP_HIGHER}"
        self._run(*((sql, (id, *use)) for id, use in counts.items()), write=True)

    def renamed(self, aliases: Mapping[str, str]) -> None:
        """Old ids go on naming the memory, and its uses follow it."""
        statements: list[tuple[str, Sequence[Any]]] = []
        for old, new in aliases.items():
            if old != new:
                statements += [
                    (f"INSERT INTO uses SELECT ?, count, last FROM uses WHERE id = ? {ADD}", (new, old)),
                    ("DELETE FROM uses WHERE id = ?", (old,)),
                    ("UPDATE OR REPLACE offers SET id = ? WHERE id = ?", (new, old)),
                    ("UPDATE verdicts SET id = ? WHERE id = ?", (new, old)),
                    ("DELETE FROM aliases WHERE old = ?", (new,)),
                    ("UPDATE aliases SET new = ? WHERE new = ?", (new, old)),
                    ("INSERT OR REPLACE INTO aliases VALUES (?, ?)", (old, new)),
                ]
        self._run(*statements, write=True)

    def current_id(self, id: str) -> str:
        rows = self._run(("SELECT new FROM aliases WHERE old = ?", (id,)))
        if not rows:
            return id
        return str(rows[0][0])

    def successors(self, key: str) -> list[str]:
        """The present ids of the entries that had this key, in whichever file."""
        sql = "SELECT new FROM aliases WHERE substr(old, -length(?1)) = ?1"
        return [str(row[0]) for row in self._run((sql, (f"#{key}",)))]

    def erase(self, id: str) -> None:
        self._run(
            ("DELETE FROM uses WHERE id = ?", (id,)),
            ("DELETE FROM offers WHERE id = ?", (id,)),
            ("DELETE FROM verdicts WHERE id = ?", (id,)),
            ("DELETE FROM aliases WHERE ? IN (old, new)", (id,)),
            write=True,
        )
