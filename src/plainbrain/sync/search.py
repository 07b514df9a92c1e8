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


def recall(
    context: Context, remote: Remote, is_team: bool, text: str, limit: int, mode: str, all_repos: bool, wanted: Filter
) -> list[Hit]:
    if wanted.since:
        wanted = wanted.replace(since=given_day(wanted.since, context.today()))
    query = Query(text, mode=mode, limit=min(limit * SPARE, 300), inactive=wanted.inactive or bool(wanted.status))
    if mode != "keyword":
        query.vector = vector_for(context, remote.url, text)
    if not all_repos:
        query.repos = ("", *context.repo_keys)
    matches = with_retries(partial(remote.search, query))
    replaced = {id for match in matches for id in match.item.ancestors}
    words = set(content_words(text))
    hits = []
    for match in matches:
        item = match.item
        if item.id in replaced:
            continue
        found = [memory for memory in _memories(remote.name, item, is_team) if _passes(memory, wanted)]
        for memory in _closest(found, words):
            memory = memory.replace(store=f"remote:{remote.name}", file=item.key, path=f"{remote.name}:{item.key}")
            hits.append(Hit(**vars(memory), score=match.score, signals={"remote": match.score}))
    return hits[:limit]


def _memories(remote: str, item: Item, is_team: bool) -> list[Memory]:
    """The memories in an item. One without a date has the item's."""
    if is_team:
        found = _quoted_note(remote, item)
    elif keys.fault_in(item.key, item.text):
        found = []
    else:
        found = keys.memories(item.key, item.text)
    return [memory.replace(modified=memory.modified or item.time) for memory in found]


def _quoted_note(remote: str, item: Item) -> list[Memory]:
    memory = team_notes.original(item)
    if not memory:
        return []
    return keys.memories(keys.note_key(memory.repo, memory.file), team_notes.quoted(remote, item, memory))


def _passes(memory: Memory, wanted: Filter) -> bool:
    for name in ("scope", "type", "form", "category", "priority", "status"):
        if getattr(wanted, name) not in ("", getattr(memory, name)):
            return False
    if wanted.tag and wanted.tag.lower() not in map(str.lower, memory.tags):
        return False
    if memory.modified < wanted.since:
        return False
    return bool(memory.active or wanted.inactive or wanted.status)


def _closest(memories: list[Memory], words: set[str]) -> list[Memory]:
    """The memories that have the most of these words; or just the first, if none has any."""
    counts = [len(words.intersection(content_words(f"{memory.description} {memory.body}"))) for memory in memories]
    best = max(counts, default=0)
    if not best:
        return memories[:1]
    return [memory for memory, count in zip(memories, counts, strict=True) if count == best]
