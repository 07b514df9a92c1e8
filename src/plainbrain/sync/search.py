"""Recall from a remote: its server finds the files, and the entries within them are picked here."""

from __future__ import annotations

from functools import partial

from plainbrain.core.context import Context
from plainbrain.core.memory import Hit, Memory
from plainbrain.search.index_set import Filter
from plainbrain.sync import keys
from plainbrain.sync.connection import vector_for, with_retries
from plainbrain.sync.contract import Item, Query, Remote
from plainbrain.sync.team import notes as team_notes
from plainbrain.text.dates import given_day
from plainbrain.text.words import content_words

SPARE = 4  # files asked for, for each hit wanted, since some filters apply only here


def _passes(memory: Memory, wanted: Filter) -> bool:
    same = all(
        getattr(wanted, name) in ("", getattr(memory, name))
        for name in ("scope", "type", "form", "category", "priority", "status")
    )
    tagged = not wanted.tag or wanted.tag.lower() in map(str.lower, memory.tags)
    return (
        same and tagged and memory.modified >= wanted.since and bool(memory.active or wanted.inactive or wanted.status)
    )


def _memories(remote: str, item: Item, is_team: bool) -> list[Memory]:
    if not is_team:
        return [] if keys.fault_in(item.key, item.text) else keys.memories(item.key, item.text)
    memory = team_notes.original(item)
    area = f"projects/{memory.repo}" if memory and memory.repo else "brain"
    return keys.memories(f"{area}/{memory.file}", team_notes.quoted(remote, item, memory)) if memory else []


def recall(
    context: Context, remote: Remote, is_team: bool, text: str, limit: int, mode: str, all_repos: bool, wanted: Filter
) -> list[Hit]:
    if wanted.since:
        wanted = wanted.replace(since=given_day(wanted.since, context.today()))
    query = Query(
        text,
        () if mode == "keyword" else vector_for(context, remote.url, text),
        mode,
        min(limit * SPARE, 300),
        None if all_repos else ("", *context.repo_keys),
        wanted.inactive or bool(wanted.status),
    )
    matches, words, hits = with_retries(partial(remote.search, query)), set(content_words(text)), []
    replaced = {id for match in matches for id in match.item.ancestors}
    for match in matches:
        item = match.item
        found = [] if item.id in replaced else _memories(remote.name, item, is_team)
        found = [memory.replace(modified=memory.modified or item.time) for memory in found]
        ranked = [
            (len(words.intersection(content_words(f"{m.description} {m.body}"))), m)
            for m in found
            if _passes(m, wanted)
        ]
        best = max((overlap for overlap, _ in ranked), default=0)
        for memory in [memory for overlap, memory in ranked if overlap == best][: limit if best else 1]:
            where = {"store": f"remote:{remote.name}", "file": item.key, "path": f"{remote.name}:{item.key}"}
            hits.append(Hit(**{**vars(memory), **where}, score=match.score, signals={"remote": match.score}))
    return hits[:limit]
