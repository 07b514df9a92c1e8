import shutil
import sqlite3
from contextlib import closing

import pytest

from plainbrain.sync.contract import RemoteError, Unreachable, open_remote
from sync.stores import direction, item, need_client, successor


@pytest.fixture
def file(tmp_path):
    need_client("sqlite")
    (tmp_path / "my 盘?").mkdir()
    return tmp_path / "my 盘?" / "memory.db"


@pytest.fixture
def remote(file):
    with open_remote("stick", f"sqlite://{file}") as remote:
        yield remote


def test_it_is_one_private_file_that_any_client_can_read(remote, file):
    assert not file.exists()
    remote.write([item("a", vector=direction(1))])
    assert list(file.parent.iterdir()) == [file]
    assert file.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(file)) as plain:
        rows = plain.execute("SELECT key, json_extract(payload, '$.text') FROM brain_items").fetchall()
    assert rows == [("brain/a.md", "Some text.\n")]


def test_removed_text_leaves_no_trace_in_the_file(remote, file):
    old = item("a", "The zeppelin is grounded. " * 500)
    remote.write([old, *(item(f"other-{n}") for n in range(50))])
    assert b"zeppelin" in file.read_bytes()
    remote.write([successor(old, None)], [old.id])
    assert b"eppelin" not in file.read_bytes()


def test_a_restored_copy_is_noticed_even_after_it_has_caught_up(remote, file, tmp_path):
    remote.write([item("a")])
    shutil.copy(file, tmp_path / "backup")
    remote.write([item("lost")])
    cursor = remote.changes("").cursor
    remote.close()
    shutil.copy(tmp_path / "backup", file)
    remote.write([item("b")])
    changes = remote.changes(cursor)
    assert (set(changes.ids), changes.complete) == ({item("a").id, item("b").id}, True)


def test_another_kind_of_file_is_left_alone(remote, file):
    file.write_text("My thesis.\n" * 100)
    with pytest.raises(RemoteError, match=r"'stick'.*not a SQLite database"):
        remote.write([item("a")])
    assert file.read_text() == "My thesis.\n" * 100


def test_a_missing_folder_is_not_made(remote, file):
    file.parent.rmdir()
    with pytest.raises(RemoteError, match="folder that exists"):
        remote.changes("")
    assert not file.parent.exists()


def test_a_lock_is_worth_retrying(remote, file, monkeypatch):
    monkeypatch.setattr("plainbrain.sync.backends.sqlite.BUSY_MILLISECONDS", 10)
    remote.changes("")
    # Within one process, locks hold only between users of the same copy of SQLite.
    with closing(pytest.importorskip("apsw").Connection(str(file))) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Unreachable, match="locked"):
            remote.write([item("a")])
    remote.write([item("a")])
    assert remote.changes("").ids == [item("a").id]


def test_a_path_is_full_or_starts_at_home(file, home):
    with open_remote("stick", "sqlite://~/memory.db") as remote:
        remote.changes("")
    assert (home / "memory.db").exists()
    with pytest.raises(RemoteError, match="full path"):
        open_remote("stick", "sqlite://memory.db")
