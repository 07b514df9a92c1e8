"""A run of a real host with BRAIN_OFF=1 stays out of the archive when its session is carried on."""

import pytest

from helpers import run, wait_for_workers
from live import driver
from plainbrain.core.state import faults

pytestmark = pytest.mark.live


@pytest.mark.parametrize(
    ("host", "resume"),
    [
        ("claude", ["--continue"]),
        ("claude", ["--continue", "--fork-session"]),
        ("pi", ["-c"]),
        ("codex", ["resume", "--last"]),
        ("gemini", ["--resume", "latest"]),
    ],
)
def test_run_that_was_off_is_not_archived_later(repo, brain, monkeypatch, host, resume):
    run("install", host, "--yes")
    talk, drive = getattr(driver, host), driver.drive

    def drive_off(argv, cwd, env, *args, **options):
        return drive(argv, cwd, {**env, "BRAIN_OFF": "1"}, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(driver, "drive", drive_off)
        talk(repo, "The merger is with Zanzibar.")
    assert "Zanzibar" in talk(repo, "Carry on.", args=resume).requests[0]
    wait_for_workers()
    run("ingest")
    assert [turn.text for turn in brain.episodes.turns()] == ["Carry on.", "ok"]
    assert faults.since(0) == []
