"""Promotion: what keeps coming up becomes a rule, or a stated preference, and its sources are archived."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from plainbrain import folders
from plainbrain.errors import BadInput, Conflict, NotFound, Unreadable
from plainbrain.memory import Memory
from plainbrain.places import Places
from plainbrain.recall.library import Library
from plainbrain.repo import came_with_clone
from plainbrain.upkeep import candidates, guarding, repeats
from plainbrain.upkeep.repeats import Statement
from plainbrain.usage import Usage
from plainbrain.words import shorten
from plainbrain.writing import match, notes, revise, rules
from plainbrain.writing.claim import Claim
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt, Write
from plainbrain.writing.route import decide
from plainbrain.writing.writer import Writer

VERSION = 1
MOST_AT_ONCE = 5  # a first run over years of notes must not flood the inbox
CITED = 5
CATEGORY_RULES = 4  # more than these do not make one bullet
VAGUE = ("", "general", "misc", "other", "lesson", "lessons", "notes", "correction", "corrections", "session")


@dataclass
class Repeat:
    members: list[Statement]  # the oldest first
    text: str
    category: str = ""

    @property
    def times(self) -> int:
        return len({occasion for member in self.members for occasion in member.occasions})

    @property
    def sources(self) -> list[Memory]:
        return [member.memory for member in self.members if member.memory]


class Asked:
    """What has been put to the user or applied, by wording, so that neither a `no` nor an `undo` is overruled."""

    def __init__(self, writer: Writer) -> None:
        self._places, self._inbox = writer.places, writer.inbox
        self._path = os.path.join(writer.places.state, "promoted.json")
        self._marks = set(folders.read_json(self._path).get("marks", ()))
        self._waiting = {id for proposal in writer.inbox.waiting() for id in proposal.args.get("sources", ())}

    @staticmethod
    def mark(statement: Statement) -> str:
        return folders.fingerprint(" ".join([statement.repo, *sorted(statement.words)]))

    def __contains__(self, statement: Statement) -> bool:
        if self.mark(statement) in self._marks:
            return True
        if not (memory := statement.memory):
            return False
        # `remember` itself proposes a correction that is repeated word for word.
        repeated = memory.fields.get("kind") == "correction" and len(statement.occasions) > 1
        return repeated or memory.id in self._waiting or self._was_rejected(memory)

    def _was_rejected(self, memory: Memory) -> bool:
        fact = memory.body.partition("\n\n")[0]
        return self._inbox.was_rejected(Request("promote", {}, f"Make it a rule: {shorten(fact, 100)}"))

    def add(self, statements: Sequence[Statement]) -> None:
        self._marks |= {*map(self.mark, statements), *folders.read_json(self._path).get("marks", ())}
        folders.write_json(self._path, {"version": VERSION, "marks": sorted(self._marks)})


def find(library: Library, asked: Asked) -> Iterator[Repeat]:
    """What has come up often enough in this repo or everywhere, and is no rule yet."""
    places, statements = library.places, candidates.gather(library)
    needed, here = max(places.settings["promotion_count"], 2), ("", *places.repo_keys)
    statements = [each for each in statements if each.kind != "rule" or each.repo in here]
    loose = []
    for group in repeats.groups(statements, candidates.Encoded(library, statements)):
        events = [member for member in group if member.kind == "event"]
        members = [member for member in group if member.kind != "event"] or events
        if any(member.kind == "rule" for member in members):
            continue
        corrections = Repeat([member for member in members if member.kind == "correction"], "")
        repeat = Repeat(members, _wording(corrections.members or members))
        if corrections.times < 2 and repeat.times < needed:
            loose += [member for member in members if member.kind == "lesson" and member.repo in here]
        elif any(member.repo in here for member in members) and not any(member in asked for member in members):
            yield repeat
    yield from (repeat for repeat in _by_category(loose, asked) if repeat.times >= needed)


def _wording(members: list[Statement]) -> str:
    """The latest wording, as a rule that had to be repeated is usually the sharper. A note's is its whole fact."""
    latest = next((member for member in reversed(members) if member.memory), members[-1])
    memory = latest.memory
    if memory and memory.form == "lesson":
        return shorten(memory.fields.get("rule") or latest.text, candidates.STATEMENT_CHARS)
    if memory and memory.form != "log" and memory.body.startswith(memory.description.removesuffix("...")):
        return shorten(memory.body.partition("\n\n")[0], candidates.STATEMENT_CHARS)
    return latest.text


def _by_category(lessons: list[Statement], asked: Asked) -> Iterator[Repeat]:
    """Lessons of one category may teach different things, and all are archived, so the rule says each of them."""
    found = defaultdict(list)
    for lesson in sorted(lessons, key=lambda lesson: lesson.date):
        if (memory := lesson.memory) and memory.category not in VAGUE and "rule" in memory.fields:
            found[lesson.repo, memory.category].append(lesson)
    for (_, category), members in found.items():
        if len(members) > 1 and (members := [member for member in members if member not in asked]):
            days = {member.occasions[0]: member for member in members}
            members = members if len(members) <= CATEGORY_RULES else list(days.values())[-CATEGORY_RULES:]
            said = dict.fromkeys(_wording([member]).rstrip(".") for member in members)
            yield Repeat(members, f"{category.capitalize()}: {'. '.join(said)}", category)


def _request(places: Places, repeat: Repeat) -> Request:
    members, repos = repeat.members, {member.repo for member in repeat.members}
    local = "" not in repos and repos <= set(places.repo_keys)
    habit = all(member.kind == "event" for member in members)
    files = sorted({os.path.basename(memory.file) for memory in repeat.sources})
    origin = f" in {', '.join(files)}" if 0 < len(", ".join(files)) <= 60 else ""
    days = list(dict.fromkeys(filter(None, (member.date for member in members))))
    cited = [f'{member.date} "{shorten(member.text, 80)}"'.strip() for member in members[-CITED:]]
    text = f"Usual practice: {repeat.text}" if habit else repeat.text
    why = f"came up {repeat.times} times{origin}{f' since {days[0]}' if days else ''}"
    claim = Claim(text=text, kind="personal" if habit else "rule", scope="repo" if local else "all", why=why)
    claim.evidence = "; ".join(cited)
    args: dict[str, Any] = {"claim": claim.as_dict(), "sources": [memory.id for memory in repeat.sources]}
    summary = f"{'State a preference' if habit else 'Make it a rule'}: {shorten(text, 100)}"
    if not habit and (command := guarding.forbidden_command(text)):
        args["guard"], summary = command, f"{summary} (and ask before `{command}`)"
    key = f"promotion {places.repo_key if local else ''} {Asked.mark(members[0])}"
    return Request("make_rule", args, summary, f"It {why}: {claim.evidence}", key)


def _needs_approval(library: Library, repeat: Repeat) -> bool:
    """Whether any of it was captured unasked by the `everything` mode, or may be a stranger's text."""
    checkouts = {store.id: store.checkout for store in library.places.stores(all_repos=True)}
    files = {(checkout, memory.path) for memory in repeat.sources if (checkout := checkouts.get(memory.store))}
    cloned = (came_with_clone(checkout, os.path.relpath(path, checkout)) for checkout, path in files)
    return len(repeat.sources) < len(repeat.members) or any(cloned)


def promote(writer: Writer, dry_run: bool = False, involving: str = "") -> Receipt:
    """`proposals` lists what was put in the inbox and `also` what was written. `involving` is one memory's id."""
    places, mode = writer.places, writer.places.settings["promotion"]
    done = Receipt(action="unchanged", reason="Nothing new has come up often enough.", dry_run=dry_run)
    if mode == "off":
        return done.replace(reason="Promotion is off.")
    asked, said = Asked(writer), []
    with Library(places, all_repos=not involving) as library:
        library.refresh()
        found = [each for each in find(library, asked) if not involving or involving in (m.id for m in each.sources)]
        for repeat in sorted(found, key=lambda repeat: (len(repeat.sources) < 2, -repeat.times))[:MOST_AT_ONCE]:
            request = _request(places, repeat)
            if mode == "apply" and not _needs_approval(library, repeat) and (made := _apply(writer, request, dry_run)):
                done.also += (Write(destination=made.destination, path=made.path, text=made.text),)
                done.paths, done.diff = tuple(dict.fromkeys(done.paths + made.paths)), done.diff + made.diff
                done.proposals, done.change = done.proposals + made.proposals, made.change
            elif not (ids := writer.propose(request, dry_run)):
                continue
            else:
                done.proposals += ids
            said.append(request.summary)
            if not dry_run:
                asked.add(repeat.members)
    action = "created" if done.also else "proposed"
    return done.replace(action=action, reason="; ".join(said)) if said else done


def _apply(writer: Writer, request: Request, dry_run: bool) -> Receipt | None:
    """The setting is the user's word for the rule, but not for a guard. What fails is left for them to see."""
    try:
        return writer.run(make_rule, {**request.args, "approved": False}, dry_run=dry_run, vouched=True)
    except (BadInput, Conflict, NotFound, Unreadable):
        return None


def make_rule(plan: Plan, claim: dict[str, Any], sources: list[str], guard: str = "", approved: bool = True) -> Receipt:
    """Write the rule or preference, archive the memories that it came from, and guard the command that it forbids."""
    places, fact = plan.places, Claim(**claim).replace(date=plan.places.today())
    with Library(places, all_repos=True) as everywhere:
        everywhere.refresh()
        usage = Usage(places)
        named = (everywhere.named(id) or everywhere.named(usage.current_id(id)) for id in sources)
        active = list({memory.id: memory for found in named for memory in found if memory.active}.values())
    if sources and not active:
        raise BadInput("What this came from is no longer in force. Drop it with `brain inbox reject`.")
    twins = (twin for twin in match.twins(plan.library, fact.text) if twin.form == "rule")
    if twin := next((twin for twin in twins if twin.scope == "global" or fact.scope == "repo"), None):
        write = Write(destination=revise.destination_of(twin), path=twin.path, text=twin.body)
    else:
        write = _write(plan, fact)
    for memory in active:
        store = plan.store_for(memory.path)
        # A log is the record of its day, and a fork is never written to.
        if memory.form != "log" and store and (places.writable_repo or not store.checkout):
            _archive(plan, memory, f"promoted to {os.path.basename(write.path)}")
    if guard:
        rule = fact.text
        args = {"guard": {"rule": rule, "command": guard, "repo": places.repo_key if fact.scope == "repo" else ""}}
        if not any(old.command == guard for old in guarding.held(plan)):
            if approved:
                guarding.add_guard(plan, **args)
            else:
                plan.proposals.append(Request("add_guard", args, f"Ask before `{guard}`: {shorten(rule, 100)}"))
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
    folder = plan.places.project_dir() if fact.scope == "repo" else plan.places.brain
    memory = notes.add_claim(plan, folder, fact, type)
    return Write(destination=revise.destination_of(memory), path=memory.path, text=plan.text_of(memory))
