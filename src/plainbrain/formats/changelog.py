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
    number = int(patch or 0)
    if not prerelease:  # 1.2.0-rc1 is followed by 1.2.0 itself
        number += 1
    version = f"{prefix}{major}.{minor}.{number}"
    if "[" in latest:
        return f"## [{version}] - TBD"
    return f"## {version} - TBD"


def _is_pending(titles: list[str]) -> bool:
    """True if the newest version is unreleased: it has no date, and either says so or follows one that has."""
    dated = [bool(re.search(r"\b(?:19|20)\d\d\b", VERSION.sub("", title, count=1))) for title in titles[:2]]
    return not dated[0] and (bool(PENDING.search(titles[0])) or dated == [False, True])


def _kind_of(text: str) -> str:
    for kind, words in KINDS.items():
        if re.search(words, text, re.IGNORECASE):
            return kind
    return "Changed"


def add(document: Document, text: str) -> str:
    outline = Outline(document.lines)
    kind = _kind_of(text)
    bullet = f"- {text}"
    group = [f"### {kind}", "", bullet]
    versions = [section for section in outline.sections if section.level <= 2 and VERSION.search(section.title)]
    if not versions:
        document.append_block([_next_heading(""), "", *group])
        return bullet
    latest = versions[0]
    if outline.marked[latest.start] or not _is_pending([each.title for each in versions]):
        document.insert_block(outline.before_block(latest.start), [_next_heading(latest.title), "", *group])
        return bullet
    end = outline.close(latest)
    for section in outline.editable():
        if latest.body <= section.start < end and section.title[:3].lower() == kind[:3].lower():
            return entries.add_bullet(document, outline, section, text)
    document.insert_block(outline.after_text(latest.body, end), group)
    return bullet
