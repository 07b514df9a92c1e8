import shutil
from unittest import mock

import pytest

from helpers import make_repo, note, write
from plainbrain.formats import note as note_format
from plainbrain.sync.local.files import LocalFiles
from sync.machines import Lagging, Machine
from sync.stores import empty_store, kinds

NAME, FACT = "wombat-is-leaving", "The wombat hands in notice on Friday"


def purge(machine):
    with machine.open() as brain:
        brain.forget(NAME, purge=True)


def traces(*machines):
    """Files and file names, and the journal's images, which are compressed."""
    found = []
    for machine in machines:
        found += machine.holders("wombat") + [name for name in machine.files(machine.home) if "wombat" in name]
        with machine.open() as brain:
            details = [brain.writer.journal.details(change.id)[0] for change in brain.history(99, all_repos=True)]
        found += [edit.path for edits in details for edit in edits if "wombat" in repr(vars(edit))]
    return found


def fill(one, two):
    note(one.dir, NAME, FACT, FACT), note(one.dir, "other", "Something else")
    write(one.dir / "INDEX.md", f"- [Other](other.md): else\n- [Notice]({NAME}.md): {FACT}\n")
    one.sync(), two.sync()


@pytest.mark.parametrize("kind", kinds())
def test_a_purge_leaves_neither_name_nor_text(kind, tmp_path, monkeypatch):
    with empty_store(kind, tmp_path, monkeypatch) as store:
        one, two, new = (Machine(tmp_path / name, store.url) for name in ("one", "two", "new"))

        def sync(*machines):
            for machine in machines:
                machine.sync(), store.settle()

        fill(one, two), sync(one, two)
        with two.open() as brain:
            brain.show(NAME)
        note(two.dir, NAME, FACT, "Edited meanwhile")
        write(two.dir / "INDEX.md", f"- [Other](other.md): else\n- [Reworded]({NAME}.md): soon\n")
        purge(one), sync(one)
        assert traces(one) == []
        sync(two, one, new)
        assert traces(one, two, new) == []
        assert one.files() == two.files() == new.files() and "other.md" in one.files()
        remote = store.open()
        assert "wombat" not in repr(remote.fetch(remote.changes("").ids))
        if kind == "sqlite":
            assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"wombat" in path.read_bytes()]
        assert [(idle.pulled, idle.pushed) for idle in (one.sync(), two.sync(), new.sync())] == [([], [])] * 3
        note(new.dir, NAME, "The name is free to use")
        sync(new, one, two)
        assert one.files() == two.files() == new.files() and f"{NAME}.md" in one.files()


@pytest.mark.parametrize("restored", [False, True])
def test_a_purge_is_sent_again_to_a_remote_that_was_emptied_or_restored(tmp_path, restored):
    with (remote := Lagging()).serving():
        one, two = Machine(tmp_path / "one", "far.git"), Machine(tmp_path / "two", "far.git")
        fill(one, two)
        backup = dict(remote.items)
        purge(one), one.sync()
        remote.items = backup if restored else {}
        one.sync(), two.sync()
        assert traces(one, two) == [] and "wombat" not in repr(remote.items)


@pytest.mark.parametrize("mirror_lost", [False, True])
def test_a_team_keeps_no_name_of_a_purged_note(tmp_path, mirror_lost):
    url = f"sqlite://{tmp_path / 'team.db'}"
    one, two = Machine(tmp_path / "one", url, team=True), Machine(tmp_path / "two", url, team=True)
    note(one.dir, NAME, FACT)
    with one.open() as brain:
        brain.remotes.share(NAME)
    one.sync(), two.sync()
    assert traces(two)
    if mirror_lost:
        next(two.home.rglob("mirror.json")).unlink()
    purge(one), one.sync(), two.sync()
    assert traces(one, two) == [] and b"wombat" not in (tmp_path / "team.db").read_bytes()


def conflict(one, two):
    """Leaves the copy on the second machine and the remote."""
    fill(one, two)
    for machine, day in ((one, "Monday"), (two, "Tuesday")):
        write(machine.dir / f"{NAME}.md", note_format.render(NAME, FACT, f"The wombat said {day}.", {"type": "user"}))
        machine.sync()
    (copy,) = two.dir.glob("*.conflict-*.md")
    return copy


def test_a_conflict_copy_goes_by_its_own_name_and_can_be_purged_alone(pair):
    one, two = pair
    copy = conflict(one, two)
    with two.open() as brain:
        assert brain.show(NAME).file == f"{NAME}.md" and brain.show(copy.stem).file == copy.name
        assert brain.lint().errors == []
        brain.forget(copy.stem, purge=True)
        assert brain.show(NAME).active and not copy.exists()


@pytest.mark.parametrize("seen", [True, False])
def test_a_purge_takes_conflict_copies_even_those_not_yet_pulled(pair, tmp_path, seen):
    one, two = pair
    copy = conflict(one, two)
    note(one.dir, "other.conflict-0123abcd", "Of another note")
    if seen:
        one.sync()
        with one.open() as brain:
            assert str(one.dir / copy.name) in brain.forget(NAME, purge=True, dry_run=True).paths
    purge(one)
    assert not list(one.dir.glob("wombat*"))
    one.sync()
    assert traces(one) == [] and b"wombat" not in (tmp_path / "memory.db").read_bytes()
    two.sync()
    assert traces(two) == [] and b"wombat" not in (tmp_path / "memory.db").read_bytes()
    assert sorted(two.files()) == ["INDEX.md", "other.conflict-0123abcd.md", "other.md"]


@pytest.mark.parametrize("sent_first", [False, True])
def test_a_purge_spares_another_note_that_has_taken_the_name(pair, sent_first):
    one, two = pair
    fill(one, two)
    path = note(two.dir, NAME, "The lease ends in May", "Sign by April.")
    if sent_first:
        two.sync()
    purge(one)
    one.sync(), two.sync(), one.sync()
    assert "Sign by April." in path.read_text() and one.files()[path.name] == path.read_bytes()
    assert one.holders("hands in notice") == []


def test_a_purge_spares_a_note_of_the_same_name_in_the_repos_other_folder(pair):
    one, two = pair
    write(one.home / ".claude/settings.json", "{}")
    one.cwd = make_repo(one.home / "shop", origin="git@example.test:acme/shop.git")
    with one.open() as brain:
        note(one.home / brain.context.host_memory, "lease", FACT)
        note(one.dir / "projects" / brain.context.repo_key, "lease", "The lease ends in May")
    with one.open() as brain, mock.patch.object(LocalFiles, "misplaced", return_value={}):
        brain.remotes.sync()
    two.sync()
    with one.open() as brain:
        brain.forget(brain.recall("wombat")[0].id, purge=True)
    one.sync()
    erased = [warning for warning in two.sync().warnings if "was purged" in warning]
    assert len(erased) == 1 and two.holders("wombat") == [] and b"ends in May" in b"".join(two.files().values())


def test_a_purge_is_sent_although_the_state_was_deleted_before_the_sync(pair):
    one, two = pair
    fill(one, two)
    purge(one)
    shutil.rmtree(one.home / ".local/state/plainbrain")
    one.sync(), two.sync(), one.sync()
    assert traces(one, two) == [] and one.files() == two.files()


@pytest.mark.parametrize("state", ["deleted", "restored"])
def test_a_purge_is_not_repeated_on_the_same_note_saved_again(pair, tmp_path, state):
    one, two = pair
    fill(one, two)
    folder = one.home / ".local/state/plainbrain"
    shutil.copytree(folder, tmp_path / "state")
    purge(one), one.sync(), two.sync()
    path = note(two.dir, NAME, FACT, FACT)
    two.sync(allow_deletions=True)
    shutil.rmtree(folder)
    if state == "restored":
        shutil.copytree(tmp_path / "state", folder)
    one.sync(), two.sync()
    assert path.exists() and one.files() == two.files()
