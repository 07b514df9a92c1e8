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
from dataclasses import replace
from pathlib import Path

from plainbrain.core import folders, locks
from plainbrain.core.scrub import scrub
from plainbrain.errors import Busy
from plainbrain.sync.contract import SEALED, Changes, Item, Match, Query, Remote, RemoteError, Stale, Unreachable, seal
from plainbrain.text.phrasing import plural
from plainbrain.text.words import content_words

BRANCH = "refs/heads/main"
RECORDS = ".plainbrain"
SIGN = ".plainbrain-remote"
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
    return b'"' + b"".join(b"\\%03o" % byte for byte in path.encode()) + b'"'


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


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
        command = ["git", "-c", "gc.autoDetach=false", "--git-dir", self._folder, *args]
        try:
            return subprocess.run(command, input=stdin, env=env, capture_output=True, timeout=SECONDS)
        except FileNotFoundError:
            raise RemoteError(self.name, "the `git` program is not on the PATH. Install it.") from None
        except subprocess.TimeoutExpired:
            raise RemoteError(self.name, f"git gave no answer in {SECONDS} s. Check the network.") from None

    def _failure(self, done: subprocess.CompletedProcess[bytes]) -> RemoteError:
        said = re.sub(r"://[^\s@]*@", "://", done.stderr.decode("utf-8", "replace"))
        said = scrub(" ".join(said.split("\n\n")[0].split()), identifiers=False).text[:300].rstrip(".")
        if re.search(PASSING, said, re.I):
            return Unreachable(self.name, f"cannot be reached ({said}). Check the network, then sync again.")
        advice = f"Check that the repository exists and that you may push to its main branch: git ls-remote {self.url}"
        return RemoteError(self.name, f"git failed ({said}). {advice}")

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        if (done := self._run(*args, stdin=stdin)).returncode:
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

    def _update(self) -> str:
        listed = self._git("ls-remote", "--heads", "--", self.url).decode("utf-8", "replace").splitlines()
        head = next((line.split()[0] for line in listed if line.split()[1:] == [BRANCH]), "")
        if listed and not head:  # most likely somebody's code, which must not gain a branch of private notes
            raise RemoteError(self.name, "it has branches, but none called main. Use an empty repository.")
        if head and head not in self._git("for-each-ref", "--format=%(objectname)").decode().split():
            hash = HASHES.get(len(head), "sha1")
            if hash != self._hash():
                self._start_afresh(hash)
            self._git("fetch", "--quiet", "--no-tags", "--depth=1", "--", self.url, f"+{BRANCH}:refs/incoming")
            head = self._git("rev-parse", "refs/incoming").decode().strip()
        if head != self._head:
            self._head, self._items = head, None
        return head

    def _blobs(self, ids: Sequence[bytes]) -> Iterator[bytes]:
        stream, at = self._git("cat-file", "--batch", stdin=b"".join(id + b"\n" for id in ids)), 0
        for _ in ids:
            start = stream.index(b"\n", at) + 1
            at = start + int(stream[at:start].split()[2]) + 1
            yield stream[start : at - 1]

    def _load(self) -> dict[str, Item]:
        if self._head is None:
            self._update()
        if self._items is not None:
            return self._items
        listing = self._git("ls-tree", "-r", "-z", self._head) if self._head else b""
        entries = [entry.split(b"\t", 1) for entry in listing.split(b"\0") if entry]
        blobs = {path.decode("utf-8", "replace"): about.split()[2] for about, path in entries if about[:3] == b"100"}
        if SIGN not in blobs and not all(re.fullmatch(r"(?i)(readme|licen[sc]e|\.git)[^/]*", path) for path in blobs):
            raise RemoteError(self.name, "its main branch holds other files. Use an empty repository.")
        blobs = {path: id for path, id in blobs.items() if "/" in path}
        files = dict(zip(blobs, self._blobs(list(blobs.values())) if blobs else (), strict=True))
        items: dict[str, Item] = {}
        paths = {seal(path): path for path in files}
        for path in [path for path in files if path.startswith(f"{RECORDS}/")]:
            record = files.pop(path).decode("utf-8", "replace")
            known = Item.from_payload(self.name, record)
            known = replace(known, key=paths.get(known.key, known.key))  # a purged name can be used again by hand
            text = self._text(files.pop(known.key, None))
            about = json.loads(record)
            item, id = (
                replace(known, text=text, search_text=text if text and about.get("searched") else ""),
                str(about.get("id")),
            )
            if item.id == id:
                items[seal(item.key)] = item
            elif text is not None:  # edited by hand, in a clone or on the host's web page
                # A file put back from a backup is that earlier revision, which replaces nothing.
                earlier = item.ancestor_with(text)
                if earlier:
                    item = replace(item, ancestors=earlier.ancestors, erased=earlier.erased)
                else:
                    item = replace(item, ancestors=(id, *item.ancestors))
                items[seal(item.key)] = replace(item, active=True)
        for path, content in files.items():
            if path.endswith(".md") and path[0] != "." and (text := self._text(content)) is not None:
                items[seal(path)] = Item(path, text, search_text=text)
        self._items = items
        return items

    @staticmethod
    def _text(content: bytes | None) -> str | None:
        try:
            return None if content is None else content.decode()
        except UnicodeDecodeError:
            return None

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
        with self._locked():
            for attempt in range(PUSHES):
                held, gone = self._load(), set(remove)
                if any(key in held and held[key].id not in (item.id, *gone) for key, item in new.items()):
                    if attempt:
                        break
                    self._update()  # what we last saw may be what is out of date
                    continue
                after = {key: item for key, item in held.items() if item.id not in gone} | new
                commit = self._commit(items, {i.key for i in held.values()} - {i.key for i in after.values()})
                done = self._run("push", "--quiet", "--", self.url, f"{commit}:{BRANCH}")
                if not done.returncode:
                    self._head, self._items = commit, after
                    return
                said = done.stderr.decode("utf-8", "replace")
                if re.search(OTHER_HASH, said):  # an empty repository has no id to tell its hash by
                    (other,) = set(HASHES.values()) - {self._hash()}
                    self._start_afresh(other)
                elif not re.search(OVERTAKEN, said):
                    raise self._failure(done)
                self._update()
        raise Stale(self.name, "someone else wrote to it first. Sync again.")

    def _commit(self, items: Sequence[Item], dropped: set[str]) -> str:
        author = re.sub(r"[<>\x00-\x1f]", "", items[0].author if items else "") or "Plainbrain"
        count = len({*map(seal, dropped), *(seal(item.key) for item in items)})
        stream = [
            f"reset refs/outgoing\ncommit refs/outgoing\ncommitter {author} <> {int(time.time())} +0000\n".encode(),
            _data(f"Sync {plural(count, 'file')}\n".encode()),
            f"from {self._head}\n".encode() if self._head else b"",
            f"M 100644 inline {SIGN}\n".encode() + _data(b"This repository is written by `brain sync`.\n"),
        ]
        stream += [b"D %s\nD %s\n" % (_quoted(key), _quoted(_record_path(key))) for key in sorted(dropped)]
        for item in items:
            about = {"id": item.id, "searched": bool(item.search_text)}
            record = json.dumps({**json.loads(replace(item, text=None).payload()), **about})
            stream.append(b"M 100644 inline %s\n" % _quoted(_record_path(item.key)) + _data(record.encode()))
            if item.text is None:
                stream.append(b"D %s\n" % _quoted(item.key))
            else:
                stream.append(b"M 100644 inline %s\n" % _quoted(item.key) + _data(item.text.encode()))
        self._git("fast-import", "--quiet", "--force", "--done", stdin=b"".join([*stream, b"\ndone\n"]))
        return self._git("rev-parse", "refs/outgoing").decode().strip()

    def search(self, query: Query) -> list[Match]:
        """By keyword, here, since a git host offers no search."""
        with self._locked():
            self._update()
            items = [
                item
                for item in self._load().values()
                if item.search_text
                and (item.active or query.inactive)
                and (query.repos is None or item.repo in query.repos)
            ]
        wanted = set(content_words(query.text))
        counts = [Counter(content_words(item.text or "")) for item in items]
        rarity = {word: math.log(1 + len(items) / (1 + sum(word in count for count in counts))) for word in wanted}
        mean = sum(count.total() for count in counts) / max(len(counts), 1) or 1
        matches = [
            Match(
                item,
                sum(rarity[word] * count[word] / (count[word] + 0.3 + 0.9 * count.total() / mean) for word in wanted),
            )
            for item, count in zip(items, counts, strict=True)
        ]
        return sorted((match for match in matches if match.score), key=lambda match: -match.score)[: query.limit]
