"""What our extension for pi sends to the hook, and what it reads back. Light."""

from __future__ import annotations

import json
import os

from plainbrain.core.events import Event
from plainbrain.hosts import SERVER
from plainbrain.hosts.payloads import is_run_by_agent, mapping, resolved, searched, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.core.events import Reply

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


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _roles(arguments: dict[str, Any]) -> str:
    """The agents that one call of pi's `subagent` tool runs."""
    tasks = [arguments, *_objects(arguments.get("tasks")), *_objects(arguments.get("chain"))]
    return " ".join("-".join(text(task, "agent").split()) for task in tasks).strip()


def parse(payload: Mapping[str, Any]) -> list[Event]:
    name, tool, reason = text(payload, "type"), text(payload, "toolName"), text(payload, "reason")
    if name not in KINDS or reason == "reload":  # which restarts the extension, not the session
        return []
    arguments = mapping(payload, "input")
    cwd, path = text(payload, "cwd") or os.getcwd(), text(arguments, "path").removeprefix("@")
    failed, pid = name == "tool_result" and payload.get("isError"), payload.get("pid")
    event = Event(
        kind="tool_failed" if failed else KINDS[name],
        host="pi",
        session=text(payload, "session"),
        cwd=cwd,
        pid=pid if isinstance(pid, int) else 0,
        role=_roles(arguments) if tool == "subagent" else "",
        source="compact" if name == "session_compact" else reason,
        prompt=text(payload, "text"),
        tool="memory" if tool.startswith(f"mcp__{SERVER}__") else TOOLS.get(tool, "other"),
        command=text(arguments, "command"),
        powershell=tool == "powershell",
        path=resolved(cwd, path),
        input=arguments,
        error="\n".join(text(block, "text") for block in _objects(payload.get("content"))) if failed else "",
        transcript=text(payload, "transcript"),
    )
    if tool == "grep":
        event.tool = "search"
        event.path = searched(event.path or cwd, text(arguments, "glob"))
    if event.kind == "prompt":
        # The subagent extension runs a further pi, which keeps no session, on the model's task.
        is_subagent = not event.transcript and event.prompt.startswith("Task: ")
        event.relayed = payload.get("source") == "extension" or is_subagent or is_run_by_agent(event.pid)
    return [event]


def render(event: Event, reply: Reply) -> str:
    said = {key: value for key, value in reply.as_dict().items() if value}
    return json.dumps(said) if said else ""
