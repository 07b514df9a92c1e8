"""Keys: the names under which files travel, such as `brain/INDEX.md` or `projects/shop-1a2b3c4d/MEMORY.md`.

A key is an area, which stands for one folder of memory on every machine, and then the file's path within that folder.
"""

from __future__ import annotations

import os
import re

from plainbrain import limits, sources
from plainbrain.formats.document import Document
from plainbrain.memory import Memory
from plainbrain.remotes.contract import MAX_TEXT_BYTES
from plainbrain.sessions.archive import NO_REPO
from plainbrain.store import Store, is_project_folder

NESTED = ("projects", "episodes", "sources")  # areas named by two parts
NEVER = (*sources.INSTRUCTION_NAMES, "skill.md")  # file names that never travel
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


def has_many_entries(key: str, text: str) -> bool:
    return sources.form_of(*_reader(key), Document(text).lines) != "note"


def fault_in(key: str, text: str | None = None) -> str:
    """Why this may not travel, in either direction; or nothing."""
    area, file = split(key)
    parts, name = key.split("/"), key.rpartition("/")[2].lower()
    if (
        not file
        or len(key) > 1000
        or re.search(r"[\x00-\x1f\\\ud800-\udfff]" if os.name != "nt" else r'[\x00-\x1f\\\ud800-\udfff:*?"<>|]', key)
        or any(
            not part or part[0] == "." or part.lower() == "node_modules" or len(part.encode()) > 255 for part in parts
        )
        or (area == "brain" and is_project_folder("/".join(parts[1:3]).lower()))
        or (area.startswith("projects/") and not is_project_folder(area))
    ):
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
    return ""
