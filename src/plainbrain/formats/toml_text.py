"""Adding to a TOML file and taking things out again, so that every other byte stays as it is.

tomlkit changes values. Whole tables are added and removed by the line, since tomlkit would put a new table between
a comment and the table that it describes, and would delete such a comment with the table above it.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit

from plainbrain.formats.document import newline_of

Path = Sequence[str]

STRING_OR_COMMENT = re.compile(
    r'''(?s)"""(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#[^\r\n]*'''
)


def get(values: Mapping[str, Any], path: Path) -> Any:
    """The value at `path`, or None."""
    found: Any = values
    for key in path:
        if not isinstance(found, Mapping):
            return None
        found = found.get(key)
    return found


def add_table(text: str, path: Path, values: Mapping[str, Any]) -> str:
    """Append a table, whose keys may be dotted. ValueError if the file's layout leaves no room for it."""
    newline = newline_of(text)
    lines = [f"{key} = {tomlkit.item(value).as_string()}" for key, value in values.items()]
    table = newline.join([f"[{'.'.join(path)}]", *lines])
    if not text:
        new = table + newline
    elif text.endswith("\n"):
        new = text + newline + table + newline
    else:  # a file that has no final newline is given none
        new = text + newline + newline + table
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
        found = tomllib.loads(line)
    except ValueError:
        return None
    path = []
    while isinstance(found, dict) and found:
        key, found = found.popitem()
        path.append(key)
    return path


def _without(values: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """The values without what is at `path`, and without the tables above it that are then empty."""
    first, *rest = path
    kept = {key: value for key, value in values.items() if key != first}
    if rest and first in values:
        inner = _without(values[first], rest)
        if inner:
            kept[first] = inner
    return kept


def _without_table_lines(text: str, path: Path) -> str:
    kept: list[str] = []
    blanks: list[str] = []  # those after a line of the table, which are its own only if more of it follows
    inside = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        named = header(line)
        if named is not None:
            inside = named[: len(path)] == list(path)
            kept += blanks
            blanks = []
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if inside and not line.strip():
            blanks.append(line)
            continue
        if not inside or line.lstrip().startswith("#"):
            kept += [*blanks, line]
        blanks = []
    new = "".join(kept + blanks)
    if text.endswith("\n"):
        return new
    return new.removesuffix("\n").removesuffix("\r")


def remove_table(text: str, path: Path) -> str:
    """Take out a table and those within it, with the blank line above each. Comments on lines of their own stay."""
    new = _without_table_lines(text, path)
    with suppress(ValueError):
        left = tomllib.loads(new)
        if get(left, path) is None and _without(left, path) == _without(tomllib.loads(text), path):
            return new
    # The table is written inline or with dotted keys, or a line of some string looks like a header.
    document = tomlkit.parse(text)
    del _holder(document, path)[path[-1]]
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
