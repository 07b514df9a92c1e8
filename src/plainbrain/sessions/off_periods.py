"""When Plainbrain was switched off, so that what was said then is not archived once it is on again. Light.

The host keeps writing its transcript meanwhile. We record only times: for each session in which a hook found us off,
and for each change of the `enabled` setting, which also covers sessions that ran without hooks.
"""

from __future__ import annotations

import os
import time

from plainbrain import config, folders
from plainbrain.sessions.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from plainbrain.places import Places
    from plainbrain.sessions.events import Event

VERSION = 1
LEAD_SECONDS = 60  # a host may stamp a prompt this long before its hook runs
ALWAYS_ON: dict[str, Any] = {"default": True, "repos": {}}


def _settings_path() -> str:
    return os.path.join(folders.state_dir(), "off", "settings.jsonl")


def _session_path(session: str) -> str:
    return os.path.join(folders.state_dir(), "off", "sessions", f"{folders.fingerprint(session)}.jsonl")


def note_session(places: Places, event: Event) -> None:
    """For a hook at a start or a prompt: record it if the session has gone off, or come back on."""
    path, now = _session_path(event.session), places.clock()
    changes = folders.read_json_lines(path)
    was_off = bool(changes) and changes[-1]["off"]
    if event.source == "fork" and not changes and os.path.isdir(os.path.dirname(path)):
        # A fork copies its parent's turns, and no host names the parent. They are archived with the parent.
        folders.append_json(path, {"version": VERSION, "off": True, "time": 0})
        was_off = True
    if was_off and places.enabled:
        folders.append_json(path, {"version": VERSION, "off": False, "time": now})
    elif not was_off and not places.enabled:
        last_on = [entry["time"] for entry in SessionLog(places, event.session).entries[-1:] + changes[-1:]]
        folders.append_json(path, {"version": VERSION, "off": True, "time": max([now - LEAD_SECONDS, *last_on])})


def note_settings() -> None:
    """Record the `enabled` settings if they have changed, as of when config.toml was last written."""
    current = {"default": config.load()["enabled"], "repos": config.overrides("enabled")}
    last = [ALWAYS_ON, *folders.read_json_lines(_settings_path())][-1]
    if any(last[key] != value for key, value in current.items()):
        since = os.path.getmtime(config.config_path()) if os.path.exists(config.config_path()) else time.time()
        folders.append_json(_settings_path(), {"version": VERSION, "time": max(since, last.get("time", 0)), **current})


class OffPeriods:
    def __init__(self) -> None:
        self._settings = folders.read_json_lines(_settings_path())
        self._sessions: dict[str, list[dict[str, Any]]] = {}

    def cover(self, session: str, repo_ids: Iterable[str], moment: float | None) -> bool:
        """Whether we were off at that moment, in the session or in one of these repos.

        A turn without a time counts as covered if its session was ever off.
        """
        if session not in self._sessions:
            self._sessions[session] = folders.read_json_lines(_session_path(session))
        if moment is None:
            return bool(self._sessions[session])
        if _as_of(self._sessions[session], moment).get("off"):
            return True
        settings = _as_of(self._settings, moment) or ALWAYS_ON
        return not all(settings["repos"].get(id, settings["default"]) for id in repo_ids)


def _as_of(changes: list[dict[str, Any]], moment: float) -> dict[str, Any]:
    return next((change for change in reversed(changes) if change["time"] <= moment), {})
