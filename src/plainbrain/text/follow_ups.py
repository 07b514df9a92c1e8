"""Telling a prompt that only carries on from the one before, such as "the error persists". Light.

The words are English. A prompt in another language is taken to stand by itself.
"""

from __future__ import annotations

import re

from plainbrain.text.words import STOP_WORDS, is_form_of, word_set, words

LONGEST = 300  # characters; a longer prompt brings matter of its own
# What people say about the work in hand, whatever that work is.
TALK = word_set(
    """yeah yep yup nope sure fine good great nice cool perfect excellent awesome thank thx sorry hmm oh ah wait lgtm
    go ahead on continue proceed resume carry keep stop finish finished done next step last first second third option
    try tried retry redo undo revert back fix solve apply implement change update add remove make made use run check
    look see seem sound show tell explain mean think know want need like get getting got give happen help say said
    error issue problem bug message output result thing stuff way part one rest anything something nothing everything
    work fail broke broken wrong right correct better worse well instead actually really exactly maybe anyway why
    still persist remain same another different previous above earlier yet anymore
    dont doesnt didnt isnt cant wont im ive thats lets pls"""
)
# These say that the matter has come up before.
ONCE_MORE = word_set("still again persist persists same anymore")


def is_follow_up(prompt: str) -> bool:
    """True if it cannot be understood without the prompt before: it names nothing, or one plain thing once more."""
    if len(prompt) > LONGEST:
        return False
    said = words(prompt)
    named = {word for word in said if word not in STOP_WORDS and not is_form_of(word, TALK) and not _is_choice(word)}
    if not named:
        return True
    return len(named) == 1 and not ONCE_MORE.isdisjoint(said) and not _has_identifier(prompt)


def _is_choice(word: str) -> bool:
    """Whether it picks from a list, as in "go with 2" or "do b"."""
    return word.isascii() and (len(word) == 1 or (word.isdigit() and len(word) == 2))


def _has_identifier(prompt: str) -> bool:
    """Whether a word is written as code or a name is: `ENOSPC`, `getUser`, `db.py` or `502`."""
    return bool(re.search(r"\w[A-Z]|\w[_./]\w|\d\d\d|`", prompt))
