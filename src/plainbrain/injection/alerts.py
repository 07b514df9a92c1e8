"""Telling the user in the conversation of what keeps Plainbrain from doing its job. Light."""

from __future__ import annotations

import os
import time

from plainbrain.core import config, folders, state
from plainbrain.guards import checking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.events import Event

FAILED = "A hook failed"
MOST = 5


def due(event: Event, failure: BaseException | None) -> str:
    """What the user has not yet been told in this conversation. `failure` is that of the hook which is running."""
    if event.kind in ("end", "subagent") or event.agent:  # nobody would see it
        return ""
    try:
        lines = [*config.slips(), *checking.slips()]
    except Exception as error:
        lines = []
        failure = error
    if lines[MOST:]:
        lines[MOST:] = ["There are more slips. `brain doctor` lists them all."]
    if failure and not any(line in str(failure) for line in lines):
        from plainbrain.core.state import faults

        lost = "so memories may be neither shown nor saved. Your guards still hold"
        lines.append(f"{FAILED} ({faults.describe(failure)}), {lost}. Run `brain doctor`.")
    if event.kind in ("start", "prompt", "stop"):
        from plainbrain.core.state import faults

        lines += faults.take_untold()
    return "\n".join(f"Plainbrain: {line}" for line in lines if _is_news(event, line))


def _is_news(event: Event, line: str) -> bool:
    # One cause, such as a full disk, gives a different error at each step.
    name = folders.fingerprint(f"{event.session}\n{_without_details(line)}")
    in_cache = os.path.join(folders.cache_dir(), state.ALERTS_TOLD.name)
    for folder in (in_cache, state.ALERTS_TOLD.user_path()):
        try:
            if not folders.is_first_to_make(os.path.join(folder, name)):
                return False
        except OSError:
            continue
        _expire(folder)
        return True
    # With nowhere to note it, it is repeated, but not at every tool call.
    return event.kind in ("start", "prompt")


def _without_details(line: str) -> str:
    if line.startswith(FAILED):
        return FAILED
    return line


def _expire(folder: str) -> None:
    from contextlib import suppress

    from plainbrain.core.times import DAY

    oldest = time.time() - state.ALERTS_TOLD.keep_days * DAY
    for file in folders.files_in(folder, ""):
        with suppress(OSError):
            if file.stat().st_mtime < oldest:
                os.unlink(file.path)
