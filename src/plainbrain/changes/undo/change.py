"""Taking back every edit of one change, with the checks that reach beyond a single file."""

from __future__ import annotations

import os
from collections.abc import Sequence

from plainbrain.changes import readable
from plainbrain.changes.journal import Journal
from plainbrain.changes.plan import Edit
from plainbrain.changes.undo import elsewhere, files
from plainbrain.changes.undo.later import LaterChanges
from plainbrain.changes.undo.refusal import Refusal, quoted
from plainbrain.core.paths import is_inside
from plainbrain.errors import Conflict
from plainbrain.search import sources
from plainbrain.search.search import Search
from plainbrain.text.phrasing import first_few

LARGEST_FILE = 200_000_000


def reversal(search: Search, journal: Journal, id: int, done: list[Edit]) -> tuple[list[Edit], tuple[str, ...]]:
    later = LaterChanges(journal, id)
    edits = []
    warnings = []
    paths = {os.path.realpath(edit.path) for edit in done}
    for edit in done:
        repeat = later.that_repeats(edit)
        if repeat:
            raise Conflict(
                f"Cannot undo change {id}: change {repeat} made the same edit to {edit.path} again. "
                f"To take that one back, run `brain undo {repeat}`."
            )
        try:
            reverse = _reverse(search, edit)
        except Refusal as refusal:
            _refuse_if_moved(search, id, edit, paths)
            advice = f"Nothing was written. {_advice(later.that_alter(edit))}"
            raise Conflict(f"Cannot undo change {id} in {edit.path}: {refusal}. {advice}") from None
        if reverse.before != reverse.after:
            readable.check(reverse.path, reverse.before, reverse.after)
            edits.append(reverse)
        elif elsewhere.saved_by(edit):
            _refuse_if_moved(search, id, edit, paths)
            warnings.append(f"The text was already gone from {edit.path}. If you moved it, remove it there yourself.")
    return edits, (*warnings, *_copies(search, done, paths))


def _reverse(search: Search, edit: Edit) -> Edit:
    """The edit that takes this one back, from the file as it is now."""
    path = os.path.realpath(edit.path)  # it may have been moved, and a link left in its place
    if path != edit.path:
        repo = search.context.repo
        if repo and is_inside(edit.path, repo.root):
            sources.refuse_stray_link(repo.root, edit.path)
    now = sources.read_text(path, LARGEST_FILE) if os.path.lexists(path) else None
    text = files.reverted(edit, now)
    if text is None and now is not None and os.path.islink(edit.path):
        raise Refusal(f"it has become a link to {path}")
    return Edit(path, now, text, private=edit.private)


def _advice(altering: Sequence[int]) -> str:
    if not altering:
        return "Edit the file by hand."
    return f"First undo what came later ({first_few([f'change {id}' for id in altering], 5)}), or edit it by hand."


def _refuse_if_moved(search: Search, id: int, edit: Edit, paths: set[str]) -> None:
    """Refuse if a memory that the edit saved has left its file and is in force in another."""
    saved = elsewhere.saved_by(edit)
    if saved and os.path.isfile(edit.path):
        text = sources.read_text(edit.path, LARGEST_FILE)
        left = {memory.key for memory in files.memories_in(edit.path, text)}
        saved = [memory for memory in saved if memory.key not in left]
    if not saved:
        return
    with Search(search.context, all_repos=True) as everywhere:
        found = elsewhere.trace_of(saved, elsewhere.in_force(everywhere, but=paths))
    if found:
        raise Conflict(
            f"Cannot undo change {id}: {quoted(found.description)} has left {edit.path}, and is in force in "
            f"{found.path}. Nothing was written. Move it back and undo again, or run `brain forget {found.id}`."
        )


def _copies(search: Search, done: list[Edit], paths: set[str]) -> list[str]:
    saved = [memory for edit in done for memory in elsewhere.saved_by(edit)]
    if not saved:
        return []
    rewritten = [edit.path for edit in done if edit.before is not None and os.path.exists(edit.path)]
    for copy in elsewhere.copies_of(saved, elsewhere.in_force(search, but=paths)):
        if not any(os.path.samefile(path, copy.path) for path in rewritten):  # a hard link changes with its file
            return [f"The same words are still in force in {copy.path}. To end that, run `brain forget {copy.id}`."]
    return []
