"""A session's goal and its working memory, kept in our state from when it is opened until it is closed. Light.

One append-only file for each session and repo, since an agent's tool calls can run side by side.
"""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.desks import Desk as Desk
from plainbrain.desks import folder as folder
from plainbrain.desks import of as of
from plainbrain.desks import path_of, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from plainbrain.places import Places

VERSION = 1
LONGEST = {"goal": 300, "note": 2_000, "summary": 2_000, "thread": 500, "context": 500}  # characters


def in_repo(places: Places) -> list[Desk]:
    """Every open session of this repo, the latest first."""
    desks = (read(file.path) for file in folders.files_in(os.path.dirname(path_of(places, "")), ".jsonl"))
    return sorted(filter(None, desks), key=lambda desk: -desk.started)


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
