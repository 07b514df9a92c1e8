"""A round of promotion: each repeat that is found is proposed or, if the settings say so, written."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Request
from plainbrain.changes.receipt import Receipt, Write
from plainbrain.changes.writer import Writer
from plainbrain.core.context import Context
from plainbrain.core.git import came_with_clone
from plainbrain.core.memory import Memory
from plainbrain.errors import BadInput, Conflict, NotFound, Unreadable
from plainbrain.filing.promotion_history import TWICE, Asked, request_key
from plainbrain.guards.editing import Guards, forbidden_command
from plainbrain.search.search import Search
from plainbrain.text.phrasing import shorten
from plainbrain.upkeep.promotion.finding import Repeat, find
from plainbrain.upkeep.promotion.rule_making import guard_request, make_rule

MOST_AT_ONCE = 5  # a first run over years of notes must not flood the inbox
CITED = 5


def promote(writer: Writer, dry_run: bool = False, involving: str = "") -> Receipt:
    """`proposals` lists what was put in the inbox and `also` what was written. `involving` is one memory's id."""
    if writer.context.settings["promotion"] == "off":
        return Receipt(action="unchanged", reason="Promotion is off.", dry_run=dry_run)
    with Search(writer.context, all_repos=not involving) as search:
        search.refresh()
        run = _Round(writer, search, dry_run)
        run.take_up_repeats(involving)
        if not involving:
            run.follow_up_corrections()
        return run.receipt()


class _Round:
    """One run of promotion, and what it has done so far."""

    def __init__(self, writer: Writer, search: Search, dry_run: bool) -> None:
        self._writer = writer
        self._search = search
        self._context = writer.context
        self._dry_run = dry_run
        self._asked = Asked(writer.context)
        self._made: list[Receipt] = []
        self._proposals: list[str] = []
        self._said: list[str] = []

    def take_up_repeats(self, involving: str) -> None:
        found = list(find(self._search, self._asked))
        if involving:
            found = [repeat for repeat in found if any(memory.id == involving for memory in repeat.sources)]
        found.sort(key=lambda repeat: (not repeat.sources, -repeat.times))
        for repeat in found[:MOST_AT_ONCE]:
            request = _request(self._context, repeat)
            is_certain = repeat.is_verbatim and all(member.memory for member in repeat.members)
            if not is_certain or not self._applied(request, repeat.sources):
                self._propose(request)
            if not self._dry_run:
                self._asked.add(repeat.marks)

    def follow_up_corrections(self) -> None:
        """`remember` proposes a rule at a second correction. Apply it if so set, or else propose a guard for it."""
        inbox = self._writer.inbox
        main = self._context.repo.main if self._context.repo else ""
        waiting = inbox.waiting()
        ids = {proposal.id for proposal in waiting}
        for proposal in waiting:
            if proposal.action != "make_rule" or proposal.main != main:
                continue
            claim = Claim.from_stored(proposal.args["claim"])
            if claim.why != TWICE:
                continue
            command = forbidden_command(claim.text)
            args = {**proposal.args, "guard": command}
            sources = [memory for id in args["sources"] for memory in self._search.named(id)]
            if self._applied(Request("make_rule", args, proposal.summary), sources):
                if not self._dry_run:
                    inbox.settle(proposal, rejected=False)
            elif command and all(old.command != command for old in Guards(self._writer).list()):
                request = guard_request(self._context, claim, command)
                if inbox.id_for(request) not in ids:
                    self._propose(request)

    def _propose(self, request: Request) -> None:
        ids = self._writer.propose(request, self._dry_run)
        if ids:
            self._proposals += ids
            self._said.append(request.summary)

    def _applied(self, request: Request, sources: Sequence[Memory]) -> bool:
        """Write the rule unasked, if the setting is `apply`. Its guard is still proposed. False if not written."""
        if self._context.settings["promotion"] != "apply" or _any_came_with_clone(self._context, sources):
            return False
        try:
            made = self._writer.run(make_rule, {**request.args, "approved": False}, dry_run=self._dry_run, vouched=True)
        except (BadInput, Conflict, NotFound, Unreadable):
            return False
        self._made.append(made)
        self._proposals += made.proposals
        self._said.append(f"Promoted: {shorten(request.args['claim']['text'], 100)}")
        return True

    def receipt(self) -> Receipt:
        receipt = Receipt(
            action="proposed" if self._proposals else "unchanged",
            reason="; ".join(self._said) or "Nothing new has come up often enough.",
            proposals=tuple(self._proposals),
            dry_run=self._dry_run,
        )
        made = self._made
        if not made:
            return receipt
        return receipt.replace(
            action="created",
            also=tuple(Write(destination=each.destination, path=each.path, text=each.text) for each in made),
            paths=tuple(dict.fromkeys(path for each in made for path in each.paths)),
            diff="".join(each.diff for each in made),
            warnings=tuple(warning for each in made for warning in each.warnings),
            change=made[-1].change,
        )


def _request(context: Context, repeat: Repeat) -> Request:
    claim = _claim(context, repeat)
    args: dict[str, Any] = {"claim": claim.as_dict(), "sources": [memory.id for memory in repeat.sources]}
    if claim.kind == "rule":
        summary = f"Make it a rule: {shorten(claim.text, 100)}"
        command = forbidden_command(claim.text)
        if command:
            args["guard"] = command
            summary += f" (and ask before `{command}`)"
    else:
        summary = f"State a preference: {shorten(claim.text, 100)}"
    return Request("make_rule", args, summary, f"It {claim.why}: {claim.evidence}", request_key(repeat.marks[0]))


def _claim(context: Context, repeat: Repeat) -> Claim:
    """A rule or, if the repeat is only something that was often done, a preference."""
    why = f"came up {repeat.times} times"
    files = ", ".join(sorted({os.path.basename(memory.file) for memory in repeat.sources}))
    if 0 < len(files) <= 60:
        why += f" in {files}"
    cited = [f'{member.date} "{shorten(member.text, 80)}"'.strip() for member in repeat.members[-CITED:]]
    claim = Claim(text=repeat.text, kind="rule", scope="all", why=why, evidence="; ".join(cited))
    if all(member.repo and member.repo in context.repo_keys for member in repeat.members):
        claim.scope = "repo"
    if all(member.kind == "event" for member in repeat.members):
        return claim.replace(text=f"Usual practice: {repeat.text}", kind="personal")
    return claim


def _any_came_with_clone(context: Context, sources: Sequence[Memory]) -> bool:
    """Such a file may be a stranger's text, which must not become a rule unseen."""
    checkouts = {store.id: store.checkout for store in context.stores(all_repos=True)}
    for store, path in {(memory.store, memory.path) for memory in sources}:
        checkout = checkouts.get(store)
        if checkout and came_with_clone(checkout, os.path.relpath(path, checkout)):
            return True
    return False
