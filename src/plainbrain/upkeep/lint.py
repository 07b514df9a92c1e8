"""Checking memory files. Matters of style are only warnings in files that we did not write."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from plainbrain import sources
from plainbrain.errors import Unreadable
from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.formats.outline import outside_code
from plainbrain.memory import INACTIVE, TYPES, Memory, Problem
from plainbrain.recall.library import Filter, Library
from plainbrain.record import Record
from plainbrain.scrub import scrub
from plainbrain.store import Store


class Report(Record):
    pages: int
    problems: tuple[Problem, ...]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def link_key(name: str) -> str:
    """People link by file name or by `name`, in either case style, with or without the type in front."""
    key = re.sub(r"[\W_]+", "-", os.path.basename(name).lower().removesuffix(".md")).strip("-")
    return re.sub(rf"^({'|'.join(TYPES)})-", "", key)


def lint(library: Library) -> Report:
    memories = library.memories(Filter(inactive=True))
    notes = {memory.path: memory for memory in memories if memory.form == "note"}
    known = {link_key(name) for memory in memories for name in (memory.name, memory.file)}
    problems = library.problems()
    for store in library.places.stores():
        for file, lines in _files(store):
            problems += _secrets(store.path(file), lines)
            if note := notes.get(store.path(file)):
                problems += _note(note, lines, known)
    return Report(pages=len(notes), problems=tuple(problems))


def _files(store: Store) -> Iterator[tuple[str, list[str]]]:
    """Those that can be read. The index has already named the others."""
    try:
        files = sorted(store.scan()[0])
    except Unreadable:
        return
    for file in files:
        try:
            yield file, Document(sources.read_file(store, file)).lines
        except Unreadable:
            continue


def _secrets(path: str, lines: list[str]) -> Iterator[Problem]:
    found = scrub("\n".join(lines), identifiers=False)
    if found.rotate:
        changed = enumerate(zip(lines, found.text.split("\n"), strict=False), 1)
        line = next((n for n, (raw, clean) in changed if raw != clean and "[redacted" in clean), 0)
        message = f"holds a secret; take it out and rotate {', '.join(found.rotate)}"
        yield Problem(path=path, line=line, check="secret", message=message)


def _note(note: Memory, lines: list[str], known: set[str]) -> Iterator[Problem]:
    def problem(check: str, message: str, style: bool = False) -> Problem:
        lenient = style and "plainbrain" not in note.fields
        return Problem(path=note.path, check=check, message=message, severity="warning" if lenient else "error")

    header = frontmatter.parse(lines)
    if not header.end:
        yield problem("front-matter", "no front matter")
    for key in ("name", "description") if header.end else ():
        if not header.text(key):
            yield problem("front-matter", f"no {key}")
    stem = os.path.splitext(os.path.basename(note.file))[0]
    if note.name.replace("_", "-") != stem.replace("_", "-"):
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
    prose = re.sub(r'"[^"\n]*"|“[^”\n]*”', "", " ".join(outside_code(f"{note.description}\n{note.body}")[::2]))
    if re.search("[–—]", prose):
        yield Problem(path=note.path, check="dash", message="has an em or en dash", severity="warning")
