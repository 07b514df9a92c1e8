import re

import pytest

from helpers import note, snapshot, write
from plainbrain.brain import Brain
from plainbrain.changes.plan import Request
from plainbrain.errors import BadInput, Conflict, NeedsUser

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def edit(brain, name, old, new):
    draft = brain.draft(name)
    assert old in draft.text
    return brain.edit(draft.id, draft.text.replace(old, new).replace("\n", "\r\n"), draft.version)


@pytest.mark.parametrize("text", ["One\nTwo\n", "\ufeffOne\r\nTwo\r\n", "One\nTwo", "One\r\nTwo\n\n\n"])
def test_only_the_changed_line_changes(brain, brain_dir, text):
    path = write(brain_dir / "plain.md", text)
    assert edit(brain, "plain", "Two", "Two").action == "unchanged"
    edit(brain, "plain", "Two", "Three")
    assert path.read_bytes() == text.replace("Two", "Three").encode()
    brain.undo()
    assert path.read_bytes() == text.encode()


def test_a_changed_file_is_refused_with_what_it_holds(brain, brain_dir):
    note(brain_dir, "port", "On 8081")
    draft = brain.draft("port")
    path = note(brain_dir, "port", "On 8082")
    with pytest.raises(Conflict) as refusal:
        brain.edit(draft.id, "mine", draft.version)
    assert "On 8082" in refusal.value.current.text and "On 8082" in path.read_text()


def test_hidden_text_survives_an_edit_and_no_new_secret_is_stored(brain, brain_dir):
    body = f"Use {TOKEN}.\nBefore <private>one\ntwo\nthree</private> after\nThe end."
    path = note(brain_dir, "deploy", "Deploying", body)
    assert TOKEN not in brain.draft("deploy").text
    other = TOKEN.replace("a1", "z9")
    assert edit(brain, "deploy", "The end.", f"Or {other}.").rotate
    assert body.removesuffix("The end.") in path.read_text() and other not in path.read_text()
    before = path.read_text()
    for old, new in (("Before", "Earlier"), ("Before \n", "Before \ninside\n"), (" after", "")):
        with pytest.raises(BadInput, match="hidden"):
            edit(brain, "deploy", old, new)
    with pytest.raises(BadInput, match="hidden secret"):
        edit(brain, "deploy", "Use [redacted", "Ask for [redacted")
    assert path.read_text() == before
    edit(brain, "deploy", re.search(r"\[redacted [^]]*\]", brain.draft("deploy").text)[0], "the vault")
    assert TOKEN not in path.read_text()


def test_an_entry_keeps_its_old_id_and_a_note_its_index_line(brain, repo, brain_dir):
    (rule,) = brain.memories(form="rule")
    edit(brain, rule.id, "ruff", "black")
    assert (repo / "CLAUDE.md").read_text() == "# Shop\n\n## Conventions\n\n- Format with black.\n"
    assert brain.show(rule.id).body == "Format with black."
    saved = brain.remember("Staging is on port 8081.", kind="env-fact", scope="all")
    edit(brain, saved.id, "8081", "9090")
    assert "Staging is on port 9090" in (brain_dir / "INDEX.md").read_text()


def test_a_record_is_edited_in_its_line(brain, brain_dir):
    brain.configure("format", "jsonl")
    saved = brain.remember("Staging is on port 8081.", kind="env-fact", scope="all")
    edit(brain, saved.id, "8081", "9090")
    assert "9090" in brain.show(saved.id).body and "8081" not in brain.show(saved.id).description


def test_what_cannot_be_saved_changes_nothing(brain, brain_dir, home):
    note(brain_dir, "port", "On 8081")
    brain.project.init(pointer=False)
    draft, before = brain.draft("port"), snapshot(home)
    for text in ("", " \n", "a\0b", "x" * 300_000, "---\nname: port\n---\n"):
        with pytest.raises(BadInput):
            brain.edit(draft.id, text, draft.version)
    with pytest.raises(BadInput, match="only added to"):
        brain.draft("C-001")
    with pytest.raises(NeedsUser):
        Brain(author="agent").edit(draft.id, "new", draft.version)
    assert snapshot(home) == before


@pytest.mark.parametrize("destination", ["rules", "instructions", "brain", "project", "status", "todo"])
def test_a_proposal_goes_where_it_is_sent_in_the_words_given(brain, destination):
    (id,) = Brain(author="agent").remember("Always use npm.", kind="rule", scope="repo").proposals
    args = {"text": "We use tabs.", "kind": "convention", "scope": "repo", "date": "2026-01-02"}
    (cue,) = brain.writer.propose(Request("save_cue", args, "Save it"))
    for proposal, text in ((id, f"Always use pnpm with {TOKEN}."), (cue, "Indent with spaces.")):
        receipt = brain.accept(proposal, text=text, destination=destination)
        assert receipt.destination == destination and text[:15] in receipt.text and TOKEN not in receipt.text
    assert not brain.inbox()


def test_a_reworded_rule_drops_a_guard_that_it_no_longer_states(brain):
    claim = {"text": "Never run npm install.", "kind": "rule", "scope": "all", "why": "came up twice"}
    (id,) = brain.writer.propose(Request("make_rule", {"claim": claim, "sources": [], "guard": "npm install"}, "Rule"))
    assert "guards.json" in brain.accept(id, dry_run=True).diff
    assert "guards.json" not in brain.accept(id, dry_run=True, text="Prefer pnpm.").diff
    (other,) = brain.writer.propose(Request("archive_notes", {"ids": []}, "Archive"))
    with pytest.raises(BadInput):
        brain.accept(other, text="Something else")
