"""Whether a memory quotes the error that a tool has just printed."""

from __future__ import annotations

import builtins
import errno
import re

from plainbrain.search.terms import clip, phrase
from plainbrain.text.words import STOP_WORDS, is_unspaced, normal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# What every failure says, whatever its cause. These words show that a line reports one, but not which.
ALARMS = frozenset(
    """abort aborted cannot conflict denied err error errors exceeded exception expected fail failed failure fatal
    forbidden illegal invalid missing no not panic refused rejected timed timeout unable unauthorized undefined
    unexpected unknown unrecognized unresolved unsupported""".split()  # noqa: SIM905
)
STOCK = STOP_WORDS | frozenset(
    """argument attribute bash call code command connection defined directory e errno exist exists exit exited file find
    found last line make module name named npm object open operation permission permitted process read recent returned
    sh status test tests traceback type warning zero""".split()  # noqa: SIM905
)
OUTPUT_CHARS = 20_000
LINE_CHARS = 400
MAX_LINES = 12
MAX_CLUES = 100
SCANNED_CHARS = 100_000


def _words(text: str) -> list[str]:
    """Bare numbers are left out: line numbers, ports and process ids differ each time."""
    words = []
    for word in re.findall(r"\w+", normal(text)):
        if not word.isascii() and any(map(is_unspaced, word)):
            words += word
        elif not word.isdigit():
            words.append(word)
    return words


def _is_alarm(word: str) -> bool:
    return word.lower() in ALARMS or word.endswith(("Error", "Exception")) or _is_code(word) or hasattr(errno, word)


def _is_telling(word: str) -> bool:
    standard = word[0].isupper() and (hasattr(builtins, word) or hasattr(errno, word))
    return not (standard or word.lower() in STOCK or word.lower() in ALARMS)


def _is_code(word: str) -> bool:
    """Such as TS2345, ERR_REQUIRE_ESM or StaleDataError, which name one failure by themselves."""
    letters = word.rstrip("0123456789")
    numbered = letters.isupper() and letters.isalpha() and len(letters) <= 4 and 3 <= len(word) - len(letters) <= 5
    named = word.endswith(("Error", "Exception")) and sum(map(str.isupper, word)) > 2
    return (numbered or named or word.startswith("ERR_")) and _is_telling(word)


def error_lines(output: str) -> list[str]:
    """The lines that say what went wrong; failing that, the last ones."""
    text = clip(output, OUTPUT_CHARS)
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]{0,20}[A-Za-z]", "", text)
    lines = list(dict.fromkeys(line.strip()[:LINE_CHARS] for line in text.splitlines()))
    said = {line: words for line in lines if any(map(_is_telling, words := _words(line)))}
    chosen = list(dict.fromkeys([line for line in said if any(map(_is_alarm, said[line]))] + list(said)[-2:]))
    return chosen if len(chosen) <= MAX_LINES else chosen[: MAX_LINES // 2] + chosen[-MAX_LINES // 2 :]


def clues(lines: list[str]) -> str:
    """An FTS5 query that any memory quoting one of these lines matches: their codes, and each three telling words."""
    phrases = []
    for line in lines:
        words = _words(line)
        phrases += [phrase(word) for word in words if _is_code(word)]
        # Numbers stay in here, since the index holds them: no phrase may reach across one.
        for stretch in re.split(r"\b\d+\b", line):
            words = _words(stretch)
            threes = [words[start : start + 3] for start in range(len(words) - 2)] if len(words) != 2 else [words]
            phrases += [phrase(" ".join(three)) for three in threes if any(map(_is_telling, three))]
    phrases = list(dict.fromkeys(filter(None, phrases)))
    return " OR ".join(f'"{one}"' for one in dict.fromkeys(phrases[: MAX_CLUES // 2] + phrases[-MAX_CLUES // 2 :]))


def _shared_runs(words: list[str], held: str) -> Iterator[tuple[int, int]]:
    """Where the longest stretches of these words that stand in `held` start and end."""
    end = 0
    for start in range(len(words)):
        reached = end = max(start, end)
        while end < len(words) and f" {_joined(words[start : end + 1])} " in held:
            end += 1
        if end > reached:
            yield start, end


def _joined(words: list[str]) -> str:
    return " ".join(words).lower()


def quoted(lines: list[str], head: str, body: str) -> tuple[float, str]:
    """How much of the error the memory holds, 0 if too little to be sure; and the line that it holds."""
    text = f"{head}\n{body[:SCANNED_CHARS]}"
    held = f" {_joined(_words(text))} "
    straight = text.replace("“", '"').replace("”", '"')  # a pattern that is not ASCII compiles slowly
    spans = {_joined(_words(span)) for span in re.findall(r'[`"]([^`"\n]{6,300})[`"]', straight)}
    best = 0.0, ""
    for line in lines:
        words = _words(line)
        if any(_is_code(word) and word in (text if "_" in word else head) for word in words):
            best = max(best, (2.0, line))
        message = _words(line.replace("：", ": ").rpartition(": ")[2])  # less the tool's name or the error's kind
        for start, end in _shared_runs(words, held):
            run = words[start:end]
            telling = sum(1 if word.isascii() or len(word) > 1 else 0.5 for word in run if _is_telling(word))
            is_message = end == len(words) and len(run) >= len(message)
            if any(map(_is_alarm, run)):
                sure = telling >= (1 if is_message or _joined(run) in spans else 2 if len(run) > 3 else 3)
            elif any(map(_is_alarm, words)):
                sure = telling >= (2 if is_message else 4)
            else:  # it may be no error at all, but a command that the tool echoed
                sure = is_message and telling >= 3
            if sure and len(run) >= 3:
                best = max(best, (telling + len(run) / 10, line))
    return best
