"""The folders that installing made. Uninstalling removes those once they are empty, and never one of the user's."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from plainbrain.changes.commit import remove_empty
from plainbrain.changes.plan import Plan
from plainbrain.core import folders, state


def _record() -> str:
    return state.INSTALLS.user_path("folders.json")


def _recorded() -> set[str]:
    return set(folders.read_json(_record()).get("folders", ()))


def _save(made: Iterable[str]) -> None:
    folders.write_json(_record(), {"version": 1, "folders": sorted(filter(os.path.isdir, made))})


def _above(plan: Plan) -> set[str]:
    """Every folder that a changed file lies in, at any depth."""
    return {str(parent) for path in plan.paths for parent in Path(os.path.realpath(path)).parents}


def record(plan: Plan) -> None:
    """Note the folders that this plan will make, once it is committed."""
    new = {folder for folder in _above(plan) if not os.path.lexists(folder)}
    if new:
        plan.on_commit.append(lambda: _save(_recorded() | new))


def remove(plan: Plan) -> None:
    """Remove those of our folders that this plan leaves empty, once it is committed."""

    def clear() -> None:
        remove_empty(sorted(_recorded() & _above(plan)))
        _save(_recorded())

    plan.on_commit.append(clear)
