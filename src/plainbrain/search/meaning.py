"""Memories' vectors: making them, and comparing a query with them. Heavy, so never imported by a hook."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import islice, repeat
from time import monotonic

import numpy as np

from plainbrain.core import folders, locks
from plainbrain.core.memory import Memory
from plainbrain.errors import Busy
from plainbrain.search import calibration, encoder, lexicon, loading
from plainbrain.search.encoder import Encoder, Vectors, quantised, unit, unpack
from plainbrain.search.index import VECTOR_SCALE, Index
from plainbrain.search.index_set import Condition, Filter, IndexSet, Slot
from plainbrain.search.passages import passages, phrase_passages
from plainbrain.text.words import is_unspaced

FIRST_TOKENS = 256
BATCH_SECONDS = 1.0
TABLE_BATCH = 256
TABLE_LOCK_SECONDS = 900
MAPPED_BYTES = 2**30
COMPARED_AT_ONCE = 256  # memories: few enough that their vectors stay in the processor's cache
MULTILINGUAL_PIECES = 2_000  # of unspaced scripts; an English vocabulary has a few hundred

# Memories that were compared together, the cosines of all their passages, and where those of each begin.
_Batch = tuple[tuple[Slot, ...], Vectors, np.ndarray]


def _pack(vectors: Vectors) -> bytes:
    return quantised(vectors).tobytes()


def encode(model: Encoder, memory: Memory, known: bytes = b"", whole: bool = False) -> tuple[bool, bytes, bytes]:
    """Encode the memory's passages after the `known` ones: all of them if `whole`, or else the first few.

    Returns whether all are done, the mean vector of those that are, and the vector of each.
    """
    done = len(known) // model.width
    texts = list(islice(passages(memory), done, None))
    tokens = 0
    made = []
    for ids, vectors in model.token_vectors(texts):
        made.append(_pack(unit(vectors.mean(axis=0))))
        tokens += len(ids)
        if tokens >= FIRST_TOKENS and not whole:
            break
    each = known + b"".join(made)
    mean = unit(unpack(each, model.width).mean(axis=0))
    return len(made) == len(texts), _pack(mean), each


class Embedding:
    """One run over what lacks vectors. Each step commits by itself, so it can be stopped and started again."""

    def __init__(self, index_set: IndexSet, progress: Callable[[int, int], None] | None, longest: int | None) -> None:
        self._index_set = index_set
        self._longest = longest
        self._name: str = index_set.context.settings["model"]
        self._identity = encoder.identity(self._name)
        self._progress = progress or (lambda done, total: None)
        self._done = 0

    def run(self) -> None:
        """Encode the start of every memory first, so that all can be found soon, and then the rest of each."""
        indexes = self._index_set.indexes
        for index in indexes:
            index.use_model(self._identity)
        starts = [(index, index.lacking_vectors(whole=False)) for index in indexes]
        rests = []
        if self._longest != 0:
            rests = [(index, index.lacking_vectors(whole=True)) for index in indexes]
        self._total = self._done + sum(len(numbers) for _, numbers in starts + rests)
        for index, numbers in starts:
            self._fill(index, numbers, whole=False)
        ensure_table(self._name, build=self._longest is None)
        if self._longest is None:  # nobody is waiting
            loading.prepare(encoder.locate(self._name))
        for index, numbers in rests:
            self._fill(index, numbers, whole=True)
        for index in indexes:
            if index.get("embedded") != self._name:
                with index:
                    if not index.lacking_vectors(whole=True):
                        index.set("embedded", self._name)

    def _fill(self, index: Index, numbers: list[int], whole: bool) -> None:
        rows = []
        written = monotonic()
        for n in numbers:
            row = self._encode(index, n, whole)
            if row:
                rows.append(row)
            if rows and (monotonic() - written > BATCH_SECONDS or n == numbers[-1]):
                with index:
                    if index.get("model") == self._identity:  # another process may have changed it
                        index.run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows, many=True)
                rows = []
                written = monotonic()
            self._done += 1
            self._progress(self._done, self._total)

    def _encode(self, index: Index, n: int, whole: bool) -> tuple[str, bool, bytes, bytes] | None:
        """The memory's row of the vectors table, or None if there is nothing to do for it."""
        sql = "SELECT digest, complete, passages FROM memories LEFT JOIN vectors USING (digest) WHERE n = ?"
        rows = index.run(sql, [n])
        if not rows:
            return None
        [(digest, complete, known)] = rows
        if complete or (known and not whole):
            return None
        memory = index.load([n]).get(n)
        if not memory or (whole and self._longest is not None and len(memory.body) > self._longest):
            return None
        return (digest, *encode(encoder.load(self._name), memory, known or b"", whole))


class Query:
    """A query's likeness to each memory that has vectors: half to the whole, half to its nearest passage."""

    def __init__(self, index_set: IndexSet, text: str, filter: Filter | None, with_keywords: bool) -> None:
        name = index_set.context.settings["model"]
        self._model = encoder.load(name)
        self.multilingual = is_multilingual(name)
        # Text in a script that the model cannot read would draw all other such text. Keywords do better by it.
        if with_keywords and not self.multilingual:
            text = lexicon.latin_part(text)
        self._vector = self._model.embed([text], is_passage=False)[0] / VECTOR_SCALE
        self.likeness: dict[Slot, float] = {}
        self.nearest: dict[Slot, float] = {}
        self._batches: dict[Slot, _Batch] = {}
        identity = encoder.identity(name)
        for i, index in enumerate(index_set.indexes):
            if index.get("model") == identity:
                # Mapping the file nearly halves the time of reading every vector. Nothing else gains from it.
                index.run(f"PRAGMA mmap_size = {MAPPED_BYTES}")
                self._compare_stored(i, index, index_set.where(filter))
                index.run("PRAGMA mmap_size = 0")

    def _compare_stored(self, i: int, index: Index, condition: Condition) -> None:
        test, values = condition
        last = 0
        sql = f"""SELECT n, whole, passages FROM memories CROSS JOIN vectors USING (digest)
            WHERE n > ? AND {test} ORDER BY n LIMIT {COMPARED_AT_ONCE}"""
        while True:
            rows = index.run(sql, [last, *values])
            if not rows:
                return
            last = rows[-1][0]
            try:
                self._compare([((i, n), whole, each) for n, whole, each in rows])
            except (ValueError, TypeError) as error:
                raise index.drop() from error

    def _cosines(self, packed: Iterable[bytes]) -> Vectors:
        cosines: Vectors = unpack(b"".join(packed), len(self._vector)) @ self._vector
        return cosines

    def _compare(self, rows: list[tuple[Slot, bytes, bytes]]) -> None:
        """Each row has a memory's slot, its mean vector and its passages' vectors."""
        if not rows:
            return
        slots, wholes, each = zip(*rows, strict=True)
        bounds = np.cumsum([0, *map(len, each)]) // len(self._vector)
        cosines = self._cosines(each)
        nearest = np.maximum.reduceat(cosines, bounds[:-1])
        likeness = (self._cosines(wholes) + nearest) / 2
        self.likeness.update(zip(slots, likeness.tolist(), strict=True))
        self.nearest.update(zip(slots, nearest.tolist(), strict=True))
        self._batches.update(zip(slots, repeat((slots, cosines, bounds))))

    def _to_each_passage(self, slot: Slot) -> Vectors:
        if slot not in self._batches:
            return np.empty(0, np.float32)
        slots, cosines, bounds = self._batches[slot]
        at = slots.index(slot)
        return cosines[bounds[at] : bounds[at + 1]]

    def knows(self, word: str) -> bool:
        """Whether the model reads it as a word or two, rather than as a jumble of syllables."""
        if self.multilingual and is_unspaced(word[:1]):  # it is a mere letter or a pair, which cannot be judged
            return True
        pieces = len(self._model.tokenizer.encode(word, add_special_tokens=False).ids)
        return pieces <= max(1, len(word.encode()) // 4)

    def add(self, memories: dict[Slot, Memory]) -> None:
        """Compare also with memories that have no vectors yet."""
        self._compare([(slot, *encode(self._model, memory)[1:]) for slot, memory in memories.items()])

    def to_phrases(self, slot: Slot) -> float:
        """The cosine with the second passage, which holds the phrases of a memory that has some."""
        return float(self._to_each_passage(slot)[1:2].sum())

    def passage(self, slot: Slot, memory: Memory) -> str:
        """The nearest passage of the body."""
        cosines = self._to_each_passage(slot)
        first = 0 if memory.key else 1
        phrases = range(1, 1 + len(phrase_passages(memory)))
        own = [at for at in range(first, len(cosines)) if at not in phrases]
        if not own:
            return ""
        return next(islice(passages(memory), max(own, key=lambda at: cosines[at]), None), "")


# The table that hooks use in the encoder's place: see lexicon.py


def is_multilingual(name: str) -> bool:
    table = lexicon.Lexicon(name)
    if table:
        return table.multilingual
    vocabulary = encoder.load(name).tokenizer.get_vocab()
    return sum(is_unspaced(piece[-1:]) for piece in vocabulary) > MULTILINGUAL_PIECES


def ensure_table(name: str, build: bool = True) -> None:
    """Point hooks at the model's table. Building one takes up to minutes, so no command that merely saves may."""
    identity = encoder.identity(name)
    if lexicon.Lexicon(name).identity == identity:
        return
    # Hooks do without the table, by keyword, where there is nowhere to keep it.
    with suppress(OSError, sqlite3.Error, Busy):
        places = _table_places(name, f"plainbrain-{lexicon.VERSION}-{identity}.sqlite")
        path = next(filter(_is_sound, places), None)
        if not path and build:
            path = _built(name, places)
        if path:
            folders.remove(lexicon.table_pointer(name))
            known = {"version": lexicon.VERSION, "path": path, "identity": identity}
            folders.write_json(lexicon.table_pointer(name), known | {"multilingual": is_multilingual(name)})


def _table_places(name: str, file: str) -> list[str]:
    """Where the model's table may lie. We prefer a place where it comes and goes with the model."""
    own_cache = os.path.join(folders.cache_dir(), "models")
    homes = [own_cache]
    parent = os.path.dirname(encoder.locate(name))
    if os.path.basename(parent) == "snapshots":
        homes.insert(0, os.path.dirname(parent))
    elif os.path.dirname(parent) == own_cache:  # it was converted
        homes.insert(0, parent)
    return [os.path.join(home, file) for home in homes]


def _built(name: str, places: list[str]) -> str:
    path = places[0] if os.access(os.path.dirname(places[0]), os.W_OK) else places[-1]
    with locks.held(f"{path}.lock", TABLE_LOCK_SECONDS, "Another process is building the lookup table."):
        if not _is_sound(path):
            _write_table(path, _table_rows(encoder.load(name)))
    return path


def _is_sound(path: str) -> bool:
    if os.path.isfile(path):
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as db:
            db.execute("SELECT 1 FROM pieces")
            return bool(db.execute("PRAGMA quick_check").fetchone() == ("ok",))
    return False


def _pieces(model: Encoder) -> dict[str, int]:
    """The token id of each piece that the table holds, the commonest first."""
    vocabulary = sorted(model.tokenizer.get_vocab().items(), key=lambda entry: entry[1])
    # WordPiece marks the pieces that continue a word; other tokenizers mark those that start one.
    marks_continuations = sum(token.startswith("##") for token, _ in vocabulary) > len(vocabulary) / 100
    pieces: dict[str, int] = {}
    for token, id in vocabulary:
        if marks_continuations:
            piece = token
        elif token.startswith(("▁", "Ġ")):
            piece = token[1:]
        else:
            piece = f"##{token}"
        letters = piece.removeprefix("##")
        if letters.isalnum() or lexicon.is_unspaced_word(letters):
            pieces.setdefault(piece.lower(), id)
    return pieces


def _table_rows(model: Encoder) -> list[tuple[str, int, bytes]]:
    """Each piece with its rank and its vector. It is encoded alone, and what all pieces share is subtracted."""
    pieces = _pieces(model)
    probe = model.tokenizer.encode("a")
    at = probe.special_tokens_mask.index(0)
    framed = [[*probe.ids[:at], id, *probe.ids[at + 1 :]] for id in pieces.values()]
    batches = (framed[start : start + TABLE_BATCH] for start in range(0, len(framed), TABLE_BATCH))
    parts = [model.run(batch).mean(axis=1) for batch in batches]
    ranks = dict(zip(pieces, np.cumsum([len(piece.removeprefix("##")) > 1 for piece in pieces]).tolist(), strict=True))
    if not encoder.is_default(model.folder):
        added = [word for word in calibration.trade_words() if word not in pieces]
        parts += [vectors.mean(axis=0, keepdims=True) for _, vectors in model.token_vectors(added, is_passage=False)]
        ranks = calibration.scaled(ranks, added)
    vectors = np.concatenate(parts)
    parts.clear()  # a multilingual model's take 300 MB
    vectors -= vectors.mean(axis=0)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).mean()
    return list(zip(ranks, ranks.values(), map(_pack, vectors), strict=True))


def _write_table(path: str, rows: list[tuple[str, int, bytes]]) -> None:
    staged = f"{path}.tmp"
    folders.remove(staged)  # what a killed process left
    try:
        with closing(sqlite3.connect(staged)) as db, db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute(lexicon.SCHEMA)
            db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", rows)
        os.replace(staged, path)
    finally:
        folders.remove(staged)
