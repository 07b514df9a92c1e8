"""What is approved is what was shown: previews, and the proposals in the inbox."""

import json
from itertools import count
from pathlib import Path

import pytest

from helpers import note, run, snapshot, write
from plainbrain import Brain
from plainbrain.changes.approval import NotAsShown
from plainbrain.changes.plan import Request
from plainbrain.core import folders
from plainbrain.errors import NotFound

LEAD = "Whenever you touch anything in the checkout, the basket, the invoices or the jobs that send out the receipts,"
FIRST, SECOND = f"{LEAD} always run the slow tests", f"{LEAD} never change the currency table"


def propose(text, scope="repo", **hints):
    with Brain(author="agent") as agent:
        return agent.remember(text, kind="rule", scope=scope, **hints)


def test_a_change_is_held_to_its_preview(brain, brain_dir, home):
    note(brain_dir, "a", "First"), note(brain_dir, "b", "Second", "Port 8081")
    trial = brain.merge("a", "b", dry_run=True)
    note(brain_dir, "b", "Second", "Port 9090")
    before = snapshot(home)
    with pytest.raises(NotAsShown), brain.approving(trial.digest):
        brain.merge("a", "b")
    assert snapshot(home) == before
    assert brain.merge("a", "b").change


@pytest.mark.parametrize("format", ["markdown", "jsonl", "obsidian"])
def test_the_time_of_day_and_other_lines_are_no_part_of_it(repo, format):
    seconds = count(1_790_000_000)
    brain = Brain(clock=lambda: next(seconds))
    brain.configure("format", format)
    port = brain.remember("Staging is on port 8081", kind="env-fact", scope="all")
    for name in (port.id, "format-with-ruff"):
        trial = brain.correct(name, "It is otherwise", dry_run=True)
        write(repo / "CLAUDE.md", (repo / "CLAUDE.md").read_text().replace("# Shop\n", "# Shop\n\nA shop.\n"))
        with brain.approving(trial.digest):
            assert brain.correct(name, "It is otherwise").change


def test_the_heading_above_a_line_is_part_of_it(brain, repo):
    trial = brain.correct("format-with-ruff", "Format with black", dry_run=True)
    write(repo / "CLAUDE.md", "# Shop\n\n## Never\n\n- Format with ruff.\n")
    with pytest.raises(NotAsShown), brain.approving(trial.digest):
        brain.correct("format-with-ruff", "Format with black")


def test_proposals_that_begin_alike_share_neither_id_nor_rejection(brain):
    (first,), (second,) = propose(FIRST).proposals, propose(SECOND).proposals
    assert {proposal.id for proposal in brain.inbox()} == {first, second} and first != second
    brain.reject(first)
    assert propose(FIRST, why="asked again", date="2025-01-01").action == "discarded"
    assert propose(FIRST, scope="all").action == "proposed"
    assert propose(SECOND).proposals == (second,)


def test_a_waiting_proposal_never_changes(brain):
    (id,) = propose(FIRST, why="it broke").proposals
    before = brain.inbox()
    assert propose(FIRST, why="another story").proposals == (id,)
    assert brain.inbox() == before


def test_a_question_that_is_asked_anew_gets_a_new_id_and_keeps_its_rejection(brain):
    def ask(*ids):
        return brain.writer.propose(Request("archive_notes", {"ids": ids}, "Archive notes", key="faded"))

    (old,), (new,) = ask("a"), ask("a", "b")
    assert [proposal.id for proposal in brain.inbox()] == [new] and ask("a", "b") == (new,)
    with pytest.raises(NotFound, match="replaced"):
        brain.accept(old)
    brain.reject(new)
    assert ask("c") == ()


def as_version_1(brain, text):
    """Store a proposal as version 1 did, and return its file."""
    (id,) = propose(text).proposals
    path = Path(brain.context.state, "inbox", f"{id}.json")
    fields = json.loads(path.read_text())
    path.unlink()
    del fields["subject"]
    fields |= {"version": 1, "id": folders.fingerprint(f"{brain.context.repo_key} {fields['summary']}")[:8]}
    return write(path.with_stem(fields["id"]), json.dumps(fields))


def test_a_proposal_of_version_1_still_waits_and_is_rejected_alone(brain):
    old = as_version_1(brain, FIRST).stem
    assert propose(FIRST).proposals == (old,)
    assert propose(SECOND).proposals != (old,)
    assert "slow tests" in brain.accept(old, dry_run=True).diff
    brain.reject(old)
    assert (propose(FIRST).action, propose(SECOND).action) == ("discarded", "proposed")


def test_a_rejection_of_version_1_still_holds(brain):
    path = as_version_1(brain, FIRST)
    path.rename(path.with_suffix(".rejected"))
    assert propose(FIRST).action == "discarded"


@pytest.mark.parametrize("looking", [["list"], ["diff", "ID"], ["accept", "ID", "--dry-run"]])
def test_accept_refuses_another_file_than_the_one_shown(repo, looking):
    (id,) = propose(FIRST).proposals
    assert "CLAUDE.md" in run("inbox", *(word.replace("ID", id) for word in looking)).stdout
    other = (repo / "CLAUDE.md").rename(repo / "AGENTS.md")
    run("inbox", "diff", id, env={"CLAUDE_CODE_CHILD_SESSION": "1"})
    assert "AGENTS.md" in run("inbox", "accept", "--all", "--yes", code=1).stderr
    assert "slow tests" not in other.read_text()
    run("inbox", "diff", id)
    run("inbox", "accept", id)
    assert "slow tests" in other.read_text()


@pytest.mark.parametrize("scope", ["repo", "all"])
def test_proposals_for_one_file_are_accepted_in_a_row(brain, repo, scope):
    write(repo / "CLAUDE.md", "# Shop\n")
    rules = ["Always squash commits", "Never skip the linter", "Always use pnpm"]
    trials = {id: brain.accept(id, dry_run=True) for rule in rules for id in propose(rule, scope).proposals}
    for id, trial in trials.items():
        with brain.approving(trial.digest):
            path = Path(brain.accept(id).path)
    assert all(rule in path.read_text() for rule in rules)


def test_accepting_all_copes_with_notes_that_want_one_name(brain):
    with Brain(author="agent") as agent:
        for text in (FIRST, SECOND):
            agent.remember(text, kind="gotcha", scope="all", priority="critical")
    run("inbox", "accept", "--all", "--dry-run")
    run("inbox", "accept", "--all", "--yes")
    assert len(brain.memories(priority="critical")) == 2


def test_amending_a_proposal_says_what_is_left_out(brain):
    source = brain.remember("Never run npm install", kind="correction", scope="repo").id
    claim = {"text": "Never run `npm install`", "kind": "rule", "scope": "repo"}
    (id,) = brain.writer.propose(Request("make_rule", {"claim": claim, "sources": [source], "guard": "npm install"}))
    assert brain.accept(id, dry_run=True).warnings == ()
    assert brain.accept(id, dry_run=True, text="Use pnpm").warnings == ("No guard is added for `npm install`.",)
    assert "stay in force" in brain.accept(id, dry_run=True, destination="rules").warnings[-1]
