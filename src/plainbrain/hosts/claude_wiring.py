"""Wiring Plainbrain into Claude Code, and out again: hooks, the MCP server, allow rules and skills."""

from __future__ import annotations

import os
from typing import Any

from plainbrain import folders
from plainbrain.hosts import wiring
from plainbrain.hosts.claude import KINDS, SERVER
from plainbrain.hosts.wiring import Settings
from plainbrain.writing import instructions
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt

TITLE = "Claude Code"
ALLOWED = tuple(f"mcp__{SERVER}__{tool}" for tool in ("recall", "show", "remember", "save_session", "session"))
MATCHERS = {
    "PreToolUse": f"Bash|Read|Edit|Write|MultiEdit|NotebookEdit|mcp__{SERVER}__.*",
    "PostToolUse": "Bash|Read|Edit|Write|MultiEdit|NotebookEdit",
}
TIMEOUT_SECONDS = 10


def _settings(plan: Plan) -> tuple[Settings, Settings]:
    """Its settings, and the state file that holds the user's MCP servers."""
    state = os.path.join(
        folders.claude_dir() if os.environ.get("CLAUDE_CONFIG_DIR") else folders.home(), ".claude.json"
    )
    return Settings(plan, os.path.join(folders.claude_dir(), "settings.json")), Settings(plan, state)


def files(ledger: bool) -> dict[str, str]:
    """The skills and agents, by the path that each is installed at."""
    found = wiring.skills(os.path.join(folders.claude_dir(), "skills"), ledger)
    for name in wiring.shipped_names("agents") if ledger else ():
        found[os.path.join(folders.claude_dir(), "agents", f"{name}.md")] = wiring.shipped(f"agents/{name}.md")
    return found


def _allowed(settings: Settings) -> list[Any]:
    found = settings.get("permissions", "allow")
    return found if isinstance(found, list) else []


def instructions_file() -> str:
    """The user's own instruction file, which this host loads in every repo."""
    return os.path.join(folders.claude_dir(), "CLAUDE.md")


def is_present() -> bool:
    return folders.claude_is_present()


def wired_program(plan: Plan) -> str | None:
    return next((hook[-1] for hook in _settings(plan)[0].our_hooks()), None)


def install(plan: Plan, dir: str | None = None) -> Receipt:
    settings, state = _settings(plan)
    if not wired_program(plan):
        settings.note_empties()
        state.note_empties()
    hook = {"type": "command", "command": wiring.hook_command("claude", dir), "timeout": TIMEOUT_SECONDS}
    groups: dict[str, dict[str, Any]] = {
        event: {**({"matcher": MATCHERS[event]} if event in MATCHERS else {}), "hooks": [hook]} for event in KINDS
    }
    settings.set_hooks(groups)
    for rule in ALLOWED:
        if rule not in _allowed(settings):
            settings.add(("permissions", "allow"), rule)
    arguments = [*(["--dir", dir] if dir else []), "mcp"]
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    server = {"type": "stdio", "command": wiring.program("brain"), "args": arguments, "alwaysLoad": True}
    state.set_server(SERVER, server)
    wiring.place_files(plan, files(wiring.uses_ledger(plan)))
    if settings.get("disableAllHooks"):
        plan.warnings.append(f"`disableAllHooks` is set in {settings.path}, so nothing will be injected.")
    plan.summary = f"Install into {TITLE}"
    return Receipt(action="created", path=settings.path, reason="Hooks, the MCP server, allow rules and skills.")


def uninstall(plan: Plan) -> Receipt:
    settings, state = _settings(plan)
    settings.set_hooks({})
    for rule in ALLOWED:
        while rule in (allowed := _allowed(settings)):
            settings.remove("permissions", "allow", allowed.index(rule))
            settings.prune("permissions", "allow")
    state.drop_server(SERVER)
    for file in (settings, state):
        file.drop_record()
    for path in files(ledger=True):
        wiring.remove_file(plan, path)
    instructions.remove_block(plan, instructions_file())
    plan.summary = f"Uninstall from {TITLE}"
    return Receipt(action="withdrawn", path=settings.path, reason="Your memories stay where they are.")
