"""Mentioning the inbox to the user, at most once a day. Light."""

from __future__ import annotations

from plainbrain.core import folders, state
from plainbrain.upkeep import notices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context


def due(context: Context) -> str:
    """What to tell the user as a session starts: what `tidy` has done unasked, and what waits in the inbox."""
    return "\n".join(filter(None, (notices.take(context), _waiting(context))))


def _waiting(context: Context) -> str:
    """The line to show, or nothing if the inbox is empty or was mentioned today."""
    count = len(folders.files_in(state.INBOX.path(context), ".json"))
    if not count:
        return ""
    earlier = folders.files_in(state.INBOX_REMINDERS.path(context), "")
    if not folders.is_first_to_make(state.INBOX_REMINDERS.path(context, context.today())):
        return ""
    for file in earlier:
        folders.remove(file.path)
    if count == 1:
        return "1 change to memory waits for you: `brain inbox`."
    return f"{count} changes to memory wait for you: `brain inbox`."
