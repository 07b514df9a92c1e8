"""Finding the index files (INDEX.md, MEMORY.md), and the `-more.md` files that take the lines they have no room for."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from plainbrain.changes.plan import Plan
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.core.store import Store
from plainbrain.errors import Unreadable
from plainbrain.filing import notes
from plainbrain.formats.document import Document
from plainbrain.search import sources

MAIN_NAMES = ("index.md", "memory.md")  # as opposed to their overflow files
# These files need neither front matter nor a line in an index.
LOADED_BY_NAME = ("identity.md", "context.md", "prime.md", "continuation.md")


def is_index(store: Store, file: str) -> bool:
    """In a folder that is not memory's own, such as a vault, an `index.md` further down is an ordinary page."""
    folder, name = posixpath.split(file.lower())
    own = store.kind in ("brain", "project") or (
        store.kind in ("repo", "extra") and (name == "memory.md" or not folder)
    )
    return own and name in MAIN_NAMES


def files_of(store: Store) -> list[str]:
    try:
        return sorted(store.scan()[0])
    except Unreadable:
        return []  # the search index names it


def document_of(store: Store, file: str) -> Document | None:
    try:
        return Document(sources.read_file(store, file))
    except Unreadable:
        return None


def in_reach(context: Context) -> Iterator[tuple[Store, str, Document]]:
    """Each readable index, with its store and its path."""
    for store in context.stores():
        for file in files_of(store):
            document = document_of(store, file) if is_index(store, file) else None
            if document and sources.form_of(store, file, document.lines) == "fact":
                yield store, store.path(file), document


def may_change(context: Context, store: Store) -> bool:
    """A teammate's notes are copies, which the next sync would put back."""
    return store.kind != "team" and (not store.checkout or bool(context.writable_repo))


def nearest(plan: Plan, memory: Memory) -> str | None:
    """The index that should list a note: the closest above it, else the one that its store is due."""
    store = plan.store_for(memory.path)
    due = notes.index_path(plan, store.root) if store and store.kind in ("brain", "project") else None
    return notes.nearest_index(plan, memory) or due
