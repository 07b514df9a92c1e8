"""The names of the copies that keep a note's other version after a conflict."""

from __future__ import annotations

import hashlib
import os
import re

from plainbrain.core import folders

COPY = re.compile(r"\.conflict-[\da-f]{8}(?=\.md$)")
STEM_BYTES = 230


def _stem(file: str) -> str:
    """The note's name without its endings, cut so that a copy's name still fits a file system."""
    stem = COPY.sub("", file)[: -len(".md")]
    return stem.encode(errors="ignore")[:STEM_BYTES].decode(errors="ignore")


def copy_name(name: str, text: str) -> str:
    file = os.path.basename(name)
    mark = hashlib.sha256(text.encode()).hexdigest()[:8]
    return f"{name.removesuffix(file)}{_stem(file)}.conflict-{mark}.md"


def copies_of(path: str) -> list[str]:
    """The copies that lie beside a note. A copy has none of its own."""
    folder, file = os.path.split(path)
    if COPY.search(file):
        return []
    copies = [name for name in folders.names_in(folder) if COPY.search(name)]
    return [os.path.join(folder, name) for name in copies if _stem(name) == _stem(file)]
