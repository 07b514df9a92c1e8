"""How the sentences around one change what it says. Light.

"You can push without asking" is no rule if the next sentence is "Feature branches only". In doubt, sentences belong
together.
"""

from __future__ import annotations

from plainbrain.text.own_words import own_lines
from plainbrain.text.signals import Wording, read
from plainbrain.text.statements import LONGEST_SENTENCE, dangles
from plainbrain.text.words import word_set

MOST_SENTENCES = 60
TASKS = word_set("fix run commit push merge continue finish update add revert deploy try go implement rename remove")

_QUALIFYING = word_set("but however though although except unless otherwise because sorry wait no nope actually")
_STARTS_ANEW = word_set("command request commandment forbid desist remember asking declared standing decided choosing")
_FOR_THE_MOMENT = word_set("once interim")
_ABOUT_A_TEXT = word_set("following below sentence paragraph translate proofread write draft")


def qualifies(sentence: Wording) -> bool:
    """True if the sentence may narrow, explain or take back the one before it."""
    if not _QUALIFYING.isdisjoint(sentence.words[:1]) or "only" in sentence.words:
        return True
    if not sentence.clauses:  # such as "Thanks."
        return False
    if sentence.clauses[0][0] in TASKS:
        return False
    if _STARTS_ANEW.isdisjoint(sentence.signals):
        return True
    return dangles(sentence) and "remember" not in sentence.signals


def frames(text: str) -> bool:
    """True if what follows the sentence may be forbidden, meant for the moment, put as a question or only quoted."""
    from plainbrain.text import headings

    sentence = read(text[:LONGEST_SENTENCE])
    if headings.announces(text.strip()) or text.startswith("#"):
        announces_rules = not sentence.signals.isdisjoint(("standing", "onward", "remember", "rule"))
        return headings.changes_meaning(text) or not announces_rules
    if "asking" in sentence.signals and dangles(sentence):
        return True
    if len(sentence.words) <= 5 and not _FOR_THE_MOMENT.isdisjoint(sentence.signals):
        return True
    return not _ABOUT_A_TEXT.isdisjoint(sentence.words) and "marked" not in sentence.signals


def whole_statements(message: str) -> list[str]:
    """What the user stated outright: each sentence with those that qualify it, up to any that frames the rest."""
    sentences = [sentence for line in own_lines(message) for sentence in line]
    if len(sentences) < 2:
        return sentences

    from plainbrain.text import headings  # a prompt of one sentence does without it

    statements: list[str] = []
    for text in sentences[:MOST_SENTENCES]:
        opens_list = bool(statements) and headings.announces(statements[-1].strip())
        if statements and not opens_list and qualifies(read(text[:LONGEST_SENTENCE])):
            statements[-1] += f" {text}"
        else:
            statements.append(text)
        if frames(text):
            break
    return statements
