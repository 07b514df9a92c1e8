"""Reading what a session is working on, from our state. `sessions.goals` writes it. Light."""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from plainbrain.places import Places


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
    return os.path.join(folder(places), places.repo_key or "no-repo", f"{folders.fingerprint(session)}.jsonl")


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
