"""Splitting text into words, and the words that say little. Light."""

from __future__ import annotations

import re
from functools import cache
from itertools import groupby


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Three lists, each for a looser comparison than the one before. Filler never changes what a statement says.
FILLER = word_set(
    """a an the this that these those it its is are was were be been am do does did to of in on at for with by as and
    so then i me my we our us you your here there please just also"""
)
# Stop words may change what it says, but never what it is about.
STOP_WORDS = word_set(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    didn do does doesn doing don each else for from had has have having he her here him his how i if in into is isn it
    its just let ll m may me might more most much my no nor not now of off ok okay on once only or other our out over
    own please re s shall she should so some such t than thanks that the their them then there these they this those
    to too until up us ve very was wasn we were what when where whether which while who whom whose why will with won
    would yes you your"""
)
# Any rule or decision may have these, whatever it is about.
FRAMING = word_set(
    """always never must need use using run make sure want prefer keep choose decide remember note rule instead rather
    every ever still really first one new default going forward go repo repository project codebase code"""
)
NEGATIONS = word_set("no not never without avoid stop cannot dont none nor")
ENDINGS = ("ing", "ed", "es", "s", "e")


def runs(text: str, underscores: bool = False) -> list[str]:
    """The text's runs of letters and digits, as they are written. With `underscores`, `ERR_NO_FILE` is one run."""
    return re.findall(r"\w+" if underscores else r"[^\W_]+", text)


def words(text: str) -> list[str]:
    """The text's runs of letters and digits, in lower case. In a script without spaces, each character is a word."""
    if text.isascii():
        return re.findall(r"[a-z0-9]+", text.lower())
    found: list[str] = []
    for run in runs(normal(text).lower()):
        for unspaced, letters in groupby(run, is_unspaced):
            piece = "".join(letters)
            if unspaced:
                found.extend(piece)
            else:
                found.append(piece)
    return found


def stem(word: str) -> str:
    """The word without the commonest English endings, which is enough to tell that two wordings say the same."""
    for ending in ENDINGS:
        if word.endswith(ending) and len(word) > len(ending) + 1 and word.isalpha():
            root = word.removesuffix(ending)
            if root in NEGATIONS:  # "note" must not become "not"
                return f"{root}e"
            return root
    return word


def is_form_of(word: str, listed: frozenset[str]) -> bool:
    """Whether one of these has the word's stem. This spares each hook the stemming of a whole list."""
    root = stem(word)
    forms = [start + ending for start in (root, root[:-1]) for ending in ("", *ENDINGS)]
    return any(stem(form) == root for form in listed.intersection(forms))


def content_words(text: str) -> list[str]:
    """The words that carry the meaning, in order. Every negation becomes `not`; a CJK character is a word."""
    text = re.sub(r"\b(?:ca|wo|\w+?)n['’]t\b", "not", text.lower())
    pattern = r"\w+[+#]*"
    if not text.isascii():  # these ranges take milliseconds to compile, which a hook cannot spare
        pattern = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+[+#]*"
    found = re.findall(f"{pattern}|[<>]=?|&&", text)
    return ["not" if word in NEGATIONS else stem(word) for word in found if word not in FILLER]


def is_unspaced(character: str) -> bool:
    """True if the character's script puts no space between words, or glues particles to them, as Korean does."""
    return "\u2e80" <= character <= "\ufaff" or "\u0e00" <= character <= "\u0eff" or character >= "\U00020000"


def normal(text: str) -> str:
    """The text with one spelling for each character, such as `A` for a full-width `A`."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFKC", text.encode("utf-8", "replace").decode())


def topic_words(text: str) -> list[str]:
    """The `content_words` that say what the text is about."""
    return [word for word in content_words(text) if word not in _idle()]


@cache
def _idle() -> frozenset[str]:
    return frozenset(content_words(" ".join(STOP_WORDS | FRAMING)))
