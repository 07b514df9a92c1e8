"""`brain install`, `uninstall` and `mcp`."""

from __future__ import annotations

import json
import os
import signal
from typing import Any

import click

from plainbrain.brain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Planner
from plainbrain.cli import output, setup_output
from plainbrain.cli.checking import refresh
from plainbrain.cli.common import chosen_dir, flag, open_brain, writer_options
from plainbrain.cli.confirming import confirm
from plainbrain.core.paths import absolute, tilde
from plainbrain.hosts import SERVER, TARGETS, for_host, wiring
from plainbrain.upkeep.ageing import installed

# Clients that get the tools and no hooks, and where each keeps its servers.
CLIENTS = {"cursor": "~/.cursor/mcp.json", "mcp": "your MCP client's settings"}


def _previewed(brain: Brain, planner: Planner, args: dict[str, Any], dry_run: bool, notice: str = "") -> Receipt:
    """List the files that would change, ask, and then change them."""
    trial = brain.writer.run(planner, args, dry_run=True, vouched=True)
    if dry_run or not trial.paths:
        return trial.replace(dry_run=dry_run, action=trial.action if trial.paths else "unchanged")
    if not flag("json"):
        output.say("This changes:", bold=True)
        for path in trial.paths:
            output.say(f"  {tilde(path)}")
        output.wrapped(" ".join(filter(None, [trial.reason, notice, "Add --dry-run to see every line."])), "")
    confirm("Go ahead?", default=True)
    return brain.writer.run(planner, args, vouched=True, approved=trial.digest)


def _print_config(client: str, dir: str | None) -> None:
    server = wiring.server(dir)
    if client == "cursor":  # which starts a server outside the project
        server = {"type": "stdio", **server, "args": [*server["args"], "--project", "${workspaceFolder}"]}
    click.echo(json.dumps({"mcpServers": {SERVER: server}}, indent=2, ensure_ascii=False))
    if not flag("json"):
        output.say(f"Nothing was written. Add this to {CLIENTS[client]}.", err=True)
        output.say("The agent gets the memory tools; without hooks it has no briefing or guards.", err=True)


@click.command()
@click.argument("host", type=click.Choice([*TARGETS, *CLIENTS]), metavar="HOST")
@writer_options
def install(host: str, dry_run: bool) -> None:
    """Wire an agent to memory, and download the encoder. Safe to repeat.

    HOST is claude, pi, codex or gemini. With claude-plugin it writes a plugin for Claude Code to install. With
    cursor, or mcp for any other client, it prints the MCP server's config and writes nothing.

    Example: brain install claude
    """
    brain = open_brain()
    dir = chosen_dir() and brain.context.brain
    if host in CLIENTS:
        _print_config(host, dir)
        return
    module = for_host(host)
    notice = setup_output.archive_notice(brain.context) if brain.context.settings["episodes"] else ""
    done = _previewed(brain, module.install, {"dir": dir}, dry_run, notice)
    headline = (
        f"{module.TITLE} is wired; start a new session to use it" if done.paths else f"{module.TITLE} is already wired"
    )
    if host == "claude-plugin":
        headline = "\n  ".join([f"{module.TITLE} is written; to use it, run:", *module.next_steps()])
    if not dry_run:
        installed(brain.context)
        refresh(brain)
    output.receipt(
        done if flag("json") else done.replace(reason=""), f"would wire {module.TITLE}" if dry_run else headline
    )


@click.command()
@click.argument("host", type=click.Choice([*TARGETS, "all"]), metavar="HOST")
@writer_options
def uninstall(host: str, dry_run: bool) -> None:
    """Take out what `install` put in. Memories stay.

    HOST is as for `install`, or all.

    Example: brain uninstall claude
    """
    if host == "all":
        done = _previewed(open_brain(), wiring.uninstall_all, {}, dry_run)
        headline = "removed from every agent" if done.paths else "no agent was wired"
        output.receipt(done if flag("json") else done.replace(reason=""), headline)
        return
    module = for_host(host)
    done = _previewed(open_brain(), module.uninstall, {}, dry_run)
    headline = f"removed from {module.TITLE}" if done.paths else f"{module.TITLE} was not wired"
    headline = f"removed {module.TITLE}" if done.paths and host == "claude-plugin" else headline
    output.receipt(done if flag("json") else done.replace(reason=""), headline)


@click.command()
@click.option(
    "--project", type=click.Path(exists=True, file_okay=False), help="Its folder, if the client starts us elsewhere."
)
def mcp(project: str | None) -> None:
    """Serve memory to an MCP client, over standard input and output.

    Example: claude mcp add plainbrain -- brain mcp
    """
    from plainbrain.mcp import build

    dir = (chosen := chosen_dir()) and absolute(chosen)
    if project:
        os.chdir(project)
    # A thread that waits for input cannot be interrupted, and Python would wait for it. The journal covers a write.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    build(dir).run()
