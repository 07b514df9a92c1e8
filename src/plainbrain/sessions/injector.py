"""Injecting memories: within a budget of tokens, once in each context, and logged for `brain why`. Light."""

from __future__ import annotations

from functools import cached_property

from plainbrain import limits
from plainbrain.sessions.events import Reply
from plainbrain.sessions.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.memory import Hit, Memory
    from plainbrain.places import Places
    from plainbrain.recall.library import Library
    from plainbrain.sessions.events import Event
    from plainbrain.sessions.host_context import HostContext
    from plainbrain.sessions.memory_text import Shown

ROW_TOKENS = 100


class Injector:
    def __init__(self, places: Places, event: Event) -> None:
        self.places, self.event = places, event
        self.log = SessionLog(places, event.session)

    @cached_property
    def library(self) -> Library:
        from plainbrain.recall.library import Library

        return Library(self.places)

    @cached_property
    def _host(self) -> HostContext:
        from plainbrain.sessions.host_context import HostContext

        return HostContext(self.library, self.event.host)

    def _brief(self) -> Reply:
        """What a new context starts with: the briefing, the rules that its host misses, and working memory."""
        from plainbrain.sessions import work_status
        from plainbrain.sessions.briefing import brief, rules_block
        from plainbrain.words import shorten

        subagent = bool(self.event.agent)
        status = work_status.for_briefing(self.places, self.event.session, subagent)
        rules = self._give(rules_block(self._host.missed_rules()), "briefing")
        notes = "" if subagent else work_status.working_memory(self.places, self.event.session)
        spent = limits.count_tokens(rules.context + notes)
        reply = self._give(brief(self.library, self._host.lists, status.lines, status.ask, spent), "briefing")
        self._log_text(notes, "notes")
        goals = "; ".join(shorten(desk.goal, 80) or "no goal" for desk in status.crashed)
        offer = f"A session here stopped without closing ({goals}). Ask to resume it." if goals else ""
        return reply.plus(rules).plus(Reply(context=notes, message=offer))

    def _reading_list(self, prompt: str, budget: int) -> Reply:
        """The files that the ledger's "Read for X" table names for this prompt."""
        from plainbrain import ledger_folders

        if not ledger_folders.any_in_reach(self.places):
            return Reply()
        from plainbrain.folders import fingerprint
        from plainbrain.ledger.reading import rows_for
        from plainbrain.quoting import quote
        from plainbrain.sessions.cue_hooks import short_path

        had = {row for entry in self.log.in_context(self.event.agent) for row in entry.get("rows", ())}
        lines: dict[str, str] = {}
        text = ""
        for topic, paths in rows_for(self.places, prompt):
            line = f"- {topic}: {', '.join(short_path(self.places, path) for path in paths)}"
            longer = quote("\n".join([*lines.values(), line]), "The ledger's files to read for this task.")
            if fingerprint(line) not in had and limits.count_tokens(longer) <= min(budget, ROW_TOKENS):
                lines[fingerprint(line)], text = line, longer
        self._log_text(text, "rows", rows=list(lines))
        return Reply(context=text)

    def _log_text(self, text: str, moment: str, **details: object) -> None:
        """Log injected text that holds no memory."""
        if text:
            tokens = limits.count_tokens(text)
            self.log.add("shown", moment=moment, agent=self.event.agent, ids=[], tokens=tokens, **details)

    def _model_has(self, memory: Memory) -> bool:
        """Whether injecting it would add nothing. A line in the briefing is enough only for a one-line memory."""
        moments = {entry["moment"] for entry in self.log.in_context(self.event.agent) if memory.id in entry["ids"]}
        if moments - {"briefing"} or (memory.key and self._host.lists(memory)):
            return True
        from plainbrain.memory import PROFILE
        from plainbrain.sessions.memory_text import PROFILE_TOKENS

        settings = self.places.settings
        if memory.id in PROFILE:  # if its layer is switched off, it is never injected
            given = bool(moments) and limits.count_tokens(memory.body) <= PROFILE_TOKENS
            return given or not settings[PROFILE[memory.id]]
        return bool(moments) and (settings["injection"] == "everything" or _fits_one_line(memory))

    def _show(self, hits: Sequence[Hit], moment: str, about: str, budget: int = limits.PROMPT_TOKENS) -> Reply:
        if not self.places.settings["long_term"] or not (hits := [hit for hit in hits if not self._model_has(hit)]):
            return Reply()
        from plainbrain.sessions.memory_text import recalled
        from plainbrain.upkeep.ageing import aged

        hits = aged(self.places, hits, hook=True)
        if any(hit.form == "ledger" for hit in hits):
            from plainbrain.ledger.overrides import noted

            hits = noted(self.library, hits)
        return self._give(recalled(hits, about, budget), moment)

    def _give(self, shown: Shown, moment: str) -> Reply:
        if shown.text:
            self._record(shown.memories, moment, limits.count_tokens(shown.text))
        return Reply(context=shown.text)

    def _record(self, memories: Sequence[Memory], moment: str, tokens: int) -> None:
        ids = [memory.id for memory in memories]
        self.log.add("shown", moment=moment, agent=self.event.agent, ids=ids, tokens=tokens)
        # The briefing favours used memories, so counting it as a use would keep the same ones in it for ever.
        if moment != "briefing" and ids:
            from plainbrain.usage import Usage

            Usage(self.places).used(ids)


def _fits_one_line(memory: Memory) -> bool:
    """Whether its line in the briefing holds all of it."""
    from plainbrain.sessions.briefing import LINE_TOKENS

    rest = memory.body.replace(memory.description, "", 1)
    # A bare `**Why:** Recorded 2026-01-02.` adds nothing.
    return (
        limits.count_tokens(memory.description) <= LINE_TOKENS
        and len(rest.strip()) <= 32
        and (not rest.strip() or rest.strip().startswith("**Why:**"))
    )
