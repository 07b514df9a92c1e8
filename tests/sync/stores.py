"""An empty store of each kind, and items to put in it."""

import contextlib
import math
import random
import secrets
from dataclasses import dataclass

import pytest

from helpers import git
from plainbrain.sync.contract import Item, open_remote
from sync import servers
from sync.fake_pinecone import FakePinecone

SERVED = ("postgres", "pgbouncer", "turso", "chroma")
CLIENTS = {
    "sqlite": ("apsw", "sqlite_vec"),
    "pinecone": ("pinecone",),
    "chroma": ("chromadb",),
    "postgres": ("psycopg",),
}


def kinds(*names):
    """Parameters for these kinds, or for all; those that need a server are live."""
    names = names or ("git", "sqlite", "pinecone", *SERVED)
    return [pytest.param(name, marks=[pytest.mark.live] if name in SERVED else []) for name in names]


def need_client(kind):
    for module in CLIENTS.get(kind, ()):
        pytest.importorskip(module, reason=f"the {kind} remote needs its extra: pip install 'plainbrain[{kind}]'")


def skip_backoff(monkeypatch):
    """Pinecone's client pauses between its own retries."""
    with contextlib.suppress(ImportError):
        monkeypatch.setattr("pinecone._internal.http_client._retry_sleep", lambda seconds: None)


@dataclass
class Store:
    kind: str
    url: str
    cleanup: contextlib.ExitStack
    fake: FakePinecone | None = None

    def open(self, name="far"):
        return self.cleanup.enter_context(open_remote(name, self.url))

    def settle(self):
        """Make every write so far visible."""
        if self.fake:
            self.fake.settle()


@contextlib.contextmanager
def empty_store(kind, folder, monkeypatch):
    if kind not in SERVED:  # a live test fails rather than skips
        need_client(kind)
    with contextlib.ExitStack() as cleanup:
        fake = None
        if kind == "git":
            git(folder, "init", "-q", "--bare", "-b", "main", "remote.git")
            url = str(folder / "remote.git")
        elif kind == "sqlite":
            url = f"sqlite://{folder}/memory.db"
        elif kind == "pinecone":
            fake = cleanup.enter_context(FakePinecone(delay=math.inf))
            monkeypatch.setenv("PINECONE_API_KEY", fake.key)
            url = f"pinecone+{fake.url}/brain"
        elif kind == "turso":
            url = f"turso+http://127.0.0.1:{cleanup.enter_context(servers.turso())}"
        elif kind == "chroma":
            url = f"chroma+http://127.0.0.1:{servers.chroma()}/brain-{secrets.token_hex(6)}"
        else:
            port = servers.pgbouncer() if kind == "pgbouncer" else servers.postgres()
            monkeypatch.setenv("PGPASSWORD", servers.PASSWORD)
            url = f"postgres://postgres@127.0.0.1:{port}/{servers.new_database(servers.postgres())}"
        yield Store(kind, url, cleanup, fake)


def direction(*seeds, width=384):
    """A unit vector. Those that share seeds are close."""
    parts = [[rng.gauss() for _ in range(width)] for rng in map(random.Random, seeds)]
    total = [sum(values) for values in zip(*parts, strict=True)]
    length = math.hypot(*total)
    return tuple(value / length for value in total)


def item(name, text="Some text.\n", **fields):
    searched = (text or "").replace("\0", " ")[:2000]
    defaults = {"author": "ada", "time": "2026-01-02T03:04:05Z", "search_text": searched}
    return Item(key=f"brain/{name}.md", text=text, **{**defaults, **fields})


def successor(old, text, **fields):
    return item(old.key.removeprefix("brain/").removesuffix(".md"), text, ancestors=(old.id, *old.ancestors), **fields)
