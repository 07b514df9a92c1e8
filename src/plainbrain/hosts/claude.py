"""Claude Code's hook payloads. Light."""

from __future__ import annotations

import json
import os

from plainbrain.repo import find_repo
from plainbrain.sessions.events import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.sessions.events import Reply

SERVER = "plainbrain"
KINDS = {
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PostToolUseFailure": "tool_failed",
    "Stop": "stop",
    "SessionEnd": "end",
}
TOOLS = {"Bash": "shell", "Read": "read", "Edit": "edit", "Write": "edit", "MultiEdit": "edit", "NotebookEdit": "edit"}


def text(payload: Mapping[str, Any], key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def parse(payload: Mapping[str, Any]) -> Event | None:
    kind, tool = KINDS.get(text(payload, "hook_event_name")), text(payload, "tool_name")
    if not kind or payload.get("is_interrupt"):
        return None
    arguments = payload["tool_input"] if isinstance(payload.get("tool_input"), dict) else {}
    cwd, prompt = text(payload, "cwd") or os.getcwd(), text(payload, "prompt")
    return Event(
        kind=kind,
        host="claude",
        session=text(payload, "session_id"),
        # It follows the agent's `cd`, which may have left the project for a scratch folder.
        cwd=cwd if find_repo(cwd) else os.environ.get("CLAUDE_PROJECT_DIR") or cwd,
        pid=int(pid) if (pid := os.environ.get("CLAUDE_PID", "")).isdecimal() else 0,
        role=text(payload, "agent_type") if kind == "subagent" else "",
        agent=text(payload, "agent_id"),
        source=text(payload, "source"),
        prompt="" if prompt.startswith("<task-notification>") else prompt,
        tool="memory" if tool.startswith("mcp__") and f"{SERVER}__" in tool else TOOLS.get(tool, "other"),
        command=text(arguments, "command"),
        path=text(arguments, "file_path") or text(arguments, "notebook_path"),
        input=arguments,
        error=text(payload, "error"),
        transcript=text(payload, "transcript_path"),
    )


def render(event: Event, reply: Reply) -> str:
    output: dict[str, Any] = {"systemMessage": reply.message} if reply.message else {}
    specific = {"additionalContext": reply.context} if reply.context else {}
    if reply.decision:
        specific |= {"permissionDecision": reply.decision, "permissionDecisionReason": reply.reason}
    if specific:
        name = next(name for name, kind in KINDS.items() if kind == event.kind)
        output["hookSpecificOutput"] = {"hookEventName": name, **specific}
    return json.dumps(output) if output else ""
