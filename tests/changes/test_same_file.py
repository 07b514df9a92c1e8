"""A file that we write stays the same file, and stays readable."""

import errno
import os
import subprocess
import sys

import pytest

from helpers import snapshot, write
from plainbrain.changes import commit, disk
from plainbrain.changes.plan import Edit
from plainbrain.changes.receipt import Receipt
from plainbrain.errors import BadInput, WriteFailed

RULE = {"kind": "rule", "scope": "repo"}

# Is killed when part of a rule has reached the file.
TEARER = """
import os, signal
from plainbrain import Brain
from plainbrain.changes import disk
def tear(path, text):
    with open(path, "r+b", buffering=0) as file:
        file.write(text.encode()[:50])
    os.kill(os.getpid(), signal.SIGKILL)
disk._overwrite = tear
Brain().remember("Use tabs", kind="rule", scope="repo")
"""


@pytest.fixture
def linked(repo):
    write(repo / "CLAUDE.md", "# Shop\n\n## Conventions\n\n- Use ruff\n\n## Never do\n\n- Publish drafts\n")
    os.link(repo / "CLAUDE.md", repo / "AGENTS.md")
    return repo / "AGENTS.md"


def test_a_hard_link_survives_a_write_and_its_undo(brain, repo, linked):
    before = snapshot(repo)
    brain.remember("Use tabs", **RULE)
    assert "Use tabs" in linked.read_text()
    assert not brain.undo().warnings
    assert linked.samefile(repo / "CLAUDE.md") and snapshot(repo) == before


def test_one_plan_edits_a_file_under_both_its_names(brain, repo, linked):
    def planner(plan):
        for name in ("CLAUDE.md", "AGENTS.md"):
            plan.open(str(repo / name)).append_block([f"By way of {name}"])
        return Receipt(action="updated")

    brain.writer.run(planner, {})
    assert linked.read_text().endswith("By way of CLAUDE.md\n\nBy way of AGENTS.md\n")


@pytest.mark.parametrize("edited", [False, True])
def test_a_torn_write_is_mended_unless_edited_since(brain, repo, linked, edited):
    expected = snapshot(repo)
    assert subprocess.run([sys.executable, "-c", TEARER]).returncode == -9
    assert linked.read_bytes() != expected[linked]
    if edited:
        expected[linked] = expected[repo / "CLAUDE.md"] = write(linked, "Mine\n").read_bytes()
    brain.remember("The next write", kind="gotcha", scope="all")
    assert snapshot(repo) == expected and linked.samefile(repo / "CLAUDE.md")


def test_a_disk_that_fills_during_a_write_in_place(brain, repo, linked, monkeypatch):
    before, overwrite = snapshot(repo), disk._overwrite

    def fill(path, text):
        if "tabs" not in text:
            return overwrite(path, text)
        with open(path, "r+b") as file:
            file.write(text.encode()[:50])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk, "_overwrite", fill)
    with pytest.raises(WriteFailed, match="Nothing was changed"):
        brain.remember("Use tabs", **RULE)
    assert snapshot(repo) == before


def test_a_file_that_is_mounted_on_its_own(brain, repo, monkeypatch):
    before, replace = snapshot(repo), os.replace

    def busy(staged, path):
        if str(path).endswith("CLAUDE.md"):
            raise OSError(errno.EBUSY, "Device or resource busy")
        replace(staged, path)

    monkeypatch.setattr(os, "replace", busy)
    brain.remember("Use tabs", **RULE)
    assert "Use tabs" in (repo / "CLAUDE.md").read_text()
    brain.undo()
    assert snapshot(repo) == before


def test_extended_attributes_stay(brain, repo):
    try:
        os.setxattr(repo / "CLAUDE.md", "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("this disk has no extended attributes")
    brain.remember("Use tabs", **RULE)
    assert os.getxattr(repo / "CLAUDE.md", "user.tag") == b"red"


FILES = [
    ("config.toml", "a = 1\n", "a = 1\na = 2\n"),
    ("guards.json", '{"version": 1, "guards": []}', '{"version": 1, "guards": [, {}]}'),
    ("guards.json", '{"version": 1, "guards": []}', '{"version": 1}'),
    ("settings.json", '// mine\n{"a": 1}', '// mine {"a":\n1}'),
    ("mem.jsonl", '{"topic": "a", "content": "b"}\n', '{"topic": "a", "content": "b"\n'),
    ("note.md", "---\nname: a\n---\n\nText\n", "---\nname: a\n\nText\n"),
    ("note.md", "---\nname: a\n---\n\nText\n\n---\n", "---\nname: a\n\nText\n\n---\n"),
]


def putting(path, text):
    def planner(plan):
        plan.put(str(path), text)
        return Receipt(action="updated")

    return planner


@pytest.mark.parametrize(("name", "sound", "broken"), FILES)
def test_no_commit_breaks_a_file(brain, home, name, sound, broken):
    path = write(home / "files" / name, sound)
    with pytest.raises(BadInput, match="unreadable"):
        brain.writer.run(putting(path, broken), {}, dry_run=True)
    edits = [Edit(str(home / "files/other.md"), None, "text\n"), Edit(str(path), sound, broken)]
    with pytest.raises(BadInput, match="unreadable"):
        commit.commit(brain.writer.journal, edits, "Break it", "user", {})
    assert snapshot(home / "files") == {path: sound.encode()} and not brain.history()


@pytest.mark.parametrize(("name", "sound", "broken"), FILES)
def test_a_broken_file_can_be_changed_and_mended_but_not_broken_again(brain, home, name, sound, broken):
    path = write(home / "files" / name, broken)
    brain.writer.run(putting(path, f"{broken}\n"), {})
    brain.writer.run(putting(path, sound), {})
    with pytest.raises(BadInput, match="unreadable"):
        brain.undo()
    assert path.read_text() == sound
