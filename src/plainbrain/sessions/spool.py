"""Handing slow work to the background. A hook leaves a job and starts the worker; it never waits for either."""

from __future__ import annotations

import os
import sys

from plainbrain import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from plainbrain.places import Places

VERSION = 1


def folder(places: Places) -> str:
    return os.path.join(places.state, "spool")


def hand_over(places: Places, task: str, **details: Any) -> None:
    """The same job left twice is done once."""
    import subprocess

    job = {"version": VERSION, "task": task, "cwd": places.cwd, **details}
    folders.write_json(os.path.join(folder(places), f"{folders.fingerprint(repr(job))}.json"), job)
    # Out of the host's process group and pipes, which it waits on. -P keeps a repo's own modules off the path.
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "plainbrain.background", places.brain],
        cwd=places.state,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    worker.returncode = 0  # nobody will wait for it
