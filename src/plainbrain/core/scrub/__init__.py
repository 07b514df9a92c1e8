"""Taking secrets, private spans and personal identifiers out of text before it is stored or shown.

Light. Every pattern is compiled on first use, behind a check for a word that it needs, and either has bounded
repeats or consumes what it scans, so time is linear in the text.
"""

from __future__ import annotations

import re

from plainbrain.core.record import Record
from plainbrain.core.scrub import addresses, commands, labelled, personal, private, shapes
from plainbrain.core.scrub.scan import MASK, Find, Scan, line_breaks

__all__ = ["REDACTED", "Scrubbed", "masked", "redact", "scrub"]

REDACTED = r"\[redacted [\w -]{1,80}\]"

_PASSES = 4


class Scrubbed(Record):
    text: str
    rotate: tuple[str, ...] = ()  # the names of the secrets that were found
    removed: tuple[str, ...] = ()  # the kinds of everything else that was taken out


def scrub(text: str, identifiers: bool = True) -> Scrubbed:
    """The text with each find replaced by a marker; a private span leaves none. Line breaks stay where they were."""
    rotate: list[str] = []
    removed: list[str] = []
    # Taking one thing out can bring a label next to another, so go on until nothing changes.
    for _ in range(_PASSES):
        before = text
        text = private.strip(text)
        if text != before:
            removed.append("private")
        scan = Scan(masked(text))
        secrets = _secrets(scan)
        if secrets:
            text = redact(text, secrets, rotate)
            scan = Scan(masked(text))
        if identifiers:
            text = redact(text, list(personal.find(scan)), removed)
        if text == before:
            break
    return Scrubbed(text=text, rotate=tuple(dict.fromkeys(rotate)), removed=tuple(dict.fromkeys(removed)))


def _secrets(scan: Scan) -> list[Find]:
    """Every secret. The first find names it, so a variable comes before a shape, and a shape before a word."""
    others = [*shapes.find(scan), *addresses.find(scan), *commands.find(scan)]
    variables, words = labelled.find(scan, others)
    return [*variables, *others, *words]


def masked(text: str) -> str:
    """The text with its markers blanked out. A marker names a secret, and would read as the label of what follows."""
    if "[redacted " in text:
        text = re.sub(REDACTED, lambda marker: MASK * len(marker[0]), text)
    return text


def redact(text: str, finds: list[Find], names: list[str]) -> str:
    """Put a marker for each find, and add its name to `names`. Finds that overlap become one, named by the first."""
    merged: list[list[int]] = []
    for start, rank, end in sorted((start, rank, end) for rank, (start, end, _) in enumerate(finds)):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end, rank])
    parts: list[str] = []
    done = 0
    for start, end, rank in merged:
        name = finds[rank][2]
        names.append(name)
        parts += text[done:start], f"[redacted {name}]", line_breaks(text[start:end])
        done = end
    return "".join(parts) + text[done:]
