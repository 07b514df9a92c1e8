"""Secrets that are known by what they are called: in assignments, in command lines and in prose."""

from __future__ import annotations

from plainbrain.scrub.scan import Find, Scan, pattern, words
from plainbrain.scrub.values import is_code, is_descriptive, is_odd, is_placeholder, is_pointer, is_random

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

_CUES = "pass|pwd|_pw|secret|token|key|credential|auth|cookie|sess|sid|salt|_pat|pin|sig"
_PASSWORDS = words("password passwd passphrase passcode pwd pgpassword sshpass requirepass")
_SECRETS = words(
    "secret token apikey authtoken accesstoken secretkey accesskey privatekey cookie credential credentials"
)
# Too common on their own, so they count fully only at the end of a longer name, or not without a random value.
_SHORT_PASSWORDS = words("pass pw pin")
_DOUBTFUL = words("key keys auth session sessionid jsessionid phpsessid sid salt pat sig signature tokens secrets")
_SECRET_KEYS = words(
    "api secret access private signing encryption master license licence account auth service admin app"
)
_OPEN_KEYS = words(
    "public pub publishable cache primary foreign sort partition idempotency object host gpg page next design"
)
_SUFFIXES = words("prod production dev staging test live local old new value base b64 base64 hex")

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_QUOTED = (
    r"\\\"(?P<e>[^\"\\\n]{1,4000})\\\"|\"(?P<d>(?:[^\"\\\n]|\\.){1,4000}+)\""
    r"|'(?P<s>[^'\n]{1,4000}+)'|`(?P<b>[^`\n]{1,4000}+)`|[“‘](?P<c>[^”’\n]{1,200}+)[”’]"
)
_VALUE = rf"(?:{_QUOTED}|[\"']?(?P<bare>(?:[^\s\"'`\\,;&|，。；、（）]|[,;&|\\](?![\s\"'nr&|]|$|[\w ]{{1,30}}[=:]))++))"
_SIGN = (
    r"(?:\\?[\"'`]|\*\*)?\]?(?:: ?(?:str|string|&str)(?= ?=))?"
    r"(?P<sign>[ \t]{0,24}(?::=|=>|=(?!=)|:(?!:)|：)(?:\*\*)?[ \t]{0,24})"
    r"(?:[|>]-?\r?\n[ \t]{1,24})?"
)
# Looser joints: a Kubernetes variable, a table's cell, a command's argument, an XML element.
_GAP = r"(?P<gap>\"?,?\r?\n[ \t]{0,24}\"?value\"?: |`? {0,24}\| {0,24}|`? (?:is |to |--body |--value )?|>|\", ?(?=\"))"
_CLAUSE_END = r"[\"'`)]?(?:[.,;!]?[ \t]*(?:\r?\n|\Z)|[.,;] | #| \(| (?:and|but|for|on|if|so|now|--) )"
# "the password [for the staging box] is", "the token was changed to"
_COPULA = (
    r"(?P<owner> (?:for|of|on|to|in|at|from|we|i|you) [^\n,;:=\0]{1,60}?)??"
    r"(?P<verb>(?: (?:is|was|are|has been))?(?: now| still| just)?(?: (?:set|changed|reset|rotated|updated))? to"
    r"| (?:is|was|are|were)(?: now| still| just)?:?|'s|:| --?| —)[ \t]+"
)


def variables(scan: Scan) -> Iterator[Find]:
    """`NAME=value`, JSON, YAML, headers, query strings and `--flag value`, each under its own name."""
    done = 0
    labels = scan.at(_CUES, rf"(?P<tail>[\w-]{{2,40}}+)(?:{_SIGN}|{_GAP})", inside=True)
    for label in sorted(labels, key=lambda found: found.start()):
        if label.start() < done:
            continue
        head = scan.text[max(label.start() - 40, 0) : label.start()]
        written = head[len(head.rstrip(_NAME_CHARACTERS)) :] + scan.original(label, "tail")
        if head.endswith("\\" + written[: len(written) - len(label["tail"])]) and written[0] in "nt":
            written = written[1:]  # the n of an escaped line break
        name = written.lstrip("-")
        constant = name.isupper() and (label["sign"] is not None or "_" in name)
        flag = written.startswith("--")
        if label["gap"] and not (flag or constant or "_" in name or label["gap"] == ">"):
            continue
        kind = _kind(name)
        found = kind and pattern(_VALUE).match(scan.text, label.end())
        if not found:
            continue
        start, end, quoted = _span(found)
        if label["gap"] == ">" and (closed := scan.text.find("</", start, end)) > 0:
            end = closed
        # Nothing but a value stands in these places, so even a plain word is one.
        literal = (label["sign"] == "=" and (constant or flag)) or (quoted and bool(label["sign"]) and not found["b"])
        alone = bool(label["sign"] or flag) and bool(pattern(_CLAUSE_END).match(scan.text, end))
        done = found.end() if not quoted else done
        if _holds(kind, scan.text[start:end], quoted=quoted, literal=literal, alone=alone):
            done = end
            yield start, end, name if not name.isalpha() or not (name.islower() or name.istitle()) else name.upper()


def _kind(name: str) -> str:
    """What the name promises: a `password`, a `secret`, something that is one only if `random`, or nothing."""
    parts = [part.lower() for part in pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
    while len(parts) > 1 and parts[-1] in _SUFFIXES:
        parts.pop()
    if not parts or name in ("PWD", "OLDPWD") or parts[0] in ("no", "max", "min", "has", "is", "num"):
        return ""
    last, previous = parts[-1], parts[-2] if len(parts) > 1 else ""
    if last in _PASSWORDS or last.endswith("password") or (last in _SHORT_PASSWORDS and previous and name.isupper()):
        return "password"
    if previous in _OPEN_KEYS:
        return ""
    if last in _SECRETS or (last == "key" and previous in _SECRET_KEYS) or (last == "pass" and name != "PASS"):
        return "secret"
    if last in _DOUBTFUL:
        return "random" if previous or last not in ("key", "keys", "session", "signature") else "opaque"
    named = not (_PASSWORDS.isdisjoint(parts) and _SECRETS.isdisjoint(parts))
    return "opaque" if named else ""


def _span(found: re.Match[str]) -> tuple[int, int, bool]:
    """Where the value is, without its quotes or the sentence's punctuation, and whether it was quoted."""
    start, end = found.span(found.lastgroup or 0)
    if found["bare"]:
        return start, start + len(found["bare"].rstrip(".:)]}*?") or found["bare"]), False
    return start, end, True


def _holds(kind: str, value: str, *, quoted: bool, literal: bool, alone: bool) -> bool:
    """Whether the value under a name of this kind is the secret itself."""
    if is_placeholder(value) or is_pointer(value) or (not quoted and is_code(value)) or "://" in value:
        return False
    if kind == "opaque":  # as often a hash or an id, which are written in hexadecimal
        return is_random(value) and not pattern(r"[0-9a-fA-F-]+$|.*[:/].*[:/.]").match(value[:200])
    if kind == "random":
        return is_random(value)
    if kind == "secret" and not literal and pattern(r"(?=.{0,12}$)[a-z0-9]+-[a-z0-9]+$|(?:[a-z]+\.)+\d+$").match(value):
        return False  # a label such as blue-500
    if is_odd(value) or (value.isdigit() and len(value) >= (4 if kind == "password" else 9)):
        return True
    if not value.isascii() or (not literal and _kind(value[:200])):  # a variable: password=new_password
        return False
    if kind == "password":
        word = pattern(r"[A-Za-z][A-Za-z-]{3,}").fullmatch(value)
        return len(value) >= 3 if literal else bool(alone and word and not is_descriptive(value))
    return literal and len(value) >= 8 and " " not in value and not is_code(value)


def mentions(scan: Scan) -> Iterator[Find]:
    """Secrets in sentences and in commands, under a general name."""
    for finder in (_phrases, _codes, _passwords, _keys, _commands):
        yield from finder(scan)


def _passwords(scan: Scan) -> Iterator[Find]:
    source = rf"(?P<name>pass(?:word|wd|phrase|code)?|pwd?|pin(?: code| number)?)\b(?:{_COPULA}| )"
    for label in scan.at("pass|pw|pin", source):
        if not (found := pattern(_VALUE).match(scan.text, label.end(), label.end() + 300)):
            continue
        start, end, quoted = _span(found)
        value, name, verb = scan.text[start:end], label["name"], label["verb"] or ""
        stated = bool(pattern(r" (?:is|was)(?: now| still| just)?:?$|.*(?:set|ed) to$").match(verb))
        if name.startswith("pin"):  # also a verb, and a leg of a chip
            if pattern(r"\d{4,8}").fullmatch(value) and (stated or scan.original(label, "name").startswith("PIN")):
                yield start, end, "PIN"
        elif (name != "pass" or (stated and is_odd(value))) and not (quoted and is_code(value)):
            alone = stated and bool(pattern(_CLAUSE_END).match(scan.text, end))
            literal = quoted and (stated or (not found["b"] and verb in (":", " to"))) and not is_descriptive(value)
            if _holds("password", value, quoted=quoted, literal=literal, alone=alone) and (verb or len(value) > 5):
                yield start, end, "PASSPHRASE" if name == "passphrase" else "PASSWORD"
    for found in scan.at(
        "密码|口令|비밀번호|パスワード", r"[^\0-\x7f]{2,5}?[是为為:：는は] ?([!-~]{6,200})", inside=True
    ):
        if _holds("password", scan.original(found, 1), quoted=False, literal=False, alone=False):
            yield *found.span(1), "PASSWORD"
    for found in scan.at(" as the password| as my password| as password", " as ", inside=True):
        word = scan.before(found.start()).rpartition(" ")[2]
        start = found.start() - len(word.lstrip("\"'`"))
        end = start + len(word.strip("\"'`"))
        if _holds("password", scan.text[start:end], quoted=False, literal=False, alone=False):
            yield start, end, "PASSWORD"
    pair = r"(?:credentials|creds|log ?in|sign in)(?: (?:for|to) [^\n:]{1,40}?)?(?: is| are| with| as|:)"
    pair += r" `?[\w.@-]{2,60}`?(?: / |[/:])"
    for found in scan.at("cred|log|sign in", pair + r"`?([^\s`]{6,100})"):
        value = scan.original(found, 1).rstrip(".,;)")
        if "/" not in value and _holds("secret", value, quoted=False, literal=False, alone=False):
            yield found.start(1), found.start(1) + len(value), "PASSWORD"


def _keys(scan: Scan) -> Iterator[Find]:
    for label in scan.at(
        "key|token|secret|cookie|credential", rf"(?P<name>[a-z]{{3,10}})(?: value)?(?:{_COPULA}| \(?)"
    ):
        if label["name"] not in ("key", "token", "secret", "cookie", "credential"):
            continue
        if not (found := pattern(_VALUE).match(scan.text, label.end(), label.end() + 4000)):
            continue
        start, end, _ = _span(found)
        value = scan.text[start:end]
        if len(value) < 8 or not is_odd(value) or "=" in value.rstrip("="):
            continue
        previous = scan.before(label.start(), 24).rstrip(" -").rpartition(" ")[2]
        kind = _kind(f"{previous}_{label['name']}")
        if kind == "random" or (kind and (not label["verb"] or label["owner"]) and previous not in _SECRET_KEYS):
            stated = label["verb"] in (" is", " is now") and label["name"] != "key"
            loose = label["name"] == "key" or (label["verb"] or " to") == " to"
            kind = "secret" if stated else "opaque" if loose else "random"
        if kind and _holds(kind, value, quoted=False, literal=False, alone=False):
            known = previous in _SECRET_KEYS or previous in ("client", "session", "refresh", "webhook")
            yield start, end, f"{previous}_{label['name']}".upper() if known else label["name"].upper()


def _phrases(scan: Scan) -> Iterator[Find]:
    """Secrets made of plain words."""
    name = r"(?P<name>pass ?phrase|(?:seed|recovery|secret) (?:phrase|words)|mnemonic)"
    source = rf"{name}{_COPULA}[\"'`]?(?P<words>[a-z]{{2,12}}(?: [a-z]{{2,12}}){{2,23}})\b"
    for found in scan.at("passphrase|pass phrase|seed |recovery |secret |mnemonic", source):
        said = found["words"].split()
        # A sentence about the phrase is full of small words; the phrase itself has next to none.
        plain = next((n for n, word in enumerate(said) if word != "correct" and is_descriptive(word)), len(said))
        if len(said) >= 12 and sum(map(is_descriptive, said)) <= len(said) // 4:
            plain = len(said)
        if plain >= 3 and found["verb"] != " to":
            start = found.start("words")
            yield start, start + len(" ".join(said[:plain])), found["name"].upper().replace(" ", "_")


def _codes(scan: Scan) -> Iterator[Find]:
    code = r"`?(?=[a-z-]{0,24}\d)(?!\d{4}-\d\d-\d\d\b)"
    code += r"(?:[a-z0-9]{3,8}(?:-[a-z0-9]{3,8}){1,11}|[a-z0-9]{6,32}|\d{4} \d{4})\b`?"
    name = r"(?:recovery|backup|2fa|mfa|otp|totp|one-time|verification) (?:codes?|key|seed)"
    between = r"(?:,? and |[,;\s]{1,8}(?:[-*] |\d\d?\. )?)"
    source = rf"{name}(?:{_COPULA}|:?\s{{1,8}}(?:[-*] |1\. )?)(?P<codes>{code}(?:{between}{code})*+)"
    for found in scan.at("recovery |backup |2fa |mfa |otp |totp |one-time |verification ", source):
        for each in pattern(code).finditer(scan.lower, *found.span("codes")):
            yield *each.span(), "RECOVERY_CODE"


def _commands(scan: Scan) -> Iterator[Find]:
    """Short flags, which mean a password only to certain programs."""
    line = r"[^\n|;&]{0,200}? "
    for cues, source in (
        ("mysql|mariadb", rf"{line}-p(?! )"),
        ("sshpass|docker login|podman login|az login|mongo", rf"{line}-p ?"),
        ("redis-cli", rf"{line}-a "),
        ("curl ", rf"{line}(?:-u ?|--user[ =])[\"']?[\w.@-]{{1,80}}:"),
        ("identified by|with password|encrypted password", r"\w+ \w+ (?=')"),
    ):
        for label in scan.at(cues, source):
            if scan.original(label).rstrip().endswith("-P"):  # the port
                continue
            if found := pattern(_VALUE).match(scan.text, label.end(), label.end() + 300):
                start, end, quoted = _span(found)
                value = scan.text[start:end]
                port = pattern(r"[\d.:]+$").match(value) and not cues.startswith("mysql")
                if not port and _holds("password", value, quoted=quoted, literal=True, alone=True):
                    yield start, end, "PASSWORD"
