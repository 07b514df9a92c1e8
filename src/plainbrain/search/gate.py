"""Whether a prompt calls for a memory clearly enough to show it unasked. Light.

A logistic model judges each candidate. Its weights come from `benchmarks/fit_gate.py`, and are shifted so that a
margin of 0 is the bar. `leeway` was set on long prompts: see docs/benchmarks.md.
"""

from __future__ import annotations

import re
from math import log, log1p

from plainbrain.core import limits
from plainbrain.core.state.usage import Usage
from plainbrain.search.ranking import weigh_prompt
from plainbrain.search.terms import clip
from plainbrain.text.follow_ups import is_follow_up
from plainbrain.text.language import is_english

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from plainbrain.core.memory import Hit
    from plainbrain.search.index_set import IndexSet, Slot
    from plainbrain.search.ranking import Ranking

# For a memory with vectors, and for one without.
WITH_MEANING, BY_WORDS = range(2)
WEIGHTS = {
    "words": (7.65, 8.55),
    "nearness": (2.78, 4.81),
    "coverage": (2.49, 1.4),
    "meaning": (7.89, 0.0),
    "phrases": (11.57, 0.0),
    "phrased": (-1.05, -0.68),
    "guidance": (0.87, 0.9),
    "length": (-0.35, -0.44),
    "substance": (1.51, 0.97),
    "wordiness": (-5.77, -6.43),
    "leeway": (2.25, 2.25),
    "rivals": (-4.10, -4.64),
    "crowd": (-0.75, -0.81),
    "base": (-7.05, -6.1),
}
RIVALS = 4
USUAL_BYTES = 100  # of a prompt: one sentence
WORDIEST = 4  # times that; past it, length counts no further against a prompt
SMALL_STORE = 75
CLOSE_BEHIND = 1.1  # of the best margin, for a further memory to be shown with it
FAIR_MEANING = 0.3  # needed where only common words match
STRONG_MEANING = 0.5  # enough by itself, with no word in common
# Each time that reflection found a memory irrelevant, it needs a better match. A very good one still brings it up.
PER_IRRELEVANCE = 1.0
MOST_IRRELEVANCES = 5
# A rule for certain paths comes by itself when one is touched, and it binds. So a prompt needs a clear match for it.
SCOPED_RULE = 2.5

# A prompt with this many lines or characters has something pasted into it.
PASTED_LINES = 5
PASTED_CHARS = 600
LINE_CHARS = 300
SECOND_TRY = 2.5  # what a line of such a prompt must clear the bar by, as each try is a further chance to be wrong
ERROR_LINE = r"(?i)(?:error|fatal|failed|exception|panic|err!|cannot|could not|unable to)\b[^:]{0,80}:|\[errno"


def suggest(index_set: IndexSet, prompt: str) -> list[Hit]:
    """The memories for the whole prompt or, if what was pasted drowns it, for one of its telling lines."""
    for text, bar in tries(prompt):
        ranking = weigh_prompt(index_set, text)
        margins = {slot: margin(each) - bar for slot, each in evidence(ranking).items()}
        if max(margins.values(), default=-1) < 0:
            continue
        doubts = doubts_about(ranking)
        chosen = choose({slot: margins[slot] - doubts[slot] for slot in margins})
        # Only a memory that is in no doubt may come in under the bar, behind a better one.
        chosen = [slot for slot in chosen if not doubts[slot] or margins[slot] >= doubts[slot]]
        return index_set.prefer_repo(map(ranking.hit, chosen), limits.PROMPT_MEMORIES)
    if is_english(clip(prompt)) or is_follow_up(prompt):
        return []
    from plainbrain.search.crossing import across_languages

    return across_languages(index_set, prompt)


def doubts_about(ranking: Ranking) -> dict[Slot, float]:
    """What is taken off each candidate's margin: for being a scoped rule, and each time it was found irrelevant."""
    unwanted = Usage(ranking.index_set.context).unwanted("prompt")
    doubts = {}
    for slot, memory in ranking.memories.items():
        doubts[slot] = PER_IRRELEVANCE * min(unwanted.get(memory.id, 0), MOST_IRRELEVANCES)
        if memory.scoped_to:
            doubts[slot] += SCOPED_RULE
    return doubts


def tries(prompt: str) -> list[tuple[str, float]]:
    """The texts to search for in turn, each with the margin that it must reach."""
    found = [(prompt, 0.0)]
    lines = [line.strip() for line in clip(prompt).strip().splitlines()]
    if len(lines) >= PASTED_LINES or (len(lines) > 1 and len(prompt) >= PASTED_CHARS):
        typed = [line for line in (lines[-1], lines[0]) if _is_prose(line) and not is_follow_up(line)]
        found += [(line, SECOND_TRY) for line in dict.fromkeys(typed + _messages(prompt)[-1:])]
    return [(text, bar) for text, bar in found if not is_follow_up(text)]


def _is_prose(line: str) -> bool:
    return len(line) <= LINE_CHARS and sum(letter.isalpha() or letter == " " for letter in line) > 0.85 * len(line)


def error_lines(prompt: str) -> list[str]:
    """The lines that look like a program's report of an error."""
    if ":" not in prompt:
        return []
    lines = [line[:LINE_CHARS] for line in clip(prompt, 20_000).splitlines() if ":" in line]
    return list(dict.fromkeys(filter(re.compile(ERROR_LINE).search, lines)))


def _messages(prompt: str) -> list[str]:
    """What each error says, without the time, the tool and the path that come before it."""
    return [line.rpartition(": ")[2] for line in error_lines(prompt)]


def evidence(ranking: Ranking) -> dict[Slot, dict[str, float]]:
    """What speaks for and against each candidate."""
    matches = ranking.matches
    scores = sorted(map(ranking.score, ranking.signals), reverse=True)
    sentences = len(ranking.text.encode("utf-8", "replace")) / USUAL_BYTES
    of_prompt = {
        "substance": log1p(matches.total),  # a word or two are covered whole by chance
        "wordiness": log(min(WORDIEST, max(1, sentences))),
        "rivals": sum(scores[1 : 1 + RIVALS]) / RIVALS,  # what matches many memories singles out none
        "crowd": min(1, log(max(1, matches.size / SMALL_STORE))),
        "base": 1,
    }
    found = {}
    for slot, signals in ranking.signals.items():
        if matches.is_shop_talk(slot) and signals.get("meaning", 1) + signals.get("phrases", 0) < FAIR_MEANING:
            continue
        found[slot] = of_prompt | {name: value for name, value in signals.items() if name in WEIGHTS}
        found[slot]["words"] = matches.score(slot)
        found[slot]["coverage"] = matches.coverage(slot)
        found[slot]["phrased"] = bool(ranking.memories[slot].when)  # more words match more by chance
        if ranking.memories[slot].when:  # phrases are worded as prompts are, so their match stands out in a long one
            found[slot]["leeway"] = of_prompt["wordiness"]
    return found


def margin(evidence: Mapping[str, float], weights: Mapping[str, tuple[float, float]] = WEIGHTS) -> float:
    """How far a candidate is above the bar, in log odds."""
    column = WITH_MEANING if "meaning" in evidence else BY_WORDS
    odds = sum([weights[name][column] * value for name, value in evidence.items()])
    beyond_strong = evidence.get("meaning", 0) + evidence.get("phrases", 0) - STRONG_MEANING
    if beyond_strong >= 0:
        return max(odds, weights["meaning"][column] * beyond_strong)
    return odds


def choose(margins: Mapping[Slot, float]) -> list[Slot]:
    """The best if it clears the bar, and those close behind it."""
    best = max(margins.values(), default=-1)
    if best < 0:
        return []
    return [slot for slot in sorted(margins, key=lambda slot: -margins[slot]) if margins[slot] >= best - CLOSE_BEHIND]
