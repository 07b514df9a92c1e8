"""INDEX.md and MEMORY.md: a line for each note, among headings and facts that people wrote by hand."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import quote, unquote

from plainbrain import limits
from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, Outline
from plainbrain.memory import Memory
from plainbrain.words import shorten, slug

HEADINGS = ("User", "Feedback", "Project", "Reference")
LINK = re.compile(r"\]\((?:<([^<>\n]{1,300}\.md)>|([^()\n:]{1,300}\.md)(?:#[^()\s]*)?(?: \"[^\"]*\")?)\)", re.I)
BARE = re.compile(r"\s*[-*+] +[`*]*([\w./{}-]{1,200}\.md)[`*]*\s*(?::|[-–—]|$)", re.I)
WIKI = re.compile(r"\s*[-*+] +\[\[([^\[\]|#]{1,200})[^\[\]]*\]\]")


def template(title: str) -> str:
    return "\n\n".join([f"# {title}", *(f"## {heading}" for heading in HEADINGS)]) + "\n"


def targets(line: str) -> list[str]:
    """The files that a line points to, relative to the index."""
    found = [unquote(match[1] or match[2]) for match in LINK.finditer(line)]
    if not found and (bare := BARE.match(line)):
        found = [bare[1]]
    return [posixpath.normpath(target) for target in found]


def links(lines: Sequence[str]) -> dict[int, list[str]]:
    roles = Outline(lines).roles
    return {n: found for n, line in enumerate(lines) if roles[n] == "text" and (found := targets(line))}


def listed(lines: Sequence[str]) -> set[str]:
    wiki = {f"{match[1].removesuffix('.md')}.md" for line in lines if (match := WIKI.match(line))}
    return wiki.union(*links(lines).values())


def read(lines: Sequence[str]) -> list[Memory]:
    """The facts that stand in the index itself. A line that only points to a note beside it is not one."""
    pointers = {n for n, found in links(lines).items() if not all(target.startswith("../") for target in found)}
    return entries.read(["" if n in pointers or WIKI.match(line) else line for n, line in enumerate(lines)], "fact")


def line_for(name: str, file: str, description: str) -> str:
    title = name if " " in name else re.sub(r"[-_]+", " ", name).capitalize()
    if name.startswith(slug(description)):  # a slug has lost case and stops
        title = shorten(description, 50).rstrip(".")
    title = re.sub(r"[\[\]]", "", entries.inline(title))
    summary = entries.inline(shorten(description, 150)).replace("](", "] (")
    return f"[{title}]({quote(file, safe='/')}) - {summary}"


def add(document: Document, type: str, texts: Iterable[str]) -> None:
    """Add lines under the type's heading, or after the last link of an index that is not grouped by type."""
    outline = Outline(document.lines)
    by_title = {section.title.lower().rstrip("s"): section for section in outline.editable()}
    text = "\n- ".join(texts)
    if type in by_title:
        entries.add_bullet(document, outline, by_title[type], text)
    elif any(heading.lower() in by_title for heading in HEADINGS):
        document.append_block([f"## {entries.inline(type).capitalize()}", "", f"- {text}"])
    else:
        entries.add_bullet(document, outline, None, text)


def replace(document: Document, file: str, text: str | None) -> bool:
    """Rewrite the line for a file, or drop it with None. Where it is part of other writing, only unlink it."""
    marked, lines = Outline(document.lines).marked, document.lines
    found = [(n, files) for n, files in links(lines).items() if file in files and not marked[n]]
    found += [(n, [file]) for n, line in enumerate(lines) if (m := WIKI.match(line)) and f"{m[1]}.md" == file]
    rewritten = False
    for n, files in sorted(found, reverse=True):
        if (bullet := BULLET.match(lines[n].lstrip())) and set(files) == {file}:
            lead = lines[n][: len(lines[n]) - len(lines[n].lstrip()) + bullet.end()]
            if text is None or rewritten:
                document.remove(n, n + 1)
            else:
                document.splice(n, n + 1, [lead + text])
                rewritten = True
        else:
            link = r"\[([^\[\]]*)\]\([^()]*\)"
            document.splice(n, n + 1, [re.sub(link, lambda m: m[1] if file in targets(m[0]) else m[0], lines[n])])
    return rewritten


def unlist(document: Document, files: Collection[str]) -> None:
    """`replace` with None, for many files at once."""
    marked = Outline(document.lines).marked
    for n, found in reversed(links(document.lines).items()):
        if len(found) == 1 and found[0] in files and BULLET.match(document.lines[n].lstrip()) and not marked[n]:
            document.remove(n, n + 1)
    for file in listed(document.lines).intersection(files):
        replace(document, file, None)


def too_long(document: Document) -> bool:
    return len(document.lines) > limits.INDEX_LINES or len(document.text) > limits.INDEX_CHARS
