"""Text to the words that the index holds, and a query to the terms that we look for. FTS5 does the stemming."""

from __future__ import annotations

import re
from functools import cache
from itertools import groupby, pairwise

from plainbrain.core.record import Record
from plainbrain.text.words import STOP_WORDS, is_unspaced, normal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

QUERY_CHARS = 2_000
PHRASE_WORDS = 8


class Term(Record):
    """One thing to look for. Its spellings are alternatives, each a phrase of indexed words."""

    spellings: tuple[str, ...]
    kind: str = "word"  # word, entity (an identifier, path, version or flag), pair or letter (of an unspaced script)
    siblings: int = 1  # how many terms its written word gave


def clip(text: str, size: int = QUERY_CHARS) -> str:
    """Both ends of a long text, since people put the request before or after what they paste."""
    return text if len(text) <= size else f"{text[: size // 2]}\n{text[-size // 2 :]}"


def name_key(name: str) -> str:
    """A name as it is compared: people mix `_`, `-`, spaces and letter case."""
    return "-".join(normal(name).casefold().replace("_", " ").replace("-", " ").split())


def _symbols_as_words(text: str) -> str:
    """Keep `C++`, `C#` and `--force` apart from `C` and `force`."""
    if "++" in text:
        text = re.sub(r"\+\+(?<=\w\+\+)", " 0plus ", text)
    if "#" in text:
        text = re.sub(r"#(?<=\b[A-Za-z]#)(?!\w)", " 0sharp ", text)
    if "--" in text:
        text = re.sub(r"--(?<![\w-]--)(?=[A-Za-z])", " 0flag ", text)
    return text


def _runs(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


@cache
def _seams() -> re.Pattern[str]:
    return re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})|(?<=^v)(?=\d)")


def _parts(run: str) -> list[str]:
    """`getUserName` as three words, and an unspaced script letter by letter."""
    if run.isascii():
        plain = run.isalpha() and (run.islower() or run.istitle() or run.isupper())
        return [run] if plain or run.isdigit() else _seams().split(run)
    parts: list[str] = []
    for unspaced, letters in groupby(run, is_unspaced):
        piece = "".join(letters)
        parts += piece if unspaced else _seams().split(piece)
    return parts


def indexed(text: str) -> str:
    """The words in order, so that any identifier is a phrase; then each split word whole, for `github` to find."""
    words: list[str] = []
    wholes: list[str] = []
    for run in _runs(_symbols_as_words(normal(text))):
        if run.isascii() and run.islower() and run.isalpha():
            words.append(run)
            continue
        words += (parts := _parts(run))
        if len(parts) > 1:
            wholes += [run] if run.isascii() else re.findall(r"[A-Za-z]+[a-z][A-Z][A-Za-z]*", run)
    return " ".join(words + wholes).lower()


def phrase(text: str) -> str:
    return " ".join([part for run in _runs(_symbols_as_words(text)) for part in _parts(run)][:PHRASE_WORDS]).lower()


def _spaced_terms(chunk: str) -> Iterator[Term]:
    runs, whole = _runs(chunk), phrase(chunk)
    if whole.count(" ") and (len(runs) > 1 or whole != phrase(runs[0])) and "'" not in chunk and "’" not in chunk:
        yield Term(spellings=(whole,), kind="entity")
    for run in runs:
        parts = _parts(run)
        if len(parts) > 1:
            yield Term(spellings=(run.lower(), phrase(run)), kind="entity")
        # A part of an identifier counts by itself, unless it is a mere piece, such as the 4 of 2026.4.10.
        alone = whole == run.lower()
        yield from (Term(spellings=(p.lower(),)) for p in parts if alone or (len(p) > 1 and not p.isdigit()))


def _terms(text: str) -> Iterator[Term]:
    for chunk in text.split():
        for unspaced, letters in [(False, chunk)] if chunk.isascii() else groupby(chunk, is_unspaced):
            if not unspaced:
                found = list(_spaced_terms("".join(letters)))
                yield from (term.replace(siblings=len(found)) for term in found)
                continue
            for run in _runs("".join(letters)):
                yield from (Term(spellings=(f"{first} {second}",), kind="pair") for first, second in pairwise(run))
                yield from (Term(spellings=(letter,), kind="letter" if run[1:] else "word") for letter in run)


def parse(query: str, synonyms: Mapping[str, Sequence[str]] | None = None) -> list[Term]:
    """The distinct terms of a query, in order. Stop words count only where there is nothing else."""
    text = normal(clip(query))
    found = {term.spellings[0]: term for term in _terms(text)}
    found = {key: term for key, term in found.items() if key not in STOP_WORDS} or found
    spoken = f" {indexed(text)} " if synonyms else ""
    for word, others in (synonyms or {}).items():
        group = [spelling for other in (word, *others) if (spelling := phrase(normal(other)))]
        for spelling in group:
            if f" {spelling} " in spoken or f" {spelling}s " in spoken:
                known = found.pop(f"{spelling}s", None) or found.get(spelling) or Term(spellings=(spelling,))
                found[spelling] = known.replace(spellings=tuple(dict.fromkeys((*known.spellings, *group))))
    return list(found.values())


def cited_paths(text: str) -> set[str]:
    """What looks like a file's name or path, in lower case and with forward slashes."""
    found = set()
    for token in re.findall(r"[\w./@~+\[\]-]+", text.replace("\\", "/").replace("](", " ")):
        if "." in token or "/" in token or (token.endswith("file") and token.istitle()):
            path = token.rstrip(".]").lstrip("[").lower()
            name = path.rpartition("/")[2]
            is_name = name[-1:].isalnum() and not name.replace(".", "").isdigit()
            if is_name and len(path) < 300 and ("." in name or "/" in path or name.endswith("file")):
                found.add(path)
    return found
