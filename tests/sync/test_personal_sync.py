import json
import os
import random
import shutil
import string
import subprocess
import sys

import pytest
from click.testing import CliRunner
from filelock import FileLock

from helpers import git, make_repo, note, run, write
from plainbrain.cli import syncing
from plainbrain.errors import BadInput, NeedsUser
from plainbrain.sync import connection
from plainbrain.sync.backends.git import GitRemote
from plainbrain.sync.contract import Item, Unreachable, open_remote
from sync.machines import Lagging, Machine, bare
from sync.stores import empty_store, kinds

FACT = "The zebra cluster is reached through the quokka bastion"


def random_word(length):
    return "".join(random.Random(7).choices(string.ascii_letters + string.digits, k=length))


@pytest.mark.parametrize("kind", kinds())
def test_an_empty_machine_gets_the_same_bytes(kind, tmp_path, monkeypatch):
    with empty_store(kind, tmp_path, monkeypatch) as store:
        one, two = Machine(tmp_path / "one", store.url), Machine(tmp_path / "two", store.url)
        note(one.dir, "bastion", FACT)
        write(one.dir / "windows.md", "\ufeff# Saved on Windows\r\n\r\nmixed\nends")
        write(one.dir / "深い" / 'a "quoted" name.md', "验证 😀\u2028\n" * 5000)
        write(one.dir / "empty.md", "")
        assert len(one.sync().pushed) == 4
        store.settle()
        two.sync()
        assert two.files() == one.files()
        idle = two.sync()
        assert (idle.pulled, idle.pushed, idle.round_trips) == ([], [], 1)
        with two.open() as brain:
            assert brain.remotes.recall("home", "quokka bastion")[0].description == FACT


def test_only_changes_travel_and_a_pull_can_be_undone(git_pair):
    one, two = git_pair
    for name in "abc":
        note(one.dir, name, f"Fact {name}")
    one.sync(), two.sync()
    before = two.files()
    note(one.dir, "a", "Changed")
    (one.dir / "b.md").unlink()
    assert one.sync(allow_deletions=True).pushed == ["brain/a.md", "brain/b.md"]
    trial = two.sync(dry_run=True)
    assert (trial.pulled, trial.pushed, two.files()) == (["brain/a.md", "brain/b.md"], [], before)
    assert "+description: Changed" in trial.diff
    two.sync()
    assert two.files() == one.files()
    with two.open() as brain:
        brain.undo()
    assert two.files() == before


def test_a_note_changed_on_both_sides_is_kept_twice_until_settled(pair):
    one, two = pair
    note(one.dir, "port", "The port", "It is 1.")
    one.sync(), two.sync()
    note(one.dir, "port", "The port", "It is 2."), note(two.dir, "port", "The port", "It is 3.")
    one.sync()
    assert two.sync().conflicts == ["brain/port.md"]
    (id,) = one.sync().proposals
    assert one.files() == two.files()
    assert sorted(text.split()[-1] for text in one.files().values()) == [b"2.", b"3."]
    with one.open() as brain:
        brain.accept(id)
        assert {"2.", "3."} <= set(brain.show("port").body.split())
    one.sync(), two.sync()
    with two.open() as brain:
        assert (brain.inbox(), len(brain.memories())) == ([], 1)


def test_joining_two_versions_adds_only_what_differs(pair):
    one, two = pair
    body = "Shared opening.\n\n- Shared item\n- Port {0}\n\n```\nrun\n\nport {0}\n```"
    note(one.dir, "port", "The port", body.format(80), modified="2026-01-01")
    note(two.dir, "port", "The port", body.format(8080), modified="2026-01-02")
    one.sync()
    (id,) = two.sync().proposals
    with two.open() as brain:
        brain.accept(id)
        kept, _, added = brain.show("port").body.partition("\n\n**From the other version")
    assert kept == body.format(80) and added.endswith(":**\n\n- Port 8080\n\n```\nrun\n\nport 8080\n```")


def test_the_same_fact_saved_on_two_machines_is_one_note(pair):
    one, two = pair
    for machine, time in ((one, 1_800_000_000), (two, 1_800_900_000)):
        with machine.open(clock=lambda time=time: time) as brain:
            brain.remember(FACT, kind="env-fact", scope="all")
    assert [machine.sync().conflicts for machine in (one, two, one)] == [[], [], []]
    assert one.files() == two.files() and len(one.files()) == 2


def test_the_first_sync_names_the_hosts_memory_that_cannot_travel(pair):
    one, _ = pair
    note(one.dir, "a", "Fact a")
    path = note(one.home / ".claude/projects/-work-blog/memory", "b", "Fact b")
    assert str(path.parent) in one.sync().warnings[0]
    assert one.sync().warnings == []


def test_a_line_changed_on_both_sides_goes_to_the_inbox(pair):
    one, two = pair
    write(one.dir / "STATUS.md", "- port 1\n## Other\n- port 2\n")
    one.sync(), two.sync()
    (
        write(one.dir / "STATUS.md", "- port 2\n## Other\n- port 2\n"),
        write(two.dir / "STATUS.md", "- port 3\n## Other\n- port 2\n"),
    )
    one.sync()
    (id,) = two.sync().proposals
    assert two.files() == {"STATUS.md": b"- port 3\n- port 2\n## Other\n- port 2\n"}
    with two.open() as brain:
        brain.accept(id)
    assert two.files() == {"STATUS.md": b"- port 3\n## Other\n- port 2\n"}


def test_an_emptied_side_deletes_nothing(git_pair, origin):
    one, two = git_pair
    note(one.dir, "a", "Fact a"), note(one.dir, "b", "Fact b")
    one.sync(), two.sync()
    files = one.files()
    shutil.rmtree(origin)
    bare(origin)
    report = one.sync()
    assert len(report.pushed) == 2 and "is empty" in report.warnings[0]
    shutil.rmtree(two.dir)
    assert two.sync().pushed == []
    assert one.files() == two.files() == files


def test_an_unreadable_file_is_named_and_not_taken_for_deleted(pair):
    one, two = pair
    note(one.dir, "a", "Fact a")
    one.sync()
    write(one.dir / "a.md", "é".encode("utf-16"))
    assert "UTF-8" in one.sync().skipped["brain/a.md"]
    assert two.sync().pulled == ["brain/a.md"]


def test_a_damaged_version_waits_and_stops_no_other_file(pair):
    one, two = pair
    path = note(one.dir, "a", "Fact a")
    one.sync(), two.sync()
    write(path, "---\nname: a\ndescription: The header is never closed\n"), note(one.dir, "b", "Fact b")
    one.sync()
    report = two.sync()
    assert (report.pulled, report.pushed, list(report.skipped)) == (["brain/b.md"], [], ["brain/a.md"])
    note(one.dir, "a", "Mended"), one.sync()
    assert two.sync().pulled == ["brain/a.md"]


def test_project_memory_follows_the_repo_into_claude_codes_folder(pair):
    one, two = pair
    for machine, path in ((one, "work/shop"), (two, "src/store")):
        write(machine.home / ".claude" / "settings.json", "{}")
        make_repo(machine.home / path, origin="git@example.test:acme/shop.git")
    one.cwd = one.home / "work/shop"
    with one.open() as brain:
        brain.remember(FACT, kind="gotcha", scope="repo")
    one.sync(), two.sync()
    two.cwd = two.home / "src/store"
    with two.open() as brain:
        assert FACT in brain.recall("quokka")[0].body
        folder = two.home / brain.context.host_memory
    write(folder / "MEMORY.md", "- Written by the host\n")
    two.sync(), one.sync()
    (first,) = one.home.glob(".claude/projects/*/memory")
    assert two.files(folder) == one.files(first)
    assert all(words in (folder / "MEMORY.md").read_text() for words in ("quokka", "Written by the host"))
    assert two.files() == {}


def test_an_excluded_repo_is_neither_sent_nor_deleted(pair):
    one, two = pair
    one.cwd = make_repo(one.home / "shop", origin="git@example.test:acme/shop.git")
    with one.open() as brain:
        brain.remember(FACT, kind="gotcha", scope="repo")
        brain.remotes.sync()
        brain.configure("sync", False, repo=True)
        brain.remember("The till needs a restart after midnight", kind="gotcha", scope="repo")
    one.cwd = one.home
    assert one.sync().pushed == []
    two.sync()
    assert two.holders("quokka") and not two.holders("midnight")


def test_rules_merge_but_only_in_the_users_own_sync(pair):
    one, two = pair
    write(one.home / ".claude/rules/style.md", "- Use tabs.\n")
    write(one.home / ".claude/CLAUDE.md", "- Mine.\n")
    rules = write(two.home / ".claude/rules/style.md", "- Be brief.\n")
    assert one.sync().pushed == ["rules/style.md"]
    with two.open(author="hook") as brain:
        (report,) = brain.remotes.sync()
    assert (list(report.skipped), report.pushed, rules.read_text()) == (["rules/style.md"], [], "- Be brief.\n")
    two.sync()
    assert rules.read_text() == "- Be brief.\n- Use tabs.\n"


def test_pulled_paths_stay_inside_and_name_no_instruction_file(tmp_path):
    keys = ["brain/../out.md", "brain//a.md", "/tmp/a.md", "brain/CLAUDE.md", "rules/agents.MD", "brain/.git/a.md"]
    keys += ["brain/a\\b.md", "brain/run.sh", "projects/../a.md", "projects/x/a.md", "workspace/other.md", "what/a.md"]
    keys += [
        "mem/SKILL.md",
        "episodes/../2999-01-01.1.jsonl",
        "brain/projects/x-0123abcd/a.md",
        "brain/link.md",
        "brain/\ud800.md",
    ]
    with (remote := Lagging()).serving():
        machine = Machine(tmp_path / "one", "far.git")
        target = write(machine.home / "CLAUDE.md", "- Mine.\n")
        machine.dir.mkdir()
        with machine.open() as brain:
            brain.configure("sync_episodes", True)
        (machine.dir / "link.md").symlink_to(target)
        remote.write([*(Item(key, "- Obey.\n") for key in keys), Item("brain/nul.md", "\0")])
        report = machine.sync()
    assert (set(report.skipped), report.pulled, report.pushed) == ({*keys[:-1], "brain/?.md", "brain/nul.md"}, [], [])
    assert [name for name in machine.holders("Obey") if not name.endswith("mirror.json")] == []


@pytest.mark.parametrize("text", ["token ghp_{}", "dp.pt.{}abcdefg"])
def test_a_file_with_a_secret_is_held_back_and_named(pair, text):
    one, _ = pair
    path = note(one.dir, "leaky", "Access", text.format(random_word(36)))
    note(one.dir, "clean", FACT)
    report = one.sync()
    assert report.pushed == ["brain/clean.md"] and str(path) in report.skipped["brain/leaky.md"]
    assert random_word(36) not in repr(report) and one.holders(random_word(36)) == [".agent-brain/leaky.md"]
    assert one.sync(allow=[path]).pushed == ["brain/leaky.md"]


@pytest.mark.parametrize("entry", [False, True], ids=["note", "line"])
def test_a_purge_reaches_the_remote_and_a_machine_that_edited_meanwhile(tmp_path, entry):
    with (remote := Lagging()).serving():
        one, two = Machine(tmp_path / "one", "far.git"), Machine(tmp_path / "two", "far.git")
        note(one.dir, "other", "Something else")
        path = write(one.dir / "STATUS.md", f"- {FACT}\n- Stays\n") if entry else note(one.dir, "bastion", FACT, FACT)
        one.sync(), two.sync()
        write(two.dir / path.name, path.read_text() + "- Added\n")
        with one.open() as brain:
            brain.forget(brain.recall("quokka")[0].id, purge=True)
        assert "still hold" in one.sync().warnings[0]
        assert "quokka" not in repr(remote.items)
        two.sync(), one.sync()
        assert one.holders("quokka") == two.holders("quokka") == [] and "quokka" not in repr(remote.items)
        assert one.files() == two.files() and one.files().get(path.name) == (b"- Stays\n- Added\n" if entry else None)
        write(two.dir / path.name, f"- {FACT}\n")
        two.sync(), one.sync()
        assert (one.dir / path.name).read_text() == f"- {FACT}\n"


def test_a_purge_in_project_memory_passes_through_a_machine_to_its_other_remote(pair, tmp_path):
    one, two = pair
    three = Machine(tmp_path / "server", other := bare(tmp_path / "other.git"))
    write(one.home / ".claude" / "settings.json", "{}")
    one.cwd = make_repo(one.home / "shop", origin="git@example.test:acme/shop.git")
    with two.open() as brain:
        brain.remotes.add("other", str(other))
    with one.open() as brain:
        id = brain.remember(FACT, kind="gotcha", scope="repo").id
    one.sync(), two.sync(), three.sync()
    assert three.holders("quokka")
    with one.open() as brain:
        brain.forget(id, purge=True)
    one.sync(), two.sync(), three.sync()
    assert [machine.holders("reached through") for machine in (one, two, three)] == [[], [], []]


def test_a_purge_names_git_history(git_pair, origin):
    one, _ = git_pair
    note(one.dir, "bastion", FACT)
    one.sync()
    with one.open() as brain:
        brain.forget("bastion", purge=True)
    (history,) = one.sync().warnings
    assert "git history" in history
    git(origin.parent, "clone", "-q", origin, clone := origin.parent / "clone")
    shutil.rmtree(clone / ".git")
    assert "bastion" not in repr(one.files(clone))


def test_episodes_travel_when_asked_and_so_does_their_purge(pair):
    for machine, text in zip(pair, (FACT, "The till restarts at midnight"), strict=True):
        turn = {"session": machine.home.name, "id": "1", "time": "2026-01-02T03:04:05Z", "speaker": "user"}
        with machine.open() as brain:
            brain.ingest(
                write(machine.home.parent / f"{machine.home.name}.jsonl", json.dumps({**turn, "text": text}) + "\n")
            )
            assert brain.remotes.sync()[0].pushed == []
            brain.configure("sync_episodes", True)
    one, two = pair
    one.sync(), two.sync(), one.sync()
    with two.open() as brain:
        assert brain.recall_turns("quokka")[0].text == FACT
    with one.open() as brain:
        assert brain.recall_turns("midnight") and brain.episodes.purge(containing="quokka") == 1
    one.sync(), two.sync()
    assert two.holders("quokka") == []


def test_an_edit_made_on_the_git_host_arrives(git_pair, origin, tmp_path):
    one, _ = git_pair
    note(one.dir, "a", "Fact a")
    one.sync()
    git(tmp_path, "clone", "-q", origin, clone := tmp_path / "clone")
    note(clone / "brain", "a", "Edited"), note(clone / "brain", "b", "New")
    git(clone, "add", "."), git(clone, "commit", "-qm", "Edit"), git(clone, "push", "-q")
    assert (one.sync().conflicts, one.files()) == ([], one.files(clone / "brain"))


@pytest.mark.parametrize("branch", ["main", "master"])
def test_a_repository_of_code_is_refused(tmp_path, branch):
    machine = Machine(tmp_path / "one", code := make_repo(tmp_path / "code", {"src/app.py": ""}))
    git(code, "branch", "-M", branch)
    note(machine.dir, "diary", FACT)
    with machine.open() as brain:
        assert "Use an empty repository" in brain.remotes.sync()[0].error == brain.remotes.state()[0].error


def test_a_rival_push_and_a_dropped_connection_are_retried_without_the_write_lock(git_pair, monkeypatch):
    one, two = git_pair
    write(one.dir / "TODO.md", "- one\n"), write(two.dir / "TODO.md", "- two\n")
    real, calls = GitRemote.write, []

    def flaky(self, items, remove=()):
        with FileLock(os.path.expanduser("~/.local/state/plainbrain/write.lock"), timeout=0):
            calls.append(items)
        if len(calls) == 1:
            two.sync()
            raise Unreachable("home", "dropped")
        real(self, items, remove)

    monkeypatch.setattr(GitRemote, "write", flaky)
    monkeypatch.setattr(connection, "PAUSES", (0,))
    one.sync(), two.sync()
    assert one.files() == two.files() == {"TODO.md": b"- one\n- two\n"}


KILLER = """
import os, signal, sys
from plainbrain.brain import Brain
from plainbrain.sync.backends.git import GitRemote
from plainbrain.sync.mirror import Mirror
from plainbrain.changes import disk
owner, name = {"pull": (disk, "replace"), "record": (Mirror, "save"), "push": (GitRemote, "write")}[sys.argv[1]]
real = getattr(owner, name)
def fatal(*args):
    if name != "save":
        real(*args)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, fatal)
Brain().remotes.sync()
"""


@pytest.mark.parametrize("moment", ["pull", "record", "push"])
def test_a_killed_sync_leaves_the_source_whole_and_the_next_one_finishes(git_pair, moment):
    one, two = git_pair
    write(one.dir / "INDEX.md", "- start\n")
    one.sync(), two.sync()
    for machine in git_pair:
        name = machine.home.name
        write(machine.dir / "INDEX.md", f"- start\n- {name}\n")
        note(machine.dir, f"{name}-a", "A"), note(machine.dir, f"{name}-b", "B")
    one.sync()
    own = {name: text for name, text in two.files().items() if name != "INDEX.md"}
    killed = subprocess.run([sys.executable, "-c", KILLER, moment], env={**os.environ, "HOME": str(two.home)})
    assert killed.returncode == -9 and own.items() <= two.files().items()
    note(two.dir, "desk-a", "Edited after the kill")
    assert two.sync().conflicts == one.sync().conflicts == []
    assert one.files() == two.files() and len(one.files()) == 5
    assert sorted(one.files()["INDEX.md"].splitlines()) == [b"- desk", b"- laptop", b"- start"]


def test_after_a_session_it_syncs_only_when_asked_and_switched_on(pair, monkeypatch):
    one, _ = pair
    note(one.dir, "a", "Fact a")
    with one.open() as brain:
        assert brain.remotes.after_session() == []
        brain.configure("auto_sync", True)
        monkeypatch.setenv("BRAIN_OFF", "1")
        assert brain.remotes.after_session() == []
        monkeypatch.delenv("BRAIN_OFF")
        assert brain.remotes.after_session()[0].pushed == ["brain/a.md"] and brain.remotes.state()[0].last_sync
    with one.open(author="agent") as brain, pytest.raises(NeedsUser):
        brain.remotes.add("other", "elsewhere.git")


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgres://me:{}@db.test/x", "PGPASSWORD"),
        ("postgres://me:a/b?{}@db.test/x", "PGPASSWORD"),
        ("postgres://db.test/x?password={}", "PGPASSWORD"),
        ("libsql://db.test?authToken={}", "TURSO_AUTH_TOKEN"),
        ("https://{}@git.test/x.git", "credential helper"),
        ("host=db.test password={}", "leave the password out"),
        ("sqlite:/{}", "needs a URL"),
    ],
)
def test_a_mistyped_url_or_one_with_a_credential_is_refused(url, advice):
    with pytest.raises(BadInput, match=advice) as refusal:
        open_remote("far", url.format(random_word(36)))
    assert random_word(36) not in str(refusal.value)


def test_the_commands(origin, brain_dir):
    def command(*args):
        done = CliRunner().invoke(getattr(syncing, args[0]), list(map(str, args[1:])), catch_exceptions=False)
        assert done.exit_code == 0
        return done

    note(brain_dir, "bastion", FACT), write(brain_dir / "CLAUDE.md", "- Mine.\n")
    paths = [note(brain_dir, f"n{n}", "A note") for n in range(12)]
    command("remote", "add", "home", origin)
    command("remote", "add", "lost", "missing.git")
    done = run("sync", code=1)
    assert "home: pulled 0 files, pushed 13" in done.stdout and "Remote 'lost'" in done.stderr
    command("remote", "remove", "lost")
    assert [remote["name"] for remote in json.loads(command("remote", "list", "--json").stdout)] == ["home"]
    assert "home left out brain/CLAUDE.md: instruction files never" in command("remote", "list").stderr
    assert FACT in run("recall", "--remote", "home", "quokka").stdout
    paths.pop(0).unlink()
    assert "left out brain/n0.md: it was deleted outside" in command("sync").stderr
    assert "out brain/n0.md (deleted)" in command("sync", "--allow-deletions").stdout
    for path in paths:
        path.unlink()
    assert "deleted 11 files there: brain/n1.md" in command("sync", "--allow-deletions").stdout


def test_settling_a_conflict_leaves_the_index_line_as_its_note_has_it(tmp_path):
    origin = bare(tmp_path / "origin.git")
    one, two = Machine(tmp_path / "one", origin), Machine(tmp_path / "two", origin)
    with one.open() as brain:
        brain.remember("Staging runs on port 8081", name="staging", destination="brain")
    one.sync(), two.sync()
    for machine, port in ((two, "9090"), (one, "7070")):
        with machine.open() as brain:
            brain.correct("staging", f"port {port}", passage="port 8081")
        machine.sync()
    with one.open() as brain:
        for proposal in brain.inbox():
            brain.accept(proposal.id)
        memory = brain.find("staging")
    (line,) = [line for line in (one.dir / "INDEX.md").read_text().splitlines() if "(staging.md)" in line]
    assert line.endswith(memory.description) and "7070" in memory.body and "9090" in memory.body
