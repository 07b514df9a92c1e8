"""What follows a build: filling a new backend, fetching the encoder, and trying the installed hooks."""

from __future__ import annotations

import json
import os
import subprocess
import time
import uuid
from contextlib import suppress

from plainbrain import faults
from plainbrain.brain import Brain
from plainbrain.doctor import Finding
from plainbrain.errors import BrainError, ModelUnavailable
from plainbrain.hosts import wiring
from plainbrain.sessions import spool
from plainbrain.sessions.log import SessionLog
from plainbrain.upkeep.ageing import installed
from plainbrain.writing.plan import Plan

HOOK_SECONDS = 30


def drain_backend(brain: Brain, name: str) -> None:
    """Before a backend is left: bring home what only it holds."""
    (report,) = brain.remotes.sync(name)
    if report.error:
        advice = f"To leave it without its latest changes, run `brain remote remove {name}` first."
        raise BrainError(f"{report.error} The backend was not changed. {advice}")


def fill_backend(brain: Brain, name: str) -> Finding:
    """Send everything, then compare again: nothing may be left to travel either way."""
    try:
        (sent,) = brain.remotes.sync(name)
        (again,) = [sent] if sent.error else brain.remotes.sync(name, dry_run=True)
    except BrainError as error:
        return Finding(check="backend", level="error", message=str(error))
    if again.error:
        return Finding(check="backend", level="error", message=f"{again.error} Then run `brain sync`.")
    if left := len({*again.pushed, *again.pulled, *sent.skipped}):
        return Finding(check="backend", level="warning", message=f"{left:,} files differ; `brain sync` says why")
    message = f"sent {len(sent.pushed):,} files and fetched {len(sent.pulled):,}; a second look finds no difference"
    return Finding(check="backend", level="ok", message=message)


def start_index(brain: Brain) -> list[Finding]:
    """Fetch the encoder now, and leave the encoding, which can take minutes, to the background."""
    installed(brain.places)
    brain.library.refresh()
    if brain.places.settings["retrieval"] == "keyword":
        return []
    from plainbrain.recall import encoder

    try:
        encoder.fetch(brain.places.settings["model"])
    except ModelUnavailable as error:
        return [Finding(check="encoder", level="warning", message=f"Recall goes by keyword for now. {error}")]
    if not (pending := brain.library.pending()):
        return []
    spool.hand_over(brain.places, "index")
    return [
        Finding(check="encoder", level="ok", message=f"it is reading your memories ({pending:,}) in the background")
    ]


def try_hook(brain: Brain, host: str, dir: str | None = None) -> Finding:
    """Start a session through the program that the host will run. A briefing is no use, and its log is dropped."""
    places, module = brain.places, wiring.for_host(host)

    def finding(level: str, message: str) -> Finding:
        return Finding(check=module.TITLE, level=level, message=message)

    if not places.enabled:
        return finding("warning", "not tried, as memory is off here. Run `brain on`, and unset BRAIN_OFF.")
    program, session = module.wired_program(Plan(places, brain.library)), str(uuid.uuid4())
    if not program:
        return finding("error", f"no hook is installed. Run `brain install {host}`.")
    # A session's start, in the keys of every host.
    start = {"hook_event_name": "SessionStart", "type": "session_start", "source": "startup", "reason": "startup"}
    payload = json.dumps({**start, "session_id": session, "session": session, "cwd": places.cwd})
    log, began, command = SessionLog(places, session), time.time(), [program, host, *(["--dir", dir] if dir else [])]
    try:
        done = subprocess.run(command, input=payload.encode(), capture_output=True, timeout=HOOK_SECONDS)
        entries = log.entries
    except (OSError, subprocess.TimeoutExpired) as error:
        return finding("error", f"its hook does not run ({error}). Run `brain install {host}`.")
    finally:
        with suppress(FileNotFoundError):
            os.unlink(log.path)
    failed = [fault["error"] for fault in faults.since(began) if fault["where"] == f"hook {host}"]
    tokens = sum(entry["tokens"] for entry in entries if entry["what"] == "shown")
    if failed or not entries or (tokens and not done.stdout):
        return finding("error", f"its hook failed: {failed[0] if failed else 'no answer'}. See `brain doctor`.")
    given = f"a session starts with about {tokens:,} tokens" if tokens else "there is nothing to tell it yet"
    return finding("ok", f"the hook answers; {given}")
