"""A desk: one session's goal and working memory, kept in our state from when it is opened until it is closed. Light.

One append-only file for each session and repo, since an agent's tool calls can run side by side.
"""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from plainbrain.places import Places


VERSION = 1
LONGEST = {"goal": 300, "note": 2_000, "summary": 2_000, "thread": 500, "context": 500}  # characters


class Desk(Record):
    """What one session is working on."""

    session: str  # the host's id for it; empty for a person at a terminal
    goal: str = ""
    id: str = ""  # its entry in the ledger, if the repo has one
    branch: str = ""
    started: float = 0.0
    notes: Sequence[str] = ()  # working memory, oldest first
    entries: Sequence[str] = ()  # what was saved at a terminal, where no hook keeps a log
    earlier: Sequence[str] = ()  # the crashed sessions that it carries on, whose tallies count as its own


def folder(places: Places) -> str:
    return os.path.join(places.state, "goals")


def path_of(places: Places, session: str) -> str:
    return places.repo_state_file(folder(places), f"{folders.fingerprint(session)}.jsonl")


def read(path: str) -> Desk | None:
    fields: dict[str, Any] = {}
    notes = []
    for entry in folders.read_json_lines(path):
        fields = {"branch": entry["branch"], "started": entry["time"], **fields, "session": entry["session"]}
        fields |= entry.get("opened", {})
        fields["entries"] = [*fields.get("entries", ()), *entry.get("entries", ())]
        notes += entry.get("notes", ())
    return Desk(**fields, notes=notes) if fields else None


def of(places: Places, session: str) -> Desk | None:
    return read(path_of(places, session))


def in_repo(places: Places) -> list[Desk]:
    """Every open session of this repo, the latest first."""
    files = (file for each in places.repo_state_folders(folder(places)) for file in folders.files_in(each, ".jsonl"))
    return sorted(filter(None, (read(file.path) for file in files)), key=lambda desk: -desk.started)


def _append(places: Places, session: str, **entry: Any) -> None:
    branch = places.repo.branch if places.repo else ""
    stamp = {"version": VERSION, "session": session, "branch": branch, "time": places.clock()}
    folders.append_json(path_of(places, session), {**stamp, **entry})


def set_goal(places: Places, session: str, goal: str, id: str = "", **fields: Any) -> None:
    _append(places, session, opened={"goal": goal, "id": id, **fields})


def add_notes(places: Places, session: str, notes: Sequence[str]) -> None:
    _append(places, session, notes=list(notes))


def add_entries(places: Places, session: str, names: Sequence[str]) -> None:
    _append(places, session, entries=list(names))


def clear(places: Places, session: str) -> None:
    folders.remove(path_of(places, session))
