"""Mentioning the inbox to the user, at most once a day. Light."""

from __future__ import annotations

import os

from plainbrain.core import folders
from plainbrain.upkeep import notices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context


def due(context: Context) -> str:
    """What to tell the user as a session starts: what `tidy` has done unasked, and what waits in the inbox."""
    return "\n".join(filter(None, (notices.take(context), _waiting(context))))


def _waiting(context: Context) -> str:
    """The line to show, or nothing if the inbox is empty or was mentioned today."""
    if not (count := len(folders.files_in(os.path.join(context.state, "inbox"), ".json"))):
        return ""
    folder = folders.private_dir(os.path.join(context.state, "reminded"))
    earlier = folders.files_in(folder, "")
    try:  # of sessions that start together, one makes the file
        os.close(os.open(os.path.join(folder, context.today()), os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return ""
    for file in earlier:
        os.unlink(file.path)
    return f"{count} {'change to memory waits' if count == 1 else 'changes to memory wait'} for you: `brain inbox`."
