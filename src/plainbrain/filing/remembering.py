"""Planning `remember`: the write that the table calls for, and those that go with it."""

from __future__ import annotations

import os
import re
from typing import Any

from plainbrain.changes import repeats
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan, Request
from plainbrain.changes.receipt import Receipt, Write
from plainbrain.core.memory import Memory
from plainbrain.core.paths import relative_path
from plainbrain.core.scrub import private, scrub
from plainbrain.filing import claim_wording, contributor_docs, live, notes, owners, promotion_history, revise, rules
from plainbrain.filing.route import Decision, decide
from plainbrain.formats import changelog, entries
from plainbrain.formats.document import Document
from plainbrain.ledger import changes as ledger_changes
from plainbrain.search.search import Search
from plainbrain.text.dates import anchored
from plainbrain.text.phrasing import one_line, shorten

# Six or more characters of which one is a digit, unless that is a date, a version or a path.
VALUE = r"(?<!\S)(?!\d{4}-\d\d-\d\d|v?\d+\.\d)(?=[^\s/]{0,60}\d)[^\s/]{6,}(?!\S)"
# What the Why of these kinds must hold, and only the caller knows.
GROUNDS = {"correction": "the user's words", "measurement": "the formula, script or command"}


def remember(plan: Plan, claim: dict[str, Any]) -> Receipt:
    fact = _without_values(Claim(**claim))
    decision = decide(plan, fact)
    plan.summary, plan.evidence = f"Remember: {shorten(fact.text, 100)}", fact.evidence
    receipt = Receipt(action="discarded", destination="discard", reason=decision.reason)
    if decision.for_contributors:
        receipt = _for_contributors(plan, fact, decision)
    elif decision.destination != "discard":
        # Somebody who says both where and under what name wants that very file.
        twins = [] if fact.destination and fact.name else repeats.twins(plan.search, fact.text)
        twin = next((memory for memory in twins if _serves(plan, memory, fact, decision)), None)
        receipt = _repeat(plan, fact, twin) if twin else _file(plan, fact, decision)
        if not twin and decision.destination == "brain":
            receipt = _lift(plan, receipt, [memory for memory in twins if memory.is_note])
        bare = not (twin or fact.evidence or fact.why) and decision.destination in ("brain", "project")
        if bare and plan.by == "agent" and fact.kind in GROUNDS:
            plan.warnings.append(f"Its Why has only the date. Send it again with {GROUNDS[fact.kind]} as evidence.")
        if fact.kind == "correction":
            _promote_second_correction(plan, fact, twin, receipt)
    return receipt.replace(kind=fact.kind, scope=fact.scope).with_removals(fact)


def _without_values(claim: Claim) -> Claim:
    """A claim that is itself a secret or an identifier keeps only names, whether or not the scrubber knew its shape."""
    if claim.kind not in ("secret", "identifier") or not claim.text:
        return claim
    if "kind" in claim.inferred:  # "the primary key is user_id" reads like a secret, and must not be lost for it
        if claim.rotate or claim.removed:
            return claim
        if (masked := re.sub(VALUE, "[redacted]", claim.text)) == claim.text:
            return claim.replace(kind="repo-fact", scope="repo" if "scope" in claim.inferred else claim.scope)
        found = {"rotate": ["SECRET"]} if claim.kind == "secret" else {"removed": ["identifier"]}
        return claim.replace(text=masked, **found)
    rotate = claim.rotate
    if claim.kind == "identifier" and claim.removed:
        text = re.sub(r"\S*\d\S*", "[redacted]", claim.text)
    elif claim.kind == "identifier":
        text = f"A personal identifier was mentioned on {claim.date}; its value is not stored."
    else:
        rotate = rotate or re.findall(r"^([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+) ?(?:[=:]|is )", claim.text) or ["SECRET"]
        text = f"The value of {', '.join(rotate)} was exposed on {claim.date} and is not stored. Rotate it."
    kept = {hint: getattr(claim, hint) for hint in ("kind", "scope", "asked", "date", "removed", "session")}
    return Claim(**kept, text=text, rotate=rotate)


def _serves(plan: Plan, twin: Memory, claim: Claim, decision: Decision) -> bool:
    """Whether a memory that says the same is already where the claim needs to be seen."""
    if repeats.means_another_day(twin, claim.text, claim.date):
        return False
    if twin.scope == "repo" and claim.scope not in ("repo", "unsure") and "scope" not in claim.inferred:
        return False
    if decision.destination == "ledger":
        same_kind = twin.form == "rule" or (twin.form == "ledger" and ledger_changes.holds(twin, claim))
        return same_kind and not (claim.supersedes or claim.resolves)
    if decision.destination in ("rules", "instructions"):
        return twin.form == "rule"
    if "kind" in claim.inferred and not claim.destination:
        return True
    if decision.destination in ("status", "todo"):
        return twin.form == decision.destination
    return twin.form not in ("status", "todo", "log")


def _repeat(plan: Plan, claim: Claim, twin: Memory) -> Receipt:
    text, memory = revise.restate(plan, twin, claim)
    return revise.receipt_for(memory, "updated", f"The same fact is already there, as {twin.name}.", text)


def _lift(plan: Plan, receipt: Receipt, narrower: list[Memory]) -> Receipt:
    """A repo's note that turns out to hold everywhere gives way to the one in the brain."""
    for memory in narrower:
        if memory.scope == "repo" and memory.store.startswith(("project:", "claude", "brain", "mem")):
            revise.retire(plan, memory, "superseded", superseded_by=receipt.name)
            plan.aliases[memory.id] = receipt.id
            receipt = receipt.replace(
                action="superseded", reason=f"It holds beyond this repo, so {memory.name} moves up."
            )
    return receipt


def _file(plan: Plan, claim: Claim, decision: Decision) -> Receipt:
    context = plan.context
    if decision.destination in ("brain", "project"):
        folder = context.brain if decision.destination == "brain" else context.project_dir()
        write = _note(plan, folder, claim, decision.type)
    elif decision.destination == "ledger":
        write = ledger_changes.file_claim(plan, claim)
    elif decision.destination == "rules":
        write = rules.add_user_rule(plan, claim)
    elif decision.destination == "instructions":
        write = rules.add_instruction(plan, decision.path, claim)
    elif decision.destination == "owner-doc":
        repeated = _in_doc_already(plan, decision.path, claim)
        write = _in_doc(plan, decision.path, claim)
        if repeated:
            return Receipt(action="updated", reason="The same fact is already there.", **write.as_dict())
    else:
        write = live.add(plan, claim, decision.destination)
    receipt = Receipt(action="superseded" if claim.supersedes else "created", reason=decision.reason, **write.as_dict())
    if written := plan.new_in(write.path):
        receipt.name, receipt.id = written[-1].name, written[-1].id
    elif decision.destination != "owner-doc" and private.spans(plan.open(write.path).text):
        plan.warnings.append(f"{write.path} has a <private> that is never closed, so what follows it is not recalled.")
    receipt.also = tuple(_further_writes(plan, claim, decision, receipt))
    return receipt


def _for_contributors(plan: Plan, claim: Claim, decision: Decision) -> Receipt:
    """The page takes the fact. The note keeps one line of it, the reasons, and where the rest is."""
    context = plan.context
    heading, text = contributor_docs.add(plan.open(decision.path), anchored(claim.text, claim.date), claim.how_to_apply)
    page = relative_path(decision.path, context.repo.root if context.repo else context.cwd)
    gist = claim.description or shorten(claim.text, 200)
    pointer = claim.replace(text=gist, how_to_apply=contributor_docs.pointer(page, heading))
    twins = (twin for wording in (claim.text, gist) for twin in repeats.twins(plan.search, wording))
    if twin := next((twin for twin in twins if twin.is_note and twin.scope == "repo"), None):
        line, memory = revise.restate(plan, twin, pointer)
    else:
        line = plan.text_of(memory := notes.add_claim(plan, context.project_dir(), pointer, decision.type))
    note = Write(destination="project", path=memory.path, text=line)
    receipt = Receipt(action="created", destination="owner-doc", path=decision.path, text=text, reason=decision.reason)
    receipt = receipt if text else receipt.replace(action="updated", reason="The same fact is already there.")
    return receipt.replace(name=memory.name, id=memory.id, also=(note,))


def _written(plan: Plan, folder: str, path: str, text: str) -> Write:
    return Write(destination="brain" if folder == plan.context.brain else "project", path=path, text=text)


def _note(plan: Plan, folder: str, claim: Claim, type: str) -> Write:
    memory = notes.add_claim(plan, folder, claim, type)
    return _written(plan, folder, memory.path, plan.text_of(memory))


def _doc_bullet(claim: Claim) -> str:
    if claim.kind == "measurement":
        claim = claim.replace(how_to_apply=f"{claim.how_to_apply} {notes.REMEASURE}".strip())
    return rules.bullet(claim.replace(text=f"Decided: {claim.text}") if claim.kind == "decision" else claim)


def _in_doc_already(plan: Plan, path: str, claim: Claim) -> Memory | None:
    """A document that the settings do not name is in no index, so it is searched here."""
    held = entries.read(Document(scrub(plan.open(path, "").text, identifiers=False).text).lines, "doc")
    undated = _doc_bullet(claim.replace(why="")).replace(f" ({claim.date})", "")
    return next(iter(repeats.stating(held, undated) or repeats.stating(held, claim.text)), None)


def _in_doc(plan: Plan, path: str, claim: Claim) -> Write:
    document = plan.open(path, "")
    if twin := _in_doc_already(plan, path, claim):
        entries.confirm(document, twin, claim.date)
        text = twin.body
    else:
        text = entries.file_bullet(document, _doc_bullet(claim), "Notes")
    return Write(destination="owner-doc", path=path, text=text)


def _further_writes(plan: Plan, claim: Claim, decision: Decision, main: Receipt) -> list[Write]:
    """What the table asks for besides the main write: a rule's story, a pointer, an owner document, the changelog."""
    context, destination, also = plan.context, decision.destination, []
    folder = context.project_dir() if claim.scope == "repo" else context.brain
    if destination in ("rules", "instructions") and claim.why:  # the rule is loaded always, its story when needed
        also.append(_note(plan, folder, claim, "feedback"))
    if destination == "owner-doc":
        where = main.path
        if context.repo and claim.scope == "repo" and where.startswith(context.repo.root + os.sep):
            where = relative_path(where, context.repo.root)
        pointer = f"{entries.inline(shorten(claim.description or claim.text, 120))} (see `{where}`)"
        also.append(_index_line(plan, folder, decision.type, pointer))
    if destination == "brain" and claim.scope == "unsure" and context.repo:
        also.append(_index_line(plan, context.project_dir(), decision.type, f"[[{main.name}]] - in the brain"))
    doc = None
    if claim.kind == "decision" and destination in ("status", "todo"):
        doc = owners.owner_doc(plan, claim)
    elif claim.kind == "rule" and destination == "brain" and claim.sure:
        doc = owners.owner_doc(plan, claim) if claim.owner_doc else owners.skill_reference(claim)
    if doc:
        also.append(_in_doc(plan, doc, claim))
    if claim.kind in ("gotcha", "env-fact") and destination == "brain" and (local := owners.local_notes(plan, claim)):
        if plan.by == "user" and not claim.inferred:
            also.append(_in_doc(plan, local, claim))
        else:  # it is loaded in every session, and this is only our guess
            summary = f"Add to {os.path.basename(local)}: {shorten(claim.text, 100)}"
            plan.proposals.append(Request("add_to_doc", {"path": local, "claim": claim.as_dict()}, summary))
    if claim.kind == "decision" and claim.scope == "repo" and (log := context.repo_file("CHANGELOG.md")):
        guessed = not claim.inferred and claim_wording.changes_behaviour(claim.text)
        if guessed if claim.changelog is None else claim.changelog:
            line = changelog.add(plan.open(log), entries.inline(claim.description or claim.text))
            also.append(Write(destination="owner-doc", path=log, text=line))
    return also


def _index_line(plan: Plan, folder: str, type: str, text: str) -> Write:
    notes.add_to_index(plan, folder, type, [text])
    return _written(plan, folder, notes.index_path(plan, folder), f"- {text}")


def add_to_doc(plan: Plan, path: str, claim: dict[str, Any]) -> Receipt:
    """The planner for a proposed line in CLAUDE.local.md."""
    plan.summary = f"Add to {os.path.basename(path)}: {shorten(claim['text'], 100)}"
    return Receipt(
        action="created", reason="A session needs it from the start.", **_in_doc(plan, path, Claim(**claim)).as_dict()
    )


def _promote_second_correction(plan: Plan, claim: Claim, twin: Memory | None, receipt: Receipt) -> None:
    """The same correction a second time, here or in any other repo, is proposed as a rule."""
    if plan.context.settings["promotion"] == "off":
        return
    with Search(plan.context, all_repos=True) as everywhere:
        everywhere.refresh()
        earlier = repeats.twins(everywhere, claim.text)
    sources = [memory for memory in earlier if memory.is_note and memory.type == "feedback"]
    if not sources or (twin and twin.form == "rule"):
        return
    before = promotion_history.Asked(plan.context)
    if any(before.covers(promotion_history.mark_of(memory), memory.id) for memory in sources):
        return
    local = all(memory.repo in plan.context.repo_keys for memory in sources) and claim.scope == "repo"
    rule = claim.replace(
        kind="rule", scope="repo" if local else "all", sure=True, why=promotion_history.TWICE, evidence=""
    )
    if local and decide(plan, rule).destination != "instructions" and plan.context.repo:
        rule = rule.replace(scope="all", text=f"In {plan.context.repo.name}: {claim.text}")
    ids = list(dict.fromkeys([*(memory.id for memory in sources), receipt.id]))
    summary = f"Make it a rule: {shorten(one_line(rule.text), 100)}"
    evidence = "Corrected more than once: " + ", ".join(memory.name for memory in sources)
    key = promotion_history.request_key(promotion_history.mark_of(sources[0]))
    plan.proposals.append(Request("make_rule", {"claim": rule.as_dict(), "sources": ids}, summary, evidence, key))
