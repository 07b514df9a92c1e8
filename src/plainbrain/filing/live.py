"""Planning changes to STATUS.md or TODO.md."""

from __future__ import annotations

import re

from plainbrain.changes import repeats
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.core.context import STATUS_FILES, TODO_FILES
from plainbrain.core.memory import Memory
from plainbrain.formats import entries, live
from plainbrain.formats.outline import Outline
from plainbrain.text.dates import anchored
from plainbrain.text.phrasing import shorten

STATES = {
    "BLOCKED": r"\b(blocked|stuck|waiting (on|for)|on hold)\b",
    "FAILING": r"\b(failing|red|broken|is down)\b",
    "DONE": r"\b(is|was|are|were|been|got|now) (merged|deployed|released|done|finished|fixed|green|closed)\b",
    "IN PROGRESS": "",
}
PARKED = r"(?i)\b(parked|shelved|on hold|someday|eventually)\b"

COUNT = r"(?<![#\w.:-])\d[\d,]* (?:(?:out )?of \d|(?:[a-z]+ )?(?!was|has|does|needs|fails)[a-z]{3,}s\b)"


def add(plan: Plan, claim: Claim, destination: str) -> Write:
    """File a claim in the repo's own STATUS.md or TODO.md, or else in the workspace's, tagged with the repo."""
    context, repo = plan.context, plan.context.repo if claim.scope == "repo" else None
    names = STATUS_FILES if destination == "status" else TODO_FILES
    own = context.repo_file(*names) if repo else None
    path, tag = own or context.workspace_file(names[0]), repo.key if repo and not own else ""
    text = live.link_pull_requests(entries.inline(claim.text), repo.origin if repo else "")
    if destination == "status":
        if not claim.evidence and claim.kind != "decision" and re.search(COUNT, claim.text):
            plan.warnings.append("A count goes stale. Give the command behind it as evidence, so it can be run again.")
        topic = entries.inline(claim.topic or (f"{repo.name}: " if repo and not own else "") + _subject(claim.text))
        text += _why(claim) + _source(claim)
        document, earlier = plan.open(path, live.STATUS_TEMPLATE), context.repo_keys if tag else ()
        text = live.add_status(document, topic, _state(claim), text, claim.date, tag, earlier)
    else:
        decided = claim.kind == "decision"
        state = "Planned" if decided and not re.search(PARKED, claim.text) else "Parked"
        text = live.add_todo(
            plan.open(path, live.TODO_TEMPLATE),
            title=entries.inline(claim.topic) or live.todo_title(_gist(claim)),
            state=claim.state.capitalize() if claim.state.lower() in ("planned", "parked") else state,
            text=anchored(text, claim.date) + ("" if decided else _why(claim)) + _source(claim),
            date=claim.date,
            decided=_gist(claim) + _why(claim) if decided else "",
            repo=tag,
        )
    return Write(destination=destination, path=path, text=text)


def correct(plan: Plan, old: Memory, claim: Claim) -> str:
    """Put the claim in an item's place, and in the heading where that repeated the old words. Returns its text."""
    document, repo = plan.open(old.path), plan.context.repo if old.scope == "repo" else None
    text = live.link_pull_requests(entries.inline(claim.text), repo.origin if repo else "")
    if "state" in old.fields:  # a whole section of TODO.md
        live.rewrite_todo(document, old, text, claim.date, _gist(claim) + _why(claim))
        return text
    dated = re.match(rf"{entries.DATE.pattern}:\s", old.body)
    text = (f"{claim.date}: " if dated else "") + text + _why(claim) + _source(claim)
    outline = Outline(document.lines)
    section = live.section_at(outline, old.line - 1)
    heading = live.TOPIC.fullmatch(section.title) if section else None
    is_latest = section and outline.after_text(section.body, section.end) == old.end_line
    entries.rewrite(document, old, text)
    if section and heading and dated and is_latest:
        topic, subject = heading[1], _subject(repeats.DRESSING.sub("", old.body))
        if topic.endswith(subject):
            topic = topic.removesuffix(subject) + entries.inline(_subject(claim.text))
        state = _state(claim) if claim.state or heading[2] in STATES else heading[2]
        document.splice(section.start, section.start + 1, [f"{'#' * section.level} {topic} ({claim.date}) -- {state}"])
    return text


def _gist(claim: Claim) -> str:
    return entries.inline(claim.description or claim.text).rstrip(".")


def _why(claim: Claim) -> str:
    return f" ({entries.inline(claim.why)})" if claim.why else ""


def _source(claim: Claim) -> str:
    return f" (source: {entries.inline(claim.evidence)})" if claim.evidence else ""


def _state(claim: Claim) -> str:
    given = entries.inline(claim.state).upper() or {"decision": "DECIDED", "activity": "DONE"}.get(claim.kind)
    return given or next(state for state, words in STATES.items() if re.search(words, claim.text, re.I))


def _subject(text: str) -> str:
    """A heading has one state, so it must be about one thing. News of one pull request shares a section."""
    numbers = set(re.findall(r"#(\d+)\b", text))
    if len(numbers) == 1 and re.search(r"(?i)\b(?:PR|pull request) #\d", text):
        return f"PR #{numbers.pop()}"
    return shorten(re.split(r"[.;:,] ", text)[0], 48).rstrip(".")
