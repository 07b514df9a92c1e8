"""Turso, through its HTTP protocol, which needs no client library."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from plainbrain.sync.backends import access, sql
from plainbrain.sync.backends.hybrid_search import rarity, stemmed
from plainbrain.sync.backends.sql import Rows, SqlRemote, Statement
from plainbrain.sync.contract import Query, Remote, RemoteError, Unreachable

TOKEN = "TURSO_AUTH_TOKEN"


class TursoRemote(SqlRemote):
    # Turso's two engines share neither a full-text nor a vector index, so searches scan.
    migrations = ((sql.ITEMS, sql.BY_COMMIT, sql.COMMITS),)
    distance = "vector_distance_cos(vector, ?)"

    def __init__(self, name: str, url: str) -> None:
        super().__init__(name, url)
        self._address = access.Address.parse(name, url, usage="libsql://NAME-ORG.turso.io or turso+http://HOST:PORT")
        self._opener = build_opener(ProxyHandler(None if self._address.secure else {}))

    def _post(self, body: dict[str, Any]) -> Any:
        url = f"{self._address.origin}/v2/pipeline"
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        token = self._address.credential(self.name, TOKEN)
        if token:
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            with self._opener.open(request, timeout=access.ANSWER_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            error.close()
            raise access.refusal(self.name, "Turso", error.code, access.reason(error.reason, TOKEN), TOKEN) from None
        except (OSError, HTTPException) as error:
            raise access.no_answer(self.name, "Turso", access.reason(getattr(error, "reason", error), TOKEN)) from None

    def _transaction(self, statements: Sequence[Statement], *, write: bool = False) -> list[Rows]:
        # The service ends a transaction after 5 seconds, so none may span requests.
        steps = _steps([sql.begin(write), *statements, ("COMMIT", ())])
        try:
            answer = self._post({"requests": [{"type": "batch", "batch": {"steps": steps}}]})
            self._release(answer)
            (result,) = answer["results"]
            if result["type"] == "error":
                raise self._failure(result["error"]["message"])
            batch = result["response"]["result"]
            for error in batch["step_errors"]:
                if error:
                    raise self._failure(error["message"])
            return [_rows(step) for step in batch["step_results"][1 : len(statements) + 1]]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise RemoteError(self.name, "the server does not speak Turso's protocol. Check the URL.") from None

    def _release(self, answer: dict[str, Any]) -> None:
        """Close the stream if the server kept one open. The local server keeps none, and fails if asked to."""
        if answer.get("baton"):
            with suppress(RemoteError, ValueError):  # the work is done, and an idle stream expires by itself
                self._post({"baton": answer["baton"], "requests": [{"type": "close"}]})

    def _failure(self, message: str) -> RemoteError:
        # The local server gives every error one code, so only SQLite's wording tells them apart.
        if "UNIQUE constraint failed" in message:
            return self._stale()
        if "database is locked" in message or "busy" in message.lower():
            return Unreachable(self.name, "another machine is writing. Try again later.")
        return self._refused(access.reason(message, TOKEN))

    def _words(self, texts: Sequence[str]) -> list[str]:
        return stemmed(super()._words(texts))

    def _by_words(self, phrases: list[str], query: Query, count: int) -> list[str]:
        stems = [stem for stem in stemmed(phrases) if stem]
        if not stems:
            return []
        where, values = sql.scope(query)
        counts = f"SELECT count(*){', sum(instr(words, ?) > 0)' * len(stems)} FROM brain_items WHERE {where}"
        ((total, *holding),) = self._run([(counts, [*stems, *values])])[0]
        weights = {stem: rarity(held, total) for stem, held in zip(stems, holding, strict=True) if held}
        if not weights:
            return []
        score = " + ".join(f"(instr(words, ?) > 0) * {weight:f}" for weight in weights.values())
        text = f"""SELECT id, {score} AS score FROM brain_items WHERE {where}
            ORDER BY score DESC, length(words) LIMIT {count}"""
        return [found for found, score in self._run([(text, [*weights, *values])])[0] if score]


def _steps(statements: list[Statement]) -> list[dict[str, Any]]:
    """Each statement runs only if the one before it did. Unless the last did, all are rolled back."""
    steps: list[dict[str, Any]] = []
    for text, values in statements:
        step: dict[str, Any] = {"stmt": {"sql": text, "args": [_encoded(value) for value in values], "want_rows": True}}
        if steps:
            step["condition"] = {"type": "ok", "step": len(steps) - 1}
        steps.append(step)
    uncommitted = {"type": "not", "cond": {"type": "ok", "step": len(steps) - 1}}
    return [*steps, {"stmt": {"sql": "ROLLBACK"}, "condition": uncommitted}]


def _rows(step: dict[str, Any]) -> Rows:
    return [[_decoded(value) for value in row] for row in step["rows"]]


def _encoded(value: object) -> dict[str, str]:
    if isinstance(value, bytes):
        return {"type": "blob", "base64": base64.b64encode(value).decode().rstrip("=")}
    if value is None:
        return {"type": "null"}
    if isinstance(value, int):
        return {"type": "integer", "value": str(value)}
    return {"type": "text", "value": str(value)}


def _decoded(value: dict[str, Any]) -> object:
    if value["type"] == "integer":
        return int(value["value"])
    return value.get("value")


def connect(name: str, url: str) -> Remote:
    return TursoRemote(name, url)
