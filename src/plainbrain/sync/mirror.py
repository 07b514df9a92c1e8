"""What this machine knows of one remote: the items that it holds, and the revision that each file here came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from plainbrain.core import folders, state
from plainbrain.core.context import Context
from plainbrain.core.record import Record
from plainbrain.errors import WriteFailed
from plainbrain.sync.contract import Item, is_sealed, seal

VERSION = 2
READABLE = (1, VERSION)  # version 1 lacks `earlier`, `stamps` and `waiting`
# A machine that has missed more revisions of one file than this sees a conflict, and so keeps both versions.
ANCESTORS = 200
PAST = 4  # earlier bases kept for each file
EARLIER = 1_000  # earlier texts that are known again, for each file


class Base(Record, kw_only=False):
    """The revision that a file here was last synced at. Unlike an Item's, its text can change: a purge erases some."""

    id: str
    text: str | None
    ancestors: Sequence[str] = ()


def lineage(revisions: Iterable[Item | Base]) -> tuple[str, ...]:
    """Their ids and their ancestors', newest first."""
    found = []
    for rank, revision in enumerate(sorted(revisions, key=lambda revision: revision.id)):
        for depth, id in enumerate([revision.id, *revision.ancestors]):
            found.append((depth, rank, id))
    ids = [id for _, _, id in sorted(found)]
    return tuple(dict.fromkeys(ids))[:ANCESTORS]


def _short_hash(text: str) -> str:
    return folders.digest(text)[:16]


def _stored(by_key: dict[str, list[Base]]) -> dict[str, Any]:
    return {key: [base.as_dict() for base in bases] for key, bases in by_key.items()}


def _loaded(stored: dict[str, Any]) -> dict[str, list[Base]]:
    return {key: [Base.from_stored(base) for base in bases] for key, bases in stored.items()}


class Mirror(Record, kw_only=False):
    """Losing it is safe: the next sync then keeps both versions of whatever differs, unless one is an ancestor."""

    path: str
    url: str
    team: bool
    cursor: str = ""
    held: dict[str, dict[str, Item]] = {}  # by key, then by id
    bases: dict[str, list[Base]] = {}  # several until their merge has been sent
    past: dict[str, list[Base]] = {}  # earlier bases, to merge a rival that arrives late
    sent: list[str] = []  # ids of a write whose answer may never have come
    marks: dict[str, list[str]] = {}  # the purges that each file here has undergone
    purges: int = 0  # how many of this machine's purges have been turned into marks
    change: int = 0  # the latest in the journal at the last sync
    roots: dict[str, list[str]] = {}  # each area's folders at the last sync
    copied: dict[str, str] = {}  # the item that each copy of a teammate's note was made from
    earlier: dict[str, list[str]] = {}  # hashes of the texts that each file has been synced at
    stamps: dict[str, int] = {}  # each file's modification time at the last sync
    waiting: dict[str, str] = {}  # why a change here is not sent until the user says so

    @classmethod
    def load(cls, context: Context, name: str, url: str, team: bool) -> Self:
        path = state.MIRRORS.path(context, name, "mirror.json")
        saved = folders.read_json(path)
        if saved.get("version") not in READABLE or saved.get("url") != url or saved.get("team") != team:
            return cls(path, url, team)
        mirror = cls.from_stored({**saved, "path": path, "held": {}})
        for payload in saved["held"]:
            item = Item.from_payload(name, payload)
            mirror.held.setdefault(item.key, {})[item.id] = item
        mirror.bases = _loaded(saved["bases"])
        mirror.past = _loaded(saved["past"])
        return mirror

    def save(self) -> None:
        values = {**self.as_dict(), "version": VERSION}
        values["held"] = [item.payload() for items in self.held.values() for item in items.values()]
        values["bases"] = _stored(self.bases)
        values["past"] = _stored(self.past)
        try:
            for left in Path(self.path).parent.glob("*.tmp"):  # by a sync that was killed; a purge would miss it
                left.unlink()
            folders.write_json(self.path, values)
        except OSError as error:
            raise WriteFailed(
                f"Cannot write {self.path}: {error.strerror}. Make room there, then sync again."
            ) from None

    def hold(self, item: Item) -> None:
        """Record that the remote holds this item."""
        self.reveal([item.key])
        self.held.setdefault(item.key, {})[item.id] = item

    def holds_any(self, prefix: str | tuple[str, ...]) -> bool:
        """True if the remote holds an item whose key begins like this."""
        return any(items and key.startswith(prefix) for key, items in self.held.items())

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
            if not heads or is_sealed(key) or self.is_synced(key):
                continue
            if all(head.is_purge for head in heads):
                self._move(key, seal(key))

    def _move(self, old: str, new: str) -> None:
        self.past.pop(old, None)
        self.stamps.pop(old, None)
        self.waiting.pop(old, None)
        if old in self.earlier:
            self.earlier.setdefault(new, []).extend(self.earlier.pop(old))
        for id, item in self.held.pop(old, {}).items():
            self.held.setdefault(new, {})[id] = item.replace(key=new)
        if old in self.bases:
            self.bases.setdefault(new, []).extend(self.bases.pop(old))
        if old in self.marks:
            self.marks.setdefault(new, []).extend(self.marks.pop(old))

    def release(self, ids: Iterable[str]) -> None:
        """Record that these items are gone from the remote."""
        gone = set(ids)
        if not gone:
            return
        for items in self.held.values():
            for id in items.keys() & gone:
                del items[id]

    def ids(self) -> set[str]:
        return {id for items in self.held.values() for id in items}

    def heads(self, key: str) -> list[Item]:
        """The key's items that no other has replaced."""
        items = self.held.get(key, {})
        if len(items) < 2:
            return list(items.values())
        replaced = {id for item in items.values() for id in item.ancestors}
        return [items[id] for id in sorted(items) if id not in replaced]

    def incoming(self, key: str) -> list[Item]:
        """The heads that the file here has not taken in. A remote that lags or was restored has none."""
        taken = {id for base in self.bases.get(key, ()) for id in (base.id, *base.ancestors)}
        return [item for item in self.heads(key) if item.id not in taken]

    def base_text(self, key: str) -> str | None:
        """The file's text at the last sync, or None if it had none."""
        bases = self.bases.get(key)
        if not bases:
            return None
        return bases[0].text

    def is_synced(self, key: str) -> bool:
        """True if the file was there at the last sync."""
        return any(base.text is not None for base in self.bases.get(key, ()))

    def has_had(self, key: str, text: str) -> bool:
        """True if an earlier revision of the file had this text."""
        if _short_hash(text) in self.earlier.get(key, ()):
            return True
        marks = tuple(self.marks.get(key, ()))
        for base in self.bases.get(key, ()):
            successor = Item(key, None, (base.id, *base.ancestors), marks)
            if successor.ancestor_with(text):
                return True
        return False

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

    def common_text(self, item: Item, ours: str | None) -> str | None:
        """The text of the latest revision known here that the item descends from. A base with our text comes first."""
        bases = sorted(self.bases.get(item.key, ()), key=lambda base: base.text != ours)
        for base in [*bases, *self.past.get(item.key, ())]:
            if base.id in item.ancestors:
                return base.text
        return None

    def advance(self, item: Item, keep_past: bool = False) -> None:
        """Record that the file here has taken this item in."""
        old = self.bases.get(item.key, [])
        replaced = [base for base in old if base.id in item.ancestors]
        others = [base for base in old if base.id not in item.ancestors and base.id != item.id]
        self.bases[item.key] = [Base(item.id, item.text, item.ancestors), *others]
        if item.text:
            texts = dict.fromkeys([_short_hash(item.text), *self.earlier.get(item.key, ())])
            self.earlier[item.key] = list(texts)[:EARLIER]
        if keep_past and replaced:
            self.past[item.key] = [*replaced, *self.past.get(item.key, ())][:PAST]
