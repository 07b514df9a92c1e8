"""`brain guard`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output
from plainbrain.cli.common import all_repos_option, json_option, open_brain, writer_options
from plainbrain.cli.confirming import carry_out, confirm
from plainbrain.core.repo import repo_name


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def guard(ctx: click.Context) -> None:
    """Stop an agent's tool call that would break a rule.

    Example: brain guard add "Use pnpm here" --command "npm install" --deny
    """
    if not ctx.invoked_subcommand:
        ctx.invoke(list_)


@guard.command()
@click.argument("words", metavar="RULE", nargs=-1, required=True)
@click.option("--command", "-c", default="", help="A program and the words that matter, as in 'git push --force'.")
@click.option("--path", "-p", default="", help="Files not to change, written as in .gitignore.")
@click.option("--reads", is_flag=True, help="Reading the path counts too.")
@click.option("--deny/--ask", default=False, help="Refuse the call, or put it to you. [default: ask]")
@click.option("--global", "everywhere", is_flag=True, help="In every repo, not only this one.")
@writer_options
def add(words: tuple[str, ...], deny: bool, **options: Any) -> None:
    """Guard a command or a path. RULE is what the agent is told.

    Example: brain guard add "Migrations are generated" --path "db/migrations/"
    """
    action = "deny" if deny else "ask"
    done = open_brain().learning.guards.add(" ".join(words), action=action, **options)
    verb = {"deny": "deny", "ask": "ask before"}[action]
    output.receipt(done, f"{done.action} guard {done.id}: {verb} {done.name}")


@guard.command("list")
@all_repos_option
@json_option
def list_(all_repos: bool) -> None:
    """List the guards that hold here.

    Example: brain guard list
    """
    found = open_brain().learning.guards.list(all_repos)
    if output.as_json(found):
        return
    rows = []
    for each in found:
        if each.command:
            covers = f"run {each.command}"
        elif each.reads:
            covers = f"open {each.path}"
        else:
            covers = f"change {each.path}"
        rows.append((each.id, each.action, repo_name(each.repo) or "global", covers, each.rule))
    output.table(rows)
    if not found:
        output.say("There are no guards. See `brain guard add --help`.", err=True)


@guard.command()
@click.argument("id")
@writer_options
def remove(id: str, dry_run: bool) -> None:
    """Remove a guard, by its id or its pattern. An agent cannot.

    Example: brain guard remove "npm install"
    """

    def ask(trial: Receipt) -> None:
        confirm(f"Remove the guard on {output.paint(trial.name)}?")

    brain = open_brain()
    done = carry_out(brain, partial(brain.learning.guards.remove, id), ask, dry_run)
    output.receipt(done, f"removed guard {done.id} on {done.name}")


@guard.command()
@click.argument("command")
@json_option
def check(command: str) -> None:
    """Say whether a guard would stop a shell command, and exit 1 if so. Nothing is run.

    Example: brain guard check "cd web && npm i"
    """
    reply = open_brain().learning.guards.check(command)
    if reply:
        if not output.as_json({"decision": reply.decision, "reason": reply.reason}):
            output.say(f"{reply.decision}: {reply.reason}")
        raise SystemExit(1)
    if not output.as_json({"decision": None, "reason": None}):
        output.say("no guard covers it")
