"""What a file says, and the check that an undo changes nothing else that it says.

This shares no reading of structure with the reversals: Markdown goes through a CommonMark parser.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from plainbrain.changes.undo import values
from plainbrain.changes.undo.refusal import Refusal, quoted
from plainbrain.core import json_comments
from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.formats import frontmatter, live, mem_jsonl, toml_text
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline
from plainbrain.text import headings

RECORD_STAMPS = ("updated", "modified")
PARAGRAPH = ("paragraph_open", 0)  # the type and depth of a paragraph that is in no list or quotation


class Fact(Record, kw_only=False):
    text: str  # a line, or a setting with its value
    under: tuple[str, ...] = ()  # all that governs it
    # A heading, lead-in, marker or comment. One may stay for later text, or come back for restored text.
    is_frame: bool = False


Facts = Counter[Fact]


def statements(facts: Facts) -> Facts:
    return Counter({fact: count for fact, count in facts.items() if not fact.is_frame})


def _texts(facts: Facts, frames: bool = False) -> Counter[str]:
    return Counter(fact.text for fact in facts.elements() if fact.is_frame == frames)


def check(before: Facts, after: Facts, now: Facts, result: Facts) -> None:
    """Refuse unless `result` is `now` less what the change added, plus what it removed, under what that stood under."""
    written = _texts(after - before)
    removed = statements(before - after)
    going = _texts(now - result)
    returning = statements(result - now)
    for text in written - _texts(now):
        raise Refusal(f"the line {quoted(text)} has been changed since")
    for text in written - going:
        raise Refusal(f"{quoted(text)} has been changed since, or later text stands under it")
    for text in going - written:
        raise Refusal(f"it would change the meaning of {quoted(text)}")
    if removed and removed <= now - after:
        raise Refusal(f"{quoted(next(iter(removed)).text)} has been added again since")
    for fact in (removed - returning) + (returning - removed):
        raise Refusal(f"{quoted(fact.text)} cannot go back under what it stood under")
    lost_frames = _texts(now, frames=True) - _texts(result, frames=True)
    for text in lost_frames - _texts(after - before, frames=True):
        raise Refusal(f"it would remove {quoted(text)}")


def check_entries(before: list[Memory], after: list[Memory], now: list[Memory], result: list[Memory]) -> None:
    """The same, as recall reads the file. An entry goes whole, returns whole, or reads as it did."""
    old, ours, present, left = map(_entries, (before, after, now, result))
    touched = {entry.identity for entry in (old - ours) + (ours - old)}
    for entry in present - left:
        if entry.identity not in touched:
            raise Refusal(f"it would change the entry {quoted(entry.identity)}")
    intact = {(entry.identity, entry.body, entry.status) for entry in present}
    for entry in _lacking(ours, old):
        if (entry.identity, entry.body, entry.status) not in intact:
            raise Refusal(f"the entry {quoted(entry.identity)} has been changed since")
    returned = {entry.under_nearest_heading() for entry in left}
    reheaded = [entry for entry in old - ours if (entry.identity, entry.body, "") in intact]
    for entry in _lacking(old, ours) + reheaded:
        if entry.under_nearest_heading() not in returned:
            raise Refusal(f"{quoted(entry.identity)} cannot go back under what it stood under")


class _Entry(Record, kw_only=False):
    identity: str
    body: str
    status: str = ""
    repo: str = ""
    heading: str = ""

    def under_nearest_heading(self) -> _Entry:
        return self.replace(heading=self.heading.rpartition(headings.SEPARATOR)[2])


def _lacking(entries: Iterable[_Entry], others: Iterable[_Entry]) -> list[_Entry]:
    """The entries of which the others have no version."""
    known = {other.identity for other in others}
    return [entry for entry in entries if entry.identity not in known]


def _entries(memories: Iterable[Memory]) -> Counter[_Entry]:
    found: Counter[_Entry] = Counter()
    for memory in memories:
        if memory.traits.is_in_ledger:
            found[_Entry(memory.key, memory.body, memory.status)] += 1
        elif memory.traits.destination != "status":
            found[_Entry(memory.body, memory.body, repo=memory.repo, heading=memory.heading)] += 1
        else:  # every write refreshes a topic's heading and the `Last updated` line
            body = "\n".join(line for line in memory.body.split("\n") if not live.UPDATED.match(line))
            found[_Entry(body, body, repo=memory.repo)] += 1
    return found


# Settings and records


def of_json(text: str) -> Facts:
    return Counter([*_settings(values.read_json(text)), *_comments(json_comments.comments(text))])


def of_toml(text: str) -> Facts:
    return Counter([*_settings(values.read_toml(text)), *_comments(toml_text.comments(text))])


def _comments(comments: Iterable[str]) -> Iterator[Fact]:
    return (Fact(" ".join(comment.split()), is_frame=True) for comment in comments)


def _settings(value: Any, path: tuple[str, ...] = ()) -> Iterator[Fact]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _settings(inner, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield Fact(f"{'.'.join(path)} has {values.canonical(item)}", path)
    else:
        yield Fact(f"{'.'.join(path)} = {values.canonical(value)}", path)


def of_records(lines: Sequence[str]) -> Facts:
    found: Facts = Counter()
    records = mem_jsonl.records(lines)
    for key, (_, record) in records.items():
        fields = {name: value for name, value in record.items() if name not in (*RECORD_STAMPS, "content")}
        found.update(_settings(fields, (key,)))
        for fact in of_markdown(record["content"]).elements():
            found[fact.replace(text=f"{key}: {fact.text}")] += 1
    taken = {n for n, _ in records.values()}
    found.update(Fact(line.strip()) for n, line in enumerate(lines) if n not in taken and line.strip())
    return found


# Markdown


def of_markdown(text: str, is_status: bool = False) -> Facts:
    lines = Document(text).lines
    header = frontmatter.parse(lines)
    found = Counter(Fact(f"{key}: {header.text(key)}", ("---",)) for key in header.fields if key != "modified")
    reader = _Reader([""] * header.end + lines[header.end :], is_status)
    reader.read()
    marked = Outline(lines).marked
    for n, line in enumerate(reader.lines):
        if line.strip():
            under = (header.text("paths"), str(marked[n]), *reader.under[n])
            found[Fact(line.strip(), under, n in reader.frames)] += 1
    return found


class _Reader:
    """Works out what governs each line, from the parser's stream of blocks."""

    def __init__(self, lines: list[str], is_status: bool) -> None:
        self.lines = lines
        self.under: list[tuple[str, ...]] = [()] * len(lines)
        self.frames: set[int] = set()
        self._is_status = is_status
        self._headings: list[tuple[int, str]] = []
        self._bold_title = self._lead_in = ""
        self._seen_title = self._in_title = False

    def read(self) -> None:
        from markdown_it import MarkdownIt

        parser = MarkdownIt("commonmark").enable("table").disable("inline")
        source = "\n".join(line.replace("\N{NO-BREAK SPACE}", " ") for line in self.lines)
        for token in parser.parse(source):
            if not token.map or token.type == "inline":
                continue
            start, end = token.map
            if token.type == "heading_open" and not token.level:
                self._heading(int(token.tag[1]), start, end)
            elif not token.level:
                self._block(token.type, start, end)
            if token.type in ("list_item_open", "table_open", "fence") or (token.type, token.level) == PARAGRAPH:
                self._put_under(self.lines[start].strip(), start + 1, end)
            if token.type == "table_open":
                self.frames.update((start, start + 1))
            elif token.type == "fence":
                self.frames.update((start, end - 1))

    def _put_under(self, text: str, start: int, end: int) -> None:
        for n in range(start, end):
            self.under[n] += (text,)

    def _heading(self, level: int, start: int, end: int) -> None:
        topic = live.TOPIC.fullmatch(self.lines[start].strip())
        if topic and self._is_status:  # its date and state are those of its latest line
            self.lines[start] = topic[1]
        text = self.lines[start].strip()
        if self._in_title:  # a file's title governs only the lines right below it
            self._headings.clear()
        self._in_title = level == 1 and not self._seen_title and not headings.changes_meaning(text)
        self._seen_title |= level == 1
        self._headings = [each for each in self._headings if each[0] < level] + [(level, text)]
        self._bold_title = self._lead_in = ""
        self.frames.update(range(start, end))

    def _block(self, kind: str, start: int, end: int) -> None:
        first = self.lines[start].strip()
        last = self.lines[end - 1].strip()
        if self._is_status and live.UPDATED.match(first):
            self.lines[start] = ""
            if end == start + 1:
                return
        if live.REPO_TAG.match(first) and self._headings:
            self._headings.append((self._headings[-1][0], first))
            self._in_title = False
            self.frames.add(start)
        is_paragraph = kind == "paragraph_open"
        if is_paragraph and headings.is_bold_title(first):
            self._bold_title = self._lead_in = ""
        elif is_paragraph and not headings.announces(self._lead_in):
            self._lead_in = ""
        governing = (*(text for _, text in self._headings), self._bold_title, self._lead_in)
        self.under[start:end] = [tuple(filter(None, governing))] * (end - start)
        if not is_paragraph:
            return
        self._lead_in = last
        if headings.is_bold_title(first):
            self._bold_title = first
        if end == start + 1 and (headings.is_bold_title(first) or headings.announces(first)):
            self.frames.add(start)
