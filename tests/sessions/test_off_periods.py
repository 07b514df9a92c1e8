"""What was said while we were off stays out of the archive and the inbox once we are on again."""

import json
import time
from datetime import UTC, datetime

import pytest

from helpers import hook, make_repo, write
from plainbrain import config
from plainbrain.brain import Brain
from plainbrain.sessions import spool
from plainbrain.sessions.cue_inbox import offer

RULE = "From now on, always use zanzibar for installs in this repo."


@pytest.fixture
def say(repo, home, monkeypatch):
    """Add a prompt to a transcript, as Claude Code does."""
    monkeypatch.setattr(spool, "wake", lambda places: None)

    def say(text, session="s1", cwd=repo):
        time.sleep(0.02)  # a file's time is only as exact as the kernel's tick
        record = {"type": "user", "uuid": text, "sessionId": session, "cwd": str(cwd), "message": {"content": text}}
        path = home / "transcripts" / f"{session}.jsonl"
        line = json.dumps({**record, "timestamp": datetime.now(UTC).isoformat()})
        write(path, f"{path.read_text() if path.exists() else ''}{line}\n")
        time.sleep(0.02)
        return path

    return say


def archived(brain, home):
    brain.ingest(home / "transcripts")
    return sorted(turn.text for turn in brain.episodes.turns(all_repos=True))


def test_run_with_the_variable_set_is_left_out_of_its_session_and_of_a_fork(say, brain, home, monkeypatch):
    hook("SessionStart", source="startup")
    say("before")
    hook("SessionEnd")
    monkeypatch.setenv("BRAIN_OFF", "1")
    path = say(RULE)  # the host may write a prompt before any hook runs
    hook("SessionStart", source="resume")
    say("another session", "s2")
    monkeypatch.delenv("BRAIN_OFF")
    write(path.with_name("s3.jsonl"), path.read_text().replace('"s1"', '"s3"'))
    hook("SessionStart", "s3", source="fork")
    say("forked", "s3")
    hook("SessionStart", source="resume")
    say("after")
    assert archived(brain, home) == ["after", "another session", "before", "forked"]
    assert offer(brain.places, [path.parent]) == []


def test_brain_off_counts_without_hooks_and_only_in_its_repo(say, brain, home):
    say("before")
    brain.configure("enabled", False, repo=True)
    path = say(RULE)
    say("elsewhere", "s2", make_repo(home / "other"))
    brain.configure("enabled", True, repo=True)
    say("after")
    assert archived(brain, home) == ["after", "before", "elsewhere"]
    assert offer(brain.places, [path]) == []


def test_repo_that_is_on_while_all_others_are_off(say, home):
    other = make_repo(home / "other")
    write(config.config_path(), "enabled = false\n")
    (brain := Brain()).configure("enabled", True, repo=True)
    say("here")
    say("elsewhere", "s2", other)
    brain.configure("enabled", True)
    assert archived(brain, home) == ["here"]


def test_purged_turn_is_not_offered(say, brain):
    brain.ingest(path := say(RULE))
    brain.episodes.purge(containing="zanzibar")
    assert offer(brain.places, [path]) == []
    say(RULE.replace("zanzibar", "pnpm"))
    assert len(offer(brain.places, [path])) == 1
