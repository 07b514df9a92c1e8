"""What every remote does, and what travels.

A remote is a set of items. An item is one revision of one file. It never changes, its id is a hash of its content,
and it lists the revisions that it descends from. Two machines that edit a file at once thus write different records,
so a store needs no transactions to keep both. An item's absence means nothing; only a tombstone deletes.

A file's name can give away what it said, so the tombstone of a purge travels under a sealed key: a hash of the key.
Every id and version check uses the sealed key, so that such a tombstone counts as one more revision of the same file.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self
from urllib.parse import parse_qsl, urlsplit

from plainbrain.core import extras
from plainbrain.core.paths import absolute
from plainbrain.core.record import Record
from plainbrain.errors import BadInput, BrainError

FORMAT = 1
MAX_TEXT_BYTES = 8_000_000
MAX_SEARCH_BYTES = 8_000
SEALED = "purged/"
DAMAGED = "it holds a damaged record. Empty it and sync again to refill it."
# The fields of an item that a remote must give back, in the order of the payload.
CARRIED = ("key", "text", "ancestors", "erased", "author", "time", "repo", "active")


def is_sealed(key: str) -> bool:
    return bool(re.fullmatch(SEALED + "[0-9a-f]{32}", key))


def seal(key: str) -> str:
    """A one-way stand-in for a key. A sealed key stands for itself."""
    if is_sealed(key):
        return key
    return SEALED + hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()[:32]


class RemoteError(BrainError):
    """A failure that trying again will not cure. `problem` says what to do, and holds no credential."""

    def __init__(self, remote: str, problem: str) -> None:
        super().__init__(f"Remote '{remote}': {problem}")
        self.remote = remote
        self.problem = problem


class Unreachable(RemoteError):
    """A failure that may pass: no connection, a timeout, a rate limit. The caller backs off and tries again."""


class Stale(RemoteError):
    """Someone else wrote one of these files first. The caller reads the changes and tries again."""


class Item(Record, kw_only=False):
    key: str  # "<area>/<relative path>", in any script
    text: str | None  # the whole file, BOM and line ends included; None in a tombstone
    ancestors: tuple[str, ...] = ()  # ids of the revisions that this one replaces, newest first
    erased: tuple[str, ...] = ()  # fingerprints of the memories that were purged from this file
    author: str = ""
    time: str = ""  # ISO 8601; for people, never for ordering
    repo: str = ""  # the repo's key; empty for a global file
    active: bool = True  # false once withdrawn, corrected or archived
    # Only for the server's search. They are no part of the id or the payload, and need not come back.
    search_text: str = ""  # no NUL, at most MAX_SEARCH_BYTES; empty: never found
    vector: tuple[float, ...] = ()  # unit length; empty where there is no encoder

    def _carried(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in CARRIED}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and other._carried() == self._carried()

    def __hash__(self) -> int:
        return hash(self.id)

    @cached_property
    def id(self) -> str:
        """24 hexadecimal digits."""
        content = [seal(self.key), self.text, self.ancestors, self.erased]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]

    @property
    def is_purge(self) -> bool:
        return self.text is None and bool(self.erased)

    def ancestor_with(self, text: str) -> Item | None:
        """The latest revision that this one descends from and that had this text.

        It is found from its id, which can be worked out again as long as the list of ancestors is whole.
        """
        # The text is hashed once. What follows it is as in `id`.
        opening = hashlib.sha256(json.dumps([seal(self.key), text])[:-1].encode())
        for depth, id in enumerate(self.ancestors, 1):
            for erased in dict.fromkeys([self.erased, ()]):
                whole = opening.copy()
                whole.update(f", {json.dumps([self.ancestors[depth:], erased])[1:]}".encode())
                if whole.hexdigest().startswith(id):
                    return Item(self.key, text, self.ancestors[depth:], erased)
        return None

    def sealed(self) -> Self:
        """The item as a remote is given it: the tombstone of a purge names neither its file nor its repo."""
        if self.is_purge:
            return self.replace(key=seal(self.key), repo="")
        return self

    def payload(self) -> str:
        """All that a backend must give back, as ASCII JSON. A store with small records keeps it in parts."""
        return json.dumps({"format": FORMAT, **self._carried()})

    @classmethod
    def from_payload(cls, remote: str, payload: str) -> Self:
        try:
            values = json.loads(payload)
            if values["format"] != FORMAT:
                raise RemoteError(remote, "it was written by a newer Plainbrain. Upgrade this one.")
            strings = [values[name] for name in ("key", "author", "time", "repo")]
            strings = strings + values["ancestors"] + values["erased"]  # a TypeError unless both are lists
            if not all(isinstance(each, str) for each in strings) or not isinstance(values["text"], str | None):
                raise TypeError
            values.update(ancestors=tuple(values["ancestors"]), erased=tuple(values["erased"]))
            return cls(**{name: values[name] for name in CARRIED})
        except (ValueError, KeyError, TypeError, RecursionError):
            raise RemoteError(remote, DAMAGED) from None


class Changes(Record, kw_only=False):
    ids: Sequence[str]  # of items that are held now and were added since the cursor; naming more does no harm
    cursor: str
    complete: bool  # `ids` names everything that the remote holds


class Query(Record, kw_only=False):
    text: str  # the user's words, never syntax
    vector: tuple[float, ...] = ()
    mode: str = "hybrid"  # or "keyword", "semantic"; a backend that lacks one way uses the other
    limit: int = 10
    repos: tuple[str, ...] | None = None  # only items whose `repo` is one of these; "" stands for global ones
    inactive: bool = False  # also items that are not `active`


class Match(Record, kw_only=False):
    item: Item
    score: float  # higher is better


class Remote(ABC):
    """Making one touches no network. The first use creates or migrates whatever the store needs."""

    # Whether `write` is all or nothing and checks versions. Such a remote holds one item for each key.
    checks_versions: ClassVar[bool] = False
    batch: ClassVar[int] = 200  # the most items in one `write`

    def __init__(self, name: str, url: str) -> None:
        self.name = name
        self.url = url

    @abstractmethod
    def changes(self, cursor: str) -> Changes:
        """What is new since a cursor that this method gave out. It may be late, but must skip nothing for good.

        The answer is complete if the cursor is empty, if it comes from a store that has since been emptied or
        restored, or if the backend has no cursors. Otherwise it takes a constant number of round trips.
        """

    @abstractmethod
    def fetch(self, ids: Sequence[str]) -> list[Item]:
        """These items, however many, in any order. Those that are gone or not yet wholly visible are left out."""

    @abstractmethod
    def write(self, items: Sequence[Item], remove: Sequence[str] = ()) -> None:
        """Store the items, then erase the ids in `remove`, text and vector too. Either may be done twice.

        The caller passes at most `batch` items, one for each key; a backend splits them further as it must. With
        `checks_versions`, it raises Stale and changes nothing if it holds, under an item's key, sealed or not, an id
        that is neither the item's own nor in `remove`. Without, it keeps both.
        """

    @abstractmethod
    def search(self, query: Query) -> list[Match]:
        """The best items first. Never one without `search_text`, such as a tombstone."""

    def close(self) -> None:  # noqa: B027 - not every backend holds a connection
        """Let go of any connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Backend(Record, kw_only=False):
    module: str  # in `backends`
    schemes: tuple[str, ...]
    extra: str = ""
    credential: str = ""  # where its secret is read from


GIT = Backend("git", ("git", "ssh", "https", "http", "file"), credential="git's credential helper or an SSH key")
DATABASES = (
    Backend("sqlite", ("sqlite",), "sqlite"),
    Backend("postgres", ("postgres", "postgresql"), "postgres", "$PGPASSWORD"),
    Backend("turso", ("libsql", "turso", "turso+http"), credential="$TURSO_AUTH_TOKEN"),
    Backend("chroma", ("chroma", "chroma+http", "chroma+https"), "chroma", "$CHROMA_API_KEY"),
    Backend("pinecone", ("pinecone", "pinecone+http"), "pinecone", "$PINECONE_API_KEY"),
)
BACKENDS = (GIT, *DATABASES)


def backend_for(url: str) -> Backend:
    """Refuses a URL that holds a credential. No message repeats the URL, in case it does."""
    if not url or url.startswith("-") or not url.isprintable():
        raise BadInput("That is not a URL or a path. See `brain remote add --help`.")
    if "://" not in url:
        _check_git_path(url)
        return GIT
    backend = _backend_with_scheme(url.partition("://")[0].lower())
    if _holds_credential(url, backend):
        message = "Leave the password or token out of the URL, which is saved in a file."
        if backend.credential:
            message += f" Use {backend.credential} instead."
        raise BadInput(message)
    return backend


def _check_git_path(url: str) -> None:
    """Git takes a path, or user@host:path."""
    if re.search(r"(?i)^[^/@:]*:[^/@]*@|\bpassword\s*=", url):
        raise BadInput("Give the remote as a URL, and leave the password out. See `brain remote add --help`.")
    start = url.partition(":")[0]
    if url.endswith(".db") or any(start in backend.schemes for backend in DATABASES):
        raise BadInput("Git would take that for a repository. A database needs a URL, as in sqlite://~/memory.db.")


def _backend_with_scheme(scheme: str) -> Backend:
    for backend in BACKENDS:
        if scheme in backend.schemes:
            return backend
    schemes = ", ".join(f"{backend.schemes[0]}://" for backend in DATABASES)
    raise BadInput(f"No remote has that scheme. Use a git URL or path, or one of: {schemes}.")


def _holds_credential(url: str, backend: Backend) -> bool:
    try:
        options = parse_qsl(urlsplit(url).query)
    except ValueError:
        raise BadInput("That URL is malformed. See `brain remote add --help`.") from None
    if any(re.search(r"(?i)password|token|secret|api.?key", name) for name, _ in options):
        return True
    rest = url.partition("://")[2]
    # An unescaped password may hold a slash or a question mark, so all that precedes the last @ is suspect.
    login = rest.rpartition("@")[0]
    if not login or rest.startswith("/"):
        return False
    if ":" in login:
        return True
    # Only git and PostgreSQL have user names, and a long one for git is a token.
    if backend is GIT:
        return len(login) > 30
    return backend.module != "postgres"


def anchored(url: str, cwd: str) -> str:
    """The URL as it is saved. A git repository's relative path would mean another place in each folder."""
    has_scheme_or_host = re.match(r"[^/\\]{2,}:", url)
    if backend_for(url) is GIT and not has_scheme_or_host:
        return absolute(url, cwd)
    return url


def open_remote(name: str, url: str) -> Remote:
    backend = backend_for(url)
    try:
        remote: Remote = importlib.import_module(f"plainbrain.sync.backends.{backend.module}").connect(name, url)
    except ImportError as error:
        if not backend.extra:
            raise
        raise RemoteError(name, f"its client, {error.name}, is not installed. {extras.advice(backend.extra)}") from None
    return remote
