"""Judging a value: whether it only refers to a secret, and how much it looks like one.

A password can hold any character, so no sign at its start proves it to be anything else. A value counts as a
reference only if the whole of it has the form of one, and it is made of words.
"""

from __future__ import annotations

from functools import lru_cache

from plainbrain.core.scrub.languages import DESCRIPTIVE, DESCRIPTIVE_ENDINGS, NOTHING
from plainbrain.core.scrub.scan import MASK, leading, pattern, words

LONGEST = 200  # characters of a value that are looked at

_ABBREVIATION = (
    r"(?i:base|sha|md|aes|rsa|utf|oauth|auth|argon|pbkdf|pkcs|fido|ipv|u?int|float)-?(?:[0-8]|16|32|64|128|256|384|512)"
    r"(?!\d)|(?i:ed25519|x509|k8s|e2e|i18n|2fa|1password|https?|smtp|grpc|html|(?<![a-z])(?:b64|b32|s3|r2|ec2|[uif](?:8|32|64)))"
)
_SHORT_WORDS = words(
    """db id os my pw to of in is on or at by as if it no ok js io ui ci gh tf op go py pg pwd psk jwt cfg ctx ssh ssl
    tls gpg pgp gcp sdk npm pkg msg tmp src dst sql xml csv str std cls obj cmd vec ptr dsn kms ssm jq pdf mcp
    uuid"""
)
# Two letters that seldom follow one another in a word.
_STRANGE_PAIR = (
    r"(?=b[cdfghkmnpqvwxz]|c[bdfgjmnpvwxz]|d[cfhkpqtxz]|f[bcdhjkmnpqvwxz]|g[bcdfjkqvwxz]|h[bcdfghjkpqvxz]|j[^aeiosuw]"
    r"|k[bcdfhjkmpqtvxz]|l[hjqxz]|m[cfghjkqrvwxz]|n[bqwxz]|p[bcfjkmnqvxz]|q[^lu]|r[jqxz]|s[bdgjrvxz]|t[bdgjkqvz]"
    r"|v[^aeiory]|w[bcfgjkmpqvxz]|x[bdfgjklnqrsvwxz]|y[hjkquxyz]|z[^aeiouyz]|aa|ii|uu|[ß-ÿ]{2}|[aiou]q|[eiu]j|[iu][hw])"
)
_PIECE = r"[A-Z]?[a-zß-ÿ]+|[A-Z]+(?![a-z])|[^\0-\x7f]+"
_SECRET_WORD = (
    r"(?:pass|pw|key|auth|creds?|credentials?|hash|hashed|.*(?:passw(?:or)?d|passphrase|pwd|secret|token|apikey))s?"
)

# Where a shell, a template or the reader is to put the value.
_SLOT = (
    r"\\?\$\{\{?[^{}]*\}\}?|\$\([^()]*\)|(?<![\w$])\\?\$(?:env:)?[A-Za-z_]\w*|\$[A-Z][A-Z0-9_]+\b|\$\d\b"
    r"|[#%]?\{\{?[^{}]*\}\}?|%\w+%|%\(\w+\)s|(?<!\w)%[sqv]\b|<[^<>]+>|^\[[^\[\]]+\]$|^\([^()]+\)$|^@\w+@$|^__\w+__$"
)
# The first word of a slot that has spaces in it.
_COMMAND = (
    r"\\?\$\((?:<|<?[a-z./~$][\w./~$-]*|[A-Z][a-z]+-\w+)?|[$]?\{\{-?[\w.]*|\{%-?|<%=?"
    r"|\$\{\w+:\?\w*|\$\{[\w.?]+(?:\([\"',]*)?"
)
_BRACKETED = r"[<\[({][^\0-\x1f<>\[\](){}]*"
_CLOSERS = {"<": ">", "[": "]", "(": ")", "{": "}"}
_MASKED = r"[\w.-]{0,16}?(?:\.\.\.|…|\*{3}|[xX]{4}|•|●|#{4})[.*xX•●#-]*\w{0,6}|(?:[\w-]{1,12}[-_])?[xX]{3}"
_STAND_IN = (
    r"(?i)(?:[a-z]+[-_ ]){0,4}(?:your|placeholder|redacted|change[-_ ]?me|replace|todo|insert"
    r"|enter|paste|dein|votre|tu)"
    r"(?:[-_ ][a-z]+){0,8}|(?:[a-z]+[-_ ]){1,4}here|your[a-z]*(?:key|token|secret|password)(?:here)?"
    r"|(?:example|dummy|fake|sample|test|my|some|the)[-_ ]?(?:(?:api|secret|access)[-_ ]?)?"
    r"(?:key|token|secret|password|value)?"
)
_PATH = (
    r"[@<]?(?:(?:~|\.{1,2}|[A-Za-z]:)[/\\]|/(?=[A-Z]?[a-z]+(?:/|$))|\.(?=[a-z]{3})|(?=[a-z_][a-z0-9_.-]+/))[\w./\\~*-]*"
    r"|[\w./-]+\.(?:[jt]sx?|json|ya?ml|toml|env|txt|md|py|go|rs|sh|pem|key|p12|pub|conf|ini)(?::[\d:-]+)?"
)
_ADDRESS = r"(?:[a-z][a-z+]{1,20}://|(?:vault|arn|urn|env|file|ssm|keyring|secretsmanager):)[\w./:@#?&=%~+*${}<>\0-]*"
_CONSTANT = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+=?"
_NAMES = r"[&*!@$:]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[#$]?[A-Za-z_]\w*)*"
_CALL = rf"[(\[]{{0,2}}(?:(?<=\[)\]|{_NAMES}!?(?:\?\.|::)?[(\[<{{](?!\d{{4}}))"
_REGEX = r"/?(?:\^|\\K|\\?\((?:\?P?<\w+>|\?[:=])?)*(?:\.|\\[wSd]|\[\^.{1,4}\])[*+{].*|\\?\|[\w|=^]+"
_TECHNICAL = (
    r"(?i)v?\d+(?:\.\d+)+[\w.+-]{0,12}|\d{4}-\d\d-\d\d(?:t[\d:.+z-]+)?|[a-z]{0,5}#\d{1,6}(?<![a-z]#\d{4})"
    r"|[~<>≥≤]?=?\d[\d,.]{0,6}(?:[-–/]\d{1,5})?(?:\+|%|-[a-z-]+|[kmg]i?b?|m?s|[hdx]|min|bits?|bytes?|chars?|days?|th)"
    r"|\d{1,4}[-–/]\d{1,4}|(?:sha|md|aes|rsa|[hrep]s|base|utf|oauth|argon|pbkdf|ed|x|pkcs|u?int|[uif]|bytes|v|s|k|ec"
    r"|fido|p|rfc|tls|ipv)-?\d{1,5}(?:id?|d|s)?(?:[-/+](?:[a-z]+|sha\d+)){0,3}|1password|auth0"
    r"|O\([\w*^+ ()]+\)|(?:ctrl|alt|shift|cmd|meta)(?:[+/]\w+)*\+\S\w*"
    r"|[\w.+-]+@[a-z-]+\.[a-z.]{2,}"
)
# The name of a scheme is made of these alone, as `JWT-RS256` and `AES-256-GCM` are.
_SCHEME_PART = (
    r"(?:jw[tse]|hmac|bearer|oidc|saml|pkce|scram|ecdsa|eddsa|ed25519|gcm|cbc|oaep|pss|oauth2?|pbkdf2|aws4"
    r"|(?:sha|aes|rsa|[hrep]s)-?(?:1|128|256|384|512|2048|4096)?)"
)
_HEXADECIMAL = r"(?:0x|[a-z]+[-_:])?[0-9a-fA-F-]+"


def is_reference(value: str, following: str = "") -> bool:
    """Whether it stands for a secret and is none: a placeholder, a variable, a path or code.

    `following` is the rest of the line, where a bracket that the value opens may close.
    """
    return is_placeholder(value, following) or is_pointer(value) or is_code(value, following)


def is_placeholder(value: str, following: str = "") -> bool:
    value = value[:LONGEST].strip()
    if value.lower().strip("*_") in NOTHING or not value.strip(MASK):
        return True
    if not any(map(str.isalnum, value)) and len(set(value)) < 5:
        return True
    if pattern(_MASKED).fullmatch(value) or pattern(_STAND_IN).fullmatch(value):
        return True
    first = value.split()[0]
    if pattern(_COMMAND).fullmatch(first):
        return is_wordy(first)
    if pattern(_BRACKETED).fullmatch(first) and _CLOSERS[first[0]] in value + following:
        return _is_plain(first[1:])
    slots = pattern(_SLOT).findall(value)
    rest = pattern(_SLOT).sub(" ", value)
    is_even = rest in (rest.lower(), rest.upper()) or " " in value
    return bool(slots) and is_even and _is_plain(rest) and all(map(_is_slot, slots))


def _is_slot(slot: str) -> bool:
    inside = slot.strip("\\$#%@{}()<>[]")
    if len(inside) <= 2 or pattern(_CONSTANT).fullmatch(inside):
        return True
    return is_wordy(inside) and (" " in inside or not pattern(r"[\^`;&+=%\\{}#]|~(?!/)").search(inside))


def _is_plain(text: str) -> bool:
    """Words, with no more than the punctuation of a name, a path or a sentence."""
    return is_wordy(text) and not pattern(r"[!#$%&*+;<=>?^`{|}~\[\]()\\]").search(text)


def is_pointer(value: str) -> bool:
    """Whether it says where the secret is: a path, an address, or the name of a variable."""
    value = value[:LONGEST]
    if pattern(_ADDRESS).fullmatch(value):
        return True
    if not pattern(f"{_PATH}|{_CONSTANT}").fullmatch(value):
        return False
    return _word_share(value) >= 0.6 or (value in (value.lower(), value.upper()) and not is_random(value))


def is_code(value: str, following: str = "") -> bool:
    """A variable with a sigil, an attribute, a call, a subscript, a type or a regular expression."""
    value = value[:LONGEST]
    if pattern(rf"{_NAMES}[!?]?").fullmatch(value):
        is_marked = value[0] in "&*$@:!" and (names_a_secret(value) or value[1:].lower() in NOTHING)
        return is_wordy(value) and (is_marked or _is_attribute(value))
    is_minified = len(value) >= 30 and len(pattern(r"[(){}\[\];=|]").findall(value)) >= 3 and _word_share(value) > 0.75
    return is_minified or _is_regex(value) or _is_call(value, following)


def _is_call(value: str, following: str) -> bool:
    call = pattern(_CALL).match(value)
    code = leading(r"[^\"'`]*", value)  # its strings can hold anything
    if not call or len(call[0]) < 3 or pattern(r"[%^~\\;]|(?<!\.)#|[)\]]\+?[\w$@]").search(code.replace("[]", "")):
        return False
    if code != value and not pattern(r".*[(\[{,=:+ ][bruf]?").fullmatch(code):
        return False  # no string can begin there
    goes_on = (value + following).rstrip().endswith(("(", "[", "{", ","))
    if not goes_on and any(opener in code and closer not in value + following for opener, closer in _CLOSERS.items()):
        return False
    if is_wordy(call[0]) and len(call[0]) > 3 and _word_share(code) >= 0.6:
        return True
    # Programmers shorten words past recognition, but keep to one case and end where a bracket does.
    is_whole = value.endswith((")", "]", "(", "({")) or bool(pattern(r"[^(\[]*[)\]]").match(following))
    return is_whole and bool(pattern(r"(?:[a-z0-9_.,:(){\[\]-]|[A-Z][a-z]{2})+").fullmatch(code))


def _is_regex(value: str) -> bool:
    if pattern(r"([/|#])(?:\\\d|&)?\1[gip]{0,2}").fullmatch(value):
        return True  # the rest of sed's `s/PASSWORD=//p`
    if pattern(r"\[\^?(?:a-z|A-Z|0-9)|\(\?(?:P<|[:=][\^.\\])|^/\^.*\$/").search(value):
        return True
    return bool(pattern(_REGEX).fullmatch(value)) and _is_plain(pattern(r"\\.|\W").sub(" ", value))


def _is_attribute(value: str) -> bool:
    """`config.db.password` is one. `blue.giraffe` may be a password."""
    if not pattern(r"\.|::|->").search(value):
        return False
    owner = (
        r"(?i)\W?(?:self|this|cls|os|process|env|var|local|args|argv|opts|options|config|cfg|conf|settings|params)\W"
    )
    return names_a_secret(value) or bool(pattern(owner).match(value))


def names_a_secret(value: str) -> bool:
    return any(pattern(_SECRET_WORD).fullmatch(piece.lower()) for piece in pattern(_PIECE).findall(value[:LONGEST]))


def is_wordy(value: str) -> bool:
    """Whether it is made of words, as names, paths and sentences are."""
    value = pattern(_ABBREVIATION).sub(" ", value[:LONGEST])
    if pattern(r"[A-Za-z](?:\d\d|\d[a-z])").search(value):
        return False
    return _word_share(value) >= 0.7 or len(pattern(r"\w").findall(value)) <= 2


@lru_cache(maxsize=64)
def _word_share(value: str) -> float:
    """The share of its letters that stand in something like a word."""
    pieces = pattern(_PIECE).findall(pattern(_ABBREVIATION).sub(" ", value))
    letters = sum(map(len, pieces))
    if not letters:
        return 1
    return sum(len(piece) for piece in pieces if _is_word(piece)) / letters


@lru_cache(maxsize=4096)
def _is_word(piece: str) -> bool:
    if not piece.isalpha():
        return False
    if not pattern("[A-Za-zß-ÿ]").match(piece):  # another script
        return len(piece) > 1 and piece in (piece.lower(), piece.upper(), piece.title())
    if len(piece) < 3 or piece.lower() in _SHORT_WORDS:
        return piece.lower() in _SHORT_WORDS
    if len(piece) == 3 and piece.isupper():
        return True
    # Two words that are written as one, such as `dbpass`, can have a strange pair of letters where they meet.
    strange = len(pattern(_STRANGE_PAIR).findall(piece.lower()))
    return strange <= len(piece) // 6 and bool(pattern("[aeiouyà-ÿ]").search(piece.lower()))


def is_descriptive(word: str) -> bool:
    """Whether a plain word after "the password is" says something about the password."""
    first, _, last = word.lower().partition("-")
    if "-" in last:  # a chain of words is a passphrase, unless it is a phrase such as "out-of-date"
        return last.partition("-")[0] in DESCRIPTIVE
    return any(part in DESCRIPTIVE or part.endswith(DESCRIPTIVE_ENDINGS) for part in (first, last))


def is_odd(value: str) -> bool:
    """Not a word, a version or a quantity: `hunter2`."""
    value = value[:LONGEST]
    if len(value) < 6 or " " in value or pattern(_TECHNICAL).fullmatch(value):
        return False
    if pattern(rf"(?i){_SCHEME_PART}(?:[-/+_]{_SCHEME_PART})+").fullmatch(value):
        return False
    if not pattern(r"[^\d.,:/+-]").search(value):
        return False
    if pattern(r"\*[a-z-]+\*").fullmatch(value):
        return not is_wordy(value)  # a word in italics
    if pattern(r"\d|[!@#$%^&*+]").search(value):
        return True
    if pattern(r"[a-z]+(?:[._/-][a-z]+)+|(?:[A-Z][a-z]+){2,}|[a-z]{2,}(?:[A-Z][a-z]{2,})+").fullmatch(value):
        return len(pattern(_STRANGE_PAIR).findall(pattern("(?=[A-Z])").sub(" ", value).lower())) > 2  # a name
    plain = value.strip("\"'`()[]“”„«»")
    if plain.isalpha() and (plain.islower() or plain.istitle()):  # a word, perhaps of another language
        return len(plain) >= 12 and len(pattern(_STRANGE_PAIR).findall(plain.lower())) * 3 > len(plain)
    if value.isascii() and value.isalpha():
        pieces = pattern(_PIECE).findall(value)
        return len(value) >= 8 and (_word_share(value) < 0.9 or (len(pieces) > 2 and _has_strange_pairs(pieces)))
    signs = len(pattern(r"[\"();<=>?\[\\\]`{|}~]").findall(value[1:-1]))
    return not is_wordy(value) or signs > 2 or (signs > 0 and _word_share(value) < 1)


def _has_strange_pairs(pieces: list[str]) -> bool:
    return sum(len(pattern(_STRANGE_PAIR).findall(piece.lower())) for piece in pieces) > 1


def is_random(value: str) -> bool:
    """Long, and changing between digits, capitals and small letters more often than any name does."""
    value = value[:LONGEST]
    runs = pattern(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(value)
    size = sum(map(len, runs))
    return size >= 16 and len(runs) >= 5 and size / len(runs) < 3.3 and " " not in value


def is_strong(value: str) -> bool:
    """Unlike anything else that stands in a sentence or in code, a hash or an id included: `Tr0ub4dor&3`."""
    value = value[:LONGEST]
    if len(value) < 8 or not is_odd(value) or pattern(_HEXADECIMAL).fullmatch(value):
        return False
    if pattern(r"[A-Z][a-z]+(?:\d{2,4}[!@#$%&*]+|[!@$%&*]\d{2,4}!?)").fullmatch(value):
        return True
    if pattern(r"[→←↔–—…]|://").search(value) or len(pattern(r"[\d'/.:,-]").sub("", value)) < 3:
        return False  # a range, a link or a number
    if all(_is_plain(part) or pattern(_TECHNICAL).fullmatch(part) for part in pattern(r"[/,]|[-=]>").split(value)):
        return False  # a list
    is_mixed = value not in (value.lower(), value.upper())
    if value.isalpha():
        return is_mixed and len(value) >= 12 and _word_share(value) < 0.6
    if value.isalnum():
        return is_random(value) or (is_mixed and bool(pattern(r"\d\D").search(value)))
    if pattern(r"[(\[]?[\w./:,=+-]+[)\]]?").fullmatch(value):  # the punctuation of names, dates and lists
        return is_mixed and _word_share(value) < 0.5 and len(pattern("[A-Za-z]").findall(value)) > 4
    return _word_share(value) < 0.6 or is_random(value)
