"""Dropping the state files that have outlived their kind's `keep_days`."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from plainbrain.core import folders, state
from plainbrain.core.state.elapsed import Elapsed

if TYPE_CHECKING:
    from plainbrain.core.context import Context


def expire(context: Context) -> None:
    """A file is as old as its last change. A kind that `expires_itself` is left to its module."""
    elapsed = Elapsed(context)
    for kind in state.KINDS:
        if kind.keep_days and not kind.expires_itself:
            _expire_files(kind.path(context), kind.keep_days, elapsed)
    elapsed.save()


def _expire_files(file_or_folder: str, days: int, elapsed: Elapsed) -> None:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(file_or_folder) for name in names]
    if os.path.isfile(file_or_folder):
        paths.append(file_or_folder)
    for path in paths:
        with suppress(FileNotFoundError):  # another process has just removed it
            if elapsed.outlived(os.path.getmtime(path), days):
                folders.remove(path)
