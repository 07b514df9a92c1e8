"""The core's verbs with `format = "jsonl"`."""

import json

import pytest

from helpers import hook, make_repo, note, snapshot, write
from plainbrain.brain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.core import limits
from plainbrain.errors import BadInput
from plainbrain.filing import forms, notes

GLOBAL = {"kind": "env-fact", "scope": "all", "asked": True}
PORT = "The staging proxy listens on port 8081"


@pytest.fixture
def file(brain, brain_dir):
    brain.configure("format", "jsonl")
    return brain_dir / "mem.jsonl"


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def apply(brain, change):
    def planner(plan):
        change(plan)
        return Receipt(action="updated")

    brain.writer.run(planner, {})


def test_remember_repeat_recall_and_undo(brain, file):
    saved = brain.remember(PORT, **GLOBAL)
    first = file.read_bytes()
    again = brain.remember(PORT, **GLOBAL, priority="high", tags=["proxy"])
    assert (saved.action, again.action, again.id) == ("created", "updated", saved.id)
    (hit,) = brain.recall("staging proxy")
    assert (hit.description, hit.priority, hit.tags) == (PORT, "high", ("proxy",)) and "stated again" in hit.body
    assert brain.show(saved.name).id == brain.show(hit.key).id == saved.id
    assert list(file.parent.iterdir()) == [file]
    brain.undo()
    assert file.read_bytes() == first
    brain.undo()
    assert not file.exists()


def test_a_record_keeps_all_that_a_note_does(brain, file):
    metadata = {"type": "user", "kind": "personal", "tags": ["a"], "category": "own", "source": "log", "seen": "2"}
    for format in ("jsonl", "markdown"):
        brain.configure("format", format)
        apply(brain, lambda plan: notes.add_note(plan, plan.context.brain, "one", "Short", "Long [[two]]", metadata))
    (record,), (plain,) = brain.memories(form="record"), brain.memories(form="note")
    for key in ("name", "description", "body", "type", "tags", "category", "source", "created", "links"):
        assert getattr(record, key) == getattr(plain, key)
    assert {**record.fields, "node_type": "memory"} == plain.fields


def test_a_repos_record_holds_only_there(brain, file, home):
    saved = brain.remember(PORT, kind="repo-fact", scope="repo", destination="project")
    brain.correct(saved.id, PORT.replace("8081", "9090"))
    assert [row["project"] for row in rows(file)] == [brain.context.repo_key] * 2
    assert [hit.scope for hit in brain.recall("staging proxy")] == ["repo"]
    namesake = Brain(cwd=make_repo(home / "play" / "shop"))
    assert not namesake.recall("staging proxy") and namesake.recall("staging proxy", all_repos=True)


def test_a_repos_record_that_holds_everywhere_moves_up(brain, file):
    brain.remember(PORT, kind="repo-fact", scope="repo", destination="project")
    assert brain.remember(PORT, **GLOBAL).action == "superseded"
    assert [hit.scope for hit in brain.recall("staging proxy")] == ["global"]


def test_a_second_correction_is_proposed_as_a_rule(brain, file):
    for _ in range(2):
        done = brain.remember("Do not squash release commits", kind="correction", scope="all")
    assert done.proposals


def test_correct_forget_and_restore(brain, file):
    old = brain.remember(PORT, **GLOBAL, priority="high")
    new = brain.correct(old.name, PORT.replace("8081", "9090"))
    before, after = rows(file)
    assert (before["status"], before["superseded_by"], after["supersedes"]) == ("corrected", after["id"], before["id"])
    assert after["priority"] == "high"
    brain.forget(new.id, "staging is gone")
    assert not brain.recall("staging proxy") and len(brain.recall("staging proxy", inactive=True)) == 2
    apply(brain, lambda plan: forms.RECORD.restore(plan, brain.show(new.id)))
    restored = rows(file)[1]
    assert "staging is gone" in restored.pop("restored") and restored == after


def test_merge_and_export(brain, file, home):
    keep = brain.remember(PORT, **GLOBAL, public=True)
    brain.merge(keep.id, brain.remember("Its certificate is self-signed", **GLOBAL).id, widen=True)
    brain.remember("The printer is on the third floor", **GLOBAL)
    assert "self-signed" in brain.show(keep.id).body and rows(file)[1]["superseded_by"] == rows(file)[0]["id"]
    (copy,) = brain.export(home / "out").also
    assert "self-signed" in copy.text
    assert [memory.description for memory in Brain(home / "out", home).memories()] == [PORT]


def test_the_briefing_lists_records_and_the_index_needs_no_repair(brain, file):
    brain.remember(PORT, **GLOBAL)
    brain.repair_indexes()
    assert not brain.repair_indexes().paths
    assert PORT in hook("SessionStart", source="startup")


def test_a_purge_leaves_no_trace(brain, file, home):
    brain.remember("The printer is on the third floor", **GLOBAL)
    saved = brain.remember('Café "zanzibar" is the door phrase', **GLOBAL, name="door")
    brain.remember(PORT, **GLOBAL)
    brain.forget(saved.id, purge=True)
    assert len(rows(file)) == 2
    assert not [path for path in home.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()]


def test_the_archive_and_an_old_notes_successor_go_in_the_file(brain, file, brain_dir):
    note(brain_dir, "port", PORT)
    brain.correct("port", "The staging proxy is on 9090")
    brain.forget(brain.memories(form="rule")[0].id, "we use black")
    assert [(row.get("status"), row["project"]) for row in rows(file)] == [
        (None, "global"),
        ("withdrawn", brain.context.repo_key),
    ]


def test_other_bytes_of_a_users_file_stay(brain, file):
    own = '{"content":"Tea <private>at four", "n":1.50,"topic":"tea","updated":"2020-01-01"}'
    write(file, f"\ufeffnot json\r\n{own}\r\n\r\n{{broken")
    before = file.read_bytes()
    brain.remember(PORT, **GLOBAL)
    assert file.read_bytes().startswith(before + b"\r\n{") and file.read_bytes().endswith(b"}\r\n")
    key = brain.show("tea").key
    brain.forget("tea", "no more")
    assert file.read_bytes().startswith(before.partition(b"2020")[0]) and brain.show(key).status == "withdrawn"
    brain.undo()
    brain.undo()
    assert file.read_bytes() == before


def test_another_programs_file_is_left_alone(brain, file):
    write(file, '{"role":"user","content":"staging proxy"}\n')
    with pytest.raises(BadInput, match="another program"):
        brain.remember(PORT, **GLOBAL)
    assert not brain.recall("staging proxy")


def test_a_full_file_takes_no_new_record_but_can_still_be_changed(brain, file, monkeypatch):
    saved = brain.remember(PORT, **GLOBAL)
    monkeypatch.setattr(limits, "RECORDS_BYTES", file.stat().st_size + 200)
    before = snapshot(file.parent)
    with pytest.raises(BadInput, match="is full"):
        brain.remember("The printer is on the third floor", **GLOBAL)
    assert snapshot(file.parent) == before
    assert brain.forget(saved.id, "gone").action == "withdrawn"
