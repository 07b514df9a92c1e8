"""Paths as people write them, and as we compare and show them. Light."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    Path = str | os.PathLike[str]


def expanded(path: Path) -> str:
    """The path or pattern with a leading `~` replaced by the home folder. Any other stays as it is."""
    return os.path.expanduser(path)


def absolute(path: Path, base: str = "") -> str:
    """The path with `~` expanded, taken from `base` or else from the working folder. Links are not followed."""
    return os.path.abspath(os.path.join(base, expanded(path)))


def home() -> str:
    return os.path.expanduser("~")


def tilde(path: str) -> str:
    """A path as people write it, with `~` for the home folder."""
    if f"{path}{os.sep}".startswith(home() + os.sep):
        return "~" + path.removeprefix(home())
    return path


def short_path(path: str, root: str) -> str:
    """A path to show: relative if it lies in the checkout at `root`, which may be empty, and otherwise with `~`."""
    if root and path.startswith(root + os.sep):
        return os.path.relpath(path, root)
    return tilde(path)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def relative_path(path: str, folder: str) -> str:
    """With forward slashes on every system, as ids, links and git have them."""
    return os.path.relpath(path, folder).replace(os.sep, "/")
