"""The wording that marks a statement as lasting, and the features that the cue model reads from it. Light."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations, pairwise

from plainbrain.core.record import Record
from plainbrain.text.own_words import words
from plainbrain.text.words import word_set


def phrases(text: str) -> tuple[str, ...]:
    """Turn "a_b c" into (" a b ", " c "). The spaces let a phrase be found as whole words in a spaced text."""
    return tuple(f" {phrase.replace('_', ' ')} " for phrase in text.split())


LONGEST_PHRASE = 4  # words
# Each signal's phrases. An underscore joins the words of one phrase.
_SIGNALS = {
    "standing": """from_now_on from_here_on from_this_point_on henceforth in_future_sessions as_a_rule
        as_a_general_rule personal_rule standing_rule house_rule ground_rule""",
    "onward": """going_forward moving_forward starting_now from_today future_sessions every_session all_future
        any_future rule_of_thumb house_style no_exceptions""",
    "future": "in_future in_the_future next_time and_future now_and for_good permanently ever_again in_all_cases",
    "norm": """rule_is convention_is policy_is our_convention our_policy our_style our_standard the_norm a_habit
        how_we_do way_we_do goes_for applies_to negotiable off_limits consistently standardize standardise
        a_requirement not_allowed forbidden banned mandatory""",
    "legislate": """a_rule new_rule cursor_rule the_rules your_rules make_it_a to_claude.md in_claude.md to_agents.md
        in_agents.md""",
    "rule": "rule rules convention conventions policy guideline guidelines claude.md agents.md preferences",
    "always": "always never ever at_all_times",
    "whenever": """whenever every_time any_time anytime each_time every_single when_you when_i_ask when_i_say
        if_you before_you after_every after_each before_every after_any before_any wherever unless""",
    "every": "every any all each anything everything everywhere anywhere nowhere throughout whatever",
    "newly": "any_new every_new all_new each_new new_code new_ones we_add you_add you_write you_touch you_create",
    "generally": "generally in_general by_default default_to normally as_standard",
    "here": """this_repo this_project this_codebase this_repository the_codebase whole_codebase around_here
        this_team our_codebase""",
    "must": "must should shouldn't has_to have_to needs_to need_to mustn't",
    "belongs": "belong belongs live_in lives_in go_in goes_in go_through goes_through come_from stay stays",
    "prefer": "i_prefer my_preference i'd_rather i_hate i_like favor favour prefer avoid stick_to",
    "repeat": """you_keep you_always you_never told_you telling_you tell_you i_said i've_said i_asked many_times
        second_time third_time repeat_myself remind_you keep_having once_again yet_again been_over_this you_tend
        talked_about_this you're_still said_earlier said_before""",
    "again": "again twice",
    "blame": """you_should_have you_shouldn't_have you_were_supposed didn't_ask never_asked nobody_asked without_asking
        without_telling without_checking without_running you_forgot you_ignored yourself""",
    "annoyed": "annoying tired_of sick_of enough_with no_more ugh seriously frustrating unacceptable cut_that",
    "decided": """we_decided we've_decided i_decided i've_decided have_decided decided_to decided_on decided_against
        that's_decided it's_decided is_decided decision_is decision_made settled_on it's_settled that's_settled
        settles_it we_chose we've_chosen we_picked we_opted we_agreed team_agreed agreed_on agreed_to landed_on
        made_the_call final_call final_answer final_decision that's_final ruled_out verdict""",
    "choosing": """we'll_use we_will_use we're_going_with are_going_with i'm_going_with we'll_go we're_switching
        we're_moving we're_sticking we're_staying we're_keeping we're_dropping we're_standardizing we're_adopting
        we're_migrating we'll_stick we'll_keep we'll_store""",
    "pick": """go_with going_with let's_use stick_with sticking_with switch_to adopt settle chose picked my_pick
        my_choice wins winner sold_on convinced lock_in lock_it locked_in committed_to committing_to approved
        signed_off agreed officially way_to_go plan_is off_the_table ditch scrap decided""",
    "default": "my_default my_go-to i_always_go i_always_use i_always_pick i_default_to",
    "versus": "over instead rather_than in_favor in_favour vs versus ,_not ,_no and_not",
    "reason": "because since cheaper simpler overkill worth too matters enough",
    "defer": """defer deferred deferring postpone postponed park parked parking shelve shelved punt let's_table
        hold_off on_hold on_ice back_burner backburner can_wait have_to_wait out_of_scope set_aside won't_ship
        for_later to_the_backlog on_the_backlog in_the_backlog descope not_in_scope""",
    "skip": """skip skipping leave let's_not not_now not_today not_yet not_doing don't_worry not_worry ignore live_with
        not_part not_for not_in_this not_a_priority low_priority nice_to_have""",
    "someday": """later eventually someday some_day one_day sometime some_point another_day another_time other_time
        other_day down_the_road down_the_line long_term revisit come_back circle_back afterwards future_work""",
    "milestone": """v2 v3 version_2 phase_2 phase_two next_release next_sprint next_version next_milestone next_quarter
        next_week next_month next_pr next_iteration after_launch post_launch post-launch before_launch mvp
        follow-up follow_up followup separate_pr later_pr future_version future_release this_release this_round
        this_sprint this_version this_milestone q1 q2 q3 q4""",
    "track": """backlog todo roadmap wishlist remind_me a_note jot ticket an_issue the_list tech_debt still_need
        known_issue""",
    "interim": "for_now time_being for_the_moment right_now yet meanwhile meantime until till til",
    "undecided": """open_question still_deciding haven't_decided not_decided hasn't_been_decided haven't_settled
        undecided tbd to_be_determined to_be_decided know_yet knows_yet sure_yet idea_yet clear_yet up_in_the_air
        on_the_fence torn_between no_decision still_open still_evaluating still_weighing still_debating jury""",
    "unknown": """don't_know not_sure unsure unclear unknown unresolved unanswered pending to_figure_out to_work_out
        find_out to_decide depends_on waiting_on waiting_for waiting_to hear_back check_with debate disagree
        can't_agree back_and_forth remains_to""",
    "shelving": "let's_not for_later future_work for_the_future is_v2 for_v2 to_v2",
    "figuring": "need_to_figure_out depends_on",
    "work": """feature features refactor module modules migration integration support endpoint api schema library lib
        approach pattern design architecture strategy implementation rewrite upgrade""",
    "whether": "whether between or which either",
    "memo": """for_future_reference for_the_record to_memory your_memory memorize memorise keep_in_mind bear_in_mind
        take_note write_down forget_that for_next_time note_to_self remembering""",
    "option": "option options recommendation suggestion first_one second_one other_one former latter",
    "doubt": "maybe perhaps might probably what_if suppose imagine hypothetically wonder would could if_we if_i",
    "once": """this_time this_once just_this this_one today tonight temporarily this_session this_task this_chat
        this_conversation this_pr this_commit this_file this_function this_test this_run this_change""",
    "fault": "error errors bug crash failed null undefined exception wrong working returns",
    "broken": "broken crashes fails fail failing hangs missing stale slow_to does_nothing doesn't_work too_early",
    "cosmetic": "blue green red grey gray darker lighter bigger smaller padding margin button icon wording screenshot",
    "practice": """commit commits committing push pushing merge rebase branch branches pr prs test tests lint linter
        format formatter typecheck changelog docs readme comments docstrings imports dependency dependencies migration
        migrations schema secrets tokens passwords code files function functions types env deploy release repo me ask
        logic edit use using run""",
    "chatter": """always_forget always_remember_that never_remember never_mind never_seen never_understood
        never_heard never_knew never_thought always_wondered always_thought""",
}

# Here a plus sign joins the words, since a word of a sentence can hold an underscore but never a plus sign.
_PHRASES = {signal: word_set(text.replace("_", "+")) for signal, text in _SIGNALS.items()}

# The signals that speak of lasting by themselves, and those that as often describe a feature or a fault.
_MARKS = word_set(
    """standing onward future norm legislate here prefer repeat blame annoyed decided choosing pick default defer
    someday undecided memo commandment declared remember desist global"""
)
_UNDERGONE = word_set("get see hit receive reach end have need forget know hear find lose miss seem")
_HINTS = word_set("always whenever newly generally milestone unknown custom skip track")

_CONTRACTIONS = {
    word.replace("'", ""): word
    for word in word_set(
        """don't doesn't didn't won't can't isn't aren't haven't hasn't shouldn't let's that's i'm i've we've you're
        you've there's what's"""
    )
} | {"u": "you", "w": "with", "pls": "please", "plz": "please"}

VERBS = word_set(
    """use add run write put keep make commit push merge rebase squash ask check test call create delete remove edit
    modify change touch update include import export return throw raise log print store save read name prefix wrap
    prefer pin install deploy release bump tag format lint validate verify document explain show give tell reply
    answer respond start open do be go set pass handle catch swallow ignore skip disable mock hardcode expose leave
    rename move split fix build generate regenerate follow treat assume guess force force-push amend sign send share
    mention look search work review close clean sort escape quote indent define declare cache retry rely trust let
    apply implement finish continue try revert refactor replace drop get take stop avoid link ship place kill"""
)
FILLERS = word_set(
    """ok okay k yes yeah yep no nope and also but so oh well hmm alright right please just now then btw fyi actually
    great good cool nice thanks fine anyway hey plus important ps , ; :"""
)
# These tell how a person writes, not what they mean.
_STYLE = word_set(", ; : _ a an the and of to is are it that this in on for with so but")
_ASKING = word_set("what what's why how where who which is are does did can could should would will has have any")
_NOT_VERBS = word_set(
    """mind again been seen had has was were did done got gotten made heard knew known thought saw ran went came took
    taken gave given found sent shown written built the that this true false null empty zero one more less good nice
    happy for from with without when after before once even really actually quite just too will would can could have
    gonna work same visible available wrote told said bought kept left lost meant"""
)
_REQUESTS = word_set("add make create build implement change")
_SUBJECTS = word_set("the it this that these those they my a")
_SAME_IN_PAST = (["read"], ["set"], ["run"], ["put"], ["split"])
_REPOS = word_set("repo repos repository repositories project projects codebase codebases")
_EVERYWHERE = phrases(
    """globally_always always_globally personal_rule global_rule my_default_is for_new_projects not_just_this_repo
    not_just_this_project wherever_we_work everything_i_work_on regardless_of_the_project regardless_of_the_repo"""
)
_EVERY = word_set("all every any each whatever whichever across regardless matter")

# A signal stands for many phrasings, so it weighs more than a word.
_WORD_VALUE = 0.6
_USUAL_LENGTH = 12


class Wording(Record):
    words: list[str]
    signals: set[str]
    clauses: list[list[str]]  # without the fillers that open them


@lru_cache(maxsize=256)  # a prompt's sentences are read for evidence and again for cues
def read(sentence: str) -> Wording:
    spoken = [_CONTRACTIONS.get(word, word) for word in words(sentence)]
    clauses = _clauses(spoken)
    signals = _signals_of_phrases(spoken)
    if clauses:
        signals |= _moods(clauses)
        first = clauses[0]
        if first[0] in _REQUESTS and "legislate" not in signals and first[1:2] != ["sure"]:
            signals.add("request")
        if "?" in spoken or _asks(first):
            signals.add("asking")
    if _across_repos(spoken):
        signals.add("global")
    if signals & _MARKS:
        signals.add("marked")
    elif signals & _HINTS:
        signals.add("hinted")
    if "remember" in spoken and spoken[0] not in ("i", "i'll"):
        signals.discard("chatter")  # "always remember that ..." is an instruction
    return Wording(words=spoken, signals=signals, clauses=clauses)


def _signals_of_phrases(spoken: list[str]) -> set[str]:
    said = set(spoken)
    runs = spoken
    for length in range(1, LONGEST_PHRASE):  # each round makes every run one word longer
        runs = [f"{run}+{word}" for run, word in zip(runs, spoken[length:], strict=False)]
        said.update(runs)
    return {signal for signal, known in _PHRASES.items() if not known.isdisjoint(said)}


def _clauses(spoken: list[str]) -> list[list[str]]:
    clauses: list[list[str]] = [[]]
    for word in spoken:
        if word in (",", ";", ":", "and", "but", "so") and clauses[-1]:
            clauses.append([])
        elif clauses[-1] or word not in FILLERS:
            clauses[-1].append(word)
    return [clause for clause in clauses if clause]


def _moods(clauses: list[list[str]]) -> set[str]:
    if clauses[0][0] in _SUBJECTS and {"is", "are", "was", "gets"}.intersection(clauses[0]):
        # In "the flag is parsed but never read", the second half describes.
        clauses = [clause for clause in clauses if clause[1:2] not in _SAME_IN_PAST]
    return {_mood(clause) for clause in clauses} - {""}


def features(wording: Wording) -> dict[str, float]:
    """Words count for less in a long sentence, which would otherwise pile up evidence by its length alone."""
    spoken = wording.words
    signals = sorted(wording.signals)
    wordy = [
        *(word for word in spoken if word not in _STYLE),
        *(" ".join(pair) for pair in pairwise(spoken) if not _STYLE.issuperset(pair)),
        *(f"^{clause[0]}" for clause in wording.clauses),
        *(f"#{first}+{second}" for first, second in combinations(signals, 2)),
    ]
    share = _WORD_VALUE * _USUAL_LENGTH / max(len(spoken), _USUAL_LENGTH)
    return dict.fromkeys(wordy, share) | {f"#{signal}": 1.0 for signal in signals}


def complains(wording: Wording) -> bool:
    return not wording.signals.isdisjoint(("reproach", "repeat", "blame"))


def states_a_habit(wording: Wording) -> bool:
    """True for "we never ship on Fridays", but not "we never shipped it" or "we always get this error"."""
    first, second, verb = [*wording.clauses[0], "", ""][:3]
    if "fix" in wording.words:  # as in "we never close the file, fix it"
        return False
    return first == "we" and second in ("always", "never") and _is_imperative(verb) and verb not in _UNDERGONE


def joined(first: Wording, second: Wording) -> Wording:
    return Wording(
        words=[*first.words, ";", *second.words],
        signals=first.signals | second.signals,
        clauses=first.clauses + second.clauses,
    )


def _mood(clause: list[str]) -> str:
    """What the opening of a clause does: command, forbid, reproach and so on."""
    first, second, third = [*clause, "", ""][:3]
    if first in ("always", "never") and _is_imperative(second):
        return "commandment"
    if (first, second) in (("don't", "ever"), ("globally", "always"), ("globally", "never")):
        return "commandment"
    if first in ("we", "you") and second in ("must", "should") and third in ("always", "never"):
        return "commandment"
    if first in ("the", "our") and second in ("rule", "convention") and third in ("is", "here"):
        describes = "".join(clause[3:4]).endswith(("ing", "ed", "clear")) or len(clause) == 4
        if describes:  # as in "the rule is failing"
            return ""
        return "declared"
    if (first, second) == ("convention", "is") or (len(clause) <= 2 and clause[-1] in ("rule", "convention")):
        return "declared"
    if first == "we" and (second == "use" or (second in ("always", "never", "don't", "only") and third in VERBS)):
        return "custom"
    if first == "remember" or (first, second) == ("always", "remember"):
        return "remember"
    if (first in ("stop", "quit") and second.endswith("ing")) or (first, second) == ("don't", "just"):
        return "desist"
    if first == "don't" or (first, second) == ("do", "not"):
        return "forbid"
    if first == "you" and (second.endswith("ed") or second in ("did", "didn't", "just", "made", "left", "ran", "went")):
        return "reproach"
    if first == "you're" and second.endswith("ing"):
        return "reproach"
    if len(clause) <= 5 and clause[-2:] == ["it", "is"]:
        return "pick"
    if first in VERBS:
        return "command"
    return ""


def _is_imperative(word: str) -> bool:
    """After "always" or "never", any word that is not inflected, a participle or part of a set phrase."""
    return word in VERBS or not (word in _NOT_VERBS or word.endswith(("ed", "ing", "s")) or len(word) < 3)


def _asks(clause: list[str]) -> bool:
    first, second = [*clause, ""][:2]
    if first in ("do", "have"):
        return second in ("you", "we", "i")
    return first in _ASKING and first != "any"


def _across_repos(spoken: list[str]) -> bool:
    """True for explicit cross-repo wording. "All projects in this solution" and "install it globally" are not."""
    text = f" {' '.join(spoken)} "
    if spoken[:1] == ["globally"] or any(phrase in text for phrase in _EVERYWHERE):
        return True
    for at, word in enumerate(spoken):
        if word not in _REPOS:
            continue
        before = spoken[max(at - 5, 0) : at]
        after = " ".join(spoken[at + 1 : at + 3])
        if {"not", "unlike"}.intersection(before) or after.startswith(("in th", "of this", "file", "folder", "root")):
            continue
        if before[-1:] in (["this"], ["our"]) or (before[-1:] == ["the"] and before[-2:-1] != ["whatever"]):
            continue
        mine = "my" in before[-2:] or after.startswith(("of mine", "i "))
        if not mine and before[-1:] != ["new"]:  # only "all of my repos" and "every new repo" may be spread out
            before = before[-2:]
        if _EVERY.intersection(before):
            return True
    return False
