"""Plainbrain as a Claude Code plugin: a marketplace in our own folder, which Claude Code's commands then install.

It is written on the user's machine, so that it names the programs by their paths and the package keeps each skill once.
"""

from __future__ import annotations

import json
import os
import shlex
from typing import Any

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.core.version import __version__
from plainbrain.hosts import SERVER, shipping, wiring
from plainbrain.hosts.claude import install as claude_wiring
from plainbrain.hosts.settings import Settings

TITLE = "the Claude Code plugin"
READS_SHARED_SKILLS = False
PLUGIN = f"{SERVER}@{SERVER}"
ABOUT = "Memory for coding agents, kept in the plain files you already have"
MANIFESTS = (
    ".claude-plugin/marketplace.json",
    "plugin/.claude-plugin/plugin.json",
    "plugin/hooks/hooks.json",
    "plugin/.mcp.json",
)


def folder() -> str:
    return os.path.join(folders.state_dir(), "claude-plugin")


def _paths() -> list[str]:
    return [os.path.join(folder(), *name.split("/")) for name in MANIFESTS]


def files(ledger: bool) -> dict[str, str]:
    return claude_wiring.files(ledger, os.path.join(folder(), "plugin"))


def hooks(plan: Plan) -> Settings:
    return Settings(plan, _paths()[2])


def wired_program(plan: Plan) -> str | None:
    return hooks(plan).wired_program()


def is_enabled() -> bool:
    plugins = folders.read_json(os.path.join(folders.claude_dir(), "settings.json")).get("enabledPlugins")
    return isinstance(plugins, dict) and plugins.get(PLUGIN) is True


def next_steps() -> list[str]:
    if is_enabled():
        return [f"claude plugin update {PLUGIN}"]
    return [f"claude plugin marketplace add {shlex.quote(folder())}", f"claude plugin install {PLUGIN}"]


def install(plan: Plan, dir: str | None = None) -> Receipt:
    groups = claude_wiring.hook_groups(wiring.hook_command("claude", dir, "--plugin"), f"plugin_{SERVER}_{SERVER}")
    wanted = {"hooks": {event: [group] for event, group in groups.items()}}
    servers = {"mcpServers": {SERVER: claude_wiring.server(dir)}}
    # Claude Code takes up a plugin's changes only when its version is new.
    content = folders.fingerprint(json.dumps([wanted, servers, files(shipping.uses_ledger(plan))]))
    about: dict[str, Any] = {"name": SERVER, "description": ABOUT}
    plugin = {**about, "version": f"{__version__}+{content[:8]}", "author": {"name": "Plainbrain"}, "license": "MIT"}
    market = {**about, "owner": plugin["author"], "plugins": [{**about, "source": "./plugin"}]}
    for path, manifest in zip(_paths(), (market, plugin, wanted, servers), strict=True):
        plan.put(path, f"{json.dumps(manifest, indent=2)}\n")
    shipping.place(plan, "claude-plugin")
    if claude_wiring.wired_program(plan):
        plan.warnings.append(claude_wiring.BOTH)
    plan.summary = f"Write {TITLE}"
    return Receipt(action="created", path=folder(), reason="A marketplace that holds the plugin.")


def uninstall(plan: Plan) -> Receipt:
    for path in _paths():
        plan.delete(path)
    shipping.remove(plan, "claude-plugin")
    if is_enabled():
        plan.warnings.append(f"Claude Code has its own copy. Remove it: claude plugin marketplace remove {SERVER}")
    plan.summary = f"Remove {TITLE}"
    return Receipt(action="withdrawn", path=folder(), reason=wiring.MEMORIES_STAY)
