"""Nothing is lost: crashes, full disks, outside edits and undo."""

import errno
import itertools
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from days_of_use import used_until
from helpers import make_repo, note, snapshot, write
from plainbrain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.undo import markdown
from plainbrain.core import folders
from plainbrain.errors import Conflict, NotFound, WriteFailed

GOTCHA = {"kind": "gotcha", "scope": "all"}
RULE = {"kind": "rule", "scope": "repo"}

# Saves notes, saying so after each. With a third argument, it is killed after that many renames of a user's file.
SAVER = """
import os, signal, sys
from plainbrain import Brain
who, count, *fatal = sys.argv[1:]
replace, done = os.replace, []
def replace_then_die(old, new):
    replace(old, new)
    done.extend([new] * str(new).endswith(".md"))
    if fatal and len(done) == int(fatal[0]):
        os.kill(os.getpid(), signal.SIGKILL)
os.replace = replace_then_die
for n in range(int(count)):
    print(Brain().remember(f"Writer {who} found fact {n}", kind="gotcha", scope="all").path, flush=True)
"""


def saver(*args):
    return subprocess.Popen([sys.executable, "-c", SAVER, *map(str, args)], stdout=subprocess.PIPE, text=True)


def test_eight_writers_and_one_killed_halfway_through_a_commit(brain, brain_dir):
    writers = [saver(0, 4, 3), *(saver(who, 4) for who in range(1, 8))]
    acknowledged = [Path(path) for writer in writers for path in writer.communicate()[0].splitlines()]
    assert [writer.returncode for writer in writers] == [-9] + [0] * 7
    acknowledged.append(Path(brain.remember("The next command works", **GOTCHA).path))
    assert len(acknowledged) == 30
    assert sorted(brain_dir.iterdir()) == sorted([*acknowledged, brain_dir / "INDEX.md"])
    index = (brain_dir / "INDEX.md").read_text()
    assert [index.count(f"({path.name})") for path in acknowledged] == [1] * 30
    assert index.count("\n- ") == 30


def test_rollback_spares_a_file_edited_since_the_crash(brain, brain_dir):
    saver(0, 1, 1).communicate()
    (orphan,) = brain_dir.glob("writer*.md")
    orphan.write_text("The user took this over.\n")
    brain.remember("Another fact", **GOTCHA)
    assert orphan.read_text() == "The user took this over.\n"


class Disk:
    """Fails the nth call that a change makes to the disk or the journal and, if `for_good`, every later one."""

    def __init__(self, patch, nth, for_good):
        self.left, self.for_good = nth, for_good
        for name in ("mkdir", "open", "fsync", "chmod", "replace", "unlink"):
            patch.setattr(os, name, self.guard(getattr(os, name), OSError(errno.ENOSPC, "No space left on device")))
        patch.setattr(sqlite3, "connect", self.guard(sqlite3.connect, sqlite3.OperationalError("disk is full")))

    def guard(self, real, error):
        def call(target, *args, **options):
            if not str(target).endswith(".lock"):
                self.left -= 1
                if self.left == 0 or (self.left < 0 and self.for_good):
                    raise error
            return real(target, *args, **options)

        return call


@pytest.mark.parametrize("for_good", [False, True], ids=["once", "for good"])
@pytest.mark.parametrize("undoing", [False, True], ids=["commit", "undo"])
def test_failure_at_any_step_is_all_or_nothing(brain, home, monkeypatch, undoing, for_good):
    folder, writer = home / "files", brain.writer
    write(folder / "edited.md", "old\n")
    write(folder / "deleted.md", "going\n").chmod(0o600)
    monkeypatch.setattr(brain.search, "refresh", lambda: None)
    monkeypatch.setattr(os, "fsync", lambda file: None)

    def planner(plan):
        plan.create(str(folder / "new/created.md"), "new\n")
        plan.delete(str(folder / "deleted.md"))
        plan.open(str(folder / "edited.md")).append_block(["ours"])
        return Receipt(action="updated")

    def state():
        files = {path: (data, path.stat().st_mode) for path, data in snapshot(folder).items()}
        return files, len(writer.journal.history(9, live=True))

    def change():
        return writer.run(planner, {})

    step, back = (writer.undo, change) if undoing else (change, writer.undo)
    states = state(), (change() and state())
    before, after = reversed(states) if undoing else states
    if not undoing:
        back()
    refused = 0
    for nth in itertools.count(1):
        with monkeypatch.context() as patch:
            disk = Disk(patch, nth, for_good)
            try:
                message = step() and ""
            except WriteFailed as error:
                message = str(error)
        if not message:
            assert state() == after
            back()
        elif "Nothing was changed" in message:
            assert all(state()[0].get(path) == file for path, file in before[0].items())
        else:
            assert for_good and "cut short" in message
        refused += bool(message)
        writer.run(lambda plan: Receipt(action="unchanged"), {})
        assert state() == before
        if disk.left > 0:
            break
    assert refused > 10


def test_change_that_was_made_is_not_reported_as_failed(brain, home):
    text = "Do not reformat files that you were not asked to change"
    brain.remember(text, kind="correction", scope="repo")
    write(Path(brain.context.state) / "inbox", "a file where the folder should be")
    done = Brain(cwd=make_repo(home / "other")).remember(text, kind="correction", scope="repo")
    assert os.path.exists(done.path) and "Cannot write to the inbox" in done.warnings[0]


def test_read_only_file_is_refused_before_anything_is_written(brain, home, repo):
    (repo / "CLAUDE.md").chmod(0o444)
    before = snapshot(home)
    with pytest.raises(WriteFailed, match=r"CLAUDE.md: the file is read-only"):
        brain.remember("Use tabs", why="a story", **RULE)
    assert snapshot(home) == before


def test_outside_edit_between_reading_and_writing_is_kept(brain, repo):
    path, attempts = repo / "CLAUDE.md", []

    def planner(plan):
        plan.open(str(path)).append_block(["ours"])
        if not attempts:
            path.write_text("theirs\n")
        attempts.append(1)
        return Receipt(action="updated")

    brain.writer.run(planner, {})
    assert path.read_text() == "theirs\n\nours\n"


def test_undo_keeps_later_edits_and_refuses_changed_lines(brain, repo):
    path = repo / "CLAUDE.md"
    original = path.read_text()
    brain.remember("Use tabs", **RULE)
    path.write_text(f"Preamble\n{path.read_text()}- Mine\n")
    brain.undo()
    assert path.read_text() == f"Preamble\n{original}- Mine\n"
    brain.remember("Use tabs", **RULE)
    path.write_text(edited := path.read_text().replace("tabs", "spaces"))
    with pytest.raises(Conflict, match="changed since"):
        brain.undo()
    assert path.read_text() == edited


def test_undo_after_an_editor_has_saved_the_files_its_own_way(brain, repo):
    original = (repo / "CLAUDE.md").read_text()
    brain.correct("format-with-ruff", "Format with black")
    for path in brain.history()[0].paths:
        write(path, "\ufeff" + Path(path).read_text().replace("\n", "\r\n"))
    brain.undo()
    assert (repo / "CLAUDE.md").read_bytes().decode() == "\ufeff" + original.replace("\n", "\r\n")
    assert [memory.body for memory in brain.memories(inactive=True)] == ["Format with ruff."]


def test_undo_in_a_long_file():
    first, second = ("".join(f"## {half} {n}\n\n- same\n\n" for n in range(3000)) for half in "ab")
    now = f"top\n{first}- ours\n{second}end\n"
    assert markdown.revert(f"{first}- old\n{second}", f"{first}- ours\n{second}", now) == now.replace("ours", "old")


def test_undo_says_why_a_number_will_not_do(brain):
    made = brain.remember("A fact", **GOTCHA).change
    brain.undo()
    for number, message in ((made, "undone already"), (10**30, "no change numbered")):
        with pytest.raises(NotFound, match=message):
            brain.undo(number)


def test_undo_takes_back_only_this_repos_change(brain, home, brain_dir):
    ours = brain.remember("Fact from the shop", **GOTCHA)
    theirs = Brain(cwd=make_repo(home / "other")).remember("Something from elsewhere", **GOTCHA)
    brain.undo()
    assert (os.path.exists(ours.path), os.path.exists(theirs.path)) == (False, True)
    index = (brain_dir / "INDEX.md").read_text()
    assert ("shop" in index, "## Reference\n\n- [Something" in index) == (False, True)
    assert [(change.state, change.undoes) for change in brain.history()] == [("done", ours.change), ("undone", None)]
    with pytest.raises(NotFound):
        brain.undo()


def test_images_expire_after_thirty_days(repo):
    now = [1.8e9]
    brain = Brain(clock=lambda: now[0])
    brain.remember("An old fact", **GOTCHA)
    now[0] += 31 * 86400
    used_until(now[0])
    brain.expire()
    with pytest.raises(NotFound, match="30 days"):
        brain.undo()


STEPS = st.lists(
    st.tuples(
        st.sampled_from(
            ["rule", "gotcha", "idea", "live-state", "decision", "correction", "correct", "forget", "merge"]
        ),
        st.sampled_from(["repo", "all"]),
        st.sampled_from(["Use tabs", "Cache keys hold the locale", "验证用户身份失败", "a\n---\n# b <!-- c"]),
        st.integers(0, 20),
    ),
    min_size=1,
    max_size=6,
)


@settings(max_examples=15)
@given(steps=STEPS, newline=st.sampled_from(["\n", "\r\n"]), start=st.sampled_from(["", "\ufeff"]))
def test_undo_restores_every_byte(home, monkeypatch, steps, newline, start):
    monkeypatch.setenv("HOME", str(root := Path(tempfile.mkdtemp(dir=home))))
    (root / "app/.git").mkdir(parents=True)
    for name in ("app/CLAUDE.md", "app/TODO.md", ".agent-brain/INDEX.md"):
        write(root / name, f"{start}# {name}\n\n- [Old](old.md) — hook\n- last line".replace("\n", newline))
    note(root / ".agent-brain", "old", "An old note")
    brain, states = Brain(cwd=root / "app"), [snapshot(root)]
    for verb, scope, text, n in steps:
        memories, notes = brain.memories(), brain.memories(form="note")
        if verb == "correct":
            done = brain.correct(memories[n % len(memories)].id, text)
        elif verb == "forget":
            done = brain.forget(memories[n % len(memories)].id, text)
        elif verb == "merge":
            others = [memory for memory in memories if notes and memory.id != notes[0].id]
            done = others and brain.merge(notes[0].id, others[n % len(others)].id, widen=True)
        else:
            done = brain.remember(text, kind=verb, scope=scope)
        states += [snapshot(root)] if done and done.change else []
    for state in reversed(states[:-1]):
        brain.undo()
        assert snapshot(root) == state


def test_undo_passes_over_a_sessions_bookkeeping(brain):
    ours = brain.remember("A fact", **GOTCHA)
    Brain(author="hook").learning.log_session("Worked on the cart")
    assert brain.undo().path == ours.path


def test_a_file_that_is_briefly_open_elsewhere_is_replaced_on_windows(brain, repo, monkeypatch):
    replace, refusals = os.replace, [PermissionError(), PermissionError()]

    def busy_at_first(old, new):
        if refusals and str(new).endswith("CLAUDE.md"):
            raise refusals.pop()
        replace(old, new)

    monkeypatch.setattr(folders, "BUSY_TRIES", 5)
    monkeypatch.setattr(os, "replace", busy_at_first)
    brain.remember("Always use pnpm", kind="rule", scope="repo")
    assert not refusals and "pnpm" in (repo / "CLAUDE.md").read_text()
