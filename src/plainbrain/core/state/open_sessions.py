"""Each open session's goal and working memory, kept in our state until the session is closed. Light.

One append-only file for each session and repo, since an agent's tool calls can run side by side.
"""

from __future__ import annotations

from plainbrain.core import folders, state
from plainbrain.core.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from plainbrain.core.context import Context


VERSION = 1
LONGEST = {"goal": 300, "note": 2_000, "summary": 2_000, "thread": 500, "context": 500}  # characters


class OpenSession(Record):
    """What one session is working on."""

    session: str  # the host's id for it; empty for a person at a terminal
    goal: str = ""
    id: str = ""  # its entry in the ledger, if the repo has one
    branch: str = ""
    started: float = 0.0
    notes: Sequence[str] = ()  # working memory, oldest first
    entries: Sequence[str] = ()  # what was saved at a terminal, where no hook keeps a log
    earlier: Sequence[str] = ()  # the crashed sessions that it carries on, whose tallies count as its own


def path_of(context: Context, session: str) -> str:
    return context.repo_state_file(state.OPEN_SESSIONS.path(context), f"{folders.fingerprint(session)}.jsonl")


def read(path: str) -> OpenSession | None:
    lines = folders.read_json_lines(path)
    if not lines:
        return None
    fields = {"branch": lines[0]["branch"], "started": lines[0]["time"], "entries": [], "notes": []}
    for line in lines:
        fields["session"] = line["session"]
        fields |= line.get("opened", {})
        fields["entries"] += line.get("entries", ())
        fields["notes"] += line.get("notes", ())
    return OpenSession.from_stored(fields)


def of(context: Context, session: str) -> OpenSession | None:
    return read(path_of(context, session))


def in_repo(context: Context) -> list[OpenSession]:
    """Every open session of this repo, the latest first."""
    found = []
    for folder in context.repo_state_folders(state.OPEN_SESSIONS.path(context)):
        for file in folders.files_in(folder, ".jsonl"):
            opened = read(file.path)
            if opened:
                found.append(opened)
    return sorted(found, key=lambda opened: -opened.started)


def _append(context: Context, session: str, **entry: Any) -> None:
    stamp = {"version": VERSION, "session": session, "branch": context.branch, "time": context.clock()}
    folders.append_json(path_of(context, session), {**stamp, **entry})


def set_goal(context: Context, session: str, goal: str, id: str = "", **fields: Any) -> None:
    _append(context, session, opened={"goal": goal, "id": id, **fields})


def add_notes(context: Context, session: str, notes: Sequence[str]) -> None:
    _append(context, session, notes=list(notes))


def add_entries(context: Context, session: str, names: Sequence[str]) -> None:
    _append(context, session, entries=list(names))


def clear(context: Context, session: str) -> None:
    folders.remove(path_of(context, session))
