"""The files of a project ledger, or of the global overlay, as memories."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from plainbrain.core.memory import Memory
from plainbrain.formats.entries import DESCRIPTION_WIDTH, keyed
from plainbrain.formats.ledger import grammar
from plainbrain.formats.ledger.grammar import Entry
from plainbrain.formats.ledger.rendering import unescaped
from plainbrain.formats.outline import wikilinks
from plainbrain.text.phrasing import shorten, slug

TYPES = {"convention": "feedback", "gotcha": "reference"}
UNKNOWN = "_TBD_"


def read(lines: Sequence[str], file: str) -> list[Memory]:
    """`file` is relative to the ledger's folder."""
    folder, _, name = file.lower().rpartition("/")
    if name in ("index.md", "readme.md") or name.startswith("_"):
        return []
    if folder == "modules":
        return list(_card(lines, name.removesuffix(".md")))
    if name == "charter.md":
        return list(keyed(_charter(lines)))
    found = [_entry(entry) for entry in grammar.scan(lines)]
    if name.startswith("conventions-archive-"):  # what superseded them stayed behind in the live file
        for memory in found:
            if memory.active:
                memory.status = "superseded"
    return list(keyed(found))


def _entry(entry: Entry) -> Memory:
    kind = entry.kind
    fields = {name: unescaped(value) for name, value in entry.fields.items() if name and value}
    apart = {*map(grammar.key, (kind.main, kind.date, kind.session)), "date", "session", "status", "ended at"}
    if fields.get("scope") == "all-repos":  # what every global entry says, which would only blur its meaning
        apart.add("scope")
    if entry.word == "in-progress":  # or reading any of these files would bring up the open session
        apart.add("files touched")
    rest = [f"**{name.capitalize()}:** {value}" for name, value in fields.items() if name not in apart]
    body = "\n\n".join([unescaped(entry.statement), *rest])
    named = grammar.ids_in(fields.get("status", ""))
    if entry.superseded_by:
        fields["superseded_by"] = entry.superseded_by
    elif entry.word == "superseded" and named:
        fields["superseded_by"] = named[0]
    return Memory(
        key=entry.id,
        line=entry.start + 1,
        end_line=entry.end,
        form="ledger",
        name=entry.id,
        description=shorten(entry.title or body, DESCRIPTION_WIDTH),
        body=body,
        type=TYPES.get(kind.name, "project"),
        category=kind.name,
        status=entry.status,
        links=wikilinks(body),
        created=entry.date,
        modified=entry.date,  # the file's own time moves with every later entry
        fields=fields,
    )


def _sections(lines: Sequence[str]) -> Iterator[tuple[str, int, int, str]]:
    """The title, first line, end and text of each section that has been filled in."""
    role = grammar.roles(lines)
    for title, start, end in grammar.sections(lines, role, 2):
        kept = [n for n in range(start + 1, end) if role[n] != "comment" and not lines[n].rstrip().endswith(UNKNOWN)]
        said = [n for n in kept if re.search(r"\w", lines[n]) or role[n] == "code"]
        if said:
            text = "\n".join(lines[n] for n in kept if n <= said[-1])
            yield title, start, said[-1] + 1, unescaped(text.strip())


def _charter(lines: Sequence[str]) -> Iterator[Memory]:
    for title, start, end, text in _sections(lines):
        name = f"charter-{slug(title)}"
        yield Memory(
            key=name,
            line=start + 1,
            end_line=end,
            form="ledger",
            name=name,
            description=shorten(f"{title}: {text}", DESCRIPTION_WIDTH),
            body=text,
            type="project",
            category="charter",
            fields={"section": title},
        )


def _card(lines: Sequence[str], stem: str) -> Iterator[Memory]:
    """A module's card is one memory, unless nothing in it has been filled in."""
    fields, _ = grammar.header(lines)
    sections = [(title, text) for title, _, _, text in _sections(lines)]
    if not fields and not sections:
        return
    word = grammar.status_word(fields.get("status", "")) or "active"
    if re.search(r"-archived-\d{4}$", stem):
        word = "archived"
    description = f"Module {stem}"
    parts = [f"**{title}:** {text}" for title, text in sections]
    if sections:
        _, purpose = sections[0]
        description += f": {purpose}"
        parts[0] = purpose
    yield Memory(
        key=f"module-{stem}",
        end_line=len(lines),
        form="ledger",
        name=f"module-{stem}",
        description=shorten(description, DESCRIPTION_WIDTH),
        body="\n\n".join([*parts, f"**Source path:** {fields.get('source path', UNKNOWN)}"]),
        type="project",
        category="module",
        status=grammar.ENDED.get(word, word),
        fields=fields,
    )
