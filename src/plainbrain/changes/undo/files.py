"""Taking one edit back: the reversal for the file's format, then the check of its meaning."""

from __future__ import annotations

import json
import os

from plainbrain.changes import readable
from plainbrain.changes.plan import Edit
from plainbrain.changes.undo import markdown, meaning, records, values
from plainbrain.changes.undo.refusal import Refusal
from plainbrain.core import config, folders
from plainbrain.core.memory import Memory
from plainbrain.core.paths import is_inside
from plainbrain.core.store import Store
from plainbrain.formats import mem_jsonl
from plainbrain.formats.document import Document
from plainbrain.search import sources

# Below these folders, a file's format does not go by its name. The values are kinds of store.
FOLDERS = {"/.pi/project/": "overlay", "/.pi/global-memory/": "overlay", "/.claude/rules/": "user"}


def _as_stored(path: str) -> tuple[Store, str]:
    """A store and a name under which the file reads as it does in its own, which may be another repo's."""
    for folder, kind in FOLDERS.items():
        root, found, file = path.replace(os.sep, "/").rpartition(folder)
        if found:
            return Store(id="", kind=kind, root=root + found), file
    root, file = os.path.split(path)
    is_rule = is_inside(path, os.path.realpath(os.path.join(folders.claude_dir(), "rules")))
    return Store(id="", kind="user" if is_rule else "extra", root=root), file


def form_of(path: str) -> str:
    """json, toml, or the form of the memories in the file."""
    ending = os.path.splitext(path)[1].lower()
    if ending in (".json", ".toml"):
        return ending[1:]
    return sources.form_of(*_as_stored(path))


def memories_in(path: str, text: str) -> list[Memory]:
    if form_of(path) in ("json", "toml"):
        return []
    return sources.parse(*_as_stored(path), text)


def differing(path: str, *texts: str) -> list[str]:
    """These versions of a file. Of a mem.jsonl, which is long, only the lines that they do not all share."""
    if os.path.basename(path).lower() != mem_jsonl.NAME:
        return list(texts)
    versions = [Document(text).lines for text in texts]
    shared = set(versions[0]).intersection(*versions[1:])
    return ["\n".join(line for line in lines if line not in shared) for lines in versions]


def facts(path: str, *texts: str) -> list[meaning.Facts]:
    """What each of these versions of the file says."""
    form = form_of(path)
    if form == "json":
        return [meaning.of_json(text) for text in texts]
    if form == "toml":
        return [meaning.of_toml(text) for text in texts]
    if form == "record":
        return [meaning.of_records(Document(text).lines) for text in differing(path, *texts)]
    return [meaning.of_markdown(text, form == "status") for text in texts]


def reverted(edit: Edit, now: str | None) -> str | None:
    """What the file holds once the edit is taken back. None stands for no file."""
    if now in (edit.after, edit.before):
        return edit.before
    if now is None:
        raise Refusal("it has been moved or deleted since")
    if edit.after is None:
        raise Refusal("the change deleted it, and there is another file of that name")
    if edit.before is None and Document(now).lines == Document(edit.after).lines:
        return None
    if edit.before is None:
        return _merged(edit.path, _start(edit), edit.after, now)
    return _merged(edit.path, edit.before, edit.after, now)


def _start(edit: Edit) -> str:
    """What is left of a file that the change made, where others have added to it."""
    form = form_of(edit.path)
    if form == "json":
        made = values.read_json(edit.after or "")
        if os.path.basename(edit.path) == readable.GUARDS:
            return json.dumps({**made, "guards": []})
        return "{}"
    if edit.template is not None:
        return edit.template
    if form in ("toml", "rule", "record"):
        return ""
    raise Refusal("the change made this file, and it has been changed since")


def _merged(path: str, before: str, after: str, now: str) -> str:
    form = form_of(path)
    if form == "json":
        text = values.revert_json(before, after, now)
    elif form == "toml":
        is_ours = path == os.path.realpath(config.config_path())
        text = values.revert_toml(before, after, now, whole_entries=not is_ours)
    elif form == "record":
        text = records.revert(before, after, now)
    else:
        now = markdown.without_tallies(now, before, after)
        text = markdown.revert(before, after, now, form == "status")
    versions = (before, after, now, text)
    meaning.check(*facts(path, *versions))
    if form not in ("record", "note"):
        meaning.check_entries(*(memories_in(path, version) for version in versions))
    if form == "status":
        text = markdown.without_emptied_topics(text, now)
        text = markdown.without_stale_stamp(text, before)
    return text
