"""`brain.project`: the repo's ledger, and the global overlay."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from plainbrain.changes.claim import read_claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.errors import BadInput, NotFound
from plainbrain.formats.ledger import grammar
from plainbrain.formats.ledger.grammar import GLOBAL, KINDS, Kind
from plainbrain.formats.ledger.rendering import Fields
from plainbrain.ledger import cards, collisions, entries, locations, overview, rollover, scaffold, stub_rule
from plainbrain.ledger.files import LedgerFiles, checked_id
from plainbrain.ledger.review import Audit, Finding
from plainbrain.ledger.stubs.allowlist import Split
from plainbrain.ledger.stubs.changes import in_diff
from plainbrain.ledger.stubs.source import in_paths

ENTRY_KINDS = ("decision", "convention", "backlog", "gotcha", "question")


class Project:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._context = writer.context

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
        overrides: str = "",
        overlay: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Add an entry of one of ENTRY_KINDS. `fields` go by label, or by a label's start; a list becomes bullets.

        A convention or decision of the repo may name the global one that it `overrides`.
        """
        overlay = overlay or supersedes.strip().upper().startswith(("GC-", "GD-"))
        entry_kind = _kind_named(kind, overlay)
        claim = read_claim(self._context, text, {"description": title, "supersedes": supersedes, "resolves": resolves})
        if not claim.text:
            raise BadInput("Nothing is left once the private text is taken out.")
        claims = [claim]
        further: dict[str, str | list[str]] = {}
        for name, value in (fields or {}).items():
            items = [value] if isinstance(value, str) else value
            read = [read_claim(self._context, item, {}) for item in items if item.strip()]
            claims += read
            texts = [each.text for each in read]
            further[_label(entry_kind, name)] = "".join(texts) if isinstance(value, str) else texts
        if overrides:
            further["Overrides"] = checked_id(overrides)
        claim.session = self._writer.author.session
        args = {"prefix": entry_kind.prefix, "claim": claim.as_dict(), "fields": further}
        return self._writer.run(entries.add, args, dry_run=dry_run).with_removals(*claims)

    def set_status(self, name: str, status: str, reason: str = "", dry_run: bool = False, *, by: str = "") -> Receipt:
        """Change the status line of an entry, by its id, or of a module card, by its name.

        An entry is `superseded`, and a question `resolved`, `by` the id of another entry.
        """
        status = status.strip().lower()
        if by:
            return self._writer.run(entries.link, {"id": checked_id(name), "status": status, "by": by}, dry_run=dry_run)
        if not re.fullmatch(grammar.ID, name.strip()):
            return self._writer.run(cards.set_card_status, {"name": name, "status": status}, dry_run=dry_run)
        args = {"id": checked_id(name), "status": status, "reason": reason, "session": self._writer.author.session}
        return self._writer.run(entries.set_status, args, dry_run=dry_run)

    def card(
        self, name: str, source: str | os.PathLike[str], purpose: str = "", owner: str = "", dry_run: bool = False
    ) -> Receipt:
        """Start a module's card, and list it in the index."""
        args = {"name": name, "source": os.fspath(source), "purpose": purpose, "owner": owner}
        return self._writer.run(cards.add_card, args, dry_run=dry_run)

    def verify(self, *names: str, dry_run: bool = False) -> Receipt:
        """Record that these files or cards were checked against the code today."""
        return self._writer.run(cards.verify, {"names": list(names)}, dry_run=dry_run)

    def rollover(self, log: str = "", before: str = "", dry_run: bool = False, commit: bool = False) -> Receipt:
        """Archive what is over the caps, or what one log has `before` an id or date. `also` lists the archives."""
        done = self._writer.run(rollover.rollover, {"log": log, "before": before}, dry_run=dry_run)
        if commit and done.paths:
            return rollover.committed(done, self._context.cwd)
        return done

    def renumber(self, dry_run: bool = False) -> Receipt:
        """After a git merge, keep both sides' entries and give each an id of its own. `also` lists the changes."""
        return self._writer.run(collisions.renumber, {}, dry_run=dry_run)

    def _audit(self) -> Audit:
        folder = locations.project(self._context)
        if not folder:
            raise NotFound("There is no ledger here. Set one up with `brain project init`.")
        return Audit(LedgerFiles(Plan(self._context, self._writer.search), folder))

    def review(self) -> list[Finding]:
        """Checks A-0 to A-8, and candidates for the overlay. Writes nothing."""
        audit = self._audit()
        self._writer.search.refresh()
        return audit.findings()

    def onboard(self) -> overview.Onboarding:
        """The goal and the latest entries."""
        return overview.onboarding(self._audit())

    def status(self) -> overview.Status:
        """How full and how fresh each log is, and what stands in the way of using the ledger."""
        return overview.status(self._audit())

    def stubs(self, paths: Sequence[str] = (), *, staged: bool = False, base: str | None = None) -> Split:
        """Every stub in `paths`, else those that the change brings in, split by the ledger's allowlist if any."""
        if paths and (staged or base):
            raise BadInput("Check either paths or a change: --staged and --base take no paths.")
        context = self._context
        if paths:
            found = in_paths([os.path.join(context.cwd, path) for path in paths])
        else:
            found = in_diff(context.cwd, staged, base)
        folder = locations.project(context)
        if context.repo and folder:
            return stub_rule.split(found, context.repo.root, folder)
        return Split(allowed=[], refused=found)


def _kind_named(name: str, overlay: bool) -> Kind:
    taken = [kind for kind in KINDS.values() if kind.name in ENTRY_KINDS and (kind.prefix in GLOBAL) == overlay]
    for kind in taken:
        if kind.name == name:
            return kind
    place = "overlay" if overlay else "ledger"
    raise BadInput(f"The {place} takes one of: {', '.join(kind.name for kind in taken)}.")


def _free_labels(kind: Kind) -> list[str]:
    """The fields that a caller may fill. Dates, status and links between entries are ours to write."""
    ours = (kind.main, kind.date, kind.session, "Status", "Supersedes", "Resolves")
    return [*(label for label in kind.labels if label not in ours), "Evidence"]


def _label(kind: Kind, name: str) -> str:
    wanted = grammar.key(name.replace("-", " "))
    found = [label for label in _free_labels(kind) if wanted and label.lower().startswith(wanted)]
    if len(found) != 1:
        raise BadInput(f"'{name}' does not name one field of a {kind.name}. Use: {', '.join(_free_labels(kind))}.")
    return found[0]
