"""One thing that somebody said, and the passages that it is searched by."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from plainbrain.core.limits import count_tokens
from plainbrain.core.record import Record

# By the cautious estimate, which leaves room in the encoder's window for code and other dense text.
PASSAGE_TOKENS = 160
PASSAGE_CHARS = 560


class Turn(Record):
    session: str
    id: str = ""
    time: str = ""  # ISO 8601, where the transcript says
    speaker: str = ""  # "user", "assistant", or the name in an episode file
    text: str
    repo: str = ""  # the key of the repo it belongs to, if any
    # Set by a search:
    score: float = 0.0
    excerpt: str = ""  # the passage that matched best; the whole of a short turn
    before: Turn | None = None
    after: Turn | None = None

    def as_dict(self) -> dict[str, Any]:
        return {name: part.as_dict() if isinstance(part, Turn) else part for name, part in super().as_dict().items()}


def passages(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of pieces that the encoder can read whole, cut at the best break in each."""
    start = 0
    while start < len(text):
        piece = text[start : start + PASSAGE_CHARS]
        while count_tokens(piece) > PASSAGE_TOKENS:
            piece = piece[: len(piece) * 7 // 8]
        end = start + len(piece)
        if end < len(text):
            for gap in (r"\n", r"[.!?] |[。！？]", r"\s", r"\W"):
                if breaks := list(re.compile(gap).finditer(text, start + len(piece) // 2, end)):
                    end = breaks[-1].end()
                    break
        yield start, end
        start = end
