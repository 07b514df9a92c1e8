"""Facts that are both in a ledger and in a note of the host's. Light.

Neither gives way, since the ledger is the team's and the note is not ours. The model is given one of them.
"""

from __future__ import annotations

import os

from plainbrain import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from plainbrain.memory import Memory
    from plainbrain.places import Places
    from plainbrain.recall.library import Library

VERSION = 1


def _path(places: Places) -> str:
    return os.path.join(places.state, "doubles", f"{places.repo_key or 'no-repo'}.json")


def _pairs(places: Places) -> dict[str, str]:
    """Each note's id, with its entry's."""
    saved = folders.read_json(_path(places))
    return dict(saved["pairs"]) if saved.get("version") == VERSION else {}


def record(places: Places, entry: Memory, note: Memory) -> None:
    if (pairs := _pairs(places)).get(note.id) != entry.id:
        folders.write_json(_path(places), {"version": VERSION, "pairs": {**pairs, note.id: entry.id}})


def is_spare(library: Library, memory: Memory, host_lists: Callable[[Memory], bool]) -> bool:
    """The entry is spare where the host's own index lists the note, and the note is anywhere else."""
    if memory.form != "ledger" and not memory.is_note:
        return False
    pairs = _pairs(library.places)

    def in_force(id: str) -> list[Memory]:
        return [each for each in library.named(id) if each.active]

    if memory.id in pairs:
        return not host_lists(memory) and bool(in_force(pairs[memory.id]))
    return any(host_lists(note) for id, entry in pairs.items() if entry == memory.id for note in in_force(id))
