"""The small records in our state that can hold a user's words, and rewriting them for a purge or a cleaning."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from plainbrain.capture import cue_store, observations
from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.record import Record
from plainbrain.core.repo import find_repo, repo_key
from plainbrain.core.state import open_sessions, session_log
from plainbrain.sessions import branch_context
from plainbrain.text.phrasing import plural

CUE, OBSERVATION, PROPOSAL = "cue", "observation", "proposal"
GOAL, CONTEXT, LOG = "session note", "branch context", "session log line"
# The fields that hold what somebody wrote, as against ids, paths and times.
WORDING = (
    *("text", "notes", "goal", "summary", "threads", "failed"),
    *("evidence", "description", "why", "how_to_apply", "reason", "body"),
)
TRIES = 5

Fields = dict[str, Any]


class Trace(Record):
    kind: str
    repo: str  # its key, or empty
    session: str  # empty if it does not say
    fields: Fields


# Returns the fields that the record is to have, or None if it is to go.
Revise = Callable[[Trace], Fields | None]


def strings(value: object) -> Iterator[str]:
    """Every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from strings(inner)


def reworded(value: Any, change: Callable[[str], str], is_wording: bool = False) -> Any:
    """A JSON value with the change made to all the wording in it."""
    if isinstance(value, dict):
        return {key: reworded(inner, change, key in WORDING) for key, inner in value.items()}
    if isinstance(value, list):
        return [reworded(inner, change, is_wording) for inner in value]
    if isinstance(value, str) and is_wording:
        return change(value)
    return value


def in_words(counts: Counter[str]) -> str:
    return ", ".join(plural(count, kind) for kind, count in sorted(counts.items()))


def rewrite(context: Context, revise: Revise, dry_run: bool = False) -> Counter[str]:
    """Revise the records of every repo. Returns how many of each kind changed."""
    kinds = {
        CUE: cue_store.folder(context),
        OBSERVATION: observations.folder(context),
        PROPOSAL: os.path.join(context.state, "inbox"),
        GOAL: open_sessions.folder(context),
        CONTEXT: branch_context.folder(context),
        LOG: session_log.folder(context),
    }
    counts: Counter[str] = Counter()
    for kind, folder in kinds.items():
        for file in sorted(Path(folder).rglob("*.json*")):
            with suppress(FileNotFoundError):  # a worker has just finished with it
                counts[kind] += _rewrite_file(file, kind, revise, dry_run)
    return +counts


def _rewrite_file(file: Path, kind: str, revise: Revise, dry_run: bool) -> int:
    staged = file.with_name(f"{file.stem}.erasing")
    for tries_left in reversed(range(TRIES)):
        status = file.stat()
        kept, changed = _revised_lines(file, kind, revise)
        if dry_run or not changed:
            break
        Path(folders.private_file(str(staged))).write_text("".join(f"{line}\n" for line in kept), encoding="utf-8")
        os.utime(staged, ns=(status.st_atime_ns, status.st_mtime_ns))  # expiry goes by this time
        if tries_left and file.stat().st_size != status.st_size:
            continue  # a hook has added a line meanwhile
        folders.replace(staged, file)
        if not kept:
            folders.remove(str(file))
            folders.remove(str(file.with_suffix(".shown")))  # a proposal's, which names the file that it would make
        break
    return changed


def _revised_lines(file: Path, kind: str, revise: Revise) -> tuple[list[str], int]:
    kept = []
    changed = 0
    for line in file.read_bytes().decode(errors="replace").splitlines():
        try:
            fields = json.loads(line)
        except ValueError:
            fields = None
        if not isinstance(fields, dict):  # torn by a crash: nothing reads it, so it goes if it holds what must go
            torn = Trace(kind=kind, repo=_repo_of(file, kind, {}), session="", fields={"text": line})
            if revise(torn) == torn.fields:
                kept.append(line)
            else:
                changed += 1
            continue
        session = str(fields.get("session") or "")
        revised = revise(Trace(kind=kind, repo=_repo_of(file, kind, fields), session=session, fields=fields))
        changed += revised != fields
        if revised is not None:
            kept.append(json.dumps(revised))
    return kept, changed


def _repo_of(file: Path, kind: str, fields: Fields) -> str:
    if kind in (CUE, GOAL, CONTEXT):
        return "" if file.parent.name == "no-repo" else file.parent.name
    if kind == PROPOSAL and fields.get("main"):
        repo = find_repo(fields["main"])
        return repo.key if repo else repo_key(fields["main"])
    return str(fields.get("repo", ""))
