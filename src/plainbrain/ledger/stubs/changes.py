"""Stubs that a change to a git repository brings in."""

from __future__ import annotations

import os

from plainbrain.core import limits
from plainbrain.core.git import git, run_git
from plainbrain.core.paths import is_inside
from plainbrain.core.repo import find_repo
from plainbrain.errors import BadInput, BrainError
from plainbrain.ledger.stubs.source import Stub, in_source, is_checkable, is_ours, read


def in_diff(root: str | os.PathLike[str], staged: bool = False, base: str | None = None) -> list[Stub]:
    """What is new in the working tree, untracked files included, or with `staged` in the index.

    New means against HEAD, or against the commit where HEAD branched from `base`. Paths are absolute.
    """
    repo = find_repo(os.fspath(root))
    if not repo:
        raise BadInput(f"{os.fspath(root)} is not in a git repository. Name the files or folders to check.")
    stubs = _since(repo.root, _start(repo.root, base), staged)
    merging = stubs and not base and _commit(repo.root, "MERGE_HEAD")
    if merging:
        # What the other branch already had is old too.
        ours = {(stub.path, stub.line) for stub in _since(repo.root, merging, staged)}
        stubs = [stub for stub in stubs if (stub.path, stub.line) in ours]
    return sorted(stubs, key=lambda stub: (stub.path, stub.line))


def _commit(root: str, name: str) -> str:
    return (git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") or "").strip()


def _start(root: str, base: str | None) -> str:
    """What to compare with. In a repo without commits it is the empty tree."""
    if not base:
        return _commit(root, "HEAD") or _run(root, "hash-object", "-t", "tree", "--stdin").strip()
    commit = _commit(root, base)
    if not commit:
        raise BadInput(f"{base} is not a commit here. Check the name, or fetch it first.")
    return (git(root, "merge-base", commit, "HEAD") or commit).strip()


def _since(root: str, start: str, staged: bool) -> list[Stub]:
    stubs = []
    for relative, (old, new) in _changed_files(root, start, staged).items():
        path = os.path.normpath(os.path.join(root, relative))
        if not is_ours(relative) or not (staged or is_checkable(path)):
            continue
        before = _blob(root, old)
        after = _blob(root, new) if staged else read(path)
        if max(len(before), len(after)) <= limits.FILE_BYTES:
            stubs += in_source(path, after, before)
    return stubs


def _changed_files(root: str, start: str, staged: bool) -> dict[str, tuple[str, str]]:
    """The old and the new blob of each changed path."""
    options = ["--raw", "-z", "--no-abbrev", "--find-renames"]
    if staged:
        options.append("--cached")
    fields = iter(_run(root, "diff", *options, start, "--").split("\0")[:-1])
    changed = {}
    deleted = {}
    for record in fields:
        _, mode, old, new, status = record.split()
        path = next(fields)
        if status[0] in "RC":
            path = next(fields)
        if status == "D":
            deleted[os.path.basename(path)] = old
        elif mode.startswith("100"):
            changed[path] = old, new
    if not staged:
        # Git cannot see that an untracked file was moved, but its name tells.
        for path in _run(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0"):
            changed[path] = deleted.get(os.path.basename(path), ""), ""
    return changed


def _blob(root: str, name: str) -> str:
    if not name.strip("0"):
        return ""
    return _run(root, "cat-file", "blob", name).encode(errors="surrogateescape").decode(errors="replace")


def _index_being_committed(root: str) -> str:
    """`git commit -a` hands its hooks a temporary index. Empty if there is none, or it is another repo's."""
    index = os.environ.get("GIT_INDEX_FILE", "")
    if not index:
        return ""
    git_dir = (git(root, "rev-parse", "--absolute-git-dir") or root).strip()
    if is_inside(os.path.realpath(os.path.join(root, index)), os.path.realpath(git_dir)):
        return index
    return ""


def _run(root: str, *args: str) -> str:
    try:
        done = run_git(root, *args, index=_index_being_committed(root))
    except OSError as error:
        raise BrainError(f"Cannot run git ({error.strerror}). Install it, or name the files to check.") from error
    if done.returncode:
        raise BrainError(f"git {args[0]} failed in {root}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="surrogateescape")
