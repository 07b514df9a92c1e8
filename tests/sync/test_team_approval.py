"""A team gets only the text that the user saw and shared."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from helpers import make_repo, note, run, write
from plainbrain.changes.plan import Request
from plainbrain.cli import syncing
from plainbrain.core import config, folders
from plainbrain.errors import Conflict, NotFound
from plainbrain.sync.contract import Item
from plainbrain.sync.merging.lines import line_ids
from plainbrain.sync.team.notes import published
from sync.machines import Lagging, Machine

FACT = "The zebra cluster is reached through the quokka bastion"
KEY = "shared/ada/brain/bastion.md"


@pytest.fixture
def remote():
    with (remote := Lagging()).serving():
        yield remote


@pytest.fixture
def ada(tmp_path, remote):
    return Machine(tmp_path / "ada", "far.git", team=True)


def share(machine, name="bastion", **options):
    with machine.open() as brain:
        brain.remotes.share(name, **options)
    return machine.sync()


def add_text(machine, text):
    path = machine.dir / "bastion.md"
    write(path, f"{path.read_text()}\n{text}\n")


@pytest.mark.parametrize("format", ["markdown", "jsonl"])
@pytest.mark.parametrize("how", ["repeat", "on disk"])
def test_text_added_later_waits_until_it_is_shared(ada, remote, format, how):
    with ada.open() as brain:
        brain.configure("format", format)
        saved = brain.remember(FACT, kind="env-fact", scope="all")
    share(ada, saved.id)
    if how == "repeat":
        with ada.open(author="agent") as brain:
            brain.remember(FACT, kind="env-fact", scope="all", evidence="the walrus broke it")
    else:
        path = ada.dir / saved.path
        write(path, path.read_text().replace("zebra cluster", "walrus cluster"))
    report = ada.sync(allow_deletions=True)
    (reason,) = report.skipped.values()
    assert report.pushed == report.pulled == [] and "walrus" not in repr(remote.items) and FACT in repr(remote.items)
    name = reason.partition("`brain share ")[2].split()[0]
    assert share(ada, name).skipped == {} and "walrus" in repr(remote.items)


def test_an_edit_between_sharing_and_syncing_waits(ada, remote):
    note(ada.dir, "bastion", FACT)
    with ada.open() as brain:
        brain.remotes.share("bastion")
    add_text(ada, "walrus")
    assert "not approved" in ada.sync().skipped["brain/bastion.md"] and remote.items == {}


def test_an_approval_holds_for_one_team(ada, remote):
    note(ada.dir, "bastion", FACT)
    with ada.open() as brain:
        brain.remotes.add("other", "other.git", team=True)
        brain.remotes.share("bastion", ["other"])
    path = ada.dir / "bastion.md"
    write(path, path.read_text().replace("shared: other", "shared: true"))
    assert ada.sync(name="team").pushed == []


def test_a_note_that_was_shared_without_an_approval_stays_with_the_team(ada, remote):
    note(ada.dir, "bastion", FACT, shared="team")
    with ada.open() as brain:
        remote.write([Item(KEY, published(brain.show("bastion")))])
    report = ada.sync()
    assert (report.pushed, report.pulled, report.skipped) == ([], [], {})
    add_text(ada, "walrus")
    remote.items.clear()
    assert ada.sync().pushed == [KEY] and "walrus" not in repr(remote.items)


def test_the_command_shows_the_text_and_holds_to_it(origin, brain_dir, monkeypatch):
    path = note(brain_dir, "bastion", FACT, "Ask first. <private>walrus</private>")
    run("remote", "add", "team", origin, "--team")
    shown = run("share", "bastion").stdout
    assert "Ask first." in shown and "walrus" not in shown
    note(brain_dir, "bastion", FACT, "Second wording")
    monkeypatch.setattr(syncing, "can_ask", lambda: True)
    monkeypatch.setattr(syncing, "confirm", lambda *_, **__: note(brain_dir, "bastion", FACT, "Slipped in"))
    assert isinstance(CliRunner().invoke(syncing.share, ["bastion"]).exception, Conflict)
    assert "approved" not in path.read_text()


@pytest.mark.parametrize("backup_of", ["nothing", "the unshared note", "the first wording"])
def test_a_restored_brain_changes_nothing_for_the_team(ada, tmp_path, backup_of):
    note(ada.dir, "other", "Something else")
    shutil.copytree(ada.dir, tmp_path / "nothing")
    note(ada.dir, "bastion", FACT)
    shutil.copytree(ada.dir, tmp_path / "the unshared note")
    share(ada)
    shutil.copytree(ada.dir, tmp_path / "the first wording")
    add_text(ada, "Ask first."), share(ada)
    shutil.rmtree(ada.dir), shutil.copytree(tmp_path / backup_of, ada.dir)
    for _ in range(2):
        report = ada.sync()
        assert (report.pushed, report.pulled, report.waiting) == ([], [], ["brain/bastion.md"])
    assert ada.sync(allow_deletions=True).pushed == [KEY]


def test_a_note_that_was_taken_back_is_shared_again_only_by_the_user(ada, remote):
    path = note(ada.dir, "bastion", FACT)
    share(ada)
    backup = path.read_text()
    share(ada, stop=True)
    write(path, backup)
    assert ada.sync().pushed == [] and FACT not in repr(remote.items)
    assert ada.sync(allow_deletions=True).pushed == [KEY]


def test_undoing_a_share_takes_the_note_back(ada):
    note(ada.dir, "bastion", FACT)
    share(ada)
    with ada.open() as brain:
        brain.undo()
    assert ada.sync().deleted == [KEY]


@pytest.mark.parametrize("how", ["stop", "forget", "purge"])
def test_a_note_can_be_taken_back_after_the_state_was_deleted(ada, remote, how):
    note(ada.dir, "bastion", FACT, FACT)
    share(ada)
    shutil.rmtree(ada.home / ".local/state/plainbrain")
    with ada.open() as brain:
        if how == "stop":
            brain.remotes.share("bastion", stop=True)
        else:
            brain.forget("bastion", "gone", purge=how == "purge")
    assert ada.sync().deleted == [KEY] and FACT not in repr(remote.items)


@pytest.mark.parametrize(("value", "taken_back"), [("false", True), ("flase", False)])
def test_excluding_a_repo_takes_its_notes_back_but_a_slip_does_not(ada, remote, value, taken_back):
    ada.cwd = make_repo(ada.home / "shop", origin="git@example.test:acme/shop.git")
    with ada.open() as brain:
        id = brain.remember(FACT, kind="gotcha", scope="repo").id
        path = Path(config.config_path())
    share(ada, id)
    write(path, f'{path.read_text()}\n[repos."example.test/acme/shop"]\nsync = {value}\n')
    assert ada.sync().pulled == [] and (FACT not in repr(remote.items)) == taken_back


@pytest.fixture
def offer(ada, tmp_path):
    """A teammate, and the offer in their inbox."""
    bo = Machine(tmp_path / "bo", "far.git", team=True)
    note(ada.dir, "bastion", FACT, type="feedback")
    share(ada), bo.sync()
    with bo.open() as brain:
        (proposal,) = brain.inbox()
    return bo, proposal


def test_an_offer_is_not_fooled_by_text_with_the_same_checksum(offer, monkeypatch):
    bo, proposal = offer
    path = bo.home / proposal.args["path"]
    reviewed, real = path.read_text(), folders.fingerprint
    write(path, reviewed.replace("quokka", "walrus"))
    monkeypatch.setattr(folders, "fingerprint", lambda text: real(text.replace("walrus", "quokka")))
    with bo.open() as brain, pytest.raises(NotFound):
        brain.accept(proposal.id)


@pytest.mark.parametrize("changed", [False, True])
def test_an_offer_stored_with_a_checksum_lasts_until_the_note_changes(ada, offer, changed):
    bo, proposal = offer
    stored = next(bo.home.rglob(f"{proposal.id}.json"))
    fields = json.loads(stored.read_text())
    fields["args"]["seen"] = folders.fingerprint((bo.home / proposal.args["path"]).read_text())
    write(stored, json.dumps(fields))
    if changed:
        add_text(ada, "Ask first."), share(ada)
    bo.sync()
    with bo.open() as brain:
        (waiting,) = brain.inbox()
        assert (waiting.id != proposal.id) == changed and brain.accept(waiting.id).action == "created"


def test_a_conflict_stored_with_checksums_can_be_settled(brain, brain_dir):
    path = write(brain_dir / "STATUS.md", "- port 3\n- port 2\n")
    args = {"path": str(path), "lines": line_ids(path.read_text(), folders.fingerprint)[1:]}
    (id,) = brain.writer.propose(Request("settle_conflict", args, "Keep this machine's wording"))
    brain.accept(id)
    assert path.read_text() == "- port 3\n"
