"""The git remote works whatever hash and ref format either side uses."""

import shutil
import subprocess

import pytest

from helpers import git, note, write
from sync.machines import Machine

FORMATS = [("sha1", "files"), ("sha256", "files"), ("sha1", "reftable"), ("sha256", "reftable")]


def make(folder, hash, refs):
    options = [f"--object-format={hash}"]
    if refs == "reftable":
        options.append("--ref-format=reftable")
    done = subprocess.run(["git", "init", "-q", "--bare", "-b", "main", *options, folder], capture_output=True)
    if done.returncode:
        pytest.skip(f"this git cannot make a {hash} repository with {refs}")
    return folder


@pytest.mark.parametrize(("hash", "refs"), FORMATS)
def test_sync_works_and_goes_on_when_the_repository_is_replaced(tmp_path, monkeypatch, hash, refs):
    origin = make(tmp_path / "origin.git", hash, refs)
    other = {"sha1": "sha256", "sha256": "sha1"}[hash]
    monkeypatch.setenv("GIT_DEFAULT_HASH", other)
    one, two = Machine(tmp_path / "one", origin), Machine(tmp_path / "two", origin)
    write(two.home / ".gitconfig", f"[init]\ndefaultObjectFormat = {other}\ndefaultRefFormat = reftable\n")
    note(one.dir, "a", "Fact a"), note(two.dir, "b", "Fact b")
    one.sync(), two.sync(), one.sync()
    assert one.files() == two.files() and len(one.files()) == 2
    shutil.rmtree(origin)
    make(origin, other, refs)
    note(two.dir, "c", "Fact c")
    one.sync(), two.sync(), one.sync()
    assert len(one.files()) == 3 and "Fact c" in git(origin, "show", "main:brain/c.md")
