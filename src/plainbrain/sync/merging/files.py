"""Three-way merging of whole files. Two versions of a note are both kept; other files are merged by the line."""

from __future__ import annotations

import re
from typing import Literal

from plainbrain.core.record import Record
from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.merging.lines import merge_lines

STAMPS = ("created", "modified", "originsessionid")
RECORDED = re.compile(r"\*\*Why:\*\* Recorded \d{4}-\d\d-\d\d\.")  # in a note that was given no reason


# Whose version of a note keeps the name. With "either", two machines that merge at once pick the same one.
Keeper = Literal["ours", "theirs", "either"]


class Outcome(Record, kw_only=False):
    """What a file becomes. It starts as this machine's text, and `take` merges another version into it."""

    text: str | None  # None: there is no such file
    losers: list[str] = []  # whole versions, to be kept beside the file
    rivals: list[str] = []  # ids of their wording of lines that both sides reworded

    def take(self, key: str, base: str | None, theirs: str | None, keeper: Keeper = "ours") -> Outcome:
        """The versions are merged without their private spans, which are then put back."""
        ours = self.text
        ours_shown = private_text.hidden_file(key, ours)
        merged = Outcome(ours_shown)
        merged._merge(key, private_text.hidden_file(key, base), private_text.hidden_file(key, theirs), keeper)
        self.rivals += merged.rivals
        if merged.losers:
            assert ours is not None and theirs is not None
            if merged.text == ours_shown:
                self.losers.append(theirs)
            else:
                self.losers.append(ours)
                self.text = theirs
        elif merged.text is not None:
            self._restore(key, merged.text, base, theirs)
        elif ours == ours_shown:  # no deletion takes private text, of which there is no other copy
            self.text = None
        return self

    def _restore(self, key: str, shown: str, base: str | None, theirs: str | None) -> None:
        ours = self.text or ""
        # An export holds spans, and so can a remote that was edited by hand or written by an earlier release.
        their_spans = private_text.spans_of(key, theirs or "")
        new_spans = [span for span in their_spans if span.text not in (base or "")]
        unchanged = self.text is not None and shown == private_text.hidden(key, ours)
        if unchanged and all(span.text == private_text.BLANK for span in new_spans):
            return
        self.text = private_text.restored(key, shown, private_text.spans_of(key, ours), new_spans)
        if self.text is None:
            self.text = theirs
            self.losers.append(ours)

    def _merge(self, key: str, base: str | None, theirs: str | None, keeper: Keeper) -> None:
        ours = self.text
        if theirs in (ours, base):
            return
        if ours == base or ours is None:
            self.text = theirs
        elif theirs is None:
            return  # an edit outlives a deletion
        elif base is None and "" in (ours, theirs):
            self.text = ours or theirs
        elif Document(ours).lines == Document(theirs).lines:
            self.text = theirs
        elif keys.has_many_entries(key, ours) and keys.has_many_entries(key, theirs):
            merged = merge_lines(base, ours, theirs)
            self.text = merged.text
            self.rivals += merged.rivals
        else:
            loser, self.text = _ranked(key, ours, theirs, keeper)
            if _substance(loser) != _substance(self.text):
                self.losers.append(loser)


def _ranked(key: str, ours: str, theirs: str, keeper: Keeper) -> list[str]:
    """Two versions of a note, with the one that keeps the name last. No date decides, since a clock can be wrong."""
    preferred = {"ours": ours, "theirs": theirs}.get(keeper)

    def rank(text: str) -> tuple[bool, bool, list[str], str]:
        active = any(memory.active for memory in keys.memories(key, text))
        return active, text == preferred, _substance(text), text

    return sorted((ours, theirs), key=rank)


def _substance(text: str) -> list[str]:
    """A note's lines, less those that differ when two machines save the same fact."""
    lines = Document(text).lines
    stamp_lines: set[int] = set()
    for name, entry in frontmatter.parse(lines).fields.items():
        if name in STAMPS:
            stamp_lines.update(range(entry.start, entry.end))
    return [line for number, line in enumerate(lines) if number not in stamp_lines and not RECORDED.fullmatch(line)]
