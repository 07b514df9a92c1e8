"""The ledger's kinds of entry, and finding entries among a log's lines. Light."""

from __future__ import annotations

import re
from itertools import pairwise

from plainbrain.core.record import Record
from plainbrain.text.date_words import ISO_DAY
from plainbrain.text.fences import Fences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

ID = r"(?i)\b(DEC|BL|GC|GD|[CSGQ])-(\d{1,9})\b"
FIELD = r"\*\*([^*]{1,120})(?::\*\*|\*\*:|\*\*(?= \())|(?i:(supersedes|resolves):(?= *[a-z]{1,3}-\d))"
CONFLICT_MARKS = ("<<<<<<< ", "||||||| ", ">>>>>>> ")  # git's, besides the row of equals signs between the sides
OTHER_DATE = r"\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[ .-]\w{1,9}[ .-]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})\b"
# The first word of a status line that takes an entry out of force, and what a Memory calls that.
ENDED = {
    **dict.fromkeys(("done", "achieved", "resolved", "closed", "completed", "shipped"), "done"),
    **dict.fromkeys(("dropped", "abandoned", "withdrawn", "rejected"), "withdrawn"),
    **dict.fromkeys(("obsolete", "archived"), "archived"),
    **{word: word for word in ("superseded", "corrected", "merged")},
}


class Kind(Record):
    name: str
    prefix: str
    file: str
    labels: tuple[str, ...]  # in the order that they are written
    main: str  # the label of the entry's statement
    date: str = "Date"
    session: str = ""
    statuses: tuple[str, ...] = ("active", "withdrawn")  # a new entry has the first


def _labels(text: str) -> tuple[str, ...]:
    return tuple(text.split("; "))


KINDS = {
    kind.prefix: kind
    for kind in (
        Kind(
            name="convention",
            prefix="C",
            file="conventions.md",
            labels=_labels("Supersedes; Rule; Why; Enforcement; Added"),
            main="Rule",
            date="Added",
        ),
        Kind(
            name="decision",
            prefix="DEC",
            file="decisions.md",
            labels=_labels(
                "Date; Session; Status; Supersedes; Resolves; Context; Decision; Alternatives considered; Consequences"
            ),
            main="Decision",
            session="Session",
        ),
        Kind(
            name="backlog",
            prefix="BL",
            file="backlog.md",
            labels=_labels(
                "Date; Source session; Status; Supersedes; Summary; Deferred because; Revisit when; Related"
            ),
            main="Summary",
            session="Source session",
            statuses=("open", "in-progress", "done", "dropped"),
        ),
        Kind(
            name="gotcha",
            prefix="G",
            file="gotchas.md",
            labels=_labels(
                "Date; Discovered in session; Status; Supersedes; Surface; Symptom; Root cause; Fix; "
                "Still applies if; Related"
            ),
            main="Symptom",
            session="Discovered in session",
            statuses=("active", "obsolete"),
        ),
        Kind(
            name="question",
            prefix="Q",
            file="questions.md",
            labels=_labels(
                "Date opened; Opened in session; Status; Supersedes; Owner; Resolves when; Context; "
                "Alternatives under consideration; Related"
            ),
            main="Context",
            date="Date opened",
            session="Opened in session",
            statuses=("open", "abandoned"),
        ),
        Kind(
            name="session",
            prefix="S",
            file="sessions.md",
            labels=_labels(
                "Date; Goal; Status; Started from; Ended at; Supersedes; Superseded by; Summary; Decisions made; "
                "Backlog added; Conventions added/amended; Sub-agents invoked; Files touched; "
                "Open threads (carry into next session); Abandoned because"
            ),
            main="Goal",
            statuses=("in-progress", "achieved", "paused", "abandoned", "superseded"),
        ),
        Kind(
            name="convention",
            prefix="GC",
            file="conventions.md",
            labels=_labels("Date; Status; Supersedes; Scope; Rule; Why; Exceptions; Related"),
            main="Rule",
        ),
        Kind(
            name="decision",
            prefix="GD",
            file="decisions.md",
            labels=_labels(
                "Date; Status; Supersedes; Scope; Context; Decision; Alternatives considered; Consequences; Related"
            ),
            main="Decision",
        ),
    )
}
GLOBAL = ("GC", "GD")
ENDINGS = ("achieved", "paused", "abandoned")  # how the user can close a session


class Entry(Record):
    id: str
    title: str
    start: int  # the heading's line, from 0
    end: int  # the line after its last text
    fields: dict[str, str]  # by `key` of the label; text above the first label is under ""
    lines: dict[str, int]  # where each label stands
    superseded_by: str = ""
    path: str = ""  # of its file, where the reader knows it

    @property
    def kind(self) -> Kind:
        return KINDS[self.id.partition("-")[0]]

    @property
    def number(self) -> int:
        return int(self.id.partition("-")[2])

    @property
    def statement(self) -> str:
        return self.fields.get(key(self.kind.main)) or self.fields.get("") or self.title

    @property
    def date_as_written(self) -> str:
        return self.fields.get(key(self.kind.date)) or self.fields.get("date", "")

    @property
    def date(self) -> str:
        return first_date(self.date_as_written)

    @property
    def word(self) -> str:
        """The first word of its status line."""
        return status_word(self.fields.get("status", "")) or self.kind.statuses[0]

    @property
    def status(self) -> str:
        """Its status in the words that every Memory uses, such as `done` for `achieved`."""
        if self.superseded_by:
            return "superseded"
        return ENDED.get(self.word, self.word)

    @property
    def active(self) -> bool:
        return not self.superseded_by and self.word not in ENDED

    @property
    def is_open(self) -> bool:
        """Active, and not a paused session: that one is closed, though it can still be resumed."""
        return self.active and self.word != "paused"


def key(label: str) -> str:
    """A label in lower case, less any remark in brackets: `open threads`, `allowlist`."""
    return " ".join(label.partition("(")[0].lower().replace("_", " ").split())


def status_word(status: str) -> str:
    found = re.search(r"in[ _-]progress|[a-z]+", status.lower())
    if not found:
        return ""
    return re.sub("[ _]", "-", found[0])


def first_date(text: str) -> str:
    """The first date in a text, as YYYY-MM-DD. Empty if there is none, or it is ambiguous like 01/02/2026."""
    found = re.search(ISO_DAY, text)
    if found:
        return found[0]
    found = re.search(OTHER_DATE, " ".join(text.split()))
    if not found:
        return ""

    from plainbrain.text.dates import iso_date

    return iso_date(found[0])


def id_of(prefix: str, number: int) -> str:
    return f"{prefix.upper()}-{number:03}"


def ids_in(text: str) -> list[str]:
    return list(dict.fromkeys(id_of(prefix, int(number)) for prefix, number in re.findall(ID, text)))


def roles(lines: Sequence[str]) -> list[str]:
    """For each line: text, code or comment. A fence counts before a comment; either is text if it never closes."""
    found = ["text"] * len(lines)
    fences = Fences(lines)
    comment = None  # the line on which a comment that is still open began
    n = 0
    while n < len(lines):
        code_end = fences.end_of(n)
        if code_end:
            found[n:code_end] = ["code"] * (code_end - n)
            n = code_end
            continue
        line = lines[n].strip()
        if comment is None and line.startswith("<!--"):
            comment = n
        if comment == n and "-->" in line:
            if line.endswith("-->"):
                found[n] = "comment"
            comment = None
        elif comment is not None and line.count("-->") > line.count("<!--"):  # more than a comment within it
            found[comment : n + 1] = ["comment"] * (n + 1 - comment)
            comment = None
        n += 1
    return found


def conflict_line(lines: Sequence[str]) -> int:
    """The line, from 1, of the first marker that a git merge has left, else 0."""
    marked = [n for n, line in enumerate(lines) if line.startswith(CONFLICT_MARKS)]
    if not marked:
        return 0
    role = roles(lines)
    return next((n + 1 for n in marked if role[n] == "text"), 0)


def headings(lines: Sequence[str], role: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each heading's line, level and title."""
    for n, line in enumerate(lines):
        if "#" not in line[:4] or role[n] != "text":
            continue
        found = re.match(r" {0,3}(#{1,6})\s(.*)", line)
        if found:
            yield n, len(found[1]), " ".join(found[2].split())


def sections(lines: Sequence[str], role: Sequence[str], level: int = 0) -> Iterator[tuple[str, int, int]]:
    """The title, first line and end of what stands under each heading, or under each of one level."""
    titles = {n: title for n, depth, title in headings(lines, role) if level in (0, depth)}
    for start, end in pairwise([*titles, len(lines)]):
        yield titles[start], start, end


def read_fields(
    lines: Sequence[str], role: Sequence[str], start: int, end: int
) -> tuple[dict[str, str], dict[str, int], int]:
    """The labelled values among these lines, the line of each label, and the line after the last text."""
    values: dict[str, list[str]] = {"": []}
    where: dict[str, int] = {}
    name = ""
    text_end = start
    labelled = re.compile(FIELD)
    for n in range(start, end):
        line = lines[n].rstrip()
        if role[n] == "comment" or (role[n] == "text" and _is_divider(line)):
            continue
        if line:
            text_end = n + 1
        label = labelled.match(line)
        if label and role[n] == "text":
            new_name = key(label[1] or label[2])
            if new_name not in values:  # a label that comes a second time is part of a value
                name = new_name
                values[name] = []
                where[name] = n
                line = line[label.end() :].strip()
        values[name].append(line)
    return {name: "\n".join(value).strip() for name, value in values.items()}, where, text_end


def _is_divider(line: str) -> bool:
    return (len(line) > 2 and not line.strip("-")) or line == "=======" or line.startswith(CONFLICT_MARKS)


def header(lines: Sequence[str]) -> tuple[dict[str, str], dict[str, int]]:
    """The fields above a file's first section, and the line of each."""
    role = roles(lines)
    end = next((n for n, level, _ in headings(lines, role) if level > 1), len(lines))
    fields, where, _ = read_fields(lines, role, 0, end)
    return {name: value.partition("\n\n")[0] for name, value in fields.items() if name}, where


def _entry_spans(lines: Sequence[str], role: Sequence[str]) -> Iterator[tuple[re.Match[str], int, int]]:
    """The id in each entry's heading, that heading's line, and the line of the heading that ends the entry."""
    id = None
    start = entry_level = 0
    for n, level, title in headings(lines, role):
        found = re.match(ID, title) if level > 1 else None
        if id and not found and level > entry_level:  # it is part of the entry's text
            continue
        if id:
            yield id, start, n
        id = found
        start = n
        entry_level = level
    if id:
        yield id, start, len(lines)


def scan(lines: Sequence[str]) -> list[Entry]:
    """Every entry, known by its id wherever it stands."""
    role = roles(lines)
    entries: list[Entry] = []
    earlier: dict[str, Entry] = {}
    for found, start, limit in _entry_spans(lines, role):
        fields, where, end = read_fields(lines, role, start + 1, limit)
        title = found.string[found.end() :].lstrip().lstrip("—–-:").strip()
        entry = Entry(id=id_of(found[1], int(found[2])), title=title, start=start, end=end, fields=fields, lines=where)
        for id in ids_in(fields.get("supersedes", "").partition("\n")[0]):
            if id in earlier:
                earlier[id].superseded_by = entry.id
        earlier[entry.id] = entry
        entries.append(entry)
    return entries
