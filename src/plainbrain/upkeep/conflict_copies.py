"""The names of the copies that keep a note's other version after a conflict."""

from __future__ import annotations

import hashlib
import os
import re

from plainbrain.core import folders

COPY = re.compile(r"\.conflict-[\da-f]{8}(?=\.md$)")


def _stem(file: str) -> str:
    return COPY.sub("", file)[: -len(".md")].encode(errors="ignore")[:230].decode(errors="ignore")


def copy_name(name: str, text: str) -> str:
    file = os.path.basename(name)
    return name[: len(name) - len(file)] + f"{_stem(file)}.conflict-{hashlib.sha256(text.encode()).hexdigest()[:8]}.md"


def copies_of(path: str) -> list[str]:
    """Those that lie beside a note. A copy has none of its own."""
    folder, file = os.path.split(path)
    names = [] if COPY.search(file) else folders.names_in(folder)
    return [os.path.join(folder, name) for name in names if COPY.search(name) and _stem(name) == _stem(file)]
