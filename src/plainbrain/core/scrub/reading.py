"""Reading the value that starts at a position, whatever its characters.

A value runs to the next space. It ends sooner only where the text around it shows that something else begins, since
taking a little too much is harmless and leaving a part of a password is not.
"""

from __future__ import annotations

from plainbrain.core.record import Record
from plainbrain.core.scrub.languages import UNSPACED
from plainbrain.core.scrub.scan import last_word, leading, pattern
from plainbrain.core.scrub.values import is_random, is_wordy

REACH = 4000  # characters that a quoted value may have
_FIRST_LOOK = 300  # characters of a value without quotes
_NEAR = 200  # characters of a line that are looked at, before and after a value

_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」", "『": "』", "【": "】"}
_OPENING = r"[bruf@$*_]?(?P<quote>\"\"\"|'''|\\\"|[\"'])|(?P<mark>``?|\*\*|[“‘«„「『【])"
_STOPS = "，。；、！？（）"
# What may follow a closing quote: a space or the end, after some punctuation; the next field; or a tag.
_AFTER_QUOTE = (
    rf"(?:[)\]}}>\"'`*,.;:!?/|]|\\[nr\"]){{0,6}}(?:\s|\Z|\\\s|[{_STOPS}])|[^\0-\u04ff]+(?:[.,]?(?:\s|\Z)|[{_STOPS}])"
    r"|[)\]}]{0,6}(?:,\{?\\?[\"'][\w-]{2}|[,;&][A-Za-z_][a-z_]{2}\w*[:=(]|\.[a-z]{4}\w*\()"
    r"|/?>(?:</[a-z]{2}|<[a-z]+[ >])|</[a-zA-Z]{2}|<br\b"
)
# The next field of a query, a connection string or a map, which must look like one from its name to its end.
_NEXT_FIELD = (
    r"(?P<sign>[&;,]|\\n)(?:amp;)?(?P<name>[A-Za-z][a-z]+(?:[ _-]?[A-Za-z][A-Za-z]+)*"
    r"|[A-Z]{3,}(?:_[A-Z]+)*|[a-z](?==\d+(?:&|\s|\Z)))"
    r"[=:][\w.%+:/,-]*+(?=[&;,][A-Za-z]|\\n|[\"'`)\]};.]{0,4}(?:\s|\Z))"
)
_CONTINUATION = r"\\\r?\n(?P<joined>[^\s\\-][^\s\\]*)|\r?\n[ \t]*(?P<base64>[\w+/-]+=*)(?=\r?\n|\Z)"
_TAG = r"</[A-Za-z][\w:.-]{2,}>|</[bi]>|\]\]></|<br ?/?>"


class Value(Record):
    start: int
    end: int
    text: str
    quote: str = ""  # the mark that opened it
    following: str = ""  # the rest of its line, after any closing mark
    is_cut: bool = False  # it goes on past `end`


def read(text: str, position: int, in_unspaced_script: bool = False) -> Value:
    opening = pattern(_OPENING).match(text, position)
    if opening:
        quote = opening["quote"] or opening["mark"]
        if _closes_label(text, position, quote):
            return _value(text, position, position)
        end = _closing(text, opening.end(), quote)
        if end >= 0:
            return _inside(text, opening.end(), end, quote)
    return read_bare(text, position, in_unspaced_script)


def read_bare(text: str, start: int, in_unspaced_script: bool = False) -> Value:
    end = _end_of_word(text, start, start + _FIRST_LOOK)
    value = _trimmed(text, start, end, in_unspaced_script)
    return value.replace(is_cut=end == start + _FIRST_LOOK and value.end > end - 8)


def in_full(text: str, value: Value) -> Value:
    """A long word is judged by its start, and read to its end only once it is known to be a secret."""
    if not value.is_cut:
        return value
    return _trimmed(text, value.start, _end_of_word(text, value.start, len(text)), in_unspaced_script=False)


def _trimmed(text: str, start: int, end: int, in_unspaced_script: bool) -> Value:
    before = text[max(start - _NEAR, 0) : start].rpartition("\n")[2]
    end = min(end, _next_thing(text, start, end, before))
    if not text[start:end].isascii():
        end = start + len(_without_sentence(text[start:end], in_unspaced_script))
    end = start + len(_without_punctuation(text[start:end], before))
    return _value(text, start, _wrapped_lines(text, start, end))


def default_of(text: str, value: Value) -> Value | None:
    """The default in `${NAME:-default}`, which is the only part of it that can be a secret."""
    opening = pattern(r"\$\{(?:[A-Za-z_]\w+:?[-=]|[A-Za-z_][\w.-]+:(?![?+]))").match(text, value.start)
    if not opening:
        return None
    end = text.rfind("}", opening.end(), value.end + 1)
    if end < 0:
        return None
    return _value(text, opening.end(), end)


def _value(text: str, start: int, end: int, quote: str = "") -> Value:
    after = end + len(quote)
    following = text[after : after + _NEAR].partition("\n")[0]
    return Value(start=start, end=end, text=text[start:end], quote=quote, following=following)


def _end_of_word(text: str, start: int, limit: int) -> int:
    return start + len(leading(r"(?:[^\s\u3000\u00a0\\]++|\\(?![\r\n]))*+", text, start, limit))


def _closes_label(text: str, position: int, quote: str) -> bool:
    """Whether the quote ends a string that holds the label alone, as in `grep "^PASSWORD=" file`."""
    if not text.startswith((f"{quote} ", f"{quote})", f"{quote}, "), position):
        return False
    before = text[max(position - _NEAR, 0) : position].rpartition("\n")[2]
    is_open = quote in _open_quotes(before) or quote in _open_quotes(last_word(text, position))
    return is_open and bool(pattern(_AFTER_QUOTE).match(text, position + len(quote)))


def _closing(text: str, start: int, quote: str) -> int:
    """Where the quote closes, or -1. One that the text runs straight on from is a character of the value."""
    closer = _QUOTES.get(quote, quote)
    if len(quote) == 3:
        return text.find(closer, start, start + REACH)
    limit = text.find("\n", start, start + REACH)
    if limit < 0:
        limit = start + REACH
    end = text.find(closer, start, limit)
    for _ in range(40):
        if end < 0:
            break
        spliced = leading(r"'\"'\"'|'\\''", text, end)  # how a shell puts a quote between quotes
        if spliced:
            end = text.find(closer, end + len(spliced), limit)
            continue
        before = text[max(start, end - _NEAR) : end]
        is_escaped = quote in ('"', "'", '\\"') and (len(before) - len(before.rstrip("\\"))) % 2 == 1
        if not is_escaped and (not quote.isascii() or pattern(_AFTER_QUOTE).match(text, end + len(closer))):
            return end
        end = text.find(closer, end + 1, limit)
    return -1


def _inside(text: str, start: int, end: int, quote: str) -> Value:
    """The value between two marks, without any padding or second pair of marks."""
    value = _value(text, start, end, quote)
    inner = value.text.strip()
    if quote == "**" and len(inner) > 2 and inner[0] == inner[-1] == "`":
        inner = inner[1:-1]
    start += value.text.find(inner)
    return value.replace(start=start, end=start + len(inner), text=inner)


def _next_thing(text: str, start: int, end: int, before: str) -> int:
    """Where a quote that is open around the label closes, or a tag or the next field begins."""
    ends = [end]
    for quote in _open_quotes(before):
        if text.startswith((f"{quote}+", f"{quote}$"), start) and is_wordy(text[start:end]):
            return start  # the string is joined to a variable
        ends.append(_closing(text, start, quote))
    tag = pattern(_TAG).search(text, start, end)
    if tag:
        ends.append(tag.start())
    for sign in pattern(r"[&;,]|\\n").finditer(text, start, end):
        field = pattern(_NEXT_FIELD).match(text, sign.start(), sign.start() + _NEAR)
        if field and _is_field_name(field["name"], field["sign"], before):
            ends.append(field.start())
            break
    return min(each for each in ends if each >= 0)


def _open_quotes(before: str) -> list[str]:
    before = pattern(r"(?<=[a-z])'(?=[a-z]{1,2}\b)|\\\"").sub("", before)
    return [quote for quote in ('"', "'", "`", "**") if before.count(quote) % 2]


def _is_field_name(name: str, sign: str, before: str) -> bool:
    """A short name could be chance, so it counts only where the line has shown itself to be a list of fields."""
    is_listed = sign in before or (sign == "&" and "?" in before)
    return is_wordy(name) and (is_listed or "_" in name or (len(name) >= 4 and name[-2:].islower()))


def _without_sentence(value: str, in_unspaced_script: bool) -> str:
    """Cut off the rest of the sentence, which in Chinese, Japanese and Korean follows a value with no space."""
    if in_unspaced_script:
        rest = rf"[{_STOPS}]|(?<=[!-~]{{4}})[{UNSPACED}]+(?:[{_STOPS}]|[.,!?]?\Z)|(?<=[!-~])(?:です|입니다|이고|이다)"
    else:
        rest = rf"[{_STOPS}](?:[{UNSPACED}]{{2}}|\Z)"
    found = pattern(rest).search(value)
    return value[: found.start()] if found else value


def _without_punctuation(value: str, before: str) -> str:
    """Remove the stop that ends the value's sentence, and the ends of brackets that were opened before it."""
    if value.endswith((".", ",", ";", ":", "?")) and not value.endswith(".."):
        value = value[:-1]
    if '"' in before:
        value = value.removesuffix("\\n")
    for _ in range(3):
        opener = {")": "(", "]": "[", "}": "{"}.get(value[-1:])
        if not opener or before.count(opener) <= before.count(value[-1]):
            break
        if value.count(opener) >= value.count(value[-1]):
            break
        value = value[:-1]
    return value


def _wrapped_lines(text: str, start: int, end: int) -> int:
    """Where the value ends if it goes on over the next lines: after a backslash, or as wrapped base64."""
    while True:
        line = pattern(_CONTINUATION).match(text, end)
        if not line or end == start:
            return end
        if line["base64"] and not (end - start >= 40 and (is_random(line["base64"]) or line[0].endswith("=="))):
            return end
        end = line.end()
