"""A note: one memory in a file of its own."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline, wikilinks
from plainbrain.memory import Memory
from plainbrain.words import one_line, shorten

VERSION = "1"  # written as `metadata.plainbrain`, which also tells our notes from others'
LABEL = re.compile(r"\*\*[^*]{1,60}(:\*\*|\*\*:)|Related:")
OWN_KEYS = {"name", "description", "type", "status", "source", "priority", "category", "tags", "created", "modified"}
DATE_FORMS = ("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%Y")


def iso_date(text: str) -> str:
    """A date or time in ISO 8601, or nothing where the spelling is unknown or, like 01/02/2026, ambiguous."""
    if not text:
        return ""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        for form in ("%Y-%m-%d", *DATE_FORMS):
            try:
                return datetime.strptime(text, form).date().isoformat()
            except ValueError:
                continue
        return ""
    if len(text) <= len("2026-01-02") or moment.year < 1970:
        return moment.date().isoformat()
    return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%SZ}"


def read(lines: Sequence[str], stem: str) -> list[Memory]:
    header = frontmatter.parse(lines)
    body = "\n".join(line.rstrip() for line in lines[header.end :]).strip()
    description = one_line(header.text("description") or header.text("title"))
    if not body and not description:
        return []
    return [
        Memory(
            name=one_line(header.text("name")) or stem,
            description=description or shorten(body.partition("\n")[0].lstrip("# "), 200),
            body=body,
            type=header.text("type").lower() or "reference",
            status=header.text("status").lower() or "active",
            source=header.text("source"),
            priority=header.text("priority").lower() or "normal",
            category=header.text("category").lower(),
            tags=header.items("tags"),
            links=wikilinks(body),
            created=iso_date(header.text("created") or header.text("date")),
            modified=iso_date(header.text("modified") or header.text("updated")),
            fields={key: header.text(key) for key in header.fields if key not in OWN_KEYS},
        )
    ]


def render(name: str, description: str, body: str, metadata: Mapping[str, frontmatter.Value]) -> str:
    nested = {"node_type": "memory", **metadata, "plainbrain": VERSION}
    return "\n".join(
        [
            "---",
            f"name: {frontmatter.scalar(name)}",
            f"description: {frontmatter.scalar(description, quoted=True)}",
            "metadata:",
            *(f"  {key}: {frontmatter.scalar(value)}" for key, value in nested.items() if value),
            "---",
            "",
            f"{body}\n",
        ]
    )


def compose(fact: str, why: str, how_to_apply: str = "", related: Sequence[str] = ()) -> str:
    parts = [fact, f"**Why:** {why}"]
    if how_to_apply:
        parts.append("**How to apply:**" + ("\n" if how_to_apply.startswith("- ") else " ") + how_to_apply)
    if related:
        parts.append("Related: " + ", ".join(f"[[{name}]]" for name in related))
    return "\n\n".join(parts)


def add_dated_line(document: Document, line: str, label: str = "Why") -> None:
    """Add a bullet at the end of what stands under a bold label, or at the end of the note."""
    outline, lines = Outline(document.lines), document.lines
    own = [n for n, role in enumerate(outline.roles) if role in ("text", "heading") and not outline.marked[n]]
    stops = [n for n in own if outline.roles[n] == "heading" or LABEL.match(lines[n])]
    start = next((n for n in stops if lines[n].lower().startswith(f"**{label.lower()}")), None)
    end = next((n for n in stops if start is not None and n > start), len(lines))
    at = outline.after_text(outline.header.end if start is None else start, end)
    if start is not None or (lines[at - 1 : at] and lines[at - 1].startswith("- ")):
        document.insert(at, [f"- {line}", *([""] if at == end < len(lines) else [])])
    else:
        document.insert_block(at, [f"- {line}"])


def touch(document: Document, timestamp: str) -> None:
    """Refresh `modified`, as a plain date where the file keeps plain dates."""
    header = frontmatter.parse(document.lines)
    if header.end:
        dated = len(header.text("modified")) == len("2026-01-02")
        frontmatter.update(document, {"modified": timestamp[:10] if dated else timestamp})
