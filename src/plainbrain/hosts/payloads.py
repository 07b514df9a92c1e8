"""What the hosts' payloads have in common. Light."""

from __future__ import annotations

import json
import os

from plainbrain.core import caller
from plainbrain.core.folders import read_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.core.events import Event, Reply

HEADLESS = frozenset(("-p", "--print", "--prompt", "exec"))
CANNOT_ASK = "This agent cannot put the question to the user, so the call was stopped. Tell them; do not work round it."


def text(payload: Mapping[str, Any], key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def mapping(payload: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = payload.get(key)
    return value if isinstance(value, dict) else {}


def resolved(cwd: str, path: str) -> str:
    return path and os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))


def searched(folder: str, files: str) -> str:
    """What a search tool reads: a file or folder, narrowed by a pattern for files if it has one."""
    if not files or os.path.isfile(folder):
        return folder
    return os.path.join(folder, files.removeprefix("**/"))


def run_in(folder: str, command: str) -> str:
    """The command as it would be run from anywhere, so that guards resolve its paths as the shell will."""
    quoted = folder.replace("'", "'\\''")
    return f"cd '{quoted}' && {command}" if folder and command else command


def _about(pid: int, name: str) -> str:
    """Only Linux tells of other processes cheaply. Elsewhere, nothing."""
    return read_start(f"/proc/{pid}/{name}")


def parent_of(pid: int) -> int:
    fields = _about(pid, "stat").rpartition(")")[2].split()
    return int(fields[1]) if fields else 0


def host_process() -> int:
    """For a host that does not say: the parent of the shell that runs this hook."""
    host = parent_of(shell := os.getppid())
    # Were a short-lived wrapper taken for the host, its session would count as crashed.
    return host if "brain-hook" in _about(shell, "cmdline") and "brain-hook" not in _about(host, "cmdline") else 0


def arguments_of(pid: int) -> list[str]:
    return _about(pid, "cmdline").split("\0")


def is_run_by_agent(pid: int) -> bool:
    """Whether another agent started this host without a terminal, as in `claude -p` from its shell.

    The prompt is then that agent's. A host gives its hooks its own sign, so a sign counts only if the host was started
    with it.
    """
    signs = {name for names in caller.SIGNS.values() for name in names if caller.is_set(name, os.environ)}
    signs.discard("CLAUDE_CODE_SESSION_ID")  # a launcher may choose the id of a person's session
    if not signs or not pid:
        return False
    inherited = {entry.partition("=")[0] for entry in _about(pid, "environ").split("\0")}
    if signs.isdisjoint(inherited):
        return False
    # A terminal multiplexer that an agent once started passes the signs on to a person's own sessions.
    return not reads_terminal(pid) or not HEADLESS.isdisjoint(arguments_of(pid))


def reads_terminal(pid: int) -> bool:
    return os.path.realpath(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))


def without_asking(reply: Reply) -> Reply:
    """For a host in which a hook cannot ask the user."""
    return reply.replace(decision="deny", reason=f"{reply.reason} {CANNOT_ASK}") if reply.decision == "ask" else reply


def answer(kinds: Mapping[str, str], event: Event, reply: Reply, **more: str) -> str:
    """Claude Code's form of answer, which Codex CLI and Gemini CLI have taken up. `more` goes at its top level."""
    output: dict[str, Any] = {"systemMessage": reply.message, **more} if reply.message else {**more}
    specific = {"additionalContext": reply.context} if reply.context else {}
    if reply.decision:
        specific |= {"permissionDecision": reply.decision, "permissionDecisionReason": reply.reason}
    if specific:
        moment = event.kind if event.kind in kinds.values() else "after_tool"  # some have no event for a failure
        name = next(name for name, kind in kinds.items() if kind == moment)
        output["hookSpecificOutput"] = {"hookEventName": name, **specific}
    return json.dumps(output) if output else ""
