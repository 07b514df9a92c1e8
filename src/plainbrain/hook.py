"""`brain-hook HOST [--plugin] [--dir BRAIN]`: a host's payload on stdin, its answer on stdout. It always exits 0."""

from __future__ import annotations

import gc
import os
import sys

from plainbrain import quick_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from plainbrain.core.context import Context
    from plainbrain.core.events import Event, Reply

MAX_PAYLOAD_BYTES = 32_000_000
PASTE_BYTES = 1_000_000  # of a longer prompt only the two ends are decoded
END_BYTES = 32_000
AFTER_A_TOOL = ("after_tool", "tool_failed")


def _seam(payload: bytes, at: int) -> int:
    """A place at or just before `at` that is not inside one of JSON's escapes."""
    escape = payload.find(b"\\", at - 6, at)
    while escape > at - END_BYTES // 2 and payload[escape - 1 : escape] == b"\\":
        escape -= 1
    if escape < 0:
        return at
    return escape


def _without_middle(payload: bytes) -> str:
    from plainbrain.core.events import OMITTED

    head = payload[: _seam(payload, END_BYTES)]
    tail = payload[_seam(payload, len(payload) - END_BYTES) :]
    return (head + OMITTED.encode() + tail).decode("utf-8-sig", "replace")


def _events(parse: Callable[[Any], list[Event]], payload: bytes) -> list[Event]:
    """One tool call can be several events, as when a patch changes several files."""
    from plainbrain.core import quick_json

    if len(payload) > PASTE_BYTES:
        try:
            events = parse(quick_json.loads(_without_middle(payload)))
        except ValueError:  # the middle was not all one string
            events = []
        if events and events[0].kind == "prompt":
            return events
    return parse(quick_json.loads(payload))


def answer(host: str, payload: bytes, dir: str | None = None, plugin: bool = False) -> str:
    from plainbrain.errors import BadInput
    from plainbrain.hosts import HOSTS

    if not host and (b'"timestamp"' in payload or b'"cursor_version"' in payload):
        return ""  # an editor has run a hook of Claude Code's that is in the exec form, and dropped its `args`
    if host not in HOSTS:
        raise BadInput(f"There is no host '{host}'. Run `brain-hook HOST` with one of: {', '.join(HOSTS)}.")
    if len(payload) > MAX_PAYLOAD_BYTES:
        return ""
    adapter = __import__(f"plainbrain.hosts.{host}.hooks", fromlist=["parse"])
    if plugin and adapter.is_wired_in_settings():
        return ""
    events = _events(adapter.parse, payload)
    if not events:
        return ""
    output: str = adapter.render(events[0], _reply(events, dir))
    return output


def _reply(events: list[Event], dir: str | None) -> Reply:
    """Guards come first and need nothing else to work. Whatever fails after them, the user is told."""
    from plainbrain.core import config
    from plainbrain.core.context import Context
    from plainbrain.core.events import Reply

    first = events[0]
    context = None
    failure = None
    try:
        context = Context(dir, first.cwd)
    except Exception as error:
        failure = error
    ids = _repo_ids(context, first.cwd)
    try:
        is_off = config.switched_off(*ids)
    except Exception as error:
        is_off = False
        failure = error
    reply = Reply()
    if not is_off and first.kind == "before_tool":
        reply = _guarded(context, events)
    if context and reply.decision != "deny":
        try:
            reply = _responded(context, events, reply)
        except Exception as error:
            failure = error
    if failure:
        from plainbrain.core.state import faults

        faults.record(f"hook {first.host}", failure)
    if is_off:
        return reply
    if first.kind in AFTER_A_TOOL and not failure:  # a slip is told before the next tool, or when the turn ends
        return reply
    try:
        from plainbrain.injection import alerts

        return reply.plus(Reply(message=alerts.due(first, failure)))
    except Exception:  # the verdict matters more
        return reply


def _repo_ids(context: Context | None, cwd: str) -> tuple[str, ...]:
    """What the settings may call this repo or folder, also if there is no context."""
    if context:
        return context.setting_ids
    from plainbrain.guards import checking

    return checking.site_at(cwd).repo_ids


def _guarded(context: Context | None, events: list[Event]) -> Reply:
    """The strictest of the guards' verdicts."""
    from plainbrain.core.events import Reply
    from plainbrain.guards import checking

    site = checking.site_of(context) if context else checking.site_at(events[0].cwd)
    reply = Reply()
    for event in events:
        reply = checking.check(site, event) or reply
        if reply.decision == "deny":
            break
    return reply


def _responded(context: Context, events: list[Event], reply: Reply) -> Reply:
    from plainbrain.injection.respond import Responder

    if events[0].kind in ("start", "prompt"):
        from plainbrain.episodes import off_periods

        off_periods.note_session(context, events[0])
    if not context.enabled:
        return reply
    responder = Responder(context, events[0], capture=True)
    for event in events:
        responder.event = event
        more = responder.respond()
        reply = more if more.decision else reply.plus(more)
        if reply.decision == "deny":
            break
    return reply


def main() -> None:
    # Collecting cycles and shutting the interpreter down would take a fifth of this short process's time.
    gc.disable()
    quick_imports.install()
    host, *options = sys.argv[1:] or ["claude"]  # some hosts drop the `args` of Claude Code's hooks
    try:
        if sys.stdin.isatty() or host in ("-h", "--help"):
            print(__doc__, flush=True)
        else:
            from plainbrain.core import config

            config.read_only_once()
            dir = options[options.index("--dir") + 1] if "--dir" in options else None
            payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
            print(answer(host, payload, dir, plugin=options[:1] == ["--plugin"]), end="", flush=True)
    except BaseException as error:  # any other exit code would show in, or even block, the user's session
        from plainbrain.core.state import faults

        faults.record(f"hook {host}", error)
    os._exit(0)  # every file has been closed, and every transaction committed
