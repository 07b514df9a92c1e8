"""Notice the lasting statements in a message that the user typed. Pure, and light.

A small model picks the statements that may last. Only an explicit request to remember is `sure`.
"""

from __future__ import annotations

import re
from itertools import pairwise

from plainbrain.capture.model import judge
from plainbrain.core.record import Record
from plainbrain.text.neighbours import TASKS, frames, qualifies
from plainbrain.text.own_words import masked, own_lines
from plainbrain.text.signals import Wording, complains, joined, read, states_a_habit
from plainbrain.text.statements import (
    LONGEST_SENTENCE,
    asks_to_remember,
    dangles,
    names_something,
    stands_alone,
    stated_kind,
)
from plainbrain.text.words import word_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LIKELY = 0.55
_VERY_LIKELY = 0.8
_CONVINCED = 0.92
_RAMBLING_WORDS = 35
_MOST_SENTENCES = 30
_LONGEST_SURE = 400
_LONGEST_LIST = 1_000
_LONGEST_MESSAGE_FOR_SURE = 1_500

_CONTINUING = word_set("because unless except otherwise instead kidding")
_LINKING = word_set("settles resolves answers closes supersedes replaces reverses")
_REQUEST = r"(?is)^.*?\b(remember( that| to)?|future reference)\b\W*"
_WITHHOLDING = r"(?i)\b(don.?t|do not|never) (save|store|record|keep|write down) (that|this|it)\b|off the record"


class Cue(Record):
    kind: str  # convention, decision, backlog, question, correction or remember
    scope: str  # "repo", or "global" on explicit cross-repo wording
    text: str  # the user's words, verbatim
    sure: bool  # a self-contained request to remember, which is saved without asking
    strength: float  # 0 to 1; every sure cue ranks above every other


class _Statement(Record):
    start: int  # a range of one line's sentences
    end: int
    kind: str
    likelihood: float


def notice(message: str) -> list[Cue]:
    """The message's cues, in the order in which they were said."""
    lines = own_lines(message)
    cues: list[Cue] = []
    budget = _MOST_SENTENCES
    earlier: list[str] = []
    for line, next_line in pairwise([*lines, []]):
        sentences = [_read(sentence) for sentence in line[:budget]]
        budget -= len(sentences)
        for found in _statements(sentences):
            text = "".join(line[found.start : found.end]).strip()
            following = line[found.end :] or next_line
            if text.endswith(":"):
                text = _with_list(text, message)
                following = []
            else:
                text = _without_task(text)
            is_free = _may_be_sure(lines) and _is_free_standing([*earlier, *line[: found.start]], following)
            cue = _cue(text, found, may_be_sure=is_free)
            if cue and not any(text in other.text for other in cues):
                cues.append(cue)
        earlier += line
    return _without_answered(cues)


def _read(text: str) -> Wording:
    return read(text[:LONGEST_SENTENCE])


def _may_be_sure(lines: list[list[str]]) -> bool:
    """False if the user says not to save it, or if the message may hold a paste that nothing marks as one."""
    typed = "".join(sentence for line in lines for sentence in line)
    has_link_and_text = len(lines) > 2 and "://" in typed
    if len(typed) > _LONGEST_MESSAGE_FOR_SURE or has_link_and_text:
        return False
    return not re.search(_WITHHOLDING, typed)


def _is_free_standing(earlier: list[str], following: list[str]) -> bool:
    """False after "build a support bot", whose rules these may be, and before a sentence that qualifies it."""
    for text in earlier:
        if frames(text) or "request" in _read(text).signals:
            return False
    return not following or not qualifies(_read(following[0]))


def _cue(text: str, found: _Statement, *, may_be_sure: bool) -> Cue | None:
    whole = _read(text)
    if not whole.clauses or (found.kind in ("backlog", "decision") and not names_something(whole)):
        return None
    kind = stated_kind(whole) or found.kind
    is_request = asks_to_remember(whole)
    if is_request:
        fact = read(re.sub(_REQUEST, "", text[:LONGEST_SENTENCE]))
        if fact.clauses:
            kind = stated_kind(fact) or kind  # "remember that we chose Postgres" is a decision
        is_request = not dangles(fact)
    fits = len(text) <= _LONGEST_SURE and not text.endswith(":")
    sure = may_be_sure and is_request and fits and stands_alone(whole, kind)
    scope = "repo"
    if "global" in whole.signals and kind not in ("backlog", "question"):
        scope = "global"
    strength = round((found.likelihood + sure) / 2, 3)
    return Cue(kind=kind, scope=scope, text=text, sure=sure, strength=strength)


def _statements(sentences: list[Wording]) -> list[_Statement]:
    """Runs of one line's sentences that may last."""
    found: list[_Statement] = []
    for at, sentence in enumerate(sentences):
        likelihood, kind = _judge(sentence)
        last = found[-1] if found and found[-1].end == at else None
        completes_request = last and asks_to_remember(sentences[last.start]) and qualifies(sentence)
        if last and (completes_request or _continues(sentence, last.kind, kind)):
            found[-1] = last.replace(end=at + 1, likelihood=max(likelihood, last.likelihood))
        elif kind:
            start = at
            if at > 0 and not last and (dangles(sentence) or complains(sentences[at - 1])):
                start = at - 1  # it cannot be understood without the sentence before it
            found.append(_Statement(start=start, end=at + 1, kind=kind, likelihood=likelihood))
        elif at and not last and _belong_together(sentences[at - 1], sentence):
            likelihood, kind = judge(joined(sentences[at - 1], sentence))
            if likelihood >= _VERY_LIKELY:
                found.append(_Statement(start=at - 1, end=at + 1, kind=kind, likelihood=likelihood))
    return found


def _judge(sentence: Wording) -> tuple[float, str]:
    """How likely the sentence is to last, and its kind; no kind if it is not likely enough."""
    signals = sentence.signals
    # "Let's go with option 3" means nothing without the turn before it.
    if "chatter" in signals or not sentence.clauses or ({"option", "pick"} <= signals and len(sentence.words) < 10):
        return 0, ""
    likelihood, kind = judge(sentence)
    triggered = stated_kind(sentence) or _trigger(sentence)
    if triggered:
        return max(likelihood, _LIKELY), triggered
    if likelihood < _bar(sentence):
        return likelihood, ""
    return likelihood, kind


def _bar(sentence: Wording) -> float:
    """The less a sentence's wording speaks for it, the more convinced the model must be."""
    signals = sentence.signals
    if "asking" in signals:
        return _CONVINCED
    if "marked" in signals and len(sentence.words) <= _RAMBLING_WORDS:
        return _LIKELY
    if "marked" in signals or "hinted" in signals:
        return _VERY_LIKELY
    return _CONVINCED


def _trigger(sentence: Wording) -> str:
    """The kind of a loose phrase that is worth a cue: a team's habit, or work that is put off or undecided."""
    signals = sentence.signals
    if not signals.isdisjoint(("asking", "fault", "broken")):
        return ""
    if states_a_habit(sentence):
        return "convention"
    if "work" not in signals:
        return ""
    if "shelving" in signals or {"skip", "interim"} <= signals:
        return "backlog"
    if "figuring" in signals:
        return "question"
    return ""


def _belong_together(first: Wording, second: Wording) -> bool:
    """A complaint and its remedy, or a piece of work and its putting off, can be a cue though neither half is."""
    if complains(first):
        return not second.signals.isdisjoint(("command", "forbid", "must", "whenever"))
    return not second.signals.isdisjoint(("someday", "milestone", "defer")) and dangles(second)


def _continues(sentence: Wording, kind: str, own_kind: str) -> bool:
    """Whether a sentence completes the statement before it, as its reason, exception or remedy."""
    if not sentence.clauses or "asking" in sentence.signals:
        return False
    opening = sentence.clauses[0]
    if opening[0] in _CONTINUING or opening[-1] == "instead":
        return True
    if _names_an_entry(sentence.words):
        return True
    if kind == "correction":
        remedy = not sentence.signals.isdisjoint(("command", "forbid", "whenever", "belongs"))
        one_off = opening[0] in TASKS or dangles(sentence) or sentence.words[0] == "now"
        return own_kind in ("correction", "convention") or (remedy and not one_off) or "belongs" in sentence.signals
    return bool(own_kind) and dangles(sentence)


def _names_an_entry(words: Sequence[str]) -> bool:
    """True for words such as `that settles Q-004`."""
    return len(words) > 2 and words[1] in _LINKING and words[2].partition("-")[0] in ("q", "c", "dec")


def _with_list(heading: str, message: str) -> str:
    """A line that ends in a colon, with the list items under it."""
    end = message.find(heading) + len(heading)
    items = re.match(r"(?:[ \t]*(?:\r?\n){1,2} {0,3}(?:[-*•]|\d+[.)]) [^\r\n]+)*", message[end : end + _LONGEST_LIST])
    if not items or heading not in message:
        return heading
    return heading + items[0].rstrip()


def _without_task(text: str) -> str:
    """Remove a one-off command that is joined on at either end of the statement."""
    if len(text) > _LONGEST_SURE or not any(joint in text for joint in (", ", "; ", " and ", " - ")):
        return text
    start = 0
    for joint in list(re.finditer(r"[,;] (?:and |but )?| and | - ", masked(text)))[:4]:
        head = read(text[start : joint.start()])
        tail = read(text[joint.end() :])
        if not head.clauses or not tail.clauses:
            continue
        if _is_task(head) and _opens_statement(tail, head):
            start = joint.end()
        elif "marked" in head.signals and _is_next_task(tail):
            return text[start : joint.start()]
    return text[start:]


def _is_task(part: Wording) -> bool:
    return part.clauses[0][0] in TASKS and "marked" not in part.signals


def _is_next_task(part: Wording) -> bool:
    moves_on = part.words[0] in ("now", "meanwhile", "anyway")
    return moves_on and "command" in part.signals and "marked" not in part.signals


def _opens_statement(part: Wording, task: Wording) -> bool:
    if dangles(part):
        return False
    opening = read(" ".join(part.clauses[0][:5])).signals
    if "commandment" in opening and task.clauses[0][0] not in ("add", "implement", "update"):
        return True
    return not opening.isdisjoint(("standing", "declared", "remember", "decided", "global"))


def _without_answered(cues: list[Cue]) -> list[Cue]:
    """Drop a doubt that the message goes on to settle. One that is called an open question stays."""
    kept: list[Cue] = []
    for cue in cues:
        follows_doubt = kept and kept[-1].kind == "question" and "open question" not in kept[-1].text.lower()
        if follows_doubt and cue.kind == "decision":
            kept.pop()
        kept.append(cue)
    return kept
