"""Whether a memory, in an agent's words, holds the fact that a cue states. Light.

It errs towards no: a fact that is kept twice is a nuisance, and one that is taken for another is lost.
"""

from __future__ import annotations

import os
import re

from plainbrain.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.memory import Memory
    from plainbrain.recall.library import Library
    from plainbrain.sessions.cue_store import HeldCue

STEM = 5  # letters, so that `migrate` meets `migration`
OPENING = 700  # characters of a body; a long note mentions many things that it is not about
COVERED = 0.66
FOCUSED = 0.25

# What frames a fact in speech or in a note, without being part of it.
FRAMING = (
    "always must should shall need from now on going forward remember note keep mind rule convention repo repository "
    "project codebase every all any user prefer want make sure ever let lets s ll ve d re t m will would can could go "
    "use using decided decide decision chose choose ok okay yes hey btw actually really again personal globally "
    "across over instead rather than because since but or when whenever if have has had get into future them they "
    "later open question still yet know told said"
)
OPPOSING = ("not", "instead", "rather", "only", "over", "forbid", "ban", "banned", "defer", "deferred", "postponed")


def _stems(text: str) -> list[str]:
    return [word[:STEM] if word.isalpha() else word for word in content_words(text.replace("_", " "))]


def gist(text: str) -> list[str]:
    """The distinct stems of the words that carry the fact."""
    framing = {*content_words(FRAMING), "not"}
    words = (word for word in content_words(text.replace("_", " ")) if word not in framing)
    return list(dict.fromkeys(word[:STEM] if word.isalpha() else word for word in words))


def _swaps_a_word(said: list[str], headline: list[str], whole: set[str]) -> bool:
    """As in `tests before a commit` and `linter before a commit`: the same frame around another thing."""
    lost, gained = [word for word in said if word not in whole], [word for word in headline if word not in said]
    if len(lost) != 1:
        return False
    return any([other if word == lost[0] else word for word in said] == headline[: len(said)] for other in gained)


def _share(words: list[str], said: list[str]) -> float:
    return sum(word in said for word in words) / (len(words) or 1)


def says(statement: str, description: str, body: str) -> bool:
    """Whether a memory with this description and body is about the statement, and agrees with it."""
    said, headline = gist(statement), gist(description)
    text = f"{description}\n{body[:OPENING]}"
    whole = set(_stems(text))
    shared = [word for word in said if word in whole]
    if not said or not headline or len(shared) < COVERED * len(said):
        return False
    names = _stems(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+|`[^`]{1,80}`", statement)))
    if any(word not in whole for word in said if word in names or not word.isalpha()):  # names and numbers must agree
        return False
    if "not" in content_words(statement) and whole.isdisjoint(_stems(" ".join(OPPOSING))):
        return False
    # The note must be about it. Two words can meet in any note on the same tool, so they need more of the headline.
    focused = _share(headline, said) >= (FOCUSED if len(said) > 2 else 2 * FOCUSED)
    opens_with_it = _share(gist(body[:OPENING].partition("\n")[0]), said) >= COVERED
    return (focused or opens_with_it) and not _swaps_a_word(said, headline, whole)


def look_alikes(library: Library, cue: HeldCue) -> list[Memory]:
    """The memories in force, other than our copy, that hold the cue's fact. Logs and session entries do not count."""
    return [
        hit
        for hit in library.search(cue.text, limit=10, mode="keyword")
        if hit.id != cue.copy and hit.form != "log" and not hit.key.startswith("S-")
        if says(cue.text, hit.description, hit.body)
    ]


def written_since(memory: Memory, moment: float) -> bool:
    # A file's time can lag the clock by a tick of the kernel's.
    return os.path.exists(memory.path) and os.path.getmtime(memory.path) >= moment - 0.02


def claimers(library: Library, cue: HeldCue) -> list[Memory]:
    """The look-alikes that were written after the cue was said."""
    found = look_alikes(library, cue)
    return [memory for memory in found if memory.id not in cue.older and written_since(memory, cue.time)]
