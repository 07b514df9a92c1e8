"""Passwords inside an address: a URL, or a database's data source name."""

from __future__ import annotations

from plainbrain.core.scrub import values
from plainbrain.core.scrub.scan import MASK, Find, Scan, last_word, leading, pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_LONGEST = 400  # characters from the user's name to the end of the address
_HOST = r"[\w\[$<{%/\0]"
# A host that is surely one, so that a later @ belongs to the path, as in `github.com/a/b.git@v2`.
_SURE_HOST = r"@(?:(?:[a-z0-9-]+\.)+[a-z]{2,}|localhost)(?::\d+)?/[a-z@]|@[a-z][\w.-]*:\d{2,5}/"
# Where one address ends and the next thing in a list begins, with no space between them.
_NEXT_ITEM = r"[\"'],[\"']\w|\"[}\]]+,[{\"]|\]\(http|[,;][a-z+]{3,}://"


def find(scan: Scan) -> Iterator[Find]:
    if "@" in scan.text:
        yield from _urls(scan)
        yield from _source_names(scan)


def _urls(scan: Scan) -> Iterator[Find]:
    for found in scan.at("://", r"://([\w-]{20,200})(?::|:x-oauth-basic)?@", inside=True):
        if values.is_random(scan.original(found, 1)):
            yield *found.span(1), "URL_TOKEN"
    for user in scan.at("://", r"://([^\s:/\"'`\[]{0,80}):", inside=True):
        scheme = pattern(r"([a-z]*)(?:\+\w+)?$").findall(scan.before(user.start(), 24))[0]
        is_web = scheme in ("", "http", "https", "ws", "wss")
        password = _up_to_host(scan.text, user.end())
        may_be_host = is_web or "." in user[1] or user[1] == "localhost"
        if not password or _is_port(password, may_be_host):
            continue
        if _is_given(password):
            name = "URL" if is_web else scheme.upper().replace("POSTGRESQL", "POSTGRES")
            yield user.end(), user.end() + len(password), f"{name}_PASSWORD"


def _source_names(scan: Scan) -> Iterator[Find]:
    """Go's `user:password@tcp(host)`, Oracle's `user/password@host`, and a URL that lacks its scheme."""
    for user in scan.at("jdbc:oracle:|sqlplus |expdp |impdp |sqlldr ", r"(?:jdbc:oracle:\w+:|\w+ (?:-\w+ )*)\w+/"):
        password = _up_to_host(scan.text, user.end())
        if _is_given(password):
            yield user.end(), user.end() + len(password), "ORACLE_PASSWORD"
    for host in scan.at("@", r"@(?:(?P<go>(?:tcp|unix|cloudsql)[46]?\(|/[a-z])|[a-z\d][\w.-]*:\d{2,5}\b)", inside=True):
        word = last_word(scan.text, host.start(), _LONGEST)
        name = pattern(r"(?:^|[=\"'`(])[A-Za-z_][\w.-]{0,60}:(?![\"'`]\w+:)").search(word)
        if not name or "://" in word[: name.end() + 2]:
            continue
        password = word[name.end() :]
        is_sure = host["go"] and host["go"].endswith("(")
        if _is_given(password) and (is_sure or values.is_odd(password)):
            yield host.start() - len(password), host.start(), "DSN_PASSWORD"


def _up_to_host(text: str, start: int) -> str:
    """A password may hold any character, an @ too, so it runs to the last @ that a host follows."""
    word = leading(r"\S*", text, start, start + _LONGEST)
    word = pattern(_NEXT_ITEM).split(word)[0]
    host = pattern(_SURE_HOST).search(word)
    if host:
        return word[: host.start()]
    return leading(f".*(?=@{_HOST})", word)


def _is_port(password: str, after_host: bool) -> bool:
    """Whether what seemed a password is a port and a path, as in `localhost:3000/@me`."""
    port = r"(?:\d{2,5}|\$\w+|\$?\{\w+\}|<\w+>|port)"
    if after_host:
        return bool(pattern(rf"{port}(?:[/?#][\w./?#=&%:+~-]*$|[\"'`)][\w\"'`(),.:=/-]*$)").match(password))
    return bool(pattern(rf"{port}/[\w./-]*(?:\?[\w=&.-]*)?").fullmatch(password))


def _is_given(password: str) -> bool:
    return bool(password.strip(MASK)) and not values.is_placeholder(password)
