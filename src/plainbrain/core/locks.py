"""Taking turns between processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from plainbrain.core import folders
from plainbrain.errors import Busy


@contextmanager
def held(path: str, seconds: float, busy: str) -> Iterator[None]:
    """Hold the lock file at `path`. Raises Busy, with that message, if it is not free within so many seconds."""
    from filelock import FileLock, Timeout

    folders.private_dir(os.path.dirname(path))
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=seconds, poll_interval=0.01)
    except Timeout:
        raise Busy(busy) from None
    try:
        yield
    finally:
        lock.release()
