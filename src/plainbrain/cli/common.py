"""What commands share: their Brain, their common options, and their input."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from plainbrain.brain import Brain, Progress
from plainbrain.core import caller, config, limits
from plainbrain.errors import BadInput, BrainError, ConfigError

F = TypeVar("F", bound=Callable[..., Any])


def chosen_dir() -> str | None:
    dir: str | None = click.get_current_context().find_root().params.get("dir")
    if not dir and _is_mending():
        return str(config.OPTIONS["dir"].default)
    return dir


def _is_mending() -> bool:
    """`brain config` must work when a slip hides the brain's folder, or it could not mend the slip."""
    if click.get_current_context().find_root().invoked_subcommand != "config" or os.environ.get("AGENT_BRAIN_DIR"):
        return False
    try:
        config.brain_folder()
    except ConfigError:
        return True
    return False


def dir_for_hosts(brain: Brain) -> str | None:
    """The brain's folder if `--dir` chose it, since hooks and the MCP server must then be told it too."""
    return brain.context.brain if chosen_dir() else None


def open_brain() -> Brain:
    session = caller.session()
    if not session and os.environ.get("GEMINI_CLI"):
        from plainbrain.core.context import Context
        from plainbrain.hosts.gemini.hooks import session_of_shell

        session = session_of_shell(Context(chosen_dir()))
    return click.get_current_context().with_resource(Brain(chosen_dir(), author=caller.author(), session=session))


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _keep(ctx: click.Context, option: click.Parameter, value: bool) -> None:
    ctx.meta[f"plainbrain.{option.name}"] = value or ctx.meta.get(f"plainbrain.{option.name}", False)


def flag(name: str) -> bool:
    """Whether `--json` or `--yes` was given. Helpers read these, so commands need not pass them along."""
    ctx = click.get_current_context(silent=True)
    return bool(ctx and ctx.meta.get(f"plainbrain.{name}"))


def json_option(function: F) -> F:
    return click.option("--json", is_flag=True, expose_value=False, callback=_keep, help="Print JSON.")(function)


def writer_options(function: F) -> F:
    return options(
        click.option("--dry-run", "-n", is_flag=True, help="Show the change and write nothing."),
        click.option("--yes", "-y", is_flag=True, expose_value=False, callback=_keep, help="Ask no questions."),
        json_option,
    )(function)


def all_repos_option(function: F) -> F:
    return click.option("--all-repos", is_flag=True, help="Not only this repo's.")(function)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not flag("yes") and not flag("json")


def pick(question: str, answers: list[str], default: str | None = None) -> str:
    """Ask until the user types one of these answers. `q` stops the command."""
    answer: str = click.prompt(question, default=default, type=click.Choice([*answers, "q"]), show_choices=False)
    if answer == "q":
        raise click.Abort
    return answer


def read_stdin() -> str:
    most = limits.CLAIM_CHARS * 4 + 8  # bytes: a character takes up to four
    data = sys.stdin.buffer.read(most + 1)
    if len(data) > most:
        raise BadInput(f"Standard input is past the limit of {limits.CLAIM_CHARS:,} characters. Shorten or split it.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("Standard input must be UTF-8 text.") from None


def text_of(*words: str) -> str:
    """A command's arguments as one text. A lone `-` stands for standard input."""
    if words == ("-",):
        return read_stdin()
    return " ".join(words)


@contextmanager
def progress_bar(what: str) -> Iterator[Progress | None]:
    """A bar on a terminal, from the first report until the work is done; nothing when piped."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    bar = Bar(console=Console(stderr=True), transient=True)
    task = bar.add_task(what)

    def report(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


def memory_names(ctx: click.Context, option: click.Parameter, start: str, active: bool = True) -> list[str]:
    """For shell completion: the notes that are in force, or else those that are not."""
    try:
        with Brain(ctx.find_root().params.get("dir")) as brain:
            notes = [note for note in brain.memories(form="note", inactive=not active) if note.active == active]
            return [note.short_name for note in notes if note.short_name.startswith(start)]
    except BrainError:
        return []
