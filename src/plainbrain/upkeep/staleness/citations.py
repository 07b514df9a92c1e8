"""The files, symbols and package scripts that a memory speaks of as if they were there."""

from __future__ import annotations

import re
from collections.abc import Iterator

from plainbrain.core.record import Record
from plainbrain.text.fences import outside_code

URL = re.compile(r"\b(?:https?|ssh|git|ftp)://\S+")
TOKEN = re.compile(r"[\w./@~:\[\]$*{}+-]+", re.ASCII)
FILE_NAME = re.compile(r"[\w.@\[\]+-]*\w\.[A-Za-z]\w{0,9}|\w+file")
SCRIPT = re.compile(r"\b(?:(?:npm|pnpm|yarn|bun) run(?:-script)?|pnpm|yarn) +([A-Za-z][\w:.-]{0,60}\w)")
SYMBOL = re.compile(r"(?:\w+(?:\.|::|#|->))*([A-Za-z_]\w{3,79})(\(.*\))?", re.ASCII)
CALL = re.compile(r"\b([A-Za-z_]\w{3,79})\(\)", re.ASCII)
COMPOUND = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]")
# A memory that itself says the thing is gone is not stale. Compiled late, as most recalls do not need it.
TELLS_OF_LOSS = (
    r"(?i)(?<![\w/.-])(removed|deleted|dropped|renamed|moved|replace[ds]|retired|gone|formerly|previously|obsolete"
    r"|deprecated|superseded|no longer|used to|instead of|the old|re-?(?:add|introduce|create))(?![\w/-]|\.\w)"
    r"|删除|移除|改名|削除|삭제|удал[её]н|entfernt|gelöscht|umbenannt|verwijderd|eliminad|supprimé"
)
FORBIDS = re.compile(r"(?i)\b(no|not|never|avoid|without|don['’]t)\b")


class Citation(Record, kw_only=False):
    kind: str  # file, symbol or script
    name: str


def citations(text: str, root: str) -> list[Citation]:
    """What a text cites in the repo at `root`. Paths come relative to it, or as the text has them."""
    cited = []
    known_to_be_gone = set()
    for sentence in re.split(r"\n|(?<=[.!?;]) +|。", URL.sub(" ", text)):
        found = [Citation("file", path) for path in _files(sentence, root)]
        found += [Citation("script", name) for name in SCRIPT.findall(sentence)]
        found += [Citation("symbol", name) for name in _symbols(sentence)]
        if found and re.search(TELLS_OF_LOSS, sentence):
            known_to_be_gone.update(found)
        cited += found
    return [citation for citation in dict.fromkeys(cited) if citation not in known_to_be_gone]


def named_files(text: str, root: str) -> set[Citation]:
    """Every file that a text names, whatever it says of it."""
    return {Citation("file", path) for word in URL.sub(" ", text).split() for path in _files(word, root)}


def _files(sentence: str, root: str) -> Iterator[str]:
    in_root = root.replace("\\", "/") + "/"
    for token in TOKEN.findall(sentence.replace("\\", "/").replace(in_root, "")):
        may_be_path = "." in token or "/" in token or token.endswith("file")
        if not may_be_path or len(token) >= 300:
            continue
        path = token.strip("*").partition(":")[0].rstrip(".").removeprefix("./")
        if path.startswith("[") and path.endswith("]"):
            path = path[1:-1]
        if path.startswith(("/", "~", "../")) or re.search(r"[$*{}]", path):
            continue
        # "Never add a setup.py" is about any file of that name, and is kept by there being none.
        if "/" in path.rstrip("/") or (FILE_NAME.fullmatch(path) and not FORBIDS.search(sentence)):
            yield path.rstrip("/")


def _symbols(sentence: str) -> Iterator[str]:
    """The names in backticks that are called or made of several words, and any name before `()`."""
    if "`" in sentence:
        for span in outside_code(sentence)[1::2]:
            symbol = len(span) < 200 and SYMBOL.fullmatch(span.strip("`"))
            if symbol and (symbol[2] or COMPOUND.search(symbol[1])):
                yield symbol[1]
    if "()" in sentence:
        yield from CALL.findall(sentence)
