"""What each moment of a session calls for. Runs in the hook, so each branch imports only what it needs."""

from __future__ import annotations

import os
from functools import cached_property

from plainbrain import limits
from plainbrain.sessions.events import Reply
from plainbrain.sessions.log import SessionLog, call_mark, mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.memory import Hit, Memory
    from plainbrain.places import Places
    from plainbrain.recall.library import Library
    from plainbrain.sessions.events import Event
    from plainbrain.sessions.showing import Shown

# How long a hook may spend indexing changed files before it leaves the rest to the background.
START_SECONDS = 1.5
PROMPT_SECONDS = 0.5


class Responder:
    def __init__(self, places: Places, event: Event) -> None:
        self.places, self.event = places, event
        self.log = SessionLog(places, event.session)

    @cached_property
    def library(self) -> Library:
        from plainbrain.recall.library import Library

        return Library(self.places)

    def respond(self) -> Reply:
        reply: Reply | None = getattr(self, f"_on_{self.event.kind}")()
        return reply or Reply()

    # The moments

    def _on_start(self) -> Reply | None:
        if self.event.source == "compact":
            self.log.add("compacted", agent=self.event.agent)
        self.places.record_project()
        self._catch_up(START_SECONDS)
        # A resumed or forked conversation still holds what it was given.
        briefed = any(entry["moment"] == "briefing" for entry in self.log.in_context(self.event.agent))
        return None if briefed or self.event.source == "fork" else self._brief()

    def _on_subagent(self) -> Reply:
        self._catch_up(PROMPT_SECONDS)
        return self._brief()

    def _on_prompt(self) -> Reply | None:
        from plainbrain.sessions.own_words import own_sentences

        if not self.event.prompt:
            return None
        self.log.add("prompt", typed=[mark(sentence) for sentence in own_sentences(self.event.prompt)])
        self._catch_up(PROMPT_SECONDS)
        hits = self.library.suggest(self.event.prompt, skip=self._model_has)
        return self._show(hits, "prompt", "Saved earlier; may bear on this prompt.")

    def _on_before_tool(self) -> Reply | None:
        if self.event.tool == "memory":
            self.log.add("call", mark=call_mark(self.event.input))
            return None
        from plainbrain.upkeep import guards

        return guards.check(self.places, self.event)

    def _on_after_tool(self) -> Reply | None:
        path = self.event.path
        if not path:
            return None
        if self.event.tool == "read" and path.endswith(".md") and (read := self._notes_at(path)):
            self._record(read, "read", 0)
        return self._show(self.library.for_path(path), "file", "Saved earlier; cites the file just opened.")

    def _on_tool_failed(self) -> Reply | None:
        return self._show(self.library.for_error(self.event.error), "error", "This error has been met before.")

    def _on_stop(self) -> None:
        # The worker also sees edits in place, which a hook's quick look at folders does not.
        archive = self.places.settings["episodes"] and self.event.transcript
        self._hand_over("archive" if archive else "index", **({"transcript": archive} if archive else {}))

    _on_end = _on_stop

    # What they share

    def _hand_over(self, task: str, **details: str) -> None:
        from plainbrain.sessions import spool

        spool.hand_over(self.places, task, **details)

    def _catch_up(self, seconds: float) -> None:
        if self.library.refresh(quick=True, seconds=seconds):
            self._hand_over("index")

    def _brief(self) -> Reply:
        from plainbrain.sessions.briefing import brief

        return self._give(brief(self.library, self._host_lists), "briefing")

    def _notes_at(self, path: str) -> list[Memory]:
        return [memory for memory in self.library.named(path) if not memory.key]

    @cached_property
    def _host_index(self) -> str:
        """The part of its own MEMORY.md that Claude Code loads."""
        if self.event.host != "claude" or not self.places.host_memory or not self.places.host_memory_is_on:
            return ""
        try:
            with open(os.path.join(self.places.host_memory, "MEMORY.md"), encoding="utf-8", errors="replace") as file:
                return "\n".join(file.read(limits.INDEX_CHARS).split("\n")[: limits.INDEX_LINES])
        except OSError:
            return ""

    def _host_lists(self, memory: Memory) -> bool:
        hosted = self.places.host_memory and memory.path.startswith(self.places.host_memory + os.sep)
        return bool(hosted) and (memory.body[:80] if memory.key else memory.file) in self._host_index

    def _model_has(self, memory: Memory) -> bool:
        """A line in the briefing or in the host's index counts only where the memory has no more to say."""
        moments = {entry["moment"] for entry in self.log.in_context(self.event.agent) if memory.id in entry["ids"]}
        if moments - {"briefing"} or (memory.key and self._host_lists(memory)):
            return True
        return bool(moments) and _says_no_more(memory)

    def _show(self, hits: Sequence[Hit], moment: str, about: str) -> Reply | None:
        if not (hits := [hit for hit in hits if not self._model_has(hit)]):
            return None
        from plainbrain.sessions.showing import recalled
        from plainbrain.upkeep.ageing import aged

        return self._give(recalled(aged(self.places, hits, hook=True), about, limits.PROMPT_TOKENS), moment)

    def _give(self, shown: Shown, moment: str) -> Reply:
        if shown.text:
            self._record(shown.memories, moment, limits.count_tokens(shown.text))
        return Reply(context=shown.text)

    def _record(self, memories: Sequence[Memory], moment: str, tokens: int) -> None:
        from plainbrain.usage import Usage

        ids = [memory.id for memory in memories]
        self.log.add("shown", moment=moment, agent=self.event.agent, ids=ids, tokens=tokens)
        # Were a line in the briefing a use, whatever is briefed once would be briefed for ever.
        if moment != "briefing":
            Usage(self.places).used(ids)


def _says_no_more(memory: Memory) -> bool:
    from plainbrain.sessions.briefing import LINE_TOKENS

    rest = memory.body.replace(memory.description, "", 1)
    # A bare `**Why:** Recorded 2026-01-02.` adds nothing.
    return (
        limits.count_tokens(memory.description) <= LINE_TOKENS
        and len(rest.strip()) <= 32
        and (not rest.strip() or rest.strip().startswith("**Why:**"))
    )
