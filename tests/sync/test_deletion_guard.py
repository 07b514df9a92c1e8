"""What goes wrong on one machine must not delete anything on the others."""

import json
import os
import shutil
from unittest import mock

import pytest

from helpers import note, write
from plainbrain.errors import NeedsUser
from plainbrain.sync.personal.accidents import AccidentGuard
from sync.machines import Lagging, Machine, bare


@pytest.fixture
def pair(tmp_path):
    with Lagging().serving():
        yield Machine(tmp_path / "laptop", "far.git"), Machine(tmp_path / "desk", "far.git")


def fill(machine):
    for name in "abcd":
        note(machine.dir, name, f"Fact {name}")
    write(machine.dir / "INDEX.md", "".join(f"- [{name}]({name}.md) - Written by hand\n" for name in "abcd"))
    machine.sync()
    return machine.files()


def remove(machine, names):
    for name in names:
        (machine.dir / f"{name}.md").unlink()


def undo(machine):
    with machine.open() as brain:
        brain.undo()


def test_undoing_a_first_pull_takes_nothing_from_the_other_machine(pair):
    one, two = pair
    files = fill(one)
    note(two.dir, "own", "Mine"), write(two.dir / "INDEX.md", "- Mine\n")
    two.sync()
    undo(two)
    assert sorted(two.files()) == ["INDEX.md", "own.md"]
    report = two.sync()
    assert report.deleted == one.sync().deleted == [] and "undone" in report.skipped["brain/a.md"]
    assert sorted(two.files()) == ["INDEX.md", "own.md"]
    two.sync(bring_back=True), one.sync()
    assert one.files() == two.files() and set(one.files()) == {*files, "own.md"}
    assert sorted(one.files()["INDEX.md"].splitlines()) == sorted([b"- Mine", *files["INDEX.md"].splitlines()])
    remove(two, "a")
    assert two.sync(allow_deletions=True).deleted == one.sync().deleted == ["brain/a.md"]


@pytest.mark.parametrize("allowed", [False, True])
def test_undoing_a_pull_brings_back_what_it_deleted_and_overwrote(pair, allowed):
    one, two = pair
    files = fill(one)
    two.sync()
    remove(one, "a"), note(one.dir, "b", "Reworded")
    one.sync(allow_deletions=True), two.sync()
    undo(two)
    report = two.sync(allow_deletions=allowed)
    one.sync()
    assert two.files() == files and one.files()["a.md"] == files["a.md"]
    assert report.waiting == ([] if allowed else ["brain/b.md"])
    assert (b"Reworded" in b"".join(one.files().values())) != allowed


def test_a_folder_that_was_wiped_and_begun_afresh_is_filled_again(pair):
    one, two = pair
    files = fill(one)
    two.sync()
    shutil.rmtree(two.dir)
    note(two.dir, "new", "Saved after the wipe"), write(two.dir / "INDEX.md", "- New\n")
    assert "lost 4 of its 5 files" in two.sync().warnings[0]
    assert one.sync().deleted == [] and one.files() == two.files()
    assert set(one.files()["INDEX.md"].splitlines()) == {b"- New", *files["INDEX.md"].splitlines()}


def test_notes_moved_to_a_subfolder_are_not_doubled(pair):
    one, two = pair
    fill(one), (one.dir / "old").mkdir()
    for name in "abcd":
        (one.dir / f"{name}.md").rename(one.dir / "old" / f"{name}.md")
    assert one.sync().warnings == two.sync().warnings == []
    assert one.files() == two.files() and len(two.files()) == 5


def test_the_user_can_delete_most_of_a_folder_and_it_reaches_a_further_remote(tmp_path, origin):
    one, two = Machine(tmp_path / "one", origin), Machine(tmp_path / "two", origin)
    with two.open() as brain:
        brain.remotes.add("other", str(bare(tmp_path / "other.git")))
    fill(one), two.sync()
    remove(one, "abcd")
    with one.open(author="agent") as brain, pytest.raises(NeedsUser):
        brain.remotes.sync(allow_deletions=True)
    assert len(one.sync(allow_deletions=True).deleted) == 4
    report = two.sync()
    assert (report.remote, len(report.deleted), list(two.files())) == ("other", 4, ["INDEX.md"])


def test_removing_a_remote_names_a_purge_that_it_never_heard_of(pair):
    one, two = pair
    fill(one), two.sync()
    with one.open() as brain:
        brain.forget("a", purge=True)
        assert "purged" in brain.remotes.remove("home").warnings[0]
    with two.open() as brain:
        assert not brain.remotes.remove("home").warnings


def test_undoing_an_import_takes_nothing_from_the_other_machine(pair, tmp_path):
    one, two = pair
    files = fill(one)
    note(two.dir, "own", "Mine")
    with one.open() as brain:
        brain.remotes.export_all(tmp_path / "all.jsonl")
    with two.open() as brain:
        brain.remotes.import_all(tmp_path / "all.jsonl")
    two.sync()
    undo(two)
    assert two.sync().deleted == one.sync().deleted == []
    assert files.items() <= one.files().items()


def test_a_file_that_is_left_empty_is_filled_again_unless_that_was_meant(pair):
    one, two = pair
    files = fill(one)
    write(one.dir / "a.md", ""), write(one.dir / "INDEX.md", "")
    assert len(one.sync().warnings) == 2 and one.files() == files
    two.sync(), write(one.dir / "a.md", ""), one.sync(allow_deletions=True)
    assert two.sync().warnings == [] and two.files()["a.md"] == b""


def test_an_edit_made_while_a_sync_runs_is_not_overtaken_by_older_text(pair):
    one, two = pair
    fill(one), two.sync()
    newer = note(one.dir, "a", "Reworded").read_bytes()
    one.sync()

    def edited_first(*args):
        write(two.dir / "a.md", newer)
        return AccidentGuard(*args)

    with mock.patch("plainbrain.sync.personal.syncing.AccidentGuard", edited_first):
        assert two.sync().pushed == []


def test_a_linked_folder_whose_drive_is_away_is_not_deleted(pair, tmp_path):
    one, two = pair
    fill(one), note(drive := tmp_path / "drive", "trip", "Notes from the trip")
    (one.dir / "vault").symlink_to(drive)
    one.sync(), two.sync()
    drive.rename(tmp_path / "away")
    assert list(one.sync().skipped) == ["brain/vault"]
    assert two.sync().deleted == [] and "vault/trip.md" in two.files()


def test_a_folder_that_cannot_be_listed_is_not_deleted(pair):
    one, two = pair
    note(one.dir, "only", "The only note")
    one.sync(), two.sync()
    scandir = os.scandir

    def refusing(path):
        if os.path.normpath(path) == str(one.dir):
            raise PermissionError
        return scandir(path)

    with mock.patch("os.scandir", refusing):
        assert one.sync().deleted == []


@pytest.fixture
def archived(pair, tmp_path):
    """Each machine's file of the same two turns."""
    turns = [{"session": "s", "id": word, "time": "2026-01-02", "speaker": "user", "text": word} for word in "xy"]
    for machine in pair:
        with machine.open() as brain:
            brain.configure("sync_episodes", True), brain.configure("retrieval", "keyword")
            if machine is pair[0]:
                brain.ingest(write(tmp_path / "talk.jsonl", "".join(f"{json.dumps(turn)}\n" for turn in turns)))
        machine.sync()
    return [next(machine.home.rglob("turns/*/*.jsonl")) for machine in pair]


@pytest.mark.parametrize("left", [0, 1])
def test_turns_that_went_without_a_purge_come_back(pair, archived, left):
    """As when a file has expired here, and `episode_days` is then raised."""
    whole = archived[0].read_text()
    write(archived[0], whole.splitlines(keepends=True)[0]) if left else archived[0].unlink()
    pair[0].sync(), pair[1].sync()
    assert [file.read_text() for file in archived] == [whole, whole]


def test_a_damaged_file_of_turns_stays_behind_and_stops_nothing(pair, archived):
    whole = archived[0].read_text()
    write(archived[0], whole[:-20]), note(pair[0].dir, "a", "Fact a")
    assert "archived turns" in str(pair[0].sync().skipped)
    assert pair[1].sync().pulled == ["brain/a.md"] and archived[1].read_text() == whole
