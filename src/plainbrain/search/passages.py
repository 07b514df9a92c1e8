"""A memory's text as the index sees it: a head that says what it is about, and a body cut into passages."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from plainbrain.core.memory import Memory

# About 130 tokens of English, and within the encoder's window in any script.
PASSAGE_BYTES = 520


def head(memory: Memory) -> str:
    return "\n".join((memory.name, memory.description, *memory.tags))


def body(memory: Memory) -> str:
    """With the heading that an entry stands under, which is often the only place that names its subject."""
    section = memory.fields.get("section")
    return f"{memory.body}\n{section}" if section else memory.body


def passages(memory: Memory) -> Iterator[str]:
    """What the encoder reads: the head, then the body without its comments and markup."""
    text = " ".join(re.sub(r"[*`|#_\u2500-\u257f]+|--+", " ", _uncommented(body(memory))).split())
    if memory.form == "record" or not (memory.key and text):  # an entry's name and description are only its first words
        yield f"{memory.name.replace('_', ' ').replace('-', ' ')}: {memory.description}"
    start = 0
    while start < len(text):
        piece = text[start : start + PASSAGE_BYTES].encode("utf-8", "replace")[:PASSAGE_BYTES].decode("utf-8", "ignore")
        if start + len(piece) < len(text) and (cut := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[: cut + 1]
        start += len(piece)
        yield piece.strip()


def _uncommented(text: str) -> str:
    first, *rest = text.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else part for part in rest)
