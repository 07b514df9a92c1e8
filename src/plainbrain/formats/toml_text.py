"""Adding to a TOML file and taking things out again, so that every other byte stays as it is."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

Path = Sequence[str]

STRING_OR_COMMENT = re.compile(
    r'''(?s)"""(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#[^\r\n]*'''
)


def get(values: Mapping[str, Any], path: Path) -> Any:
    found: Any = values
    for key in path:
        found = found.get(key) if isinstance(found, Mapping) else None
    return found


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def add_table(text: str, path: Path, values: Mapping[str, Any]) -> str:
    """Append a table, whose keys may be dotted. ValueError if the file's layout leaves no room for it."""
    newline = _newline(text)
    lines = [f"[{'.'.join(path)}]", *(f"{key} = {tomlkit.item(value).as_string()}" for key, value in values.items())]
    table = newline.join(lines)
    if not text:
        new = table + newline
    else:  # a file that has no final newline is given none
        new = text + (f"{newline}{table}{newline}" if text.endswith("\n") else f"{newline}{newline}{table}")
    tomllib.loads(new)
    return new


def set_values(text: str, path: Path, values: Mapping[str, Any]) -> str:
    """Change these keys of a table that exists, however it is written."""
    document = tomlkit.parse(text)
    for key, value in values.items():
        if get(document, (*path, key)) != value:
            get(document, path)[key] = value
    return document.as_string()


def header(line: str) -> list[str] | None:
    """The path that a `[table]` line names."""
    if not line.lstrip().startswith("["):
        return None
    try:
        found, path = tomllib.loads(line), []
    except ValueError:
        return None
    while isinstance(found, dict) and found:
        ((key, found),) = found.items()
        path.append(key)
    return path


def _without(values: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Less what is at `path`, and less the tables above it that are then empty."""
    kept = {key: value for key, value in values.items() if key != path[0]}
    inner = _without(values[path[0]], path[1:]) if path[1:] and path[0] in values else None
    return {**kept, path[0]: inner} if inner else kept


def remove_table(text: str, path: Path) -> str:
    """Take out a table and those within it, with the blank line above each. Comments on lines of their own stay."""
    kept: list[str] = []
    waiting: list[str] = []  # blank lines, which are the table's own only if more of it follows
    inside = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        named = header(line)
        if named is not None:
            inside = named[: len(path)] == list(path)
            kept, waiting = kept + waiting if waiting else kept, []
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or line.lstrip().startswith("#"):
            kept += [*waiting, line]
        waiting = [*waiting, line] if inside and not line.strip() else []
    new = "".join(kept + waiting)
    new = new if text.endswith("\n") else new.removesuffix("\n").removesuffix("\r")
    try:
        left = tomllib.loads(new)
        if get(left, path) is None and _without(left, path) == _without(tomllib.loads(text), path):
            return new
    except ValueError:
        pass
    document = tomlkit.parse(text)  # it is written inline or with dotted keys, or a string looks like a header
    del get(document, path[:-1])[path[-1]]
    return document.as_string()


def comments(text: str) -> list[str]:
    return [found for found in STRING_OR_COMMENT.findall(text) if found[0] == "#"]


def _holder(document: Any, path: Sequence[str | int]) -> Any:
    for step in path[:-1]:
        document = document[step]
    return document


def _with_own_newlines(new: str, old: str) -> str:
    """tomlkit ends the lines that it adds with a plain newline."""
    if old.count("\r\n") == old.count("\n") > 0:
        return re.sub(r"\r?\n", "\r\n", new)
    return new


def put(text: str, path: Sequence[str | int], value: Any) -> str:
    """Set a key of a table, or insert an item in an array."""
    document = tomlkit.parse(text)
    if isinstance(path[-1], int):
        _holder(document, path).insert(path[-1], value)
    else:
        _holder(document, path)[path[-1]] = value
    return _with_own_newlines(document.as_string(), text)


def remove(text: str, path: Sequence[str | int]) -> str:
    """Take out a key, a table or an item of an array."""
    document = tomlkit.parse(text)
    holder = _holder(document, path)
    if isinstance(holder[path[-1]], dict) and isinstance(path[-1], str):
        return remove_table(text, [str(step) for step in path])
    del holder[path[-1]]
    return _with_own_newlines(document.as_string(), text)
