"""The passages in reach of a search, as arrays in the order in which they were said."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plainbrain.search.encoder import Vectors
from plainbrain.search.turns.index import TurnIndex, within
from plainbrain.search.turns.vectors import quantised

Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]

ROW = np.dtype(
    [(name, np.intp) for name in ("p", "n", "session", "speaker", "start", "size")]
    + [("seconds", np.float64), ("asks", bool), ("dated", bool)]
)


class Corpus:
    """Good for one generation of the index, and worth keeping between searches."""

    def __init__(self, index: TurnIndex, repos: Sequence[str] | None) -> None:
        self.generation, self.repos = index.get("generation"), repos
        sessions: dict[tuple[str, str], int] = {}
        speakers: dict[str, int] = {}
        found = index.db.execute(
            "SELECT p, n, repo, session, speaker, start, size, seconds, asks, dated FROM passages"
            f" WHERE {within(repos)}",
            repos or (),
        )
        table = np.fromiter(
            (
                (p, n, sessions.setdefault((repo, name), len(sessions)), speakers.setdefault(who, len(speakers)), *rest)
                for p, n, repo, name, who, *rest in found
            ),
            ROW,
        )
        table = table[np.lexsort((table["p"], table["n"], table["session"]))]
        self.count, self.speakers = len(table), list(speakers)
        self.passage, self.turn, self.session, self.speaker, self.start, self.size, self.seconds = (
            table[name].copy()
            for name in ROW.names[:7]  # type: ignore[index]
        )
        self.asks, self.dated = table["asks"].astype(np.float32), table["dated"].astype(np.float32)
        self.session_size = np.bincount(self.session, self.size)
        lengths = np.bincount(self.session)
        self.position = np.arange(self.count) - (np.cumsum(lengths) - lengths)[self.session]
        self._remaining = lengths[self.session] - self.position - 1
        self._row = np.full(self.passage.max(initial=0) + 2, -1)
        self._row[self.passage] = np.arange(self.count)
        self.encoded: Flags = np.zeros(self.count, bool)
        self._means: NDArray[np.int8] | None = None

    def _rows(self, passages: Rows) -> Rows:
        """-1 for a passage that is out of reach."""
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

        distances = np.asarray(simsimd.cdist(quantised(vector)[None], self._means, "cosine"), np.float32)[0]
        return np.where(self.encoded, 1 - distances, 0)

    def _load_means(self, index: TurnIndex, width: int) -> NDArray[np.int8]:
        means = np.zeros((self.count, width), np.int8)
        found = index.db.execute(
            f"SELECT p, vector FROM passages CROSS JOIN means USING (p) WHERE {within(self.repos)}", self.repos or ()
        )
        while batch := found.fetchmany(4096):
            numbers, vectors = zip(*batch, strict=True)
            rows = self._rows(np.array(numbers))
            means[rows] = np.frombuffer(b"".join(vectors), np.int8).reshape(-1, width)
            self.encoded[rows] = True
        return means
