"""`mem.jsonl`: one memory to a line, as a JSON object.

Lines arrive unscrubbed, since taking a span out of JSON could break it. Each value is scrubbed once it is decoded.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from plainbrain.core.folders import fingerprint
from plainbrain.core.memory import Memory, Problem
from plainbrain.core.scrub import scrub
from plainbrain.formats.note import OWN_KEYS
from plainbrain.formats.outline import wikilinks
from plainbrain.text.dates import iso_date
from plainbrain.text.phrasing import one_line, shorten

NAME = "mem.jsonl"
VERSION = 1  # written as `plainbrain`, which also tells our records from others'
GLOBAL = "global"
KNOWN_KEYS = {*OWN_KEYS, "id", "topic", "content", "updated", "project"} - {"name"}
FOREIGN = "is not a memory: it needs a `content`, and a `topic` or a `mem_` id"

Fields = dict[str, Any]

_DECODER = json.JSONDecoder(strict=False)  # people type tabs into strings
_PADDING = " \t\ufeff"  # joining two files leaves a byte-order mark inside
_BETWEEN = re.compile(r"[\s,:]*")


def _decode(line: str) -> Fields | str:
    """The record on this line, with its keys in lower case; or why there is none."""
    try:
        value = _DECODER.decode(line.strip(_PADDING))
    except json.JSONDecodeError as error:
        return f"is not one whole JSON object ({error.msg.removesuffix(' at').lower()} at column {error.colno})"
    except (ValueError, RecursionError):
        return "is nested too deeply, or holds a number that is too long"
    if isinstance(value, list) and any(
        isinstance(item, dict) and "content" in item and "topic" in item for item in value
    ):
        return "is a JSON list; put each memory on a line of its own, with no brackets or commas between them"
    record = {key.strip().lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    titled = isinstance(record.get("topic"), str) or str(record.get("id")).lower().startswith("mem_")
    return record if titled and isinstance(record.get("content"), str) else FOREIGN


def _decoded(lines: Sequence[str]) -> Iterator[tuple[int, Fields | str]]:
    return ((n, _decode(line)) for n, line in enumerate(lines) if line.strip(_PADDING))


def records(lines: Sequence[str]) -> dict[str, tuple[int, Fields]]:
    """Each record as it is written, with the index of its line, by key: its id, unless that is missing or taken."""
    found: dict[str, tuple[int, Fields]] = {}
    seen: dict[str, int] = {}
    for n, record in _decoded(lines):
        if isinstance(record, dict):
            key = _text(record.get("id")).strip()
            if not re.fullmatch(r"mem_[\da-f]{8}", key) and (
                not re.fullmatch(r"[\w.~-]{1,64}", key) or scrub(key, identifiers=False).text != key
            ):
                key = new_id(key or _text([record.get("topic"), record["content"]]))
            first = key
            while key in found:
                seen[first] = seen.get(first, 1) + 1
                key = f"{first}~{seen[first]}"
            found[key] = n, record
    return found


def problems(path: str, lines: Sequence[str]) -> Iterator[Problem]:
    """The lines that hold no record, and the dates that are ignored. No line is quoted, as it may hold a secret."""
    for n, record in () if is_foreign(lines) else _decoded(lines):
        if isinstance(record, str):
            yield Problem(path=path, line=n + 1, check="record", message=f"a line {record}")
            continue
        for key in ("created", "updated"):
            if (date := _text(record.get(key)).strip()) and not iso_date(date):
                message = f"the date in `{key}` is unclear, so it is ignored; write it as YYYY-MM-DD"
                yield Problem(path=path, line=n + 1, check="date", message=message, severity="warning")


def is_foreign(lines: Sequence[str]) -> bool:
    """Whether the file is that of another program which uses the same name."""
    other = False
    for _, record in _decoded(lines):
        if isinstance(record, dict):
            return False
        other |= record == FOREIGN
    return other


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode("utf-8", "replace").decode().replace("\r\n", "\n").replace("\0", "")


def tags_of(record: Fields) -> list[str]:
    tags = record.get("tags")
    items = tags if isinstance(tags, list) else _text(tags).split(",")
    return [tag for item in items if (tag := one_line(_text(item)))]


def read(lines: Sequence[str]) -> list[Memory]:
    @cache  # most values, such as dates and categories, come up again and again
    def clean(text: str) -> str:
        return scrub(text, identifiers=False).text.strip()

    def memory(key: str, n: int, record: Fields) -> Memory:
        def value(name: str) -> str:
            return one_line(clean(_text(record.get(name))))

        body = clean(_text(record["content"]))
        # A field's name can be all that shows its value to be a secret.
        labelled = (clean(f"{_text(k)}: {_text(v)}").partition(":") for k, v in record.items() if k not in KNOWN_KEYS)
        return Memory(
            key=key,
            line=n + 1,
            end_line=n + 1,
            form="record",
            name=value("topic") or key,
            description=value("description") or summary(body) or value("topic"),
            body=body,
            type=value("type").lower() or "reference",
            status=value("status").lower() or "active",
            source=value("source").lower(),
            repo="" if value("project").lower() == GLOBAL else value("project"),
            priority=value("priority").lower() or "normal",
            category=value("category").lower(),
            tags=tuple(filter(None, map(clean, tags_of(record)))),
            links=wikilinks(body),
            created=iso_date(value("created")),
            modified=iso_date(value("modified") or value("updated") or value("created")),
            fields={name: text.strip() for name, _, text in labelled if name},
        )

    found = (memory(key, n, record) for key, (n, record) in records(lines).items())
    return [each for each in found if each.description]


def summary(content: str) -> str:
    """The description of a record that gives none."""
    return shorten(content.partition("\n\n")[0], 200)


def new_id(seed: str) -> str:
    return f"mem_{fingerprint(seed)[:8]}"


def render(value: Any) -> str:
    """JSON on one line, also to a reader that breaks lines at Unicode's separators."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _members(line: str) -> list[tuple[str, int, int, int]]:
    """Each key, with where it starts, where its value starts and where that ends."""

    def skip(at: int) -> int:
        found = _BETWEEN.match(line, at)
        return found.end() if found else at

    members, start = [], skip(line.index("{") + 1)
    while line[start] != "}":
        key, end = _DECODER.raw_decode(line, start)
        value = skip(end)
        end = _DECODER.raw_decode(line, value)[1]
        members.append((key.strip().lower(), start, value, end))
        start = skip(end)
    return members


def updated(line: str, changes: Mapping[str, Any]) -> str:
    """A record's line with these keys set, or dropped where the value is None. Every other byte stays."""
    for key, new in changes.items():
        members = _members(line)
        n = max((n for n, member in enumerate(members) if member[0] == key.lower()), default=-1)
        _, start, value, end = members[n]
        if n >= 0 and new is None:
            start, end = (members[n - 1][3], end) if n else (start, members[1][1])
            line = line[:start] + line[end:]
        elif n >= 0 and _DECODER.raw_decode(line, value)[0] != new:
            line = line[:value] + render(new) + line[end:]
        elif n < 0 and new is not None:
            gap = " " if line[value - 1] == " " else ""
            line = f"{line[:end]},{gap}{render(key)}:{gap}{render(new)}{line[end:]}"
    return line
