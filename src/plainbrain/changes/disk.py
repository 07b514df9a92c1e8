"""Putting new text in a file so that it stays the same file: its mode, owner, attributes and other names."""

from __future__ import annotations

import errno
import os
import stat
import sys
from contextlib import suppress

from plainbrain.core import folders


def content(path: str) -> bytes | None:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def holds(path: str, text: str | None) -> bool:
    if text is None:
        return content(path) is None
    return content(path) == text.encode()


def was_overwriting(path: str) -> bool:
    """True if a writer stopped while it was writing into the file itself."""
    try:
        return os.path.getsize(_staged(path)) == 0
    except OSError:
        return False


def mend(path: str, before: str, after: str) -> None:
    """Put `before` back in a file that was left half overwritten. One that holds anything else is spared."""
    found = content(path)
    if found is not None and _is_mixture(found, before.encode(), after.encode()):
        _overwrite(path, before)
    unstage(path)


def _is_mixture(found: bytes, old: bytes, new: bytes) -> bool:
    if not min(len(old), len(new)) <= len(found) <= max(len(old), len(new)):
        return False
    # After a power cut, a block that was never written reads as zeros.
    columns = zip(found, old.ljust(len(found), b"\0"), new.ljust(len(found), b"\0"), strict=False)
    return all(byte in (old_byte, new_byte, 0) for byte, old_byte, new_byte in columns)


def _staged(path: str) -> str:
    # Only the lock's holder stages, so the name can be fixed, and the next writer can find what a crash left.
    return os.path.join(os.path.dirname(path), f".brain-{folders.fingerprint(path)}.tmp")


def unstage(path: str) -> None:
    with suppress(OSError):
        os.unlink(_staged(path))


def stage(path: str, text: str | None, private: bool) -> None:
    """Write the text beside the file, ready to take its place."""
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
        _copy_attributes(path, _staged(path))
        os.chmod(_staged(path), stat.S_IMODE(old.st_mode))


def _attributes(path: str) -> dict[str, bytes]:
    """Extended attributes, which include access lists. Python reads them only on Linux."""
    if sys.platform == "linux":
        with suppress(OSError):
            return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}


def _copy_attributes(source: str, target: str) -> None:
    if sys.platform == "linux":
        for name, value in _attributes(source).items():
            with suppress(OSError):  # `_can_swap` notices
                os.setxattr(target, name, value)


def _can_swap(path: str) -> bool:
    """False if renaming the staged file over this one would cut a hard link, or change its owner or attributes."""
    if not os.path.exists(path):
        return True
    old = os.stat(path)
    new = os.stat(_staged(path))
    if old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        return False
    return _attributes(path) == _attributes(_staged(path))


def replace(path: str, text: str | None) -> None:
    """Give the file the text that was staged, or delete it."""
    if text is None:
        folders.remove(path)
    elif not _swapped(path):
        # Emptied, the staged file frees the room that the text needs, and marks an overwrite as under way.
        os.truncate(_staged(path), 0)
        _sync_folder(path)
        _overwrite(path, text)
        unstage(path)
    _sync_folder(path)


def _sync_folder(path: str) -> None:
    """Make a rename survive a power cut, where the system can sync a folder."""
    with suppress(OSError):
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _swapped(path: str) -> bool:
    if not _can_swap(path):
        return False
    try:
        folders.replace(_staged(path), path)
    except OSError as error:
        if error.errno in (errno.EBUSY, errno.EXDEV):  # the file is mounted on its own, as in a container
            return False
        raise
    return True


def _overwrite(path: str, text: str) -> None:
    """Write into the file itself. It is never emptied first, so `mend` knows what a crash leaves."""
    with open(path, "r+b") as file:
        file.write(text.encode())
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
