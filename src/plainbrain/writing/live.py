"""Planning an entry in STATUS.md or TODO.md."""

from __future__ import annotations

import re

from plainbrain.formats import entries, live
from plainbrain.places import STATUS_FILES, TODO_FILES
from plainbrain.words import shorten
from plainbrain.writing.claim import Claim
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Write

STATES = {
    "BLOCKED": r"\b(blocked|stuck|waiting (on|for)|on hold)\b",
    "FAILING": r"\b(failing|red|broken|is down)\b",
    "DONE": r"\b(is|was|are|were|been|got|now) (merged|deployed|released|done|finished|fixed|green|closed)\b",
    "IN PROGRESS": "",
}
PARKED = r"(?i)\b(parked|shelved|on hold|someday|eventually)\b"


def add(plan: Plan, claim: Claim, destination: str) -> Write:
    places, repo = plan.places, plan.places.repo if claim.scope == "repo" else None
    names = STATUS_FILES if destination == "status" else TODO_FILES
    own = places.repo_file(*names) if repo else None
    path, tag = own or places.workspace_file(names[0]), repo.key if repo and not own else ""
    text = live.link_pull_requests(entries.inline(claim.text), repo.origin if repo else "")
    why = f" ({entries.inline(claim.why)})" if claim.why else ""
    # A count is only as good as the query behind it.
    source = f" (source: {entries.inline(claim.evidence)})" if claim.evidence else ""
    if destination == "status":
        topic = claim.topic or (f"{repo.name}: " if repo and not own else "") + _subject(claim.text)
        state = claim.state or {"decision": "DECIDED", "activity": "DONE"}.get(claim.kind)
        state = state or next(state for state, words in STATES.items() if re.search(words, claim.text, re.I))
        heading = entries.inline(topic), entries.inline(state).upper()
        text = live.add_status(plan.open(path, live.STATUS_TEMPLATE), *heading, text + why + source, claim.date, tag)
    else:
        gist = entries.inline(claim.description or claim.text).rstrip(".")
        decided = claim.kind == "decision"
        state = "Planned" if decided and not re.search(PARKED, claim.text) else "Parked"
        text = live.add_todo(
            plan.open(path, live.TODO_TEMPLATE),
            entries.inline(claim.topic) or shorten(gist, 70),
            claim.state.capitalize() if claim.state.lower() in ("planned", "parked") else state,
            text + source if decided else text + why + source,
            claim.date,
            gist + why if decided else "",
            tag,
        )
    return Write(destination=destination, path=path, text=text)


def _subject(text: str) -> str:
    """A heading has one state, so it must be about one thing. News of one pull request shares a section."""
    numbers = set(re.findall(r"#(\d+)\b", text))
    if len(numbers) == 1 and re.search(r"(?i)\b(?:PR|pull request) #\d", text):
        return f"PR #{numbers.pop()}"
    return shorten(re.split(r"[.;:,] ", text)[0], 48).rstrip(".")
