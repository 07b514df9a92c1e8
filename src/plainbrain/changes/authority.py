"""Who may write what. This guards against an agent's mistakes, not against a hostile shell."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from plainbrain.changes.plan import Plan
from plainbrain.changes.repeats import DECISIVE
from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.paths import is_inside
from plainbrain.errors import NeedsUser
from plainbrain.search.sources import INSTRUCTION_NAMES
from plainbrain.text.words import content_words

# Words that frame a rule without being part of it.
FRAMING = frozenset(
    content_words(
        "always must should need from now on remember rule repo repository project codebase every all any user "
        "prefer want make sure instead rather than ever going forward"
    )
)

THIS_REPO = r"(?i)\b(here|(this|our|the) (repo\w*|project|code ?base|app|service))\b"


@dataclass(frozen=True)
class Author:
    kind: str = "user"  # user, agent or hook
    session: str = ""
    saw_typed: Callable[[str], bool] = lambda sentence: False  # whether the prompt hook saw the user type this

    def must_be_user(self, what: str) -> None:
        if self.kind != "user":
            raise NeedsUser(f"Only the user can {what}. Ask them to run this in a terminal of their own.")

    def has_users_word(self, rule: str, evidence: str, everywhere: bool) -> bool:
        """Whether the user typed the evidence, and it states this rule with no narrower scope than the rule has."""
        if everywhere and re.search(THIS_REPO, evidence):
            return False
        return bool(evidence) and states(evidence, rule) and self.saw_typed(evidence)


def states(sentence: str, rule: str) -> bool:
    """Whether the rule says what the sentence says: no word added, lost or turned round."""
    if sentence.rstrip("\"'”’ ").endswith("?"):
        return False
    said, written = ([word for word in content_words(text) if word not in FRAMING] for text in (sentence, rule))
    # Only a lead-in such as "okay, listen" may go. What follows a rule may be its exception.
    dropped = said[: len(said) - len(written)]
    return bool(written) and said == dropped + written and len(dropped) <= 3 and DECISIVE.isdisjoint(dropped)


def is_always_loaded(context: Context, path: str) -> bool:
    """Whether a host, or our briefing, puts this file before the model in every session. Guards count too."""
    for spelling in (path, os.path.realpath(path)):
        parts = spelling.lower().split(os.sep)
        if parts[-1] in (*INSTRUCTION_NAMES, "skill.md") or (".claude", "rules") in pairwise(parts):
            return True
    identity = [os.path.join(context.brain, name) for name in ("identity.md", "context.md", "PRIME.md")]
    files = [*identity, os.path.join(folders.config_dir(), "guards.json")]
    real = os.path.realpath(path)  # people keep these in a dotfiles repo, behind links
    return real in map(os.path.realpath, files) or is_inside(real, os.path.realpath(context.rules_dir))


def reaches_every_session(plan: Plan) -> bool:
    return any(is_always_loaded(plan.context, path) for path in plan.paths) or plan.adds_critical()
