import json

import pytest

from helpers import write
from plainbrain.brain import Brain
from plainbrain.capture import observations
from plainbrain.changes.plan import Request
from plainbrain.errors import Unreadable
from plainbrain.upkeep import backup


def test_a_new_machine_gets_uses_and_the_inbox_and_is_told_of_the_rest(repo, home, tmp_path, monkeypatch):
    (home / ".claude").mkdir()
    brain, file = Brain(), tmp_path / "all.jsonl"
    saved = brain.mem.save("queue: Jobs go through Redis streams", project=True)
    brain.show(saved.id)
    brain.learning.learn("Slip", "Haste", "Pin the image")
    brain.learning.guards.add("Use pnpm", command="npm install")
    (waiting,) = Brain(author="agent").learning.guards.add("No force", command="git push -f").proposals
    refused = Request("compact_index", {}, "Refused")
    brain.reject(*brain.writer.propose(refused))
    brain.writer.propose(Request("compact_index", {"path": str(home / "gone.md")}, "Compact gone.md"))

    told = " ".join(brain.remotes.export_all(file).warnings)
    assert "lessons.md" in told and "guards.json" in told and "CLAUDE.md" not in told

    monkeypatch.setenv("HOME", str(tmp_path / "new"))
    new = Brain()
    new.remotes.import_all(file, dry_run=True)
    assert not new.inbox()
    for _ in range(2):
        assert "Compact gone.md" in " ".join(new.remotes.import_all(file).warnings)
    (queue,) = (each for each in new.upkeep.tiers() if each.name == "queue")
    assert queue.uses == 1 and queue.id != saved.id
    assert [each.id for each in new.inbox()] == [waiting]
    assert new.writer.inbox.was_rejected(refused)
    new.accept(waiting)
    assert new.learning.guards.check("git push -f")


@pytest.mark.parametrize(
    "state", ["[1]", '{"uses": {"a": [1, NaN]}}', '{"uses": {"a": 1}}', '{"rejected": ["../x"]}', '{"proposals": [{}]}']
)
def test_damaged_state_is_refused(state):
    with pytest.raises(Unreadable, match="damaged"):
        backup.read_state("all.jsonl", json.loads(state))


def test_a_changed_instruction_file_and_observations_are_named(brain, repo):
    assert backup.left_out(brain.context) == []
    write(repo / "CLAUDE.md", "- Keep prices in cents.\n")
    assert "CLAUDE.md" in backup.left_out(brain.context)[0]
    observations.add(brain.context, "s1", "Round prices with bankers rounding")
    assert "observations" in backup.left_out(brain.context)[1]
