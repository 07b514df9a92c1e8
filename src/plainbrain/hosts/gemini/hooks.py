"""Gemini CLI's hook payloads. Light."""

from __future__ import annotations

import json
import os
import re

from plainbrain.core.events import Event
from plainbrain.hosts import SERVER, payloads
from plainbrain.hosts.payloads import mapping, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.core.context import Context
    from plainbrain.core.events import Reply
    from plainbrain.core.state.session_log import SessionLog

KINDS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
TOOLS = {"run_shell_command": "shell", "read_file": "read", "write_file": "edit", "replace": "edit"}
COMMAND_SECONDS = 600
TAIL_BYTES = 64_000
SEARCH_TOOLS = ("grep_search", "read_many_files")
SUBAGENT_TOOL = "invoke_agent"
# PreCompress fires before every request. Only a real compression writes this answer to its summary in the chat file.
COMPRESSED = b'"content":[{"text":"Got it. Thanks for the additional context!"}]'


def _typed(prompt: str) -> str:
    """Without what hooks said at the start, which a headless run puts first, or the files named with @."""
    if prompt.startswith("<hook_context>"):  # it escapes any tag within
        prompt = prompt.partition("</hook_context>")[2]
    return prompt.partition("--- Content from referenced files ---")[0].strip()


def _error(tool: str, response: Mapping[str, Any]) -> str:
    """A command that exits non-zero is no error to it, and shows only in the lines that follow the output."""
    said = text(response, "llmContent").removeprefix("<untrusted_context>\n").removeprefix("Output: ")
    output, found, after = said.rpartition("\nExit Code: ")
    endings = ("Signal: ", "Background PIDs: ", "Process Group PGID: ", "</untrusted_context>")
    if tool == "shell" and found and all(line.startswith(endings) for line in after.splitlines()[1:]):
        return output
    return text(mapping(response, "error"), "message")


def _is_forced(event: Event) -> bool:
    """Whether another hook has forced this turn, with its own text as the prompt.

    The payload is that of a typed prompt. But at a terminal, Gemini logs what was typed before it runs the hook.
    """
    log = os.path.join(os.path.dirname(os.path.dirname(event.transcript)), "logs.json")
    if not os.path.isabs(log):
        return False
    entries = _last_objects(log)
    typed = [text(entry, "timestamp") for entry in entries if entry.get("sessionId") == event.session]
    if not typed or not payloads.reads_terminal(event.pid):
        return False
    answers = [entry for entry in _last_objects(event.transcript) if entry.get("type") == "gemini"]
    return bool(answers) and typed[-1] < text(answers[-1], "timestamp")


def _last_objects(path: str) -> list[dict[str, Any]]:
    """The whole JSON objects that start a line near the end of a file."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - TAIL_BYTES))
            tail = file.read().decode(errors="replace")
    except OSError:
        return []
    found, decoder = [], json.JSONDecoder()
    for opening in re.finditer(r"(?m)^ {0,2}(\{)", tail):
        try:
            found.append(decoder.raw_decode(tail, opening.start(1))[0])
        except ValueError:
            continue
    return found


def parse(payload: Mapping[str, Any]) -> list[Event]:
    kind, name = KINDS.get(text(payload, "hook_event_name")), text(payload, "tool_name")
    if not kind:
        return []
    arguments, cwd = mapping(payload, "tool_input"), text(payload, "cwd") or os.getcwd()
    tool = "memory" if name.startswith(f"mcp_{SERVER}_") else TOOLS.get(name, "other")
    error, source = _error(tool, mapping(payload, "tool_response")), text(payload, "source")
    event = Event(
        kind="tool_failed" if error else kind,
        host="gemini",
        session=text(payload, "session_id"),
        cwd=cwd,
        pid=payloads.host_process(),
        role="-".join(text(arguments, "agent_name").split()) if name == SUBAGENT_TOOL else "",
        source="compact" if source == "resume" else source,  # it resumes without the text that hooks added
        prompt=_typed(text(payload, "prompt")) if kind == "prompt" else "",
        tool=tool,
        command=payloads.run_in(text(arguments, "dir_path"), text(arguments, "command")),
        powershell=os.name == "nt",
        path=payloads.resolved(cwd, text(arguments, "file_path")),
        input={**arguments, "replace_all": arguments.get("allow_multiple")} if name == "replace" else arguments,
        error=error,
        transcript=text(payload, "transcript_path"),
        compaction_mark=COMPRESSED,
    )
    if name in SEARCH_TOOLS:
        folder = payloads.resolved(cwd, text(arguments, "dir_path") or ".")
        included = arguments.get("include")
        patterns = included if isinstance(included, list) and included else [text(arguments, "include_pattern")]
        return [event.replace(tool="search", path=payloads.searched(folder, str(each))) for each in patterns]
    if kind == "prompt":
        event.headless = not {"-p", "--prompt"}.isdisjoint(payloads.arguments_of(event.pid))
        is_forced = not event.headless and _is_forced(event)
        event.relayed = is_forced or payloads.is_run_by_agent(event.pid)
    return [event]


def _is_running_a_command(context: Context, log: SessionLog) -> bool:
    last = log.entries[-1]
    is_here = log.entries[0].get("repo") in context.repo_keys
    return is_here and last["what"] == "command" and last["time"] > context.clock() - COMMAND_SECONDS


def session_of_shell(context: Context) -> str:
    """It does not tell a command which session runs it, but the hooks have noted each session's process."""
    from plainbrain.core.state import session_log
    from plainbrain.sessions import liveness

    above = [os.getppid()]
    if not payloads.parent_of(above[0]):
        # Only Linux tells of other processes. Elsewhere it is the one session here that has a command running.
        running = [each.session for each in session_log.recent(context) if _is_running_a_command(context, each)]
        return running[0] if len(running) == 1 else ""
    while parent := payloads.parent_of(above[-1]):
        above.append(parent)
    for each in session_log.recent(context):
        if any(host.get("pid") in above and not liveness.is_gone(host) for host in liveness.hosts(each)):
            return each.session
    return ""


def render(event: Event, reply: Reply) -> str:
    # Its undocumented `ask` leaves a headless run waiting for ever, and no payload says whether a run is headless.
    reply = payloads.without_asking(reply)
    verdict = {"decision": reply.decision, "reason": reply.reason} if reply.decision else {}
    return payloads.answer(KINDS, event, reply.replace(decision=""), **verdict)
