"""Reading guards.json in spite of slips. Each guard is read on its own, and holds as far as it can be understood."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from plainbrain.core.config import decoding
from plainbrain.guards.guard import ACTIONS, VERSION, Guard, pattern_error

Fields = list[tuple[str, Any]]  # not a dict, which would hide a field that is given twice

OPENING = re.compile(r"""\{(?=\s*["']?\w+["']?\s*:)(?!\s*"(?:version|guards)")""")
LOOSE_FIELD = re.compile(r"""["']?(\w+)["']?\s*:\s*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\w+)""")
REPO_KEY = re.compile(r"[a-z0-9-]+-[0-9a-f]{8}")
DEFAULTS = Guard().as_dict()
MOST_SLIPS = 20
MOST_GUARDS = 5000


def read(data: bytes, last_good: list[Guard]) -> tuple[list[Guard], list[str]]:
    """The guards that hold, and each thing that is wrong, in words that follow the file's name."""
    text, undecodable = decoding.decode(data)
    if not text.strip() and not last_good:
        return [], []
    slips = []
    if undecodable:
        slips.append(f", line {undecodable}: This is not UTF-8. Save the file as UTF-8.")
    entries = _entries(text)
    frame = _frame_error(text, len(entries))
    if frame:
        slips.append(f"{frame} Until then the guards that can be read hold, and so do the last good ones.")
    found = []
    for line, fields in entries:
        usable = _understood(fields)
        found += usable
        problem = _guard_error(fields)
        if problem and len(slips) < MOST_SLIPS:
            was_good = any(guard.id == dict(fields).get("id") for guard in last_good)
            effect = _effect(usable, was_good)
            slips.append(f", line {line}: {problem} Edit the line. Until then this guard {effect}.")
    if slips:
        found += [guard for guard in last_good if guard not in found]
    return found, slips


def _entries(text: str) -> list[tuple[int, Fields]]:
    """The line and fields of each guard."""
    decoder = json.JSONDecoder(object_pairs_hook=list)
    found: list[tuple[int, Fields]] = []
    line = 1
    counted = 0
    opening = OPENING.search(text)
    while opening and len(found) < MOST_GUARDS:
        start = opening.start()
        line += text.count("\n", counted, start)
        counted = start
        try:
            fields, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            following = OPENING.search(text, start + 1)
            end = following.start() if following else len(text)
            fields = [(name, _loose_value(value)) for name, value in LOOSE_FIELD.findall(text[start:end][:10_000])]
        found.append((line, fields))
        opening = OPENING.search(text, end)
    return found


def _loose_value(written: str) -> Any:
    with suppress(ValueError):
        return json.loads(written)
    return written.strip("\"'")


def _frame_error(text: str, count: int) -> str:
    """What is wrong with the file apart from its guards, in words that follow its name."""
    try:
        stored = json.loads(text)
    except json.JSONDecodeError as error:
        return f", line {error.lineno}: This is not valid JSON ({error.msg}). Mend it there or just before."
    except (ValueError, RecursionError):
        stored = None
    if isinstance(stored, dict) and type(stored.get("version")) is int and stored["version"] > VERSION:
        return " was written by a newer Plainbrain. Upgrade this one."
    if isinstance(stored, dict) and stored.get("version") == VERSION:
        guards = stored.get("guards")
        if isinstance(guards, list) and len(guards) == count:
            return ""
    return f', line 1: Write it as {{"version": {VERSION}, "guards": [...]}}, with one object for each guard.'


def _guard_error(fields: Fields) -> str:
    seen = set()
    for name, value in fields:
        if name not in DEFAULTS:
            return f"A guard has no field '{name[:40]}'. Its fields are: {', '.join(DEFAULTS)}."
        if name in seen:
            return f"'{name}' is given twice."
        if name == "reads" and not isinstance(value, bool):
            return "'reads' must be true or false."
        if name != "reads" and not isinstance(value, str):
            return f"'{name}' must be text in quotes."
        seen.add(name)
    guard = Guard(**dict(fields))
    if guard.action not in ACTIONS:
        return "'action' must be ask or deny."
    if bool(guard.command.strip()) == bool(guard.path):
        return "A guard needs either a 'command' or a 'path'."
    if not guard.path.isprintable():
        return "The path holds a control character. Write its folders with `/`."
    if guard.repo and not REPO_KEY.fullmatch(guard.repo):
        return "'repo' must be as `brain guard add` wrote it, or empty for every repo."
    return pattern_error(guard.command)


def _understood(fields: Fields) -> list[Guard]:
    """The guards that an entry stands for. Where it is unclear, the stricter reading wins."""
    if not _guard_error(fields):
        return [Guard(**dict(fields))]
    texts: Fields = [(name.lower(), value) for name, value in fields if isinstance(value, str)]
    guard = Guard(**{name: value for name, value in texts if name in ("id", "rule", "created")})
    for name, value in texts:
        if name == "repo" and REPO_KEY.fullmatch(value):
            guard.repo = value
        if name not in ("rule", "command", "path") and value.strip().lower() == "deny":
            guard.action = "deny"
    reads = any(name.lower().startswith("read") and value is not False for name, value in fields)
    found = []
    for name, value in texts:
        if name == "command" and value.strip() and not pattern_error(value):
            found.append(guard.replace(command=value))
        if name == "path" and value and value.isprintable():
            found.append(guard.replace(path=value, reads=reads))
    return found


def _effect(usable: list[Guard], was_good: bool) -> str:
    if was_good:
        return "holds as it last was"
    if not usable:
        return "does not hold"
    if usable[0].action == "deny":
        return "denies"
    return "asks"
