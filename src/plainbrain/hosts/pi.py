"""What our extension for pi sends to the hook, and what it reads back. Light."""

from __future__ import annotations

import json
import os

from plainbrain.hosts.claude import SERVER, text
from plainbrain.sessions.events import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.sessions.events import Reply

KINDS = {
    "session_start": "start",
    "session_compact": "start",
    "input": "prompt",
    "tool_call": "before_tool",
    "tool_result": "after_tool",
    "agent_settled": "stop",
    "session_shutdown": "end",
}
TOOLS = {"bash": "shell", "powershell": "shell", "read": "read", "edit": "edit", "write": "edit"}


def agent_dir() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"))


def sessions_dir() -> str:
    moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    return os.path.abspath(os.path.expanduser(moved)) if moved else os.path.join(agent_dir(), "sessions")


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _roles(arguments: dict[str, Any]) -> str:
    """The agents that one call of pi's `subagent` tool runs."""
    tasks = [arguments, *_objects(arguments.get("tasks")), *_objects(arguments.get("chain"))]
    return " ".join("-".join(text(task, "agent").split()) for task in tasks).strip()


def parse(payload: Mapping[str, Any]) -> Event | None:
    name, tool, reason = text(payload, "type"), text(payload, "toolName"), text(payload, "reason")
    if name not in KINDS or reason == "reload":  # which restarts the extension, not the session
        return None
    arguments = payload["input"] if isinstance(payload.get("input"), dict) else {}
    cwd, path = text(payload, "cwd") or os.getcwd(), text(arguments, "path").removeprefix("@")
    failed, pid = name == "tool_result" and payload.get("isError"), payload.get("pid")
    return Event(
        kind="tool_failed" if failed else KINDS[name],
        host="pi",
        session=text(payload, "session"),
        cwd=cwd,
        pid=pid if isinstance(pid, int) else 0,
        role=_roles(arguments) if tool == "subagent" else "",
        source="compact" if name == "session_compact" else reason,
        prompt="" if payload.get("source") == "extension" else text(payload, "text"),
        tool="memory" if tool.startswith(f"mcp__{SERVER}__") else TOOLS.get(tool, "other"),
        command=text(arguments, "command"),
        path=path and os.path.normpath(os.path.join(cwd, os.path.expanduser(path))),
        input=arguments,
        error="\n".join(text(block, "text") for block in _objects(payload.get("content"))) if failed else "",
        transcript=text(payload, "transcript"),
    )


def render(event: Event, reply: Reply) -> str:
    said = {key: value for key, value in reply.as_dict().items() if value}
    return json.dumps(said) if said else ""
