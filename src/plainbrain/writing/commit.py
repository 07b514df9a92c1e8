"""The one place where a user's file is written: under the lock, checked, journalled, all or nothing."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from plainbrain import folders, locks
from plainbrain.errors import Conflict, WriteFailed
from plainbrain.writing.journal import Journal
from plainbrain.writing.plan import Edit

LOCK_SECONDS = 60


@contextmanager
def locked(journal: Journal) -> Iterator[None]:
    """Hold the user's write lock, having rolled back whatever a killed writer left unfinished."""
    path = os.path.join(folders.state_dir(), "write.lock")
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
        _check(edit)
    new_folders = sorted({folder for edit in edits if edit.after is not None for folder in _missing_folders(edit.path)})
    id = journal.begin(edits, new_folders, summary, author, aliases, undoes)
    try:
        # Everything is staged before anything is replaced, so a full disk stops us while nothing has changed.
        for edit in edits:
            with _naming(edit.path):
                _stage(edit.path, edit.after, edit.private)
        for edit in _in_safe_order(edits):
            _check(edit)
            with _naming(edit.path):
                _replace(edit.path, edit.after)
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
    for edit in edits:
        with suppress(OSError):
            os.unlink(_staged(edit.path))
    for edit in reversed(_in_safe_order(edits)):
        try:
            if _holds(edit.path, edit.after):
                _stage(edit.path, edit.before, edit.private)
                _replace(edit.path, edit.before)
        except OSError as error:
            raise WriteFailed(
                f"A change was cut short, and {edit.path} cannot be put back: {error.strerror or error}. "
                f"{_advice(error)}; the next command that writes then takes the whole change back."
            ) from None
    remove_empty(new_folders)


def _holds(path: str, text: str | None) -> bool:
    try:
        with open(path, "rb") as file:
            return text is not None and file.read() == text.encode()
    except (FileNotFoundError, NotADirectoryError):
        return text is None


def _check(edit: Edit) -> None:
    with _naming(edit.path):
        if not _holds(edit.path, edit.before):
            raise Conflict(f"{edit.path} was changed by something else just now. Nothing was written; try again.")
        # A rename would replace a read-only file without complaint, and root may write to anything.
        if edit.before is not None and not (os.stat(edit.path).st_mode & 0o222 and os.access(edit.path, os.W_OK)):
            raise PermissionError(errno.EACCES, "the file is read-only")


def _missing_folders(path: str) -> Iterator[str]:
    # A drive that is not there is its own parent.
    while path != (path := os.path.dirname(path)) and not os.path.lexists(path):
        yield path


def _staged(path: str) -> str:
    # Only the lock's holder stages, so the name can be fixed, and the next writer can find what a crash left.
    return os.path.join(os.path.dirname(path), f".brain-{folders.fingerprint(path)}.tmp")


def _stage(path: str, text: str | None, private: bool) -> None:
    if text is None:
        return
    os.makedirs(os.path.dirname(path), mode=0o700 if private else 0o777, exist_ok=True)
    old = os.stat(path) if os.path.exists(path) else None
    mode = 0o600 if old or private else 0o666
    folders.remove(_staged(path))
    with open(_staged(path), "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    if old:
        if sys.platform != "win32":
            with suppress(PermissionError):  # only root may give a file away
                os.chown(_staged(path), old.st_uid, old.st_gid)
        os.chmod(_staged(path), stat.S_IMODE(old.st_mode))


def _replace(path: str, text: str | None) -> None:
    if text is None:
        folders.remove(path)
    else:
        folders.replace(_staged(path), path)
    with suppress(OSError):  # makes the rename survive a power cut, where the system can sync a folder
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _failure(path, error) from None


def _failure(path: str, error: OSError) -> WriteFailed:
    reason = error.strerror or error
    return WriteFailed(f"Cannot write {path}: {reason}. Nothing was changed. {_advice(error)}, then try again.")


def _advice(error: OSError) -> str:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return "Free some disk space" if full else "Make it and its folder writable"
