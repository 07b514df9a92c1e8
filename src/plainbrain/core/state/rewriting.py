"""The small records in our state that can hold a user's words, and rewriting them for a purge or a cleaning."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plainbrain.core import folders, state
from plainbrain.core.record import Record
from plainbrain.core.repo import find_repo, repo_key

if TYPE_CHECKING:
    from plainbrain.core.context import Context

# The ways of purging that work on single records.
BY_RECORD = (state.DROP_RECORD, state.CUT_WORDS, state.CUT_IDS)
# The fields that hold what somebody wrote, as against ids, paths and times.
WORDING = (
    *("text", "notes", "goal", "summary", "threads", "failed"),
    *("evidence", "description", "why", "how_to_apply", "reason", "body"),
)
TRIES = 5

Fields = dict[str, Any]


class Trace(Record):
    """One record of a state file."""

    kind: state.Kind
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
    """Apply `change` to each text that somebody wrote in a JSON value."""
    if isinstance(value, dict):
        return {key: reworded(inner, change, key in WORDING) for key, inner in value.items()}
    if isinstance(value, list):
        return [reworded(inner, change, is_wording) for inner in value]
    if isinstance(value, str) and is_wording:
        return change(value)
    return value


def in_words(counts: Counter[str]) -> str:
    """What `rewrite` has counted, as in "2 cues, 1 proposal"."""
    parts = []
    for what, count in sorted(counts.items()):
        ending = "" if count == 1 else "s"
        parts.append(f"{count:,} {what}{ending}")
    return ", ".join(parts)


def rewrite(context: Context, revise: Revise, dry_run: bool = False) -> Counter[str]:
    """Revise the records of every repo. Returns how many changed, by the `what` of their kind."""
    counts: Counter[str] = Counter()
    for kind in state.KINDS:
        if kind.purge not in BY_RECORD:
            continue
        for file in files_of(context, kind):
            with suppress(FileNotFoundError):  # a worker has just finished with it
                counts[kind.what] += _rewrite_file(file, kind, revise, dry_run)
    return +counts


def drop_files_naming(context: Context, ids: Set[str]) -> None:
    """Delete each file of a DROP_FILE kind that holds one of these ids, as a key or as a value."""
    for kind in state.KINDS:
        if kind.purge != state.DROP_FILE:
            continue
        for file in files_of(context, kind):
            named = _keys_and_strings(folders.read_json(str(file)))
            if not ids.isdisjoint(named):
                folders.remove(str(file))


def files_of(context: Context, kind: state.Kind) -> list[Path]:
    """The JSON files of a kind, be it one file or a folder."""
    path = Path(kind.path(context))
    if path.is_file():
        return [path]
    return sorted(path.rglob("*.json*"))


def _keys_and_strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        for inner in value.values():
            yield from _keys_and_strings(inner)
    else:
        yield from strings(value)


def _rewrite_file(file: Path, kind: state.Kind, revise: Revise, dry_run: bool) -> int:
    staged = file.with_name(f"{file.stem}.erasing")
    for tries_left in reversed(range(TRIES)):
        status = file.stat()
        kept, changed = _revised_lines(file, kind, revise)
        if dry_run or not changed:
            break
        folders.private_file(str(staged))
        staged.write_text("".join(f"{line}\n" for line in kept), encoding="utf-8")
        os.utime(staged, ns=(status.st_atime_ns, status.st_mtime_ns))  # expiry goes by this time
        if tries_left and file.stat().st_size != status.st_size:
            continue  # a hook has added a line meanwhile
        folders.replace(staged, file)
        if not kept:
            folders.remove(str(file))
            folders.remove(str(file.with_suffix(".shown")))  # a proposal's, which names the file that it would make
        break
    return changed


def _revised_lines(file: Path, kind: state.Kind, revise: Revise) -> tuple[list[str], int]:
    """The lines that the file is to have, and how many records changed."""
    kept = []
    changed = 0
    for line in file.read_bytes().decode(errors="replace").splitlines():
        try:
            fields = json.loads(line)
        except ValueError:
            fields = None
        if not isinstance(fields, dict):  # torn by a crash: nothing reads it, so it goes if it holds what must go
            torn = _trace(file, kind, {"text": line})
            if revise(torn) == torn.fields:
                kept.append(line)
            else:
                changed += 1
            continue
        revised = revise(_trace(file, kind, fields))
        if revised != fields:
            changed += 1
        if revised is not None:
            kept.append(json.dumps(revised))
    return kept, changed


def _trace(file: Path, kind: state.Kind, fields: Fields) -> Trace:
    session = str(fields.get("session") or "")
    return Trace(kind=kind, repo=_repo_of(file, kind, fields), session=session, fields=fields)


def _repo_of(file: Path, kind: state.Kind, fields: Fields) -> str:
    if kind.by_repo:
        if file.parent.name == state.NO_REPO:
            return ""
        return file.parent.name
    if kind is state.INBOX and fields.get("main"):
        repo = find_repo(fields["main"])
        if repo:
            return repo.key
        return repo_key(fields["main"])
    return str(fields.get("repo", ""))
