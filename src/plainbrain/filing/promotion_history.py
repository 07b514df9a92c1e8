"""The promotions that were put to the user or applied, so that neither a `no` nor an `undo` is overruled.

`remember` and `tidy` both propose promotions, and both check here first. A promoted memory is recorded by its mark:
a fingerprint of its words, which stays the same when its id changes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from plainbrain.changes.inbox import Inbox
from plainbrain.changes.plan import Request
from plainbrain.core import folders, state
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.text.date_words import ISO_DAY
from plainbrain.text.words import content_words

VERSION = 1
TWICE = "was corrected twice"  # the reason of a rule that `remember` proposes


def mark(repo: str, text: str) -> str:
    words = set(content_words(re.sub(ISO_DAY, "", text)))
    return folders.fingerprint(" ".join([repo, *sorted(words)]))


def mark_of(memory: Memory) -> str:
    if memory.traits.is_diary:
        return mark(memory.repo, memory.fields.get("text", ""))
    return mark(memory.repo, memory.description)


def request_key(first_mark: str) -> str:
    """The inbox knows a promotion by its first source, whoever proposes it and however it is worded."""
    return f"promotion {first_mark}"


class Asked:
    def __init__(self, context: Context) -> None:
        self._inbox = Inbox(context)
        self._path = state.PROMOTION_HISTORY.path(context)
        self.marks = set(folders.read_json(self._path).get("marks", ()))
        self._waiting = {id for proposal in self._inbox.waiting() for id in proposal.args.get("sources", ())}

    def covers(self, mark: str, id: str = "") -> bool:
        """Whether this memory's promotion was applied, is waiting in the inbox, or was rejected."""
        if mark in self.marks or id in self._waiting:
            return True
        return self._inbox.was_rejected(Request("", {}, key=request_key(mark)))

    def add(self, marks: Iterable[str]) -> None:
        self.marks |= {*marks, *folders.read_json(self._path).get("marks", ())}
        folders.write_json(self._path, {"version": VERSION, "marks": sorted(self.marks)})
