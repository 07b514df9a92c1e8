"""What the hooks saw and showed in one session. Append-only, since a session's hooks can run side by side.

It holds no prompt or command: what the user typed is kept as fingerprints, enough to check an agent's evidence.
"""

from __future__ import annotations

import os
import re
from functools import cached_property

from plainbrain import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from plainbrain.places import Places

VERSION = 1
KEEP_DAYS = 30
CALL_SECONDS = 3600  # the user may take this long over a permission prompt


def mark(text: str) -> str:
    """The same for one sentence however it is spaced, capitalised or put in quotes."""
    return folders.fingerprint(" ".join(re.findall(r"\w+", text.lower())))


class SessionLog:
    def __init__(self, places: Places, session: str) -> None:
        self._places = places
        self.session = session
        self.path = os.path.join(folder(places), f"{folders.fingerprint(session)}.jsonl")

    @cached_property
    def entries(self) -> list[dict[str, Any]]:
        return folders.read_json_lines(self.path)

    def add(self, what: str, **details: Any) -> None:
        if not self.entries:
            opening = {"what": "open", "version": VERSION, "session": self.session, "repo": self._places.repo_key}
            self._append(opening)
        self._append({"what": what, **details})

    def _append(self, entry: dict[str, Any]) -> None:
        entry["time"] = self._places.clock()
        folders.append_json(self.path, entry)
        self.entries.append(entry)

    def of(self, what: str) -> list[dict[str, Any]]:
        return [entry for entry in self.entries if entry["what"] == what]

    def in_context(self, agent: str = "") -> list[dict[str, Any]]:
        """What has been shown that the model still has: compaction and each subagent start afresh."""
        shown: list[dict[str, Any]] = []
        for entry in self.entries:
            if entry.get("agent", "") == agent and entry["what"] in ("shown", "compacted"):
                shown = [*shown, entry] if entry["what"] == "shown" else []
        return shown

    def saw_typed(self, sentences: Iterable[str]) -> bool:
        typed = {each for entry in self.of("prompt") for each in entry["typed"]}
        marks = set(map(mark, sentences))
        return bool(marks) and marks <= typed


def folder(places: Places) -> str:
    return os.path.join(places.state, "sessions")


def recent(places: Places) -> Iterator[SessionLog]:
    """Every session's log, the last one written first."""
    found = list(os.scandir(folder(places))) if os.path.isdir(folder(places)) else []
    for file in sorted(found, key=lambda file: -file.stat().st_mtime_ns):
        if entries := folders.read_json_lines(file.path):
            log = SessionLog(places, entries[0].get("session", ""))
            log.entries = entries
            yield log


def call_mark(arguments: object) -> str:
    """The same for a tool call as the pre-tool hook sees it and as the MCP server gets it."""
    import json

    return folders.fingerprint(json.dumps(arguments, sort_keys=True))


def session_that_called(places: Places, arguments: object) -> str:
    """An MCP server cannot tell its session from its environment, but the pre-tool hook has just seen the call."""
    wanted, oldest, calls = call_mark(arguments), places.clock() - CALL_SECONDS, []
    for log in recent(places):
        if log.entries[-1]["time"] < oldest:
            break
        seen = (entry for entry in log.of("call") if entry["mark"] == wanted and entry["time"] >= oldest)
        calls += [(entry.get("pid") == os.getppid(), entry["time"], log.session) for entry in seen]
    # Parallel sessions make the very same calls, so one from the host that started this server comes first.
    return str(max(calls)[2]) if calls else ""


def expire(places: Places) -> None:
    for log in recent(places):
        if log.entries[-1]["time"] < places.clock() - KEEP_DAYS * 86400:
            os.unlink(log.path)
