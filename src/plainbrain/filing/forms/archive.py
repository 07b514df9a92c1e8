"""The archive. An entry or a passage that leaves its file lives on here as an inactive note, where `--all` finds it."""

from __future__ import annotations

import os

from plainbrain.changes.plan import Plan
from plainbrain.core.memory import Memory
from plainbrain.filing import notes
from plainbrain.filing.forms.named import NamedForm
from plainbrain.filing.forms.note import Note
from plainbrain.filing.forms.record import JsonRecord
from plainbrain.text.phrasing import shorten

FOLDER = "archive"
CORRECTED_TO = "corrected to: "


def form_of_note(memory: Memory) -> NamedForm:
    if memory.traits.is_file:
        return Note()
    return JsonRecord()


def keep_copy(plan: Plan, memory: Memory, status: str, fields: dict[str, str]) -> Memory:
    """Archive words that the plan has taken out of their file, with any private text that went with them."""
    folder = os.path.join(notes.folder_for(plan.context, memory.scope), FOLDER)
    metadata = {"type": memory.type, "status": status, **fields}
    copy = notes.add_note(plan, folder, memory.name, memory.headline, memory.body, metadata, listed=False)
    form_of_note(copy).keep_private_text(plan, copy)
    return copy


def corrected_to(text: str) -> str:
    """The `reason` in the copy of something that was corrected to this text."""
    return CORRECTED_TO + shorten(text, 200)
