"""Writing ledger entries. Whatever a value holds, it stays a value."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from plainbrain.formats.document import Document
from plainbrain.formats.entries import inline
from plainbrain.formats.ledger.grammar import FIELD, Entry, Kind, header, key
from plainbrain.formats.outline import indent_of
from plainbrain.text.fences import change_prose, in_code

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
NEW_LOG = """\
# {title}

> {preamble}
> Entries are only ever added, oldest first. Only status lines change.

**Last verified:** {today}

---

<!-- The shape of an entry:

```md
## {prefix}-NNN — Title

{fields}
```
-->
"""


def escaped(text: str) -> list[str]:
    """Text as lines of which none is a heading, field, rule, comment, merge marker or open fence."""
    lines = [line.rstrip() for line in text.strip().splitlines()]
    for n, is_code in enumerate(in_code(lines)):
        if is_code:
            continue
        line = change_prose(lines[n], lambda prose: prose.replace("<!--", "&lt;!--").replace("-->", "--&gt;"))
        if STRUCTURE.match(line.lstrip()):
            line = f"{indent_of(line)}\\{line.lstrip()}"
        lines[n] = line
    return lines


def unescaped(text: str) -> str:
    """The reverse of `escaped`."""

    def without_backslash(line: re.Match[str]) -> str:
        indent, rest = line.groups()
        return indent + rest if STRUCTURE.match(rest) else line[0]

    text = re.sub(r"(?m)^([ \t]*)\\(.*)", without_backslash, text)
    return text.replace("&lt;!--", "<!--").replace("--&gt;", "-->")


def field_lines(kind: Kind, fields: Fields, remark: str = "") -> list[str]:
    """The lines of the fields that have a value, in the grammar's order. Labels that it lacks come last."""
    known = {key(label): label for label in kind.labels}
    given = {key(label): value for label, value in fields.items() if value}
    lines: list[str] = []
    after_block = False
    for name in sorted(given, key=lambda name: [*known, name].index(name)):
        value = given[name]
        label = f"**{known.get(name, name.capitalize())}{remark}:**"
        text = _value_lines(value)
        is_block = name in BLOCKS or len(text) != 1 or not isinstance(value, str)
        if is_block or after_block:
            lines.append("")
        if is_block:
            lines += [label, *text]
        else:
            lines.append(f"{label} {text[0]}")
        after_block = is_block
    return lines


def _value_lines(value: str | Sequence[str]) -> list[str]:
    if isinstance(value, str):
        return escaped(value)
    return [f"- {inline(item)}" for item in value]


def entry_lines(kind: Kind, id: str, title: str, fields: Fields, level: int = 2) -> list[str]:
    lines = field_lines(kind, fields)
    if lines[:1] != [""]:
        lines.insert(0, "")
    return [f"{'#' * level} {id} — {inline(title)}", *lines]


def new_log(kind: Kind, today: str) -> str:
    return NEW_LOG.format(
        title=kind.file.removesuffix(".md").capitalize(),
        preamble=PREAMBLES[kind.file],
        today=today,
        prefix=kind.prefix,
        fields="\n".join(f"**{label}:** ..." for label in kind.labels),
    )


def set_field(document: Document, entry: Entry, label: str, value: str) -> None:
    """Replace the one line that holds a short field, or add that line if the entry lacks it."""
    line = f"**{label}:** {inline(value)}"
    at = entry.lines.get(key(label))
    if at is None:
        below = entry.lines.get("status", entry.end - 1)
        document.insert(below + 1, [line])
        return
    is_label_alone = re.fullmatch(rf"(?:{FIELD})\s*", document.lines[at])
    if is_label_alone and entry.fields[key(label)]:  # the value stands on a line of its own
        at = next(n for n in range(at + 1, entry.end) if document.lines[n].strip())
        line = inline(value)
    document.splice(at, at + 1, [line])


def fill(document: Document, entry: Entry, fields: Fields, running: bool = False) -> None:
    """Write the fields that the entry lacks, has empty, or has as running tallies. Nobody else's words change."""
    order = [key(label) for label in (*entry.kind.labels, *fields)]
    given = {key(label): value for label, value in fields.items()}
    spans: dict[str, tuple[int, int]] = {}  # the lines that each field takes the place of
    for name in given.keys() & entry.lines.keys():
        is_running = f"{RUNNING}:**" in document.lines[entry.lines[name]]
        if is_running or (given[name] and not entry.fields[name]):
            spans[name] = _tally_span(document.lines, entry, name)
    for name in given.keys() - entry.lines.keys():
        later = [start for other, (start, _) in spans.items() if order.index(other) > order.index(name)]
        at = min(later, default=entry.end)
        spans[name] = (at, at)
    remark = RUNNING if running else ""
    for name in sorted(spans, key=lambda name: (spans[name], order.index(name)), reverse=True):
        new = field_lines(entry.kind, {name: given[name]}, remark)
        if new and new[0]:
            new.insert(0, "")
        document.splice(*spans[name], new)


def _tally_span(lines: Sequence[str], entry: Entry, name: str) -> tuple[int, int]:
    """The lines of a field's label, of the tally below it, and of any blank line above it."""
    start = entry.lines[name]
    end = start + 1
    while end < entry.end and TALLY.fullmatch(lines[end].rstrip()):
        end += 1
    if not lines[start - 1].strip():
        start -= 1
    return start, end


def set_header_field(document: Document, label: str, value: str) -> None:
    """Replace or add the line of a field above a file's first section."""
    line = f"**{label}:** {inline(value)}"
    _, where = header(document.lines)
    at = where.get(key(label))
    if at is None:
        document.insert_block(min(1, len(document.lines)), [line])
    else:
        document.splice(at, at + 1, [line])
