"""The advisor's check-up: what each layer holds, what a session costs, and what needs attention."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from plainbrain.brain import Brain
from plainbrain.core.limits import count_tokens
from plainbrain.core.memory import PROFILE, Memory
from plainbrain.core.times import DAY, midnight
from plainbrain.setup import checks, doctor, recipe
from plainbrain.setup.doctor import Finding
from plainbrain.setup.questions import LAYERS, SWITCHES, Answers

STALE_DAYS = 30
Line = tuple[str, str]  # a level and a message


def _own(memories: list[Memory], file: str) -> Memory | None:
    return next((m for m in memories if m.id == f"brain/{file}" and m.body), None)


def _identity(brain: Brain, memories: list[Memory]) -> Line:
    if found := _own(memories, "identity.md"):
        return "ok", f"identity.md, about {count_tokens(found.body)} tokens"
    return "warning", "empty. Fill it from `brain setup`, with 'Add or fill a layer'."


def _context(brain: Brain, memories: list[Memory]) -> Line:
    kept, general = brain.sessions.context(), _own(memories, "context.md")
    if kept.text:
        return "ok", f"this branch's: {kept.text}"
    if general and (days := int((brain.context.clock() - midnight(general.modified)) // DAY)) > STALE_DAYS:
        return "warning", f"stale: context.md is {days} days old. Edit it, or fill it from `brain setup`."
    if general:
        return "ok", general.body.partition("\n")[0]
    if kept.handovers:
        return "ok", f"the last session's goal: {kept.handovers[0].goal}"
    return "warning", 'empty. Say where this branch stands: brain session context "TEXT"'


def _working(brain: Brain, memories: list[Memory]) -> Line:
    sessions = brain.sessions.status()
    if crashed := sum(session.state == "crashed" for session in sessions):
        return "warning", f"sessions that stopped without closing: {crashed}. See `brain session status`."
    return "ok", f"notes in open sessions: {sum(len(session.notes) for session in sessions):,}"


def _long_term(brain: Brain, memories: list[Memory]) -> Line:
    saved = [m for m in memories if not m.always_loaded and m.id not in PROFILE]
    if not saved:
        return "warning", 'empty. It fills as you work, or with: brain remember "TEXT"'
    if stale := len(brain.upkeep.verify().stale):
        return "warning", f"memories in reach: {len(saved):,}, of which {stale:,} may be untrue. See `brain verify`."
    return "ok", f"memories in reach: {len(saved):,}"


def _episodic(brain: Brain, memories: list[Memory]) -> Line:
    if count := len(brain.episodes.conversations()):
        return "ok", f"conversations archived here: {count:,}"
    return "warning", "empty here. It fills as you work; `brain ingest` reads older sessions."


def _decay(brain: Brain, memories: list[Memory]) -> Line:
    tiers = Counter(fading.tier for fading in brain.upkeep.tiers())
    counts = f"{tiers['full']:,} whole, {tiers['summary']:,} as summaries, {tiers['line']:,} as one line"
    if tiers["archive"]:
        return "warning", f"{counts}, {tiers['archive']:,} due for the archive. Run `brain tidy`."
    return "ok", counts


def _promotion(brain: Brain, memories: list[Memory]) -> Line:
    waiting = {proposal.id for proposal in brain.inbox() if proposal.action == "make_rule"}
    due = brain.learning.promote(dry_run=True)
    if unasked := len({*due.proposals} - waiting) + len(due.also):
        return "warning", f"repeats not yet taken up: {unasked}; waiting: {len(waiting)}. Run `brain tidy`."
    if waiting:
        return "warning", f"rules waiting for your decision: {len(waiting)}. See `brain inbox`."
    return "ok", f"no backlog; a repeat takes {brain.context.settings['promotion_count']} days or sessions"


EXAMS = dict(zip(LAYERS, (_identity, _context, _working, _long_term, _episodic, _decay, _promotion), strict=True))


def review(brain: Brain, answers: Answers, dir: str | None = None) -> Iterator[Finding]:
    memories = brain.memories()
    brain.search.embed_few()
    for layer, examine in EXAMS.items():
        on = brain.context.settings[SWITCHES[layer]] not in (False, "off")
        level, message = examine(brain, memories) if on else ("off", "off")
        yield Finding(check=layer, level=level, message=message)
    for host in answers["hosts"]:
        yield checks.try_hook(brain, host, dir)
    rules = sum(count_tokens(memory.body) for memory in memories if memory.always_loaded)
    block = count_tokens("\n".join(recipe.instructions(answers, brain.context.brain))) if answers["hosts"] else 0
    yield Finding(check="instructions", level="ok", message=f"about {rules:,} tokens of your rules, {block} of ours")
    yield from (found for found in doctor.examine(brain.context.brain) if found.level != "ok" or found.check == "sync")
