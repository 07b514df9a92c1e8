"""Writing ledger entries. Whatever a value holds, it stays a value."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from plainbrain.formats.document import Document
from plainbrain.formats.entries import inline
from plainbrain.formats.ledger.grammar import FIELD, Entry, Kind, header, key, roles
from plainbrain.text.fences import outside_code

Fields = Mapping[str, str | Sequence[str]]  # by label, in any letter case; a list becomes bullets

STRUCTURE = re.compile(rf"#{{1,6}}(?:\s|$)|```|~~~|[-=]+$|[<|>]{{7}} |{FIELD}")
# These stand under their label, with a blank line above. All others follow it on its line.
BLOCKS = frozenset(
    "context; decision; alternatives considered; consequences; summary; deferred because; revisit when; symptom; "  # noqa: SIM905
    "root cause; fix; fix / workaround; still applies if; trigger to re-check; alternatives under consideration; "
    "decisions made; backlog added; conventions added/amended; sub-agents invoked; files touched; open threads; "
    "abandoned because; related; evidence; how to apply".split("; ")
)
# An open session's tallies carry this after their label, which tells them from what somebody wrote by hand.
RUNNING = " (so far)"
TALLY = re.compile(r"- (?:`.+` \((?:created|modified|deleted)\)|.+ × \d+|and \d+ more)|(?:[A-Z]+-\d+(?:, |$))+")
PREAMBLES = {
    "conventions.md": "Standing rules. To change one, add a rule that supersedes it.",
    "decisions.md": "What was chosen, why, and what was turned down. To reverse one, add one that supersedes it.",
    "backlog.md": "Work that was put off, with the reason and the time to look again.",
    "gotchas.md": "Surprises that cost time, with their causes and fixes.",
    "questions.md": "What is still undecided. A decision that resolves a question closes it.",
    "sessions.md": "The goal of each working session, and what came of it.",
}


def escaped(text: str) -> list[str]:
    """Text as lines of which none is a heading, field, rule, comment, merge marker or open fence."""
    lines = [line.rstrip() for line in text.strip().splitlines()]
    code = roles([line.replace("<!--", "&lt;!--") for line in lines])
    for n, line in enumerate(lines):
        if code[n] != "code":
            parts = outside_code(line)
            parts[::2] = [part.replace("<!--", "&lt;!--").replace("-->", "--&gt;") for part in parts[::2]]
            bare = (line := "".join(parts)).lstrip()
            lines[n] = f"{line[: len(line) - len(bare)]}\\{bare}" if STRUCTURE.match(bare) else line
    return lines


def unescaped(text: str) -> str:
    text = re.sub(r"(?m)^([ \t]*)\\(.*)", lambda m: m[1] + m[2] if STRUCTURE.match(m[2]) else m[0], text)
    return text.replace("&lt;!--", "<!--").replace("--&gt;", "-->")


def field_lines(kind: Kind, fields: Fields, remark: str = "") -> list[str]:
    """Those that have a value, in the grammar's order. Labels that it lacks come last."""
    known = {key(label): label for label in kind.labels}
    given = {key(label): value for label, value in fields.items() if value}
    lines: list[str] = []
    after_block = False
    for name in sorted(given, key=lambda name: [*known, name].index(name)):
        value, label = given[name], f"**{known.get(name, name.capitalize())}{remark}:**"
        text = escaped(value) if isinstance(value, str) else [f"- {inline(item)}" for item in value]
        block = name in BLOCKS or len(text) != 1 or not isinstance(value, str)
        lines += [""] * (block or after_block) + ([label, *text] if block else [f"{label} {text[0]}"])
        after_block = block
    return lines


def entry_lines(kind: Kind, id: str, title: str, fields: Fields, level: int = 2) -> list[str]:
    lines = field_lines(kind, fields)
    return [f"{'#' * level} {id} — {inline(title)}", *([""] if lines[:1] != [""] else []), *lines]


def new_log(kind: Kind, today: str) -> str:
    sample = [f"**{label}:** ..." for label in kind.labels]
    lines = [
        *(f"# {kind.file.removesuffix('.md').capitalize()}", ""),
        *(f"> {PREAMBLES[kind.file]}", "> Entries are only ever added, oldest first. Only status lines change.", ""),
        *(f"**Last verified:** {today}", "", "---", ""),
        *("<!-- The shape of an entry:", "", "```md", f"## {kind.prefix}-NNN — Title", "", *sample, "```", "-->"),
    ]
    return "\n".join(lines) + "\n"


def set_field(document: Document, entry: Entry, label: str, value: str) -> None:
    """Replace the one line that holds a short field, or add that line if the entry lacks it."""
    line = f"**{label}:** {inline(value)}"
    if (at := entry.lines.get(key(label))) is None:
        below = entry.lines.get("status", entry.end - 1)
        document.insert(below + 1, [line])
        return
    bare = re.fullmatch(rf"(?:{FIELD})\s*", document.lines[at])
    if bare and entry.fields[key(label)]:  # the value stands on a line of its own
        at, line = next(n for n in range(at + 1, entry.end) if document.lines[n].strip()), inline(value)
    document.splice(at, at + 1, [line])


def fill(document: Document, entry: Entry, fields: Fields, running: bool = False) -> None:
    """Write the fields that the entry lacks, has empty, or has as running tallies. Nobody else's words change."""
    lines, order = document.lines, [*map(key, entry.kind.labels), *map(key, fields)]
    given = {key(label): value for label, value in fields.items()}
    spans: dict[str, tuple[int, int]] = {}
    for name in given.keys() & entry.lines.keys():
        start = entry.lines[name]
        if f"{RUNNING}:**" in lines[start] or (given[name] and not entry.fields[name]):
            end = next((n for n in range(start + 1, entry.end) if not TALLY.fullmatch(lines[n].rstrip())), entry.end)
            spans[name] = start - (not lines[start - 1].strip()), end
    for name in given.keys() - entry.lines.keys():
        later = (start for other, (start, _) in spans.items() if order.index(other) > order.index(name))
        spans[name] = (at := min(later, default=entry.end)), at
    for name in sorted(spans, key=lambda name: (spans[name], order.index(name)), reverse=True):
        new = field_lines(entry.kind, {name: given[name]}, RUNNING if running else "")
        document.splice(*spans[name], ["", *new] if any(new[:1]) else new)


def set_header_field(document: Document, label: str, value: str) -> None:
    """The same, for a field above a file's first section."""
    line, where = f"**{label}:** {inline(value)}", header(document.lines)[1]
    if (at := where.get(key(label))) is None:
        document.insert_block(min(1, len(document.lines)), [line])
    else:
        document.splice(at, at + 1, [line])
