"""What was said while we were off stays out of the archive and the inbox once we are on again."""

import json
import shutil
import time
from datetime import UTC, datetime

import pytest

import talk
from helpers import git, hook, make_repo, write
from plainbrain.brain import Brain
from plainbrain.capture.cue_inbox import offer
from plainbrain.core import config, folders
from plainbrain.core.state import jobs
from plainbrain.episodes import off_periods

RULE = "From now on, always use zanzibar for installs in this repo."


@pytest.fixture
def say(repo, home, monkeypatch):
    """Add a prompt to a transcript, as Claude Code does."""
    monkeypatch.setattr(jobs, "wake", lambda context: None)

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
    assert offer(brain.context, [path.parent]) == []


def test_brain_off_counts_without_hooks_and_only_in_its_repo(say, brain, home):
    say("before")
    brain.configure("enabled", False, repo=True)
    path = say(RULE)
    say("elsewhere", "s2", make_repo(home / "other"))
    brain.configure("enabled", True, repo=True)
    say("after")
    assert archived(brain, home) == ["after", "before", "elsewhere"]
    assert offer(brain.context, [path]) == []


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
    assert offer(brain.context, [path]) == []
    say(RULE.replace("zanzibar", "pnpm"))
    assert len(offer(brain.context, [path])) == 1


def prompt(text, session="s1"):
    path = talk.said(text, session)
    hook("UserPromptSubmit", session, prompt=text, transcript_path=str(path))


def delete_state():
    for folder in (folders.state_dir(), folders.cache_dir()):
        shutil.rmtree(folder, ignore_errors=True)
    return Brain()


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize(("key", "off"), [("enabled", False), ("episodes", False), ("capture", "manual")])
def test_what_was_said_under_any_switch_stays_out_though_the_state_is_deleted(say, brain, key, off, by_hand):
    def switch(value):
        if by_hand:
            write(config.config_path(), "" if value is None else f"{key} = {json.dumps(value)}\n")
        else:
            brain.configure(key, value)

    prompt("before")
    switch(off)
    prompt(RULE)
    switch(None)
    prompt("after")
    talk.fork("s1", "resumed")
    brain = delete_state()
    assert talk.archived(brain) == ["before", *[RULE] * (key == "capture"), "after"]
    assert offer(brain.context, [talk.transcript().parent]) == []


def test_a_copy_is_known_though_no_hook_saw_it_made_and_its_parent_is_never_imported(say, brain, monkeypatch):
    monkeypatch.setenv("BRAIN_OFF", "1")
    prompt(RULE)
    monkeypatch.delenv("BRAIN_OFF")
    talk.fork("s1", "copy")
    brain.ingest(talk.said("after", "copy"))
    talk.transcript().unlink()
    assert talk.archived(delete_state()) == ["after"]


def test_it_holds_through_a_changed_origin(say, repo):
    git(repo, "remote", "add", "origin", "https://example.test/old/shop.git")
    Brain().configure("episodes", False, repo=True)
    say(RULE)
    git(repo, "remote", "set-url", "origin", "https://example.test/new/shop.git")
    say("still off")
    Brain().configure("episodes", True, repo=True)
    say("after")
    assert talk.archived(delete_state()) == ["after"]


@pytest.mark.parametrize(("off_at", "on_at"), [(400, 0), (0, 400), (0, -400)])
def test_a_clock_that_jumps_while_it_is_off_neither_leaks_nor_keeps_it_off(say, brain, monkeypatch, off_at, on_at):
    real = time.time

    def switch(value, days):
        monkeypatch.setattr(time, "time", lambda: real() + days * 86400)
        monkeypatch.setattr(off_periods, "_config_time", time.time)
        brain.configure("episodes", value)

    switch(False, off_at)
    talk.said(RULE)
    switch(True, on_at)
    switch(True, 0)
    # Once the clock has been put back, all that is known is that it was off for up to a day.
    talk.said("after", days=2 if on_at < 0 else 0)
    assert talk.archived(brain) == ["after"]


def test_the_records_of_version_1_are_taken_over(say, brain):
    def recorded(name, **fields):
        folders.append_json(f"{folders.state_dir()}/off/{name}.jsonl", {"version": 1, "time": time.time(), **fields})

    say("before")
    recorded("settings", default=False, repos={})
    say(RULE)
    recorded("settings", default=True, repos={})
    recorded(f"sessions/{folders.fingerprint('s2')}", off=True)
    say("off for one run", "s2")
    say("after")
    hook("SessionStart", "s3", source="startup")
    assert talk.archived(delete_state()) == ["before", "after"]


def test_a_switch_that_version_1_did_not_record_counts_as_off_since_the_installation(say, brain):
    say("before")
    folders.write_json(f"{brain.context.state}/installed.json", {"version": 1, "time": time.time()})
    say(RULE)
    write(config.config_path(), "episodes = false\n")
    brain.configure("episodes", True)
    assert talk.archived(brain) == ["before"]
