"""STATUS.md and TODO.md: what is live, and what is parked."""

from __future__ import annotations

import re
from collections.abc import Sequence

from plainbrain.core.memory import Memory
from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, Block, Outline, Section
from plainbrain.text import headings
from plainbrain.text.dates import DATE_IN_TEXT
from plainbrain.text.fences import outside_code
from plainbrain.text.phrasing import shorten, slug

STATUS_TEMPLATE = "# Status\n"
TODO_TEMPLATE = "# Todo\n"
# The workspace's files serve every repo, so a section that is about one of them says which.
REPO_TAG = re.compile(r"\s*<!-- repo: (\S+) -->")
UPDATED = re.compile(r"(?i)([>*_\s]*last\supdated[*_]*:[*_]*\s*)")
STATE = re.compile(r"(?i)\*\*status(?:\*\*:|:\*\*)\s*(\w+)")
# `topic (2026-03-02) -- STATE`, also once an editor has turned the hyphens into a dash.
TOPIC = re.compile(r"(.*)\s\(\d{4}-\d\d-\d\d\)\s(?:--?|[–—])\s(\S.*)")
DECIDED = re.compile(r"(?i)decided\s\d{4}-\d\d-\d\d:")
# What follows `Last updated:`: a date, perhaps a time, and what changed.
STAMP = re.compile(rf"(?:{DATE_IN_TEXT.pattern})(?:[T ]\d\d:[\d:]+(?:Z| UTC)?)?(?:\s\((?:[^()]|\([^()]*\))*+\))?")


def repo_of(lines: Sequence[str], section: Section | None) -> str:
    """The key of the repo that a section is tagged with, if any."""
    tags = (REPO_TAG.match(line) for line in lines[section.body : section.body + 3]) if section else ()
    return next((tag[1] for tag in tags if tag), "")


def read(lines: Sequence[str], form: str) -> list[Memory]:
    """A memory for each bullet, except that a section with a `**Status**` line is one memory."""
    outline, found = Outline(lines), []
    whole = set()
    for section in outline.sections if form == "todo" else ():
        state = next(filter(None, map(STATE.match, lines[section.body : section.end])), None)
        if state and section.level > 1:
            whole.add(section.start)
            block = Block(section.start, outline.after_text(section.body, section.end), section, bullet=False)
            memory = entries.entry(lines, block, form, state=state[1].lower())
            text = [line for line in lines[section.body : block.end] if not REPO_TAG.match(line)]
            first = next((line[lead.end() :] for line in text if (lead := BULLET.match(line))), section.title)
            found.append(
                memory.replace(
                    name=slug(section.title, 48),
                    description=shorten(first, entries.DESCRIPTION_WIDTH),
                    body="\n".join(text).strip(),
                    status="done" if state[1].lower() in ("done", "dropped") else "active",
                    repo=repo_of(lines, section),
                )
            )
    for block in outline.blocks():
        if not (block.section and block.section.start in whole) and not UPDATED.match(lines[block.start]):
            found.append(entries.entry(lines, block, form).replace(repo=repo_of(lines, block.section)))
    in_order = sorted(found, key=lambda memory: memory.line)
    return [memory.replace(type="project", heading=_heading(memory)) for memory in entries.keyed(in_order)]


def _heading(item: Memory) -> str:
    """An item's heading, less a title that only repeats the item's own opening words, as ours do."""
    outer, _, title = item.heading.rpartition(headings.SEPARATOR)
    topic = TOPIC.fullmatch(title)
    subject = topic[1].rpartition(": ")[2] if topic else title
    opening = re.sub(rf"^{entries.DATE.pattern}: ", "", item.description)
    is_ours = bool(topic) or "state" in item.fields
    if not is_ours or not opening.startswith(subject):
        return item.heading
    state = topic[2] if topic else ""
    return headings.joined([outer, state])


def link_pull_requests(text: str, origin: str) -> str:
    """`PR #12` and `owner/repo#12` as links, where the repo is known to be on GitHub."""
    own = origin.removeprefix("github.com/") if origin.startswith("github.com/") else ""

    def link(found: re.Match[str]) -> str:
        repo, number = found[2] or own, found[3]
        return f"{found[1] or ''}[{repo}#{number}](https://github.com/{repo}/pull/{number})" if repo else found[0]

    parts = outside_code(text)
    parts[::2] = [re.sub(r"(?:\b(PRs? )|(?<![\w/\[.-])([\w.-]+/[\w.-]+))#(\d+)\b", link, part) for part in parts[::2]]
    return "".join(parts)


def repo_tag(repo: str) -> list[str]:
    return [f"<!-- repo: {repo} -->"] if repo else []


def add_status(
    document: Document, topic: str, state: str, text: str, date: str, repo: str = "", earlier: tuple[str, ...] = ()
) -> str:
    """A dated bullet in the topic's section, whose heading takes the new date and state.

    `earlier` are the keys that the repo has had under other origins.
    """
    outline, heading = Outline(document.lines), f"## {topic} ({date}) -- {state}"
    for section in outline.editable():
        found = TOPIC.fullmatch(section.title)
        is_ours = found and repo_of(document.lines, section) in (repo, *earlier)
        if found and is_ours and found[1].lower().split() == topic.lower().split():
            line = entries.add_bullet(document, outline, section, f"{date}: {text}")
            document.splice(section.start, section.body, [heading])
            break
    else:
        document.append_block([heading, *repo_tag(repo), "", line := f"- {date}: {text}"])
    if not mark_updated(document, date, topic):
        outline = Outline(document.lines)
        title = next((section for section in outline.editable()[:1] if section.level == 1), None)
        document.insert_block(title.body if title else outline.header.end, [f"> Last updated: {_stamp(date, topic)}"])
    return f"{heading}\n\n{line}"


def _stamp(date: str, what: str) -> str:
    return f"{date} ({re.sub('[()]', '', what)})"


def mark_updated(document: Document, date: str, what: str) -> bool:
    """Bring the `Last updated` line up to date, and say whether there is one."""
    outline = Outline(document.lines)
    for n, line in enumerate(document.lines):
        if outline.roles[n] == "text" and not outline.marked[n] and (label := UPDATED.match(line)):
            # Words there that are not a date are somebody's writing, so they stay.
            old = STAMP.match(line, label.end())
            rest = line[old.end() :] if old else f" {line[label.end() :]}".rstrip()
            document.splice(n, n + 1, [f"{label[1]}{_stamp(date, what)}{rest}"])
            return True
    return False


def section_at(outline: Outline, line: int) -> Section | None:
    return next((section for section in outline.editable() if section.start <= line < section.end), None)


def remove_status(document: Document, memory: Memory, date: str) -> None:
    """Take out a bullet. A topic's heading repeats its words, so that goes with its last bullet."""
    start, end, outline = memory.line - 1, memory.end_line, Outline(document.lines)
    if (section := section_at(outline, start)) and TOPIC.fullmatch(section.title):
        others = [*document.lines[section.body : start], *document.lines[end : outline.close(section)]]
        if all(not line.strip() or REPO_TAG.fullmatch(line) for line in others):
            start = section.start
    document.remove(start, end)
    mark_updated(document, date, "removed an item")


def rewrite_todo(document: Document, memory: Memory, text: str, date: str, decided: str) -> None:
    """Put other words in a section's first bullet and its `Decided` line, and in a heading that repeats the bullet."""
    outline, lines = Outline(document.lines), document.lines
    for n in range(memory.line, memory.end_line):
        if DECIDED.match(lines[n]):
            document.splice(n, n + 1, [f"Decided {date}: {decided}"])
            break
    if block := next((b for b in outline.blocks() if b.bullet and memory.line <= b.start < memory.end_line), None):
        entries.rewrite(document, memory.replace(line=block.start + 1, end_line=block.end), text)
    else:
        document.insert_block(memory.end_line, [f"- {text}"])
    heading, title = lines[memory.line - 1], memory.fields["section"]
    if block and memory.description.startswith(title.removesuffix("...")):
        document.splice(memory.line - 1, memory.line, [heading.replace(title, todo_title(text), 1)])


def todo_title(text: str) -> str:
    return shorten(text.rstrip("."), 70)


def add_todo(document: Document, title: str, state: str, text: str, date: str, decided: str, repo: str = "") -> str:
    lines = [f"## {title}", *repo_tag(repo), "", f"**Status**: {state} ({date})", "", f"- {text}"]
    document.append_block(lines := [*lines, "", f"Decided {date}: {decided}"] if decided else lines)
    return "\n".join(lines)
