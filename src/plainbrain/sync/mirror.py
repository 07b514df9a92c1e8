"""What this machine knows of one remote: the items that it holds, and the revision that each file here came from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.errors import WriteFailed
from plainbrain.sync.contract import Item, is_sealed, seal

VERSION = 2
READABLE = (1, VERSION)  # version 1 lacks `earlier`, `stamps` and `waiting`
# A machine that has missed more revisions of one file than this sees a conflict, and so keeps both versions.
ANCESTORS = 200
PAST = 4  # earlier bases kept for each file
EARLIER = 1_000  # earlier texts that are known again, for each file


@dataclass
class Base:
    """The revision that a file here was last synced at. Unlike an Item's, its text can change: a purge erases some."""

    id: str
    text: str | None
    ancestors: Sequence[str] = ()

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(item.id, item.text, item.ancestors)


def lineage(revisions: Iterable[Item | Base]) -> tuple[str, ...]:
    """Their ids and their ancestors', newest first."""
    lines = [(revision.id, *revision.ancestors) for revision in sorted(revisions, key=lambda revision: revision.id)]
    by_depth = sorted((depth, n, id) for n, line in enumerate(lines) for depth, id in enumerate(line))
    return tuple(dict.fromkeys(id for _, _, id in by_depth))[:ANCESTORS]


def _short_hash(text: str) -> str:
    return folders.digest(text)[:16]


def folder(context: Context, name: str) -> str:
    return os.path.join(context.state, "remotes", name)


@dataclass
class Mirror:
    """Losing it is safe: the next sync then keeps both versions of whatever differs, unless one is an ancestor."""

    path: str
    url: str
    team: bool
    cursor: str = ""
    held: dict[str, dict[str, Item]] = field(default_factory=dict)  # by key, then by id
    bases: dict[str, list[Base]] = field(default_factory=dict)  # several until their merge has been sent
    past: dict[str, list[Base]] = field(default_factory=dict)  # earlier bases, to merge a rival that arrives late
    sent: list[str] = field(default_factory=list)  # ids of a write whose answer may never have come
    marks: dict[str, list[str]] = field(default_factory=dict)  # the purges that each file here has undergone
    purges: int = 0  # how many of this machine's purges have been turned into marks
    change: int = 0  # the latest in the journal at the last sync
    roots: dict[str, list[str]] = field(default_factory=dict)  # each area's folders at the last sync
    copied: dict[str, str] = field(default_factory=dict)  # the item that each copy of a teammate's note was made from
    earlier: dict[str, list[str]] = field(default_factory=dict)  # hashes of the texts that each file has been synced at
    stamps: dict[str, int] = field(default_factory=dict)  # each file's modification time at the last sync
    waiting: dict[str, str] = field(default_factory=dict)  # why a change here is not sent until the user says so

    @classmethod
    def load(cls, context: Context, name: str, url: str, team: bool) -> Self:
        path = os.path.join(folder(context, name), "mirror.json")
        saved = folders.read_json(path)
        if saved.pop("version", None) not in READABLE or [saved.get("url"), saved.get("team")] != [url, team]:
            return cls(path, url, team)
        payloads = saved.pop("held")
        for part in ("bases", "past"):
            saved[part] = {key: [Base(**base) for base in bases] for key, bases in saved[part].items()}
        mirror = cls(**{**saved, "path": path})
        for item in (Item.from_payload(name, payload) for payload in payloads):
            mirror.held.setdefault(item.key, {})[item.id] = item
        return mirror

    def save(self) -> None:
        values = {**vars(self), "version": VERSION}
        values["held"] = [item.payload() for items in self.held.values() for item in items.values()]
        for part in ("bases", "past"):
            values[part] = {key: list(map(vars, bases)) for key, bases in values[part].items()}
        try:
            for left in Path(self.path).parent.glob("*.tmp"):  # by a sync that was killed; a purge would miss it
                left.unlink()
            folders.write_json(self.path, values)
        except OSError as error:
            raise WriteFailed(
                f"Cannot write {self.path}: {error.strerror}. Make room there, then sync again."
            ) from None

    def hold(self, item: Item) -> None:
        """The remote holds this."""
        self.reveal([item.key])
        self.held.setdefault(item.key, {})[item.id] = item

    def known_keys(self) -> set[str]:
        return {*self.held, *self.bases, *self.marks}

    def reveal(self, keys: Iterable[str]) -> None:
        """Move whatever is known under the sealed forms of these keys to the keys themselves."""
        for key in keys:
            if not is_sealed(key):
                self._move(seal(key), key)

    def conceal(self) -> None:
        """Forget the name of each purged file, once no text is left under it."""
        for key in self.known_keys():
            heads = self.heads(key)
            done = all(head.is_purge for head in heads) and all(base.text is None for base in self.bases.get(key, ()))
            if heads and done and not is_sealed(key):
                self._move(key, seal(key))

    def _move(self, old: str, new: str) -> None:
        self.past.pop(old, None)
        self.stamps.pop(old, None)
        self.waiting.pop(old, None)
        if old in self.earlier:
            self.earlier.setdefault(new, []).extend(self.earlier.pop(old))
        for id, item in self.held.pop(old, {}).items():
            self.held.setdefault(new, {})[id] = replace(item, key=new)
        if old in self.bases:
            self.bases.setdefault(new, []).extend(self.bases.pop(old))
        if old in self.marks:
            self.marks.setdefault(new, []).extend(self.marks.pop(old))

    def release(self, ids: Iterable[str]) -> None:
        """The remote no longer holds these."""
        gone = set(ids)
        for items in self.held.values() if gone else ():
            for id in items.keys() & gone:
                del items[id]

    def ids(self) -> set[str]:
        return {id for items in self.held.values() for id in items}

    def heads(self, key: str) -> list[Item]:
        """The key's items that no other has replaced."""
        items = self.held.get(key, {})
        replaced = {id for item in items.values() for id in item.ancestors} if len(items) > 1 else ()
        return [items[id] for id in sorted(items) if id not in replaced]

    def incoming(self, key: str) -> list[Item]:
        """The heads that the file here has not taken in. A remote that lags or was restored has none."""
        taken = {id for base in self.bases.get(key, ()) for id in (base.id, *base.ancestors)}
        return [item for item in self.heads(key) if item.id not in taken]

    def is_synced(self, key: str) -> bool:
        """Whether the file was there at the last sync."""
        return any(base.text is not None for base in self.bases.get(key, ()))

    def has_had(self, key: str, text: str) -> bool:
        """Whether an earlier revision of the file had this text."""
        if _short_hash(text) in self.earlier.get(key, ()):
            return True
        marks = tuple(self.marks.get(key, ()))
        revisions = (Item(key, None, (base.id, *base.ancestors), marks) for base in self.bases.get(key, ()))
        return any(revision.ancestor_with(text) for revision in revisions)

    def recognise(self, key: str, text: str) -> None:
        """If the file here is a revision that has since been replaced, take that as its base.

        It is then brought up to date, and not taken for a rival. This happens once our state is lost or restored.
        """
        bases = self.bases.get(key, [])
        if any(base.text == text for base in bases):
            return
        for item in self.incoming(key):
            known = item.ancestor_with(text)
            if not known or not all(base.id in known.ancestors for base in bases):
                continue
            if item.text is None and not item.is_purge and not bases:
                # It may have been put back on purpose.
                self.advance(item)
            else:
                self.advance(known)
                self.marks[key] = sorted({*self.marks.get(key, ()), *known.erased})
            return

    def common(self, item: Item, ours: str | None) -> Base | None:
        """The latest revision known here that the item descends from."""
        bases = [base for base in self.bases.get(item.key, ()) if base.id in item.ancestors]
        bases.sort(key=lambda base: base.text != ours)
        return next(iter(bases + [base for base in self.past.get(item.key, ()) if base.id in item.ancestors]), None)

    def advance(self, item: Item, keep_past: bool = False) -> None:
        """The file here has taken this item in."""
        old = self.bases.get(item.key, [])
        replaced = [base for base in old if base.id in item.ancestors]
        self.bases[item.key] = [Base.of(item), *(b for b in old if b not in replaced and b.id != item.id)]
        if item.text:
            texts = dict.fromkeys([_short_hash(item.text), *self.earlier.get(item.key, ())])
            self.earlier[item.key] = list(texts)[:EARLIER]
        if keep_past and replaced:
            self.past[item.key] = [*replaced, *self.past.get(item.key, ())][:PAST]
