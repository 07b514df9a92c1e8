"""Small things done to wording: one line, a short form, a name, the words that carry the meaning."""

from __future__ import annotations

import re

from plainbrain.folders import fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

FILLER = frozenset(
    "a an the this that these those it its is are was were be been am do does did to of in on at for with by as and "  # noqa: SIM905
    "so then i me my we our us you your here there please just also".split()
)
NEGATIONS = frozenset(("no", "not", "never", "without", "avoid", "stop", "cannot", "dont", "none", "nor"))


def one_line(text: str) -> str:
    return " ".join(text.split())


def plural(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or f'{thing}s'}"


def first_few(names: Sequence[str], most: int) -> str:
    """As in `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def shorten(text: str, width: int) -> str:
    """At most `width` characters on one line, cut at the end of a sentence, or failing that of a word."""
    text = one_line(text[: width * 8])
    if len(text) <= width:
        return text
    head = text[: width - 3]
    if (end := max(head.rfind(mark) for mark in (". ", "! ", "? ", "。"))) > width // 3:
        return head[: end + 1]
    return (head.rpartition(" ")[0] if " " in head[width // 2 :] else head).rstrip(",;: ") + "..."


def slug(text: str, width: int = 60) -> str:
    """A kebab-case ASCII name. Text in another script gets a fingerprint, so that it still has a name of its own."""
    import unicodedata

    bare = re.sub(
        r"['’\u0300-\u036f]|\[redacted[^]]*\]|\(?\d{4}-\d\d-\d\d\)?",
        "",
        unicodedata.normalize("NFKD", text[: width * 8].lower()),
    )
    found = [word for word in re.findall(r"[a-z0-9]+", bare) if word not in ("a", "an", "the")]
    name = "-".join(found)
    if len(name) > width:
        name = name[: width + 1].rpartition("-")[0] or name[:width]
    if len(name) < 12 and not bare.isascii():
        return f"{name or 'note'}-{fingerprint(text)[:6]}"
    return name or f"note-{fingerprint(text)[:6]}"


def stem(word: str) -> str:
    """Only the commonest English endings: enough to tell that two wordings say the same."""
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) > len(ending) + 1 and word.isalpha():
            root = word.removesuffix(ending)
            return f"{root}e" if root in NEGATIONS else root  # a note is not a `not`
    return word


def content_words(text: str) -> list[str]:
    """The words that carry the meaning, in order. Every negation becomes `not`; a CJK character is a word."""
    text = re.sub(r"\b(?:ca|wo|\w+?)n['’]t\b", "not", text.lower())
    # The ranges take milliseconds to compile, which a hook cannot spare.
    pattern = r"\w+[+#]*" if text.isascii() else r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+[+#]*"
    found = re.findall(f"{pattern}|[<>]=?|&&", text)
    return ["not" if word in NEGATIONS else stem(word) for word in found if word not in FILLER]


def shared_start(one: list[str], other: list[str]) -> int:
    """How many first lines are the same."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
