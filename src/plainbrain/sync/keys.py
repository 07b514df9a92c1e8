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
UNFIT = r"[\x00-\x1f\\\ud800-\udfff]"  # for a file's name
UNFIT_ON_WINDOWS = r'[:*?"<>|]'
NOT_PLAIN = "its path is not a plain one inside the brain"
NOTE_AREAS = ("brain/", "projects/")  # how the keys of a user's own notes begin
SHARED = "shared/"  # on a team remote: then a member, then the key that the note has in that member's brain


def own_key(key: str) -> str:
    """A shared note's key in its author's brain. Any other key stands for itself."""
    if key.startswith(SHARED):
        return key.split("/", 2)[-1]
    return key


def split(key: str) -> tuple[str, str]:
    """A key's area, and its file within that."""
    parts = key.split("/")
    depth = 2 if parts[0] in NESTED else 1
    return "/".join(parts[:depth]), "/".join(parts[depth:])


def area_of(key: str) -> str:
    return split(key)[0]


def repo_of(key: str) -> str:
    """The key of the repo that the file belongs to; or nothing, for a global file."""
    kind, _, repo = area_of(key).partition("/")
    if kind in ("projects", "episodes") and repo != NO_REPO:
        return repo
    return ""


def note_key(repo: str, file: str) -> str:
    """The key of a file in this repo's memory, or in the brain if there is no repo."""
    if repo:
        return f"projects/{repo}/{file}"
    return f"brain/{file}"


def is_episode(key: str) -> bool:
    return key.startswith("episodes/")


def _store_and_file(key: str) -> tuple[Store, str]:
    """A stand-in for the store that holds the file, which tells the formats how to read it."""
    area, file = split(key)
    kind = {"rules": "user", "overlay": "overlay"}.get(area, "brain")
    return Store(id=area, kind=kind, root=area, repo=repo_of(key)), file


def memories(key: str, text: str | None) -> list[Memory]:
    if not text or is_episode(key):
        return []
    store, file = _store_and_file(key)
    return sources.parse(store, file, text)


def turns(key: str, text: str | None) -> dict[str, Turn]:
    """The turns in an episode's file, by their keys in the archive."""
    repo = repo_of(key)
    found = {}
    for line in Document(text or "").lines:
        if line.strip():
            record = json.loads(line)
            fields = {name: record[name] for name in ("session", "id", "time", "speaker", "text")}
            found[str(record["key"])] = Turn(repo=repo, **fields)
    return found


def has_many_entries(key: str, text: str) -> bool:
    """Such a file is merged by the line. Any other is one note, and is kept whole."""
    store, file = _store_and_file(key)
    form = sources.form_of(store, file, Document(text).lines)
    return form != "note"


def fault_in(key: str, text: str | None = None) -> str:
    """Why this may not travel, in either direction; or nothing."""
    name = key.rpartition("/")[2].lower()
    if not _is_plain(key):
        return NOT_PLAIN
    if name in NEVER:
        return "instruction files never travel"
    if not _is_memory_file(key, name):
        return "it is not a memory file"
    if not text:
        return ""
    if re.search(r"[\x00\ud800-\udfff]", text):
        return "it is not UTF-8 text"
    limit = limits.FILE_BYTES if name.endswith(".md") else MAX_TEXT_BYTES
    if len(text.encode()) > limit:
        return f"it is larger than {limit // 1_000_000} MB"
    if is_episode(key):
        try:
            turns(key, text)
        except (ValueError, KeyError, TypeError, RecursionError):
            return "it is not a whole file of archived turns; mend or delete it"
    return ""


def _is_memory_file(key: str, name: str) -> bool:
    if is_episode(key):
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d\.\d+\.jsonl", split(key)[1]))
    return name.endswith(".md") or name == "mem.jsonl"


def _is_plain(key: str) -> bool:
    """True if it names a file that stays within its area, and that a scan of the area would find."""
    area, file = split(key)
    if not file or len(key) > 1000 or re.search(UNFIT, key):
        return False
    if os.name == "nt" and re.search(UNFIT_ON_WINDOWS, key):
        return False
    parts = key.split("/")
    for part in parts:
        if not part or part.startswith(".") or part.lower() == "node_modules" or len(part.encode()) > 255:
            return False
    if area == "brain":
        return not is_project_folder("/".join(parts[1:3]).lower())
    return is_project_folder(area) or not area.startswith("projects/")
