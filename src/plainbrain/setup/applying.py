"""Carrying out a design: a user's is built, and an agent's waits in the inbox."""

from __future__ import annotations

import json

from plainbrain.brain import Brain
from plainbrain.changes.plan import Plan, Request
from plainbrain.changes.receipt import Receipt
from plainbrain.core import config
from plainbrain.errors import BrainError
from plainbrain.setup import profile
from plainbrain.setup.answers import current, personal_remote
from plainbrain.setup.build import build, set_up
from plainbrain.setup.questions import Answers
from plainbrain.setup.survey import wired_hosts


def apply(
    brain: Brain, answers: Answers, dir: str | None, convert: bool, dry_run: bool = False, approved: str | None = None
) -> Receipt:
    """The arguments are those of `build`, and `approved` is the digest of the dry run that the user agreed to."""
    if brain.writer.author.kind != "user":
        return _propose(brain, answers, dir, convert, dry_run)
    name, url = personal_remote(config.load())
    if url and url != answers["url"] and not dry_run:
        before = profile.read(brain.context.brain)
        _drain_backend(brain, name)
        # What another machine changed in identity.md or context.md stands, unless it was answered anew here.
        synced = profile.read(brain.context.brain)
        answers = answers | {key: text for key, text in synced.items() if answers[key] == before[key]}
        approved = None  # the sync has brought files that no preview could have shown
    args = {"answers": answers, "dir": dir, "convert": convert}
    return brain.writer.run(build, args, dry_run=dry_run, approved=approved)


def _drain_backend(brain: Brain, name: str) -> None:
    """Before a backend is left: fetch what only it holds."""
    (report,) = brain.remotes.sync(name)
    if report.error:
        advice = f"To leave it without its latest changes, run `brain remote remove {name}` first."
        raise BrainError(f"{report.error} The backend was not changed. {advice}")


def _propose(brain: Brain, answers: Answers, dir: str | None, convert: bool, dry_run: bool) -> Receipt:
    """Only the answers that differ are kept, so that accepting it later takes back nothing that was set meanwhile."""
    now = current(brain.context, wired_hosts(Plan(brain.context, brain.search)))
    changes = {key: value for key, value in answers.items() if value != now[key] and key not in ("backend", "url")}
    args = {"changes": changes, "dir": dir, "convert": convert}
    trial = brain.writer.run(set_up, args, dry_run=True, vouched=True).replace(dry_run=dry_run)
    if answers["url"] != now["url"]:
        trial.warnings += ("Only the user can change the backend. Ask them to run `brain setup` in a terminal.",)
    if not trial.paths:
        return trial
    summary = f"Set up memory: {', '.join(changes)}" if changes else "Set up memory"
    request = Request(set_up.__name__, args, summary, key=json.dumps(args, sort_keys=True))
    if not (proposals := brain.writer.propose(request, dry_run)):
        return Receipt(action="discarded", reason="The user has rejected this design before.", dry_run=dry_run)
    reason = "Set-up changes what every session loads, so it waits for the user in `brain inbox`."
    return trial.replace(action="proposed", reason=reason, proposals=proposals)
