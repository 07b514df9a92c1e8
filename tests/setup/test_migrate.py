import json
from pathlib import Path

import pytest

from helpers import git, note, run, snapshot, write
from plainbrain.brain import Brain
from plainbrain.core.state.usage import Usage
from plainbrain.errors import BadInput, Conflict
from plainbrain.setup import migrate


@pytest.fixture
def filled(brain, brain_dir):
    brain.remember("Staging runs on port 8081", kind="env-fact", scope="all", name="port", tags=["ops"])
    brain.correct("port", "Staging runs on port 9090", name="new-port")
    brain.remember("The cart is cached for an hour", kind="gotcha", scope="repo", destination="project", name="cart")
    header = "name: Small commits\r\ndescription: One change: no more\r\nmetadata: \r\n  type: feedback\r\n  mood: calm"
    write(brain_dir / "feedback_small.md", f"---\r\n{header}\r\n---\r\nSee [[new-port]]. <private>hush</private>\r\n")
    note(brain_dir, "review", "Review is quick", "Since [[Small commits]], but not `[[Small commits]]`.")
    write(brain_dir / "bare.md", "No front matter, and 日本語.")
    brain.repair_indexes()
    with open(brain_dir / "INDEX.md", "a") as file:
        file.write("- The office opens at nine\n")
    brain.show("new-port")
    return brain


def said(brain):
    return sorted((m.name, m.description, m.type, m.status, m.scope, m.tags) for m in brain.memories(inactive=True))


def test_to_one_file_and_back(filled, set_up, home, brain_dir):
    before, files = said(filled), snapshot(home)
    brain = set_up(format="jsonl")
    assert said(brain) == before and "6 notes" in set_up.receipt.reason
    assert {path.name for path in brain_dir.rglob("*.md")} <= {
        "INDEX.md",
        "MEMORY.md",
        "PRIME.md",
        "MEMORY_BUILD_PLAN.md",
        "MEMORY_EXAMPLES.md",
    }
    assert "<private>hush</private>" in (brain_dir / "mem.jsonl").read_text()
    assert list(Usage(brain.context).counts()) == ["brain/mem.jsonl#new-port"]
    assert [tie.memory.name for tie in brain.related("port") if tie.kind == "superseded-by"] == ["new-port"]
    assert not brain.lint().errors
    brain = set_up(format="markdown")
    assert said(brain) == before and not (brain_dir / "mem.jsonl").exists() and not brain.lint().errors
    assert "mood: calm" in (text := (brain_dir / "feedback_small.md").read_text()) and "plainbrain" not in text
    brain.undo()
    brain.undo()
    assert snapshot(home) == files


def test_into_a_vault(filled, set_up, home, brain_dir):
    vault = write(home / "vault/.obsidian/app.json", "{}").parents[1]
    before, files = said(filled), snapshot(home)
    brain = set_up(format="obsidian", vault=str(vault))
    assert said(brain) == before and not brain_dir.exists()
    assert b"\r\ntype: feedback\r\nmood: calm\r\n---" in (vault / "memory/feedback_small.md").read_bytes()
    assert "[[feedback_small|Small commits]], but not `[[Small commits]]`" in (vault / "memory/review.md").read_text()
    assert list(Usage(brain.context).counts()) == ["brain/new-port.md"]
    assert Path(brain.route("Tax is rounded last", kind="gotcha", scope="repo").path).is_relative_to(vault)
    brain.undo()
    assert snapshot(home) == files and said(Brain()) == before


def test_a_move_overwrites_nothing_and_follows_no_link(filled, set_up, home, brain_dir):
    clash = write(home / "vault/memory/review.md", "Mine")
    (brain_dir / "linked.md").symlink_to(outside := note(home / "elsewhere", "linked", "Kept elsewhere"))
    files = snapshot(home)
    with pytest.raises(BadInput, match="already exists"):
        set_up(format="obsidian", vault="~/vault")
    assert snapshot(home) == files
    clash.unlink()
    set_up(format="obsidian", vault="~/vault")
    assert outside.read_bytes() == files[outside] and "stay in" in set_up.receipt.warnings[0]


def test_a_conversion_that_loses_something_is_refused(filled, set_up, home, monkeypatch):
    files = snapshot(home)
    monkeypatch.setattr(migrate, "CARRIED", ("type",))
    with pytest.raises(Conflict, match="would not read the same"):
        set_up(format="jsonl")
    assert snapshot(home) == files


def test_a_new_structure_labels_the_old_notes(filled, set_up):
    assert [m.name for m in set_up(structure="spatial").memories(category="deployment", topic="staging")] == [
        "new-port"
    ]


def test_a_change_of_backend_carries_what_only_the_old_one_held(filled, home, tmp_path):
    def choose(code=0, **given):
        return run("setup", "--answers", "-", stdin=json.dumps({"retrieval": "keyword", **given}), code=code)

    git(tmp_path, "init", "-q", "--bare", "store.git")
    choose(backend="git", url=str(tmp_path / "store.git"))
    with Brain(home / "laptop") as laptop:
        laptop.remember("The zebra printer needs PCL", kind="env-fact", scope="all")
        laptop.remotes.sync()
    assert (home / "laptop/review.md").exists() and not (home / "laptop/MEMORY_BUILD_PLAN.md").exists()
    assert "finds no difference" in " ".join(choose(format="database", backend="sqlite").stdout.split())
    assert Brain().remotes.recall("home", "zebra")
    Brain().undo()
    assert [remote.kind for remote in Brain().remotes.state()] == ["git"]
    assert "!! backend" in choose(backend="sqlite", url=f"sqlite://{tmp_path}/missing/x.db", code=1).stdout
