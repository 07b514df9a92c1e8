"""Promotion: what keeps coming up becomes a rule, or a stated preference, and its sources are archived."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from plainbrain.changes import repeats as match
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan, Request
from plainbrain.changes.receipt import Receipt, Write
from plainbrain.changes.writer import Writer
from plainbrain.core.context import Context
from plainbrain.core.git import came_with_clone
from plainbrain.core.memory import Memory
from plainbrain.core.state.usage import Usage
from plainbrain.errors import BadInput, Conflict, NotFound, Unreadable
from plainbrain.filing import notes, revise, rules
from plainbrain.filing.promotion_history import TWICE, Asked, mark, mark_of, request_key
from plainbrain.filing.route import decide
from plainbrain.guards.editing import Guards, add_guard, forbidden_command, guards_here
from plainbrain.search.search import Search
from plainbrain.text import headings
from plainbrain.text.phrasing import one_line, shorten
from plainbrain.upkeep.promotion import candidates, repeats
from plainbrain.upkeep.promotion.repeats import Statement

MOST_AT_ONCE = 5  # a first run over years of notes must not flood the inbox
CITED = 5
MOST_WORDINGS = 4  # more than these do not make one bullet
VAGUE = ("", "general", "misc", "other", "lesson", "lessons", "notes", "correction", "corrections", "session")


@dataclass
class Repeat:
    members: list[Statement]  # the oldest first
    text: str

    @property
    def is_verbatim(self) -> bool:
        """True if every member says it in the rule's own words. Otherwise only the user can tell that they are one."""
        return all(match.same_fact(_wording([member]), self.text) for member in self.members)

    @property
    def times(self) -> int:
        return len({occasion for member in self.members for occasion in member.occasions})

    @property
    def sources(self) -> list[Memory]:
        return [member.memory for member in self.members if member.memory]


def _mark(statement: Statement) -> str:
    return mark_of(statement.memory) if statement.memory else mark(statement.repo, statement.text)


def _was_asked(asked: Asked, statement: Statement) -> bool:
    return asked.covers(_mark(statement), statement.memory.id if statement.memory else "")


def find(search: Search, asked: Asked) -> Iterator[Repeat]:
    """What has come up often enough in this repo or everywhere, and is no rule yet."""
    context, statements = search.context, candidates.gather(search)
    needed, here = max(context.settings["promotion_count"], 2), ("", *context.repo_keys)
    statements = [each for each in statements if each.kind != "rule" or each.repo in here]
    single, encoded = [], candidates.Encoded(search, statements)
    for group in repeats.groups(statements, encoded, encoded.gists):
        events = [member for member in group if member.kind == "event"]
        members = [member for member in group if member.kind != "event"] or events
        if any(member.kind == "rule" for member in members):
            continue
        corrections = Repeat([member for member in members if member.kind == "correction"], "")
        if corrections.times < 2 and Repeat(members, "").times < needed:
            single += [member for member in members if member.kind == "lesson" and member.repo in here]
        elif any(member.repo in here for member in members) and not any(_was_asked(asked, each) for each in members):
            yield _worded(members, corrections.members or members)
    yield from (repeat for repeat in _by_category(single, asked) if repeat.times >= needed)


def _worded(members: list[Statement], leading: list[Statement]) -> Repeat:
    """The rule's text: the latest wording among `leading`, then any source that is worded very differently.

    Sources get archived, and the encoder can take two rules on one subject for the same. So each source is either
    covered by the text or, if there is no room for it, left out of the promotion.
    """
    said, left_out = [Statement("rule", _wording(leading))], []
    for member in reversed(members):
        if member.memory and member.kind != "event":
            own = Statement("rule", _wording([member]))
            if all(repeats.overlap(own, other) < repeats.ALIKE_WORDS and own.text != other.text for other in said):
                if len(said) < MOST_WORDINGS:
                    said.append(own)
                else:
                    left_out.append(member)
    text = ". ".join(each.text.rstrip(".") for each in said) if said[1:] else said[0].text
    return Repeat([member for member in members if member not in left_out], text)


def _wording(members: list[Statement]) -> str:
    """The latest wording, which is usually the clearest: a lesson's rule, or a note's first paragraph."""
    latest = next((member for member in reversed(members) if member.memory), members[-1])
    memory = latest.memory
    if memory and memory.form == "lesson":
        return _as_written(memory, memory.fields.get("rule") or latest.text)
    if memory and memory.form != "log" and memory.body.startswith(memory.description.removesuffix("...")):
        return _as_written(memory, memory.first_paragraph)
    return latest.text


def _as_written(memory: Memory, text: str) -> str:
    """Whole, since its end may be an exception, and with a heading such as "Never do"."""
    text = one_line(text)
    return f"{memory.heading}: {text}" if headings.changes_meaning(memory.heading) else text


def _by_category(lessons: list[Statement], asked: Asked) -> Iterator[Repeat]:
    """Lessons of one category may teach different things, and all are archived, so the rule says each of them."""
    found = defaultdict(list)
    for lesson in sorted(lessons, key=lambda lesson: lesson.date):
        if (memory := lesson.memory) and memory.category not in VAGUE and "rule" in memory.fields:
            found[lesson.repo, memory.category].append(lesson)
    for (_, category), members in found.items():
        if len(members) > 1 and (members := [member for member in members if not _was_asked(asked, member)]):
            days = {member.occasions[0]: member for member in members}
            members = members if len(members) <= MOST_WORDINGS else list(days.values())[-MOST_WORDINGS:]
            said = dict.fromkeys(_wording([member]).rstrip(".") for member in members)
            yield Repeat(members, f"{category.capitalize()}: {'. '.join(said)}")


def _request(context: Context, repeat: Repeat) -> Request:
    members, repos = repeat.members, {member.repo for member in repeat.members}
    local = "" not in repos and repos <= set(context.repo_keys)
    habit = all(member.kind == "event" for member in members)
    files = sorted({os.path.basename(memory.file) for memory in repeat.sources})
    origin = f" in {', '.join(files)}" if 0 < len(", ".join(files)) <= 60 else ""
    cited = [f'{member.date} "{shorten(member.text, 80)}"'.strip() for member in members[-CITED:]]
    text = f"Usual practice: {repeat.text}" if habit else repeat.text
    why = f"came up {repeat.times} times{origin}"
    claim = Claim(text=text, kind="personal" if habit else "rule", scope="repo" if local else "all", why=why)
    claim.evidence = "; ".join(cited)
    args: dict[str, Any] = {"claim": claim.as_dict(), "sources": [memory.id for memory in repeat.sources]}
    summary = f"{'State a preference' if habit else 'Make it a rule'}: {shorten(text, 100)}"
    if not habit and (command := forbidden_command(text)):
        args["guard"], summary = command, f"{summary} (and ask before `{command}`)"
    return Request("make_rule", args, summary, f"It {why}: {claim.evidence}", request_key(_mark(members[0])))


def _any_came_with_clone(context: Context, sources: Sequence[Memory]) -> bool:
    """Such a file may be a stranger's text, which must not become a rule unseen."""
    checkouts = {store.id: store.checkout for store in context.stores(all_repos=True)}
    files = {(checkout, memory.path) for memory in sources if (checkout := checkouts.get(memory.store))}
    return any(came_with_clone(checkout, os.path.relpath(path, checkout)) for checkout, path in files)


def _guard_request(context: Context, claim: Claim, command: str) -> Request:
    guard = {
        "rule": one_line(claim.text),
        "command": command,
        "repo": context.repo_key if claim.scope == "repo" else "",
    }
    return Request("add_guard", {"guard": guard}, f"Ask before `{command}`: {shorten(claim.text, 100)}")


class _Round:
    """One run of promotion, and what it has done so far."""

    def __init__(self, writer: Writer, search: Search, dry_run: bool) -> None:
        self._writer, self._search, self._context, self._dry_run = writer, search, writer.context, dry_run
        self._asked = Asked(writer.context)
        self._made: list[Receipt] = []
        self._proposals: list[str] = []
        self._said: list[str] = []

    def take_up_repeats(self, involving: str) -> None:
        found = find(self._search, self._asked)
        wanted = [each for each in found if not involving or involving in (memory.id for memory in each.sources)]
        for repeat in sorted(wanted, key=lambda repeat: (not repeat.sources, -repeat.times))[:MOST_AT_ONCE]:
            request = _request(self._context, repeat)
            observed = len(repeat.sources) < len(repeat.members)
            if observed or not repeat.is_verbatim or not self._applied(request, repeat.sources):
                self._propose(request)
            if not self._dry_run:
                self._asked.add(map(_mark, repeat.members))

    def follow_up_corrections(self) -> None:
        """`remember` proposes a rule at a second correction. Apply it if so set, or else propose a guard for it."""
        inbox, repo = self._writer.inbox, self._context.repo
        waiting = inbox.waiting()
        ids = {proposal.id for proposal in waiting}
        for proposal in waiting:
            if proposal.action != "make_rule" or proposal.main != (repo.main if repo else ""):
                continue
            if (claim := Claim(**proposal.args["claim"])).why != TWICE:
                continue
            command = forbidden_command(claim.text)
            args = {**proposal.args, "guard": command}
            sources = [memory for id in args["sources"] for memory in self._search.named(id)]
            if self._applied(Request("make_rule", args, proposal.summary), sources):
                if not self._dry_run:
                    inbox.settle(proposal, rejected=False)
            elif command and all(old.command != command for old in Guards(self._writer).list()):
                request = _guard_request(self._context, claim, command)
                if inbox.id_for(request) not in ids:
                    self._propose(request)

    def _propose(self, request: Request) -> None:
        if ids := self._writer.propose(request, self._dry_run):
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
        made = self._made
        return Receipt(
            action="created" if made else "proposed" if self._proposals else "unchanged",
            reason="; ".join(self._said) or "Nothing new has come up often enough.",
            proposals=tuple(self._proposals),
            also=tuple(Write(destination=each.destination, path=each.path, text=each.text) for each in made),
            paths=tuple(dict.fromkeys(path for each in made for path in each.paths)),
            diff="".join(each.diff for each in made),
            warnings=tuple(warning for each in made for warning in each.warnings),
            change=made[-1].change if made else None,
            dry_run=self._dry_run,
        )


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


def make_rule(plan: Plan, claim: dict[str, Any], sources: list[str], guard: str = "", approved: bool = True) -> Receipt:
    """Write the rule or preference, archive the memories that it came from, and guard the command that it forbids."""
    context, fact = plan.context, Claim(**claim).replace(date=plan.context.today())
    with Search(context, all_repos=True) as everywhere:
        everywhere.refresh()
        usage = Usage(context)
        named = (everywhere.named(id) or everywhere.named(usage.current_id(id)) for id in sources)
        active = list({memory.id: memory for found in named for memory in found if memory.active}.values())
    if sources and not active:
        raise BadInput("What this came from is no longer in force. Drop it with `brain inbox reject`.")
    twins = (twin for twin in match.twins(plan.search, fact.text) if twin.form == "rule")
    if twin := next((twin for twin in twins if twin.scope == "global" or fact.scope == "repo"), None):
        write = Write(destination=revise.destination_of(twin), path=twin.path, text=twin.body)
    else:
        write = _write(plan, fact)
    for memory in active:
        store = plan.store_for(memory.path)
        # A log is the record of its day, and a fork is never written to.
        if memory.form != "log" and store and (context.writable_repo or not store.checkout):
            _archive(plan, memory, f"promoted to {os.path.basename(write.path)}")
    if guard and all(old.command != guard for old in guards_here(plan)):
        request = _guard_request(context, fact, guard)
        if approved:
            add_guard(plan, **request.args)
        else:
            plan.proposals.append(request)
    plan.on_commit.append(lambda: Asked(context).add(map(mark_of, active)))
    plan.summary = f"Promote: {shorten(fact.text, 100)}"
    return Receipt(action="updated" if twin else "created", reason=f"It {fact.why}.", **write.as_dict())


def _archive(plan: Plan, memory: Memory, reason: str) -> None:
    try:
        revise.retire(plan, memory, "archived", reason=reason)
    except BadInput as error:  # it stands in another tool's block
        plan.warnings.append(str(error))


def _write(plan: Plan, fact: Claim) -> Write:
    decision = decide(plan, fact.replace(destination="instructions" if fact.scope == "repo" else "rules"))
    if fact.kind == "rule" and decision.destination == "instructions":
        return rules.add_instruction(plan, decision.path, fact)
    if fact.kind == "rule" and decision.destination == "rules":
        return rules.add_user_rule(plan, fact)
    # With no instruction file to hold it, a rule is a critical note, which every briefing names.
    type, priority = ("feedback", "critical") if fact.kind == "rule" else ("user", "")
    fact = fact.replace(kind=candidates.PROMOTED, priority=priority, why=f"It {fact.why}: {fact.evidence}", evidence="")
    folder = plan.context.project_dir() if fact.scope == "repo" else plan.context.brain
    memory = notes.add_claim(plan, folder, fact, type)
    return Write(destination=revise.destination_of(memory), path=memory.path, text=plan.text_of(memory))
