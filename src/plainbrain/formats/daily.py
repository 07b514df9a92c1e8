"""A daily log, YYYY-MM-DD.md: what was done, what failed, what was decided and what is still to be tried."""

from __future__ import annotations

import re
from collections.abc import Sequence

from plainbrain.core.memory import Memory
from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.lessons import pasted_outline
from plainbrain.formats.live import repo_of, repo_tag
from plainbrain.formats.outline import Outline, Section
from plainbrain.text.dates import iso_date
from plainbrain.text.phrasing import shorten, slug

KINDS = ("done", "failed", "decided", "next")
SESSION = "session"  # the kind of entry that the end of a session leaves
LEAD = re.compile(rf"(?i)(?:(\d\d:\d\d) +)?(?:({'|'.join((*KINDS, SESSION))}): +)?")
# Others' logs say the kind in a heading.
HEADINGS = {
    "failed": re.compile(r"(?i)\b(fail\w*|broke\w*|problems?|errors?|incidents?|blockers?)\b"),
    "decided": re.compile(r"(?i)\b(decided|decisions?)\b"),
    "next": re.compile(r"(?i)\b(next|to ?do|tomorrow|open|untried|not (yet |been )?tried)\b"),
}


def template(date: str) -> str:
    return f"# {date}\n<!-- plainbrain: log 1 -->\n"


def read(lines: Sequence[str], date: str) -> list[Memory]:
    """A memory for each bullet or paragraph. One that is ticked off stays in force: it is a record, not a task."""
    outline, found, day = pasted_outline(lines), [], iso_date(date)
    lines = outline.lines
    repos: dict[int, str] = {}
    above: list[Section] = []
    for section in outline.sections:  # a subsection is about its section's repo
        above = [other for other in above if other.level < section.level]
        repos[section.start] = repo_of(lines, section) or (repos[above[-1].start] if above else "")
        above.append(section)
    for block in outline.blocks():
        memory = entries.entry(lines, block, "log")
        lead = LEAD.match(memory.body)
        if not lead or not re.search(r"\w", text := memory.body[lead.end() :]):
            continue
        repo = repos[block.section.start] if block.section else ""
        title = "" if repo else memory.fields["section"]
        kind = lead[2] or next((kind for kind, words in HEADINGS.items() if words.search(title)), "done")
        fields = {"time": lead[1] or "", "kind": "done" if memory.status == "done" else kind.lower(), "text": text}
        found.append(
            memory.replace(
                name=slug(text, 48),
                description=shorten(f"{date}: {text}", entries.DESCRIPTION_WIDTH),
                heading="" if repo else memory.heading,  # that of a repo's section is only its name
                type="project",
                # A session's line only names what it saved, and would crowd those very memories in recall.
                status="done" if kind.lower() == SESSION else "active",
                repo=repo,
                created=day,
                modified=day,
                fields={**memory.fields, **fields},
            )
        )
    return list(entries.keyed(found))


def add(document: Document, time: str, kind: str, text: str, title: str, repo: str = "") -> str:
    """A bullet in the repo's section or, with no repo, in the untagged section with this title."""
    outline = Outline(document.lines)
    text = f"{time} {kind.capitalize()}: {text}".lstrip()
    for section in outline.editable():
        if repo_of(document.lines, section) == repo and (repo or section.title == title):
            return entries.add_bullet(document, outline, section, text)
    document.append_block([f"## {title}", *repo_tag(repo), "", f"- {text}"])
    return f"- {text}"


def rewrite(document: Document, memory: Memory, text: str) -> None:
    """Put other words in an entry, keeping its time and kind."""
    lead = LEAD.match(memory.body)
    entries.rewrite(document, memory, (lead[0] if lead else "") + text)
