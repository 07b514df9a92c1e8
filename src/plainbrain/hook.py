"""`brain-hook HOST [--plugin] [--dir BRAIN]`: a host's payload on stdin, its answer on stdout. It always exits 0."""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from plainbrain.sessions.events import Event

MAX_PAYLOAD_BYTES = 32_000_000
PASTE_BYTES = 1_000_000  # of a longer prompt only the two ends are decoded
END_BYTES = 32_000


def _seam(payload: bytes, at: int) -> int:
    """A place at or just before `at` that is not inside one of JSON's escapes."""
    escape = payload.find(b"\\", at - 6, at)
    while escape > at - END_BYTES // 2 and payload[escape - 1 : escape] == b"\\":
        escape -= 1
    return at if escape < 0 else escape


def _events(parse: Callable[[Any], list[Event]], payload: bytes) -> list[Event]:
    """One tool call can be several events, as when a patch changes several files."""
    import json

    from plainbrain.sessions.events import OMITTED

    if len(payload) > PASTE_BYTES:
        head, tail = payload[: _seam(payload, END_BYTES)], payload[_seam(payload, len(payload) - END_BYTES) :]
        try:
            events = parse(json.loads((head + OMITTED.encode() + tail).decode("utf-8-sig", "replace")))
        except ValueError:  # the middle was not all one string
            events = []
        if events and events[0].kind == "prompt":
            return events
    return parse(json.loads(payload))


def answer(host: str, payload: bytes, dir: str | None = None, plugin: bool = False) -> str:
    from plainbrain.errors import BadInput
    from plainbrain.hosts import HOSTS
    from plainbrain.places import Places
    from plainbrain.sessions.events import Reply
    from plainbrain.sessions.respond import Responder

    if host not in HOSTS:
        raise BadInput(f"There is no host '{host}'. Run `brain-hook HOST` with one of: {', '.join(HOSTS)}.")
    if len(payload) > MAX_PAYLOAD_BYTES:
        return ""
    adapter = __import__(f"plainbrain.hosts.{host}", fromlist=["parse"])
    events = [] if plugin and adapter.is_wired_in_settings() else _events(adapter.parse, payload)
    if not events:
        return ""
    places = Places(dir, events[0].cwd)
    if events[0].kind in ("start", "prompt"):
        from plainbrain.sessions import off_periods

        off_periods.note_session(places, events[0])
    if not places.enabled:
        return ""
    responder, reply = Responder(places, events[0], capture=True), Reply()
    for event in events:
        responder.event = event
        more = responder.respond()
        reply = more if more.decision else reply.plus(more)
        if reply.decision == "deny":
            break
    output: str = adapter.render(events[0], reply)
    return output


def main() -> None:
    # Collecting cycles and shutting the interpreter down would take a fifth of this short process's time.
    gc.disable()
    host, *options = sys.argv[1:] or [""]
    try:
        if sys.stdin.isatty() or host in ("-h", "--help"):
            print(__doc__, flush=True)
        else:
            dir = options[options.index("--dir") + 1] if "--dir" in options else None
            payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
            print(answer(host, payload, dir, plugin=options[:1] == ["--plugin"]), end="", flush=True)
    except BaseException as error:  # any other exit code would show in, or even block, the user's session
        from plainbrain import faults

        faults.record(f"hook {host}", error)
    os._exit(0)  # every file has been closed, and every transaction committed
