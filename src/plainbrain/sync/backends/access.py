"""Addresses and credentials of the hosted remotes."""

from __future__ import annotations

import os
from urllib.parse import parse_qsl, urlsplit

from plainbrain.core.record import Record
from plainbrain.sync.contract import RemoteError, Unreachable

CONNECT_SECONDS = 10
ANSWER_SECONDS = 120


class Address(Record, kw_only=False):
    host: str
    port: int
    secure: bool
    path: tuple[str, ...]
    options: dict[str, str]

    @classmethod
    def parse(cls, remote: str, url: str, *, usage: str, depth: int = 0, options: tuple[str, ...] = ()) -> Address:
        """A scheme that ends in `+http` is plain HTTP; any other means TLS."""
        malformed = RemoteError(remote, f"its URL should look like {usage}")
        try:
            parts = urlsplit(url)
            port = parts.port
            given = dict(parse_qsl(parts.query))
        except ValueError:
            raise malformed from None
        path = tuple(part for part in parts.path.split("/") if part)
        if not parts.hostname or not url.isascii() or " " in url or len(path) > depth or given.keys() - options:
            raise malformed
        secure = not parts.scheme.endswith("+http")
        usual_port = 443 if secure else 80
        return cls(parts.hostname, port or usual_port, secure, path, given)

    @property
    def origin(self) -> str:
        host = self.host
        if ":" in host:  # IPv6
            host = f"[{host}]"
        if self.secure:
            return f"https://{host}:{self.port}".removesuffix(":443")
        return f"http://{host}:{self.port}"

    @property
    def is_private(self) -> bool:
        """True if a credential sent here is safe from others on the network."""
        return self.secure or self.host in ("localhost", "127.0.0.1", "::1")

    def credential(self, remote: str, variable: str) -> str:
        """The credential in this environment variable; or nothing, if it is not safe to send it here."""
        if not self.is_private:
            return ""
        value = os.environ.get(variable, "").strip()
        # HTTP libraries would refuse it too, but quote it in their message.
        if not (value.isascii() and value.isprintable()):
            raise RemoteError(remote, f"${variable} holds a line break or other stray character. Set it again.")
        return value


def reason(error: object, variable: str = "") -> str:
    """A client's or server's complaint as one short line, without the credential in case it was echoed."""
    text = str(error)
    secret = os.environ.get(variable, "").strip()
    if secret:
        text = text.replace(secret, f"${variable}")
    line = text.strip().partition("\n")[0]
    return "".join(filter(str.isprintable, line))[:300].rstrip(".") or type(error).__name__


def no_answer(remote: str, service: str, why: str) -> Unreachable:
    return Unreachable(remote, f"{service} did not answer ({why}). Check the URL, and that the server is running.")


def refusal(remote: str, service: str, status: int, why: str, variable: str) -> RemoteError:
    """What an HTTP status means for the user."""
    if status in (401, 403):
        return RemoteError(remote, f"{service} denied access ({why}). Set ${variable} to a key that may write.")
    if status in (408, 429) or status >= 500:
        return Unreachable(remote, f"{service} is busy or failing ({status}: {why}). Try again later.")
    return RemoteError(remote, f"{service} refused a request ({status}: {why}). Check the URL and your plan's quotas.")


def too_new(remote: str) -> RemoteError:
    return RemoteError(remote, "a newer Plainbrain has changed its schema. Run: pip install --upgrade plainbrain")
