"""Planning the marked block in a host's user-level instruction file."""

from __future__ import annotations

import os
from collections.abc import Sequence

from plainbrain.changes.plan import Plan
from plainbrain.formats import own_block


def place_block(plan: Plan, path: str, lines: Sequence[str]) -> None:
    new_file = not plan.exists(path)
    own_block.put(plan.open(path), lines, new_file)


def remove_block(plan: Plan, path: str) -> None:
    if plan.exists(path) and own_block.remove(plan.open(path)) and not os.path.islink(path):
        plan.delete(path)
