"""What the SQL remotes add to the contract: versioned migrations and cursors."""

import pytest

from plainbrain.sync.backends import sql
from plainbrain.sync.contract import RemoteError
from sync.stores import empty_store, item, kinds


@pytest.fixture(params=kinds("sqlite", "postgres", "turso"))
def store(request, tmp_path, monkeypatch):
    with empty_store(request.param, tmp_path, monkeypatch) as store:
        yield store


def later_release(store, *steps):
    remote = store.open()
    remote.migrations = (*remote.migrations, steps)
    return remote


def test_a_migration_keeps_the_items_and_stops_older_releases(store):
    store.open().write([item("a")])
    for _ in range(2):
        assert later_release(store, "CREATE TABLE brain_more (x INTEGER)").fetch([item("a").id]) == [item("a")]
    with pytest.raises(RemoteError, match=r"'far'.*pip install --upgrade"):
        store.open().write([item("b")])


def test_a_failed_migration_leaves_nothing_behind(store):
    store.open().write([item("a")])
    with pytest.raises(RemoteError):
        later_release(store, "CREATE TABLE brain_more (x INTEGER)", "SELECT x FROM absent").changes("")
    assert store.open().changes("").ids == [item("a").id]
    assert later_release(store, "CREATE TABLE brain_more (x INTEGER)").changes("").ids == [item("a").id]


def test_a_cursor_names_only_what_is_new(store):
    remote = store.open()
    remote.write([item("a")])
    cursor = remote.changes("").cursor
    remote.write([item("b")])
    changes = remote.changes(cursor)
    assert (changes.ids, changes.complete) == ([item("b").id], False)
    quiet = remote.changes(changes.cursor)
    assert (quiet.ids, quiet.complete, quiet.cursor) == ([], False, changes.cursor)


def test_rows_deleted_by_hand_void_every_cursor(store):
    remote = store.open()
    remote.write([item("a"), item("b")])
    cursor = remote.changes("").cursor
    remote._run([("DELETE FROM brain_items WHERE id = ?", (item("a").id,))], write=True)
    assert remote.changes(cursor).complete
    remote.write([item("c")])
    changes = remote.changes(cursor)
    assert (set(changes.ids), changes.complete) == ({item("b").id, item("c").id}, True)
    assert not remote.changes(changes.cursor).complete


def test_a_cursor_older_than_the_kept_commits_gets_a_complete_answer(store, monkeypatch):
    monkeypatch.setattr(sql, "KEPT_COMMITS", 1)
    remote = store.open()
    remote.write([item("a")])
    cursor = remote.changes("").cursor
    for name in "bcd":
        remote.write([item(name)])
    changes = remote.changes(cursor)
    assert (len(changes.ids), changes.complete) == (4, True)
