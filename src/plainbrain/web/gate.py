"""Who gets in. Any web page can send requests to a local port, and so can any other user of the machine."""

from __future__ import annotations

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "same-origin",  # not no-referrer, under which our own forms would send `Origin: null`
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Keys:
    def __init__(self) -> None:
        # The first part of every path. A cookie would also be sent to every other server on 127.0.0.1.
        self.token = secrets.token_hex(16)
        # Good for one visit, as it stands in the browser's command line, which other users can read.
        self.ticket = secrets.token_hex(16)


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys, port: int) -> None:
        self._app = app
        self._keys = keys
        self._hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        respond = self._answer(scope) or self._app
        await respond(scope, receive, guarded)

    def _answer(self, scope: Scope) -> Response | None:
        """The refusal or redirect that takes the place of the page. None lets the request in."""
        headers = Headers(scope=scope)
        keys = self._keys
        host = headers.get("host", "").lower()
        reading = scope["method"] in ("GET", "HEAD")
        if host not in self._hosts:
            return PlainTextResponse("Refused: this server answers only to 127.0.0.1 and localhost.", 403)
        origin = headers.get("origin")
        is_navigation = reading and origin is None  # a browser names no origin when it follows a link
        if not is_navigation and origin != f"http://{host}":
            return PlainTextResponse("Refused: the request did not come from this page.", 403)
        given = scope["path"].removeprefix("/").partition("/")[0].encode()
        if reading and keys.ticket and secrets.compare_digest(given, keys.ticket.encode()):
            keys.ticket = ""
            return RedirectResponse(f"/{keys.token}/", 303)
        if not secrets.compare_digest(given, keys.token.encode()):
            return PlainTextResponse("Refused: open the address that `brain ui` printed. It changes each time.", 403)
        return None
