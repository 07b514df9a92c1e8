"""Carrying a purge to remotes and other machines.

A purge becomes a mark on its file's later revisions: the fingerprint of the entry's key, and a random part that tells
it from another purge of the same name. Any copy of the file that lacks a mark loses that entry.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable

from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.episodes.phrases import fold
from plainbrain.formats.document import Document
from plainbrain.sync import keys
from plainbrain.sync.contract import Item
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.merging.files import RECORDED
from plainbrain.sync.mirror import Base, Mirror, lineage
from plainbrain.upkeep.purge.purging import tombstones_path

ALSO = re.compile(r"/also-\d+/")  # in the key of a file whose name is taken by one in another of its repo's folders


def new_mark(entry: str = "") -> str:
    return f"{folders.fingerprint(entry)}:{os.urandom(4).hex()}"


def _names(marks: Iterable[str], entry: str) -> bool:
    return any(mark.partition(":")[0] == folders.fingerprint(entry) for mark in marks)


def marked(key: str, text: str | None, marks: Collection[str]) -> list[Memory]:
    """The memories in the text that these marks name."""
    prints = {mark.partition(":")[0] for mark in marks}
    return [memory for memory in keys.memories(key, text) if folders.fingerprint(memory.key) in prints] if marks else []


def without(key: str, text: str | None, marks: Collection[str]) -> str | None:
    """The text less those memories; or None, if the whole file was one of them."""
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


def _statements(key: str, text: str | None) -> set[str]:
    """What a note says, line by line. Nothing, for a file of many entries."""
    notes = (memory for memory in keys.memories(key, text) if not memory.key)
    lines = (line.strip() for note in notes for line in [note.description, *note.body.splitlines()])
    return {line for line in lines if re.search(r"\w", line) and not RECORDED.fullmatch(line)}


def is_another_note(key: str, text: str | None, purged: Iterable[Base]) -> bool:
    """Whether this note only has the name of the purged one, and not a line of it."""
    new = _statements(key, text)
    old = {line for base in purged for line in _statements(key, base.text)}
    if not new or not old:
        return False
    said = "\n".join(new)
    return not any(line in said for line in old)


def record(mirror: Mirror, key: str, marks: Collection[str]) -> None:
    """Record that the file here is rid of these entries, and rid the mirror's own copies of them."""
    if marks:
        mirror.marks[key] = sorted({*mirror.marks.get(key, ()), *marks})
        mirror.past.clear()
        for base in mirror.bases.get(key, ()):
            base.text = without(key, base.text, marks)


def _ids(context: Context, key: str, memory: Memory) -> Iterable[str]:
    """The ids that the memory can have here, which depend on the folder that it lies in."""
    area, file = keys.split(key)
    if repo := keys.repo_of(key):
        stores = [f"{kind}:{repo}" for kind in ("project", "claude", "claude2", "claude3")]
        stores += [f"project:{other}" for other in context.repo_keys if repo in context.repo_keys]
        files = [file, file.partition("/")[2]] if file.startswith("also-") else [file]
    elif area == "workspace":
        stores = ["workspace", "brain"]
        files = [os.path.basename(context.workspace_file(file))]
    else:
        stores = ["user" if area == "rules" else area.replace("sources/", "extra:")]
        files = [f"rules/{file}" if area == "rules" else file]
    return (memory.replace(store=store, file=name).id for store in stores for name in files)


def _is_surviving_twin(context: Context, mirror: Mirror, key: str) -> bool:
    """Two of a repo's folders can hold a file of one name. An id does not tell which was purged, but one is left."""
    plain = ALSO.sub("/", key)
    if sum(ALSO.sub("/", other) == plain for other in mirror.bases) < 2:
        return False
    here = LocalFiles(context).scan().texts
    texts = {private_text.hidden(other, text) for other, text in here.items() if ALSO.sub("/", other) == plain}
    return any(base.text in texts for base in mirror.bases[key])


def purged_bodies(context: Context, mirror: Mirror) -> set[str]:
    """A hash of the id and text of each memory that has been purged here since the last sync."""
    tombstones = folders.read_json_lines(tombstones_path(context.state))[mirror.purges :]
    return {tombstone["body"] for tombstone in tombstones if "body" in tombstone}


def is_among(purged: set[str], context: Context, key: str, memory: Memory) -> bool:
    return any(folders.digest(id + fold(memory.body)) in purged for id in _ids(context, key, memory))


def purges_without_base(context: Context, mirror: Mirror) -> list[Item]:
    """Revisions that erase what was purged here from files with no base, as after the state folder was deleted.

    Call this before `mark_local_purges`. A memory is known by its id and its whole text, so no namesake goes with it.
    """
    purged = purged_bodies(context, mirror)
    unsynced = [key for key in mirror.held if key not in mirror.bases]
    if not purged or not unsynced:
        return []
    here = LocalFiles(context).scan().texts
    items = []
    for key in unsynced:
        saved_again = {memory.key for memory in keys.memories(key, here.get(key))}
        for head in mirror.heads(key):
            marks = []
            for memory in keys.memories(key, head.text):
                if memory.key in saved_again or _names(head.erased, memory.key):
                    continue
                if is_among(purged, context, key, memory):
                    marks.append(new_mark(memory.key))
            if marks:
                record(mirror, key, marks)
                text = without(key, private_text.hidden_file(key, head.text), marks)
                items.append(Item(key, text, lineage([head]), all_marks(mirror, key)))
                break
    return items


def mark_local_purges(context: Context, mirror: Mirror) -> bool:
    """Mark what has been purged here since the last sync. True if the remote had any of it."""
    tombstones = folders.read_json_lines(tombstones_path(context.state))
    purged = {tombstone["id"] for tombstone in tombstones[mirror.purges :]}
    mirror.purges = len(tombstones)
    if not purged:
        return False
    mirror.past.clear()
    found = False
    for key, bases in list(mirror.bases.items()):
        known = (memory for base in bases for memory in keys.memories(key, base.text))
        entries = {m.key for m in known if not purged.isdisjoint(map(folders.fingerprint, _ids(context, key, m)))}
        # After our state was restored, the remote can have heard of a purge that is news to the mirror.
        entries = {entry for entry in entries if not _names(new_marks(mirror, key), entry)}
        if not entries or _is_surviving_twin(context, mirror, key):
            continue
        found = True
        heads = mirror.heads(key)
        if heads and all(is_another_note(key, head.text, bases) for head in heads):
            del mirror.bases[key]  # another machine has replaced it already, and its note arrives as a new one
        else:
            record(mirror, key, list(map(new_mark, entries)))
    return found


def all_marks(mirror: Mirror, key: str) -> tuple[str, ...]:
    return tuple(sorted({*mirror.marks.get(key, ()), *(mark for item in mirror.heads(key) for mark in item.erased)}))


def new_marks(mirror: Mirror, key: str) -> set[str]:
    """The purges that the file here has yet to have applied."""
    return set(all_marks(mirror, key)) - set(mirror.marks.get(key, ()))


def replacements(mirror: Mirror) -> list[Item]:
    """New revisions to replace those on the remote that still hold purged text, at most one for each key.

    They are made from the remote's text and not from the file here, so a file that is held back delays no purge.
    """
    found = []
    for key in mirror.held:
        if not (marks := all_marks(mirror, key)):
            continue
        heads = mirror.heads(key)
        bases = mirror.bases.get(key, []) if key in mirror.marks else []
        # A file that was made elsewhere under the same name is another file, and the purge was not meant for it.
        family = set(lineage([*bases, *(head for head in heads if head.erased)]))
        for head in heads:
            if (lacking := set(marks) - set(head.erased)) and not family.isdisjoint(lineage([head])):
                text = without(key, private_text.hidden_file(key, head.text), lacking)
                found.append(Item(key, text, lineage([head]), marks))
                break
    return found
