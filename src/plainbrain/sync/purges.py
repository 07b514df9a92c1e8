"""How a purge travels to remotes and other machines.

A purge becomes a mark on its file's later revisions: the fingerprint of the entry's key, and a random part that tells
it from another purge of the same name. Any copy of the file that lacks a mark loses that entry.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from typing import Any

from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.episodes.phrases import fold
from plainbrain.formats.document import Document
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.merging.files import RECORDED
from plainbrain.sync.mirror import Base, Mirror
from plainbrain.upkeep.purge.purging import tombstones_path

# Marks


def new_mark(entry: str = "") -> str:
    return f"{folders.fingerprint(entry)}:{os.urandom(4).hex()}"


def _fingerprints(marks: Iterable[str]) -> set[str]:
    return {mark.partition(":")[0] for mark in marks}


def names(marks: Iterable[str], entry: str) -> bool:
    """True if one of the marks names the entry with this key."""
    return folders.fingerprint(entry) in _fingerprints(marks)


def all_marks(mirror: Mirror, key: str) -> tuple[str, ...]:
    """Every purge of this file that is known here or on the remote."""
    marks = set(mirror.marks.get(key, ()))
    for head in mirror.heads(key):
        marks.update(head.erased)
    return tuple(sorted(marks))


def new_marks(mirror: Mirror, key: str) -> set[str]:
    """The purges that have yet to be applied to the file here."""
    return set(all_marks(mirror, key)) - set(mirror.marks.get(key, ()))


def record(mirror: Mirror, key: str, marks: Collection[str]) -> None:
    """Record that the file here is rid of these entries, and rid the mirror's own copies of them."""
    if not marks:
        return
    mirror.marks[key] = sorted({*mirror.marks.get(key, ()), *marks})
    mirror.past.clear()
    for base in mirror.bases.get(key, ()):
        base.text = without(key, base.text, marks)


# Applying marks to a text


def marked(key: str, text: str | None, marks: Collection[str]) -> list[Memory]:
    """The memories in the text that these marks name."""
    if not marks:
        return []
    fingerprints = _fingerprints(marks)
    return [memory for memory in keys.memories(key, text) if folders.fingerprint(memory.key) in fingerprints]


def without(key: str, text: str | None, marks: Collection[str]) -> str | None:
    """Remove the memories that these marks name from the text. None if the whole file was one of them."""
    if text is None or not marks:
        return text
    # Lines are cut from the travelling text, where no cut can take a span's opening tag and leave the rest in view.
    shown = private_text.hidden(key, text)
    found = marked(key, shown, marks)
    if not found:
        return text
    if not found[0].key:
        return None
    document = Document(shown)
    cut: set[int] = set()
    for memory in sorted(found, key=lambda memory: -memory.line):
        document.remove(memory.line - 1, memory.end_line)
        cut.update(range(memory.line - 1, memory.end_line))
    return private_text.without_lines(key, text, cut, document.text)


def is_another_note(key: str, text: str | None, purged: Iterable[Base]) -> bool:
    """True if this note has only the name of the purged one, and not a line of it."""
    new = _statements(key, text)
    old: set[str] = set()
    for base in purged:
        old |= _statements(key, base.text)
    if not new or not old:
        return False
    said = "\n".join(new)
    return not any(line in said for line in old)


def _statements(key: str, text: str | None) -> set[str]:
    """What a note says, line by line. Nothing, for a file of many entries."""
    lines = []
    for memory in keys.memories(key, text):
        if not memory.key:
            lines += [memory.description, *memory.body.splitlines()]
    stripped = map(str.strip, lines)
    return {line for line in stripped if re.search(r"\w", line) and not RECORDED.fullmatch(line)}


# What was purged on this machine


def tombstones(context: Context) -> list[dict[str, Any]]:
    """One record for each purge on this machine, oldest first."""
    return folders.read_json_lines(tombstones_path(context.state))


def purged_bodies(context: Context, mirror: Mirror) -> set[str]:
    """A hash of the id and text of each memory that has been purged here since the last sync."""
    recent = tombstones(context)[mirror.purges :]
    return {tombstone["body"] for tombstone in recent if "body" in tombstone}


def is_among(purged: set[str], context: Context, key: str, memory: Memory) -> bool:
    """True if the memory, which is in the file of this key, is among the `purged_bodies`."""
    body = fold(memory.body)
    return any(folders.digest(id + body) in purged for id in possible_ids(context, key, memory))


def possible_ids(context: Context, key: str, memory: Memory) -> list[str]:
    """The ids that the memory can have here, which depend on the folder that it lies in."""
    area, file = keys.split(key)
    repo = keys.repo_of(key)
    files = [file]
    if repo:
        stores = [f"{kind}:{repo}" for kind in ("project", "claude", "claude2", "claude3")]
        if repo in context.repo_keys:
            stores += [f"project:{other}" for other in context.repo_keys]
        if file.startswith("also-"):
            files.append(file.partition("/")[2])
    elif area == "workspace":
        stores = ["workspace", "brain"]
        files = [os.path.basename(context.workspace_file(file))]
    elif area == "rules":
        stores = ["user"]
        files = [f"rules/{file}"]
    else:
        stores = [area.replace("sources/", "extra:")]
    return [memory.replace(store=store, file=name).id for store in stores for name in files]
