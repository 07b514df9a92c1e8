"""What a sync has to do for each file. Listing the actions changes nothing; `syncing` runs them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from plainbrain.changes.authority import is_always_loaded
from plainbrain.core.record import Record
from plainbrain.errors import Unreadable
from plainbrain.sync import keys, purges
from plainbrain.sync.contract import Item, is_sealed
from plainbrain.sync.local.secret_scan import held_back
from plainbrain.sync.mirror import lineage
from plainbrain.sync.personal.working_copy import WorkingCopy

HOLDS_PRIVATE = (
    "another machine deleted it, but only this one has its <private> text. Move that text elsewhere, or delete the file"
)
WHAT_NEXT = (
    "Your other machines keep their version. To change them too, run `brain sync --allow-deletions`. "
    "To have their version here, run `brain sync --bring-back`"
)


class Pull(Record, kw_only=False):
    """Merge the remote's revisions into the file at this path."""

    key: str
    path: str


class NotePurge(Record, kw_only=False):
    """Take note of the purge of a file that this machine does not have."""

    key: str


class Push(Record, kw_only=False):
    """Send this revision."""

    item: Item


class Wait(Record, kw_only=False):
    """Keep a change here until the user says whether it was meant."""

    key: str
    reason: str


class Skip(Record, kw_only=False):
    """Leave the file as it is on both sides, and tell the user why."""

    key: str
    reason: str


Incoming = Pull | NotePurge | Skip
Outgoing = Push | Wait | Skip


def incoming_actions(here: WorkingCopy, coming_back: Collection[str], by_user: bool) -> Iterator[Incoming]:
    """An action for each file that has new revisions on the remote, or that the user wants back from there."""
    for key in sorted({*here.mirror.held, *coming_back}):
        revisions = here.mirror.incoming(key)
        if not revisions and key not in coming_back:
            continue
        if not here.takes_part(key):
            continue
        if is_sealed(key):
            yield NotePurge(key)
        elif _would_lose_private_text(here, key, revisions):
            yield Skip(key, HOLDS_PRIVATE)
        else:
            try:
                yield Pull(key, _landing_path(here, key, revisions, by_user))
            except Unreadable as error:
                # The deletion of a file that is not here is not worth a word.
                if key in here.texts or any(item.text is not None for item in revisions):
                    yield Skip(key, error.reason)


def _would_lose_private_text(here: WorkingCopy, key: str, revisions: list[Item]) -> bool:
    is_deletion = bool(revisions) and all(item.text is None for item in revisions)
    if not is_deletion or not here.has_private_text(key) or purges.new_marks(here.mirror, key):
        return False
    return here.texts[key] == here.synced_text(key)


def _landing_path(here: WorkingCopy, key: str, revisions: list[Item], by_user: bool) -> str:
    """Where these revisions land. Raises Unreadable if they may not."""
    for item in revisions:
        fault = keys.fault_in(key, item.text)
        if fault:
            raise Unreadable(key, fault)
    path = here.files.path(key, here.snapshot)
    if not by_user and is_always_loaded(here.files.context, path):
        raise Unreadable(key, "it is loaded in every session, so it waits for your own `brain sync`")
    return path


def outgoing_actions(here: WorkingCopy, allow: Collection[str]) -> Iterator[Outgoing]:
    """An action for each file that was changed or deleted here, or that the remote has lost.

    The files at the paths in `allow` go even if they seem to hold a secret.
    """
    mirror = here.mirror
    for key, reason in here.snapshot.skipped.items():
        yield Skip(key, reason)
    waiting = {key: mirror.waiting[key] for key in here.changed() if key in mirror.waiting}
    for key, reason in waiting.items():
        yield Wait(key, f"{reason}. {WHAT_NEXT}")
    for key in sorted({*here.texts, *mirror.bases}):
        item = _revision_to_send(here, key, waits=key in waiting)
        if not item:
            continue
        reason = _why_held_back(here, item, allow)
        if reason:
            yield Skip(key, reason)
        else:
            yield Push(item)


def _revision_to_send(here: WorkingCopy, key: str, waits: bool) -> Item | None:
    mirror = here.mirror
    if not here.takes_part(key) or mirror.incoming(key):
        return None
    text = here.texts.get(key)
    if text is None and not is_sealed(key) and not here.has_area_of(key):
        return None
    bases = mirror.bases.get(key, [])
    if waits:
        if len(bases) > 1:
            return None
        # The remote keeps the synced version, and gets it again if it has lost it.
        text = here.synced_text(key)
    marks = purges.all_marks(mirror, key)
    held = mirror.held.get(key, {})
    if len(bases) == 1:
        # This has the base's own id if nothing has changed.
        same = Item(key, text, tuple(bases[0].ancestors), marks)
        if same.id == bases[0].id:
            return None if same.id in held else same
    return Item(key, text, lineage([*bases, *held.values()]), marks)


def _why_held_back(here: WorkingCopy, item: Item, allow: Collection[str]) -> str:
    path = here.snapshot.paths.get(item.key, item.key)
    if not item.text or path in allow or here.is_as_synced(item.key, item.text):
        return ""
    return held_back(item.key, item.text, path)
