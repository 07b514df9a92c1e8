"""A checkout stays itself through a change of origin or path, and never takes another's memory."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import git, hook, make_repo, note, run, write
from plainbrain import Brain
from plainbrain.core import checkouts, claude_folders, folders
from plainbrain.core.context import Context
from plainbrain.core.repo import repo_key
from plainbrain.errors import ConfigError
from plainbrain.setup import doctor

FACT = {"kind": "repo-fact", "scope": "repo"}
OLD, NEW = "https://example.test/acme/shop.git", "https://example.test/newco/store.git"
CHANGES = {"changed": (OLD, ("set-url", "origin", NEW)), "added": (None, ("add", "origin", NEW))}
CHANGES["removed"] = (OLD, ("remove", "origin"))


@pytest.fixture(params=["with Claude Code", "without"])
def any_host(request, home):
    if request.param != "without":
        (home / ".claude").mkdir()


@pytest.fixture
def shop(home, monkeypatch):
    path = make_repo(home / "shop", origin=OLD)
    monkeypatch.chdir(path)
    return path


def found(cwd, query="invoices"):
    return sorted(hit.description for hit in Brain(cwd=cwd).recall(query, limit=20))


def drop_state_and_cache():
    shutil.rmtree(folders.state_dir())
    shutil.rmtree(folders.cache_dir())


def claude_folder(path):
    return Path(claude_folders.memory_folder(claude_folders.name_for(str(path))))


@pytest.mark.parametrize("change", CHANGES)
def test_memory_and_settings_outlast_a_change_of_origin(any_host, home, change):
    origin, command = CHANGES[change]
    repo = make_repo(home / "shop", origin=origin)
    brain = Brain(cwd=repo)
    for kind in ("repo-fact", "live-state", "idea"):
        brain.remember(f"Invoices {kind}", kind=kind, scope="repo")
    brain.configure("sync", False, repo=True)
    brain.configure("enabled", False, repo=True)
    before, files = found(repo), sorted(repo.rglob("*"))
    git(repo, "remote", *command)
    drop_state_and_cache()
    context = Context(cwd=repo)
    assert (context.enabled, context.settings["sync"]) == (False, False)
    assert found(repo) == before
    assert len(before) == 3
    assert sorted(repo.rglob("*")) == files


def test_guards_history_goals_and_conversations_outlast_it(shop, home):
    run("guard", "add", "No prod", "--command", "terraform destroy", "--deny")
    turn = {"session": "a", "id": "1", "time": Context().timestamp(), "speaker": "user", "text": "Quokkas are next"}
    Brain().ingest(write(home / "talk.jsonl", json.dumps(turn) + "\n"))
    run("session", "start", "Port the billing job")
    Brain().remember("Invoices are stored in cents", **FACT)
    git(shop, "remote", "set-url", "origin", NEW)
    run("guard", "check", "terraform destroy", code=1)
    assert Brain().recall_turns("quokkas")
    assert "Port the billing job" in run("session", "status").stdout
    Brain().undo()
    assert found(shop) == []


def test_from_another_repo_a_renamed_ones_notes_are_found_once(any_host, shop, home):
    Brain().remember("Invoices are stored in cents", **FACT)
    git(shop, "remote", "set-url", "origin", NEW)
    Brain().remember("Invoices close at noon", **FACT)
    hits = Brain(cwd=make_repo(home / "blog")).recall("invoices", all_repos=True)
    assert [hit.repo for hit in hits] == [Context().repo_key] * 2


def test_doctor_names_a_folder_that_claude_code_shares(home, monkeypatch):
    (home / ".claude").mkdir()
    first = make_repo(home / "a/b-c")
    Context(cwd=first)
    monkeypatch.chdir(make_repo(home / "a/b/c"))
    (finding,) = [finding for finding in doctor.examine() if finding.check == "repo"]
    assert str(first) in finding.message and "autoMemoryDirectory" in finding.message


def test_settings_can_be_changed_afterwards_and_on_the_way_back(shop):
    Brain().configure("enabled", False, repo=True)
    Brain().configure("sync", False, repo=True)
    git(shop, "remote", "set-url", "origin", NEW)
    Brain().configure("enabled", True, repo=True)
    Brain().configure("sync", None, repo=True)
    assert Context().enabled and Context().settings["sync"]
    Brain().configure("enabled", False, repo=True)
    git(shop, "remote", "set-url", "origin", OLD)
    assert not Context().enabled


def test_a_checkout_that_keeps_the_old_origin_keeps_its_settings(shop, home):
    other = make_repo(home / "other", origin=OLD)
    Brain(cwd=other).configure("enabled", False, repo=True)
    hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    git(shop, "remote", "set-url", "origin", NEW)
    assert not Context().enabled
    with pytest.raises(ConfigError, match="another checkout"):
        Brain().configure("enabled", None, repo=True)
    Brain().configure("enabled", True, repo=True)
    assert Context().enabled and not Context(cwd=other).enabled


def test_a_renamed_and_moved_repo_and_its_fresh_clone_keep_everything(any_host, shop, home):
    Brain().remember("Invoices are stored in cents", **FACT)
    Brain().configure("sync", False, repo=True)
    git(shop, "remote", "set-url", "origin", NEW)
    moved = shutil.move(shop, home / "store")
    assert len(found(moved)) == 1
    fresh = make_repo(home / "fresh", origin=NEW)
    assert len(found(fresh)) == 1
    assert not Context(cwd=fresh).settings["sync"]
    ids = ("example.test/newco/store", "example.test/acme/shop")
    assert set(checkouts.ids_by_key()[repo_key(ids[1])]) == {ids}


@pytest.mark.parametrize("first_origin", [OLD, None])
@pytest.mark.parametrize("second_origin", [NEW, None])
def test_another_repo_cloned_at_the_same_path_inherits_nothing(any_host, home, first_origin, second_origin):
    source = make_repo(home / "source", {"README.md": "Another project"})
    path = make_repo(home / "app", origin=first_origin)
    Brain(cwd=path).remember("Invoices are stored in cents", **FACT)
    Brain(cwd=path).configure("capture", "everything", repo=True)
    aside = shutil.move(path, home / "aside")
    git(home, "clone", "-q", source, path)
    if second_origin:
        git(path, "remote", "set-url", "origin", second_origin)
    assert Context(cwd=path).settings["capture"] == "smart"
    Brain(cwd=path).remember("Invoices are sent by post", **FACT)
    assert found(aside) == ["Invoices are stored in cents"]
    assert found(path) == ["Invoices are sent by post"]


def test_a_repo_cloned_again_or_restored_is_itself(any_host, shop, home):
    Brain().remember("Invoices are stored in cents", **FACT)
    git(shop, "remote", "set-url", "origin", NEW)
    Context()
    os.chdir(home)
    shutil.rmtree(shop)
    assert len(found(make_repo(shop, {"new.txt": ""}, origin=NEW))) == 1
    local = make_repo(home / "local")
    Brain(cwd=local).remember("Invoices are sent by post", **FACT)
    shutil.copytree(local, home / "backup", copy_function=shutil.copy)
    shutil.rmtree(local)
    assert found(shutil.move(home / "backup", local)) == ["Invoices are sent by post"]


def test_a_plain_folder_keeps_its_memory_when_it_becomes_a_repo(any_host, home):
    folder = write(home / "plain/CLAUDE.md", "# Plain\n").parent
    Brain(cwd=folder).remember("Invoices are stored in cents", **FACT)
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", NEW)
    assert len(found(folder)) == 1


def test_the_state_folder_names_an_origin_from_before_checkouts_were_recorded(shop):
    Brain().remember("Invoices are stored in cents", **FACT)
    Brain().configure("enabled", False, repo=True)
    shutil.rmtree(folders.data_dir())
    git(shop, "remote", "set-url", "origin", NEW)
    assert not Context().enabled
    assert len(found(shop)) == 1


@pytest.mark.parametrize("damage", ["", "[]", '{"checkouts": 3}', '{"checkouts": [7]}', '{"checkouts": [{}]}'])
def test_a_damaged_record_stops_nothing(shop, damage):
    Brain().remember("Invoices are stored in cents", **FACT)
    for file in Path(folders.data_dir()).rglob("*.json"):
        file.write_text(damage)
    assert len(found(shop)) == 1


def test_repos_with_one_claude_folder_recall_only_their_own(home):
    (home / ".claude").mkdir()
    first, second = make_repo(home / "a/b-c", origin=OLD), make_repo(home / "a/b/c", origin=NEW)
    Brain(cwd=first).remember("Invoices are stored in cents", **FACT)
    Brain(cwd=second).remember("Invoices are sent by post", **FACT)
    Brain(cwd=first).remember("Invoices close at noon", **FACT)
    drop_state_and_cache()
    assert found(second) == ["Invoices are sent by post"]
    assert found(first) == ["Invoices are stored in cents", "Invoices close at noon"]
    # Claude Code loads that folder in both, so nothing more is saved to it.
    assert len(list(claude_folder(first).glob("invoices*"))) == 1


def test_claudes_transcripts_say_whose_folder_it_is(home):
    first, second = make_repo(home / "a/b-c"), make_repo(home / "a/b/c")
    note(claude_folder(first), "cents", "Invoices are stored in cents")
    write(claude_folder(first).parent / "s.jsonl", json.dumps({"type": "user", "cwd": str(first)}) + "\n")
    assert found(second) == []
    assert len(found(first)) == 1


def test_a_long_path_does_not_take_its_siblings_folder(home):
    first, second = (make_repo(home / ("x" * 200) / name) for name in ("one", "two"))
    note(claude_folder(first), "cents", "Invoices are stored in cents")
    assert found(second) == []
    assert len(found(first)) == 1
    assert Path(Brain(cwd=second).remember("Carts expire", **FACT).path).parent == claude_folder(second)


@pytest.mark.parametrize(("last", "suffix"), [("one", "h1g0e3"), ("twö😀", "wgkj05")])
def test_long_names_end_as_claude_code_ends_them(last, suffix):
    """The suffixes are those that Claude Code 2.1.358 gave these paths."""
    name = claude_folders.name_for(f"/tmp/long-paths/{'a' * 120}/{'b' * 100}/{last}")
    assert name[200:] == f"-{suffix}"


def reftable(refs, sha256=False):
    """One table of refs. A value is a branch to point at, or None for a commit."""
    header = b"REFT" + bytes([2 if sha256 else 1]) + (4096).to_bytes(3) + bytes(16) + (b"s256" if sha256 else b"")
    records = b""
    for name, target in sorted(refs.items()):
        value = bytes([len(target)]) + target.encode() if target else b"\xab" * (32 if sha256 else 20)
        records += bytes([0, len(name) << 3 | (3 if target else 1)]) + name.encode() + b"\0" + value
    restarts = (len(header) + 4).to_bytes(3) + (1).to_bytes(2)
    return header + b"r" + (len(header) + 4 + len(records) + len(restarts)).to_bytes(3) + records + restarts


@pytest.mark.parametrize("sha256", [False, True])
@pytest.mark.parametrize(("newest", "branch"), [("refs/heads/fix/tax", "fix/tax"), (None, "")])
def test_the_branch_is_read_from_reftables(shop, sha256, newest, branch):
    tables = [{"HEAD": "refs/heads/main"}, {"AUTO_MERGE": None, "HEAD": newest}, {"refs/heads/x": None}]
    write(shop / ".git/HEAD", "ref: refs/heads/.invalid\n")
    write(shop / ".git/reftable/tables.list", "0.ref\n1.ref\n2.ref\n")
    for number, refs in enumerate(tables):
        write(shop / f".git/reftable/{number}.ref", reftable(refs, sha256))
    assert Context().repo.branch == branch
    write(shop / ".git/reftable/2.ref", b"REFT")
    assert Context().repo.branch == ""


@pytest.mark.parametrize("hash", ["sha1", "sha256"])
def test_branches_of_a_reftable_repo_that_git_made(home, hash):
    repo, branch = home / "repo", "feature/" + "long-" * 40
    command = ["git", "init", "-q", "-b", "main", "--ref-format=reftable", f"--object-format={hash}", repo]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("reftables need git 2.45")
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repo, "worktree", "add", "-q", "-b", branch, home / "tree")
    git(repo, "update-ref", "CHERRY_PICK_HEAD", "HEAD")
    for _ in range(2):
        assert [Context(cwd=cwd).repo.branch for cwd in (repo, home / "tree")] == ["main", branch]
        git(repo, "pack-refs", "--all")
    git(repo, "checkout", "-q", "--detach")
    assert Context(cwd=repo).repo.branch == ""
