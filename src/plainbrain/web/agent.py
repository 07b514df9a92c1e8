"""What the agent sees: the hook's own answers to a session's start and first prompt, with nothing recorded."""

from __future__ import annotations

from starlette.responses import Response

from plainbrain.core import limits
from plainbrain.hosts import HOSTS
from plainbrain.injection.preview import Rehearsal
from plainbrain.web.visit import Visit

NAMES = {
    "claude": "Claude Code",
    "codex": "Codex CLI",
    "gemini": "Gemini CLI",
    # The layers of a briefing
    "identity": "Identity",
    "critical": "Critical memories",
    "context": "Where work stands",
    "ledger": "Ledger",
    "index": "Index lines",
    "rules": "Rules that this host does not load",
    "framing": "Framing",
    # The signals of a score
    "keywords": "Shared words",
    "entities": "Shared identifiers",
    "nearness": "Words close together",
    "meaning": "Similar meaning",
    "links": "Linked to a match",
    "length": "Long note",
    "guidance": "Guidance from you",
    "priority": "Priority",
    "use": "Often used",
    "recency": "Recent",
    "decay": "Faded",
}


def show(visit: Visit) -> Response:
    brain, prompt = visit.brain(), visit["prompt"].strip()
    limits.check_length("prompt", prompt)
    brain.search.refresh()
    host = visit["host"] if visit["host"] in HOSTS else HOSTS[0]
    session, enabled = Rehearsal(brain.context, brain.search, host), brain.context.enabled
    briefing = session.briefing() if enabled else ""
    injected = session.prompt(prompt) if enabled and prompt else ""
    found = brain.recall(prompt, 5) if enabled and prompt else []
    ids = {memory.id for memory in session.given["prompt"]}
    return visit.render(
        "agent",
        context=brain.context,
        limits=limits,
        names=NAMES,
        host=host,
        hosts={name: NAMES.get(name, name) for name in HOSTS},
        briefing=briefing,
        layers=session.layers,
        loaded=session.loaded(),
        prompt=prompt,
        injected=injected,
        given=session.given["prompt"],
        close={hit.id for hit in brain.suggest(prompt)} if found else (),
        passed=[hit for hit in found if hit.id not in ids][:3],
    )
