"""The index is a cache: it follows the files, and nothing that happens to it reaches the user."""

import os
import sqlite3
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from helpers import note, snapshot, write
from plainbrain.core.context import Context
from plainbrain.core.state.usage import Usage
from plainbrain.core.store import Store
from plainbrain.search import freshness, index, sources
from plainbrain.search.search import Search

PROMPT = "why does the invoice export time out on large accounts?"
FACT = "The invoice export times out on large accounts; see billing/export.py"


def found(query, **options):
    with Search(Context()) as search:
        search.refresh(**options)
        return sorted(hit.name for hit in search.ranked(query, limit=100))


def index_files():
    return list(Path(index.index_dir()).iterdir())


def let_settle():
    time.sleep(0.05)


def other_version(path):
    with sqlite3.connect(path) as db:
        db.execute("PRAGMA user_version = 999")


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "garbage": lambda path: path.write_bytes(b"garbage " * 5000),
    "garbage-behind-the-header": lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(90112, b"\xa5")),
    "other-version": other_version,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("still_open", [False, True])
def test_a_damaged_index_is_rebuilt(brain_dir, damage, still_open):
    note(brain_dir, "export", FACT)
    search = Search(Context())
    search.refresh()
    for ask in (lambda: search.ranked("invoice"), lambda: search.suggest(PROMPT), search.memories):
        if not still_open:
            search.close()
        for path in index_files():
            DAMAGE[damage](path)
        assert [memory.name for memory in ask()] == ["export"]


def test_recall_works_where_the_cache_cannot_be_written(brain_dir, home):
    write(home / ".cache", "a file, not a folder")
    note(brain_dir, "export", FACT)
    assert found("invoice") == ["export"]


def test_indexing_changes_no_byte_and_is_private(brain_dir):
    note(brain_dir, "export", FACT)
    before = snapshot(brain_dir)
    found("invoice")
    assert snapshot(brain_dir) == before
    assert [stat.S_IMODE(path.stat().st_mode) for path in index_files()] == [0o600]


@pytest.mark.parametrize("by_rename", [False, True])
def test_an_edit_that_keeps_size_and_time_is_seen(brain_dir, by_rename):
    path = note(brain_dir, "tool", "Use yarn")
    let_settle()
    assert found("yarn") == ["tool"]
    before = path.stat()
    edited = write(brain_dir / "swap" if by_rename else path, path.read_text().replace("yarn", "pnpm"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    edited.replace(path)
    assert (found("pnpm", quick=by_rename), found("yarn")) == (["tool"], [])


def test_an_edit_within_one_tick_of_the_clock_is_seen(brain_dir, monkeypatch):
    monkeypatch.setattr(freshness, "stamp", lambda status: "the same" if status else "")
    monkeypatch.setattr(freshness, "is_settled", lambda status, now: False)
    note(brain_dir, "tool", "Use yarn")
    assert found("yarn") == ["tool"]
    note(brain_dir, "tool", "Use pnpm")
    assert found("pnpm") == ["tool"]


def test_a_store_at_rest_is_checked_by_one_stamp_and_changes_are_still_seen(brain_dir):
    def at_rest():
        let_settle()
        with Search(Context()) as search:
            search.refresh()
            search.refresh()
            return all(each.get("joint_stamp") for each in search.index_set.indexes)

    path = note(brain_dir, "port", "The port is alpha")
    assert at_rest()
    before = path.stat()
    path.write_text(path.read_text().replace("alpha", "gamma"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found("alpha"), found("gamma")) == ([], ["port"])
    assert at_rest()
    path.unlink()
    assert found("gamma") == []


def test_a_file_that_another_process_indexes_during_a_scan_is_kept(brain_dir, monkeypatch):
    note(brain_dir, "first", "The port is alpha")
    scan = Store.scan

    def overtaken(store):
        result = scan(store)
        if store.kind == "brain":
            monkeypatch.setattr(Store, "scan", scan)
            note(brain_dir, "second", "The host is gamma")
            assert found("gamma") == ["second"]
        return result

    monkeypatch.setattr(Store, "scan", overtaken)
    assert found("gamma") == ["second"]


def test_a_search_finds_a_file_that_another_process_reads_again_meanwhile(brain_dir, monkeypatch):
    note(brain_dir, "port", "The port is alpha")
    assert found("alpha") == ["port"]
    load = index.Index.load

    def overtaken(self, numbers):
        monkeypatch.setattr(index.Index, "load", load)
        note(brain_dir, "port", "The port is still alpha")
        found("alpha")
        return load(self, numbers)

    monkeypatch.setattr(index.Index, "load", overtaken)
    assert found("alpha") == ["port"]


def test_only_changed_files_are_read(brain_dir, monkeypatch):
    note(brain_dir, "one", "Alpha")
    found("alpha")
    read, original = [], sources.read
    monkeypatch.setattr(sources, "read", lambda store, file: read.append(file) or original(store, file))
    note(brain_dir / "deep", "two", "Alpha")
    assert found("alpha", quick=True) == found("alpha") == ["one", "two"]
    assert read == ["deep/two.md"]


def test_a_refresh_out_of_time_keeps_its_progress(brain_dir):
    for n in range(4):
        note(brain_dir, f"note{n}", "Alpha")
    assert [Search(Context()).refresh(quick=True, seconds=0) for _ in range(4)] == [True, True, True, False]
    assert Search(Context()).count() == 4


def test_uses_follow_a_renamed_file(brain_dir):
    path = note(brain_dir, "export", FACT)
    found("invoice")
    Usage(Context()).used(["brain/export.md"])
    path.rename(brain_dir / "moved.md")
    found("invoice")
    assert list(Usage(Context()).counts()) == ["brain/moved.md"]


@pytest.mark.parametrize(
    "ask",
    [
        lambda search: search.suggest(PROMPT),
        lambda search: search.for_path("billing/export.py"),
        lambda search: search.for_error("Error: invoice export times out on large accounts"),
        lambda search: search.headlines(5),
    ],
)
def test_a_hook_never_shows_what_a_file_has_ceased_to_say(brain_dir, ask):
    search = Search(Context())
    path = note(brain_dir, "export", FACT, "Page it.")
    assert [memory.body for memory in ask(search)] == ["Page it."]
    note(brain_dir, "export", FACT, "Stream it.")
    assert [memory.body for memory in ask(search)] == ["Stream it."]
    path.unlink()
    assert ask(search) == []


def test_a_hook_gives_way_to_a_writer(brain_dir):
    note(brain_dir, "export", FACT)
    found("invoice")
    writer = sqlite3.connect(index_files()[0], isolation_level=None)
    writer.execute("BEGIN EXCLUSIVE")
    search = Search(Context())
    assert (search.refresh(quick=True), search.suggest(PROMPT)) == (True, [])
    writer.close()
    assert len(search.suggest(PROMPT)) == 1


def test_processes_can_build_one_index_together(brain_dir):
    for n in range(150):
        note(brain_dir, f"note{n}", "Alpha")
    script = (
        "from plainbrain.core.context import Context; from plainbrain.search.search import Search;"
        "search = Search(Context()); search.refresh(); print(len(search.ranked('alpha', 999)))"
    )
    running = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert [process.communicate()[0].strip() for process in running] == ["150"] * 4


def test_deleted_text_leaves_the_index_file(brain_dir):
    note(brain_dir, "kept", "Alpha")
    path = note(brain_dir, "gone", "Ask zanzibar")
    assert found("zanzibar") == ["gone"]
    path.unlink()
    assert found("zanzibar") == []
    assert not any(b"anzibar" in path.read_bytes() for path in index_files())


def test_the_index_of_a_vanished_store_is_removed(brain_dir, home):
    old = note(home / "old", "one", "Alpha")
    Search(Context(dir=old.parent)).refresh()
    old.unlink()
    old.parent.rmdir()
    note(brain_dir, "two", "Alpha")
    found("alpha")
    assert len(index_files()) == 1


def test_erase(brain_dir):
    note(brain_dir, "export", FACT)
    search = Search(Context())
    search.refresh()
    Search.erase()
    assert index_files() == []
    assert search.count() == 1


def test_a_hook_leaves_a_large_file_to_the_background(brain_dir):
    padding = "Nothing more. " * 20_000
    note(brain_dir, "export", FACT, padding)
    search = Search(Context())
    assert (search.refresh(quick=True, seconds=5), search.count()) == (True, 0)
    search.refresh()
    assert len(search.for_path("billing/export.py")) == 1
    note(brain_dir, "export", "Solved", padding)
    assert search.for_path("billing/export.py") == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8(brain_dir):
    write(brain_dir / os.fsdecode(b"caf\xe9.md"), "Espresso is free\n")
    assert len(found("espresso")) == 1
