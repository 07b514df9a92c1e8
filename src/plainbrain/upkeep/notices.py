"""What `tidy` changed while nobody watched, kept until the user has been told at the start of a session. Light.

A notice names no memory, since it may be shown in another repo and must not outlast a purge.
"""

from __future__ import annotations

import os

from plainbrain import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.places import Places

VERSION = 1


def _folder(places: Places) -> str:
    return os.path.join(places.state, "notices")


def leave(places: Places, change: int, what: str) -> None:
    where = f" in {places.repo.name}" if places.repo else ""
    text = f"Plainbrain {what}{where}. See change {change} in `brain history`; `brain undo {change}` takes it back."
    folders.write_json(os.path.join(_folder(places), f"{change}.json"), {"version": VERSION, "text": text})


def take(places: Places) -> str:
    """The lines to show. Each is given only once."""
    lines = []
    for file in folders.files_in(_folder(places), ".json"):
        text = folders.read_json(file.path).get("text", "")
        try:
            os.unlink(file.path)
        except OSError:  # a session that started at the same time has taken it
            continue
        lines.append(text)
    return "\n".join(lines)
