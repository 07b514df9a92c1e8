"""The one place where a user's file is written: under the lock, checked, journalled, all or nothing."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from plainbrain.changes import disk, readable
from plainbrain.changes.journal import Journal
from plainbrain.changes.plan import Edit
from plainbrain.core import locks, state
from plainbrain.errors import Conflict, WriteFailed

LOCK_SECONDS = 60


@contextmanager
def locked(journal: Journal) -> Iterator[None]:
    """Hold the user's write lock, having rolled back whatever a killed writer left unfinished."""
    path = state.WRITE_LOCK.user_path()
    busy = f"Another brain command has held {path} for {LOCK_SECONDS} s. Let it finish, then retry."
    with ExitStack() as stack:
        with _naming(path):
            stack.enter_context(locks.held(path, LOCK_SECONDS, busy))
        for id in journal.unfinished():
            edits, new_folders, _ = journal.details(id)
            _roll_back(edits, new_folders)
            journal.drop(id)
        yield


def commit(
    journal: Journal,
    edits: Sequence[Edit],
    summary: str,
    author: str,
    aliases: Mapping[str, str],
    undoes: int | None = None,
) -> int:
    """Make the edits and return the change's number. The caller holds the lock."""
    for edit in edits:
        readable.check(edit.path, edit.before, edit.after)
        _check(edit)
    new_folders = _missing_folders(edits)
    id = journal.begin(edits, new_folders, summary, author, aliases, undoes)
    try:
        # Everything is staged before anything is replaced, so a full disk stops us while nothing has changed.
        for edit in edits:
            with _naming(edit.path):
                disk.stage(edit.path, edit.after, edit.private)
        for edit in _in_safe_order(edits):
            _check(edit)
            with _naming(edit.path):
                disk.replace(edit.path, edit.after)
        journal.finish(id)
    except BaseException:
        _roll_back(edits, new_folders)
        with suppress(WriteFailed):  # the next writer drops it instead
            journal.drop(id)
        raise
    return id


def _in_safe_order(edits: Sequence[Edit]) -> list[Edit]:
    """New files, then changed ones, then deletions: text that moves is readable somewhere, wherever a kill falls."""
    return sorted(edits, key=lambda edit: (edit.after is None, edit.before is not None))


def remove_empty(new_folders: Sequence[str]) -> None:
    for folder in reversed(new_folders):
        with suppress(OSError):
            os.rmdir(folder)


def _roll_back(edits: Sequence[Edit], new_folders: Sequence[str]) -> None:
    """Put back the files that an unfinished commit has replaced. One that somebody has edited since is spared."""
    torn = {edit.path for edit in edits if disk.was_overwriting(edit.path)}
    for edit in edits:
        if edit.path not in torn:
            disk.unstage(edit.path)
    for edit in reversed(_in_safe_order(edits)):
        try:
            if disk.holds(edit.path, edit.after):
                disk.stage(edit.path, edit.before, edit.private)
                disk.replace(edit.path, edit.before)
            elif edit.path in torn:
                disk.mend(edit.path, edit.before or "", edit.after or "")
        except OSError as error:
            raise WriteFailed(
                f"A change was cut short, and {edit.path} cannot be put back: {error.strerror or error}. "
                f"{_advice(error)}; the next command that writes then takes the whole change back."
            ) from None
    remove_empty(new_folders)


def _check(edit: Edit) -> None:
    with _naming(edit.path):
        if not disk.holds(edit.path, edit.before):
            raise Conflict(f"{edit.path} was changed by something else just now. Nothing was written; try again.")
        # A rename would replace a read-only file without complaint, and root may write to anything.
        if edit.before is not None and not (os.stat(edit.path).st_mode & 0o222 and os.access(edit.path, os.W_OK)):
            raise PermissionError(errno.EACCES, "the file is read-only")


def _missing_folders(edits: Sequence[Edit]) -> list[str]:
    """The folders that these edits will make, each before those inside it."""
    missing = set()
    for edit in edits:
        if edit.after is None:
            continue
        folder = os.path.dirname(edit.path)
        while folder not in missing and not os.path.lexists(folder):  # a drive that is not there is its own parent
            missing.add(folder)
            folder = os.path.dirname(folder)
    return sorted(missing)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise WriteFailed(
            f"Cannot write {path}: {reason}. Nothing was changed. {_advice(error)}, then try again."
        ) from None


def _advice(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "Free some disk space"
    return "Make it and its folder writable"
