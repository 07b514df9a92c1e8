"""One thing that somebody said, and the passages that it is searched by."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from plainbrain.core.limits import count_tokens
from plainbrain.core.record import Record
from plainbrain.search.passages import split

# By the cautious estimate, which leaves room in the encoder's window for code and other dense text.
PASSAGE_TOKENS = 160
PASSAGE_CHARS = 560
BREAKS = (r"\n", r"[.!?] |[。！？]", r"\s", r"\W")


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
        fields = super().as_dict()
        for side in ("before", "after"):
            if fields[side]:
                fields[side] = fields[side].as_dict()
        return fields


def seconds(time: str) -> float | None:
    """A turn's time since the epoch. One that names no zone is local."""
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def passages(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each passage of a turn's text."""
    return split(text, PASSAGE_CHARS, _fitted, BREAKS)


def _fitted(piece: str) -> str:
    while count_tokens(piece) > PASSAGE_TOKENS:
        piece = piece[: len(piece) * 7 // 8]
    return piece
