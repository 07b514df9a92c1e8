"""The encoder's vocabulary as a lookup table, from which a hook gets a rough vector without loading the model."""

from __future__ import annotations

import _sqlite3 as sqlite3  # as in database.py
import os
from math import log, sqrt

from plainbrain.core import folders
from plainbrain.core.paths import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

VERSION = 1
# A piece that continues a word starts with `##`. Its rank is its place among the pieces of two letters or more, which
# tokenizers list by frequency. Its vector is a signed byte for each dimension.
SCHEMA = "CREATE TABLE pieces(piece TEXT UNIQUE, rank INTEGER, vector BLOB)"
LATIN_END = "\u0250"
LONGEST_WORD = 24
LONGEST_PIECE = 16
RAREST_RANK = 30_000
COMMONEST_RANK = 100


def model_pointer(model: str) -> str:
    """The file that says where a downloaded model lies."""
    return os.path.join(folders.cache_dir(), "models", f"{folders.fingerprint(model)}.json")


def table_pointer(model: str) -> str:
    return os.path.join(folders.cache_dir(), "models", f"{folders.fingerprint(model)}.table.json")


def model_folders(model: str) -> list[str]:
    """Where the model may lie: in the folder that it names, or where it was downloaded to."""
    found = [absolute(model)]
    downloaded = folders.read_json(model_pointer(model)).get("folder")
    if downloaded:
        found.append(downloaded)
    return found


def model_is_present(model: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, "tokenizer.json")) for folder in model_folders(model))


def latin_part(text: str) -> str:
    return "".join(letter if letter < LATIN_END else " " for letter in text)


def is_mostly_latin(text: str) -> bool:
    letters = list(filter(str.isalpha, text))
    return sum(letter >= LATIN_END for letter in letters) <= len(letters) / 10


class Lexicon:
    """Empty, and so false, until `Search.embed` has built the table for this model."""

    def __init__(self, model: str) -> None:
        self._pointer = table_pointer(model)
        known = folders.read_json(self._pointer)
        self._path: str = known.get("path", "")
        self.identity = ""  # of the model that the table was made from
        if known.get("version") == VERSION and os.path.isfile(self._path):
            self.identity = known.get("identity", "")
        self.multilingual: bool = known.get("multilingual", False)
        self._pieces: dict[str, list[tuple[int, bytes]]] = {}

    def __bool__(self) -> bool:
        return bool(self.identity)

    def reads(self, word: str) -> bool:
        """Whether the model knows the word's script. Elsewhere its vectors tell only which script it is."""
        return self.multilingual or max(word, default="") < LATIN_END

    def learn(self, words: Iterable[str]) -> None:
        """Split these words into pieces, each the longest that the table has."""
        if not self:
            return
        try:
            db = sqlite3.connect(self._path, timeout=0)
            try:
                db.execute("BEGIN")  # one lock for all the look-ups
                self._pieces |= {word: self._split(db, word) for word in set(words) if self.reads(word)}
            finally:
                db.close()
        except sqlite3.Error:
            self.identity = ""
            try:  # noqa: SIM105 - contextlib is one more import for every hook
                os.unlink(self._pointer)  # so that it is checked and built again
            except OSError:
                pass

    def _split(self, db: sqlite3.Connection, word: str) -> list[tuple[int, bytes]]:
        if not (word.isascii() or self.multilingual):
            from unicodedata import normalize

            word = normalize("NFD", word).encode("ascii", "ignore").decode()
        found = []
        rest = word[:LONGEST_WORD]
        mark = ""
        sql = f"SELECT * FROM pieces WHERE piece IN ({','.join('?' * LONGEST_PIECE)}) ORDER BY piece DESC LIMIT 1"
        while rest:
            starts = [mark + rest[: size + 1] for size in range(LONGEST_PIECE)]
            row = db.execute(sql, starts).fetchone()
            if row:
                piece, rank, vector = row
                found.append((rank, vector))
                rest = rest[len(piece) - len(mark) :]
            else:
                rest = rest[1:]
            mark = "##"
        return found

    def rareness(self, word: str) -> float:
        """How unusual the word is in the language, from 0 to 1. Without the table we go by its length."""
        if word in self._pieces:
            return min(1, sum(log(rank + COMMONEST_RANK) for rank, _ in self._pieces[word]) / log(RAREST_RANK))
        if word.isascii():
            return min(1, 0.5 + len(word) / 20)
        return 0.8

    def vector(self, words: Iterable[str]) -> Sequence[float]:
        """The unit sum of the words' vectors; empty if none is known."""
        total: list[float] = []
        for word in words:
            rows = [memoryview(vector).cast("b") for _, vector in self._pieces.get(word, ())]
            if not rows:
                continue
            summed: Iterable[int] = rows[0]
            if len(rows) > 1:
                summed = map(sum, zip(*rows, strict=True))
            scale = 1 / sqrt(len(rows))
            total = total or [0.0] * len(rows[0])
            total = [so_far + value * scale for so_far, value in zip(total, summed, strict=True)]
        length = sqrt(sum([value * value for value in total]))
        if not length:
            return []
        return [value / length for value in total]
