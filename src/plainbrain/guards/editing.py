"""Adding and removing guards, and finding the command that a rule forbids."""

from __future__ import annotations

import json
import re
from typing import Any

from plainbrain.changes.claim import read_claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core import folders
from plainbrain.core.events import Event, Reply
from plainbrain.core.scrub import scrub
from plainbrain.errors import BadInput, ConfigError, NotFound
from plainbrain.guards import checking, reading
from plainbrain.guards.guard import ACTIONS, VERSION, Guard, pattern_error
from plainbrain.text.phrasing import one_line, shorten

RULE_CHARS = 1_000
PATTERN_CHARS = 300
PROGRAMS = (
    "npm|npx|yarn|pnpm|bun|pip3?|pipenv|poetry|conda|uv|git|gh|docker|docker-compose|kubectl|helm|terraform|cargo|"
    "brew|apt|apt-get|sudo|rm|curl|wget|pkill|killall|chmod|prisma|alembic|gradle|mvn|aws|gcloud|psql"
)
# Ordinary words too, so they name a command only as code.
PROGRAMS_AS_CODE = "make|go|python3?|node|sed|kill|pytest|black|rails|rake|dd|ssh|rsync"
SUBCOMMANDS = (
    "install|uninstall|add|ci|update|upgrade|publish|push|pull|commit|checkout|reset|rebase|merge|stash|clean|apply|"
    "delete|destroy|prune|migrate|build|test"
)
FORBIDS = re.compile(
    r"(?i:\b(?:never|not|no|don['’]t|avoid|stop|instead of|rather than) (?:ever )?"
    r"(?:(?:run|running|use|using|call|calling|do) )?)"
    rf"(?:`(?P<code>(?:{PROGRAMS}|{PROGRAMS_AS_CODE})(?: [^`]{{1,100}})?)`"
    rf"|(?P<prose>(?:{PROGRAMS})(?: (?:{SUBCOMMANDS})\b)?(?: --?[a-zA-Z][\w-]{{0,30}}){{0,4}})"
    r"(?=[,;:!)]|\.(?!\w)|$| (?:here|in|on|for|to|without|unless|when|again|directly|at|or|and|because|[-(])(?!\w)))"
)


def forbidden_command(rule: str) -> str:
    """The pattern for what the rule says not to run, as in "Use pnpm, never `npm install`"; else nothing."""
    found = FORBIDS.search(rule)
    if not found:
        return ""
    without_placeholders = re.sub(r"<[^<>]*>|\.\.\.|…", "", found["code"] or found["prose"])
    pattern = one_line(without_placeholders)
    if pattern_error(pattern):
        return ""
    return pattern


def _stored(plan: Plan) -> list[Guard]:
    """The guards in the file. A slip is an error here, since writing the file again would lose what cannot be read."""
    path = checking.location()
    document = plan.open(path, private=True)
    if document.blank:
        return []
    found, slips = reading.read(document.text.encode(), [])
    if slips:
        raise ConfigError(f"The guards cannot be changed until their file is mended. {path}{slips[0]}")
    return found


def guards_here(plan: Plan) -> list[Guard]:
    return checking.in_force(plan.context, checking.load())


def _store(plan: Plan, guards: list[Guard]) -> None:
    """Write one guard to a line, so that each can be undone apart from the others."""
    lines = [f'{{"version": {VERSION}, "guards": [']
    separator = " "
    for guard in guards:
        lines.append(f"{separator} {json.dumps(vars(guard), ensure_ascii=False)}")
        separator = ","
    lines.append("]}\n")
    plan.open(checking.location()).set_text("\n".join(lines))


def _position_of_twin(plan: Plan, guards: list[Guard], new: Guard) -> int | None:
    """Where the guard stands that has the same pattern and repo, under any origin that the repo has had."""
    repos: tuple[str, ...] = (new.repo,)
    if new.repo in plan.context.repo_keys:
        repos = plan.context.repo_keys
    for position, guard in enumerate(guards):
        if guard.command == new.command and guard.path == new.path and guard.repo in repos:
            return position
    return None


def add_guard(plan: Plan, guard: dict[str, Any]) -> Receipt:
    new = Guard.from_stored(guard)
    guards = _stored(plan)
    position = _position_of_twin(plan, guards, new)
    if position is None:
        new.id = folders.fingerprint(f"{new.repo}\n{new.command}\n{new.path}")[:6]
        new.created = plan.context.today()
        guards.append(new)
        action = "created"
    else:
        twin = guards[position]
        new = new.replace(id=twin.id, repo=twin.repo, created=twin.created)
        guards[position] = new
        action = "unchanged" if new == twin else "updated"
    plan.summary = f"Guard ({new.action}) {new.command or new.path}: {shorten(new.rule, 100)}"
    if action != "unchanged":
        _store(plan, guards)
    return Receipt(action=action, id=new.id, name=new.command or new.path, text=new.rule, path=checking.location())


def remove_guard(plan: Plan, id: str) -> Receipt:
    old = _stored(plan)
    found = [guard for guard in old if guard.id == id]
    found = found or [guard for guard in guards_here(plan) if id and id in (guard.command, guard.path)]
    if len(found) != 1:
        raise NotFound(f"No single guard has the id or pattern '{shorten(id, 80)}'. See `brain guard list`.")
    (gone,) = found
    _store(plan, [guard for guard in old if guard != gone])
    plan.summary = f"Remove the guard on {gone.command or gone.path}"
    return Receipt(action="withdrawn", id=gone.id, name=gone.command or gone.path, path=checking.location())


class Guards:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._context = writer.context

    def add(
        self,
        rule: str,
        *,
        command: str = "",
        path: str = "",
        action: str = "ask",
        reads: bool = False,
        everywhere: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Guard a command, or a path against changes and with `reads` against reading. Outside a repo it is global."""
        command = one_line(command)
        path = path.strip()
        pattern = command or path
        if bool(command) == bool(path) or (reads and command):
            raise BadInput("Give either a command, as in --command 'npm install', or a path, as in --path '*.lock'.")
        if action not in ACTIONS:
            raise BadInput(f"A guard can ask or deny, not '{action}'. It never grants a permission.")
        if not rule.strip() or len(rule) > RULE_CHARS or len(pattern) > PATTERN_CHARS:
            raise BadInput(f"A guard takes a rule of 1 to {RULE_CHARS:,} characters and a pattern of {PATTERN_CHARS}.")
        if not pattern.isprintable() or scrub(pattern, identifiers=False).text != pattern:
            raise BadInput("The pattern holds a secret or a control character. Put `*` in its place.")
        error = pattern_error(command)
        if error:
            raise BadInput(error)
        claim = read_claim(self._context, rule, {})
        repo = "" if everywhere else self._context.repo_key
        guard = Guard(rule=one_line(claim.text), action=action, repo=repo)
        if command:
            guard.command = command
        else:
            guard = guard.replace(path=path, reads=reads)
        done = self._writer.run(add_guard, {"guard": vars(guard)}, dry_run=dry_run)
        checking.load()  # so that it is among the last good guards
        return done.with_removals(claim)

    def remove(self, id: str, dry_run: bool = False) -> Receipt:
        """Remove the guard that has this id or pattern."""
        self._writer.author.must_be_user("remove a guard")
        done = self._writer.run(remove_guard, {"id": id}, dry_run=dry_run)
        checking.load()  # so that a later slip does not bring it back
        return done

    def check(self, command: str) -> Reply | None:
        """What the hook would answer to this shell command. Nothing is run."""
        event = Event(kind="before_tool", host="", session="", cwd=self._context.cwd, tool="shell", command=command)
        return checking.check(checking.site_of(self._context), event)

    def list(self, all_repos: bool = False) -> list[Guard]:
        guards = checking.load()
        if all_repos:
            return guards
        return checking.in_force(self._context, guards)
