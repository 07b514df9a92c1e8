"""When Plainbrain was switched off, so that what was said then stays out once it is on again. Light.

The host keeps writing its transcript meanwhile. We record each change of a switch in config.toml, which also covers
sessions that ran without hooks, and each session in which a hook found a switch off. The records lie in the data
folder, so they outlast the state.
"""

from __future__ import annotations

import os
import time

from plainbrain.core import config, folders, state
from plainbrain.core.state.session_log import SessionLog
from plainbrain.core.times import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from plainbrain.core.context import Context
    from plainbrain.core.events import Event

    Change = dict[str, Any]

VERSION = 2  # version 1 lay in the state folder, and knew only `enabled`
LEAD_SECONDS = 60  # a host may stamp a prompt this long before its hook runs
FORKED = 0  # in the place of a time, for a fork: all that it holds at its start is left out
NEVER = float("inf")
# Each switch, and the value that turns it off.
SWITCHES: dict[str, object] = {"enabled": False, "episodes": False, "capture": "manual"}


def _settings_path() -> str:
    return state.OFF_PERIODS.user_path("settings.jsonl")


def _session_path(session: str) -> str:
    return state.OFF_PERIODS.user_path("sessions", f"{folders.fingerprint(session)}.jsonl")


def _of_switch(changes: list[Change], switch: str) -> list[Change]:
    return [change for change in changes if change.get("switch", "enabled") == switch]


# Recording


def note_session(context: Context, event: Event) -> None:
    """For a hook at a start or a prompt: record it if a switch has gone off, or come back on, for the session."""
    settings = note_settings()
    path = _session_path(event.session)
    changes = folders.read_json_lines(path)
    if event.source == "fork" and not changes and os.path.isdir(os.path.dirname(path)):
        # A fork copies its parent's turns, and no host names the parent. They are archived with the parent.
        changes.append({"version": VERSION, "off": True, "time": FORKED})
        folders.append_json(path, changes[0])
    for switch, off_value in SWITCHES.items():
        by_setting = context.settings[switch] == off_value
        is_off = by_setting or (switch == "enabled" and not context.enabled)
        last = [{"off": False, "time": 0}, *_of_switch(changes, switch)][-1]
        # BRAIN_OFF outlasts `brain on`, and a session may move to another transcript.
        same = (last.get("by_setting"), last.get("transcript")) == (by_setting, event.transcript)
        if is_off == last["off"] and (same or not is_off):
            continue
        now = context.clock()
        set_at = _of_switch(settings, switch)[-1]["time"]
        change = {"version": VERSION, "switch": switch, "off": is_off, "time": now}
        if is_off:
            last_on = [last["time"]]  # the moments at which we know that it was still on
            last_on += [entry["time"] for entry in SessionLog(context, event.session).entries[-1:]]
            if by_setting:
                last_on.append(set_at)
            past = [moment for moment in last_on if moment <= now]
            change["time"] = max([now - LEAD_SECONDS, *past])
            change.update(by_setting=by_setting, transcript=event.transcript)
        elif last.get("by_setting") and last["time"] <= set_at <= now:
            change["time"] = set_at  # the prompt that this hook is for was stamped before it ran
        folders.append_json(path, change)


def note_settings() -> list[Change]:
    """Record each switch that has changed, as of when config.toml was last written. Returns all such records."""
    _adopt_version_1()
    changes = folders.read_json_lines(_settings_path())
    defaults = config.load()
    has_repos = bool(config.repo_ids())  # each look at the settings costs a hook some time
    for switch, off_value in SWITCHES.items():
        default = defaults[switch] != off_value
        repos = {}
        if has_repos:
            repos = {id: value != off_value for id, value in config.overrides(switch).items()}
        earlier = _of_switch(changes, switch)
        if earlier and (earlier[-1]["default"], earlier[-1]["repos"]) == (default, repos):
            if earlier[-1]["time"] <= time.time() + DAY:
                continue
            since = time.time()  # the clock was fast then, so say from when it really holds
        elif earlier:
            since = _config_time()
        else:
            since = min(_config_time(), _first_use())  # nothing says how long it has been so
        changes.append({"version": VERSION, "switch": switch, "time": since, "default": default, "repos": repos})
        folders.append_json(_settings_path(), changes[-1])
    return changes


def _config_time() -> float:
    """When config.toml became what it is. A file that was moved or linked into place keeps an older mtime."""
    try:
        statuses = os.stat(config.config_path()), os.lstat(config.config_path())
    except OSError:
        return time.time()
    changed = max(max(status.st_mtime, status.st_ctime) for status in statuses)
    return min(time.time(), changed)


def _first_use() -> float:
    brains = folders.files_in(state.BRAINS.user_path(), "")
    installs = (folders.read_json(os.path.join(brain.path, state.INSTALLED.name)) for brain in brains)
    return float(min((install.get("time", NEVER) for install in installs), default=NEVER))


def _adopt_version_1() -> None:
    old = state.OLD_OFF_PERIODS.user_path()
    if not os.path.isdir(old):
        return
    import shutil

    for parent, _, names in os.walk(old):
        for name in names:
            path = os.path.join(parent, name)
            move_record(path, state.OFF_PERIODS.user_path(os.path.relpath(path, old)))
    shutil.rmtree(old, ignore_errors=True)


def move_record(old: str, new: str) -> None:
    """Move a file of ours, perhaps to another disk, unless an earlier try or another process has done so."""
    import shutil

    try:
        if not os.path.exists(new):
            with open(old, "rb") as source:
                staged = folders.private_file(f"{new}.{os.urandom(4).hex()}.tmp")
                with open(staged, "wb") as target:
                    shutil.copyfileobj(source, target)
            folders.replace(staged, new)
    except FileNotFoundError:
        return
    folders.remove(old)


# Reading


def transcripts() -> set[str]:
    """The transcripts of the sessions in which a switch was off."""
    files = folders.files_in(state.OFF_PERIODS.user_path("sessions"), ".jsonl")
    changes = (change for file in files for change in folders.read_json_lines(file.path))
    return {change["transcript"] for change in changes if change.get("transcript")}


class OffPeriods:
    def __init__(self, now: float) -> None:
        self._now = now
        self._settings = note_settings()
        self._sessions: dict[str, list[Change]] = {}
        self._repos: dict[tuple[str, Sequence[str]], list[tuple[float, float]]] = {}

    def cover(self, switch: str, session: str, repos: Iterable[tuple[str, ...]], moment: float | None) -> bool:
        """Whether the switch was off at that moment, in the session or in one of these repos, each with all its ids.

        A turn without a time counts as covered if its session was ever off.
        """
        changes = [change for change in self._of_session(session, switch) if change["time"] != FORKED]
        if moment is None:
            return any(change["off"] for change in changes)
        periods = list(self._periods([(change["time"], change["off"]) for change in changes]))
        for ids in repos:
            periods += self._in_repo(switch, ids)
        # A time that is given to the second stands for any moment in that second.
        latest = moment + 1 if moment % 1 == 0 else moment
        return any(start <= latest and moment < end for start, end in periods)

    def is_copy(self, session: str, moment: float | None) -> bool:
        """Whether a turn is one that a fork took over from its parent."""
        times = [*(change["time"] for change in self._of_session(session, "enabled")), NEVER]
        return times[0] == FORKED and (moment is None or moment < times[1])

    def _of_session(self, session: str, switch: str) -> list[Change]:
        if session not in self._sessions:
            self._sessions[session] = folders.read_json_lines(_session_path(session))
        return _of_switch(self._sessions[session], switch)

    def _in_repo(self, switch: str, ids: tuple[str, ...]) -> list[tuple[float, float]]:
        if (switch, ids) not in self._repos:
            changes = [(change["time"], not _is_on(change, ids)) for change in _of_switch(self._settings, switch)]
            self._repos[switch, ids] = list(self._periods(changes))
        return self._repos[switch, ids]

    def _periods(self, changes: list[tuple[float, bool]]) -> Iterator[tuple[float, float]]:
        """From when until when it was off, given the time of each change in the order in which they were made."""
        times = [*(moment for moment, _ in changes), NEVER]
        for place, (start, is_off) in enumerate(changes):
            if not is_off:
                continue
            end = times[place + 1]
            set_right = min((moment for moment in times[place + 2 :] if start <= moment < end), default=NEVER)
            if end < start:  # the clock was put back meanwhile, so we know only the two ends
                yield start, start + DAY
                yield end - DAY, end
            elif set_right <= self._now < end:  # it ended by a fast clock, which has been set right since
                yield start, set_right
                yield self._now + LEAD_SECONDS, end
            else:
                yield start, end


def _is_on(change: Change, ids: tuple[str, ...]) -> bool:
    """As in config.toml, the first of a repo's ids that has a value of its own decides."""
    for id in ids:
        if id in change["repos"]:
            return bool(change["repos"][id])
    return bool(change["default"])
