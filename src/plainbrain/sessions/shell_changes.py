"""Which files a session's shell commands changed: those that git sees as changed, and whose time falls in a command.

A hook is too short to run git, so it logs only when each command starts and returns.
"""

from __future__ import annotations

import os
from bisect import bisect
from collections.abc import Iterable
from typing import Any

from plainbrain.core import folders
from plainbrain.core.git import git

CLOCK_LAG = 0.02  # seconds by which a file's time can trail the clock
LONGEST_UNFINISHED = 600  # seconds that count of a command which has not returned
LEDGER = ".pi/project/"  # its entries are tallied by id


def find(root: str, entries: Iterable[dict[str, Any]], now: float) -> dict[str, bool]:
    """Each file, relative to the checkout `root`, and whether it is new to git."""
    bounds = _command_times(entries, folders.fingerprint(root), now)
    if not bounds:
        return {}
    found = {}
    for file, is_new in _changed_in_git(root, bounds[0]).items():
        if not file.isprintable() or file.startswith(LEDGER):
            continue
        bounds_passed = bisect(bounds, _changed_at(os.path.join(root, file)))
        if bounds_passed % 2:  # after a start, and before its end
            found[file] = is_new
    return found


def _command_times(entries: Iterable[dict[str, Any]], checkout: str, now: float) -> list[float]:
    """The start and the end of each run of overlapping commands, in order."""
    starts: list[float] = []  # a refused or interrupted command never returns, so a return goes with the latest start
    spans = []
    last = ""
    for entry in entries:
        if entry["what"] == "command" and entry["checkout"] == checkout:
            starts.append(entry["time"] - CLOCK_LAG)
        elif entry["what"] == "returned" and starts:
            spans.append((starts.pop(), entry["time"]))
        elif entry["what"] == "prompt":
            starts.clear()
        last = entry["what"]
    if last == "command" and starts:  # it may be the command that asks for the tallies
        spans.append((starts[-1], min(now, starts[-1] + LONGEST_UNFINISHED)))
    bounds: list[float] = []
    for start, end in sorted(spans):
        if bounds and start <= bounds[-1]:
            bounds[-1] = max(end, bounds[-1])
        else:
            bounds += [start, end]
    return bounds


def _changed_in_git(root: str, since: float) -> dict[str, bool]:
    """What was committed since then or is not committed yet, and whether each file is new."""
    log = git(root, "log", f"--since=@{int(since)}", "--reverse", "--format=", "--name-status", "--no-renames", "-z")
    fields = (log or "").split("\0")
    changes = list(zip(fields[::2], fields[1::2], strict=False))
    status = git(root, "status", "--porcelain", "--untracked-files=all", "--no-renames", "-z")
    changes += [(line[0], line[3:]) for line in (status or "").split("\0") if line]
    found: dict[str, bool] = {}
    for code, file in changes:
        found.setdefault(file, code.strip() in ("A", "?"))
    return found


def _changed_at(path: str) -> float:
    """When a file last changed or was moved. A deleted file has no time, so that of its folder stands in."""
    try:
        status = os.lstat(path)
    except OSError:
        parent = os.path.dirname(path)
        if parent == path:
            return 0
        return _changed_at(parent)
    return max(status.st_mtime, status.st_ctime)
