"""What a statement says outright: its kind, whether it asks to be remembered, and whether it stands alone. Light.

Most forms are tied to the opening of a clause, since "the scheduler decided to" and "use defer" share their words.
"""

from __future__ import annotations

import re
from itertools import pairwise

from plainbrain.text.own_words import own_sentences
from plainbrain.text.signals import FILLERS, VERBS, Wording, phrases, read
from plainbrain.text.words import STOP_WORDS, word_set

LONGEST_SENTENCE = 700  # characters that are read of one sentence
_REQUEST = r"(?i)^.*?\b(?:remember|memori[sz]e|in mind|forget|reference|memory|note)\b(?: that\b)?[\s,:]*"

_PASSING = phrases(
    """you_said you_suggested you_did you_just you_wrote was_: used_to kidding joking lol my_old my_last at_my
    yesterday last_week can't_find it's_back the_wrong"""
)

_NOTING = phrases("keep_in_mind bear_in_mind don't_forget_that note_for make_a_note")
_REQUESTING = phrases(
    "remember memorize memorise for_future_reference note_for_the_future add_to_memory save_to_memory"
)
_FOR_GOOD = phrases("remember_to_always remember_to_never")
_RECALLING = phrases(
    """remember_to remember_when remember_me remember_how remember_what remember_why remember_where remember_if
    remember_you remember_you're remember_we're we_had we_did we_fixed i_asked i_said i_told need_to
    the_goal the_user"""
)
_STATING = word_set("is are has have can can't must should only always never we i i'm don't doesn't won't isn't")

_STANDING = phrases("from_now_on from_here_on from_this_point_on henceforth in_future_sessions")
_STANDING_AFTER = phrases("from_now_on_. from_now_on_, from_here_on_. from_here_on_out going_forward_. no_exceptions")
_ONWARD = phrases("going_forward moving_forward starting_now from_today in_future in_the_future next_time as_a")
_HABITUAL = phrases("whenever_you every_time_you any_time_you anytime_you each_time_you all_new every_new any_new")
_INSISTING = phrases("sure_you_always sure_to_always sure_you_never you_to_always you_to_never")
_HERE = phrases("in_this_repo in_this_project in_this_codebase in_this_repository")
_CUSTOMARY = phrases("we_always we_never we_use we_don't_use we_only always_use live belong")
_SCOPING = phrases("across in for as globally whatever whichever regardless no_matter")
_SCOPED = phrases("goes_for applies_to use prefer")
_ERRANDS = word_set("update fix find list bump print show search check clone")
_NAGGING = phrases("you_keep i_told_you_not_to i've_told_you i_keep_telling_you")

_DECIDING = phrases(
    """we_decided we've_decided we_have_decided i've_decided i_decided decided we_settled we've_settled we_agreed
    we_opted the_team_decided the_team_agreed"""
)
_RESOLVING = phrases("decided_to agreed_to opted_to")
_ADOPTING = phrases(
    """use go_with keep drop switch move stick stay store adopt support ship host build standardize replace remove
    migrate split make not write run deploy target require"""
)
_CHOSEN = phrases(
    """we_chose we've_chosen we're_going_with we_are_going_with i'm_going_with going_with we're_sticking_with
    we'll_stick_with we're_staying we're_dropping we're_standardizing that's_decided it's_decided that's_final
    the_decision_is final_decision let's_settle"""
)
_MOVING = phrases("we're_switching we're_moving we're_migrating we'll_use we_will_use we'll_go_with")
_PICKING = phrases("let's_go_with go_with let's_stick_with")
_COMPARING = phrases("over instead_of rather_than")

_DEFERRING = phrases("defer park postpone shelve punt_on back_burner hold_off_on")
_DEFERRED = phrases("out_of_scope won't_ship_this can_wait to_the_backlog on_the_backlog")
_SETTING_ASIDE = phrases("skip leave save not_do don't_do don't_build we'll we_can push")
_POSTPONED = phrases(
    """for_later in_v2_. in_v2_, for_v2 to_v2 until_v2 next_release next_sprint after_launch later_pr a_follow-up
    a_follow_up come_back_to revisit"""
)
_AT_RUN_TIME = phrases("when until_the until_they until_it should at variable declaration line column")

_POSING = phrases("question_: question_, ? question_whether question_is question_for")
_WONDERING = phrases(
    """we_don't_know_yet nobody_knows_yet we're_still_deciding we_are_still_deciding still_deciding i'm_still_deciding
    not_sure_yet_whether still_need_to_decide we_still_need_to_decide we_haven't_picked we_haven't_chosen"""
)
_UNDECIDED = phrases(
    """an_open_question is_tbd_. is_tbd_, still_tbd is_undecided still_undecided up_in_the_air haven't_decided_whether
    haven't_decided_if haven't_decided_on haven't_decided_between haven't_decided_which haven't_decided_how"""
)

_PRONOUNS = word_set("it that this them those these they both it's that's")
_POINTING = phrases(
    """above below aforementioned same former latter those these your_version like_that like_this that_way this_way
    never_do_this never_do_that never_do_it always_do_this always_do_that always_do_it"""
)
_LASTING_THINGS = word_set("repo project codebase repository release round sprint version milestone team pr point :")
_BEFORE_CONJUNCTION = word_set("remember decided is agreed mind note sure ensure so check rule forget")
# Words that name nothing: a statement made of these alone means nothing to a later reader.
_NAMELESS = word_set(
    """must i'm i'll i've we'll we're we've let's don't won't haven't way like one ones thing things stuff every ever
    always never yet still ? first second third last instead rather approach idea plan part rest item step said told
    going forward moving rule convention decided decision remember later future defer park postpone scope v2
    question deciding know need figure depends round backlog wait time next mind default want chose agreed"""
).union(STOP_WORDS, FILLERS, _PRONOUNS)


class _Phrasing:
    """A statement as spaced text, in which to look for `phrases`."""

    def __init__(self, statement: Wording) -> None:
        self.signals = statement.signals
        self.clauses = statement.clauses
        self._whole = f" {' '.join(statement.words)} . "
        texts = [f" {' '.join(clause)} " for clause in statement.clauses]
        self._openings = [*texts, *(text.removeprefix(" let's") for text in texts)]

    def holds(self, wanted: tuple[str, ...]) -> bool:
        """True if one of the phrases stands anywhere in the statement."""
        return any(phrase in self._whole for phrase in wanted)

    def opens(self, wanted: tuple[str, ...]) -> bool:
        """True if any clause opens with one of the phrases."""
        return any(text.startswith(wanted) for text in self._openings)

    def begins(self, wanted: tuple[str, ...]) -> bool:
        """True if the first clause opens with one of the phrases."""
        return self._openings[0].startswith(wanted)

    def has(self, *signals: str) -> bool:
        return not self.signals.isdisjoint(signals)

    def is_passing(self) -> bool:
        """True for a question, a doubt, a joke or a remark about the past."""
        return self.has("asking", "doubt", "chatter") or self.holds(_PASSING)


def stated_in(text: str) -> str:
    """The one of `kinds.KINDS` that the text's first sentence states outright. Empty for most texts."""
    from plainbrain.text.kinds import kind_called  # hooks load this module, and never call this

    sentences = own_sentences(text)
    if not sentences:
        return ""
    sentence = sentences[0][:LONGEST_SENTENCE]
    kind = stated_kind(read(sentence))
    if kind == "remember":  # a request to remember names no kind, but the fact after it may
        kind = stated_kind(read(re.sub(_REQUEST, "", sentence)))
    if kind == "remember":
        return ""
    return kind_called(kind)


def stated_kind(statement: Wording) -> str:
    """The kind that a statement's wording states outright, by the name that a cue has for it. Empty for most."""
    if not statement.clauses:
        return ""
    said = _Phrasing(statement)
    if said.begins((" open question ",)) and said.holds(_POSING):
        return "question"
    if said.is_passing():
        return ""
    if said.begins(_REQUESTING + _NOTING) and _notes_a_fact(said):
        if said.has("commandment"):
            return "convention"
        return "remember"
    if said.has("default") and said.has("global") and not said.holds((" is set ",)):
        return "decision"
    if _lays_down(said):
        # "Never deploy without asking" names a fault, but blames nobody for one.
        if said.has("reproach", "repeat", "again") or (said.has("blame") and "you" in statement.words):
            return "correction"
        return "convention"
    if said.opens(_NAGGING) and said.has("practice") and not said.has("broken"):
        return "correction"
    if said.opens(_WONDERING) or said.holds(_UNDECIDED):
        return "question"
    if _defers(said):
        return "backlog"
    if _decides(said):
        return "decision"
    return ""


def asks_to_remember(statement: Wording) -> bool:
    """True for an explicit request to keep a fact. "Keep in mind" and "from now on" may be meant for one task."""
    said = _Phrasing(statement)
    return not said.is_passing() and said.begins(_REQUESTING) and _notes_a_fact(said)


def stands_alone(statement: Wording, kind: str) -> bool:
    """True if a reader who has not seen the conversation would know what is meant, and that it still holds."""
    said = _Phrasing(statement)
    if kind not in ("backlog", "question") and said.has("once", "interim"):
        return False
    if said.has("option") or said.holds(_POINTING) or dangles(statement):
        return False
    return names_something(statement)


def names_something(statement: Wording) -> bool:
    """True if some word says what the statement is about."""
    return any(_is_name(before, word) for before, word in pairwise(["", *statement.words]))


def dangles(statement: Wording) -> bool:
    """True if a pronoun comes before anything that it could stand for."""
    spoken = ["", *statement.words, ""]
    for before, word, after in zip(spoken, spoken[1:], spoken[2:], strict=False):
        if (word == "that" and before in _BEFORE_CONJUNCTION) or (word == "this" and after in _LASTING_THINGS):
            continue
        if word in _PRONOUNS:
            return True
        if _is_name(before, word):
            return False
    return False


def _is_name(before: str, word: str) -> bool:
    if word in VERBS:
        return before in ("the", "a", "an", "push", "skip", "defer", "park", "leave")
    return word == "_" or (len(word) > 1 and word not in _NAMELESS and not word.isdigit())


def _notes_a_fact(said: _Phrasing) -> bool:
    if said.begins(_FOR_GOOD):
        return True
    if said.holds(_RECALLING) or said.holds((" remember , you ",)):
        return False
    # "Remember the database is read-only" states a fact; "remember that bug with the picker" only points at one.
    fact = said.clauses[0][1:]
    if len(fact) < 4:  # the request is a clause of its own
        fact = [word for clause in said.clauses for word in clause]
    return said.has("command", "commandment") or any(word in _STATING or word.endswith("s") for word in fact[1:])


def _lays_down(said: _Phrasing) -> bool:
    """True if the statement sets a rule that is meant to outlast the task."""
    if said.has("commandment"):
        # In "add a banner, and always show its close button", the second half belongs to the task.
        return not said.has("request", "broken") or said.has("standing", "onward", "global", "practice")
    if said.has("broken"):
        return False
    if said.has("declared") or said.opens(_STANDING) or said.holds(_STANDING_AFTER) or said.holds(_INSISTING):
        return True
    directs = said.has("command", "forbid", "must", "custom", "prefer")
    if said.has("global"):
        errand = any(clause[0] in _ERRANDS for clause in said.clauses)
        return not errand and (said.begins(_SCOPING) or said.holds(_SCOPED))
    if said.opens(_ONWARD) and said.has("standing", "onward", "future"):
        return _instructs(said) or (said.has("standing", "onward") and directs)
    if said.opens(_HABITUAL):
        return said.has("practice") and (directs or said.has("belongs"))
    return said.holds(_HERE) and said.holds(_CUSTOMARY)


def _instructs(said: _Phrasing) -> bool:
    """True if a verb in the imperative follows an opening such as "next time"."""
    return said.has("command", "forbid") or not VERBS.isdisjoint(said.clauses[0][2:4])


def _defers(said: _Phrasing) -> bool:
    if said.has("broken") or (said.holds(_AT_RUN_TIME) and not said.has("milestone")):
        return False
    return said.opens(_DEFERRING) or said.holds(_DEFERRED) or (said.holds(_POSTPONED) and said.opens(_SETTING_ASIDE))


def _decides(said: _Phrasing) -> bool:
    if said.has("cosmetic"):
        return False
    if said.opens(_CHOSEN) or said.clauses[0] == ["decision"]:
        return True
    if said.opens(_DECIDING):
        # One decides to use Postgres, but also to look at the logs.
        return not said.holds(_RESOLVING) or said.holds(tuple(f" to{verb}" for verb in _ADOPTING))
    if said.opens(_MOVING):
        return not said.holds((" use the ", " to the ")) and said.holds((*_COMPARING, " for ", " as ", " to "))
    return said.opens(_PICKING) and (said.holds(_COMPARING) or (said.holds((" for ",)) and said.has("reason")))
