"""What a session has done since its last goal was closed, from what the hooks logged."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from plainbrain.core.record import Record
from plainbrain.core.state.open_sessions import OpenSession
from plainbrain.core.state.session_log import SessionLog
from plainbrain.search.search import Filter, Search
from plainbrain.sessions import shell_changes
from plainbrain.text.phrasing import first_few

LISTED_FILES = 50
# The ledger's label for each kind of id.
LABELS = {
    "DEC": "Decisions made",
    "BL": "Backlog added",
    "C": "Conventions added/amended",
    "G": "Gotchas added",
    "Q": "Questions opened",
}


class Tallies(Record):
    entries: Sequence[str] = ()  # the ledger's ids, and the names of other memories
    files: Mapping[str, str] = {}  # each created, modified or deleted
    subagents: Mapping[str, int] = {}

    def lines(self) -> list[str]:
        parts = {
            "saved": self.entries,
            "files": [f"{file} ({how})" for file, how in self.files.items()][:LISTED_FILES],
            "subagents": [f"{role} × {count}" for role, count in self.subagents.items()],
        }
        return [f"{what}: {', '.join(names)}" for what, names in parts.items() if names]

    def summary(self) -> str:
        """One line, for a receipt or the daily log."""
        parts = {"edited": list(self.files), "saved": self.entries}
        return "; ".join(f"{verb} {first_few(names, 6)}" for verb, names in parts.items() if names)

    def as_fields(self) -> dict[str, str | list[str]]:
        """As the ledger's entry for a session has them."""
        fields: dict[str, str | list[str]] = {
            label: ", ".join(id for id in self.entries if re.fullmatch(rf"{prefix}-\d+", id))
            for prefix, label in LABELS.items()
        }
        files = [f"`{file}` ({how})" for file, how in self.files.items()]
        more = [f"and {len(files) - LISTED_FILES} more"] if files[LISTED_FILES:] else []
        fields["Sub-agents invoked"] = [f"{role} × {count}" for role, count in self.subagents.items()]
        fields["Files touched"] = [*files[:LISTED_FILES], *more]
        return fields


def since(log: SessionLog, what: str) -> list[dict[str, Any]]:
    """The entries after the last one of this kind."""
    start = max((n + 1 for n, entry in enumerate(log.entries) if entry["what"] == what), default=0)
    return log.entries[start:]


def count(search: Search, entries: Sequence[dict[str, Any]]) -> Tallies:
    root = search.context.repo.root if search.context.repo else ""
    written, missing, files, roles = [], set(), {}, Counter[str]()
    for entry in entries:
        if entry["what"] == "wrote":
            written += [memory.name for memory in search.named(entry["id"])[:1] if memory.active]
        elif entry["what"] == "subagent":
            roles[entry["role"] or "subagent"] += 1
        elif entry["what"] == "missing" and entry["file"] not in files:
            missing.add(entry["file"])
        elif entry["what"] == "edited":
            files[entry["file"]] = "created" if entry["file"] in missing else "modified"
    for file, is_new in shell_changes.find(root, entries, search.context.clock()).items() if root else ():
        if file not in files:
            files[file] = "created" if is_new else "modified"
            missing.update([file] if is_new else [])
    gone = {file for file in files if not os.path.lexists(os.path.join(root, file))}
    files = {file: "deleted" if file in gone else how for file, how in files.items() if file not in gone & missing}
    return Tallies(entries=list(dict.fromkeys(written)), files=files, subagents=dict(roles))


def of(search: Search, open_session: OpenSession) -> Tallies:
    logs = (SessionLog(search.context, session) for session in (*open_session.earlier, open_session.session))
    found = count(search, [entry for log in logs for entry in since(log, "closed")])
    kept = filter(search.named, open_session.entries)  # some may have been undone
    found.entries = list(dict.fromkeys([*kept, *found.entries]))
    if not open_session.id:
        return found
    # An entry written by hand or from Python is in no log, but names its session.
    stamped = [
        memory.key
        for memory in search.memories(Filter(form="ledger"))
        if memory.scope == "repo" and not memory.key.startswith("S-")
        if any(
            open_session.id in re.findall(r"S-\d+", v)
            for k, v in memory.fields.items()
            if "session" in k or k == "added"
        )
    ]
    return found.replace(entries=list(dict.fromkeys([*found.entries, *stamped])))
