"""The words that a purge cuts from a turn leave every machine, and the rest of the turn stays on each."""

import json

from helpers import note, write
from plainbrain.episodes.phrases import MARKER

FACT = "The wombat hands in notice on Friday"


def ingest(machine, text):
    turn = {"session": machine.home.name, "id": text[:3], "time": "2026-01-02T03:04:05Z", "text": text}
    with machine.open() as brain:
        brain.configure("sync_episodes", True)
        brain.ingest(write(machine.home.parent / "talk.jsonl", json.dumps(turn)))


def test_a_cut_travels_though_the_other_machine_has_added_to_the_same_file(pair):
    one, two = pair
    note(one.dir, "leaving", FACT)
    ingest(one, f"{FACT}. Order cake.")
    one.sync(), two.sync()
    ingest(two, "Lunch is at noon")
    with one.open() as brain:
        brain.forget("leaving", purge=True)
    two.sync(), one.sync(), two.sync(), one.sync(), two.sync()
    for machine in pair:
        with machine.open() as brain:
            assert sorted(turn.text for turn in brain.episodes.turns()) == [
                "Lunch is at noon",
                f"{MARKER}. Order cake.",
            ]
        assert machine.holders("wombat") == []
    assert [(idle.pulled, idle.pushed) for idle in (one.sync(), two.sync())] == [([], [])] * 2
