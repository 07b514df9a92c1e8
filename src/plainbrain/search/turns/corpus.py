"""The passages in reach of a search, as arrays in the order in which they were said."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainbrain.search.encoder import Vectors, quantised, unit
from plainbrain.search.turns.index import TurnIndex, within

Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]

ROW = np.dtype(
    [(name, np.intp) for name in ("p", "n", "session", "speaker", "start", "size")]
    + [("seconds", np.float64), ("asks", bool), ("dated", bool)]
)


class Corpus:
    """Each array has a row for each passage. It holds for one generation of the index, and is kept between searches."""

    def __init__(self, index: TurnIndex, repos: Sequence[str] | None) -> None:
        self.generation = index.get("generation")
        self.repos = repos
        self.speakers: dict[str, int] = {}  # the number of each name
        table = np.fromiter(self._read(index), ROW)
        table = table[np.lexsort((table["p"], table["n"], table["session"]))]
        self.count = len(table)
        self.passage = table["p"].copy()
        self.turn = table["n"].copy()
        self.session = table["session"].copy()
        self.speaker = table["speaker"].copy()
        self.start = table["start"].copy()
        self.size = table["size"].copy()
        self.seconds = table["seconds"].copy()
        self.asks = table["asks"].astype(np.float32)
        self.dated = table["dated"].astype(np.float32)

        self.session_size = np.bincount(self.session, self.size)
        lengths = np.bincount(self.session)
        first_rows = np.cumsum(lengths) - lengths
        self.position = np.arange(self.count) - first_rows[self.session]  # within its session
        self._remaining = lengths[self.session] - self.position - 1
        self._row = np.full(self.passage.max(initial=0) + 2, -1)
        self._row[self.passage] = np.arange(self.count)
        self.encoded: Flags = np.zeros(self.count, bool)
        self._means: NDArray[np.int8] | None = None

    def _read(self, index: TurnIndex) -> Iterator[tuple[Any, ...]]:
        """Each passage as a `ROW`, with numbers for its session and its speaker."""
        sessions: dict[tuple[str, str], int] = {}
        sql = f"""SELECT p, n, repo, session, speaker, start, size, seconds, asks, dated FROM passages
            WHERE {within(self.repos)}"""
        for batch in index.batches(sql, self.repos or ()):
            for p, n, repo, session_name, speaker_name, *rest in batch:
                session = sessions.setdefault((repo, session_name), len(sessions))
                speaker = self.speakers.setdefault(speaker_name, len(self.speakers))
                yield (p, n, session, speaker, *rest)

    def _rows(self, passages: Rows) -> Rows:
        """The row of each passage, or -1 for one that is out of reach."""
        return self._row[np.minimum(passages, len(self._row) - 1)]

    def holders(self, index: TurnIndex, spellings: Sequence[str]) -> Rows:
        rows = self._rows(np.fromstring(index.holders(spellings), np.intp, sep=","))
        return rows[rows >= 0]

    def reaches(self, rows: Rows, step: int) -> Flags:
        """Whether each row's session goes on for so many passages: back, if the step is negative."""
        room: Rows = self._remaining if step > 0 else self.position
        return room[rows] >= abs(step)

    def beside(self, rows: Rows, step: int) -> Rows:
        """The rows so many steps away; a row itself where its session ends sooner."""
        return rows + step * self.reaches(rows, step)

    @cached_property
    def recency(self) -> Vectors:
        """From 0 for the oldest to 1 for the newest."""
        order = np.argsort(np.nan_to_num(self.seconds), kind="stable")
        return (np.argsort(order) / self.count).astype(np.float32)

    def cosines(self, index: TurnIndex, vector: Vectors) -> Vectors:
        """Each passage's likeness to the vector; 0 for one that is not yet encoded."""
        if self._means is None:
            self._means = self._load_means(index, len(vector))
        import simsimd

        query = quantised(unit(vector))
        distances = np.asarray(simsimd.cdist(query[None], self._means, "cosine"), np.float32)[0]
        return np.where(self.encoded, 1 - distances, 0)

    def _load_means(self, index: TurnIndex, width: int) -> NDArray[np.int8]:
        means = np.zeros((self.count, width), np.int8)
        sql = f"SELECT p, vector FROM passages CROSS JOIN means USING (p) WHERE {within(self.repos)}"
        for batch in index.batches(sql, self.repos or ()):
            numbers, vectors = zip(*batch, strict=True)
            rows = self._rows(np.array(numbers))
            means[rows] = np.frombuffer(b"".join(vectors), np.int8).reshape(-1, width)
            self.encoded[rows] = True
        return means
