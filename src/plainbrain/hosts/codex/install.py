"""Wiring Plainbrain into Codex CLI, and out again: hooks, the MCP server and skills."""

from __future__ import annotations

import os
import re

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.host_folders import codex_dir, user_file
from plainbrain.hosts import SERVER, shipping, wiring
from plainbrain.hosts.codex.hooks import KINDS, TOOLS
from plainbrain.hosts.settings import Settings, TomlSettings

TITLE = "Codex CLI"
READS_SHARED_SKILLS = True
USES_POWERSHELL = os.name == "nt"
MATCHERS = {"PreToolUse": f"^({'|'.join(TOOLS)}|mcp__{SERVER}__.*)$", "PostToolUse": f"^({'|'.join(TOOLS)})$"}
END_SECONDS = 3  # the most that it allows
# It filters a server's environment, and without these the server would keep another memory than the hooks do.
PASSED_ON = [
    "AGENT_BRAIN_DIR",
    "BRAIN_OFF",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "HF_HOME",
    "HF_HUB_OFFLINE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
]
TABLE = ("mcp_servers", SERVER)
TRUST = (
    "Codex runs no hook until you trust it, and `codex exec` does not say so. "
    "Start `codex`, type /hooks, and trust those that run brain-hook."
)


def _hooks(plan: Plan) -> Settings:
    return Settings(plan, os.path.join(codex_dir(), "hooks.json"))


def _config(plan: Plan) -> TomlSettings:
    return TomlSettings(plan, os.path.join(codex_dir(), "config.toml"))


def _trust_tables(hooks: Settings) -> list[tuple[str, ...]]:
    """Where in config.toml it records that the user trusts each hook of ours."""
    folder = codex_dir()
    if os.environ.get("CODEX_HOME"):
        folder = os.path.realpath(folder)
    path = os.path.join(folder, "hooks.json")
    tables: list[tuple[str, ...]] = []
    for hook in hooks.our_hooks():
        event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()  # SessionStart becomes session_start
        tables.append(("hooks", "state", f"{path}:{event}:{hook.group}:{hook.position}"))
    return tables


def files(ledger: bool) -> dict[str, str]:
    return shipping.skills(os.path.join(codex_dir(), "skills"), ledger)


def instructions_file() -> str:
    return user_file("codex")


def is_present() -> bool:
    return os.path.isdir(codex_dir())


def wired_program(plan: Plan) -> str | None:
    return _hooks(plan).wired_program()


def obstacles(plan: Plan) -> list[str]:
    config = _config(plan)
    if config.get("features", "hooks") is False:
        return [f"`features.hooks` is false in {config.path}, so nothing will be injected."]
    if all(config.get(*table, "trusted_hash") for table in _trust_tables(_hooks(plan))):
        return []
    return [TRUST]


def install(plan: Plan, dir: str | None = None) -> Receipt:
    hooks = _hooks(plan)
    config = _config(plan)
    if not hooks.wired_program():
        hooks.note_empties()
        config.note_empties()
    groups = wiring.hook_groups(wiring.hook_command("codex", dir), KINDS, MATCHERS)
    groups["SessionEnd"]["hooks"][0]["timeout"] = END_SECONDS
    before = hooks.values
    trusted = _trust_tables(hooks)
    hooks.set_hooks(groups)
    if hooks.values != before:  # a changed hook must be trusted again
        for table in trusted:
            config.drop(*table)
    approved = {f"tools.{tool}.approval_mode": "approve" for tool in wiring.ALLOWED_TOOLS}
    config.set_table(TABLE, wiring.server(dir), {"env_vars": PASSED_ON, **approved})
    return wiring.finish_install(plan, "codex", hooks.path, "Hooks, the MCP server and skills.")


def uninstall(plan: Plan) -> Receipt:
    hooks = _hooks(plan)
    config = _config(plan)
    if any(hook.group < len(hooks.get("hooks", hook.event)) - 1 for hook in hooks.our_hooks()):
        plan.warnings.append("Codex trusts a hook by its place in hooks.json. Trust your later ones again with /hooks.")
    for table in (*_trust_tables(hooks), TABLE):
        config.drop(*table)
    hooks.set_hooks({})
    for file in (hooks, config):
        file.drop_record()
    return wiring.finish_uninstall(plan, "codex", hooks.path)
