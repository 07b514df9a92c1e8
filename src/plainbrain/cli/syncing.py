"""`brain sync`, `remote`, `share`, `export` and `import`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import click

from plainbrain.changes.receipt import Receipt
from plainbrain.cli import output
from plainbrain.cli.common import (
    can_ask,
    flag,
    json_option,
    memory_names,
    open_brain,
    progress_bar,
    writer_options,
)
from plainbrain.cli.confirming import carry_out, confirm
from plainbrain.core.times import local_time
from plainbrain.sync.report import Transfer
from plainbrain.text.phrasing import plural

LISTED = 10


def _print_left_out(skipped: Mapping[str, str], lead: str = "") -> None:
    """Each reason is given once, however many files it holds for."""
    by_reason = defaultdict(list)
    for key, reason in skipped.items():
        by_reason[reason].append(key)
    for reason, keys in by_reason.items():
        if len(keys) == 1:
            output.warn(f"{lead}left out {keys[0]}: {reason}.")
            continue
        output.warn(f"{lead}left out {plural(len(keys), 'file')}. For each, {reason}.")
        for key in keys:
            output.say(f"  {key}", err=True)


def _print_moved(done: Transfer, keys: list[str], verb: str, where: str) -> None:
    """List the files that went one way. Of a long list, only the deletions are told."""
    deleted = sorted(set(keys).intersection(done.deleted))
    if done.dry_run or len(keys) <= LISTED:
        for key in keys:
            mark = " (deleted)" if key in deleted else ""
            output.say(f"  {verb} {key}{mark}", dim=True)
    elif deleted:
        names = ", ".join(deleted[:3])
        if len(deleted) > 3:
            names += ", ..."
        output.say(f"  deleted {plural(len(deleted), 'file')} {where}: {names}", fg="yellow")


def _print(done: Transfer, headline: str) -> None:
    output.diff(done.diff)
    if done.error:
        output.say_error(done.error)
    if done.dry_run:
        headline = f"dry run, nothing written: {headline}"
    if not done.error or done.pulled or done.pushed:
        output.say(headline, fg="green")
    _print_moved(done, done.pulled, "in ", "here")
    _print_moved(done, done.pushed, "out", "there")
    for key in done.conflicts:
        output.say(f"  changed on both sides, both kept: {key}", fg="yellow")
    for id in done.proposals[:LISTED]:
        output.say(f"  to decide: brain inbox diff {id}")
    if len(done.proposals) > LISTED:
        output.say(f"  and {len(done.proposals) - LISTED} more: brain inbox list")
    _print_left_out(done.skipped)
    output.warn(*done.warnings)


@click.command()
@click.argument("name", required=False)
@click.option("--allow", multiple=True, metavar="PATH", help="Send this file although it seems to hold a secret.")
@click.option("--allow-deletions", is_flag=True, help="Send the deletions and older versions that wait.")
@click.option("--bring-back", is_flag=True, help="Reverse them instead: put the synced versions back here.")
@writer_options
def sync(name: str | None, allow: tuple[str, ...], allow_deletions: bool, bring_back: bool, dry_run: bool) -> None:
    """Exchange changes with a remote, or with all of them.

    A change that may come from a restored backup, such as a file deleted by hand, waits for you to decide.

    Example: brain sync
    """
    run = partial(open_brain().remotes.sync, name, allow=allow, allow_deletions=allow_deletions, bring_back=bring_back)
    if allow_deletions and not dry_run and can_ask():
        trials = [trial for trial in run(dry_run=True) if trial.pushed]
        for trial in trials:
            _print(trial, f"{trial.remote} would get:")
        if trials:
            confirm("Send these?")
    with progress_bar("Syncing") as progress:
        reports = run(dry_run, progress)
    if not output.as_json(reports):
        for done in reports:
            moved = "up to date"
            if done.pulled or done.pushed or done.skipped:
                moved = f"pulled {plural(len(done.pulled), 'file')}, pushed {len(done.pushed):,}"
            _print(done, f"{done.remote}: {moved}")
    if any(done.error for done in reports):
        raise SystemExit(1)


@click.group()
def remote() -> None:
    """Manage the places that memory is synced to.

    Example: brain remote add home git@github.com:me/brain.git
    """


@remote.command("add")
@click.argument("name")
@click.argument("url")
@click.option("--team", is_flag=True, help="It takes only the notes that you mark with `brain share`.")
@writer_options
def add(name: str, url: str, team: bool, dry_run: bool) -> None:
    """Add a remote. Its password or token comes from the environment, never from the URL.

    \b
    git         git@host:me/brain.git, https://..., or a path
    SQLite      sqlite://~/memory.db
    PostgreSQL  postgres://user@host/database        $PGPASSWORD
    Turso       libsql://name-org.turso.io           $TURSO_AUTH_TOKEN
    Chroma      chroma+http://host:8000/collection   $CHROMA_API_KEY
    Pinecone    pinecone://index                     $PINECONE_API_KEY

    Example: brain remote add home git@github.com:me/brain.git
    """
    done = open_brain().remotes.add(name, url, team, dry_run)
    takes = "the notes that you share" if team else "all your memory but <private> text, so keep it private"
    output.receipt(done, f"added {name}; `brain sync` sends it {takes}")


@remote.command("list")
@json_option
def list_() -> None:
    """List the remotes, and how each one's last sync went.

    Example: brain remote list
    """
    states = open_brain().remotes.state()
    if output.as_json(states):
        return
    if not states:
        output.say("No remotes. Add one with `brain remote add NAME URL`.")
    rows = []
    for state in states:
        kind = "team" if state.team else "personal"
        last_sync = "never synced"
        if state.last_sync:
            last_sync = local_time(state.last_sync)
        rows.append((state.name, kind, state.url, state.error or last_sync))
    output.table(rows)
    for state in states:
        _print_left_out(state.skipped, f"{state.name} ")


@remote.command("remove")
@click.argument("name")
@writer_options
def remove(name: str, dry_run: bool) -> None:
    """Stop syncing with a remote. Its data and your files stay.

    Example: brain remote remove home
    """
    output.receipt(open_brain().remotes.remove(name, dry_run), f"removed {name}")


@click.command()
@click.argument("name", shell_complete=memory_names)
@click.option("--with", "teams", multiple=True, metavar="REMOTE", help="Which team, if you have several.")
@click.option("--stop", is_flag=True, help="Take the note back from the team.")
@writer_options
def share(name: str, teams: tuple[str, ...], stop: bool, dry_run: bool) -> None:
    """Share a note with a team, as it reads now. After a change to it, run this again.

    Example: brain share staging-database-port
    """

    def ask(trial: Receipt) -> None:
        _print_shared(trial.text)
        confirm("Share it?", default=True)

    brain = open_brain()
    if stop:
        done = brain.remotes.share(name, teams, stop, dry_run)
        output.receipt(done, f"stopped sharing {done.name}")
        return
    asking = can_ask() and not dry_run
    done = carry_out(brain, partial(brain.remotes.share, name, teams), ask, dry_run, asking)
    if not asking and not flag("json"):
        _print_shared(done.text)
    output.receipt(done, f"shared {done.name}")


def _print_shared(text: str) -> None:
    output.say("The team gets this text:")
    for line in text.splitlines():
        output.say(f"  {line}".rstrip())


@click.command()
@click.argument("dest", type=click.Path())
@click.option("--all", "everything", is_flag=True, help="Write all memory, private too, to the JSON Lines file DEST.")
@writer_options
def export(dest: str, everything: bool, dry_run: bool) -> None:
    """Copy the brain's public notes to a folder, with an index.

    \b
    Example: brain export ./shared-notes
    Example: brain export --all brain.jsonl
    """
    if everything:
        written = open_brain().remotes.export_all(dest, dry_run)
        if not output.as_json(written):
            _print(written, f"exported {plural(len(written.pushed), 'file')} to {written.remote}")
        return
    done = open_brain().export(str(click.Path(file_okay=False)(dest)), dry_run=dry_run)
    if output.as_json(done):
        return
    hint = "Only notes saved with `brain remember --public` are copied. `--all` exports everything."
    headline = f"exported {plural(len(done.also), 'page')} to {done.path}"
    output.receipt(done.replace(also=(), reason=hint), headline, with_reason=not done.also)


@click.command("import")
@click.argument("file", type=click.Path(dir_okay=False))
@writer_options
def import_(file: str, dry_run: bool) -> None:
    """Add what `brain export --all` wrote. Nothing here is deleted.

    Example: brain import brain.jsonl
    """
    done = open_brain().remotes.import_all(file, dry_run)
    if not output.as_json(done):
        _print(done, f"imported {plural(len(done.pulled), 'file')}")
