"""The briefing that starts each context: the most salient memories, a line each, then how to find the rest."""

from __future__ import annotations

import os

from plainbrain import limits
from plainbrain.limits import count_tokens
from plainbrain.quoting import quote
from plainbrain.sessions.showing import Shown, fit, label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from plainbrain.memory import Memory
    from plainbrain.recall.library import Library

ABOUT = "Saved in earlier sessions."
CANDIDATES = 250  # more than a host's own index can list, so that some are always left to tell
LINE_TOKENS = 45
LISTED_FORMS = ("note", "record", "fact")


def brief(library: Library, host_has: Callable[[Memory], bool]) -> Shown:
    """`host_has` says which memories the host already puts before the model, in full or as an index line."""
    identity = os.path.join(library.places.brain, "identity.md")
    found = [*library.named(identity)] if os.path.exists(identity) else []
    found += [memory for memory in library.headlines(CANDIDATES) if memory.path != identity]
    # Stable, so salience decides within each group.
    found.sort(key=lambda m: (m.path != identity, m.priority != "critical", m.scope != "repo"))
    total = library.count()
    lines: list[str] = []
    shown: list[Memory] = []
    for memory in found:
        if not memory.active or host_has(memory) or (memory.form not in LISTED_FORMS and memory.priority != "critical"):
            continue
        text = fit(memory.body, 3 * LINE_TOKENS) if memory.path == identity else fit(memory.description, LINE_TOKENS)
        line = f"- {'[critical] ' if memory.priority == 'critical' else ''}{label(memory)}: {text}"
        if count_tokens(_text([*lines, line], total)) > limits.BRIEFING_TOKENS:
            break
        lines.append(line)
        shown.append(memory)
    return Shown(text=_text(lines, total - len(lines)), memories=shown) if lines else Shown()


def _text(lines: list[str], rest: int) -> str:
    more = [f"{rest:,} more: search with the plainbrain recall tool, or `brain recall WORDS`."] if rest > 0 else []
    return quote("\n".join([*lines, *more]), ABOUT)
