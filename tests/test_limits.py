"""Past a limit the answer names it, and nothing is changed. Limits of one part alone are tested with that part."""

import asyncio
import json
import os
import subprocess

import pytest

from helpers import note, snapshot, write
from plainbrain import Brain, hook
from plainbrain.core import config, limits
from plainbrain.errors import BadInput, BrainError, ConfigError

TOO_LONG = "x" * (limits.CLAIM_CHARS + 1)
GOTCHA = {"kind": "gotcha", "scope": "all"}


@pytest.fixture
def unchanged(brain, brain_dir, home):
    note(brain_dir, "port", "Staging is on port 8081")
    before = snapshot(home)
    yield
    assert snapshot(home) == before


REFUSED = {
    "hint": (lambda brain: brain.remember("A fact", why=TOO_LONG), "20,000"),
    "tags": (lambda brain: brain.remember("A fact", tags=[f"t{n}" for n in range(101)]), "100"),
    "correction": (lambda brain: brain.correct("port", TOO_LONG), "20,000"),
    "reason": (lambda brain: brain.forget("port", TOO_LONG), "20,000"),
    "goal": (lambda brain: brain.sessions.start("word " * 61), "300"),
    "lines of an edit": (lambda brain: brain.edit("port", "a\n" * 4_001, brain.draft("port").version), "4,000"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_oversized_text_is_refused_by_name(brain, unchanged, what):
    attempt, limit = REFUSED[what]
    with pytest.raises(BadInput, match=limit):
        attempt(brain)


def test_a_source_of_too_many_files_is_named_and_the_others_are_still_searched(brain, brain_dir, monkeypatch):
    monkeypatch.setattr(limits, "FILES_PER_STORE", 3)
    for n in range(3):
        note(brain_dir, f"n{n}", "Lint with ruff")
    assert (brain.refresh(download=False), len(brain.recall("ruff"))) == ([], 4)
    note(brain_dir, "one-more", "Lint with ruff")
    (problem,) = brain.refresh(download=False)
    assert (problem.path, "over 3 files" in problem.message) == (str(brain_dir), True)
    assert [hit.file for hit in brain.recall("ruff")] == ["CLAUDE.md"]


def test_an_oversized_file_is_not_written_to(brain, repo):
    os.truncate(repo / "CLAUDE.md", limits.FILE_BYTES + 1)
    before = snapshot(repo)
    with pytest.raises(BrainError, match="4 MB"):
        brain.remember("Use tabs", kind="rule", scope="repo")
    assert snapshot(repo) == before


@pytest.mark.slow
def test_a_save_does_not_push_a_file_past_the_limit(brain, repo):
    write(repo / "CLAUDE.md", "x" * (limits.FILE_BYTES - 2) + "\n")
    before = snapshot(repo)
    with pytest.raises(BrainError, match="4 MB"):
        brain.remember("Use tabs", kind="rule", scope="repo")
    assert snapshot(repo) == before


def test_an_oversized_file_of_records_is_named(brain, brain_dir):
    os.truncate(write(brain_dir / "mem.jsonl", ""), limits.RECORDS_BYTES + 1)
    assert ["16 MB" in problem.message for problem in brain.refresh(download=False)] == [True]


def test_a_file_of_too_many_lines_is_named(brain, repo):
    write(repo / "CLAUDE.md", "\n" * (limits.FILE_LINES + 1))
    assert ["100,000" in problem.message for problem in brain.refresh(download=False)] == [True]


def test_an_oversized_config_is_named():
    write(config.config_path(), "#" * (limits.FILE_BYTES + 1))
    with pytest.raises(ConfigError, match=r"config\.toml is larger than 4 MB"):
        Brain()


def test_an_oversized_payload_gets_silence(unchanged, monkeypatch):
    def payload(session):
        return json.dumps({"hook_event_name": "SessionStart", "session_id": session, "cwd": os.getcwd()}).encode()

    monkeypatch.setattr(hook, "MAX_PAYLOAD_BYTES", len(payload("s1")))
    assert "8081" in hook.answer("claude", payload("s1"))
    assert hook.answer("claude", payload("s22")) == ""


@pytest.mark.slow
def test_an_oversized_batch_saves_none_of_its_items(unchanged):
    from mcp import Client

    from plainbrain.mcp import MAX_ITEMS, build

    async def save():
        items = [{"text": f"Fact {n}", **GOTCHA} for n in range(MAX_ITEMS + 1)]
        async with Client(build()) as client:
            return await client.call_tool("save_session", {"items": items})

    result = asyncio.run(save())
    assert result.is_error and f"at most {MAX_ITEMS} items" in result.content[0].text


@pytest.mark.slow
def test_an_oversized_request_is_answered_and_the_server_goes_on(unchanged):
    from plainbrain.mcp.server import REQUEST_BYTES

    call = {"method": "tools/call", "params": {"name": "remember", "arguments": {"text": "x" * 2 * REQUEST_BYTES}}}
    requests = [{"jsonrpc": "2.0", "id": 1, **call}, {**call, "jsonrpc": "2.0", "id": "b"}]
    requests.append({"jsonrpc": "2.0", "id": 3, "method": "ping"})
    answers = []
    with subprocess.Popen(["brain", "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for request in requests:
            print(json.dumps(request), file=server.stdin, flush=True)
            answers.append(json.loads(server.stdout.readline()))
    assert [answer["id"] for answer in answers] == [1, "b", 3] and "result" in answers[2]
    assert all("16 MB" in answer["error"]["message"] for answer in answers[:2])


@pytest.mark.parametrize("part", [".a", ' . "b c"'])
def test_a_bottomless_key_in_the_config_is_named(part):
    write(config.config_path(), f"a{part * 30_000} = 1")
    assert "config.toml, line 1: This is not valid TOML" in config.slips()[0]


def test_an_export_that_could_not_be_imported_is_not_written(brain, unchanged, tmp_path, monkeypatch):
    brain.remotes.export_all(whole := tmp_path / "whole.jsonl")
    monkeypatch.setattr("plainbrain.sync.export_file.FILE_BYTES", whole.stat().st_size - 1)
    with pytest.raises(BrainError, match="500 MB"):
        brain.remotes.import_all(whole)
    with pytest.raises(BadInput, match="500 MB"):
        brain.remotes.export_all(tmp_path / "again.jsonl")
    assert not (tmp_path / "again.jsonl").exists()
