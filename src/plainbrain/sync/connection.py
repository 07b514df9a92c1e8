"""Talking to one remote and keeping its mirror true. Nothing here touches a user's file or holds the write lock."""

from __future__ import annotations

import getpass
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

from plainbrain.core.context import Context
from plainbrain.core.git import git
from plainbrain.core.paths import home
from plainbrain.errors import ModelUnavailable
from plainbrain.sync import keys
from plainbrain.sync.contract import MAX_SEARCH_BYTES, Item, Remote, Unreachable, backend_for, seal
from plainbrain.sync.mirror import Mirror
from plainbrain.sync.report import Transfer
from plainbrain.text.phrasing import one_line

T = TypeVar("T")
Progress = Callable[[int, int], None]

BATCH = 200  # items fetched at a time
PAUSES = (0.5, 2.0, 5.0)  # seconds, before each further try


def with_retries(call: Callable[[], T]) -> T:
    for pause in PAUSES:
        try:
            return call()
        except Unreachable:
            time.sleep(pause * random.uniform(0.5, 1))
    return call()


def vector_for(context: Context, url: str, text: str) -> tuple[float, ...]:
    if not text or context.settings["retrieval"] == "keyword" or backend_for(url).module == "git":
        return ()
    from plainbrain.search import encoder

    try:
        return tuple(encoder.load(context.settings["model"]).embed([text])[0].tolist())
    except ModelUnavailable:
        return ()


class Connection:
    def __init__(
        self, context: Context, remote: Remote, mirror: Mirror, report: Transfer, progress: Progress | None = None
    ) -> None:
        self.context, self.remote, self.mirror, self.report = context, remote, mirror, report
        self._progress = progress or (lambda done, total: None)
        self.heard_purge = False  # whether a purge was among the items read

    @cached_property
    def author(self) -> str:
        # From the home folder, since a repo's own name for the user would make them two members of a team.
        named = git(home(), "config", "user.name") or ""
        try:
            return one_line(named) or getpass.getuser()
        except (KeyError, OSError):
            return "unknown"

    def _call(self, call: Callable[[], T]) -> T:
        self.report.round_trips += 1
        return with_retries(call)

    def save(self) -> None:
        if not self.report.dry_run:
            self.mirror.save()

    def read(self) -> None:
        """Bring the mirror up to date with the remote."""
        mirror = self.mirror
        changes, known = self._call(partial(self.remote.changes, mirror.cursor)), mirror.ids()
        if changes.complete:
            if known and not changes.ids and self.remote.checks_versions:
                self.report.warnings.append("It is empty, though it held your files. They are sent again.")
            mirror.release(known - set(changes.ids))
        wanted = [id for id in changes.ids if id not in known]
        names = {seal(key): key for key in mirror.known_keys()} if wanted else {}
        for start in range(0, len(wanted), BATCH):
            for item in self._call(partial(self.remote.fetch, wanted[start : start + BATCH])):
                self.heard_purge |= item.is_purge
                if item.key != (own := seal(item.key)):
                    names[own] = item.key
                item = replace(item, key=names.get(own, own))
                mirror.hold(item)
                if item.id in mirror.sent:  # our own, from a sync that was cut short
                    mirror.advance(item)
            self._progress(min(start + BATCH, len(wanted)), len(wanted))
        if mirror.ids().issuperset(wanted):  # else ask again next time for what is not yet visible
            mirror.cursor = changes.cursor

    def sweep(self) -> None:
        """Erase the revisions that have been replaced, which an interrupted writer can leave behind."""
        mirror = self.mirror
        old = [id for key, items in mirror.held.items() for id in items.keys() - {h.id for h in mirror.heads(key)}]
        if old and not self.remote.checks_versions and not self.report.dry_run:
            self._call(partial(self.remote.write, [], old))
        mirror.release(old)

    def _described(self, item: Item) -> Item:
        """With its author, its time and what the server searches it by."""
        key = keys.own_key(item.key)
        found = keys.memories(key, item.text)
        active = [memory for memory in found if memory.active]
        text = "\n".join(m.body if m.key else f"{m.name}\n{m.description}\n{m.body}" for m in active or found)
        text = text.encode("utf-8", "ignore")[:MAX_SEARCH_BYTES].decode("utf-8", "ignore").replace("\0", "")
        return replace(
            item,
            author=self.author,
            time=self.context.timestamp(),
            repo=keys.repo_of(key),
            active=bool(active),
            search_text=text,
            vector=vector_for(self.context, self.mirror.url, text),
        )

    def send(self, items: Sequence[Item], from_files: bool = True) -> None:
        """Write items in place of those they descend from. `from_files` says that the files here hold their text."""
        mirror, size = self.mirror, self.remote.batch
        for start in range(0, len(items), size):
            batch = list(items[start : start + size])
            old = [id for item in batch for id in mirror.held.get(item.key, ()) if id in item.ancestors]
            if not self.report.dry_run:
                batch = list(map(self._described, batch))
                if from_files and not start:
                    mirror.sent = [item.id for item in items]
                    self.save()
                self._call(partial(self.remote.write, [item.sealed() for item in batch], old))
            mirror.release(old)
            for item in batch:
                mirror.hold(item)
                if from_files:
                    mirror.advance(item, keep_past=self.keeps_past(item))
            self.report.pushed += [item.key for item in batch]
            self.report.deleted += [item.key for item in batch if item.text is None]
            self._progress(start + len(batch), len(items))

    def keeps_past(self, item: Item) -> bool:
        """Whether to keep the item's earlier bases. Only a remote that checks no versions brings late rivals."""
        if self.remote.checks_versions or self.mirror.team or keys.is_episode(item.key):
            return False
        return keys.has_many_entries(item.key, item.text or "")
