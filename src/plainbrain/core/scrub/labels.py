"""Finding the words that say a secret is near: `DB_PASSWORD`, `--api-key`, "the deploy token", "Passwort"."""

from __future__ import annotations

from functools import lru_cache

from plainbrain.core.record import Record
from plainbrain.core.scrub import languages
from plainbrain.core.scrub.scan import Scan, items, leading, pattern, words
from plainbrain.core.scrub.values import is_random, is_wordy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# The kinds of label, from the one that promises a secret most firmly to the one that does so least.
PASSWORD = "password"
SECRET = "secret"  # API_KEY, client secret
TOKEN = "token"  # a bare "token" or "pass", which have other meanings
KEY = "key"  # STRIPE_KEY, session_id
VAGUE = "vague"  # a bare "key", token_hint
PIN = "pin"

_CUES = "pass|pw|secret|token|key|cred|auth|cookie|sess|sid|salt|_pat|pin|sig|psk|phrase|mnemonic|seed"
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_LONGEST_NAME = 70

_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "pwd", "pword")
_PASSWORDS = words("sshpass requirepass masterauth storepass keypass rootpw bindpw psk mnemonic")
_SECRET_ENDINGS = ("secret", "apikey", "token", "secretkey", "accesskey", "privatekey", "privkey", "authkey")
_SECRETS = words("cookie credential credentials")
_DOUBTFUL = words("key auth session sessionid jsessionid phpsessid sid salt pat sig signature tokens secrets")
_NO_PASSWORDS = words("bypass compass surpass overpass underpass trespass lastpass keepass askpass getpass multipass")
# What a key or a token is for tells whether it is a secret.
_SECRET_USES = words(
    """api secret access private signing encryption master license licence account auth service admin app client
    session refresh webhook bearer bot deploy personal shared subscription"""
)
_OPEN_USES = words(
    """public pub publishable cache primary foreign sort partition idempotency object host gpg page next design eos bos
    pad unk sep cls mask start end stop cancel cancellation continuation lookup map dict hash row routing translation"""
)
_VARIANTS = words("prod production dev staging test live local old new value base b hex data plain raw")
_PROPERTIES = words(
    """file path dir url uri endpoint ttl len length size count name id ids type hash digest env var ref field label
    prefix header regex pattern policy expiry expires at limit usage budget arn version algorithm fingerprint"""
)
_PLURALS = ("passwords", "passphrases", "keys", "tokens", "secrets", "credentials", "creds", "pins")
_PLAIN_NAMES = {PASSWORD: "PASSWORD", TOKEN: "TOKEN", KEY: "KEY", PIN: "PIN"}
# A label that says nothing but what kind of secret it is.
_PLAIN_LABEL = (
    rf"(?:(?:{'|'.join(sorted(_SECRET_USES))}|db|pg|x)[_-]?){{0,2}}"
    rf"(?:{'|'.join(sorted({*_PASSWORD_ENDINGS, *_PASSWORDS, *_SECRET_ENDINGS, *_SECRETS, *_DOUBTFUL}))}"
    r"|pass|pw|pin|phrase|cred)s?"
)


class Label(Record):
    start: int
    end: int
    name: str  # for the marker and the receipt
    kind: str
    is_variable: bool = False  # a name in code, as opposed to a word in a sentence
    is_constant: bool = False  # in capitals, or a flag: only a value can follow its `=`
    is_foreign: bool = False
    kind_of_each: str = ""  # for a plural, the kind of its singular


def find(scan: Scan) -> list[Label]:
    """The labels in the order of the text."""
    found = {label.end: label for label in _english(scan)}
    found.update((label.end, label) for label in _foreign(scan))
    return sorted(found.values(), key=lambda label: label.start)


def _english(scan: Scan) -> Iterator[Label]:
    seen = set()
    for cue in scan.at(_CUES, r"[\w-]++", inside=True):
        if cue.end() in seen or len(cue[0]) > _LONGEST_NAME:
            continue
        seen.add(cue.end())
        head = scan.text[max(cue.start() - _LONGEST_NAME, 0) : cue.start()]
        start = cue.start() - len(head) + len(head.rstrip(_NAME_CHARACTERS))
        if start < cue.start() and scan.text.startswith(("\\n", "\\t"), max(start - 1, 0)):
            start += 1  # the n of an escaped line break
        label = _label(scan, start, cue.end())
        if label:
            yield label


def _label(scan: Scan, start: int, end: int) -> Label | None:
    written = scan.text[start:end]
    name = written.strip("-_")
    if len(name) > _LONGEST_NAME or (name.isalnum() and is_random(name)):
        return None
    is_flag = written.startswith("-")
    is_word = name.isalpha() and (name.islower() or name.istitle()) and not is_flag
    previous = ""
    if name.isalpha() and scan.text[start - 1 : start] in (" ", "."):
        previous = scan.before(start - 1, 24).rpartition(" ")[2].rpartition(".")[2].lstrip("*`\"'([")
    kind = _kind(name, previous)
    if not kind:
        return None
    is_constant = is_flag or name.isupper()
    if name.isalpha() and (name.islower() or name.istitle()):
        name = name.upper()
    if is_word and kind == SECRET and previous in _SECRET_USES and previous not in ("deploy", "bot", "personal"):
        name = f"{previous.upper()}_{name}"
    if is_word and kind == PASSWORD:
        name = _password_name(name, previous)
    if is_constant and kind == TOKEN and name != "PASS":
        kind = SECRET
    kind_of_each = ""
    if written.lower().endswith(_PLURALS):
        kind_of_each = _kind(written.strip("-_")[:-1], previous)
    if _may_be_a_value(scan, written, end):
        name = _PLAIN_NAMES.get(kind, "SECRET")
    return Label(
        start=start,
        end=end,
        name=name,
        kind=kind,
        is_variable=not is_word,
        is_constant=is_constant,
        kind_of_each=kind_of_each,
    )


def _may_be_a_value(scan: Scan, written: str, end: int) -> bool:
    """A password such as `oldpass11` or `supersecret` reads as a label too, and must not name a marker."""
    if pattern(r"_*[A-Z][A-Z0-9]*(?:_+[A-Z0-9]+)+|--?[a-z][a-z-]*").fullmatch(written):
        return False
    if not is_wordy(written):
        return True
    if pattern(r"[\\\"'`*\]]{0,3}[ \t]*[:=>]").match(scan.text, end):
        return False  # it stands where a name does
    return not pattern(_PLAIN_LABEL).fullmatch(written.lower())


def _password_name(name: str, previous: str) -> str:
    if name == "PHRASE":
        return f"{previous.upper()}_PHRASE"
    if name in ("PASSPHRASE", "MNEMONIC"):
        return name
    return "PASSWORD"


@lru_cache(maxsize=2048)
def _kind(name: str, previous: str) -> str:
    """What the name promises, or nothing. `previous` is the word before it."""
    parts = [part.lower() for part in pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
    while len(parts) > 1 and parts[-1] in _VARIANTS:
        parts.pop()
    if not parts or name == "OLDPWD" or parts[0] in ("no", "max", "min", "has", "is", "num"):
        return ""
    last = parts[-1]
    is_compound = len(parts) > 1
    if is_compound:
        previous = parts[-2]
    if last.endswith(_PASSWORD_ENDINGS) or last in _PASSWORDS or last == "pw":
        return PASSWORD
    if last == "phrase" and previous in ("seed", "recovery", "secret", "pass"):
        return PASSWORD
    if last.endswith(("pass", "pw")) and last not in _NO_PASSWORDS:
        is_setting = name.isupper() and name != "PASS"
        if is_setting or previous in ("db", "smtp", "user", "admin", "root", "wifi"):
            return PASSWORD
        return TOKEN
    if last == "pin":
        return PIN
    if previous in _OPEN_USES:
        return ""
    if last == "token" and not is_compound and previous not in _SECRET_USES:
        return TOKEN
    if last.endswith(_SECRET_ENDINGS) or last in _SECRETS or (last == "key" and previous in _SECRET_USES):
        return SECRET
    if last in ("passwords", "passphrases", "creds"):
        return TOKEN
    if last in ("keys", "apikeys"):
        return VAGUE
    if last in _DOUBTFUL:
        is_bare = not is_compound and last in ("key", "session", "signature", "tokens", "secrets")
        is_qualified = last == "key" and previous.isalpha()
        return VAGUE if is_bare and not is_qualified else KEY
    if last in _PROPERTIES:
        return ""
    if name.isupper() and any(part in _PASSWORD_ENDINGS for part in parts):
        return TOKEN
    if any(part.endswith(_PASSWORD_ENDINGS + _SECRET_ENDINGS) for part in parts):
        return KEY if name.isupper() else VAGUE
    return ""


def _foreign(scan: Scan) -> Iterator[Label]:
    for stems, kind, name in (
        (languages.KEYS, KEY, "KEY"),
        (languages.TOKENS, TOKEN, "TOKEN"),
        (languages.PASSWORDS, PASSWORD, "PASSWORD"),
    ):
        for stem in [stem for stem in items(stems) if stem in scan.lower]:
            start = scan.lower.find(stem)
            while start >= 0:
                end = _end_of_word(scan, start, stem)
                if end:
                    yield _foreign_label(scan, start, end, kind, name)
                start = scan.lower.find(stem, start + len(stem))


def _end_of_word(scan: Scan, start: int, stem: str) -> int:
    """Where the word ends that this stem is in; 0 if it is some other word."""
    end = start + len(stem)
    if languages.count_unspaced(stem):
        return end
    if len(stem) <= 5 and stem.isascii() and scan.lower[start - 1 : start].isalpha():
        return 0
    ending = leading(r"[a-zß-ӿ]{0,4}", scan.lower, end)
    if len(ending) > 3 or (len(stem) <= 5 and stem.isascii() and ending not in ("", "s")):
        return 0
    return end + len(ending)


def _foreign_label(scan: Scan, start: int, end: int, kind: str, name: str) -> Label:
    if kind == KEY and "api" in scan.lower[max(start - 6, 0) : end + 10]:
        kind = SECRET
        name = "API_KEY"
    is_constant = scan.text[start:end].isupper()
    return Label(start=start, end=end, name=name, kind=kind, is_constant=is_constant, is_foreign=True)
