"""Wiring Plainbrain into Claude Code, and out again: hooks, the MCP server, allow rules and skills."""

from __future__ import annotations

import os
from typing import Any

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.core.paths import home
from plainbrain.hosts import SERVER, for_host, shipping, wiring
from plainbrain.hosts.claude.hooks import KINDS, SEEN_BEFORE, TOOLS
from plainbrain.hosts.settings import Settings

TITLE = "Claude Code"
READS_SHARED_SKILLS = False
ALLOWED = tuple(f"mcp__{SERVER}__{tool}" for tool in wiring.ALLOWED_TOOLS)
BOTH = (
    "With both the plugin and `brain install claude`, hooks run once but each skill is listed twice. "
    f"Keep one: `brain uninstall claude`, or `claude plugin uninstall {SERVER}`."
)


def _user_settings(plan: Plan) -> Settings:
    return Settings(plan, os.path.join(folders.claude_dir(), "settings.json"))


def _settings(plan: Plan) -> tuple[Settings, Settings]:
    """Its settings, and the state file that holds the user's MCP servers."""
    state = os.path.join(folders.claude_dir() if os.environ.get("CLAUDE_CONFIG_DIR") else home(), ".claude.json")
    return _user_settings(plan), Settings(plan, state)


def files(ledger: bool, folder: str = "") -> dict[str, str]:
    """The skills and agents, by the path that each is installed at."""
    folder = folder or folders.claude_dir()
    agents = shipping.agents(os.path.join(folder, "agents")) if ledger else {}
    return shipping.skills(os.path.join(folder, "skills"), ledger) | agents


def hook_groups(command: str, server_name: str = SERVER) -> dict[str, Any]:
    before = [*SEEN_BEFORE, f"mcp__{server_name}__.*"]
    matchers = {"PreToolUse": "|".join(before), "PostToolUse": "|".join(TOOLS)}
    return wiring.hook_groups(command, KINDS, matchers)


def server(dir: str | None) -> dict[str, Any]:
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    return {"type": "stdio", **wiring.server(dir), "alwaysLoad": True}


def _allowed(settings: Settings) -> list[Any]:
    found = settings.get("permissions", "allow")
    return found if isinstance(found, list) else []


def instructions_file() -> str:
    """The user's own instruction file, which this host loads in every repo."""
    return os.path.join(folders.claude_dir(), "CLAUDE.md")


def is_present() -> bool:
    return folders.claude_is_present()


def wired_program(plan: Plan) -> str | None:
    return _user_settings(plan).wired_program()


def _outdated(plan: Plan, settings: Settings) -> list[str]:
    target = wiring.target(plan, "claude")
    if target != "claude":
        settings = for_host(target).hooks(plan)
    if not settings.wired_program():
        return []
    return wiring.outdated(target, TITLE, settings.unwatched("PreToolUse", list(SEEN_BEFORE)))


def obstacles(plan: Plan) -> list[str]:
    settings = _user_settings(plan)
    off = settings.get("disableAllHooks")
    found = [f"`disableAllHooks` is set in {settings.path}, so nothing will be injected."] if off else []
    found += _outdated(plan, settings)
    both = settings.wired_program() and settings.get("enabledPlugins", f"{SERVER}@{SERVER}") is True
    return [*found, BOTH] if both else found


def install(plan: Plan, dir: str | None = None) -> Receipt:
    settings, state = _settings(plan)
    if not wired_program(plan):
        settings.note_empties()
        state.note_empties()
    settings.set_hooks(hook_groups(wiring.hook_command("claude", dir)))
    for rule in ALLOWED:
        if rule not in _allowed(settings):
            settings.add(("permissions", "allow"), rule)
    state.set_server(SERVER, server(dir))
    return wiring.finish_install(plan, "claude", settings.path, "Hooks, the MCP server, allow rules and skills.")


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
    return wiring.finish_uninstall(plan, "claude", settings.path)
