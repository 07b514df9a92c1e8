"""Files that hold many memories, one to a bullet or paragraph: rules, instructions and owner documents."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from plainbrain.folders import fingerprint
from plainbrain.formats.dates import dates_in
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, Block, Outline, Section, outside_code, wikilinks
from plainbrain.memory import Memory
from plainbrain.words import content_words, one_line, shorten, slug

DATE = re.compile(r"\d{4}-\d\d-\d\d")
CHECKBOX = re.compile(r"\[([ xX])\]\s+")
DESCRIPTION_WIDTH = 240
TITLE_MATCH = 3  # the strength of one word shared with a section's heading
# A heading made of these words alone takes a rule on any subject.
GENERAL = frozenset(content_words("conventions rules guidelines general notes preferences standards instructions"))
VAGUE = GENERAL | frozenset(content_words("key code coding project repo development important other not always use"))
RETIRED = re.compile(r"(?i)\b(deprecated|obsolete|ignore|legacy|old|archived?|removed)\b")
# What we add to an entry, which is no part of its subject.
ADDED = re.compile(r"\(confirmed [\d-]{10}\)|\d{4}-\d\d-\d\d|\(https://[^()\s]*\)")


def entry(lines: Sequence[str], block: Block, form: str, **fields: str) -> Memory:
    """One bullet or paragraph as a memory."""
    text = "\n".join(line.rstrip() for line in lines[block.start : block.end]).strip()
    if block.bullet:
        text = BULLET.sub("", text, count=1)
    box = CHECKBOX.match(text)
    text = text[box.end() :] if box else text
    title = block.section.title if block.section else ""
    dates = dates_in(text) or dates_in(title)
    return Memory(
        key=fingerprint(one_line(text))[:8],
        line=block.start + 1,
        end_line=block.end,
        form=form,
        name=slug(ADDED.sub("", text[:500]), 48),
        description=shorten(text, DESCRIPTION_WIDTH),
        body=text,
        status="done" if box and box[1] != " " else "active",
        links=wikilinks(text),
        created=min(dates, default=""),
        fields={"section": title, **fields},
    )


def keyed(memories: Iterable[Memory]) -> Iterator[Memory]:
    """The same words twice in one file still get a key each."""
    seen: Counter[str] = Counter()
    for memory in memories:
        seen[memory.key] += 1
        yield memory if seen[memory.key] == 1 else memory.replace(key=f"{memory.key}-{seen[memory.key]}")


def read(lines: Sequence[str], form: str) -> list[Memory]:
    outline = Outline(lines)
    paths = {"paths": outline.header.text("paths")} if outline.header.text("paths") else {}
    found = (entry(lines, block, form, **paths) for block in outline.blocks())
    return list(keyed(memory for memory in found if re.search(r"\w", memory.body)))


def inline(text: str) -> str:
    """A claim as one line that can open no comment and import no file, as `@path` would in a CLAUDE.md."""
    parts = outside_code(one_line(text))
    parts[::2] = [
        re.sub(r"(?<![\w`])@[\w~./\\-]*[\w/]", r"`\g<0>`", part).replace("<!--", "&lt;!--") for part in parts[::2]
    ]
    return re.sub(r"^(?=#{1,6} |```|~~~|[-=_*]{3,}$)", r"\\", "".join(parts))


def nested(text: str) -> list[str]:
    """A claim as a bullet's first line, then any steps and code, indented to stay inside that bullet."""
    lines = ["-", *text.strip().splitlines()]  # a first line of ours, so that `---` is not front matter
    roles = Outline(lines).roles
    start = next((n for n in range(1, len(lines)) if roles[n] == "code" or BULLET.match(lines[n])), len(lines))
    rest = (
        line if role == "code" else line[: len(line) - len(line.lstrip())] + inline(line)
        for line, role in zip(lines[start:], roles[start:], strict=True)
    )
    return [inline(" ".join(lines[1:start])), *(f"  {line}".rstrip() for line in rest)]


def nearest_section(outline: Outline, text: str) -> tuple[int, Section | None]:
    """The section that is most about what `text` is about, and how strongly; 0 for a merely general one."""
    wanted = set(content_words(ADDED.sub("", text))) - VAGUE
    sections = [section for section in outline.editable() if section.level > 1 and not RETIRED.search(section.title)]

    def strength(section: Section) -> int:
        # "Source files" is not the place for every rule that mentions a file; "Git and releases" is for either.
        subjects = (set(content_words(part)) - VAGUE for part in re.split(r",|/|&| and ", section.title))
        titled = max((len(subject) for subject in subjects if subject <= wanted), default=0)
        body = (line for line in outline.lines[section.body : section.end] if BULLET.match(line))
        alike = any(len(wanted.intersection(content_words(line))) >= max(2, len(wanted) * 0.6) for line in body)
        return TITLE_MATCH * titled + alike

    best = max(sections, key=strength, default=None)
    if best and strength(best):
        return strength(best), best
    titles = ((section, set(content_words(section.title))) for section in sections)
    return 0, next((section for section, words in titles if words & GENERAL and words <= VAGUE), None)


def add_bullet(document: Document, outline: Outline, section: Section | None, *texts: str) -> str:
    """Add to the section's last list, in its style, or start one. No section means the end of the file."""
    start, end = (section.body, section.end) if section else (outline.header.end, len(document.lines))
    blocks = (block for block in outline.blocks() if block.bullet and start <= block.start < end)
    bullets = [block for block in blocks if not outline.is_marked(block.start, block.end)]
    style = BULLET.match(document.lines[bullets[-1].start]) if bullets else None
    if style and style[2] in "-*+":
        document.insert(bullets[-1].end, lines := [f"{style[1]}{style[2]} {text}" for text in texts])
    else:
        document.insert_block(outline.after_text(start, end), lines := [f"- {text}" for text in texts])
    return "\n".join(lines)


def file_bullet(document: Document, text: str, heading: str) -> str:
    """Add a bullet under the nearest section, or under a new `heading` where none fits."""
    outline = Outline(document.lines)
    section = nearest_section(outline, text)[1]
    section = section or next((other for other in outline.editable() if other.title.lower() == heading.lower()), None)
    if section:
        return add_bullet(document, outline, section, text)
    document.append_block([f"## {heading}", "", f"- {text}"])
    return f"- {text}"


def rewrite(document: Document, memory: Memory, text: str) -> None:
    """Put other words in an entry's place, keeping its bullet and checkbox."""
    first = document.lines[memory.line - 1]
    lead = bullet.end() if (bullet := BULLET.match(first)) else 0
    lead = box.end() if (box := CHECKBOX.match(first, lead)) else lead
    document.splice(memory.line - 1, memory.end_line, [first[:lead] + text])


def confirm(document: Document, memory: Memory, date: str) -> None:
    """Record that an entry was stated again, keeping only the latest such date."""
    last, outline = memory.end_line - 1, Outline(document.lines)
    if date not in memory.body and outline.roles[last] == "text" and not outline.marked[last]:
        bare = re.sub(rf" \(confirmed {DATE.pattern}\)$", "", document.lines[last].rstrip())
        document.splice(last, last + 1, [f"{bare} (confirmed {date})"])
