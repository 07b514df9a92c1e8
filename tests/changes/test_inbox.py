import pytest

from helpers import snapshot
from plainbrain import Brain

RULE = "Always ask the pangolin team before changing the billing schema"


@pytest.fixture
def proposal(brain):
    with Brain(brain.context.brain, brain.context.cwd, author="agent") as agent:
        agent.remember(RULE, kind="rule", scope="all")
    (waiting,) = brain.inbox()
    return waiting


@pytest.mark.parametrize("text", ["", "Always ask before changing any schema"])
def test_undo_puts_an_accepted_proposal_back_as_it_was(brain, proposal, home, text):
    before = snapshot(home)
    brain.accept(proposal.id, text=text)
    brain.undo(dry_run=True)
    assert brain.inbox() == []
    assert brain.undo().proposals == (proposal.id,)
    assert (brain.inbox(), snapshot(home)) == ([proposal], before)
    assert brain.accept(proposal.id).change and brain.inbox() == []


def test_undoing_the_undo_accepts_it_again(brain, proposal):
    brain.accept(proposal.id)
    redo = brain.undo(brain.undo().change)
    assert brain.inbox() == []
    brain.undo(redo.change)
    assert brain.inbox() == [proposal]


def test_a_purge_erases_the_proposal_kept_for_undo(brain, proposal, home):
    brain.forget(brain.accept(proposal.id).id, purge=True)
    assert not [path for path in home.rglob("*") if path.is_file() and b"pangolin" in path.read_bytes()]


def test_an_agents_archiving_of_a_rule_can_be_accepted(brain, repo):
    (id,) = Brain(author="agent").archive("format-with-ruff").proposals
    assert brain.accept(id).action == "archived"
    assert "ruff" not in (repo / "CLAUDE.md").read_text()
