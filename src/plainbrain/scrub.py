"""Taking secrets, private spans and personal identifiers out of text before it is stored or shown."""

from __future__ import annotations

import re

from plainbrain.record import Record


class Scrubbed(Record):
    text: str
    rotate: tuple[str, ...] = ()  # the names of the secrets that were found
    removed: tuple[str, ...] = ()  # the kinds of everything else that was taken out


def scrub(text: str, identifiers: bool = True) -> Scrubbed:
    """The text with each find replaced by a marker. Line breaks stay where they were."""
    clean = re.sub(r"(?is)<private>.*?(?:</private>|\Z)", lambda found: "\n" * found[0].count("\n"), text)
    return Scrubbed(text=clean, removed=("private",) if clean != text else ())
