"""The short-lived worker that hooks start. It does the spooled jobs and exits; only one runs for each brain."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from plainbrain import faults, folders
from plainbrain.places import Places
from plainbrain.sessions import spool

if TYPE_CHECKING:  # a worker that finds the lock held should cost next to nothing
    from plainbrain.brain import Brain


def _index(brain: Brain, job: dict[str, Any]) -> None:
    brain.refresh(download=False)
    brain.expire()


def _archive(brain: Brain, job: dict[str, Any]) -> None:
    if os.path.isfile(job["transcript"]):
        brain.ingest(job["transcript"])
    _index(brain, job)


TASKS: dict[str, Callable[[Brain, dict[str, Any]], None]] = {"index": _index, "archive": _archive}


def _do(dir: str, file: Path) -> None:
    from plainbrain.brain import Brain

    # Renamed first, so that the same job, left again meanwhile, is not taken for done.
    taken = file.replace(file.with_suffix(".taken"))
    job = folders.read_json(str(taken))
    try:
        with Brain(dir, job["cwd"], author="hook") as brain:
            TASKS[job["task"]](brain, job)
    except Exception as error:
        faults.record(f"background {job.get('task')}", error)
    taken.unlink()


def work(dir: str) -> None:
    jobs = Path(spool.folder(Places(dir)))
    # Looking again after the lock is released catches a job whose own worker found the lock still held.
    while any(jobs.glob("*.json")):
        try:
            with FileLock(jobs / "worker.lock", timeout=0, mode=0o600):
                for file in sorted([*jobs.glob("*.taken"), *jobs.glob("*.json")], key=os.path.getmtime):
                    _do(dir, file)
        except Timeout:
            return


if __name__ == "__main__":
    with suppress(OSError, AttributeError):
        os.nice(10)
    try:
        work(sys.argv[1])
    except Exception as error:
        faults.record("background", error)
