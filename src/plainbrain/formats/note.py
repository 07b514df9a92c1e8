"""A note: one memory in a file of its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from plainbrain.core.memory import Memory
from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline, wikilinks
from plainbrain.text.dates import iso_date
from plainbrain.text.fences import outside_code
from plainbrain.text.phrasing import one_line, shorten

VERSION = "1"  # written as `metadata.plainbrain`, which also tells our notes from others'
LABEL = re.compile(r"\*\*[^*]{1,60}(:\*\*|\*\*:)|Related:")
OWN_KEYS = {"name", "description", "type", "status", "source", "priority", "category", "tags", "created", "modified"}
LINK_TYPES = ("depends-on", "part-of", "caused-by", "fixes", "contradicts", "similar-to", "same-subject", "see-also")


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
            type=header.word("type") or "reference",
            status=header.word("status") or "active",
            source=header.text("source"),
            priority=header.word("priority") or "normal",
            category=header.text("category").lower(),
            tags=header.items("tags"),
            links=wikilinks(body),
            created=iso_date(header.text("created") or header.text("date")),
            modified=iso_date(header.text("modified") or header.text("updated")),
            fields={key: header.text(key) for key in header.fields if key not in OWN_KEYS},
        )
    ]


def render(
    name: str, description: str, body: str, metadata: Mapping[str, frontmatter.Value], flat: bool = False
) -> str:
    """`flat` is for Obsidian, which shows nested properties as raw JSON."""
    fields = {"node_type": "memory", **metadata, "plainbrain": VERSION}
    return "\n".join(
        [
            "---",
            f"name: {frontmatter.scalar(name)}",
            f"description: {frontmatter.scalar(description, quoted=True)}",
            *([] if flat else ["metadata:"]),
            *(f"{'' if flat else '  '}{key}: {frontmatter.scalar(value)}" for key, value in fields.items() if value),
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
        parts.append("Related: " + ", ".join(f"{type} [[{name}]]".lstrip() for type, name in map(split_link, related)))
    return "\n\n".join(parts)


def split_link(link: str) -> tuple[str, str]:
    """The type and the name in `depends-on:NAME`. A bare name has no type."""
    type, colon, name = link.partition(":")
    return (type.lower(), name.strip()) if colon and type.lower() in LINK_TYPES else ("", link)


def typed_links(body: str) -> list[tuple[str, str]]:
    return re.findall(rf"({'|'.join(LINK_TYPES)}) \[\[([^\[\]|#\n]{{1,200}})", body)


def by_file_name(text: str, file_called: Callable[[str], str]) -> str:
    """Point each [[link]] at its target's file name, the only one Obsidian resolves. The old name is its label."""

    def link(found: re.Match[str]) -> str:
        name, heading, label = found[1], found[2] or "", found[3]
        file = file_called(name.strip())
        same = not file or file.lower() == name.lower().removesuffix(".md").rpartition("/")[2]
        return found[0] if same else f"[[{file}{heading}{label or f'|{name}'}]]"

    parts = outside_code(text) if "[[" in text else [text]
    pattern = r"\[\[([^\[\]|#\n]{1,200})(#[^\[\]|\n]{0,200})?(\|[^\[\]\n]{0,200})?\]\]"
    parts[::2] = [re.sub(pattern, link, part) for part in parts[::2]]
    return "".join(parts)


def flatten(document: Document) -> None:
    """Lift what stands under `metadata` to the top level, unless a key would then be there twice."""
    header, lines = frontmatter.parse(document.lines), document.lines
    start = next((n for n in range(header.end) if lines[n].rstrip().lower() == "metadata:"), 0)
    if start and header.nested:
        lifted = [line.removeprefix(header.nested.indent) for line in lines[start + 1 : header.nested.end]]
        whole = [*lines[:start], *lifted, *lines[header.nested.end : header.end]]
        keys = [found[2].lower() for line in whole if (found := frontmatter.KEY.fullmatch(line)) and not found[1]]
        if len(keys) == len(set(keys)):
            document.splice(start, header.nested.end, lifted)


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
