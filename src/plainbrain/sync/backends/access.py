"""Addresses and credentials of the hosted remotes."""

from __future__ import annotations

import os
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from plainbrain.sync.contract import RemoteError, Unreachable

CONNECT_SECONDS = 10
ANSWER_SECONDS = 120


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    secure: bool
    path: tuple[str, ...]
    options: dict[str, str]

    @classmethod
    def parse(cls, remote: str, url: str, *, usage: str, depth: int = 0, options: tuple[str, ...] = ()) -> Address:
        """A scheme that ends in `+http` is plain HTTP; any other means TLS."""
        try:
            parts = urlsplit(url)
            secure = not parts.scheme.endswith("+http")
            path, given = tuple(filter(None, parts.path.split("/"))), dict(parse_qsl(parts.query))
            if parts.hostname and url.isascii() and " " not in url and len(path) <= depth and {*given} <= {*options}:
                return cls(parts.hostname, parts.port or (443 if secure else 80), secure, path, given)
        except ValueError:
            pass
        raise RemoteError(remote, f"its URL should look like {usage}")

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"https://{host}:{self.port}".removesuffix(":443") if self.secure else f"http://{host}:{self.port}"

    @property
    def is_private(self) -> bool:
        """Whether a credential sent here is safe from others on the network."""
        return self.secure or self.host in ("localhost", "127.0.0.1", "::1")


def credential(remote: str, variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    # HTTP libraries would refuse it too, but quote it in their message.
    if not (value.isascii() and value.isprintable()):
        raise RemoteError(remote, f"${variable} holds a line break or other stray character. Set it again.")
    return value


def reason(error: object, variable: str = "") -> str:
    """A client's or server's complaint as one short line, without the credential in case it was echoed."""
    text = str(error)
    if secret := os.environ.get(variable, "").strip():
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
