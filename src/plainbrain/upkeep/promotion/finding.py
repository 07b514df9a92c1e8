"""Finding what has come up often enough to be a rule, and the words for that rule."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from plainbrain.changes.repeats import same_fact
from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.filing.promotion_history import Asked, mark, mark_of
from plainbrain.search.search import Search
from plainbrain.text import headings
from plainbrain.text.likeness import Statement, overlap
from plainbrain.text.phrasing import one_line
from plainbrain.upkeep.promotion import repeats
from plainbrain.upkeep.promotion.candidates import Encoded, gather
from plainbrain.upkeep.promotion.repeats import Candidate

MOST_WORDINGS = 4  # more than these do not make one bullet
# Lessons under one of these have no subject in common.
CATCH_ALLS = ("", "general", "misc", "other", "lesson", "lessons", "notes", "correction", "corrections", "session")


class Repeat(Record, kw_only=False):
    members: list[Candidate]  # the oldest first
    text: str  # of the rule

    @property
    def is_verbatim(self) -> bool:
        """True if every member says it in the rule's own words. Otherwise only the user can tell that they are one."""
        return all(same_fact(_wording(member), self.text) for member in self.members)

    @property
    def times(self) -> int:
        return _times(self.members)

    @property
    def sources(self) -> list[Memory]:
        return [member.memory for member in self.members if member.memory]

    @property
    def marks(self) -> list[str]:
        return [_mark(member) for member in self.members]


def _times(members: Sequence[Candidate]) -> int:
    return len({occasion for member in members for occasion in member.occasions})


def _mark(candidate: Candidate) -> str:
    if candidate.memory:
        return mark_of(candidate.memory)
    return mark(candidate.repo, candidate.text)


def _was_asked(asked: Asked, candidate: Candidate) -> bool:
    return asked.covers(_mark(candidate), candidate.memory.id if candidate.memory else "")


def find(search: Search, asked: Asked) -> Iterator[Repeat]:
    """What has come up often enough in this repo or everywhere, and is no rule yet."""
    needed = max(search.context.settings["promotion_count"], 2)
    here = ("", *search.context.repo_keys)
    candidates = [each for each in gather(search) if each.kind != "rule" or each.repo in here]
    encoded = Encoded(search, candidates)
    lone_lessons = []
    for group in repeats.groups(candidates, encoded, encoded.gists):
        # Events count only where nothing else says the same.
        members = [member for member in group if member.kind != "event"] or group
        if any(member.kind == "rule" for member in members):
            continue
        corrections = [member for member in members if member.kind == "correction"]
        if _times(corrections) < 2 and _times(members) < needed:
            lone_lessons += [member for member in members if member.kind == "lesson" and member.repo in here]
        elif any(member.repo in here for member in members) and not any(_was_asked(asked, each) for each in members):
            yield _worded(members, corrections or members)
    for repeat in _by_category(lone_lessons, asked):
        if repeat.times >= needed:
            yield repeat


def _worded(members: list[Candidate], leading: list[Candidate]) -> Repeat:
    """The rule's text: the latest wording among `leading`, then any source that is worded very differently.

    Sources get archived, and the encoder can take two rules on one subject for the same. So each source is either
    covered by the text or, if there is no room for it, left out of the promotion.
    """
    saved = [member for member in leading if member.memory]
    latest = (saved or leading)[-1]  # it is usually the clearest
    said = [_wording(latest)]
    left_out = []
    for member in reversed(members):
        if not member.memory or member.kind == "event":
            continue
        wording = _wording(member)
        if any(_covers(earlier, wording) for earlier in said):
            continue
        if len(said) < MOST_WORDINGS:
            said.append(wording)
        else:
            left_out.append(member)
    kept = [member for member in members if member not in left_out]
    if len(said) == 1:
        return Repeat(kept, said[0])
    return Repeat(kept, ". ".join(wording.rstrip(".") for wording in said))


def _covers(said: str, wording: str) -> bool:
    return said == wording or overlap(Statement(said), Statement(wording)) >= repeats.ALIKE_WORDS


def _wording(candidate: Candidate) -> str:
    """A lesson's rule, or a note's first paragraph. It is given whole, since its end may be an exception."""
    memory = candidate.memory
    if not memory or memory.traits.is_diary:
        return candidate.text
    if candidate.kind == "lesson":
        text = memory.fields.get("rule") or candidate.text
    elif memory.body.startswith(memory.description.removesuffix("...")):
        text = memory.first_paragraph
    else:
        return candidate.text
    if headings.changes_meaning(memory.heading):  # such as "Never do"
        return f"{memory.heading}: {one_line(text)}"
    return one_line(text)


def _by_category(lessons: list[Candidate], asked: Asked) -> Iterator[Repeat]:
    """Lessons of one category may teach different things, and all are archived, so the rule says each of them."""
    found = defaultdict(list)
    for lesson in sorted(lessons, key=lambda lesson: lesson.date):
        memory = lesson.memory
        if memory and memory.category not in CATCH_ALLS and "rule" in memory.fields:
            found[lesson.repo, memory.category].append(lesson)
    for (_, category), members in found.items():
        if len(members) < 2:
            continue
        members = [member for member in members if not _was_asked(asked, member)]
        if len(members) > MOST_WORDINGS:
            one_a_day = {member.occasions[0]: member for member in members}
            members = list(one_a_day.values())[-MOST_WORDINGS:]
        if members:
            said = dict.fromkeys(_wording(member).rstrip(".") for member in members)
            yield Repeat(members, f"{category.capitalize()}: {'. '.join(said)}")
