"""What an earlier scrubber let into our state is cleaned once, and no turn is lost or doubled by that."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from helpers import write
from plainbrain.brain import Brain
from plainbrain.capture import cue_store, observations
from plainbrain.core import folders
from plainbrain.core.scrub import thorough
from plainbrain.episodes import cleaning
from plainbrain.episodes.archive import Archive
from plainbrain.episodes.transcript_reader import TranscriptReader
from talk import archived, fork, holders, said, transcript

SECRET = "qz7" + "vortigaunt" + "91x"
LEAK = f"Set DB_PASSWORD={SECRET} first"
CLEAN = "Set DB_PASSWORD=[redacted DB_PASSWORD] first"


def as_version_1_archived(brain, kept, purged=()):
    """Archive the transcript as version 1 did, with these texts for what its scrubber left of each turn."""
    archive = Archive(brain.context)
    turns = [turn for batch in TranscriptReader(transcript(), archive.bookmarks).batches() for turn in batch]
    for number, (turn, text) in enumerate(zip(turns, kept, strict=True)):
        key = hashlib.sha256(json.dumps([turn.id, turn.time, turn.speaker, text]).encode()).hexdigest()[:24]
        if number in purged:
            write(archive.folder / "purged.v1", f"\n{key}")
            continue
        line = {"session": "s1", "id": turn.id, "time": turn.time, "speaker": "user", "text": text, "key": key}
        file = f"{brain.context.repo_key}/{brain.context.today()}.{number:05}.jsonl"
        write(archive.path(file), json.dumps({**line, "version": 1}) + "\n")
    brain.episodes._as_it_stands(lambda index: None)


@pytest.fixture
def old(brain):
    said(LEAK)
    said("Lunch is at noon")
    said(f"The staging code is 1234. {LEAK}")
    as_version_1_archived(brain, [LEAK, "Lunch is at noon", f"The staging code is [redacted code]. {LEAK}"])
    assert any(path.endswith(".sqlite") for path in holders("vortigaunt"))
    return [CLEAN, "Lunch is at noon", f"The staging code is [redacted code]. {CLEAN}"]


def test_the_first_search_finds_everything_clean(brain, old):
    observations.add(brain.context, "s1", LEAK)
    cue_store.hold(brain.context, cue_store.new(brain.context, "decision", "repo", LEAK, False, "s1"))
    folders.write_json(f"{brain.context.state}/context/no-repo/a.json", {"handovers": [{"notes": [LEAK]}]})
    brain.writer.journal.begin([], [], f"Remember: {LEAK}", "user", {}, None)
    assert brain.recall_turns(SECRET) == []
    assert holders("vortigaunt") == []
    assert [cue.text for cue in cue_store.read(brain.context)] == [CLEAN]
    assert [turn.text for turn in brain.episodes.turns()] == old


def test_no_turn_is_doubled_when_its_transcript_is_read_again(brain, old):
    fork("s1", "s2")
    shutil.rmtree(Archive(brain.context).bookmarks)
    assert archived(brain) == old


def test_a_cleaning_that_is_killed_goes_on_where_it_stopped(brain, old, monkeypatch):
    seen = []
    clean = cleaning._clean

    def dying(text):
        seen.append(text)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return clean(text)

    monkeypatch.setattr(cleaning, "_clean", dying)
    with pytest.raises(KeyboardInterrupt):
        brain.recall_turns("password")
    assert archived(Brain()) == old and holders("vortigaunt") == []
    assert len(seen) == 4
    monkeypatch.setattr(thorough, "VERSION", thorough.VERSION + 1)
    assert archived(Brain()) == old and len(seen) == 7


def test_a_turn_that_version_1_purged_stays_purged_though_it_is_scrubbed_differently(brain):
    said("The zanzibar code is 1234")
    said("Lunch is at noon")
    as_version_1_archived(brain, ["The zanzibar code is [redacted code]", "Lunch is at noon"], purged=[0])
    said("Not read yet")
    brain.refresh(download=False)
    shutil.rmtree(folders.state_dir())
    assert archived(Brain()) == ["Lunch is at noon", "Not read yet"]


def test_turns_that_arrive_later_by_sync_or_import_are_cleaned(brain, old):
    archive = Archive(brain.context)
    file = min(archive.stamps())
    _, uncleaned = archive.read(file)
    brain.episodes.clean()
    archive.write(file, uncleaned)
    assert SECRET not in Path(archive.path(file)).read_text()


@pytest.mark.parametrize(
    ("archived_text", "cleaned"),
    [
        ("Set DB_PASSWORD=[redacted DB_PASSWORD]#" + SECRET + " first", CLEAN),
        ("postgres://bob:[redacted POSTGRES_PASSWORD]@db.example.com/shop", None),
        ("It was [redacted GITHUB_TOKEN]/ghost", None),
    ],
)
def test_the_rest_of_a_secret_whose_start_was_redacted_goes_too(brain, archived_text, cleaned):
    said("whatever it was")
    as_version_1_archived(brain, [archived_text])
    assert [turn.text for turn in brain.episodes.turns()] == [cleaned or archived_text]
