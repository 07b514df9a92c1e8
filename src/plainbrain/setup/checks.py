"""What follows a build: filling a new backend, fetching the encoder, and trying the installed hooks."""

from __future__ import annotations

import json
import subprocess
import time
import uuid

from plainbrain.brain import Brain
from plainbrain.changes.plan import Plan
from plainbrain.core import folders
from plainbrain.core.state import faults, jobs
from plainbrain.core.state.session_log import SessionLog
from plainbrain.errors import BrainError, ModelUnavailable
from plainbrain.hosts import for_host, wiring
from plainbrain.setup.answers import personal_remote
from plainbrain.setup.doctor import Finding
from plainbrain.text.phrasing import plural
from plainbrain.upkeep.ageing import installed

TRIAL_SECONDS = 30


def after_build(brain: Brain, hosts: list[str], old_url: str, dir: str | None) -> list[Finding]:
    name, url = personal_remote(brain.context.settings)
    findings = [fill_backend(brain, name)] if url and url != old_url else []
    return [*findings, *start_index(brain), *(try_hook(brain, host, dir) for host in hosts)]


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
        return Finding(check="backend", level="warning", message=f"{plural(left, 'file')} left; `brain sync` says why")
    moved = f"sent {plural(len(sent.pushed), 'file')} and fetched {len(sent.pulled):,}"
    return Finding(check="backend", level="ok", message=f"{moved}; a second look finds no difference")


def start_index(brain: Brain) -> list[Finding]:
    """Fetch the encoder now, and leave the encoding, which can take minutes, to the background."""
    installed(brain.context)
    brain.search.refresh()
    if brain.context.settings["retrieval"] == "keyword":
        return []
    from plainbrain.search import encoder

    try:
        encoder.fetch(brain.context.settings["model"])
    except ModelUnavailable as error:
        return [Finding(check="encoder", level="warning", message=f"Recall goes by keyword for now. {error}")]
    if not (pending := brain.search.pending()):
        return []
    jobs.hand_over(brain.context, "index")
    message = f"it is reading {plural(pending, 'memory', 'memories')} in the background"
    return [Finding(check="encoder", level="ok", message=message)]


def try_hook(brain: Brain, host: str, dir: str | None = None) -> Finding:
    """Start a session through the program that the host will run. It leaves no log and counts as no use."""
    context, module = brain.context, for_host(host)

    def finding(level: str, message: str) -> Finding:
        return Finding(check=module.TITLE, level=level, message=message)

    if not context.enabled:
        return finding("warning", "not tried, as memory is off here. Run `brain on`, and unset BRAIN_OFF.")
    program, session = wiring.hook_program(Plan(context, brain.search), host), str(uuid.uuid4())
    if not program:
        return finding("error", f"no hook is installed. Run `brain install {host}`.")
    # One payload that every host's parser takes for the start of a session.
    start = {"hook_event_name": "SessionStart", "type": "session_start", "source": "startup", "reason": "startup"}
    payload = json.dumps({**start, "session_id": session, "session": session, "cwd": context.cwd})
    log, began, command = SessionLog(context, session), time.time(), [program, host, *(["--dir", dir] if dir else [])]
    try:
        done = subprocess.run(command, input=payload.encode(), capture_output=True, timeout=TRIAL_SECONDS)
        entries = log.entries
    except (OSError, subprocess.TimeoutExpired) as error:
        return finding("error", f"its hook does not run ({error}). Run `brain install {host}`.")
    finally:
        folders.remove(log.path)
    failed = [fault["error"] for fault in faults.since(began) if fault["where"] == f"hook {host}"]
    tokens = sum(entry["tokens"] for entry in entries if entry["what"] == "shown")
    if failed or not entries or (tokens and not done.stdout):
        return finding("error", f"its hook failed: {failed[0] if failed else 'no answer'}. See `brain doctor`.")
    given = f"a session starts with about {tokens:,} tokens" if tokens else "there is nothing to tell it yet"
    return finding("ok", f"the hook answers; {given}")
