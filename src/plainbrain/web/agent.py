"""What the agent sees: the hook's own answers to a session's start and first prompt, with nothing recorded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from plainbrain import limits
from plainbrain.brain import Brain
from plainbrain.errors import BadInput
from plainbrain.hosts import HOSTS
from plainbrain.memory import Memory
from plainbrain.recall.library import Filter
from plainbrain.sessions import hearing, held
from plainbrain.sessions.events import Event, Reply
from plainbrain.sessions.log import SessionLog
from plainbrain.sessions.respond import Responder
from plainbrain.sessions.showing import Shown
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


class _Unwritten(SessionLog):
    def _append(self, entry: dict[str, Any]) -> None:
        self.entries.append(entry)


class Rehearsal(Responder):
    """A session that leaves no log, use count, cue or background job."""

    def __init__(self, brain: Brain, host: str) -> None:
        super().__init__(brain.places, Event(kind="start", host=host, session="rehearsal", cwd=brain.places.cwd))
        self.library, self.log = brain.library, _Unwritten(brain.places, self.event.session)
        self.given: dict[str, list[Memory]] = {"briefing": [], "prompt": []}
        self.layers: Counter[str] = Counter()

    def briefing(self) -> str:
        text = self._brief().context
        self.layers["framing"] = limits.count_tokens(text) - self.layers.total()
        return text

    def prompt(self, text: str) -> str:
        self.event = self.event.replace(kind="prompt", prompt=text)
        return self.respond().context

    def loaded(self) -> Counter[str]:
        """The tokens of memory in each file that the host loads by itself."""
        tokens = Counter({"MEMORY.md": limits.count_tokens(self._loaded._index)})
        missed = {rule.id for rule in self._loaded.missed_rules(self.library)}
        for rule in self.library.memories(Filter(form="rule")):
            if rule.always_loaded and rule.id not in missed:
                tokens[hearing.short_path(self.places, rule.path)] += limits.count_tokens(rule.body)
        return +tokens

    def _give(self, shown: Shown, moment: str) -> Reply:
        self.given[moment] += shown.memories
        if moment == "briefing":
            is_rules = shown.memories and not shown.layers
            self.layers.update({"rules": limits.count_tokens(shown.text)} if is_rules else shown.layers)
        return super()._give(shown, moment)

    def _hear(self, prompt: str) -> Reply:
        places = self.places
        found, rotate = hearing.cues_in(prompt) if places.settings["capture"] != "manual" else ([], ())
        cues = [held.new(places, cue.kind, cue.scope, cue.text, cue.sure, self.event.session) for cue in found]
        cues = [cue.replace(sure=cue.sure and bool(places.repo or cue.scope == "global")) for cue in cues]
        return hearing._announce(places, cues, rotate) if cues else Reply()

    def _hand_over(self, task: str, **details: str) -> None:
        return

    def _record(self, memories: Sequence[Memory], moment: str, tokens: int) -> None:
        self.log.add("shown", moment=moment, agent="", ids=[memory.id for memory in memories], tokens=tokens)


def show(visit: Visit) -> Response:
    brain, prompt = visit.brain(), visit["prompt"].strip()
    if len(prompt) > limits.CLAIM_CHARS:
        raise BadInput(f"The prompt has {len(prompt):,} characters; try one of at most {limits.CLAIM_CHARS:,}.")
    brain.library.refresh()
    host = visit["host"] if visit["host"] in HOSTS else HOSTS[0]
    session, enabled = Rehearsal(brain, host), brain.places.enabled
    briefing = session.briefing() if enabled else ""
    injected = session.prompt(prompt) if enabled and prompt else ""
    found = brain.recall(prompt, 5) if enabled and prompt else []
    ids = {memory.id for memory in session.given["prompt"]}
    return visit.render(
        "agent",
        places=brain.places,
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
