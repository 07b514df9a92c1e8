"""Taking a change out of a Markdown file."""

from __future__ import annotations

import re

from plainbrain.changes.undo import lines, nesting
from plainbrain.formats import live
from plainbrain.formats.document import Document
from plainbrain.formats.entries import DATE
from plainbrain.formats.ledger import grammar as ledger_grammar
from plainbrain.formats.ledger import rendering as ledger_text
from plainbrain.formats.outline import Outline, Section


def revert(before: str, after: str, now: str, is_status: bool = False) -> str:
    return lines.revert(before, after, now, lambda each: nesting.of_markdown(each, is_status))


def without_tallies(text: str, before: str, after: str) -> str:
    """Remove the running tallies of a session that this change opened. They go with its entry."""
    if f"{ledger_text.RUNNING}:**" not in text:
        return text
    opened = _entry_ids(after) - _entry_ids(before)
    document = Document(text)
    for entry in reversed(ledger_grammar.scan(document.lines)):
        if entry.id in opened:
            ledger_text.fill(document, entry, dict.fromkeys(entry.fields, ""))
    return document.text


def _entry_ids(text: str) -> set[str]:
    return {entry.id for entry in ledger_grammar.scan(Document(text).lines)}


def without_emptied_topics(text: str, now: str) -> str:
    """Remove each topic of STATUS.md that the undo has left empty, since its heading states a fact too."""
    document = Document(text)
    outline = Outline(list(document.lines))
    already_empty = {section.title for section in _empty_topics(Outline(Document(now).lines))}
    for section in reversed(_empty_topics(outline)):
        if section.title not in already_empty:
            start = section.start
            if section.end == len(outline.lines) and start and not outline.lines[start - 1].strip():
                start -= 1
            document.splice(start, section.end, [])
    return document.text


def without_stale_stamp(text: str, before: str) -> str:
    """The `Last updated` line that an undo puts back must not name a topic that has gone since."""
    document = Document(text)
    gone = _topics(before) - _topics(text)
    for line in document.lines:
        date = DATE.search(line)
        if date and live.UPDATED.match(line) and any(f"({topic})" in line for topic in gone):
            live.mark_updated(document, date[0], "removed an item")
            break
    return document.text


def _topics(text: str) -> set[str]:
    """As a `Last updated` line names them, without brackets."""
    titles = (live.TOPIC.fullmatch(section.title) for section in Outline(Document(text).lines).sections)
    return {re.sub("[()]", "", title[1]) for title in titles if title}


def _empty_topics(outline: Outline) -> list[Section]:
    found = []
    for section in outline.editable():
        if live.TOPIC.fullmatch(section.title):
            body = outline.lines[section.body : outline.close(section)]
            if all(not line.strip() or live.REPO_TAG.fullmatch(line) for line in body):
                found.append(section)
    return found
