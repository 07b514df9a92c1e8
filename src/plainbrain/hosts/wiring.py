"""The steps of installing and uninstalling that all hosts share."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.errors import ConfigError, NeedsUser
from plainbrain.formats import own_block
from plainbrain.hosts import TARGETS, for_host, hook_line, instructions, shipping

if TYPE_CHECKING:
    from plainbrain.brain import Brain

HOOK_SECONDS = 10
# The hosts that run a hook through PowerShell. Claude Code has Git Bash on Windows, and pi uses no shell.
IN_POWERSHELL = ("codex", "gemini") if os.name == "nt" else ()
# These only search or add. The host asks before the others, which change what is remembered.
ALLOWED_TOOLS = ("recall", "show", "remember", "save_session", "session")
MEMORIES_STAY = "Your memories stay where they are."


def target(plan: Plan, host: str) -> str:
    """What to install for this host: the plugin, for a Claude Code that gets its hooks from that alone."""
    uses_plugin = host == "claude" and for_host("claude-plugin").is_enabled()
    return "claude-plugin" if uses_plugin and not for_host(host).wired_program(plan) else host


def hook_program(plan: Plan, host: str) -> str | None:
    """The `brain-hook` that this host runs, or None if it is not wired."""
    program: str | None = for_host(target(plan, host)).wired_program(plan)
    return program


def outdated(target: str, title: str, unseen: list[str]) -> list[str]:
    """A warning if an earlier install leaves these tools of a host out."""
    if not unseen:
        return []
    return [f"{title} uses {', '.join(unseen)} unseen by hooks and guards. Run `brain install {target}`."]


def finish_install(plan: Plan, host: str, path: str, what: str) -> Receipt:
    """The last steps for every host: its skills, and a warning of anything that would stop the hooks."""
    shipping.place(plan, host)
    plan.warnings += for_host(host).obstacles(plan)
    plan.summary = f"Install into {for_host(host).TITLE}"
    return Receipt(action="created", path=path, reason=what)


def finish_uninstall(plan: Plan, host: str, path: str) -> Receipt:
    """The last steps for every host: its skills, and the block that `brain setup` gave it."""
    loaded = for_host(host).instructions_file()
    if plan.by != "user" and plan.exists(loaded) and own_block.spans(plan.open(loaded).lines):
        raise NeedsUser(f"Only the user can change {loaded}. Ask them to run this in a terminal of their own.")
    instructions.remove_block(plan, loaded)
    shipping.remove(plan, host)
    plan.summary = f"Uninstall from {for_host(host).TITLE}"
    return Receipt(action="withdrawn", path=path, reason=MEMORIES_STAY)


def uninstall_all(plan: Plan) -> Receipt:
    for host in TARGETS:
        for_host(host).uninstall(plan)
    plan.summary = "Uninstall from every agent"
    return Receipt(action="withdrawn", reason=MEMORIES_STAY)


def program(name: str) -> str:
    """The absolute path of one of our commands, since a host started from a desktop has another PATH."""
    near = (sysconfig.get_path("scripts"), os.path.dirname(os.path.abspath(sys.argv[0])))
    found = shutil.which(name, path=os.pathsep.join(near)) or shutil.which(name)
    if not found:
        raise ConfigError(f"The `{name}` command is not installed. Install the package with pipx, uv or pip first.")
    return os.path.abspath(found)


def hook_command(host: str, dir: str | None, *flags: str) -> str:
    words = [program("brain-hook"), host, *flags, *(["--dir", dir] if dir else [])]
    return hook_line.write(words, powershell=host in IN_POWERSHELL)


def hook_groups(command: str, events: Iterable[str], matchers: dict[str, str], **fields: Any) -> dict[str, Any]:
    """Our group of hooks for each event, in the shape that Claude Code, Codex CLI and Gemini CLI share."""
    hook = {"type": "command", "command": command, "timeout": HOOK_SECONDS, **fields}
    return {
        event: {**({"matcher": matchers[event]} if event in matchers else {}), "hooks": [{**hook}]} for event in events
    }


def server(dir: str | None) -> dict[str, Any]:
    return {"command": program("brain"), "args": [*(["--dir", dir] if dir else []), "mcp"]}


def add_ledger_files(plan: Plan) -> Receipt:
    for host in TARGETS:
        module = for_host(host)
        try:
            if module.wired_program(plan):
                always = module.files(ledger=False)
                shipping.place(plan, host, {k: v for k, v in module.files(ledger=True).items() if k not in always})
        except ConfigError as error:  # the ledger is there by now, and one host's settings must not hide that
            plan.warnings.append(f"The ledger's skills were not installed into {module.TITLE}. {error}")
    plan.summary = "Install the ledger's skills and agents"
    return Receipt(action="created" if plan.paths else "unchanged", reason="The ledger's skills and agents.")


def ledger_was_set_up(brain: Brain) -> Receipt:
    """Give every wired host the ledger's skills and agents, and any that is wired later."""
    folders.write_json(shipping.ledger_mark(), {"version": 1})
    return brain.writer.run(add_ledger_files, {}, vouched=True)
