"""Handing slow work to the background. A hook leaves a job and starts the worker; it never waits for either."""

from __future__ import annotations

import os
import sys

from plainbrain.core import folders, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from plainbrain.core.context import Context

VERSION = 1


def leave(context: Context, task: str, **details: Any) -> None:
    """The same job left twice is done once."""
    main = context.repo.main if context.repo else ""
    job = {"version": VERSION, "task": task, "cwd": context.cwd, "main": main, **details}
    name = f"{task}-{folders.fingerprint(repr(job))}.json"
    folders.write_json(state.JOBS.path(context, name), job)


def wake(context: Context) -> None:
    """Start the worker, out of the host's process group and pipes, which it waits on."""
    command = [sys.executable, "-P", "-m", "plainbrain.worker", context.brain]  # -P: no module of the repo's
    if sys.platform == "linux":  # importing subprocess takes as long as the rest of a hook
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        try:
            os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet, setsid=True)
            return
        except NotImplementedError:  # a Python built against an old libc
            pass
    import subprocess

    worker = subprocess.Popen(
        command,
        cwd=context.state,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # On Windows. With no console at all, each git that the worker runs would open a window.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    worker.returncode = 0  # nobody will wait for it


def hand_over(context: Context, task: str, **details: Any) -> None:
    leave(context, task, **details)
    wake(context)
