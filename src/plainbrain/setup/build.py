"""The build: settings, migration, files, instructions and hooks as one change, so it is whole or absent."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.settings import set_option
from plainbrain.core import config
from plainbrain.core.paths import tilde
from plainbrain.errors import NeedsUser
from plainbrain.hosts import HOSTS, for_host, instructions, wiring
from plainbrain.setup import examples, migrate, profile, recipe
from plainbrain.setup.answers import (
    as_settings,
    brain_for,
    check,
    complete,
    current,
    of_settings,
    personal_remote,
    resolve,
)
from plainbrain.setup.questions import QUESTIONS, Answers
from plainbrain.setup.survey import BUILD_PLAN, needs, wired_hosts
from plainbrain.text.phrasing import plural


def build(plan: Plan, answers: Answers, dir: str | None = None, convert: bool = False) -> Receipt:
    """`answers` are complete. `dir` is the brain, where the hooks have to be told it.

    `convert` brings every note into the format even if the setting is unchanged: `brain config` moves none.
    """
    context, old = plan.context, config.load()
    brain, settings, missing = brain_for(context, answers), as_settings(answers), needs(context, answers)
    checked = _migrate(plan, old, settings, brain, convert)
    apply_settings(plan, settings)
    if answers["url"] != personal_remote(old)[1]:
        _change_backend(plan, old, answers, any(need.blocks_backend and not need.met for need in missing))
    wired = wired_hosts(plan)
    answers = answers | {"hosts": [host for host in HOSTS if host in (*answers["hosts"], *wired)]}
    profile.write(plan, brain, answers)
    profile.write_prime(plan, brain, settings)
    profile.generate(plan, os.path.join(brain, BUILD_PLAN), recipe.build_plan(answers, brain, missing, dir))
    examples.write(plan, brain, answers)
    for host in answers["hosts"]:
        for_host(wiring.target(plan, host)).install(plan, dir)
        instructions.place_block(plan, for_host(host).instructions_file(), recipe.instructions(answers, brain))
    changed = ", ".join(f"{key} {str(value).lower()}" for key, value in settings.items() if value != old[key])
    plan.summary = f"Set up memory: {changed}" if changed else "Set up memory"
    reason = f"Read back {plural(checked, 'note')} in the new form, and found no difference." if checked else ""
    return Receipt(action="updated" if plan.paths else "unchanged", destination="brain", path=brain, reason=reason)


def set_up(plan: Plan, changes: Answers, dir: str | None = None, convert: bool = False) -> Receipt:
    """`build`, from the present design with these changes. Proposals in the inbox name this planner."""
    return build(plan, complete(plan.context, current(plan.context, hosts=[]), changes), dir, convert)


def apply_settings(plan: Plan, settings: Mapping[str, Any]) -> None:
    """Write those that differ. One that is back at its default leaves the file, and so follows that default."""
    old = config.load()
    for key, value in settings.items():
        if value != old[key]:
            set_option(plan, key, None if value == config.OPTIONS[key].default else value)


def set_combined(plan: Plan, key: str, value: object) -> Receipt:
    """`brain config set` for an answer that stands for several settings. None is its default."""
    value = QUESTIONS[key].default if value is None else check(plan.context, key, value)
    settings = as_settings(resolve(of_settings(old := config.load()), {key: value}))
    if plan.by != "user" and settings["promotion"] != old["promotion"]:
        raise NeedsUser("Only the user can change 'promotion'. Ask them to run this in a terminal of their own.")
    apply_settings(plan, settings)
    plan.summary = f"Set {key} to {(', '.join(value) or 'none') if isinstance(value, list) else value}"
    return Receipt(action="updated", path=config.config_path(), reason=plan.summary)


def _migrate(plan: Plan, old: Mapping[str, Any], new: Mapping[str, Any], brain: str, convert: bool) -> int:
    """Convert and move the notes as the new settings ask, and return how many were read back."""
    context, checked = plan.context, 0
    format, structure = (new[key] if new[key] != old[key] else "" for key in ("format", "structure"))
    if convert or format or structure:
        checked = migrate.convert(plan, new["format"] if convert else format, structure)
    if brain != context.brain:
        migrate.move(plan, brain)
        apply_settings(plan, {"dir": tilde(brain)})
    return checked if plan.paths else 0


def _change_backend(plan: Plan, old: Mapping[str, Any], answers: Answers, blocked: bool) -> None:
    name = personal_remote(old)[0]
    if blocked:
        plan.warnings.append(f"The backend waits for its client. Then run: {recipe.add_backend_command(answers)}")
    else:
        # Under the old one's name it stays the first remote, which is the one that counts as the backend.
        name = name or next(free for free in ("home", "own", "backend") if free not in old["remotes"])
        set_option(plan, f"remotes.{name}", answers["url"] or None)
        apply_settings(plan, {"auto_sync": bool(answers["url"]) or (old["auto_sync"] and len(old["remotes"]) > 1)})
