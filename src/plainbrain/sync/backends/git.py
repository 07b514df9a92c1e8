"""A git repository as a remote: each file under its key, on `main`, with what is known of it under `.plainbrain/`.

We work in a bare, shallow repository of our own and never check anything out, so no path, link, filter or hook from
the remote touches the disk. A push that is not a fast-forward is refused, which is the version check.
"""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from plainbrain.core import folders, git, locks
from plainbrain.core.scrub import scrub
from plainbrain.errors import Busy
from plainbrain.sync.contract import SEALED, Changes, Item, Match, Query, Remote, RemoteError, Stale, Unreachable, seal
from plainbrain.text.phrasing import plural
from plainbrain.text.words import content_words

BRANCH = "refs/heads/main"
RECORDS = ".plainbrain"
SIGN = ".plainbrain-remote"
STARTER_FILES = r"(?i)(readme|licen[sc]e|\.git)[^/]*"  # what a git host puts in a new repository
SECONDS = 300
PUSHES = 5
# Set inside a git hook, where they would point us at the user's repo.
INHERITED = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|SHALLOW_FILE|.*OBJECT_DIR.*|QUARANTINE.*)"
)
OVERTAKEN = r"fetch first|non-fast-forward|cannot lock ref|failed to update ref|incorrect old value"
# The last is what git 2.39 says when it pushes from SHA-256 to an empty SHA-1 repository.
OTHER_HASH = r"hash algorithm|mismatched (object format|algorithms)|unexpected capabilities\^"
HASHES = {40: "sha1", 64: "sha256"}  # by the length of a commit's id
PASSING = (
    r"resolve host|timed out|connection (refused|reset|closed)|connect to|unreachable|early EOF|error: (429|5\d\d)"
)


def connect(name: str, url: str) -> Remote:
    return GitRemote(name, url)


def cache_folder(url: str) -> str:
    return os.path.join(folders.cache_dir(), "git", folders.fingerprint(url))


def _record_path(key: str) -> str:
    digest = seal(key).removeprefix(SEALED)
    return f"{RECORDS}/{digest[:2]}/{digest[2:24]}.json"


def _quoted(path: str) -> bytes:
    """The path for `git fast-import`, with every byte escaped."""
    return b'"' + b"".join(b"\\%03o" % byte for byte in path.encode()) + b'"'


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _put(path: str, text: str) -> bytes:
    return b"M 100644 inline %s\n" % _quoted(path) + _data(text.encode())


def _delete(path: str) -> bytes:
    return b"D %s\n" % _quoted(path)


def _decoded(content: bytes | None) -> str | None:
    """None for a file that is missing, or is not UTF-8."""
    if content is None:
        return None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return None


def _items_in(remote: str, files: dict[str, bytes]) -> dict[str, Item]:
    """The items that these files stand for, by sealed key. People can add and edit files by hand."""
    records = [content for path, content in files.items() if path.startswith(f"{RECORDS}/")]
    paths = {seal(path): path for path in files}
    unrecorded = dict(files)
    items = {}
    for content in records:
        record = content.decode("utf-8", "replace")
        item = Item.from_payload(remote, record)
        key = paths.get(item.key, item.key)  # a purged name can be used again by hand
        text = _decoded(unrecorded.pop(key, None))
        item = item.replace(key=key, text=text)
        about = json.loads(record)
        if text and about.get("searched"):
            item = item.replace(search_text=text)
        recorded_id = str(about.get("id"))
        if item.id == recorded_id:
            items[seal(key)] = item
        elif text is not None:
            items[seal(key)] = _edited_by_hand(item, text, recorded_id)
    for path, content in unrecorded.items():
        text = _decoded(content)
        if path.endswith(".md") and not path.startswith(".") and text is not None:
            items[seal(path)] = Item(path, text, search_text=text)
    return items


def _edited_by_hand(item: Item, text: str, recorded_id: str) -> Item:
    """The revision for a file that was changed in a clone, or on the host's web page."""
    # A file put back from a backup is that earlier revision, which replaces nothing.
    earlier = item.ancestor_with(text)
    if earlier:
        return item.replace(ancestors=earlier.ancestors, erased=earlier.erased, active=True)
    return item.replace(ancestors=(recorded_id, *item.ancestors), active=True)


def _is_searched(item: Item, query: Query) -> bool:
    if not item.search_text or not (item.active or query.inactive):
        return False
    return query.repos is None or item.repo in query.repos


def _ranked(items: list[Item], text: str) -> list[Match]:
    """The items that have any of the text's words, the best first by BM25."""
    counts = [Counter(content_words(item.text or "")) for item in items]
    rarity = {}
    for word in set(content_words(text)):
        holding = sum(word in count for count in counts)
        rarity[word] = math.log(1 + len(items) / (1 + holding))
    mean_length = sum(count.total() for count in counts) / max(len(counts), 1) or 1
    matches = []
    for item, count in zip(items, counts, strict=True):
        damping = 0.3 + 0.9 * count.total() / mean_length
        score = sum(weight * count[word] / (count[word] + damping) for word, weight in rarity.items())
        if score:
            matches.append(Match(item, score))
    return sorted(matches, key=lambda match: -match.score)


class GitRemote(Remote):
    checks_versions = True
    batch = 5_000  # each write is a push, and GitHub asks for no more than six a minute

    def __init__(self, name: str, url: str) -> None:
        super().__init__(name, url)
        self._folder = cache_folder(url)
        self._head: str | None = None  # as last fetched; empty where the remote has no branch yet
        self._items: dict[str, Item] | None = None  # by sealed key, at that head
        self._new_hash = "sha1"  # for our own repository, when it is next made

    def _run(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = {name: value for name, value in os.environ.items() if not INHERITED.fullmatch(name)}
        # Our own repository takes the remote's hash and plain ref files, whatever the user's git makes by default.
        env.update(LC_ALL="C", GIT_DEFAULT_HASH=self._new_hash, GIT_DEFAULT_REF_FORMAT="files")
        if not (sys.stderr and sys.stderr.isatty()):
            env["GIT_TERMINAL_PROMPT"] = "0"
        command = ["-c", "gc.autoDetach=false", "--git-dir", self._folder, *args]
        try:
            return git.run(command, env, SECONDS, stdin)
        except FileNotFoundError:
            raise RemoteError(self.name, "the `git` program is not on the PATH. Install it.") from None
        except subprocess.TimeoutExpired:
            raise RemoteError(self.name, f"git gave no answer in {SECONDS} s. Check the network.") from None

    def _failure(self, done: subprocess.CompletedProcess[bytes]) -> RemoteError:
        said = re.sub(r"://[^\s@]*@", "://", done.stderr.decode("utf-8", "replace"))
        first_paragraph = " ".join(said.split("\n\n")[0].split())
        said = scrub(first_paragraph, identifiers=False).text[:300].rstrip(".")
        if re.search(PASSING, said, re.I):
            return Unreachable(self.name, f"cannot be reached ({said}). Check the network, then sync again.")
        advice = f"Check that the repository exists and that you may push to its main branch: git ls-remote {self.url}"
        return RemoteError(self.name, f"git failed ({said}). {advice}")

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self._run(*args, stdin=stdin)
        if done.returncode:
            raise self._failure(done)
        return done.stdout

    @contextmanager
    def _locked(self) -> Iterator[None]:
        busy = "another command is using it. Try again when that has finished."
        try:
            with locks.held(f"{self._folder}.lock", SECONDS, busy):
                folder = Path(folders.private_dir(self._folder))
                for pattern in ("*.lock", "refs/**/*.lock", "reftable/*.lock"):
                    for left in folder.glob(pattern):  # by a git that was killed
                        left.unlink(missing_ok=True)
                if not all((folder / part).exists() for part in ("HEAD", "objects", "refs")):
                    self._start_afresh(self._new_hash)
                yield
        except Busy:
            raise RemoteError(self.name, busy) from None
        except OSError as error:
            raise RemoteError(self.name, f"cannot use {self._folder}: {error.strerror}.") from None

    def _start_afresh(self, hash: str) -> None:
        """Make our own repository anew. Git cannot fetch or push between two that use different hashes."""
        shutil.rmtree(self._folder, ignore_errors=True)
        folders.private_dir(self._folder)
        self._new_hash = hash
        self._git("init", "--quiet", "--bare", "--template=")
        self._head = self._items = None

    def _hash(self) -> str:
        return self._run("config", "--local", "extensions.objectformat").stdout.decode().strip() or "sha1"

    def _remote_head(self) -> str:
        """The commit at the tip of the remote's main branch; or nothing, if it is empty."""
        listed = self._git("ls-remote", "--heads", "--", self.url).decode("utf-8", "replace").splitlines()
        for line in listed:
            commit, _, branch = line.partition("\t")
            if branch == BRANCH:
                return commit
        if listed:  # most likely somebody's code, which must not gain a branch of private notes
            raise RemoteError(self.name, "it has branches, but none called main. Use an empty repository.")
        return ""

    def _update(self) -> str:
        """Fetch the remote's head if we lack it. Returns that commit."""
        head = self._remote_head()
        if head and head not in self._git("for-each-ref", "--format=%(objectname)").decode().split():
            hash = HASHES.get(len(head), "sha1")
            if hash != self._hash():
                self._start_afresh(hash)
            self._git("fetch", "--quiet", "--no-tags", "--depth=1", "--", self.url, f"+{BRANCH}:refs/incoming")
            head = self._git("rev-parse", "refs/incoming").decode().strip()
        if head != self._head:
            self._head = head
            self._items = None
        return head

    def _blobs(self, ids: Sequence[bytes]) -> Iterator[bytes]:
        """Git answers each id with a line that ends in a size, then that many bytes, then a line break."""
        if not ids:
            return
        stream = self._git("cat-file", "--batch", stdin=b"".join(id + b"\n" for id in ids))
        at = 0
        for _ in ids:
            start = stream.index(b"\n", at) + 1
            size = int(stream[at:start].split()[2])
            yield stream[start : start + size]
            at = start + size + 1

    def _files(self) -> dict[str, bytes]:
        """The content of each plain file that lies in a folder at the head, by path."""
        if not self._head:
            return {}
        blobs = {}
        for entry in self._git("ls-tree", "-r", "-z", self._head).split(b"\0"):
            about, _, path = entry.partition(b"\t")
            if about.startswith(b"100"):  # the mode of a plain file, and not of a link or a submodule
                blobs[path.decode("utf-8", "replace")] = about.split()[2]
        if SIGN not in blobs and not all(re.fullmatch(STARTER_FILES, path) for path in blobs):
            raise RemoteError(self.name, "its main branch holds other files. Use an empty repository.")
        paths = [path for path in blobs if "/" in path]
        return dict(zip(paths, self._blobs([blobs[path] for path in paths]), strict=True))

    def _load(self) -> dict[str, Item]:
        if self._head is None:
            self._update()
        if self._items is None:
            self._items = _items_in(self.name, self._files())
        return self._items

    def changes(self, cursor: str) -> Changes:
        with self._locked():
            head = self._update()
            if cursor and cursor == head:
                return Changes([], head, complete=False)
            return Changes([item.id for item in self._load().values()], head, complete=True)

    def fetch(self, ids: Sequence[str]) -> list[Item]:
        with self._locked():
            held = {item.id: item for item in self._load().values()}
            if not held.keys() >= set(ids):
                self._update()
                held = {item.id: item for item in self._load().values()}
        return [held[id] for id in dict.fromkeys(ids) if id in held]

    def write(self, items: Sequence[Item], remove: Sequence[str] = ()) -> None:
        for item in items:
            if "/" not in item.key or any(part[:1] in ("", ".") for part in item.key.split("/")):
                raise RemoteError(self.name, f"git cannot hold a file at {item.key!r}.")
        new = {seal(item.key): item for item in items}
        gone = set(remove)
        with self._locked():
            for attempt in range(PUSHES):
                held = self._load()
                others = {held[key].id for key, item in new.items() if key in held and held[key].id != item.id}
                is_stale = bool(others - gone)
                if is_stale and attempt:
                    break
                if not is_stale and self._push(items, held, gone):
                    return
                self._update()  # what we last saw may be what is out of date
        raise Stale(self.name, "someone else wrote to it first. Sync again.")

    def _push(self, items: Sequence[Item], held: dict[str, Item], gone: set[str]) -> bool:
        """Commit the change and push it. False if it is worth trying again."""
        after = {key: item for key, item in held.items() if item.id not in gone}
        after.update({seal(item.key): item for item in items})
        dropped = {item.key for item in held.values()} - {item.key for item in after.values()}
        commit = self._commit(items, dropped)
        done = self._run("push", "--quiet", "--", self.url, f"{commit}:{BRANCH}")
        if not done.returncode:
            self._head = commit
            self._items = after
            return True
        said = done.stderr.decode("utf-8", "replace")
        if re.search(OTHER_HASH, said):  # an empty repository has no id to tell its hash by
            (other,) = set(HASHES.values()) - {self._hash()}
            self._start_afresh(other)
        elif not re.search(OVERTAKEN, said):
            raise self._failure(done)
        return False

    def _commit(self, items: Sequence[Item], dropped: set[str]) -> str:
        author = ""
        if items:
            author = re.sub(r"[<>\x00-\x1f]", "", items[0].author)
        changed = {seal(key) for key in dropped} | {seal(item.key) for item in items}
        stream = [
            b"reset refs/outgoing\ncommit refs/outgoing\n",
            f"committer {author or 'Plainbrain'} <> {int(time.time())} +0000\n".encode(),
            _data(f"Sync {plural(len(changed), 'file')}\n".encode()),
        ]
        if self._head:
            stream.append(f"from {self._head}\n".encode())
        stream.append(_put(SIGN, "This repository is written by `brain sync`.\n"))
        for key in sorted(dropped):
            stream += [_delete(key), _delete(_record_path(key))]
        for item in items:
            record = json.loads(item.replace(text=None).payload())
            record.update(id=item.id, searched=bool(item.search_text))
            stream.append(_put(_record_path(item.key), json.dumps(record)))
            if item.text is None:
                stream.append(_delete(item.key))
            else:
                stream.append(_put(item.key, item.text))
        stream.append(b"\ndone\n")
        self._git("fast-import", "--quiet", "--force", "--done", stdin=b"".join(stream))
        return self._git("rev-parse", "refs/outgoing").decode().strip()

    def search(self, query: Query) -> list[Match]:
        """Search by keyword on this machine, since a git host offers no search."""
        with self._locked():
            self._update()
            items = [item for item in self._load().values() if _is_searched(item, query)]
        return _ranked(items, query.text)[: query.limit]
