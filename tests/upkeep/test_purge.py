"""A purge erases all of its own and nothing else, and lists both first."""

import json
import shutil

import pytest

from helpers import hook, make_repo, note, run, write
from plainbrain.brain import Brain
from plainbrain.capture import cue_store, observations
from plainbrain.capture.cue_inbox import offer
from plainbrain.core import folders
from plainbrain.core.state import jobs
from plainbrain.core.state.session_log import SessionLog
from plainbrain.episodes.phrases import MARKER, Phrases
from plainbrain.errors import Conflict
from plainbrain.upkeep.purge import purging
from talk import archived, fork, holders, said, transcript

FACT = "We are acquiring Zorblax Ltd in the spring"
HERE = {"kind": "repo-fact", "scope": "repo"}


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr(jobs, "wake", lambda context: None)


@pytest.mark.parametrize(
    ("phrase", "text", "left"),
    [
        ("Use port 80 for it", "So: use **port**\n80, for it!", "So: _!"),
        ("Staging is on port 80", "staging is on port 8081", "staging is on port 8081"),
        ("Straße İzmir ist zu", "die STRASSE İzmir ist zu.", "die _."),
        ("我们下周收购公司", "请记住我们下周收购公司吧", "请记住_吧"),
        ("one " * 30, f"Note: {'one ' * 17}one...", "Note: _..."),
        (f"{'one ' * 20}two", f"{'one ' * 20}six", f"{'one ' * 20}six"),
    ],
)
def test_words_are_found_however_they_are_written(phrase, text, left):
    assert Phrases([phrase]).cut_from(text) == left.replace("_", MARKER)


def test_only_its_words_leave_a_turn_and_no_import_brings_them_back(brain):
    said("Remember that we are acquiring Zorblax Ltd in the spring. Roll back by snapshot 42.")
    archived(brain)
    said(f"Unread so far: {FACT.upper()}", "s2")
    done = brain.forget(brain.remember(FACT, **HERE).id, purge=True)
    assert any("snapshot 42" in line for line in done.erases)
    expected = [f"Remember that {MARKER}. Roll back by snapshot 42.", f"Unread so far: {MARKER}"]
    fork("s1", "s3")
    assert archived(brain) == expected
    assert offer(brain.context, [transcript().parent]) == []
    shutil.rmtree(folders.state_dir())
    shutil.rmtree(folders.cache_dir())
    assert sorted(archived(Brain())) == expected
    assert holders("zorblax") == []
    said(f"It is public: {FACT}", "s4", days=2)
    assert f"It is public: {FACT}" in archived(Brain())


def test_the_turn_that_it_came_from_loses_the_words_though_it_was_saved_in_others(repo):
    said("Remember that we're acquiring Zorblax Ltd in the spring, so hold the invoices")
    said("The audit is in the spring")
    brain = Brain(session="s1")
    archived(brain)
    assert offer(brain.context, [transcript()])
    brain.forget(brain.remember(FACT, **HERE).id, purge=True)
    assert archived(brain) == [
        f"Remember that we're {MARKER} the spring, so hold the invoices",
        "The audit is in the spring",
    ]
    assert holders("zorblax") == []


@pytest.mark.parametrize("scope", ["repo", "all"])
def test_another_repo_keeps_its_turns_notes_and_history(brain, repo, home, monkeypatch, scope):
    monkeypatch.chdir(make_repo(home / "other", origin="https://example.test/other.git"))
    said(turn := "Dump, then restore. Run the tests first, then tag.")
    other = Brain()
    archived(other)
    theirs = other.remember("Run the tests first", **HERE)
    monkeypatch.chdir(repo)
    said(turn, "s2")
    ours = brain.remember("Run the tests first", kind="env-fact", scope=scope)
    stays = "\n".join(brain.forget(ours.id, purge=True).stays)
    assert "1 turn of other repos" in stays and theirs.path in stays
    assert archived(brain) == [turn, f"Dump, then restore. {MARKER}, then tag."]
    assert "Run the tests first" in other.undo(theirs.change).reason


@pytest.mark.parametrize("form", ["note", "rule", "record", "ledger"])
def test_earlier_versions_go_too(repo, form):
    if form == "ledger":
        run("project", "init", "--yes")
    run("config", "set", "format", "jsonl" if form == "record" else "markdown")
    brain = Brain()
    hints = {"kind": {"rule": "rule", "ledger": "decision"}.get(form, "repo-fact"), "scope": "repo"}
    saved = brain.remember("Never mention Wibblefrotz before March", **hints)
    assert brain.find(saved.id).form == form
    bystander = brain.remember("Never deploy on a Friday", **hints)
    brain.forget(bystander.id, "we do")
    for month in ("April", "May"):
        saved = brain.correct(saved.id, f"Never mention Wibblefrotz before {month}")
    listed = brain.forget(saved.id, purge=True, dry_run=True).erases
    assert all(month in "".join(listed) for month in ("March", "April", "May"))
    assert brain.forget(saved.id, purge=True).erases == listed
    assert holders("wibblefrotz") == []
    assert any("Friday" in memory.body for memory in brain.memories(inactive=True))


def test_what_was_merged_into_it_goes_and_what_it_was_merged_into_is_named(brain):
    kept = brain.remember(FACT, **HERE)
    price = brain.remember("The price for Zorblax is nine million", **HERE)
    brain.merge(kept.id, price.id)
    assert f"{kept.path} holds the same words." in brain.forget(price.name, purge=True, dry_run=True).stays
    brain.forget(kept.id, purge=True)
    assert holders("zorblax") == []


@pytest.mark.parametrize("kind", ["repo-fact", "rule", "idea"])
def test_other_changes_to_its_files_can_still_be_undone(brain, kind):
    texts = ["Carts last a week", FACT, "Invoices are sent monthly", f"{FACT[:26]}ian tea sets for the office"]
    first, secret, later, alike = (brain.remember(text, kind=kind, scope="repo") for text in texts)
    brain.forget(secret.id, purge=True)
    assert holders("zorblax ltd") == holders("zorblax-ltd") == []
    for change in (alike, later):
        brain.undo(change.change)
    found = " ".join(memory.body for memory in brain.memories())
    assert [text in found for text in texts] == [True, False, False, False]
    assert brain.undo(first.change).action == "undone"


def test_session_records_lose_only_its_words_and_its_name(brain):
    saved, other = (brain.remember(text, **HERE) for text in (FACT, "Carts last a week"))
    hook("SessionStart", source="startup")
    log = SessionLog(brain.context, "s1")
    log.add("shown", moment="prompt", agent="", ids=[saved.id, other.id], tokens=9)
    log.add("wrote", id=saved.id, name=saved.name, told=True)
    for text in (FACT, "Use pnpm"):
        cue_store.hold(brain.context, cue_store.new(brain.context, "decision", "repo", text, False, "s1"))
    observations.add(brain.context, "s1", f"{FACT}, and the build is slow")
    sessions = Brain(session="s1").sessions
    for closing in (True, False):
        sessions.start("Paperwork")
        sessions.note(FACT)
        sessions.note("This one stays")
        if closing:
            sessions.close("paused")
    brain.forget(saved.id, purge=True)
    assert holders("zorblax") == []
    assert SessionLog(brain.context, "s1").of("shown")[-1]["ids"] == [other.id]
    assert [cue.text for cue in cue_store.read(brain.context)] == ["Use pnpm"]
    assert observations.read(brain.context)[0].text == f"{MARKER}, and the build is slow"
    assert sessions.status()[0].notes == sessions.context().handovers[0].notes == [MARKER, "This one stays"]


def test_what_is_confirmed_is_what_is_erased(brain):
    saved = brain.remember(FACT, **HERE)
    trial = brain.forget(saved.id, purge=True, dry_run=True)
    said(FACT)
    archived(brain)
    with pytest.raises(Conflict), brain.writer.approving(trial.digest):
        brain.forget(saved.id, purge=True)
    assert archived(brain) == [FACT] and brain.history()[0].undoable
    with brain.writer.approving(brain.forget(saved.id, purge=True, dry_run=True).digest):
        brain.forget(saved.id, purge=True)
    assert holders("zorblax") == []


def test_a_purge_that_was_cut_short_can_be_run_again(brain, monkeypatch):
    said(FACT)
    archived(brain)
    saved = brain.remember(FACT, **HERE)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(purging.Usage, "erase", lambda *_: 1 / 0)
        brain.forget(saved.id, purge=True)
    brain.forget(saved.id, purge=True)
    assert holders("zorblax") == []


def test_the_list_for_sync_leaves_the_state_folder_and_outlasts_it(brain, brain_dir):
    write(f"{brain.context.state}/tombstones.jsonl", '{"version": 1, "id": "0123"}\n')
    note(brain_dir, "deal", FACT)
    brain.forget("deal", purge=True)
    shutil.rmtree(folders.state_dir())
    ids = [each["id"] for each in folders.read_json_lines(purging.tombstones_path(brain.context.state))]
    assert ids == ["0123", folders.fingerprint("brain/deal.md")]


class TestConversations:
    def test_it_lists_what_goes_and_what_stays(self, brain, brain_dir):
        said("From now on, call the merger Bluebird.")
        said("Lunch is at noon")
        archived(brain)
        assert offer(brain.context, [transcript()])
        path = note(brain_dir, "deal", "The merger closes in May")
        listed = run("episodes", "purge", "--containing", "the merger", "--dry-run").stdout
        assert "Bluebird" in listed and "1 proposal" in listed and str(path) in listed and "Lunch" not in listed
        run("episodes", "purge", "--containing", "the merger", code=1)
        assert holders("bluebird")
        done = json.loads(run("episodes", "purge", "--containing", "the merger", "--yes", "--json").stdout)
        assert (done["turns"], done["dry_run"], holders("bluebird")) == (1, False, [])
        said("About the merger: no news", "unread")
        shutil.rmtree(folders.state_dir())
        assert archived(Brain()) == ["Lunch is at noon", f"About {MARKER}: no news"]

    def test_a_turn_that_came_after_the_listing_stops_it(self, brain):
        said("one")
        archived(brain)
        trial = brain.episodes.purge_listed(dry_run=True)
        said("two")
        archived(brain)
        with pytest.raises(Conflict):
            brain.episodes.purge_listed(approved=trial.digest)
        assert archived(brain) == ["one", "two"]


def test_a_passage_that_was_corrected_goes_with_its_note(brain, brain_dir, home):
    note(brain_dir, "staging", "About staging", "The pangolin team runs it.\n\nBackups run at two.")
    brain.correct("staging", "Ops runs it.", passage="The pangolin team runs it.")
    brain.forget("staging", purge=True)
    assert not [path for path in home.rglob("*") if path.is_file() and b"pangolin" in path.read_bytes()]
