"""Keys: the names under which files travel, such as `brain/INDEX.md` or `projects/shop-1a2b3c4d/MEMORY.md`.

A key is an area, which stands for one folder of memory on every machine, and then the file's path within that folder.
"""

from __future__ import annotations

import json
import os
import re

from plainbrain.core import limits
from plainbrain.core.memory import Memory
from plainbrain.core.store import Store, is_project_folder
from plainbrain.episodes.archive import NO_REPO
from plainbrain.formats.document import Document
from plainbrain.search import sources
from plainbrain.search.turns.turn import Turn
from plainbrain.sync.contract import MAX_TEXT_BYTES

NESTED = ("projects", "episodes", "sources")  # areas named by two parts
NEVER = (*sources.INSTRUCTION_NAMES, "skill.md")  # file names that never travel
UNFIT = r"[\x00-\x1f\\\ud800-\udfff]" + r'|[:*?"<>|]' * (os.name == "nt")  # for a file's name here
SHARED = "shared/"  # on a team remote: then a member, then the key that the note has in that member's brain


def own_key(key: str) -> str:
    """A shared note's key in its author's brain. Any other key stands for itself."""
    return key.split("/", 2)[-1] if key.startswith(SHARED) else key


def split(key: str) -> tuple[str, str]:
    """A key's area, and its file within that."""
    parts = key.split("/")
    depth = 2 if parts[0] in NESTED else 1
    return "/".join(parts[:depth]), "/".join(parts[depth:])


def repo_of(key: str) -> str:
    kind, _, repo = split(key)[0].partition("/")
    return repo if kind in ("projects", "episodes") and repo != NO_REPO else ""


def is_episode(key: str) -> bool:
    return key.startswith("episodes/")


def _reader(key: str) -> tuple[Store, str]:
    area, file = split(key)
    kind = {"rules": "user", "overlay": "overlay"}.get(area, "brain")
    return Store(id=area, kind=kind, root=area, repo=repo_of(key)), file


def memories(key: str, text: str | None) -> list[Memory]:
    return sources.parse(*_reader(key), text) if text and not is_episode(key) else []


def turns(key: str, text: str | None) -> dict[str, Turn]:
    """The turns in an episode's file, by their keys in the archive."""
    records = [json.loads(line) for line in Document(text or "").lines if line.strip()]
    fields, repo = ("session", "id", "time", "speaker", "text"), repo_of(key)
    return {str(record["key"]): Turn(repo=repo, **{name: record[name] for name in fields}) for record in records}


def has_many_entries(key: str, text: str) -> bool:
    """Such a file is merged by the line. Any other is one note, and is kept whole."""
    return sources.form_of(*_reader(key), Document(text).lines) != "note"


def _is_plain(key: str) -> bool:
    """Whether it names a file that stays within its area, and that a scan of the area would find."""
    (area, file), parts = split(key), key.split("/")
    if not file or len(key) > 1000 or re.search(UNFIT, key):
        return False
    if any(part[:1] in ("", ".") or part.lower() == "node_modules" or len(part.encode()) > 255 for part in parts):
        return False
    if area == "brain":
        return not is_project_folder("/".join(parts[1:3]).lower())
    return is_project_folder(area) or not area.startswith("projects/")


def fault_in(key: str, text: str | None = None) -> str:
    """Why this may not travel, in either direction; or nothing."""
    file, name = split(key)[1], key.rpartition("/")[2].lower()
    if not _is_plain(key):
        return "its path is not a plain one inside the brain"
    if name in NEVER:
        return "instruction files never travel"
    if not (
        re.fullmatch(r"\d{4}-\d\d-\d\d\.\d+\.jsonl", file)
        if is_episode(key)
        else name.endswith(".md") or name == "mem.jsonl"
    ):
        return "it is not a memory file"
    if text and re.search(r"[\x00\ud800-\udfff]", text):
        return "it is not UTF-8 text"
    if text and len(text.encode()) > (limit := limits.FILE_BYTES if name.endswith(".md") else MAX_TEXT_BYTES):
        return f"it is larger than {limit // 1_000_000} MB"
    if text and is_episode(key):
        try:
            turns(key, text)
        except (ValueError, KeyError, TypeError, RecursionError):
            return "it is not a whole file of archived turns; mend or delete it"
    return ""
