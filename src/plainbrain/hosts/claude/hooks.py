"""Claude Code's hook payloads. Light."""

from __future__ import annotations

import os

from plainbrain.core import folders
from plainbrain.core.events import Event
from plainbrain.core.prompt_source import OPENINGS
from plainbrain.core.repo import find_repo
from plainbrain.hosts import SERVER, payloads
from plainbrain.hosts.payloads import mapping, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.core.events import Reply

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
TOOLS = {
    **dict.fromkeys(("Bash", "PowerShell", "Monitor"), "shell"),
    "Read": "read",
    **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit"),
}
SCHEDULERS = ("CronCreate", "ScheduleWakeup")
SEEN_BEFORE = (*TOOLS, "Grep", *SCHEDULERS)
# Values of a prompt's `source`, which only some versions send.
NOT_PERSONS = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


def is_wired_in_settings() -> bool:
    """Claude Code would run the plugin's hooks as well as these."""
    hooks = folders.read_json(os.path.join(folders.claude_dir(), "settings.json")).get("hooks")
    return isinstance(hooks, dict) and "brain-hook" in str(hooks.get("SessionStart"))


def _scheduled(payload: Mapping[str, Any]) -> tuple[str, ...]:
    """The prompt of a scheduling tool, or those that the end of a turn lists."""
    if payload.get("tool_name") in SCHEDULERS:
        return (text(mapping(payload, "tool_input"), "prompt"),)
    tasks = payload.get("session_crons")
    if not isinstance(tasks, list):
        return ()
    return tuple(text(task, "prompt") for task in tasks if isinstance(task, dict))


def parse(payload: Mapping[str, Any]) -> list[Event]:
    kind, tool = KINDS.get(text(payload, "hook_event_name")), text(payload, "tool_name")
    if not kind or payload.get("is_interrupt"):
        return []
    arguments = mapping(payload, "tool_input")
    cwd, prompt = text(payload, "cwd") or os.getcwd(), text(payload, "prompt")
    event = Event(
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
        prompt_id=text(payload, "prompt_id"),
        scheduled=_scheduled(payload),
        tool="memory" if tool.startswith("mcp__") and f"{SERVER}__" in tool else TOOLS.get(tool, "other"),
        command=text(arguments, "command"),
        powershell=tool == "PowerShell",
        path=text(arguments, "file_path") or text(arguments, "notebook_path"),
        input=arguments,
        error=text(payload, "error"),
        transcript=text(payload, "transcript_path"),
    )
    if tool == "Grep":
        event.tool = "search"
        event.path = payloads.searched(payloads.resolved(cwd, text(arguments, "path") or "."), text(arguments, "glob"))
    if kind == "prompt":
        from_host = event.source in NOT_PERSONS or bool(event.agent) or prompt.lstrip().startswith(OPENINGS)
        event.relayed = from_host or payloads.is_run_by_agent(event.pid)
    return [event]


def render(event: Event, reply: Reply) -> str:
    return payloads.answer(KINDS, event, reply)
