"""How an index file and the notes below it disagree. Lint reports this, and `lint --fix` mends it."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from plainbrain.core.context import Context
from plainbrain.core.memory import TYPES, Memory
from plainbrain.core.record import Record
from plainbrain.core.store import Store
from plainbrain.filing import indexes
from plainbrain.formats import index_file
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline

# Each index, with the text of it and of its second file. None stands for one that cannot be read.
Pages = dict[str, dict[str, Document | None]]


class BadLink(Record, kw_only=False):
    path: str  # of the index
    line: int  # counted from 0
    target: str
    why: str  # missing, missing in prose, inactive or repeated
    moved_to: str = ""  # the unlisted note that a missing file has certainly become
    look_alike: str = ""  # an unlisted note of a like name, which only the user can tell from another note


class Listing(Record):
    index: str  # its path, even if it is yet to be made
    exists: bool
    bad: list[BadLink]
    unlisted: list[Memory]


def link_key(name: str) -> str:
    """People link by file name or by `name`, in either case style, with or without the type in front."""
    words = re.findall(r"[^\W_]+", os.path.basename(name).lower().removesuffix(".md"))
    if len(words) > 1 and words[0] in TYPES:
        del words[0]
    return "-".join(words)


def listings(context: Context, store: Store, files: Sequence[str], memories: Sequence[Memory]) -> Iterator[Listing]:
    """One for each index among the store's files."""
    notes = {memory.file: memory for memory in memories if memory.store == store.id and memory.traits.is_file}
    present = set(files)
    pages: Pages = {}
    for index in files:
        if indexes.is_index(store, index) and index not in notes:
            parts = [file for file in (index, indexes.overflow_path(index)) if file in present]
            pages[index] = {file: indexes.document_of(store, file) for file in parts}
    owners = _index_by_folder(store, pages)
    unlisted = defaultdict(list)
    for note in _unlisted(notes, pages):
        folder = posixpath.dirname(note.file)
        while folder and folder not in owners:
            folder = posixpath.dirname(folder)
        unlisted[owners.get(folder, "")].append(note)
    for index in dict.fromkeys([*pages, *owners.values()]):
        documents = pages.get(index, {})
        if None in documents.values():
            continue
        bad: list[BadLink] = []
        for file, document in documents.items():
            if document:
                bad += _bad_links(store, file, document.lines, notes, unlisted[index], context.repo_root)
        yield Listing(index=store.path(index), exists=index in pages, bad=bad, unlisted=unlisted[index])


def _index_by_folder(store: Store, pages: Pages) -> dict[str, str]:
    """The index that should list each folder's notes. The brain and project memory need one, even if it is missing."""
    preferred = "INDEX.md" if store.kind == "brain" else "MEMORY.md"
    preferred_last = sorted(pages, key=lambda index: index.lower().endswith(preferred.lower()))
    owners = {posixpath.dirname(index): index for index in preferred_last}
    if store.kind in ("brain", "project"):
        owners.setdefault("", preferred)
    return owners


def _unlisted(notes: dict[str, Memory], pages: Pages) -> Iterator[Memory]:
    """The active notes that no index links to, by path or by [[name]]."""
    paths = set()
    names = set()
    for index, documents in pages.items():
        for document in filter(None, documents.values()):
            paths |= {_join(index, target) for target in index_file.listed(document.lines)}
            names |= {link_key(match[1]) for match in map(index_file.WIKI.match, document.lines) if match}
    for file, note in notes.items():
        if not note.active or file in paths or posixpath.basename(file).lower() in indexes.LOADED_BY_NAME:
            continue
        if link_key(file) not in names and link_key(note.name) not in names:
            yield note


def _join(index: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(index), target))


def _link_from(index: str, note: Memory) -> str:
    return posixpath.relpath(note.file, posixpath.dirname(index) or ".")


def _is_the_same(note: Memory, missing: str, line: str) -> bool:
    """True if the link only spells the note's path in another way, or its line gives the note's whole description."""
    if index_file.folded(note.file).replace("_", "-") == index_file.folded(missing).replace("_", "-"):
        return True
    return line.rstrip().endswith(f" - {note.description}")


def _bad_links(
    store: Store, index: str, lines: Sequence[str], notes: dict[str, Memory], unlisted: Sequence[Memory], repo: str
) -> Iterator[BadLink]:
    path = store.path(index)
    outline = Outline(lines)
    seen = set()
    blocks = list(outline.blocks())
    alone = {block.start for block in blocks if block.bullet and block.end == block.start + 1}
    above = {block.start: block.heading for block in blocks}  # the same line under another heading says another thing
    strays = defaultdict(list)
    for note in unlisted:
        strays[link_key(note.file)].append(note)
    for n, targets in index_file.links(lines).items():
        is_entry = n in alone and len(set(targets)) == 1
        is_repeated = (above.get(n), lines[n].strip()) in seen
        seen.add((above.get(n), lines[n].strip()))
        if outline.marked[n]:
            continue
        for target in dict.fromkeys(targets):
            if target.startswith(("../", "/", "~")):
                continue
            file = _join(index, target)
            if file in notes or os.path.exists(store.path(file)):
                if is_entry and file in notes and not notes[file].active:
                    yield BadLink(path, n, target, "inactive")
                elif is_entry and is_repeated:
                    yield BadLink(path, n, target, "repeated")
                continue
            if repo and os.path.exists(os.path.join(repo, target)):  # people also link from the repo's root
                continue
            alike = strays.get(link_key(target), [])
            same = [note for note in alike if _is_the_same(note, file, lines[n])]
            why = "missing" if is_entry else "missing in prose"
            if len(same) == 1:
                yield BadLink(path, n, target, "missing", moved_to=_link_from(index, same[0]))
            elif alike:
                yield BadLink(path, n, target, why, look_alike=_link_from(index, alike[0]))
            elif os.path.isdir(os.path.dirname(store.path(file))):
                yield BadLink(path, n, target, why)
