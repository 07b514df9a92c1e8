"""Planning `brain project add` and `set-status`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from plainbrain.changes import repeats
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.errors import BadInput
from plainbrain.formats.ledger.grammar import ENDINGS, GLOBAL, KINDS, Entry, Kind
from plainbrain.formats.ledger.rendering import Fields
from plainbrain.ledger import changes
from plainbrain.ledger.files import checked_id, open_ledger


def _receipt(plan: Plan, entry: Entry, action: str, reason: str = "") -> Receipt:
    id = next(memory.id for memory in plan.memories_in(entry.path) if memory.line == entry.start + 1)
    write = changes.write_of(plan, entry)
    return Receipt(action=action, reason=reason, name=entry.id, id=id, **write.as_dict())


def add(plan: Plan, prefix: str, claim: dict[str, Any], fields: Mapping[str, Any]) -> Receipt:
    fact = Claim.from_stored(claim)
    general = fields.get("Overrides")
    if general:
        if prefix not in ("C", "DEC") or general.partition("-")[0] not in GLOBAL:
            raise BadInput("Only a repo's convention or decision overrides, and only a GC- or GD- entry.")
        if not open_ledger(plan, is_global=True).find(general).active:
            raise BadInput(f"{general} is not in force, so there is nothing to override.")
    if not fact.supersedes and not fact.resolves:
        for entry in open_ledger(plan, prefix in GLOBAL).entries(prefix):
            if entry.active and repeats.same_fact(entry.statement, fact.text):
                reason = f"{entry.id} says this already. To add to it, pass --supersedes {entry.id}."
                return _receipt(plan, entry, "unchanged", reason)
    entry = changes.add(plan, KINDS[prefix], fact, fields)
    plan.summary = f"Add {entry.id}: {entry.title}"
    return _receipt(plan, entry, "superseded" if fact.supersedes else "created")


def _closing(kind: Kind) -> str:
    """The status of an entry that another has taken the place of."""
    return "resolved" if kind.prefix == "Q" else "superseded"


def link(plan: Plan, id: str, status: str, by: str) -> Receipt:
    kind = KINDS[id.partition("-")[0]]
    if kind.prefix == "S":
        raise BadInput(f"{id} is a session. To change its goal, use `brain session pivot`.")
    if status != _closing(kind):
        raise BadInput(f"With --by, the status of a {kind.name} entry is {_closing(kind)}.")
    plan.summary = f"Mark {id} as {status} by {checked_id(by)}"
    return _receipt(plan, changes.link(open_ledger(plan, kind.prefix in GLOBAL), id, by), "updated")


def set_status(plan: Plan, id: str, status: str, reason: str, session: str) -> Receipt:
    ledger = open_ledger(plan, id.partition("-")[0] in GLOBAL)
    entry = ledger.find(id)
    kind = entry.kind
    plan.summary = f"Mark {id} as {status}"
    if kind.prefix == "S":
        _end_session(plan, id, status, reason)
        return _receipt(plan, ledger.find(id), "updated", status)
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
    remarks = [reason.strip()]
    if status in ("in-progress", "done"):
        remarks.insert(0, changes.ledger_session(plan.context, session))
    remark = ", ".join(each for each in remarks if each)
    if remark:
        status += f" ({remark})"
    return _receipt(plan, ledger.set_field(entry, "Status", status), "updated")


def _end_session(plan: Plan, id: str, status: str, reason: str) -> None:
    if status not in ENDINGS or (status != "achieved" and not reason):
        raise BadInput(f"A session ends as {', '.join(ENDINGS)}; the last two need --reason.")
    fields: dict[str, Fields] = {
        "achieved": {"Summary": reason},
        "paused": {"Open threads": [reason]},
        "abandoned": {"Abandoned because": reason},
    }
    changes.close_session(plan, id, status, fields[status])
