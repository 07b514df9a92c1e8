"""The folders that installing made. Uninstalling removes those once they are empty, and never one of the user's."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from plainbrain.changes.commit import remove_empty
from plainbrain.changes.plan import Plan
from plainbrain.core import folders


def _record() -> str:
    return os.path.join(folders.state_dir(), "installs", "folders.json")


def _recorded() -> set[str]:
    return set(folders.read_json(_record()).get("folders", ()))


def _save(made: Iterable[str]) -> None:
    folders.write_json(_record(), {"version": 1, "folders": sorted(filter(os.path.isdir, made))})


def _above(plan: Plan) -> set[str]:
    """Every folder that a changed file lies in, at any depth."""
    return {str(parent) for path in plan.paths for parent in Path(os.path.realpath(path)).parents}


def record(plan: Plan) -> None:
    if new := {folder for folder in _above(plan) if not os.path.lexists(folder)}:
        plan.on_commit.append(lambda: _save(_recorded() | new))


def remove(plan: Plan) -> None:
    def clear() -> None:
        remove_empty(sorted(_recorded() & _above(plan)))
        _save(_recorded())

    plan.on_commit.append(clear)
