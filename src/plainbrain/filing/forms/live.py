"""What the items of STATUS.md and TODO.md share: which file takes one, and how it is worded."""

from __future__ import annotations

import re

from plainbrain.changes import repeats
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.core.memory import Memory
from plainbrain.filing.forms.entry import EntryForm
from plainbrain.formats import entries, live
from plainbrain.formats.outline import Outline
from plainbrain.text.date_words import ISO_DAY
from plainbrain.text.phrasing import shorten

# The state in a topic's heading, and the wording that shows it. The first that fits is taken.
STATES = {
    "BLOCKED": r"\b(blocked|stuck|waiting (on|for)|on hold)\b",
    "FAILING": r"\b(failing|red|broken|is down)\b",
    "DONE": r"\b(is|was|are|were|been|got|now) (merged|deployed|released|done|finished|fixed|green|closed)\b",
    "IN PROGRESS": "",
}
STATE_OF_KIND = {"decision": "DECIDED", "activity": "DONE"}


class LiveForm(EntryForm):
    file_names: tuple[str, ...]

    def _place(self, plan: Plan, claim: Claim) -> tuple[str, str]:
        """The repo's own file, else the workspace's. That serves every repo, so the repo's key comes with it."""
        context = plan.context
        shared = context.workspace_file(self.file_names[0])
        if claim.scope != "repo" or not context.repo:
            return shared, ""
        own = context.repo_file(*self.file_names)
        if own:
            return own, ""
        return shared, context.repo.key

    def _rewrite(self, plan: Plan, old: Memory, claim: Claim) -> str:
        """Write the claim over an item, and over its topic's heading where that repeated the old words."""
        document = plan.open(old.path)
        text = linked_text(plan, claim.text, old.scope) + why_of(claim) + source_of(claim)
        if not re.match(rf"{ISO_DAY}:\s", old.body):
            entries.rewrite(document, old, text)
            return text
        text = f"{claim.date}: {text}"
        outline = Outline(document.lines)
        section = live.section_at(outline, old.line - 1)
        is_latest = section and outline.after_text(section.body, section.end) == old.end_line
        entries.rewrite(document, old, text)
        if section and is_latest and live.TOPIC.fullmatch(section.title):
            title = _title_after(section.title, old, claim)
            document.splice(section.start, section.start + 1, [f"{'#' * section.level} {title}"])
        return text


def _title_after(title: str, old: Memory, claim: Claim) -> str:
    """A topic's title once its latest item is corrected. A topic or a state in the user's own words stays."""
    topic, state = live.TOPIC.findall(title)[0]
    old_subject = subject_of(repeats.DRESSING.sub("", old.body))
    if topic.endswith(old_subject):
        topic = topic.removesuffix(old_subject) + entries.inline(subject_of(claim.text))
    if claim.state or state in STATES:
        state = state_of(claim)
    return f"{topic} ({claim.date}) -- {state}"


def linked_text(plan: Plan, text: str, scope: str) -> str:
    """The text as one line, with links for its pull requests."""
    repo = plan.context.repo
    origin = repo.origin if repo and scope == "repo" else ""
    return live.link_pull_requests(entries.inline(text), origin)


def why_of(claim: Claim) -> str:
    if not claim.why:
        return ""
    return f" ({entries.inline(claim.why)})"


def source_of(claim: Claim) -> str:
    if not claim.evidence:
        return ""
    return f" (source: {entries.inline(claim.evidence)})"


def state_of(claim: Claim) -> str:
    given = entries.inline(claim.state).upper() or STATE_OF_KIND.get(claim.kind)
    return given or next(state for state, words in STATES.items() if re.search(words, claim.text, re.I))


def subject_of(text: str) -> str:
    """A heading has one state, so it must be about one thing. News of one pull request shares a section."""
    numbers = set(re.findall(r"#(\d+)\b", text))
    if len(numbers) == 1 and re.search(r"(?i)\b(?:PR|pull request) #\d", text):
        return f"PR #{numbers.pop()}"
    first_clause = re.split(r"[.;:,] ", text)[0]
    return shorten(first_clause, 48).rstrip(".")
