import os
import sys

import pytest

from helpers import git, write
from plainbrain.errors import BadInput
from plainbrain.ledger.stubs.changes import in_diff
from plainbrain.ledger.stubs.source import in_paths

pytestmark = pytest.mark.needs("ast_grep_py")

OLD = "def old():\n    pass\n"
NEW = "def new():\n    pass\n"


def commit(repo, name, text):
    write(repo / name, text)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", name)


def named(stubs):
    return [(os.path.basename(stub.path), stub.symbol) for stub in stubs]


def test_the_working_tree_includes_untracked_files_but_not_old_or_ignored_code(repo):
    commit(repo, "a.py", OLD)
    write(repo / "a.py", NEW + OLD)
    write(repo / "src" / "ü b.py", NEW)
    write(repo / ".gitignore", "out/\n")
    write(repo / "out" / "c.py", NEW)
    assert named(in_diff(repo / "src")) == [("a.py", "new"), ("ü b.py", "new")]
    assert named(in_paths([repo, repo / "a.py"])) == [("a.py", "new"), ("a.py", "old"), ("ü b.py", "new")]


def test_staged_reads_the_index(repo):
    write(repo / "a.py", NEW)
    git(repo, "add", ".")
    write(repo / "a.py", "x = 1\n")
    assert named(in_diff(repo, staged=True)) == [("a.py", "new")]
    assert in_diff(repo) == []


def test_a_moved_file_is_old_code(repo):
    commit(repo, "a.py", OLD)
    (repo / "src").mkdir()
    (repo / "a.py").rename(repo / "src" / "a.py")
    assert in_diff(repo) == []
    git(repo, "add", ".")
    git(repo, "mv", "src/a.py", "b.py")
    assert in_diff(repo, staged=True) == []


def test_base_is_where_the_branch_began_and_a_merge_brings_nothing_new(repo):
    git(repo, "switch", "-qc", "topic")
    commit(repo, "a.py", NEW)
    assert in_diff(repo) == []
    assert named(in_diff(repo, base="main")) == [("a.py", "new")]
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "--no-ff", "--no-commit", "topic")
    assert in_diff(repo, staged=True) == []


def test_a_repository_without_commits(home):
    git(home, "init", "-q")
    write(home / "a.py", NEW)
    git(home, "add", "a.py")
    assert named(in_diff(home, staged=True)) == [("a.py", "new")]


def test_a_git_hook_sees_what_commit_all_is_about_to_commit(repo):
    commit(repo, "a.py", OLD)
    check = "from plainbrain.ledger.stubs.changes import *; "
    check += "print(len(in_diff('.', staged=True)), file=open('../seen', 'w'))"
    write(repo / ".git" / "hooks" / "pre-commit", f'#!/bin/sh\n"{sys.executable}" -c "{check}"\n').chmod(0o755)
    write(repo / "a.py", OLD + NEW)
    git(repo, "commit", "-qam", "More")
    assert (repo.parent / "seen").read_text() == "1\n"


def test_links_and_dependencies_are_not_followed(repo, home):
    (repo / "link.py").symlink_to(write(home / "outside.py", NEW))
    write(repo / "node_modules" / "a" / "a.js", "// TODO")
    assert in_diff(repo) == in_paths([repo]) == []


def test_bad_input_is_named(repo, home):
    with pytest.raises(BadInput, match="not in a git repository"):
        in_diff(home)
    with pytest.raises(BadInput, match="is not a commit"):
        in_diff(repo, base="--output=x")
    with pytest.raises(BadInput, match="does not exist"):
        in_paths(["missing.py"])
