"""The log of failures in hooks and background work, which have nobody to tell. `brain doctor` reads it."""

from __future__ import annotations

import os
import time

from plainbrain import folders
from plainbrain.errors import BrainError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_BYTES = 200_000


def path() -> str:
    return os.path.join(folders.state_dir(), "faults.jsonl")


def record(where: str, error: BaseException) -> None:
    """Never raises. An unexpected error's own text is left out, since it may quote a prompt or a file."""
    try:
        import traceback

        from plainbrain.scrub import scrub

        told = f": {scrub(str(error)[:2000]).text}" if isinstance(error, BrainError | OSError) else ""
        frames = [f"{os.path.basename(f.filename)}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)]
        if os.path.exists(path()) and os.path.getsize(path()) > MAX_BYTES:
            os.replace(path(), f"{path()}.old")
        fault = {"version": 1, "time": time.time(), "where": where, "error": f"{type(error).__name__}{told}"}
        folders.append_json(path(), {**fault, "frames": frames})
    except Exception:
        return


def since(moment: float) -> list[dict[str, Any]]:
    return [fault for fault in folders.read_json_lines(path()) if fault["time"] >= moment]
