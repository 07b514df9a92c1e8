"""How an index file and the notes below it disagree. Lint reports this, and `lint --fix` mends it."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from plainbrain.core.context import Context
from plainbrain.core.memory import TYPES, Memory
from plainbrain.core.store import Store
from plainbrain.filing import indexes
from plainbrain.filing.notes import overflow_path
from plainbrain.formats import index_file
from plainbrain.formats.outline import Outline


@dataclass(frozen=True)
class BadLink:
    path: str  # of the index
    line: int  # counted from 0
    target: str
    why: str  # missing, missing in prose, inactive or repeated
    moved_to: str = ""  # the unlisted note that a missing file has certainly become
    look_alike: str = ""  # an unlisted note of a like name, which only the user can tell from another note


@dataclass
class Listing:
    index: str  # its path, even if it is yet to be made
    exists: bool
    bad: list[BadLink] = field(default_factory=list)
    unlisted: list[Memory] = field(default_factory=list)


def link_key(name: str) -> str:
    """People link by file name or by `name`, in either case style, with or without the type in front."""
    words = re.findall(r"[^\W_]+", os.path.basename(name).lower().removesuffix(".md"))
    return "-".join(words[1:] if words[1:] and words[0] in TYPES else words)


def listings(context: Context, store: Store, files: Sequence[str], memories: Sequence[Memory]) -> Iterator[Listing]:
    """One for each index among the store's files."""
    repo = context.repo.root if context.repo else ""
    notes = {memory.file: memory for memory in memories if memory.store == store.id and memory.form == "note"}
    present = set(files)
    pages = {
        index: {file: indexes.document_of(store, file) for file in (index, overflow_path(index)) if file in present}
        for index in files
        if indexes.is_index(store, index) and index not in notes
    }
    listed, wiki = set[str](), set[str]()
    for index, parts in pages.items():
        for lines in (document.lines for document in parts.values() if document):
            listed |= {_join(index, target) for target in index_file.listed(lines)}
            wiki |= {link_key(match[1]) for line in lines if (match := index_file.WIKI.match(line))}
    preferred = "index.md" if store.kind == "brain" else "memory.md"
    owners = {posixpath.dirname(index): index for index in sorted(pages, key=lambda f: f.lower().endswith(preferred))}
    if store.kind in ("brain", "project"):
        owners.setdefault("", "INDEX.md" if store.kind == "brain" else "MEMORY.md")
    unlisted = defaultdict(list)
    for file, note in notes.items():
        named = wiki and not wiki.isdisjoint((link_key(file), link_key(note.name)))
        needs_line = note.active and posixpath.basename(file).lower() not in indexes.LOADED_BY_NAME
        if needs_line and file not in listed and not named:
            folder = posixpath.dirname(file)
            while folder and folder not in owners:
                folder = posixpath.dirname(folder)
            unlisted[owners.get(folder, "")].append(note)
    for index in dict.fromkeys([*pages, *owners.values()]):
        if None in (parts := pages.get(index, {})).values():
            continue
        listing = Listing(store.path(index), index in pages, unlisted=unlisted[index])
        for file, document in parts.items():
            listing.bad += _bad_links(store, file, document.lines if document else (), notes, listing.unlisted, repo)
        yield listing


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
    path, outline, seen = store.path(index), Outline(lines), set()
    blocks = list(outline.blocks())
    alone = {block.start for block in blocks if block.bullet and block.end == block.start + 1}
    above = {block.start: block.heading for block in blocks}  # the same line under another heading says another thing
    strays = defaultdict(list)
    for note in unlisted:
        strays[link_key(note.file)].append(note)
    for n, targets in index_file.links(lines).items():
        entry = n in alone and len(set(targets)) == 1
        for target in dict.fromkeys(targets) if not outline.marked[n] else ():
            file = _join(index, target)
            if target.startswith(("../", "/", "~")):
                continue
            if file not in notes and not os.path.exists(store.path(file)):
                if repo and os.path.exists(os.path.join(repo, target)):  # people also link from the repo's root
                    continue
                found = strays.get(link_key(target), [])
                same = [note for note in found if _is_the_same(note, file, lines[n])]
                if len(same) == 1:
                    yield BadLink(path, n, target, "missing", moved_to=_link_from(index, same[0]))
                elif found or os.path.isdir(os.path.dirname(store.path(file))):
                    look_alike = _link_from(index, found[0]) if found else ""
                    yield BadLink(path, n, target, "missing" if entry else "missing in prose", look_alike=look_alike)
            elif entry and file in notes and not notes[file].active:
                yield BadLink(path, n, target, "inactive")
            elif entry and (above[n], lines[n].strip()) in seen:
                yield BadLink(path, n, target, "repeated")
        seen.add((above.get(n), lines[n].strip()))
