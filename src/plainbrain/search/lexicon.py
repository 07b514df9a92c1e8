"""The encoder's vocabulary as a lookup table, from which a hook gets a rough vector without loading the model."""

from __future__ import annotations

import _sqlite3 as sqlite3  # as in database.py
import os
from itertools import groupby, repeat
from math import hypot, log, sqrt

from plainbrain.core import folders
from plainbrain.core.paths import absolute
from plainbrain.text.language import LATIN_END
from plainbrain.text.words import is_unspaced

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

VERSION = 1
# A piece that continues a word starts with `##`. Its rank is its place among the pieces of two letters or more, which
# tokenizers list by frequency. Its vector is a signed byte for each dimension.
SCHEMA = "CREATE TABLE pieces(piece TEXT UNIQUE, rank INTEGER, vector BLOB)"
HANGUL = ("\uac00", "\ud7a3")  # Korean does have spaces
LONGEST_WORD = 24
LONGEST_PIECE = 16
UNSPACED_LETTERS = 120  # of a text, as many as its vector is made of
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


def is_unspaced_word(letters: str) -> bool:
    """True for letters of a script without spaces, with any marks on them, as Thai has."""
    return all(map(is_unspaced, letters)) and any(map(str.isalpha, letters))


def rareness_of(ranks: Iterable[float]) -> float:
    """From 0 to 1, for a word whose pieces have these ranks."""
    return min(1, sum(log(rank + COMMONEST_RANK) for rank in ranks) / log(RAREST_RANK))


def split(word: str, longest: Callable[[list[str]], str]) -> list[str]:
    """The word's pieces. `longest` chooses the longest that the vocabulary has of those offered, or nothing."""
    found = []
    # Without spaces, nothing says where a word starts, and tokenizers list most pieces as continuing one.
    mark = "##" if word and is_unspaced(word[0]) and not HANGUL[0] <= word[0] <= HANGUL[1] else ""
    while word:
        piece = longest([mark + word[: size + 1] for size in range(LONGEST_PIECE)])
        if piece:
            found.append(piece)
        word = word[max(1, len(piece) - len(mark)) :]
        mark = "##"
    return found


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
        self._pieces: dict[str, list[str]] = {}  # by word
        self._unspaced: dict[str, list[str]] = {}  # apart, so that they weigh as keywords what they do with any model
        self._rows: dict[str, tuple[int, bytes]] = {}  # each piece's rank and vector

    def __bool__(self) -> bool:
        return bool(self.identity)

    def reads(self, word: str) -> bool:
        """Whether the model knows the word's script. Elsewhere its vectors tell only which script it is."""
        return self.multilingual or max(word, default="") < LATIN_END

    def learn(self, words: Iterable[str]) -> None:
        """Split these words into pieces. Those of unspaced scripts are mere letters and pairs, and are left out."""
        self._look_up(word for word in words if self.reads(word) and not is_unspaced(word[:1]))

    def unspaced_words(self, text: str) -> list[str]:
        """Learn and return the words of the text's unspaced scripts: the longest pieces that the table has."""
        if text.isascii() or not self.multilingual:
            return []
        spaced = " ".join("".join(run) for unspaced, run in groupby(text, is_unspaced) if unspaced)
        stretches = spaced[:UNSPACED_LETTERS].split()
        self._look_up(stretches)
        found = {piece.removeprefix("##"): [piece] for each in stretches for piece in self._pieces.pop(each, ())}
        self._unspaced |= found
        return list(found)

    def _look_up(self, words: Iterable[str]) -> None:
        if not self:
            return
        try:
            db = sqlite3.connect(self._path, timeout=0)
            try:
                db.execute("BEGIN")  # one lock for all the look-ups
                self._pieces |= {word: self._split(db, word) for word in set(words) - self._pieces.keys()}
            finally:
                db.close()
        except sqlite3.Error:
            self.identity = ""
            try:  # noqa: SIM105 - contextlib is one more import for every hook
                os.unlink(self._pointer)  # so that it is checked and built again
            except OSError:
                pass

    def _split(self, db: sqlite3.Connection, word: str) -> list[str]:
        if not (word.isascii() or self.multilingual):
            from unicodedata import normalize

            word = normalize("NFD", word).encode("ascii", "ignore").decode()
        if not is_unspaced(word[:1]):
            word = word[:LONGEST_WORD]
        sql = f"SELECT * FROM pieces WHERE piece IN ({','.join('?' * LONGEST_PIECE)}) ORDER BY piece DESC LIMIT 1"

        def longest(starts: list[str]) -> str:
            row = db.execute(sql, starts).fetchone()
            if not row:
                return ""
            piece: str = row[0]
            self._rows[piece] = row[1:]
            return piece

        return split(word, longest)

    def rareness(self, word: str) -> float:
        """How unusual the word is in the language, from 0 to 1. Without the table we go by its length."""
        if word in self._pieces:
            return rareness_of(self._rows[piece][0] for piece in self._pieces[word])
        if word.isascii():
            return min(1, 0.5 + len(word) / 20)
        return 0.8

    def piece_vectors(self, word: str) -> list[bytes]:
        pieces = self._pieces.get(word, []) or self._unspaced.get(word, [])
        return [self._rows[piece][1] for piece in pieces]

    def vector(self, words: Iterable[str]) -> Sequence[float]:
        """The unit sum of the words' vectors; empty if none is known."""
        by_pieces: dict[int, list[memoryview]] = {}  # words of as many pieces weigh alike, and are summed together
        for word in words:
            vectors = self.piece_vectors(word)
            for vector in vectors:
                by_pieces.setdefault(len(vectors), []).append(memoryview(vector).cast("b"))
        total: list[float] = []
        for pieces, rows in by_pieces.items():
            scale = 1 / sqrt(pieces)
            summed = map(sum, zip(*rows, strict=True))
            total = [so_far + value * scale for so_far, value in zip(total or repeat(0), summed, strict=False)]
        length = hypot(*total)
        if not length:
            return ()
        return tuple([value / length for value in total])
