"""Why one file cannot be taken back. `change.reversal` adds the file's name and what to do."""

from __future__ import annotations

from plainbrain.core.scrub import scrub
from plainbrain.text.phrasing import shorten


class Refusal(Exception):
    pass


def quoted(text: str) -> str:
    """A line of a user's file, fit for a message."""
    return f"'{shorten(scrub(text, identifiers=False).text, 80)}'"
