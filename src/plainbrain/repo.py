"""Which repository a folder belongs to. Read from `.git` directly, because starting git would slow every hook."""

from __future__ import annotations

import os
import re

from plainbrain.folders import fingerprint, read_start
from plainbrain.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import CompletedProcess


class Repo(Record):
    root: str  # this checkout
    main: str  # the main checkout, which all worktrees share
    origin: str = ""  # normalised: host/owner/name
    has_upstream: bool = False
    branch: str = ""
    git_dir: str = ""  # the one that all worktrees share; empty for a folder without git
    path_id: str = ""  # stands in for the path, if an earlier repo at that path went by it

    @property
    def id(self) -> str:
        """What config.toml calls it."""
        return self.origin or self.path_id or self.main

    @property
    def name(self) -> str:
        return os.path.basename(self.origin or self.main)

    @property
    def key(self) -> str:
        return repo_key(self.id)


def repo_key(repo_id: str) -> str:
    """A folder-safe name that gives away no machine path and still tells `work/app` from `home/app`."""
    name = re.sub(r"[^a-z0-9]+", "-", os.path.basename(repo_id).lower()).strip("-")[:40]
    return f"{name or 'repo'}-{fingerprint(repo_id)[:8]}"


def repo_name(key: str) -> str:
    """A repo's key, or its name, as people call it."""
    return re.sub(r"-[0-9a-f]{8}$", "", key)


def normalise_origin(url: str) -> str:
    """The same for SSH and HTTPS clones, and free of any credential in the URL."""
    scheme, found, rest = url.strip().strip('"').partition("://")
    if scheme == "file" or not (found or ":" in scheme[2:]):
        return ""  # a local path means something on this machine only
    if found:
        host, _, path = rest.partition("/")
        host = host.rpartition("@")[2].partition(":")[0]
    else:
        host, _, path = scheme.rpartition("@")[2].partition(":")
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def _read(*parts: str) -> str:
    return read_start(os.path.join(*parts), errors="surrogateescape").strip()


def _remotes(config: str) -> dict[str, str]:
    remotes, section = {}, ""
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line.split('"')[1] if line.lower().startswith('[remote "') else ""
        elif section and key.strip().lower() == "url":
            remotes[section] = value
    return remotes


def find_repo(folder: str) -> Repo | None:
    root = os.path.realpath(folder)
    while not os.path.exists(os.path.join(root, ".git")):
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        git_dir = os.path.join(root, _read(git_dir).removeprefix("gitdir:").strip())
    shared = _read(git_dir, "commondir")
    common = os.path.realpath(os.path.join(git_dir, shared))
    remotes = _remotes(_read(common, "config"))
    return Repo(
        root=root,
        main=_main_checkout(common) if shared else root,
        origin=normalise_origin(remotes.get("origin", "")),
        has_upstream="upstream" in remotes,
        branch=_branch(git_dir),
        git_dir=common,
    )


def _main_checkout(common: str) -> str:
    """Of a linked worktree. A bare repository has none, and stands for itself."""
    if os.path.basename(common) == ".git":
        return os.path.dirname(common)
    return common


def _branch(git_dir: str) -> str:
    head = _read(git_dir, "HEAD")
    if head == "ref: refs/heads/.invalid":  # git's sign that the refs are in reftables
        from plainbrain import reftable

        head = reftable.head(git_dir)
    return head.partition("refs/heads/")[2]


def surviving_folder(cwd: str, main: str) -> str:
    """`cwd` or, if that was a worktree which has gone, its repo's main checkout."""
    return cwd if os.path.isdir(cwd) else main or cwd


def run_git(root: str, *args: str, timeout: float | None = None, index: str = "") -> CompletedProcess[bytes]:
    """Variables inherited from a git hook would point it at another repo, so only the user's own and `index` pass."""
    import subprocess

    own = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
    env = {name: value for name, value in os.environ.items() if name.startswith(own) or not name.startswith("GIT_")}
    env |= {"GIT_INDEX_FILE": index} if index else {}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.quotepath=off", "-C", root, *args]
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)


def git(root: str, *args: str, timeout: float = 20) -> str | None:
    """What git prints, or None if it fails."""
    from subprocess import TimeoutExpired

    try:
        done = run_git(root, *args, timeout=timeout)
    except (OSError, TimeoutExpired):
        return None
    return done.stdout.decode("utf-8", "surrogateescape") if done.returncode == 0 else None


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def relative_path(path: str, folder: str) -> str:
    """With forward slashes on every system, as ids, links and git have them."""
    return os.path.relpath(path, folder).replace(os.sep, "/")


def came_with_clone(root: str, relative: str) -> bool:
    """Whether a stranger may have put this file, or a link or submodule above it, in the repo."""
    parts = relative.replace(os.sep, "/").split("/")
    # In any letter case, since most disks find a file by any.
    listed = git(root, "--no-literal-pathspecs", "ls-files", "-z", "--", f":(icase,literal){parts[0]}")
    steps = {"/".join(parts[:end]).lower() for end in range(1, len(parts) + 1)}
    return listed is None or not steps.isdisjoint(listed.lower().split("\0"))


def leads_astray(root: str, path: str) -> bool:
    """Whether a link that came with the repo takes `path` out of its working tree. The user's own links are fine."""
    real = os.path.realpath(path)
    if is_inside(real, root) and not is_inside(real.lower(), os.path.join(root, ".git").lower()):
        return False
    return came_with_clone(root, os.path.relpath(path, root))
