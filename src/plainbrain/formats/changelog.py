"""CHANGELOG.md: an entry goes under a concrete next version, never under Unreleased."""

from __future__ import annotations

import re

from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline

VERSION = re.compile(r"(v?)(\d+)\.(\d+)(?:\.(\d+))?(-[A-Za-z][\w.]*)?")
PENDING = re.compile(r"(?i)\b(tbd|tba|unreleased|upcoming|next|in progress)\b")
KINDS = {
    "Removed": r"\b(remov|dropp?|no longer)",
    "Deprecated": r"\bdeprecat",
    "Fixed": r"\bfix",
    "Added": r"\b(add|introduc)",
}


def _next_heading(latest: str) -> str:
    found = VERSION.search(latest)
    if not found:
        return "## [0.1.0] - TBD"
    prefix, major, minor, patch, prerelease = found.groups()
    version = f"{prefix}{major}.{minor}.{int(patch or 0) + (not prerelease)}"
    return f"## [{version}] - TBD" if "[" in latest else f"## {version} - TBD"


def _is_pending(titles: list[str]) -> bool:
    """Whether the newest version is unreleased: it has no date, and either says so or follows one that has."""
    dated = [bool(re.search(r"\b(?:19|20)\d\d\b", VERSION.sub("", title, count=1))) for title in titles[:2]]
    return not dated[0] and (bool(PENDING.search(titles[0])) or dated == [False, True])


def add(document: Document, text: str) -> str:
    outline = Outline(document.lines)
    kind = next((kind for kind, words in KINDS.items() if re.search(words, text, re.I)), "Changed")
    versions = [section for section in outline.sections if section.level <= 2 and VERSION.search(section.title)]
    if not versions or outline.marked[versions[0].start] or not _is_pending([each.title for each in versions]):
        at = outline.before_block(versions[0].start) if versions else len(document.lines)
        document.insert_block(
            at, [_next_heading(versions[0].title if versions else ""), "", f"### {kind}", "", f"- {text}"]
        )
        return f"- {text}"
    start, end = versions[0].body, outline.close(versions[0])
    for section in outline.editable():
        if start <= section.start < end and section.title[:3].lower() == kind[:3].lower():
            return entries.add_bullet(document, outline, section, text)
    document.insert_block(outline.after_text(start, end), [f"### {kind}", "", f"- {text}"])
    return f"- {text}"
