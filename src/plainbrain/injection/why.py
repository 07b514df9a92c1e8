"""`brain why`: what a session was given, from its log."""

from typing import Any

from plainbrain.core.state import session_log
from plainbrain.core.times import timestamp
from plainbrain.search.search import Search


def given_to(search: Search, session: str | None) -> dict[str, Any]:
    """Of this session, or else of the last one in this repo."""
    context = search.context
    logs = (each for each in session_log.recent(context) if each.entries[0].get("repo") in (context.repo_keys or ("",)))
    found = session_log.SessionLog(context, session) if session else next(logs, None)
    given = [_described(search, entry) for entry in found.of("shown")] if found else []
    return {"session": found and found.session, "tokens": sum(each["tokens"] for each in given), "given": given}


def _described(search: Search, entry: dict[str, Any]) -> dict[str, Any]:
    descriptions = {id: next((memory.headline for memory in search.named(id)), "") for id in entry["ids"]}
    return {
        "time": timestamp(entry["time"]),
        **{key: entry[key] for key in ("moment", "agent", "tokens")},
        "memories": [{"id": id, "description": text} for id, text in descriptions.items()],
    }
