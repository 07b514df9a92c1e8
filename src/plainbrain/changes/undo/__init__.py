"""Taking a change back from files that may have been edited since. Later writes keep their meaning, or it refuses.

`files` picks a reversal by format (`markdown`, `values` or `records`), and `meaning` then checks the result.
"""

from __future__ import annotations

from plainbrain.changes.journal import Journal
from plainbrain.changes.plan import Edit
from plainbrain.search.search import Search


def take_back(search: Search, journal: Journal, id: int, done: list[Edit]) -> tuple[list[Edit], tuple[str, ...]]:
    """The edits that undo the change `id`, and what the user should know about them."""
    from plainbrain.changes.undo.change import reversal

    return reversal(search, journal, id, done)
