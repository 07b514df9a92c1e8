"""The five types, and which of them a memory is when it does not say. Light."""

from __future__ import annotations

FOLDERS = {
    "fact": "facts",
    "event": "events",
    "discovery": "discoveries",
    "preference": "preferences",
    "advice": "advice",
}
BY_KIND = {
    "env-fact": "fact",
    "repo-fact": "fact",
    "decision": "event",
    "activity": "event",
    "live-state": "event",
    "secret": "event",
    "gotcha": "discovery",
    "measurement": "discovery",
    "rule": "advice",
    "correction": "advice",
}
BY_TYPE = {"feedback": "advice", "playbook": "advice"}


def taxon(kind: str, type: str) -> str:
    return BY_KIND.get(kind) or BY_TYPE.get(type, "fact")


def taxon_sql() -> str:
    """`taxon` as an SQL expression over a memory's JSON in the index. A taxon that the memory states comes first."""

    def cases(path: str, table: dict[str, str]) -> str:
        whens = " ".join(f"WHEN '{key}' THEN '{value}'" for key, value in table.items())
        return f"CASE json_extract(json, '{path}') {whens} END"

    said = "lower(json_extract(json, '$.fields.taxon'))"
    return f"coalesce({said}, {cases('$.fields.kind', BY_KIND)}, {cases('$.type', BY_TYPE)}, 'fact')"
