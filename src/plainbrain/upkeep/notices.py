"""What `tidy` changed while nobody watched, kept until the user has been told at the start of a session. Light.

A notice names no memory, since it may be shown in another repo and must not outlast a purge.
"""

from __future__ import annotations

import os

from plainbrain.core import folders, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context

VERSION = 1


def leave(context: Context, change: int, what: str) -> None:
    where = f" in {context.repo.name}" if context.repo else ""
    text = f"Plainbrain {what}{where}. See change {change} in `brain history`; `brain undo {change}` takes it back."
    folders.write_json(state.NOTICES.path(context, f"{change}.json"), {"version": VERSION, "text": text})


def take(context: Context) -> str:
    """The lines to show. Each is given only once."""
    lines = []
    for file in folders.files_in(state.NOTICES.path(context), ".json"):
        text = folders.read_json(file.path).get("text", "")
        try:
            os.unlink(file.path)
        except OSError:  # a session that started at the same time has taken it
            continue
        lines.append(text)
    return "\n".join(lines)
