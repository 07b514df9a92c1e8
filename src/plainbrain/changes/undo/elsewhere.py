"""Whether a memory that a change saved lives on in another file."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from plainbrain.changes.plan import Edit
from plainbrain.changes.undo import files
from plainbrain.core.memory import Memory
from plainbrain.formats.entries import ADDED
from plainbrain.search.search import Search


def saved_by(edit: Edit) -> list[Memory]:
    """The memories that the edit put in force."""
    before, after = files.differing(edit.path, edit.before or "", edit.after or "")
    old = {memory.key for memory in files.memories_in(edit.path, before) if memory.active}
    return [memory for memory in files.memories_in(edit.path, after) if memory.active and memory.key not in old]


def in_force(search: Search, but: Collection[str]) -> list[Memory]:
    """Every active memory that the search finds, except those in these files."""
    search.refresh()
    memories = search.memories()
    left_out = {path for path in {memory.path for memory in memories} if os.path.realpath(path) in but}
    return [memory for memory in memories if memory.path not in left_out]


def _words(text: str) -> str:
    """A text less its dates and punctuation."""
    words = re.findall(r"\w+", ADDED.sub("", text).lower())
    return f" {' '.join(words)} "


def copies_of(saved: Sequence[Memory], others: Sequence[Memory]) -> list[Memory]:
    """Those of the others that say just what a saved memory says."""
    wanted = {_words(memory.first_paragraph) for memory in saved}
    return [other for other in others if _words(other.first_paragraph) in wanted]


def trace_of(saved: Sequence[Memory], others: Sequence[Memory]) -> Memory | None:
    """One of the others that holds a saved memory's words, or that is the same note under another file name."""
    wanted = {_words(memory.first_paragraph) for memory in saved}
    names = {memory.name for memory in saved if memory.is_note}
    for other in others:
        text = _words(f"{other.description} {other.body}")
        if (other.is_note and other.name in names) or any(words in text for words in wanted if words.strip()):
            return other
    return None
