"""A repo that is kept out of sync stays out, and one that is synced goes on when its origin changes."""

import json
import shutil

import pytest

from helpers import git, make_repo, write
from sync.machines import Lagging, Machine

OLD, NEW = "git@example.test:acme/shop.git", "git@example.test:globex/store.git"


@pytest.fixture
def remote():
    with (remote := Lagging()).serving():
        yield remote


def at_shop(home, claude=False, **settings):
    machine = Machine(home, "far.git")
    if claude:
        write(machine.home / ".claude/settings.json", "{}")
    machine.cwd = make_repo(machine.home / "shop", origin=OLD)
    with machine.open() as brain:
        for key, value in {"retrieval": "keyword", "sync_episodes": True, **settings}.items():
            brain.configure(key, value)
    return machine


def work(machine, animal):
    turn = {"session": animal, "id": "1", "time": "2026-01-02", "speaker": "user", "text": f"Feed the {animal}"}
    with machine.open() as brain:
        brain.remember(f"The {animal} service needs a restart", kind="gotcha", scope="repo")
        brain.remember(f"The {animal} migration is in progress", kind="live-state", scope="repo")
        brain.remember(f"Maybe rewrite the {animal} parser", kind="idea", scope="repo")
        brain.ingest(write(machine.home.parent / "talk.jsonl", json.dumps(turn) + "\n"))


@pytest.mark.parametrize("setting", ["sync", "enabled"])
@pytest.mark.parametrize("when", ["before", "after", "before, and the state is deleted"])
@pytest.mark.parametrize("kept_in", ["markdown", "jsonl", "claude"])
def test_an_excluded_repo_stays_out_when_its_origin_changes(tmp_path, remote, setting, when, kept_in):
    one = at_shop(tmp_path / "one", kept_in == "claude", format=kept_in.replace("claude", "markdown"))
    work(one, "walrus")
    if when == "after":
        git(one.cwd, "remote", "set-url", "origin", NEW)
    with one.open() as brain:
        brain.configure(setting, False, repo=True)
    git(one.cwd, "remote", "set-url", "origin", NEW)
    if "deleted" in when:
        shutil.rmtree(one.home / ".local/state/plainbrain")
    if setting == "sync":
        work(one, "otter")
        one.sync()
    one.cwd = one.home
    with one.open() as brain:
        brain.remember("The printer is on floor two", kind="env-fact", scope="all")
    one.sync()
    sent = repr(remote.items).lower()
    assert "printer" in sent and "walrus" not in sent and "otter" not in sent


@pytest.mark.parametrize("format", ["markdown", "jsonl"])
def test_in_a_common_file_what_was_sent_stays_and_the_rest_travels(tmp_path, remote, format):
    one, two = at_shop(tmp_path / "one", format=format), Machine(tmp_path / "two", "far.git")
    work(one, "walrus")
    one.sync(), two.sync()
    with one.open() as brain:
        brain.configure("sync", False, repo=True)
    work(one, "otter")
    one.cwd = one.home
    for machine, topic in ((one, "printer"), (two, "garden"), (one, "kitchen")):
        with machine.open() as brain:
            brain.remember(f"The {topic} move is in progress", kind="live-state", scope="all")
            brain.remember(f"The {topic} is on floor two", kind="env-fact", scope="all")
        assert one.sync().waiting == two.sync().waiting == []
    one.sync()
    assert "otter" not in repr(remote.items).lower() and one.sync().pushed == []
    for word in ("walrus migration", "printer move", "garden move", "kitchen move"):
        assert word in (one.dir / "STATUS.md").read_text() and word in (two.dir / "STATUS.md").read_text()
    assert "otter migration" in (one.dir / "STATUS.md").read_text()


@pytest.mark.parametrize("claude", [False, True])
@pytest.mark.parametrize("state", ["kept", "deleted"])
def test_a_synced_repo_goes_on_under_its_new_origin(tmp_path, remote, claude, state):
    one, two = at_shop(tmp_path / "one", claude), at_shop(tmp_path / "two", claude)
    work(one, "walrus")
    one.sync(), two.sync()
    for machine in (one, two):
        git(machine.cwd, "remote", "set-url", "origin", NEW)
        if state == "deleted":
            shutil.rmtree(machine.home / ".local/state/plainbrain")
    work(one, "otter")
    for machine in (one, two, one, two):
        report = machine.sync()
        assert (report.deleted, report.skipped) == ([], {})
    for machine in (one, two):
        with machine.open() as brain:
            assert sorted(note.description.split()[1] for note in brain.memories(form="note")) == ["otter", "walrus"]
