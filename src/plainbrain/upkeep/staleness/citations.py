"""The files, symbols and package scripts that a memory speaks of as if they were there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from plainbrain.text.fences import outside_code

URL = re.compile(r"\b(?:https?|ssh|git|ftp)://\S+")
TOKEN = re.compile(r"[\w./@~:\[\]$*{}+-]+", re.ASCII)
FILE_NAME = re.compile(r"[\w.@\[\]+-]*\w\.[A-Za-z]\w{0,9}|\w+file")
SCRIPT = re.compile(r"\b(?:(?:npm|pnpm|yarn|bun) run(?:-script)?|pnpm|yarn) +([A-Za-z][\w:.-]{0,60}\w)")
SYMBOL = re.compile(r"(?:\w+(?:\.|::|#|->))*([A-Za-z_]\w{3,79})(\(.*\))?", re.ASCII)
CALL = re.compile(r"\b([A-Za-z_]\w{3,79})\(\)", re.ASCII)
COMPOUND = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]")
# A memory that itself says the thing is gone is not stale.
TELLS_OF_LOSS = re.compile(
    r"(?i)(?<![\w/.-])(removed|deleted|dropped|renamed|moved|replace[ds]|retired|gone|formerly|previously|obsolete"
    r"|deprecated|superseded|no longer|used to|instead of|the old|re-?(?:add|introduce|create))(?![\w/-]|\.\w)"
    r"|删除|移除|改名|削除|삭제|удал[её]н|entfernt|gelöscht|umbenannt|verwijderd|eliminad|supprimé"
)
FORBIDS = re.compile(r"(?i)\b(no|not|never|avoid|without|don['’]t)\b")


class Citation(NamedTuple):
    kind: str  # file, symbol or script
    name: str


def citations(text: str, root: str) -> list[Citation]:
    """Those of a text about the repo at `root`. Paths come relative to it, or as the text has them."""
    cited: dict[Citation, None] = {}
    known = set()
    for sentence in re.split(r"\n|(?<=[.!?;]) +|。", URL.sub(" ", text)):
        if found := list(_in_sentence(sentence, root)):
            if TELLS_OF_LOSS.search(sentence):
                known.update(found)
            cited.update(dict.fromkeys(found))
    return [citation for citation in cited if citation not in known]


def _in_sentence(sentence: str, root: str) -> Iterator[Citation]:
    for token in TOKEN.findall(sentence.replace("\\", "/").replace(root.replace("\\", "/") + "/", "")):
        if ("." in token or "/" in token or token.endswith("file")) and len(token) < 300:
            path = token.strip("*").partition(":")[0].rstrip(".").removeprefix("./")
            path = path[1:-1] if path[:1] + path[-1:] == "[]" else path
            if path.startswith(("/", "~", "../")) or re.search(r"[$*{}]", path):
                continue
            # "Never add a setup.py" is about any file of that name, and is kept by there being none.
            if "/" in path.rstrip("/") or (FILE_NAME.fullmatch(path) and not FORBIDS.search(sentence)):
                yield Citation("file", path.rstrip("/"))
    for name in SCRIPT.findall(sentence):
        yield Citation("script", name)
    for span in outside_code(sentence)[1::2] if "`" in sentence else ():
        symbol = SYMBOL.fullmatch(span.strip("`")) if len(span) < 200 else None
        if symbol and (symbol[2] or COMPOUND.search(symbol[1])):
            yield Citation("symbol", symbol[1])
    for name in CALL.findall(sentence) if "()" in sentence else ():
        yield Citation("symbol", name)
