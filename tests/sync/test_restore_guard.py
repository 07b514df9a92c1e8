"""An older copy that is put back changes nothing on the other machines until the user says so."""

import json
import os
import shutil

import pytest

from helpers import git, note, write
from plainbrain.core.state import faults
from plainbrain.errors import BadInput, NeedsUser
from sync.machines import Lagging, Machine

NEW_FIELDS = ("earlier", "stamps", "waiting")  # of the mirror


@pytest.fixture
def remote():
    with (remote := Lagging()).serving():
        yield remote


@pytest.fixture
def pair(tmp_path, remote):
    one, two = Machine(tmp_path / "laptop", "far.git"), Machine(tmp_path / "desk", "far.git")
    for name in "abcd":
        note(one.dir, name, f"Fact {name}")
    write(one.dir / "INDEX.md", "".join(f"- [{name}]({name}.md)\n" for name in "abcd"))
    one.sync(), two.sync()
    return one, two


def append(path, text):
    write(path, path.read_text() + text)


def work(one, two):
    """The second machine edits one note, adds one and deletes one."""
    append(two.dir / "a.md", "Newer text\n")
    note(two.dir, "new", "Written later")
    (two.dir / "d.md").unlink()
    write(two.dir / "INDEX.md", "".join(f"- [{name}]({name}.md)\n" for name in ("a", "b", "c", "new")))
    two.sync(allow_deletions=True), one.sync()
    return two.files()


def put_back(backup, folder, how):
    if how == "in place":  # as rsync --delete and git checkout do
        for path in folder.iterdir():
            if not (backup / path.name).exists():
                path.unlink()
        for path in backup.iterdir():
            if not (folder / path.name).exists() or (folder / path.name).read_bytes() != path.read_bytes():
                shutil.copy(path, folder)
    else:
        shutil.rmtree(folder)
        shutil.copytree(backup, folder, copy_function=shutil.copy2 if how == "old dates" else shutil.copy)


@pytest.mark.parametrize("state", ["kept", "restored", "deleted"])
@pytest.mark.parametrize("how", ["old dates", "new dates", "in place"])
def test_a_restored_brain_rolls_back_nothing_and_can_catch_up(pair, tmp_path, how, state):
    one, two = pair
    folder = one.home / ".local/state/plainbrain"
    shutil.copytree(one.dir, tmp_path / "brain"), shutil.copytree(folder, tmp_path / "state")
    latest = work(one, two)
    put_back(tmp_path / "brain", one.dir, how)
    if state != "kept":
        shutil.rmtree(folder)
    if state == "restored":
        shutil.copytree(tmp_path / "state", folder)
    for _ in range(2):
        assert one.sync().pushed == two.sync().pulled == []
    one.sync(bring_back=True), two.sync()
    assert one.files() == two.files() == latest


def test_what_waits_is_named_and_goes_when_the_user_says_so(pair, tmp_path):
    one, two = pair
    shutil.copytree(one.dir, tmp_path / "brain")
    old = one.files()
    work(one, two)
    put_back(tmp_path / "brain", one.dir, "new dates")
    assert one.sync().waiting == ["brain/INDEX.md", "brain/a.md", "brain/d.md", "brain/new.md"]
    with one.open(author="agent") as brain:
        assert "--bring-back" in brain.remotes.state()[0].skipped["brain/new.md"]
        with pytest.raises(NeedsUser):
            brain.remotes.sync(bring_back=True)
        with pytest.raises(BadInput):
            brain.remotes.sync(bring_back=True, allow_deletions=True)
    assert one.sync(bring_back=True, dry_run=True).pushed == [] and one.files() == old
    one.sync(allow_deletions=True), two.sync()
    assert one.files() == two.files() == old and one.sync().skipped == {}


@pytest.mark.parametrize("then", ["by hand", "through us", "by hand after a sync"])
def test_a_restored_file_that_is_written_to_still_waits(pair, then):
    one, two = pair
    old = (one.dir / "INDEX.md").read_text()
    note(two.dir, "new", "Written later"), append(two.dir / "INDEX.md", "- [new](new.md)\n")
    two.sync(), one.sync()
    write(one.dir / "INDEX.md", old)
    if then == "by hand after a sync":
        one.sync()
    if then == "through us":
        with one.open() as brain:
            brain.remember("The till restarts at midnight", kind="env-fact", scope="all")
    else:
        append(one.dir / "INDEX.md", "- The till restarts at midnight\n")
    assert one.sync().waiting == ["brain/INDEX.md"]
    one.sync(bring_back=True), two.sync()
    index = (two.dir / "INDEX.md").read_text()
    assert "new.md" in index and "midnight" in index


@pytest.mark.parametrize("how", ["old dates", "new dates"])
def test_a_backup_of_text_that_was_never_synced_waits_too(pair, tmp_path, how):
    one, two = pair
    note(one.dir, "a", "A draft")
    shutil.copytree(one.dir, tmp_path / "brain")
    os.utime(tmp_path / "brain/a.md", (1e9, 1e9))
    note(one.dir, "a", "The final wording")
    one.sync(), two.sync()
    put_back(tmp_path / "brain", one.dir, how)
    assert one.sync().waiting == ["brain/a.md"]


def test_a_file_with_a_long_history_is_known_again(pair, monkeypatch):
    monkeypatch.setattr("plainbrain.sync.mirror.ANCESTORS", 2)
    one, _ = pair
    for number in range(5):
        note(one.dir, "a", f"Wording {number}"), one.sync()
    note(one.dir, "a", "Wording 1")
    assert one.sync().waiting == ["brain/a.md"]


def test_a_mirror_of_the_first_version_knows_earlier_texts(pair):
    one, _ = pair
    note(one.dir, "a", "Reworded"), one.sync()
    path = next(one.home.rglob("mirror.json"))
    saved = {key: value for key, value in json.loads(path.read_text()).items() if key not in NEW_FIELDS}
    write(path, json.dumps({**saved, "version": 1}))
    note(one.dir, "a", "Fact a"), note(one.dir, "new", "Fact e")
    report = one.sync()
    assert (report.waiting, report.pushed) == (["brain/a.md"], ["brain/new.md"])


def test_restored_state_under_a_newer_brain_makes_no_conflict(pair, tmp_path):
    one, two = pair
    folder = one.home / ".local/state/plainbrain"
    shutil.copytree(folder, tmp_path / "state")
    work(one, two)
    append(two.dir / "a.md", "Newest text\n"), two.sync()
    put_back(tmp_path / "state", folder, "old dates")
    report = one.sync()
    assert report.conflicts == report.pushed == [] and one.files() == two.files()


def test_a_purged_note_does_not_return_from_a_backup(pair, remote, tmp_path):
    one, two = pair
    shutil.copytree(one.dir, tmp_path / "brain")
    with one.open() as brain:
        brain.forget("brain/a.md", purge=True)
    assert one.sync().waiting == []
    two.sync()
    put_back(tmp_path / "brain", one.dir, "new dates")
    one.sync()
    assert "Fact a" not in repr(remote.items) and "a.md" not in repr(remote.items)


def test_ordinary_edits_and_our_own_undo_travel_unasked(pair):
    one, two = pair
    before = one.files()
    with one.open() as brain:
        brain.remember("The till restarts at midnight", kind="env-fact", scope="all")
    one.sync(), two.sync()
    with one.open() as brain:
        brain.undo()
    one.sync(), two.sync()
    assert two.files() == before
    note(one.dir, "a", "Reworded by hand")
    with one.open() as brain:
        brain.forget("brain/a.md", "outdated")
    note(one.dir, "b", "Reworded too")
    assert one.sync().waiting == two.sync().waiting == [] and one.files() == two.files()


def test_a_restored_remote_is_filled_again(pair, remote, tmp_path):
    one, two = pair
    backup = dict(remote.items)
    latest = work(one, two)
    remote.items = backup
    new = Machine(tmp_path / "new", "far.git")
    for machine in (new, one, two, new):
        machine.sync()
    assert one.files() == two.files() == new.files() == latest


@pytest.mark.parametrize("what", ["the branch", "one file"])
def test_a_git_remote_that_is_put_back_rolls_back_nothing(git_pair, origin, tmp_path, what):
    one, two = git_pair
    for wording in ("First", "Second"):
        note(one.dir, "a", wording)
        one.sync(), two.sync()
    latest = one.files()
    if what == "the branch":
        git(origin, "update-ref", "refs/heads/main", "main~")
    else:
        git(tmp_path, "clone", "-q", origin, clone := tmp_path / "clone")
        git(clone, "checkout", "HEAD~", "--", "brain/a.md")
        git(clone, "commit", "-qm", "Restore"), git(clone, "push", "-q")
    two.sync(), one.sync()
    assert one.files() == two.files() == latest and "Second" in git(origin, "show", "main:brain/a.md")


@pytest.mark.parametrize("dates", [("2001-01-01", "2099-01-01"), ("2099-01-01", "2001-01-01")])
def test_no_date_decides_a_conflict(pair, dates):
    one, two = pair
    note(one.dir, "a", "Left", modified=dates[0]), note(two.dir, "a", "Right", modified=dates[1])
    one.sync(), two.sync()
    assert b"Right" in two.files()["a.md"] and len(two.files()) == 6


def test_a_background_sync_tells_once_of_what_waits(pair):
    one, _ = pair
    (one.dir / "a.md").unlink()
    with one.open() as brain:
        brain.configure("auto_sync", True)
    with one.open(author="hook") as brain:
        brain.remotes.after_session()
        assert "left out 1 file" in faults.take_untold()[0]
        brain.remotes.after_session()
        assert faults.take_untold() == []
