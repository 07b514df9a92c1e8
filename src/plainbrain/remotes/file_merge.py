"""Three-way merging of whole files. Two versions of a note are both kept; other files are merged by the line."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.remotes import keys
from plainbrain.remotes.line_merge import merge_lines

STAMPS = ("created", "modified", "originsessionid")
RECORDED = re.compile(r"\*\*Why:\*\* Recorded \d{4}-\d\d-\d\d\.")  # in a note that was given no reason


@dataclass
class Outcome:
    """What a file becomes. It starts as this machine's text, and `take` merges another version into it."""

    text: str | None  # None: there is no such file
    losers: list[str] = field(default_factory=list)  # whole versions, to be kept beside the file
    rivals: list[str] = field(default_factory=list)  # ids of their wording of lines that both sides reworded

    def take(self, key: str, base: str | None, theirs: str | None) -> Outcome:
        ours = self.text
        if theirs in (ours, base):
            return self
        if ours == base:
            self.text = theirs
        elif ours is None or theirs is None:  # an edit outlives a deletion
            self.text = theirs if ours is None else ours
        elif base is None and "" in (ours, theirs):
            self.text = ours or theirs
        elif Document(ours).lines == Document(theirs).lines:
            self.text = theirs
        elif keys.has_many_entries(key, ours) and keys.has_many_entries(key, theirs):
            merged = merge_lines(base, ours, theirs)
            self.text = merged.text
            self.rivals += merged.rivals
        else:
            # The active or later version keeps the name. Every machine must pick the same one.
            loser, self.text = sorted(
                (ours, theirs), key=lambda text: ([(m.active, m.modified) for m in keys.memories(key, text)[:1]], text)
            )
            if _substance(loser) != _substance(self.text):
                self.losers.append(loser)
        return self


def _substance(text: str) -> list[str]:
    """A note's lines, less those that differ when two machines save the same fact."""
    lines = Document(text).lines
    stamps = [entry for key, entry in frontmatter.parse(lines).fields.items() if key in STAMPS]
    kept = (line for n, line in enumerate(lines) if not any(stamp.start <= n < stamp.end for stamp in stamps))
    return [line for line in kept if not RECORDED.fullmatch(line)]
