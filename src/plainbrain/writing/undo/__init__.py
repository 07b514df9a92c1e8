"""Taking a change back from files that may have been edited since. Later writes keep their meaning, or it refuses.

`files` picks a reversal by format (`markdown`, `values` or `records`), and `meaning` then checks the result.
"""

from __future__ import annotations

from plainbrain.recall.library import Library
from plainbrain.writing.journal import Journal
from plainbrain.writing.plan import Edit


def take_back(library: Library, journal: Journal, id: int, done: list[Edit]) -> tuple[list[Edit], tuple[str, ...]]:
    """The edits that undo the change `id`, and what the user should know about them."""
    from plainbrain.writing.undo.change import reversal  # its parsers would slow every other write

    return reversal(library, journal, id, done)
