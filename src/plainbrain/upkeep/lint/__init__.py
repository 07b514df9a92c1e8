"""Checking memory files. Matters of style are only warnings in files that we did not write."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from plainbrain.core import limits
from plainbrain.core.memory import INACTIVE, TYPES, Memory, Problem
from plainbrain.core.record import Record
from plainbrain.core.scrub.thorough import scrub_thoroughly
from plainbrain.core.store import Store
from plainbrain.filing import indexes
from plainbrain.formats import frontmatter, index_file, lessons, mem_jsonl
from plainbrain.formats.document import Document
from plainbrain.formats.ledger import grammar as ledger_grammar
from plainbrain.search import sources
from plainbrain.search.search import Filter, Search
from plainbrain.text.fences import outside_code
from plainbrain.text.phrasing import one_line, plural
from plainbrain.upkeep.lint.duplicates import duplicates
from plainbrain.upkeep.lint.index_links import Listing, link_key, listings

BAD_LINKS = {
    "missing": ("dead-index-link", "error", "links to {}, which does not exist"),
    "missing in prose": ("dead-link", "warning", "mentions {}, which does not exist"),
    "inactive": ("orphaned-link", "warning", "lists {}, which is no longer in force"),
    "repeated": ("repeated-line", "warning", "repeats its line for {}"),
}
FIXABLE = ("front-matter", "unlisted", "dead-index-link", "orphaned-link", "repeated-line")
# Only wordings that will be false within days. A pull request that is cited, or was merged, is history.
LIVE_STATE = re.compile(
    r"(?i)\b(?:PR|MR|pull request) ?[#!]\d+\)?,? \(?(?:is |remains )?(?:still )?"
    r"(?:open|pending|in review|awaiting \w+|waiting (?:for|on)|blocked|unmerged|not (?:yet )?merged)\b"
    r"|\b(?:CI|build|pipeline|deploy(?:ment)?|tests?) (?:is|are) (?:currently|still) (?:red|failing|broken|blocked)\b"
    r"|\bcurrently (?:working on|blocked (?:on|by)|waiting (?:on|for))\b"
    r"|\bnot yet (?:committed|pushed|merged|deployed)(?=[.;,)]|$)"
)
LIVE_SIGNS = ("#", "!", "currently", "still", "not yet")  # each of those wordings has one, and they are quick to find
HEADER_KEY = re.compile(r"^ *[A-Za-z_]{1,15}:")


class Report(Record):
    pages: int
    problems: tuple[Problem, ...]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def lint(search: Search) -> Report:
    everything = search.memories(Filter(inactive=True))
    stores = {store.id: store for store in search.context.stores() if store.kind != "team"}  # their authors' to mend
    memories = [memory for memory in everything if memory.store in stores]
    notes = {memory.path: memory for memory in memories if memory.form == "note"}
    known = set(map(link_key, {name for memory in everything for name in (memory.name, memory.file)}))
    problems = [*search.problems(), *_shared_ids(memories)]
    for store in stores.values():
        files = indexes.files_of(store)
        for file in files:
            if document := indexes.document_of(store, file):  # else the search index has already named it
                note = notes.get(store.path(file))
                problems += _note(note, document.lines, known) if note else _other_file(store, file, document)
        for listing in listings(search.context, store, files, memories):
            problems += _listing(listing)
    return Report(pages=len(notes), problems=(*problems, *duplicates(memories)))


def _other_file(store: Store, file: str, document: Document) -> Iterator[Problem]:
    path, lines, form = store.path(file), document.lines, sources.form_of(store, file)
    yield from _secrets(path, lines)
    yield from _size(store, file, document)
    if form == "ledger" and (line := ledger_grammar.conflict_line(lines)):
        advice = "resolve it" if store.kind == "overlay" else "run `brain project renumber`"
        yield Problem(
            path=path, line=line, check="merge-conflict", message=f"has an unresolved merge conflict; {advice}"
        )
    if form == "record":
        yield from mem_jsonl.problems(path, lines)
    for n, date in lessons.unclear_dates(lines) if form == "lesson" else ():
        message = f"the date {date} is unclear, so it is ignored; write it as YYYY-MM-DD"
        yield Problem(path=path, line=n, check="date", message=message, severity="warning")


def _shared_ids(memories: Sequence[Memory]) -> Iterator[Problem]:
    """Two branches that each add to a ledger give their entries the same id."""
    first: dict[tuple[str, str], Memory] = {}
    for entry in memories:
        if entry.form == "ledger" and ledger_grammar.ids_in(entry.name) == [entry.name]:
            other = first.setdefault((os.path.dirname(entry.path), entry.name), entry)
            if other is not entry:
                message = f"{entry.name} is also the id of {other.file}:{other.line}; run `brain project renumber`"
                yield Problem(path=entry.path, line=entry.line, check="ledger-id", message=message)


def _size(store: Store, file: str, document: Document) -> Iterator[Problem]:
    path, lines = store.path(file), document.lines
    if indexes.is_index(store, file) and index_file.too_long(document):
        message = (
            f"has {plural(len(lines), 'line')} and {len(document.text):,} characters, and agents load no more than "
            f"{limits.INDEX_LINES} and {limits.INDEX_CHARS:,}; run `brain compact{' FILE' if store.checkout else ''}`"
        )
        # Nothing loads the brain's own index whole, so there the length loses nothing.
        yield Problem(
            path=path, check="size", message=message, severity="warning" if store.kind == "brain" else "error"
        )
    elif os.path.basename(file).lower() in sources.INSTRUCTION_NAMES and len(lines) > limits.INSTRUCTION_LINES:
        message = f"has {len(lines):,} lines, all loaded in every session; keep it under {limits.INSTRUCTION_LINES}"
        yield Problem(path=path, check="size", message=message, severity="warning")


def _listing(listing: Listing) -> Iterator[Problem]:
    for link in listing.bad:
        check, severity, what = BAD_LINKS[link.why]
        message = what.format(link.target)
        if link.moved_to:
            message += f"; it is {link.moved_to}"
        elif link.look_alike:
            message += f"; if it has become {link.look_alike}, change the link"
        yield Problem(path=link.path, line=link.line + 1, check=check, message=message, severity=severity)
    message = f"is not listed in {os.path.basename(listing.index)}"
    for note in listing.unlisted:
        yield Problem(path=note.path, check="unlisted", message=message, severity="warning")


def _secrets(path: str, lines: list[str]) -> Iterator[Problem]:
    found = scrub_thoroughly("\n".join(lines), identifiers=False)
    if found.rotate:
        changed = enumerate(zip(lines, found.text.split("\n"), strict=False), 1)
        line = next((n for n, (raw, clean) in changed if raw != clean and "[redacted" in clean), 0)
        message = f"holds a secret; take it out and rotate {', '.join(found.rotate)}"
        yield Problem(path=path, line=line, check="secret", message=message)


def _may_hold_secret(note: Memory, header: list[str]) -> bool:
    """Scrubbing is the slowest check, and indexing has done it already: what came through unchanged is clean."""
    own = (note.name, note.description, note.type, note.status, note.source, note.priority, note.category)
    indexed = "\n".join([*own, note.created, note.modified, *note.tags, *note.fields.values(), "---"])
    values = (HEADER_KEY.sub("", line).strip(' "') for line in header)
    return "[redacted " in indexed or "[redacted " in note.body or any(value not in indexed for value in values)


def _note(note: Memory, lines: list[str], known: set[str]) -> Iterator[Problem]:
    def problem(check: str, message: str, style: bool = False) -> Problem:
        lenient = style and "plainbrain" not in note.fields
        return Problem(path=note.path, check=check, message=message, severity="warning" if lenient else "error")

    header = frontmatter.parse(lines)
    if _may_hold_secret(note, lines[: header.end]):
        yield from _secrets(note.path, lines)
    if frontmatter.is_unclosed(lines):
        if frontmatter.closing_line(lines) is None:
            yield problem("unclosed-header", "its front matter has no closing `---`; add that line where it ends")
        else:
            yield problem("front-matter", "its front matter has no closing `---`")
        return  # its fields cannot be read, so any other finding would be false
    if not header.end and os.path.basename(note.file).lower() not in indexes.LOADED_BY_NAME:
        yield problem("front-matter", "no front matter")
    for key in ("name", "description") if header.end else ():
        if not header.text(key):
            yield problem("front-matter", f"no {key}")

    if note.name.replace("_", "-") != note.short_name.replace("_", "-"):
        yield problem("name", f"name '{note.name}' differs from the file name", style=True)
    if note.type not in TYPES:
        yield problem("type", f"unknown type '{note.type}'; use one of: {', '.join(TYPES)}")
    if note.status not in ("active", *INACTIVE):
        yield problem("status", f"unknown status '{note.status}'")
    for key in ("supersedes", "superseded_by"):
        if key in note.fields and link_key(note.fields[key]) not in known:
            yield problem("dead-link", f"{key} '{note.fields[key]}' matches no memory")
    for target in note.links:
        if link_key(target) not in known:
            yield problem("dead-link", f"[[{target}]] matches no memory")
    text = f"{note.description}\n{note.body}"
    copied = "taken_from" in note.fields  # and kept word for word, so that it can go back
    dashes, lower = not copied and ("–" in text or "—" in text), text.lower()
    may_be_live = note.active and note.type not in ("feedback", "user", "playbook")
    may_be_live = may_be_live and any(sign in lower for sign in LIVE_SIGNS)
    if not dashes and not may_be_live:
        return
    prose = re.sub(r'"[^"\n]*"|“[^”“\n]*”', "", " ".join(outside_code(text)[::2]))
    if dashes and ("–" in prose or "—" in prose):
        yield Problem(path=note.path, check="dash", message="has an em or en dash", severity="warning")
    if may_be_live and (live := LIVE_STATE.search(prose)):
        message = f'holds live state ("{one_line(live[0])}"), which belongs in STATUS.md'
        yield Problem(path=note.path, check="live-state", message=message, severity="warning")
