"""Secrets that are known by their label.

`labels` finds the label, `joints` the places where its value can stand, and `reading` the value at such a place.
Here it is decided whether that value is a secret. The firmer the label and its tie to the value, the less the value
itself has to look like one.
"""

from __future__ import annotations

from plainbrain.core.scrub import joints, labels, reading, several, tables, values
from plainbrain.core.scrub.joints import ASSIGNED, JOINED, NEARBY, STATED
from plainbrain.core.scrub.labels import Label
from plainbrain.core.scrub.languages import KEYS, PASSWORDS, TOKENS, count_unspaced
from plainbrain.core.scrub.reading import Value
from plainbrain.core.scrub.scan import MASK, Find, Scan, items, pattern, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_LABEL_WORDS = words("password passwords passphrase passwd pwd secret token tokens key apikey credentials pin")
_CLAUSE_END = (
    r"[\"'`)*]{0,2}(?:[.;!]?[ \t]*\r?$|[.,;] |[;&]\w| +[#(|\\]|</| -| \w+=|[。，]"
    r"| (?:and|but|for|on|if|so|now|und|et|y|e|и) )"
)


# The tests that a value may have to pass. `_NEEDS` says which applies where.


def anything(value: Value) -> bool:
    """Any value at all, short of a sentence about one."""
    said = value.text.split()
    if len(said) > 1:
        is_message = pattern(r"(?i)\b(?:must|required|invalid|please|enter|missing|should|cannot)\b|:$")
        return not is_message.search(value.text) and not any(map(_is_label, said))
    return len(value.text) >= 3 and not _is_label(value.text)


def long_enough(value: Value) -> bool:
    """As `anything`, but a key is never as short as a setting such as `TOKEN=4096`."""
    shortest = 9 if value.text.isdigit() else 6
    return len(value.text) >= shortest and anything(value)


def word(value: Value) -> bool:
    """An odd value, a number, or a plain word that ends its clause and does not describe a password."""
    text = value.text
    if odd(value) or (text.isdigit() and len(text) >= 4):
        return True
    if value.quote not in ("", "`", "**"):
        return anything(value) and not all(map(values.is_descriptive, text.split()))
    if not (value.quote or pattern(_CLAUSE_END).match(value.following)) or len(text) < 4:
        return False
    if pattern(r"[a-z]+\d+|[A-Z][a-z]+\d+").fullmatch(text):
        return values.is_odd(text + "00")
    text = text.strip("*")
    if not text.replace("-", "").isalpha() or count_unspaced(text):
        return False
    return not values.is_descriptive(text) and not values.names_a_secret(text) and not _is_label(text)


def odd(value: Value) -> bool:
    """Not a word, a version or a quantity."""
    if value.text.isdigit():
        return len(value.text) >= 9
    if not value.quote and count_unspaced(value.text) * 2 > len(value.text):
        return False  # a sentence with a number in it
    if not value.quote and value.text.isidentifier() and values.names_a_secret(value.text):
        return values.is_odd(value.text) and not values.is_wordy(value.text)  # `token2` is a variable
    return values.is_odd(value.text)


def odd_token(value: Value) -> bool:
    """As `odd`, but not a design system's token, such as `blue-500`."""
    return odd(value) and not pattern(r"[a-z]+-\d{1,3}|(?:[a-z]+\.)+\d+|--[\w-]+").fullmatch(value.text)


def odd_key(value: Value) -> bool:
    """As `odd`, but not the name of an entry, as in `STORAGE_KEY = "settings-v2"`."""
    is_name = pattern(r"[\w./:-]*").fullmatch(value.text) and not value.text.isalnum()
    return made(value) or (odd(value) and not is_name and not values.is_wordy(value.text))


def made(value: Value) -> bool:
    """Made by a machine. Unlike `strong`, this counts hexadecimal."""
    return strong(value) or (values.is_random(value.text) and value.text.replace("-", "").isalnum())


def strong(value: Value) -> bool:
    return odd(value) and values.is_strong(value.text)


def long(value: Value) -> bool:
    """As `strong`, and too long for a short id or the key of a map."""
    is_name = pattern(r"[\w./:-]*").fullmatch(value.text)
    shortest = 16 if is_name else 10
    return len(value.text) >= shortest and strong(value)


def digits(value: Value) -> bool:
    return bool(pattern(r"\d{4,8}").fullmatch(value.text))


def nothing(value: Value) -> bool:
    return False


# What a value must look like, for each kind of label and each tie: assigned, stated, joined, adjacent, nearby.
_NEEDS: dict[str, tuple[Callable[[Value], bool], ...]] = {
    labels.PASSWORD: (anything, word, odd, odd, strong),
    labels.SECRET: (long_enough, odd_token, odd_token, made, long),
    labels.TOKEN: (odd_token, odd_token, odd_token, long, long),
    labels.KEY: (odd_key, made, made, long, long),
    labels.VAGUE: (long, long, long, nothing, nothing),
    labels.PIN: (digits, digits, digits, nothing, nothing),
}


def find(scan: Scan, known: list[Find]) -> tuple[list[Find], list[Find]]:
    """The secrets that a variable names, and those that a word does.

    A word inside a secret, be it one of those `known`, is no label: it would put a part of the secret in a marker.
    """
    by_variable: list[Find] = []
    by_word: list[Find] = []
    seen: set[tuple[int, str]] = set()
    in_secret = bytearray(len(scan.text))
    for start, end, _ in known:
        in_secret[start:end] = b"\1" * (end - start)
    for label in labels.find(scan):
        if in_secret[label.end - 1]:
            continue
        for value in [*_changed(scan, label), *_secrets_of(scan, label, seen), *_listed(scan, label, seen)]:
            in_secret[value.start : value.end] = b"\1" * (value.end - value.start)
            found = by_variable if label.is_variable else by_word
            found.append((value.start, value.end, label.name))
    return by_variable, by_word


def password_at(scan: Scan, position: int, tie: int = ASSIGNED) -> Value | None:
    """The password that starts here, for a finder that knows the place by other means than a label."""
    return _secret(scan.text, reading.read(scan.text, position), _NEEDS[labels.PASSWORD][tie])


def _secrets_of(scan: Scan, label: Label, seen: set[tuple[int, str]]) -> Iterator[Value]:
    """The label's values. `seen` holds the words that were tried for an earlier label, and need no second look."""
    text = scan.text
    needs = _NEEDS[label.kind]
    in_unspaced_script = count_unspaced(text[max(label.start - 2, 0) : label.end + 2]) > 0
    for start, end in tables.cells_under(text, label.start, label.end):
        yield from _in_cell(text, start, end, needs[STATED])
    for position, tie in joints.places(scan, label):
        listed = several.in_brackets(text, position)
        if listed and tie <= STATED:
            yield from _among(text, label, listed)
            return
        value = reading.read(text, position, in_unspaced_script)
        if tie <= STATED and label.kind == labels.PASSWORD:
            value = _phrase(scan, label, value) or value
        secret = _secret(text, value, needs[tie])
        if secret and not _is_a_name(label, secret, tie):
            yield secret
            yield from _also_given(scan, label, secret, seen)
            return
        if value.text.startswith(MASK) and tie <= STATED:
            yield from _also_given(scan, label, value, seen)
            return
    if needs[NEARBY] is not nothing:
        for position in joints.nearby(scan, label):
            if (position, label.kind) in seen:
                continue
            seen.add((position, label.kind))
            secret = _secret(text, reading.read(text, position, in_unspaced_script), needs[NEARBY])
            if secret and not secret.start <= label.start < secret.end:
                yield secret


def _also_given(scan: Scan, label: Label, first: Value, seen: set[tuple[int, str]]) -> Iterator[Value]:
    """The later values in "the password is x, prod is y" and "the password is x (was y)"."""
    looks_right = _NEEDS[label.kind_of_each or label.kind][JOINED]
    last: Value | None = first
    while last and (last.end, "after") not in seen:
        seen.add((last.end, "after"))
        start = several.sequel(scan, last.end + len(last.quote))
        last = None
        if not pattern(r"[`*)]{0,2}(?:[,;] | [A-Za-z(/→-])").match(scan.text, start):
            return
        for position, lead in several.starts(scan, start, several.sentence_end(scan, start)):
            value = reading.read(scan.text, position)
            if several.is_sibling(lead):
                last = _secret(scan.text, value, looks_right) or _secret(scan.text, value, strong)
            elif not label.is_variable or not lead:
                last = _secret(scan.text, value, strong)
            if last:
                yield last
                break


def _changed(scan: Scan, label: Label) -> Iterator[Value]:
    """Both values in "changed the password from x to y". If the new is a secret, the old may be a plain word."""
    positions = several.change(scan, label)
    if not positions:
        return
    looks_right = _NEEDS[label.kind][JOINED]
    old = reading.read(scan.text, positions[0])
    new = reading.read(scan.text, positions[1])
    is_replaced = _secret(scan.text, new, looks_right) or new.text.startswith(MASK)
    old_looks_right = looks_right
    if is_replaced and label.kind == labels.PASSWORD and not values.is_descriptive(old.text):
        old_looks_right = anything
    for secret in (_secret(scan.text, old, old_looks_right), _secret(scan.text, new, looks_right)):
        if secret:
            yield secret


def _listed(scan: Scan, label: Label, seen: set[tuple[int, str]]) -> Iterator[Value]:
    """The values in the list or table that the label heads, on its own line or below it."""
    kind = label.kind_of_each or label.kind
    start = several.inline_list(scan, label)
    if start and label.kind_of_each:
        yield from _in_item(scan, kind, start, several.sentence_end(scan, start))
    column = several.value_column(scan, label)
    if column:
        for start, end in tables.cells_under(scan.text, *column):
            is_sibling = several.is_sibling(several.words_before(scan, start))
            yield from _in_cell(scan.text, start, end, _needs_when_given(kind, is_sibling))
    for start, end in several.items(scan, label):
        if (start, f"under {kind}") in seen:
            return
        seen.add((start, f"under {kind}"))
        yield from _in_item(scan, kind, start, end)


def _needs_when_given(kind: str, is_sibling: bool) -> Callable[[Value], bool]:
    """The test for what an item or a row gives. `is_sibling` says that it has a name such as "prod"."""
    if kind == labels.PASSWORD and is_sibling:
        return word
    needs = {labels.PASSWORD: odd, labels.SECRET: odd_key, labels.TOKEN: strong, labels.KEY: strong}
    return needs.get(kind, _NEEDS[kind][NEARBY])


def _among(text: str, label: Label, listed: list[Value]) -> Iterator[Value]:
    """The secrets among the items of a list in brackets."""
    looks_right = _NEEDS[label.kind][JOINED]  # they may be rules, as in `password: ["required"]`
    if label.kind_of_each == labels.SECRET:
        looks_right = odd_key  # they may be the names of secrets
    elif label.kind_of_each:
        looks_right = _NEEDS[label.kind_of_each][STATED]
    for value in listed:
        secret = _secret(text, value, looks_right)
        if secret:
            yield secret


def _in_item(scan: Scan, kind: str, start: int, end: int) -> Iterator[Value]:
    """The secrets in a list's item. A word has to look like one by itself, unless it ends a short clause."""
    done = start
    for position, lead in several.starts(scan, start, end):
        if position < done:
            continue
        value = reading.read(scan.text, position)
        is_given = len(lead) <= 3 and pattern(rf"{_CLAUSE_END}|,?\s*$|[\]}}]").match(value.following)
        is_named = scan.before(position, 3).rstrip().endswith((":", "="))
        looks_right = _NEEDS[kind][NEARBY]
        if is_given:
            looks_right = _needs_when_given(kind, is_named and several.is_sibling(lead))
        secret = _secret(scan.text, value, looks_right)
        if secret:
            done = secret.end
            yield secret


def _secret(text: str, value: Value, looks_right: Callable[[Value], bool]) -> Value | None:
    """The whole secret, if the value passes the test and is no reference to one."""
    value = reading.default_of(text, value) or value
    takes_phrases = looks_right in (anything, long_enough, word)
    if value.quote and " " in value.text and not takes_phrases:
        bare = reading.read_bare(text, value.start)  # other words follow it inside the quotes
        if strong(bare):
            value = bare
    if MASK in value.text:
        # An earlier release could leave the tail of a password after its marker.
        tail = value.replace(text=value.text.lstrip(MASK))
        is_tail = not value.quote and MASK not in tail.text and takes_phrases
        if is_tail and strong(tail) and not values.is_reference(tail.text):
            return value
        return None
    if not value.text or not looks_right(value) or _refers(value):
        return None
    return reading.in_full(text, value)


def _refers(value: Value) -> bool:
    """True if the value only says where the secret is."""
    if value.quote == "`" and pattern(r"[a-z][\w-]+ [-/~.$a-z]").match(value.text):
        return True  # a command
    if value.quote == "'" and pattern(r"\$[a-z]+").fullmatch(value.text):
        return values.names_a_secret(value.text)  # a shell expands nothing between single quotes
    return values.is_reference(value.text, value.following)


def _is_a_name(label: Label, value: Value, tie: int) -> bool:
    """Whether it is a variable that is handed on, or the label over again, as in `ACCESS_TOKEN = "access_token"`."""
    if not pattern(r"(?:[A-Za-z]+\d?[_-]?)++").fullmatch(value.text):
        return False
    if _letters(label.name).endswith(_letters(value.text)) and label.name != "PASSWORD":
        return True
    is_argument = pattern(r"[,;]?[)}]|[,;]\s*$|, \w+[=:]").match(value.following)
    return tie != ASSIGNED and not value.quote and bool(is_argument) and values.is_wordy(value.text)


def _letters(name: str) -> str:
    return pattern(r"[^a-z]").sub("", name.lower())


def _is_label(text: str) -> bool:
    """Whether it is the word for a password or a key, as in a translation file."""
    word = text.strip(".,:;!?").lower()
    return word in _LABEL_WORDS or word in items(f"{PASSWORDS}|{TOKENS}|{KEYS}")


def _in_cell(text: str, start: int, end: int, looks_right: Callable[[Value], bool]) -> Iterator[Value]:
    """The secret that fills a table's cell, or else the one that it starts with."""
    first = reading.read(text, start)
    whole = first
    if not first.quote or first.end > end or end - first.end > 3:
        whole = Value(start=start, end=end, text=text[start:end])
    secret = _secret(text, whole, looks_right)
    if secret:
        yield secret
    elif " " in whole.text and _secret(text, first, strong):
        yield first


def _phrase(scan: Scan, label: Label, first: Value) -> Value | None:
    """A password of several words without quotes. A sentence about one is full of small words; it has next to none."""
    found = pattern(r"[A-Za-z]{2,12}(?: [A-Za-z0-9]{2,12}){1,23}[!?#*]*(?![\w=/-])").match(scan.text, first.start)
    if first.quote or not found or label.is_foreign:
        return None
    said = found[0].split()
    described = [word != "correct" and values.is_descriptive(word) for word in said]
    is_phrase = "PHRASE" in label.name.upper() or label.name == "MNEMONIC"
    if is_phrase and len(said) >= 12 and sum(described) <= len(said) // 4:
        count = len(said)
    else:
        count = [*described, True].index(True)
    text = " ".join(said[:count])
    end = first.start + len(text)
    ends_clause = pattern(_CLAUSE_END).match(scan.text[end : end + 20].partition("\n")[0])
    is_unusual = (count >= 4 and text.islower()) or (count >= 2 and pattern(r"\d[!?#*]*$").search(text))
    if (is_phrase and count >= 3) or (ends_clause and is_unusual):
        return Value(start=first.start, end=end, text=text, quote='"')
    return None
