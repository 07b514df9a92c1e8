"""STATUS.md and TODO.md: what is live, and what is parked."""

from __future__ import annotations

import re
from collections.abc import Sequence

from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Block, Outline, Section, outside_code
from plainbrain.memory import Memory
from plainbrain.words import shorten, slug

STATUS_TEMPLATE = "# Status\n"
TODO_TEMPLATE = "# Todo\n"
# The workspace's files serve every repo, so a section that is about one of them says which.
REPO_TAG = re.compile(r"\s*<!-- repo: (\S+) -->")
UPDATED = re.compile(r"(?i)([>*_\s]*last updated[*_]*:[*_]*\s*)")
STATE = re.compile(r"(?i)\*\*status(?:\*\*:|:\*\*)\s*(\w+)")
ONE_PULL_REQUEST = re.compile(r"\bPR #\d+ \(\d{4}-\d\d-\d\d\) -- ")
TOPIC = re.compile(r"(.*) \(\d{4}-\d\d-\d\d\) -- \S.*")


def _repo(lines: Sequence[str], section: Section | None) -> str:
    tags = (REPO_TAG.match(line) for line in lines[section.body : section.body + 3]) if section else ()
    return next((tag[1] for tag in tags if tag), "")


def read(lines: Sequence[str], form: str) -> list[Memory]:
    """A memory for each bullet, except that a section with a `**Status**` line is one memory."""
    outline, found = Outline(lines), []
    whole = set()
    latest: dict[int, Memory] = {}
    for section in outline.sections if form == "todo" else ():
        state = next(filter(None, map(STATE.match, lines[section.body : section.end])), None)
        if state and section.level > 1:
            whole.add(section.start)
            block = Block(section.start, outline.after_text(section.body, section.end), section, bullet=False)
            memory = entries.entry(lines, block, form, state=state[1].lower())
            text = [line for line in lines[section.body : block.end] if not REPO_TAG.match(line)]
            first = next((line[2:] for line in text if line.startswith("- ")), section.title)
            found.append(
                memory.replace(
                    name=slug(section.title, 48),
                    description=shorten(first, entries.DESCRIPTION_WIDTH),
                    body="\n".join(text).strip(),
                    status="done" if state[1].lower() in ("done", "dropped") else "active",
                    repo=_repo(lines, section),
                )
            )
    for block in outline.blocks():
        if not (block.section and block.section.start in whole) and not UPDATED.match(lines[block.start]):
            found.append(entries.entry(lines, block, form).replace(repo=_repo(lines, block.section)))
            if block.section and ONE_PULL_REQUEST.search(block.section.title):  # only the latest news of it holds
                if block.section.start in latest:
                    latest[block.section.start].status = "superseded"
                latest[block.section.start] = found[-1]
    return [memory.replace(type="project") for memory in entries.keyed(sorted(found, key=lambda m: m.line))]


def link_pull_requests(text: str, origin: str) -> str:
    """`PR #12` and `owner/repo#12` as links, where the repo is known to be on GitHub."""
    own = origin.removeprefix("github.com/") if origin.startswith("github.com/") else ""

    def link(found: re.Match[str]) -> str:
        repo, number = found[2] or own, found[3]
        return f"{found[1] or ''}[{repo}#{number}](https://github.com/{repo}/pull/{number})" if repo else found[0]

    parts = outside_code(text)
    parts[::2] = [re.sub(r"(?:\b(PRs? )|(?<![\w/\[.-])([\w.-]+/[\w.-]+))#(\d+)\b", link, part) for part in parts[::2]]
    return "".join(parts)


def _tag(repo: str) -> list[str]:
    return [f"<!-- repo: {repo} -->"] if repo else []


def add_status(document: Document, topic: str, state: str, text: str, date: str, repo: str = "") -> str:
    """A dated bullet in the topic's section, whose heading takes the new date and state."""
    outline, heading = Outline(document.lines), f"## {topic} ({date}) -- {state}"
    for section in outline.editable():
        found = TOPIC.fullmatch(section.title)
        if found and found[1].lower() == topic.lower() and _repo(document.lines, section) == repo:
            line = entries.add_bullet(document, outline, section, f"{date}: {text}")
            document.splice(section.start, section.body, [heading])
            break
    else:
        document.append_block([heading, *_tag(repo), "", line := f"- {date}: {text}"])
    mark_updated(document, date, topic)
    return f"{heading}\n\n{line}"


def mark_updated(document: Document, date: str, what: str) -> None:
    outline = Outline(document.lines)
    for n, line in enumerate(document.lines):
        if outline.roles[n] == "text" and not outline.marked[n] and (found := UPDATED.match(line)):
            # Words there that are not a date are somebody's writing, so they stay.
            rest = re.sub(rf"^{entries.DATE.pattern}( \(.*\))?", "", line[found.end() :]).strip()
            document.splice(n, n + 1, [f"{found[1]}{date} ({what}) {rest}".rstrip()])
            return
    title = next((section for section in outline.editable()[:1] if section.level == 1), None)
    document.insert_block(title.body if title else outline.header.end, [f"> Last updated: {date} ({what})"])


def add_todo(document: Document, title: str, state: str, text: str, date: str, decided: str, repo: str = "") -> str:
    lines = [f"## {title}", *_tag(repo), "", f"**Status**: {state} ({date})", "", f"- {text}"]
    document.append_block(lines := [*lines, "", f"Decided {date}: {decided}"] if decided else lines)
    return "\n".join(lines)
