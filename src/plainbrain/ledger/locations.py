"""Where the repo's ledger and the global overlay lie, and which of their files are logs. Light."""

from __future__ import annotations

import os

from plainbrain.core.folders import read_start
from plainbrain.core.git import leads_astray
from plainbrain.core.paths import home, is_inside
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
    if not context.repo:
        return None
    folder = project_folder(context.repo.root)
    if not logs(folder) or leads_astray(context.repo.root, folder):
        return None
    return folder


def writable(context: Context) -> str | None:
    """The repo's ledger, if it has one that we may write to."""
    if not context.writable_repo:
        return None
    return project(context)


def any_in_reach(context: Context) -> bool:
    return bool(project(context) or overlay())


def overlay() -> str | None:
    folder = overlay_folder()
    return folder if os.path.isdir(folder) else None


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
    found = []
    for path in logs(file_in(folder, "modules")):
        name = os.path.basename(path).lower()
        is_archived = name[: -len("YYYY.md")].endswith("-archived-")
        if name != "readme.md" and not is_archived:
            found.append(path)
    return found


def is_archive(path: str) -> bool:
    return "-archive-" in os.path.basename(path).lower()


def is_file_inside(path: str, folder: str) -> bool:
    """False if the file is missing, or is a link out of the folder."""
    return os.path.isfile(path) and is_inside(os.path.realpath(path), os.path.realpath(folder))


def read_inside(path: str, folder: str) -> str:
    """As much of a file as a hook may read. Empty if it is missing, or is a link out of the folder."""
    if not is_file_inside(path, folder):
        return ""
    return read_start(path)
