"""The teaching text, which lies in concepts.txt: `= NAME: Title`, then lines that fit 80 columns.

Each concept has plain words and a picture, then its commands, then how it works. The reader's level decides how much
of that is shown.
"""

from __future__ import annotations

import re
from functools import cache
from importlib import resources

from plainbrain.core.record import Record
from plainbrain.errors import NotFound

ENDS_BEFORE = {"hands-off": "\n\nCommands:\n", "cli": "\n\nHow it works:\n", "terminal": None}
SPELLINGS = {
    "critical-context": "context",
    "multi-signal": "retrieval",
    "multi-signal-retrieval": "retrieval",
    "behavioral-inference": "behavioural-inference",
    "progressive-disclosure": "injection",
    "backend": "backends",
    **dict.fromkeys(("keyword", "semantic", "hybrid"), "retrieval"),
    **dict.fromkeys(("graph", "spatial", "types", "taxonomy"), "structure"),
    **dict.fromkeys(("obsidian", "jsonl", "markdown", "two-doors"), "format"),
}


class Concept(Record):
    name: str
    title: str
    text: str


@cache
def concepts() -> dict[str, Concept]:
    text = resources.files("plainbrain.setup").joinpath("concepts.txt").read_text(encoding="utf-8")
    parts = re.split(r"(?m)^= ([\w-]+): (.+)\n", text)[1:]
    rows = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return {name: Concept(name=name, title=title, text=body.strip("\n")) for name, title, body in rows}


def concept(name: str, level: str = "") -> Concept:
    """The concept, cut to the depth that suits this level. An unknown level gets the middle depth."""
    key = re.sub(r"[\s_]+", "-", name.strip().lower()).removesuffix("-memory").removesuffix("-knowledge")
    found = concepts().get(SPELLINGS.get(key, key))
    if not found:
        raise NotFound(f"There is no concept '{name[:60]}'. Choose from: {', '.join(concepts())}.")
    end = ENDS_BEFORE.get(level, ENDS_BEFORE["cli"])
    if not end:
        return found
    return found.replace(text=found.text.partition(end)[0])
