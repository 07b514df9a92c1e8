"""Who sees a memory. A change that shows words to more people, or in more repos, needs the user's explicit choice."""

from __future__ import annotations

import re

from plainbrain.changes.plan import Plan
from plainbrain.core.memory import Memory
from plainbrain.errors import NeedsUser


class Widens(NeedsUser):
    """The change would widen who sees something, and was not made. Its planner takes `widen=True` to go ahead."""

    def __init__(self, consequence: str) -> None:
        super().__init__(f"{consequence} Nothing was changed. If you mean that, add --widen.")
        self.consequence = consequence


def readers(plan: Plan, memory: Memory) -> list[str]:
    """Who reads this memory besides its owner, each in words that can follow "seen by"."""
    found = []
    for team in re.findall(r"[\w-]+", memory.fields.get("shared", "").lower()):
        if team == "true":
            found.append("your teams")
        elif team not in ("false", "no"):
            found.append(f"the team {team}")
    if is_public(memory):
        found.append("whoever reads your public export")
    store = plan.store_for(memory.path)
    if store and store.checkout:
        found.append("whoever has the repo")
    return found


def is_public(memory: Memory) -> bool:
    return memory.fields.get("visibility", "").lower() == "public"


def of_merging(plan: Plan, memory: Memory, kept: Memory) -> str:
    """In a sentence, how much further this memory's text would reach as part of `kept`. Empty if no further."""
    gains = []
    if memory.repo and not kept.repo:
        gains.append("recalled in every repo")
    elif memory.repo and not _same_repo(plan, memory.repo, kept.repo):
        gains.append("recalled in another repo")
    known = readers(plan, memory)
    new = [reader for reader in readers(plan, kept) if reader not in known]
    if new:
        gains.append(f"seen by {' and '.join(new)}")
    if not gains:
        return ""
    return f"As part of {kept.name}, the text of {memory.name} would be {' and '.join(gains)}."


def of_rewording(plan: Plan, memory: Memory) -> str:
    """In a sentence, who would see new words in this memory because it is shared or public. Empty if it is neither."""
    found = [reader for reader in readers(plan, memory) if reader != "whoever has the repo"]
    if not found:
        return ""
    return f"As part of {memory.name}, the new words would be seen by {' and '.join(found)}."


def allow(plan: Plan, consequence: str, widen: bool) -> None:
    """Raise Widens if there is a consequence that has not been chosen. One that has is repeated as a warning."""
    if not consequence:
        return
    if not widen:
        raise Widens(consequence)
    plan.warnings.append(consequence)
    plan.evidence = f"{plan.evidence} {consequence}".strip()


def _same_repo(plan: Plan, one: str, other: str) -> bool:
    """A repo may have had several keys, and a record of mem.jsonl may give only its name."""
    here = set(plan.context.repo_keys)
    if plan.context.repo:
        here.add(plan.context.repo.name)
    return one == other or {one, other} <= here
