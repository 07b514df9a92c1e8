import json

import pytest

from helpers import make_repo, note, run, write
from plainbrain.errors import BadInput, Unreadable
from sync.machines import Machine


@pytest.fixture
def exported(tmp_path):
    machine = Machine(tmp_path / "one")
    note(machine.dir, "port", "The port", "It is 1. <private>Mine.</private>")
    write(machine.dir / "odd.md", "\ufeffa\r\nb\u2028c\x85验证")
    turn = {"session": "s", "id": "1", "time": "2026-01-02T03:04:05Z", "speaker": "user", "text": "Feed the walrus"}
    machine.cwd = make_repo(machine.home / "shop", origin="git@example.test:acme/shop.git")
    with machine.open() as brain:
        brain.remember("The till restarts at midnight", kind="gotcha", scope="repo")
        brain.ingest(write(tmp_path / "talk.jsonl", json.dumps(turn) + "\n"))
        brain.configure("sync", False, repo=True)
        brain.remotes.export_all(path := tmp_path / "all.jsonl")
    return machine, path


@pytest.mark.parametrize("resave", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip()])
def test_an_import_gives_the_same_bytes(exported, brain, brain_dir, resave):
    machine, path = exported
    assert path.stat().st_mode & 0o077 == 0
    run("import", write(path, resave(path.read_bytes())))
    assert machine.files(brain_dir) == machine.files()
    assert "walrus" in brain.recall_turns("walrus", all_repos=True)[0].text
    assert brain.remotes.import_all(path).pulled == []


def test_an_import_keeps_what_is_here(exported):
    machine, path = exported
    note(machine.dir, "port", "The port", "It is 2.")
    with machine.open() as brain:
        assert brain.remotes.import_all(path).conflicts == ["brain/port.md"]
        assert {hit.body[:8] for hit in brain.recall("port")} == {"It is 1.", "It is 2."}
        with pytest.raises(BadInput, match="not an earlier export"):
            brain.remotes.export_all(machine.dir / "port.md")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-9], "not one whole JSON object"),
        (lambda text: text[: text.rindex('{"key"')], "cut short"),
        (lambda text: text.replace('"version": 1', '"version": 2', 1), "format version 2"),
        (lambda text: text.partition("\n")[2], "header"),
        (lambda text: text + "[]\n", "needs a `key`"),
    ],
)
def test_a_damaged_export_writes_nothing(exported, brain, brain_dir, spoil, message):
    _, path = exported
    with pytest.raises(Unreadable, match=message):
        brain.remotes.import_all(write(path, spoil(path.read_text())))
    assert not brain_dir.exists()


def test_an_open_conflict_is_proposed_once_and_for_this_machines_files(tmp_path, brain, brain_dir):
    machine, path = Machine(tmp_path / "one"), tmp_path / "all.jsonl"
    note(brain_dir, "port", "The port", "It is 1."), note(machine.dir, "port", "The port", "It is 2.")
    brain.remotes.export_all(path)
    with machine.open() as other:
        other.remotes.import_all(path), other.remotes.export_all(path)
    brain.remotes.import_all(path)
    assert [proposal.args["path"] for proposal in brain.inbox()] == [str(brain_dir / "port.md")]


def test_an_export_is_not_replaced_from_a_machine_that_lacks_most_of_it(exported, brain):
    """`export` typed for `import` on a new machine."""
    machine, path = exported
    before = path.read_bytes()
    with pytest.raises(BadInput, match="brain import"):
        brain.remotes.export_all(path)
    assert path.read_bytes() == before
    with machine.open() as again:
        assert again.remotes.export_all(path).pushed
