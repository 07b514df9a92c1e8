"""Taking a change out of a JSON or TOML file, by its values. Comments and layout stay."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tomlkit.exceptions import TOMLKitError

from plainbrain.changes.undo import lines, nesting
from plainbrain.changes.undo.refusal import Refusal, quoted
from plainbrain.core import json_comments, limits
from plainbrain.core.record import Record
from plainbrain.formats import json_text, toml_text
from plainbrain.formats.document import BOM

Path = tuple[str | int, ...]
MISSING: Any = object()


class Step(Record, kw_only=False):
    """Remove what is at `path`, or put `value` there. In a list it is inserted."""

    path: Path
    value: Any = MISSING
    source: Path | None = None  # where the value stood before the change


def canonical(value: Any) -> str:
    """A value as text, for comparing. Python's own `==` takes `true` for `1`."""
    if value is MISSING:
        return ""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)


def steps(old: Any, ours: Any, now: Any, path: Path = (), whole_entries: bool = False) -> Iterator[Step]:
    """What takes the change from `old` to `ours` out of `now`.

    With `whole_entries`, a table within a table, such as a host's entry for a server, comes and goes only as a whole.
    """
    if canonical(old) == canonical(ours):
        return
    is_untouched = canonical(now) == canonical(ours)
    kinds = {type(value) for value in (old, ours, now) if value is not MISSING}
    is_container = kinds in ({dict}, {list})
    came_or_went = old is MISSING or ours is MISSING
    is_entry = whole_entries and kinds == {dict} and len(path) > 1
    if is_untouched and (came_or_went or not is_container):
        yield Step(path, old, path)
        return
    if not is_container or (old is MISSING and now is MISSING):
        raise _changed(path)
    if is_entry and (came_or_went or now is MISSING):
        raise _changed(path)
    (kind,) = kinds
    if now is MISSING:
        yield Step(path, kind())
    old, ours, now = (kind() if value is MISSING else value for value in (old, ours, now))
    if kind is dict:
        for key in {**old, **ours}:
            old_value, our_value, value = (each.get(key, MISSING) for each in (old, ours, now))
            yield from steps(old_value, our_value, value, (*path, key), whole_entries)
    elif old or ours:
        yield from _list_steps(old, ours, now, path)


def _named(path: Path) -> str:
    return quoted(".".join(map(str, path)))


def _changed(path: Path) -> Refusal:
    return Refusal(f"{_named(path)} has been changed since")


def _list_steps(old: list[Any], ours: list[Any], now: list[Any], path: Path) -> Iterator[Step]:
    old_items, our_items, items = ([canonical(item) for item in each] for each in (old, ours, now))
    added = Counter(our_items) - Counter(old_items)
    removed = Counter(old_items) - Counter(our_items)
    if not added and not removed and items == our_items:  # only the order changed
        yield Step(path, old, path)
        return
    if not added <= Counter(items) or not (added or removed):
        raise _changed(path)
    staying = []
    for at in reversed(range(len(items))):
        if added[items[at]]:
            added[items[at]] -= 1
            del items[at]
            yield Step((*path, at))
        else:
            staying.append(now[at])
    ids = [item["id"] for item in staying if isinstance(item, dict) and "id" in item]
    place = 0
    for at, item in enumerate(old_items):
        if removed[item]:
            if isinstance(old[at], dict) and old[at].get("id", MISSING) in ids:
                raise Refusal(f"{quoted(str(old[at]['id']))} has been added again since")
            removed[item] -= 1
            items.insert(place, item)
            yield Step((*path, place), old[at], (*path, at))
        if item in items[place:]:
            place = items.index(item, place) + 1


def read_json(text: str) -> Any:
    bare = json_comments.blanked(text.removeprefix(BOM))
    if not bare.strip():
        return {}
    try:
        values = json.loads(bare)
    except (ValueError, RecursionError):
        raise Refusal("it is not valid JSON, or was not at the time") from None
    if not isinstance(values, dict):
        raise Refusal("it has been changed since")
    return values


def read_toml(text: str) -> Any:
    try:
        return limits.read_toml(text.removeprefix(BOM))
    except (ValueError, RecursionError):
        raise Refusal("it is not valid TOML, or was not at the time") from None


def revert_json(before: str, after: str, now: str) -> str:
    text = now
    for step in steps(read_json(before), read_json(after), read_json(now), whole_entries=True):
        if "{" not in json_comments.blanked(text):
            raise Refusal("it has been emptied since")
        if step.value is MISSING:
            text = json_text.remove(text, step.path, comments=True)
        elif step.source is None:
            text = json_text.put(text, step.path, json.dumps(step.value))
        else:
            text = json_text.put(text, step.path, json_text.written(before, step.source))
    return text


def revert_toml(before: str, after: str, now: str, whole_entries: bool) -> str:
    text = now.removeprefix(BOM)
    start = now.removesuffix(text)
    for step in steps(read_toml(before), read_toml(after), read_toml(now), whole_entries=whole_entries):
        try:
            if step.value is MISSING:
                text = toml_text.remove(text, step.path)
            else:
                text = toml_text.put(text, step.path, step.value)
        except (TOMLKitError, ValueError):
            raise Refusal(f"its layout leaves no way to put {_named(step.path)} back as it was") from None
    # Where going by the line gives the same values, it also gives back their comments and spelling.
    with suppress(Refusal):
        by_line = lines.revert(before, after, now, nesting.of_toml)
        if canonical(read_toml(by_line)) == canonical(read_toml(text)):
            return by_line
    return start + text
