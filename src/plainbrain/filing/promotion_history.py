"""The promotions that were put to the user or applied, so that neither a `no` nor an `undo` is overruled.

`remember` and `tidy` both propose promotions, and both check here first. A promoted memory is recorded by its mark:
a fingerprint of its words, which stays the same when its id changes.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from plainbrain.changes.inbox import Inbox
from plainbrain.changes.plan import Request
from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.text.words import content_words

VERSION = 1
TWICE = "was corrected twice"  # the reason of a rule that `remember` proposes


def mark(repo: str, text: str) -> str:
    return folders.fingerprint(" ".join([repo, *sorted(set(content_words(re.sub(r"\d{4}-\d\d-\d\d", "", text))))]))


def mark_of(memory: Memory) -> str:
    return mark(memory.repo, memory.fields.get("text", "") if memory.form == "log" else memory.description)


def request_key(first_mark: str) -> str:
    """The inbox knows a promotion by its first source, whoever proposes it and however it is worded."""
    return f"promotion {first_mark}"


class Asked:
    def __init__(self, context: Context) -> None:
        self._inbox, self._path = Inbox(context), os.path.join(context.state, "promoted.json")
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
