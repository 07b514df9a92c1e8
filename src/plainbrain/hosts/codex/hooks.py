"""Codex CLI's hook payloads. Light."""

from __future__ import annotations

import json
import os

from plainbrain.core.events import Event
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
    "Stop": "stop",
    "SessionEnd": "end",
}
TOOLS = {"Bash": "shell", "apply_patch": "edit"}
RECORD_BYTES = 4_000_000  # a command's record holds its output


def _record(transcript: str, mark: str = "") -> dict[str, Any]:
    """The payload of a rollout's first record or, given a call's id as `mark`, of the record that ends that call."""
    try:
        with open(transcript, "rb") as file:
            lines = [] if mark else [file.readline(RECORD_BYTES)]
            for size in (RECORD_BYTES // 64, RECORD_BYTES) if mark else ():
                start = file.seek(max(0, file.seek(0, os.SEEK_END) - size))
                whole = file.read().split(b"\n")[bool(start) :]
                if lines := [line for line in whole if mark.encode() in line and b'"CommandExecution"' in line]:
                    break
        record = json.loads(lines[-1]) if lines else {}
    except (OSError, ValueError):
        return {}
    return mapping(record, "payload") if isinstance(record, dict) else {}


def patched_files(patch: str) -> list[tuple[str, dict[str, Any]]]:
    """Each path that an `apply_patch` changes, with the change in the words of Claude Code's Write and MultiEdit."""
    sections: list[tuple[str, str, list[list[str]]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Codex takes an indented header, except where a leading space marks a line of context.
        in_update = sections and sections[-1][0] in ("*** Update File", "*** Move to")
        verb, _, path = line.strip().partition(": ")
        if verb in ("*** Add File", "*** Update File", "*** Delete File", "*** Move to") and path:
            if in_update and line.startswith(" "):  # it may be either, and a guard must see both
                sections.insert(-1, ("*** Delete File", path.strip(), []))
                sections[-1][2][-1].append(line)
            else:
                sections.append((verb, path.strip(), [[]]))
        elif sections and line.startswith("@@"):
            sections[-1][2].append([])
        elif sections and line[:1] in " +-":
            sections[-1][2][-1].append(line)

    def side(hunk: list[str], other: str) -> str:
        return "\n".join(line[1:] for line in hunk if not line.startswith(other)).rstrip("\n")

    files: list[tuple[str, dict[str, Any]]] = []
    for verb, path, hunks in sections:
        edits = [{"old_string": side(hunk, "+"), "new_string": side(hunk, "-")} for hunk in hunks if any(hunk)]
        files.append((path, {"content": f"{side(hunks[0], '-')}\n"} if verb == "*** Add File" else {"edits": edits}))
    return files


def parse(payload: Mapping[str, Any]) -> list[Event]:
    kind, tool = KINDS.get(text(payload, "hook_event_name")), text(payload, "tool_name")
    if not kind:
        return []
    arguments, cwd = mapping(payload, "tool_input"), text(payload, "cwd") or os.getcwd()
    event = Event(
        kind=kind,
        host="codex",
        session=text(payload, "session_id"),
        cwd=cwd,
        pid=payloads.host_process(),
        role=text(payload, "agent_type") if kind == "subagent" else "",
        agent=text(payload, "agent_id"),
        source=text(payload, "source"),
        prompt="" if payload.get("agent_id") else text(payload, "prompt"),  # a subagent's is a model's
        tool="memory" if tool.startswith(f"mcp__{SERVER}__") else TOOLS.get(tool, "other"),
        powershell=os.name == "nt",
        input=arguments,
        transcript=text(payload, "transcript_path"),
    )
    if kind == "prompt":
        event.relayed = payloads.is_run_by_agent(event.pid)
    command, output = text(arguments, "command"), text(payload, "tool_response")
    # A tool's `cwd` is its own, and may lie outside the project whose guards and memories apply.
    if tool and not find_repo(cwd) and (began := text(_record(event.transcript), "cwd")):
        event = event.replace(cwd=began)
    if event.tool == "edit":
        if output.startswith("Exit code: ") and not output.startswith("Exit code: 0"):
            return [event.replace(kind="tool_failed", error=output)]
        return [event.replace(path=payloads.resolved(cwd, path), input=edit) for path, edit in patched_files(command)]
    event = event.replace(command=payloads.run_in(cwd if cwd != event.cwd else "", command))
    if kind == "after_tool" and event.tool == "shell":
        # No event tells of a failure and none has the exit code, but the rollout has it by now.
        call = text(payload, "tool_use_id")
        if (code := mapping(_record(event.transcript, call), "item").get("exit_code") if call else None) is None:
            return []
        event = event.replace(kind="tool_failed", error=output) if code else event
    return [event]


def render(event: Event, reply: Reply) -> str:
    # It takes `ask` for a failed hook, and runs the tool.
    return payloads.answer(KINDS, event, payloads.without_asking(reply))
