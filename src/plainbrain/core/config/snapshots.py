"""What was made of a hand-edited file, kept in the cache. Failing to keep it is no error. Light."""

from __future__ import annotations

import os

from plainbrain.core import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _path(name: str) -> str:
    return os.path.join(folders.cache_dir(), f"{name}.json")


def load(name: str) -> dict[str, Any]:
    return folders.read_json(_path(name))


def save(name: str, snapshot: dict[str, Any]) -> None:
    try:
        folders.write_json(_path(name), snapshot)
    except OSError:
        return


def drop(name: str) -> None:
    """For when the file is gone, so that a later slip does not bring its values back."""
    try:
        os.unlink(_path(name))
    except OSError:
        return
