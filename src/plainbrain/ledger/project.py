"""`brain.project`: the repo's ledger, and the global overlay."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from plainbrain import ledger_folders, stubs
from plainbrain.errors import BadInput, NotFound
from plainbrain.formats import ledger_grammar as grammar
from plainbrain.formats.ledger_grammar import GLOBAL, KINDS, Entry, Kind
from plainbrain.formats.ledger_text import Fields
from plainbrain.ledger import collisions, rollover, scaffold, stub_rule
from plainbrain.ledger.review import Audit, Finding, shown
from plainbrain.record import Record
from plainbrain.stubs import Split
from plainbrain.writing import ledger, match
from plainbrain.writing.claim import Claim, read_claim
from plainbrain.writing.ledger_book import Book, checked_id
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

ENTRY_KINDS = ("decision", "convention", "backlog", "gotcha", "question")


class Item(Record):
    id: str
    title: str
    status: str


class Onboarding(Record):
    """What somebody new to the repo, or back after a while, should know first."""

    goal: str
    decisions: tuple[Item, ...]  # the latest three in force
    backlog: tuple[Item, ...]  # up to five that are open
    sessions: tuple[Item, ...]  # the latest three
    conventions: tuple[Item, ...]
    ripe: tuple[Item, ...]
    questions: tuple[Item, ...]  # those that are open, the latest first


class Project:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._places = writer, writer.places

    def init(
        self,
        *,
        goal: str = "",
        non_goals: str = "",
        quality_bar: str = "",
        user: str = "",
        pointer: bool = True,
        overlay: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Set up the ledger, or the `overlay`, keeping any file that is there. `pointer` tells AGENTS.md of it."""
        answers = {"goal": goal, "non_goals": non_goals, "quality_bar": quality_bar, "user": user}
        if not overlay:
            return self._writer.run(scaffold.init, {**answers, "pointer": pointer}, dry_run=dry_run)
        if any(answers.values()):
            raise BadInput("The overlay has no charter to fill in. Leave out the goal and the other answers.")
        return self._writer.run(scaffold.init_overlay, {}, dry_run=dry_run)

    def add(
        self,
        kind: str,
        text: str,
        *,
        title: str = "",
        fields: Fields | None = None,
        supersedes: str = "",
        resolves: str = "",
        overlay: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Add an entry of one of ENTRY_KINDS. `fields` go by label, or by a label's start; a list becomes bullets."""
        overlay = overlay or supersedes.strip().upper().startswith(("GC-", "GD-"))
        kinds = {k.name: k for k in KINDS.values() if (k.prefix in GLOBAL) == overlay and k.name in ENTRY_KINDS}
        if kind not in kinds:
            raise BadInput(f"The {'overlay' if overlay else 'ledger'} takes one of: {', '.join(kinds)}.")
        claim = read_claim(self._places, text, {"description": title, "supersedes": supersedes, "resolves": resolves})
        if not claim.text:
            raise BadInput("Nothing is left once the private text is taken out.")
        claims, further = [claim], dict[str, str | list[str]]()
        for name, value in (fields or {}).items():
            items = [value] if isinstance(value, str) else value
            claims += (read := [read_claim(self._places, item, {}) for item in items if item.strip()])
            texts = [each.text for each in read]
            further[_label(kinds[kind], name)] = "".join(texts) if isinstance(value, str) else texts
        claim.session = self._writer.author.session
        args = {"prefix": kinds[kind].prefix, "claim": claim.as_dict(), "fields": further}
        return self._writer.run(_add, args, dry_run=dry_run).replace(
            rotate=tuple(dict.fromkeys(name for each in claims for name in each.rotate)),
            removed=tuple(dict.fromkeys(name for each in claims for name in each.removed)),
        )

    def set_status(self, name: str, status: str, reason: str = "", dry_run: bool = False, *, by: str = "") -> Receipt:
        """Change the status line of an entry, by its id, or of a module card, by its name.

        An entry is `superseded`, and a question `resolved`, `by` the id of another entry.
        """
        status = status.strip().lower()
        if by:
            return self._writer.run(_link, {"id": checked_id(name), "status": status, "by": by}, dry_run=dry_run)
        if not re.fullmatch(grammar.ID, name.strip()):
            return self._writer.run(scaffold.set_card_status, {"name": name, "status": status}, dry_run=dry_run)
        args = {"id": checked_id(name), "status": status, "reason": reason, "session": self._writer.author.session}
        return self._writer.run(_set_status, args, dry_run=dry_run)

    def card(
        self, name: str, source: str | os.PathLike[str], purpose: str = "", owner: str = "", dry_run: bool = False
    ) -> Receipt:
        """Start a module's card, and list it in the index."""
        args = {"name": name, "source": os.fspath(source), "purpose": purpose, "owner": owner}
        return self._writer.run(scaffold.add_card, args, dry_run=dry_run)

    def verify(self, *names: str, dry_run: bool = False) -> Receipt:
        """Record that these files or cards were checked against the code today."""
        return self._writer.run(scaffold.verify, {"names": list(names)}, dry_run=dry_run)

    def rollover(self, log: str = "", before: str = "", dry_run: bool = False) -> Receipt:
        """Archive what is over the caps, or what one log has `before` an id or date. `also` lists the archives."""
        return self._writer.run(rollover.rollover, {"log": log, "before": before}, dry_run=dry_run)

    def renumber(self, dry_run: bool = False) -> Receipt:
        """After a git merge, keep both sides' entries and give each an id of its own. `also` lists the changes."""
        return self._writer.run(collisions.renumber, {}, dry_run=dry_run)

    def _audit(self) -> Audit:
        if not (folder := ledger_folders.project(self._places)):
            raise NotFound("There is no ledger here. Set one up with `brain project init`.")
        self._writer.library.refresh()
        return Audit(Book(Plan(self._places, self._writer.library), folder))

    def review(self) -> list[Finding]:
        """Checks A-0 to A-8, and candidates for the overlay. Writes nothing."""
        return self._audit().findings()

    def onboard(self) -> Onboarding:
        audit = self._audit()
        if audit.unreadable:
            raise audit.unreadable[0]
        charter = audit.plan.memories_in(audit.pages.path("charter.md"))
        ripe = audit.ripe()
        decisions, backlog, rules = ([e for e in audit.of(prefix) if e.active] for prefix in ("DEC", "BL", "C"))
        return Onboarding(
            goal=next((shown(memory.body, 300) for memory in charter if memory.key == "charter-goal"), ""),
            decisions=_items(decisions[::-1][:3]),
            backlog=_items([entry for entry in backlog[::-1] if entry.id not in ripe][:5]),
            sessions=_items(audit.of("S")[::-1][:3]),
            conventions=_items(rules),
            ripe=_items([entry for entry in audit.entries if entry.id in ripe]),
            questions=_items([entry for entry in audit.of("Q")[::-1] if entry.active]),
        )

    def stubs(self, paths: Sequence[str] = (), *, staged: bool = False, base: str | None = None) -> Split:
        """Every stub in `paths`, else those that the change brings in, split by the ledger's allowlist if any."""
        if paths and (staged or base):
            raise BadInput("Check either paths or a change: --staged and --base take no paths.")
        places = self._places
        named = [os.path.join(places.cwd, path) for path in paths]
        found = stubs.in_paths(named) if named else stubs.in_diff(places.cwd, staged, base)
        folder = ledger_folders.project(places)
        return stub_rule.split(found, places.repo.root, folder) if places.repo and folder else Split([], found)


def _items(entries: Sequence[Entry]) -> tuple[Item, ...]:
    return tuple(Item(id=entry.id, title=shown(entry.title, 100), status=entry.word) for entry in entries)


def free_labels(kind: Kind) -> list[str]:
    """The fields that a caller may fill. Dates, status and links between entries are ours to write."""
    ours = (kind.main, kind.date, kind.session, "Status", "Supersedes", "Resolves")
    return [*(label for label in kind.labels if label not in ours), "Evidence"]


def _label(kind: Kind, name: str) -> str:
    wanted = grammar.key(name.replace("-", " "))
    found = [label for label in free_labels(kind) if wanted and label.lower().startswith(wanted)]
    if len(found) != 1:
        raise BadInput(f"'{name}' does not name one field of a {kind.name}. Use: {', '.join(free_labels(kind))}.")
    return found[0]


def _receipt(plan: Plan, entry: Entry, action: str, reason: str = "") -> Receipt:
    id = next(memory.id for memory in plan.memories_in(entry.path) if memory.line == entry.start + 1)
    write = ledger.write_of(plan, entry)
    return Receipt(action=action, reason=reason, name=entry.id, id=id, **write.as_dict())


def _add(plan: Plan, prefix: str, claim: dict[str, Any], fields: Mapping[str, Any]) -> Receipt:
    fact, kind = Claim(**claim), KINDS[prefix]
    for entry in () if fact.supersedes or fact.resolves else ledger.book(plan, prefix in GLOBAL).entries(prefix):
        if entry.active and match.same_fact(entry.statement, fact.text):
            reason = f"{entry.id} says this already. To add to it, pass --supersedes {entry.id}."
            return _receipt(plan, entry, "unchanged", reason)
    entry = ledger.add(plan, kind, fact, fields)
    plan.summary = f"Add {entry.id}: {entry.title}"
    return _receipt(plan, entry, "superseded" if fact.supersedes else "created")


def _closing(kind: Kind) -> str:
    return "resolved" if kind.prefix == "Q" else "superseded"


def _link(plan: Plan, id: str, status: str, by: str) -> Receipt:
    kind = KINDS[id.partition("-")[0]]
    if kind.prefix == "S":
        raise BadInput(f"{id} is a session. To change its goal, use `brain session pivot`.")
    if status != _closing(kind):
        raise BadInput(f"With --by, the status of a {kind.name} entry is {_closing(kind)}.")
    plan.summary = f"Mark {id} as {status} by {checked_id(by)}"
    return _receipt(plan, ledger.link(ledger.book(plan, kind.prefix in GLOBAL), id, by), "updated")


def _set_status(plan: Plan, id: str, status: str, reason: str, session: str) -> Receipt:
    pages = ledger.book(plan, id.partition("-")[0] in GLOBAL)
    entry, plan.summary = pages.find(id), f"Mark {id} as {status}"
    kind = entry.kind
    if kind.prefix == "S":
        label = {"abandoned": "Abandoned because", "paused": "Open threads"}.get(status, "Summary")
        if status not in (endings := ("achieved", "paused", "abandoned")) or (status != "achieved" and not reason):
            raise BadInput(f"A session ends as {', '.join(endings)}; the last two need --reason.")
        ledger.close_session(plan, id, status, {label: [reason] if status == "paused" else reason})
        return _receipt(plan, pages.find(id), "updated", status)
    if status not in kind.statuses:
        other = "--resolves" if kind.prefix == "Q" else "--supersedes"
        raise BadInput(
            f"The status of a {kind.name} entry is one of: {', '.join(kind.statuses)}. "
            f"It is {_closing(kind)} with --by and the id of the entry that does so, or by `brain project add` "
            f"with {other} {id}."
        )
    if entry.status == "superseded":
        raise BadInput(f"{id} is superseded, and stays so. Add an entry that supersedes its successor.")
    if status in ("obsolete", "abandoned", "withdrawn") and not reason.strip():
        raise BadInput(f"Say why, as in: brain project set-status {id} {status} --reason 'fixed upstream'")
    if entry.word == status and not reason:
        return _receipt(plan, entry, "unchanged", f"{id} is {status} already.")
    by = ledger.ledger_session(plan.places, session) if status in ("in-progress", "done") else ""
    remark = ", ".join(filter(None, (by, reason.strip())))
    return _receipt(plan, pages.set_field(entry, "Status", f"{status} ({remark})" if remark else status), "updated")
