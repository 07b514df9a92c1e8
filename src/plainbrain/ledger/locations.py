"""Where the repo's ledger and the global overlay lie, and which of their files are logs. Light."""

from __future__ import annotations

import os

from plainbrain.core.git import leads_astray
from plainbrain.core.paths import home
from plainbrain.core.store import find_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context

IN_REPO = ".pi/project"


def project_folder(checkout: str) -> str:
    return os.path.join(checkout, *IN_REPO.split("/"))


def overlay_folder() -> str:
    return os.path.join(home(), ".pi", "global-memory")


def project(context: Context) -> str | None:
    """The repo's ledger, if it has one to read."""
    repo = context.repo
    if not repo or not logs(folder := project_folder(repo.root)):
        return None
    return None if leads_astray(repo.root, folder) else folder


def writable(context: Context) -> str | None:
    """The repo's ledger, if it has one that we may write to."""
    return project(context) if context.writable_repo else None


def any_in_reach(context: Context) -> bool:
    return bool(project(context) or overlay())


def overlay() -> str | None:
    return overlay_folder() if os.path.isdir(overlay_folder()) else None


def logs(folder: str) -> list[str]:
    """The folder's Markdown files, archives first. An entry is known by its id, so any of them may hold one."""
    try:
        names = [name for name in os.listdir(folder) if name.lower().endswith(".md") and name[0] not in "._"]
    except OSError:
        return []
    return [os.path.join(folder, name) for name in sorted(names, key=lambda name: (not is_archive(name), name))]


def file_in(folder: str, name: str) -> str:
    """The path of `name`, such as `modules/tax.md`, in the letter case that it has on disk."""
    if os.path.isabs(name):
        return name
    for part in name.split("/"):
        folder = os.path.join(folder, find_file(folder, part) or part)
    return folder


def cards(folder: str) -> list[str]:
    """The module cards that are not archived."""
    named = {path: os.path.basename(path).lower() for path in logs(file_in(folder, "modules"))}
    return [path for path, name in named.items() if name != "readme.md" and not name[:-7].endswith("-archived-")]


def is_archive(path: str) -> bool:
    return "-archive-" in os.path.basename(path).lower()
