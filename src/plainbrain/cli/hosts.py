"""`brain install`, `uninstall` and `mcp`."""

from __future__ import annotations

from typing import Any

import click

from plainbrain.brain import Brain
from plainbrain.cli import output
from plainbrain.cli.checking import refresh
from plainbrain.cli.common import chosen_dir, confirm, flag, open_brain, writer_options
from plainbrain.hosts import HOSTS, wiring
from plainbrain.upkeep.ageing import installed
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Planner


def _previewed(brain: Brain, planner: Planner, args: dict[str, Any], dry_run: bool, notice: str = "") -> Receipt:
    trial = brain.writer.run(planner, args, dry_run=True, vouched=True)
    if dry_run or not trial.paths:
        return trial.replace(dry_run=dry_run, action=trial.action if trial.paths else "unchanged")
    if not flag("json"):
        output.say("This changes:", bold=True)
        for path in trial.paths:
            output.say(f"  {path}")
        output.wrapped(f"{trial.reason} {notice} Add --dry-run to see every line.", "")
    confirm("Go ahead?", default=True)
    return brain.writer.run(planner, args, vouched=True)


def _archive_notice(brain: Brain) -> str:
    settings = brain.places.settings
    if not settings["episodes"]:
        return ""
    how_long = f"for {settings['episode_days']} days" if settings["episode_days"] else "until you purge it"
    return (
        f"What is said in your sessions (not tool output) will be archived on this machine, without secrets, "
        f"{how_long}; `brain config set episodes false` stops that."
    )


@click.command()
@click.argument("host", type=click.Choice(HOSTS))
@writer_options
def install(host: str, dry_run: bool) -> None:
    """Wire an agent to memory, and download the encoder. Safe to repeat.

    Example: brain install claude
    """
    brain, module = open_brain(), wiring.for_host(host)
    done = _previewed(
        brain, module.install, {"dir": chosen_dir() and brain.places.brain}, dry_run, _archive_notice(brain)
    )
    headline = (
        f"{module.TITLE} is wired; start a new session to use it" if done.paths else f"{module.TITLE} is already wired"
    )
    if not dry_run:
        installed(brain.places)
        refresh(brain)
    output.receipt(
        done if flag("json") else done.replace(reason=""), f"would wire {module.TITLE}" if dry_run else headline
    )


@click.command()
@click.argument("host", type=click.Choice(HOSTS))
@writer_options
def uninstall(host: str, dry_run: bool) -> None:
    """Take out what `install` put in. Memories stay.

    Example: brain uninstall claude
    """
    module = wiring.for_host(host)
    done = _previewed(open_brain(), module.uninstall, {}, dry_run)
    headline = f"removed from {module.TITLE}" if done.paths else f"{module.TITLE} was not wired"
    output.receipt(done if flag("json") else done.replace(reason=""), headline)


@click.command()
def mcp() -> None:
    """Serve memory to an MCP client, over standard input and output.

    Example: claude mcp add plainbrain -- brain mcp
    """
    from plainbrain.mcp import build

    build(chosen_dir()).run()
