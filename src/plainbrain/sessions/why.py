"""`brain why`: what a session was given, from its log."""

from typing import Any

from plainbrain.recall.library import Library
from plainbrain.sessions import log
from plainbrain.times import timestamp


def given_to(library: Library, session: str | None) -> dict[str, Any]:
    """Of this session, or else of the last one in this repo."""
    places = library.places
    logs = (each for each in log.recent(places) if each.entries[0].get("repo") in (places.repo_keys or ("",)))
    found = log.SessionLog(places, session) if session else next(logs, None)
    given = [_described(library, entry) for entry in found.of("shown")] if found else []
    return {"session": found and found.session, "tokens": sum(each["tokens"] for each in given), "given": given}


def _described(library: Library, entry: dict[str, Any]) -> dict[str, Any]:
    descriptions = {id: next((memory.headline for memory in library.named(id)), "") for id in entry["ids"]}
    return {
        "time": timestamp(entry["time"]),
        **{key: entry[key] for key in ("moment", "agent", "tokens")},
        "memories": [{"id": id, "description": text} for id, text in descriptions.items()],
    }
