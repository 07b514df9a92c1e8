"""How the remotes scale, as counts and ratios. Run tests/live/install-servers first.

python benchmarks/remotes.py [--sizes 10000 100000] [--only trips|search]
"""

import argparse
import contextlib
import os
import random
import select
import socket
import socketserver
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

# The servers are started as in the tests.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "sync"))

import servers
from corpus import COMMON, _vocabulary, write_notes

from plainbrain import Brain
from plainbrain.sync.backends.hybrid_search import WIDTH
from plainbrain.sync.backends.sqlite import SqliteRemote
from plainbrain.sync.contract import Item, Query, open_remote

NOTES = (50, 1_000)
QUERIES = 200
TOPIC_SIZE = 100
REPOS = 20
BATCH = 1_000
# Memory and planner settings stay at their defaults. Parallel index builds share memory through files,
# since a container has little /dev/shm.
LOADING = ("dynamic_shared_memory_type=mmap", "full_page_writes=off", "max_wal_size=2GB")
MODES = ("hybrid", "keyword", "semantic")


@contextlib.contextmanager
def relay(port, trips):
    """A port that leads to `port`, and adds to `trips` whenever the server starts to answer."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(ConnectionError):
                asked = False
                while True:
                    source = select.select([self.request, server], [], [])[0][0]
                    data = source.recv(1 << 20)
                    if not data:
                        return
                    if source is not server:
                        # Like a network's latency, this lets all that is sent without waiting travel together.
                        time.sleep(0.05 * (not asked))
                    elif asked:
                        trips.append(port)
                    asked = source is not server
                    (server if asked else self.request).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener.server_address[1]
        listener.shutdown()


@contextlib.contextmanager
def counted(kind, folder):
    """An empty remote's URL, and a function that tells how many round trips it has had."""
    trips = []
    if kind == "git":
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder / "remote.git"], check=True)
        trace = folder / "trace"
        with mock.patch.dict(os.environ, GIT_TRACE=str(trace)):
            services = ("built-in: git upload-pack", "built-in: git receive-pack")
            yield f"file://{folder}/remote.git", lambda: sum(map(trace.read_text().count, services))
    elif kind == "sqlite":
        with mock.patch.object(
            SqliteRemote, "_transaction", autospec=True, side_effect=SqliteRemote._transaction
        ) as transaction:
            yield f"sqlite://{folder}/memory.db", lambda: transaction.call_count
    elif kind == "turso":
        with servers.turso() as server, relay(server, trips) as port:
            yield f"turso+http://127.0.0.1:{port}", lambda: len(trips)
    else:
        with relay(servers.postgres(), trips) as port:
            yield f"postgres://postgres@127.0.0.1:{port}/{servers.new_database(servers.postgres())}", lambda: len(trips)


def idle_trips(kind, notes):
    with tempfile.TemporaryDirectory() as name, counted(kind, Path(name)) as (url, so_far):
        with mock.patch.dict(os.environ, HOME=name, XDG_CACHE_HOME=os.environ["HOME"]), contextlib.chdir(name):
            write_notes(Path(name) / ".agent-brain", notes)
            Brain().remotes.add("far", url)
            (first,) = Brain().remotes.sync()
            assert len(first.pushed) + len(first.skipped) == notes, first.error  # random words can look like a password
            before = so_far()
            (idle,) = Brain().remotes.sync()
            assert not (idle.error or idle.pushed or idle.pulled), idle
        return so_far() - before


def report_trips():
    print(f"Round trips of a sync with nothing to do, at {NOTES[0]:,} and {NOTES[1]:,} notes")
    units = {"git": "connections", "sqlite": "transactions", "postgres": "with the login", "turso": "requests"}
    for kind, unit in units.items():
        print(f"  {kind:9}", *(f"{idle_trips(kind, notes):3}" for notes in NOTES), f" ({unit})", flush=True)


class Memories:
    """Notes of about 2 KB with Zipf's word frequencies, whose vectors lie in clusters of a hundred."""

    def __init__(self, count):
        self.count = count
        self.rng = random.Random(1)
        noise = np.random.default_rng(1)
        self.words, self.weights = _vocabulary(self.rng)
        # Sentence vectors vary along far fewer directions than they have dimensions.
        self.basis = noise.standard_normal((48, WIDTH), dtype=np.float32)
        topics = noise.standard_normal((max(count // TOPIC_SIZE, 1), 48), dtype=np.float32)
        self.points = topics[noise.integers(len(topics), size=count)] + noise.standard_normal((count, 48), np.float32)
        self.vectors = self._unit(self.points)
        self.asked = dict.fromkeys(self.rng.sample(range(count), QUERIES))
        self.noise = noise

    def _unit(self, points):
        vectors = points @ self.basis
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    def item(self, number):
        subject = self.rng.sample(self.words[len(COMMON) :], 2)
        words = subject + self.rng.choices(self.words, cum_weights=self.weights, k=280)
        if number in self.asked:
            # A question names one thing that the note is about, four more of its words, and two that it may lack.
            stray = self.rng.choices(self.words, cum_weights=self.weights, k=2)
            vector = self._unit(self.points[number] + self.noise.standard_normal(48, np.float32))
            self.asked[number] = " ".join([subject[0], *self.rng.sample(words, 4), *stray]), tuple(vector.tolist())
        text = " ".join(words)
        vector = tuple(self.vectors[number].tolist())
        return Item(f"brain/{number}", text, repo=f"repo-{number % REPOS}", search_text=text, vector=vector)


def load(url, memories):
    """Through the product's own `write`. Writers take turns, so two keep the client and the server both busy."""

    def write(items):
        with open_remote("far", url) as remote:
            remote.write(items)

    with ThreadPoolExecutor(2) as pool:
        writes = []
        for start in range(0, memories.count, BATCH):
            items = [memories.item(number) for number in range(start, min(start + BATCH, memories.count))]
            if len(writes) == 2:
                writes.pop(0).result()
            writes.append(pool.submit(write, items))
        for last in writes:
            last.result()


def filled(port, memories):
    database = servers.new_database(port)
    began = time.perf_counter()
    url = f"postgres://postgres@127.0.0.1:{port}/{database}"
    remote = open_remote("far", url)
    remote.changes("")
    with servers.administer(port, database) as connection:
        # Built once at the end from the product's own definitions, which is several times quicker.
        indexes = connection.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE indexname ~ '^brain_items_by_(words|meaning)$'"
        ).fetchall()
        for name, _ in indexes:
            connection.execute(f"DROP INDEX plainbrain.{name}")
        load(url, memories)
        loaded = time.perf_counter()
        connection.execute("SET maintenance_work_mem = '512MB'")
        for _, definition in indexes:
            connection.execute(definition)
        connection.execute("VACUUM ANALYZE")
        size = connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]
    took = f"loaded in {loaded - began:.0f} s, indexed in {time.perf_counter() - loaded:.0f} s"
    print(f"  {memories.count:,} memories take {size / 1e6:,.0f} MB; {took}", flush=True)
    return remote


def ask(remote, memories, number, mode, scoped):
    """The time taken, whether the wanted note is in the top ten, and the share of the ten truly nearest that are."""
    text, vector = memories.asked[number]
    query = Query(text, vector, mode, repos=(f"repo-{number % REPOS}", "") if scoped else None)
    start = time.perf_counter()
    matches = remote.search(query)
    seconds = time.perf_counter() - start
    found = {int(match.item.key.removeprefix("brain/")) for match in matches}
    if mode != "semantic":
        return seconds, number in found, 0
    among = np.arange(number % REPOS, memories.count, REPOS) if scoped else np.arange(memories.count)
    nearest = among[np.argsort(-np.einsum("ij,j->i", memories.vectors, np.float32(vector))[among])[:10]]
    return seconds, number in found, len(found & set(nearest.tolist())) / 10


def compare(stores):
    for scoped in (False, True):
        for mode in MODES:
            results = [[] for _ in stores]
            for turn in range(QUERIES):  # in turns, so that other work on the machine slows both alike
                for (remote, memories), rows in zip(stores, results, strict=True):
                    rows.append(ask(remote, memories, list(memories.asked)[turn], mode, scoped))
            times = [[row[0] for row in rows] for rows in results]
            wanted = [[row[1] for row in rows] for rows in results]
            exact = [[row[2] for row in rows] for rows in results]
            small, large = map(statistics.median, times)
            line = f"  {mode:9}{f'1 repo of {REPOS}' if scoped else 'all':13}"
            line += f" median {small * 1000:5.1f} and {large * 1000:5.1f} ms, ratio {large / small:.2f};"
            line += " wanted note in top 10: {:.0%} and {:.0%}".format(*map(statistics.mean, wanted))
            if mode == "semantic":
                line += "; of the exact top 10: {:.0%} and {:.0%}".format(*map(statistics.mean, exact))
            print(line, flush=True)


def report_search(sizes):
    print(f"Search in PostgreSQL at {sizes[0]:,} and {sizes[1]:,} memories, {QUERIES} queries")
    compare([(filled(servers.postgres(*LOADING), memories), memories) for memories in map(Memories, sizes)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=(10_000, 100_000))
    parser.add_argument("--only", choices=("trips", "search"))
    options = parser.parse_args()
    path = os.environ["PATH"]
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(HOME=home, PATH=path, HF_HUB_OFFLINE="1", PGPASSWORD=servers.PASSWORD)
        if options.only != "search":
            report_trips()
        if options.only != "trips":
            report_search(options.sizes)


if __name__ == "__main__":
    main()
