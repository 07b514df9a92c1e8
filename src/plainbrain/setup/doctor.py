"""Checking an installation. Each finding that is not fine says what to do."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec

from plainbrain.brain import Brain
from plainbrain.changes.plan import Plan
from plainbrain.core import caller, claude_folders, config, extras
from plainbrain.core.record import Record
from plainbrain.core.state import faults
from plainbrain.core.times import DAY, local_time
from plainbrain.errors import BrainError, ModelUnavailable
from plainbrain.guards import checking
from plainbrain.hosts import HOSTS, for_host, wiring
from plainbrain.text.phrasing import plural

FAULT_DAYS = 7


class Finding(Record):
    check: str
    level: str  # ok, warning or error; in the review of a set-up, also off
    message: str


Lines = Iterator[tuple[str, str]]


def examine(dir: str | None = None) -> list[Finding]:
    try:
        brain = Brain(dir)
    except BrainError as error:
        return [Finding(check="settings", level="error", message=str(error))]
    findings: list[Finding] = []
    with brain:
        for name, check in CHECKS.items():
            try:
                findings += (Finding(check=name, level=level, message=message) for level, message in check(brain))
            except (BrainError, OSError) as error:
                findings.append(Finding(check=name, level="error", message=str(error)))
    return findings


def _settings(brain: Brain) -> Lines:
    slips = [*config.slips(), *checking.slips()]
    for slip in slips:
        yield "error", slip
    if not slips:
        yield "ok", config.config_path() if os.path.exists(config.config_path()) else "the defaults"
    if caller.agent_sign():
        yield "ok", f"{caller.agent_sign()} is set, so commands in this shell have an agent's rights"
    if config.switched_off(*brain.context.repo_ids or [brain.context.cwd]):
        yield "warning", "Hooks are switched off here. Run `brain on`, and unset BRAIN_OFF."
    for topic in brain.context.settings["owner_docs"].keys() - brain.context.owner_docs().keys():
        yield "warning", f"The owner document for '{topic}' is not in this repo or the workspace."


def _files(brain: Brain) -> Lines:
    folder = brain.context.brain
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not os.access(folder, os.W_OK):
        yield "error", f"{folder} is not writable. Fix its permissions, or choose another with `brain config set dir`."
    status = brain.status()
    yield "ok", f"{plural(status['active'], 'memory', 'memories')} in reach; the brain is {brain.context.brain}"
    for problem in status["unreadable"]:
        yield "warning", f"{problem.path} {problem.message}"
    if brain.writer.journal.unfinished():
        yield "warning", "A change was interrupted. The next write will roll it back."


def _repo(brain: Brain) -> Lines:
    context = brain.context
    if not context.repo:
        return
    earlier = [id for id in context.repo_ids[1:] if id != context.repo.main]
    if earlier:
        yield "ok", f"{context.repo.id}, which keeps the memory and settings of {', '.join(earlier)}"
    if not claude_folders.name_of(context.host_memory or ""):
        return
    for path in dict.fromkeys(context.identity.rivals):
        other = "an earlier repo at this path" if path == context.repo.main else path
        message = (
            f"Claude Code gives this repo and {other} one memory folder, and loads its MEMORY.md in both. "
            f"Plainbrain saves to {context.project_dir()} instead. To part them in Claude Code too, "
            "set `autoMemoryDirectory` in .claude/settings.local.json."
        )
        yield "warning", message


def _libraries(brain: Brain) -> Lines:
    """The compiled libraries that some systems have no build of. The encoder's are named by its own check."""
    if not find_spec("kingfisher_sdk"):
        cost = "Plainbrain's own patterns still take out secrets, but know the tokens of fewer providers."
        yield "warning", f"The secret scanner, kingfisher-secret-scanner, is not installed. {cost}"
    if not find_spec("ast_grep_py"):
        cost = "`brain stubs` does not run, and a ledger's rule against stubs stops no edit."
        yield "warning", f"ast-grep is not installed, so {cost} {extras.advice('stubs')} (this may need Rust)"


def _encoder(brain: Brain) -> Lines:
    from plainbrain.search import encoder

    settings = brain.context.settings
    if settings["retrieval"] == "keyword":
        yield "ok", "not used, as `retrieval` is keyword"
        return
    try:
        encoder.load(settings["model"])
    except ModelUnavailable as error:
        if settings["retrieval"] == "semantic":
            yield "error", f"Recall does not work, as `retrieval` is semantic. {error}"
        else:
            yield "warning", f"Recall goes by keyword only. {error}"
        return
    yield "ok", settings["model"]
    if pending := brain.search.pending():
        catch_up = "They are encoded in the background after a session's turn, or at once by `brain index`."
        yield "warning", f"Only keywords find {plural(pending, 'memory', 'memories')} so far. {catch_up}"


def _host(brain: Brain, host: str) -> Lines:
    module, plan = for_host(host), Plan(brain.context, brain.search)
    program, target = wiring.hook_program(plan, host), wiring.target(plan, host)
    if program and not os.access(program, os.X_OK):
        yield "error", f"{module.TITLE} runs {program}, which is gone. Run `brain install {target}` again."
    elif program:
        yield "ok", f"{module.TITLE} is wired"
        yield from (("warning", obstacle) for obstacle in module.obstacles(plan))
    elif module.is_present():
        yield "warning", f"{module.TITLE} is here but not wired. Run `brain install {target}`."


def _hosts(brain: Brain) -> Lines:
    lines: list[tuple[str, str]] = []
    for host in HOSTS:
        try:
            lines += _host(brain, host)
        except BrainError as error:  # one host's broken settings must not hide the others
            lines.append(("error", str(error)))
    yield from lines or [("warning", f"No agent is wired. Run `brain install HOST` with one of: {', '.join(HOSTS)}.")]


def _remotes(brain: Brain) -> Lines:
    for remote in brain.remotes.state():
        if remote.error:
            yield "warning", f"The last sync with {remote.name} failed: {remote.error}"
        else:
            yield "ok", f"{remote.name}, last synced {local_time(remote.last_sync) if remote.last_sync else 'never'}"
        if remote.skipped:
            count = plural(len(remote.skipped), "file")
            yield "warning", f"The last sync with {remote.name} left out {count}. Run `brain remote list` to see why."


def _faults(brain: Brain) -> Lines:
    recent = Counter((fault["where"], fault["error"]) for fault in faults.since(time.time() - FAULT_DAYS * DAY))
    for (where, error), count in recent.most_common(5):
        yield "warning", f"{where} failed {plural(count, 'time')}: {error} (see {faults.path()})"
    if not recent:
        yield "ok", f"no failure in the last {FAULT_DAYS} days"


CHECKS = {
    "settings": _settings,
    "files": _files,
    "repo": _repo,
    "encoder": _encoder,
    "libraries": _libraries,
    "agents": _hosts,
    "hooks": _faults,
    "sync": _remotes,
}
