"""Notice the lasting statements in a message that the user typed. Pure, and light.

A small model picks the statements that may last. Whether one is `sure`, and so saved with nobody asked, is never left
to the model alone: it also takes one of a few explicit forms of words, and a statement that stands by itself.
"""

from __future__ import annotations

import re

from plainbrain.record import Record
from plainbrain.sessions.cue_model import judge
from plainbrain.sessions.own_words import masked, own_lines, word_set
from plainbrain.sessions.wording import FILLERS, VERBS, Wording, joined, read

_PLAUSIBLE = 0.3
_LIKELY = 0.6
_VERY_LIKELY = 0.9
_MOST_SENTENCES = 40
_LONGEST_SENTENCE = 700
_LONGEST_SURE = 400
# The longer a message, the likelier it is to hold a paste that nothing marks as one.
_LONGEST_MESSAGE_FOR_SURE = 1_200

_PRONOUNS = word_set("it that this them those these they both")
_POINTING = word_set("above below aforementioned same option options former latter recommendation suggestion")
_GRAMMAR = word_set(
    """a an the to of in on for with at by as from into about over after before until than or not is are was be been
    will can must should have has had i we you me us my our your i'm i'll i've we'll we're we've let's it's that's
    don't won't here there way like one ones thing things stuff all any every again ever always never yet still ?
    first second third last other instead rather what which if when too approach idea plan part rest"""
)
_TRIGGER_WORDS = word_set(
    """going forward moving rule convention decided decision remember later future defer park postpone scope out v2
    open question deciding know need figure depends round backlog wait time next mind default want went"""
)
_CONTINUING = word_set("because unless except otherwise since instead not only")
_INTERIM = frozenset({"once", "interim"})


class Cue(Record):
    kind: str  # convention, decision, backlog, question, correction or remember
    scope: str  # "repo", or "global" on explicit cross-repo wording
    text: str  # the user's words, verbatim
    sure: bool  # lasting and self-contained, so fit to save without asking
    strength: float  # 0 to 1; every sure cue ranks above every other


class _Statement(Record):
    start: int  # a range of one line's sentences
    end: int
    kind: str
    likelihood: float


def notice(message: str) -> list[Cue]:
    """The message's cues, in the order in which they were said."""
    lines = own_lines(message)
    brief = sum(len(sentence) for line in lines for sentence in line) <= _LONGEST_MESSAGE_FOR_SURE
    cues: dict[str, Cue] = {}
    budget = _MOST_SENTENCES
    for line in lines:
        sentences = [sentence[:_LONGEST_SENTENCE] for sentence in line[:budget]]
        budget -= len(sentences)
        for found in _statements([read(sentence) for sentence in sentences]):
            text = _without_task(" ".join(line[found.start : found.end]))
            cue = _cue(text, found, may_be_sure=brief)
            if cue:
                cues.setdefault(cue.text, cue)
    return _without_answered(list(cues.values()))


def _statements(sentences: list[Wording]) -> list[_Statement]:
    """Runs of one line's sentences that may last."""
    judged = [_judge(sentence) for sentence in sentences]
    found: list[_Statement] = []
    for at, (likelihood, kind) in enumerate(judged):
        sentence = sentences[at]
        last = found[-1] if found and found[-1].end == at else None
        if last and _continues(sentence, last.kind, kind if likelihood >= _LIKELY else ""):
            found[-1] = last.replace(end=at + 1, likelihood=max(likelihood, last.likelihood))
        elif likelihood >= _LIKELY:
            leans = at > 0 and not last and (_dangles(sentence) or _complains(sentences[at - 1]))
            found.append(_Statement(start=at - leans, end=at + 1, kind=kind, likelihood=likelihood))
        elif at and not last and _belong_together(sentences[at - 1], sentence):
            likelihood, kind = judge(joined(sentences[at - 1], sentence))
            if likelihood >= _VERY_LIKELY:
                found.append(_Statement(start=at - 1, end=at + 1, kind=kind, likelihood=likelihood))
    return found


def _judge(sentence: Wording) -> tuple[float, str]:
    if "chatter" in sentence.signals or not sentence.clauses:
        return 0, ""
    likelihood, kind = judge(sentence)
    if stated := _stated_kind(sentence, likelihood):
        return max(likelihood, _LIKELY), stated
    if "marked" not in sentence.signals and likelihood < _VERY_LIKELY:
        return 0, kind
    return likelihood, kind


def _complains(sentence: Wording) -> bool:
    return not sentence.signals.isdisjoint(("reproach", "repeat", "blame"))


def _belong_together(first: Wording, second: Wording) -> bool:
    """A complaint and its remedy, or a piece of work and its putting off, can be a cue though neither half is."""
    if _complains(first):
        return not second.signals.isdisjoint(("command", "forbid", "must", "whenever"))
    return not second.signals.isdisjoint(("someday", "milestone", "defer", "unknown")) and _dangles(second)


def _continues(sentence: Wording, kind: str, own_kind: str) -> bool:
    """Whether a sentence completes the statement before it, as its reason, exception or remedy."""
    if not sentence.clauses or ("asking" in sentence.signals and kind != "question"):
        return False
    opening = sentence.clauses[0]
    if opening[0] in _CONTINUING or opening[-1] == "instead":
        return True
    if kind == "correction":
        return own_kind in ("correction", "convention")
    return bool(own_kind) and _dangles(sentence)


def _stated_kind(sentence: Wording, likelihood: float) -> str:
    """The kind that the sentence declares itself to be, in so many words. Empty for most."""
    signals, opening = sentence.signals, sentence.clauses[0]
    if opening[:2] == ["open", "question"]:
        return "question"
    if "asking" in signals or "doubt" in signals:
        return ""
    if opening[0] == "remember" and opening[1:2] not in (["to"], ["when"], ["me"], ["how"], ["what"], ["the"]):
        return "convention" if "commandment" in signals else "remember"
    if opening[:3] == ["for", "future", "reference"]:
        return "remember"
    if "default" in signals and "global" in signals:
        return "decision"
    if "standing" in signals or "commandment" in signals or "declared" in signals:
        return "correction" if _complains(sentence) or "again" in signals else "convention"
    if "undecided" in signals and likelihood >= _PLAUSIBLE:
        return "question"
    if likelihood < _PLAUSIBLE:
        return ""
    if "defer" in signals or ({"skip", "interim"} & signals and {"someday", "milestone"} & signals):
        return "backlog"
    if "decided" in signals or "choosing" in signals or {"pick", "versus"} <= signals:
        return "decision"
    return "convention" if "global" in signals and likelihood >= _VERY_LIKELY else ""


def _cue(text: str, found: _Statement, *, may_be_sure: bool) -> Cue | None:
    whole = read(text)
    if not whole.clauses or (found.kind == "backlog" and len(whole.words) < 3):
        return None
    stated = _stated_kind(whole, found.likelihood)
    sure = may_be_sure and bool(stated) and _stands_alone(text, whole, stated)
    kind = stated if sure else found.kind
    return Cue(
        kind=kind,
        scope="global" if "global" in whole.signals and kind not in ("backlog", "question") else "repo",
        text=text,
        sure=sure,
        strength=round((found.likelihood + sure) / 2, 3),
    )


def _stands_alone(text: str, whole: Wording, kind: str) -> bool:
    """Whether a reader who has not seen the conversation would know what is meant, and that it still holds."""
    if len(text) > _LONGEST_SURE or text.endswith(":") or "option" in whole.signals or _dangles(whole):
        return False
    if kind not in ("backlog", "question") and not _INTERIM.isdisjoint(whole.signals):
        return False
    return _POINTING.isdisjoint(whole.words) and any(map(_names_something, whole.words))


def _names_something(word: str) -> bool:
    known = word in _GRAMMAR or word in _TRIGGER_WORDS or word in FILLERS or word in VERBS or word in _PRONOUNS
    return not known and len(word) > 1 and not word.isdigit()


def _dangles(sentence: Wording) -> bool:
    """Whether a pronoun comes before anything that it could stand for."""
    spoken = sentence.words
    for at, word in enumerate(spoken):
        before, after = spoken[at - 1] if at else "", spoken[at + 1] if at + 1 < len(spoken) else ""
        if word == "that" and before in ("remember", "decided", "is", "agreed", "mind", "note"):
            continue
        if word == "this" and after in ("repo", "project", "codebase", "repository", "release", "round", "sprint"):
            continue
        if word in _PRONOUNS or word in ("it's", "that's"):
            return True
        if _names_something(word):
            return False
    return False


def _without_task(text: str) -> str:
    """The text less any one-off command that is joined on at either end."""
    plain = masked(text)
    if "," not in plain and ";" not in plain and " and " not in plain and " - " not in plain:
        return text
    start, end = 0, len(text)
    for joint in re.finditer(r"[,;] (?:and |but )?| and | - ", plain):
        head, tail = read(text[start : joint.start()]), read(text[joint.end() :])
        if not head.clauses or not tail.clauses:
            continue
        if _is_task(head) and _opens_statement(tail) and not _dangles(tail):
            start = joint.end()
        elif tail.words[0] in ("now", "meanwhile", "anyway") and _is_task(tail) and not _is_task(head):
            end = joint.start()
            break
    return text[start:end]


def _is_task(part: Wording) -> bool:
    return part.signals <= {"command", "fault", "every", "interim"} and "command" in part.signals


def _opens_statement(part: Wording) -> bool:
    opening = read(" ".join(part.clauses[0][:4])).signals
    return not opening.isdisjoint(("standing", "commandment", "declared", "remember", "decided", "global"))


def _without_answered(cues: list[Cue]) -> list[Cue]:
    """Drop a doubt that the same message goes on to settle. One called an open question stays."""
    return [
        cue
        for at, cue in enumerate(cues)
        if cue.kind != "question"
        or "open question" in cue.text.lower()
        or not any(later.kind == "decision" for later in cues[at + 1 : at + 2])
    ]
