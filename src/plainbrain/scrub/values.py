"""Telling a secret's value from the placeholders, code and ordinary words that stand in the same places."""

from __future__ import annotations

from plainbrain.scrub.scan import MASK, pattern, words

_PLACEHOLDER = (
    r"\$[A-Za-z_][\w.:]*$|\$\d$|\\?\$[{(]|\$[A-Z_]{3}|#?\{|<|%[\w(]\w*[%)]?s?$|\[|\(|\*\*|@\w+@$"
    r"|op://|vault:|arn:|env:"
    r"|.{0,24}(?:\.\.\.|…|\*\*\*|[xX]{4}|•|\$\{|\{\w*\}|<[\w -]+>)|[xX]{3}$|\W*$"
    r"|(?i:(?:[a-z]+[-_ ]){0,4}(?:your|placeholder|redacted|changeme|replace|todo)(?:$|[-_ ])"
    r"|(?:example|dummy|fake|sample|test|my|some|the)[-_ ]?(?:api[-_ ]?)?(?:key|token|secret|password|value)?$)"
)
_REFERENCE = (
    r"[&*!]?(?:[A-Za-z_]\w*(?:\??\.|::|->))*[A-Za-z_]+\d{0,2}!?[(\[<]"  # a call, a subscript or a generic type
    r"|[&*]?[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,2})+!?$|(?:process\.env|os\.environ|secrets|env|var)\."
)
_TECHNICAL = (
    r"(?i)v?\d+(?:\.\d+)+[\w.+-]{0,12}$|\d{4}-\d\d-\d\d|#\d+$|[~<>]?\d[\d,.]*[-+]?(?:[a-z]{1,7}|%)$"
    r"|(?:sha|md|aes|rsa|[hrep]s|base|utf|oauth|argon|pbkdf|ed|x|pkcs|u?int|[uif]|bytes|v|s|k|ec|fido|p)-?\d+[a-z-]{0,8}$"
    r"|1password$|auth0$|[a-z][a-z+]*://|[\w.-]+\.(?:[jt]sx?|json|ya?ml|toml|env|txt|md|py|go|rs|sh|pem|key|p12)\b"
)
_PATH = r"(?:~|\.{1,2}|[A-Za-z]:)[/\\]|\.[a-z]+[\w./-]*$|/?(?:[a-z_.][a-z0-9_.-]*/)+[\w.-]{0,24}$|/[a-z]+(?:/|$)"

# Values that say that there is no value, or name its type.
NOTHING = words(
    """true false yes no on off none null nil undefined empty unset required optional str string int bool bytes text
    any number boolean object secret password pass passwd pwd token key value include omit same-origin bearer basic
    read write inherit auto default hidden masked await new n/a tbd"""
)
# Words that describe a password far more often than they are one.
_DESCRIPTIVE = NOTHING | words(
    """a an the this that these those it its in at to of for from by with not now still also only just always never
    here there what where which when how why and or but if as so too very all one same different other another set
    reset sent kept held lost gone known unknown shown given taken written forgotten chosen stolen broken blank
    wrong right correct incorrect valid invalid weak strong short long good bad fine ok okay safe unsafe secure
    insecure old stale plain plaintext cleartext clear random unique public private present absent mandatory
    necessary temporary simple complex easy hard enough ready below above elsewhere somewhere unchanged case
    important current out over up down back again mine yours ours theirs see ask use is are was be will must should
    can has have via per each every my your our their his her bcrypt scrypt argon keychain vault bitwarden
    lastpass keepass dynamic static constant irrelevant sufficient redundant obsolete literal local global manual"""
)
_ENDINGS = ("ed", "ing", "ly", "ble", "ive", "less", "tion", "ment", "numeric")


def is_placeholder(value: str) -> bool:
    return MASK in value or value.lower() in NOTHING or bool(pattern(_PLACEHOLDER).match(value[:200]))


def is_pointer(value: str) -> bool:
    """Whether it says where the secret is: a path, or the name of a variable."""
    return bool(pattern(_PATH + r"|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+(?:=|$)").match(value[:200]))


def is_code(value: str) -> bool:
    return bool(pattern(_REFERENCE).match(value[:200])) and not is_random(pattern(r"\w*").findall(value[:200])[0])


def is_random(value: str) -> bool:
    """Long, and changing between digits, capitals and small letters more often than any name does."""
    value = value[:200]
    runs = pattern(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(value)
    size = sum(map(len, runs))
    return size >= 16 and len(runs) >= 5 and size / len(runs) < 3.3 and " " not in value


def is_odd(value: str) -> bool:
    """Not a word, a version or a quantity: it mixes letters with digits or symbols."""
    value = value[:200]
    if len(value) < 6 or not value.isascii() or " " in value or not pattern("[A-Za-z]").search(value):
        return False
    if is_random(value):
        return "://" not in value
    return bool(pattern(r"\d|[!@#$%^&*+]").search(value)) and not pattern(_TECHNICAL).match(value)


def is_descriptive(word: str) -> bool:
    """Whether a plain word after "the password is" says something about the password."""
    first, _, last = word.lower().partition("-")
    if "-" in last:  # a chain of words is a passphrase, unless it is a phrase such as "out-of-date"
        return last.partition("-")[0] in _DESCRIPTIVE
    return any(part in _DESCRIPTIVE or part.endswith(_ENDINGS) for part in (first, last))
