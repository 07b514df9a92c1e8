"""`brain mcp`: memory as tools for an agent. Every word of the schemas is paid for in every request."""

import asyncio
import json
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal, cast

from mcp.server import MCPServer
from mcp.server.mcpserver import Context as ToolContext
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, CallToolResult, ErrorData, JSONRPCError, TextContent, Tool, ToolAnnotations
from pydantic import Field

from plainbrain.brain import Brain
from plainbrain.changes.receipt import Receipt
from plainbrain.core import config
from plainbrain.core.context import Context
from plainbrain.core.memory import PRIORITIES, TYPES
from plainbrain.core.state import session_log
from plainbrain.core.times import timestamp
from plainbrain.core.version import __version__
from plainbrain.errors import BrainError
from plainbrain.hosts import INSTRUCTIONS, SERVER
from plainbrain.search.search import Filter
from plainbrain.search.turns.turn import Turn
from plainbrain.sessions.work_status import guardrail, latest_notes
from plainbrain.text import taxonomy
from plainbrain.text.kinds import KINDS
from plainbrain.text.memory_text import fit, label, recalled
from plainbrain.text.phrasing import shorten
from plainbrain.text.quoting import defuse, quote
from plainbrain.upkeep.ageing import abridged

TOKENS_PER_HIT = 160
SHOW_CHARS = 40_000
MAX_ITEMS = 100
MAX_HITS = 20
REQUEST_BYTES = 16_000_000
FILTERS = ("mode", *Filter.__annotations__)
CHOICES: dict[str, Collection[str]] = {
    "scope": ("repo", "global"),
    "type": TYPES,
    "priority": PRIORITIES,
    "taxon": taxonomy.FOLDERS,
}

Kind = Literal[KINDS]  # type: ignore[valid-type]
Evidence = Annotated[
    str,
    Field(description="For a rule or correction, the user's sentence, whole and verbatim; else the command or output"),
]
# One object, since a schema for each filter would cost several times the tokens.
Filters = Annotated[
    dict[str, Any],
    Field(
        description="Any of: inactive (true), scope (repo, global), type, tag, since (YYYY-MM-DD), project, category, "
        "topic, taxon, links_to, priority, status, form, mode (keyword, semantic)"
    ),
]
READS = ToolAnnotations(read_only_hint=True)
ADDS = ToolAnnotations(destructive_hint=False)


def _lean(schema: Any) -> Any:
    """Without the titles, empty defaults and null branches that pydantic adds, which tell a model nothing."""
    if not isinstance(schema, dict):
        return schema
    schema = {**schema.get("anyOf", [{}])[0], **schema}
    kept = {
        key: value for key, value in schema.items() if key not in ("title", "anyOf") and (key != "default" or value)
    }
    return {key: _lean(value) for key, value in kept.items()}


def _without_nulls(value: Any) -> Any:
    """Many models send null for an argument that they mean to leave out, also within a list of items."""
    if isinstance(value, dict):
        return {name: _without_nulls(inner) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value


class Server(MCPServer[Any]):
    _told: tuple[str, ...] = ()

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: ToolContext[Any, Any] | None = None
    ) -> Any:
        result = await super().call_tool(name, _without_nulls(arguments), context)
        # A client without hooks has no other way to hear of them.
        untold = [slip for slip in config.slips() if slip not in self._told]
        if untold and isinstance(result, CallToolResult):
            self._told += tuple(untold)
            result.content.append(TextContent(type="text", text=defuse(f"Tell the user: {' '.join(untold)}")))
        return result

    async def run_stdio_async(self) -> None:
        """As the library's, which would hold a request of any size in memory several times over."""

        async def requests() -> AsyncIterator[str]:
            while line := await asyncio.to_thread(sys.stdin.buffer.readline, REQUEST_BYTES):
                if len(line) < REQUEST_BYTES:
                    yield line.decode(errors="replace")
                else:
                    await write.send(SessionMessage(await asyncio.to_thread(_refuse_rest, line)))

        try:
            async with stdio_server(cast(Any, requests())) as (read, write):
                await self._lowlevel_server.run(read, write, self._lowlevel_server.create_initialization_options())
        except* BrokenPipeError:  # the client has gone; a plain exit would wait for the thread that reads from it
            os._exit(1)


def _refuse_rest(start: bytes) -> JSONRPCError:
    """Skip to the end of an oversized request. Clients put its id before or after the parameters."""
    end = start
    while not end.endswith(b"\n") and (more := sys.stdin.buffer.readline(REQUEST_BYTES)):
        end = end[-200:] + more
    id = rb'"id"\s*:\s*(0|-?[1-9]\d*|"[\w .:-]*")'
    found = re.match(rb"\s*\{[^{]*?" + id, start[:200]) or re.search(id + rb"[^{}]*\}\s*$", end[-200:])
    message = f"The request is larger than {REQUEST_BYTES // 1_000_000} MB, so nothing was done. Shorten or split it."
    error = ErrorData(code=INVALID_REQUEST, message=message)
    return JSONRPCError(jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error)


def _checked(filters: dict[str, Any], episodes: bool) -> dict[str, Any]:
    """A filter that is misspelt or mistyped must not pass for one that nothing matches."""
    known, given = ("mode",) if episodes else FILTERS, {name: value for name, value in filters.items() if value}
    for name, value in given.items():
        if name not in known:
            raise ToolError(f"There is no filter '{shorten(name, 40)}' here. The filters are: {', '.join(known)}.")
        if not isinstance(value, bool if name == "inactive" else str):
            raise ToolError(f"The filter '{name}' takes {'true or false' if name == 'inactive' else 'one string'}.")
        if name in CHOICES and value not in CHOICES[name]:
            raise ToolError(f"The filter '{name}' takes one of: {', '.join(CHOICES[name])}.")
    return given


def _turns(turns: Sequence[Turn]) -> str:
    lines = []
    for turn in turns:
        lines.append(f"{turn.time[:16]}, session {turn.session}")
        for part in filter(None, (turn.before, turn, turn.after)):
            text = fit(turn.excerpt or turn.text, TOKENS_PER_HIT) if part is turn else fit(part.text, 60)
            lines.append(f"{'>' if part is turn else ' '} {part.speaker}: {text}")
    return quote("\n".join(lines), "From past conversations.") if lines else "no match"


def _receipt(done: Receipt) -> str:
    lines = [f"{'dry run: ' if done.dry_run else ''}{done.action} {done.path}".strip(), done.reason]
    lines += [f"also {write.path}" for write in done.also if done.action != "proposed"]
    lines += [f"rotate {name} (tell the user: it was exposed, and has not been stored)" for name in done.rotate]
    lines += [f"waits for the user: brain inbox diff {id}" for id in done.proposals]
    if done.similar:
        alike = "\n".join(f"- {label(hit)}: {hit.headed(shorten(hit.description, 160))}" for hit in done.similar)
        lines.append(quote(alike, "Look-alikes: merge one that says the same, forget one that this contradicts."))
    return "\n".join(filter(None, [*lines, *done.warnings]))


def _session_receipt(receipts: Sequence[Receipt]) -> str:
    rows, notes = ["| item | destination | file | new/updated |", "|---|---|---|---|"], []
    for number, done in enumerate(receipts, 1):
        # The item's own text may hold the secret that was taken out.
        what = shorten(done.name.replace("-", " ") or f"item {number}", 50).replace("|", "/")
        if done.action in ("discarded", "failed"):
            notes.append(f"not saved: {what} ({done.reason})")
        else:
            rows.append(f"| {what} | {done.destination} | {done.path} | {done.action.replace('created', 'new')} |")
            notes += [f"unfinished: {what}"] if done.kind == "live-state" else []
            notes += [f"similar: {what} ~ {hit.short_name}" for hit in done.similar[:1]]
    notes += [f"rotate: {name}" for done in receipts for name in done.rotate]
    notes += [f"waits for the user: brain inbox diff {id}" for done in receipts for id in done.proposals]
    notes += [warning for done in receipts for warning in done.warnings]
    saved = sum(done.saved for done in receipts)
    failed = any(done.action == "failed" for done in receipts)
    last = "fix the items that failed and send them again" if failed else "safe to /compact"
    marker = f"save-session: saved {saved} items at {timestamp(time.time())}"
    return defuse("\n".join([*rows, "", *dict.fromkeys(notes), marker, last]))


def _saved(brain: Brain, dry_run: bool, save: Callable[[], list[Receipt]]) -> list[Receipt]:
    """What the hook caught in the prompt is saved first, so that the agent's better wording can replace it."""
    brain.sessions.cues(dry_run=dry_run)
    receipts = save()
    for done in receipts:
        done.similar = tuple(hit for hit in done.similar if any(m.active for m in brain.search.named(hit.id)))
    return receipts


def _unsaved(brain: Brain) -> list[str]:
    return [f"unsaved {cue.kind}: {shorten(cue.text, 300)}" for cue in brain.sessions.unsaved()[-20:]]


def _session_status(brain: Brain) -> str:
    lines = [f"context: {text}"] if (text := brain.sessions.context().text) else []
    for each in brain.sessions.status():
        lines.append(f"{'this session' if each.own else each.state}, {each.id}: {each.goal or 'no goal'}")
        lines += [*each.tallies.lines(), *latest_notes(each.notes)] if each.own else []
    lines += _unsaved(brain)
    about = "Open sessions, and what the user said that nobody has saved."
    return quote("\n".join(lines), about) if lines else "No goal, and nothing unsaved."


def _session(brain: Brain, action: str, text: str, status: str, threads: Sequence[str]) -> str:
    sessions = brain.sessions
    if action == "sweep":
        sessions.sweep()
    if action in ("status", "sweep") or (action == "context" and not text.strip()):
        return _session_status(brain)
    if action == "close":
        unsaved = _unsaved(brain)
        done = sessions.close(status, text, threads)
        closed = _receipt(done.replace(action=f"closed {done.name} as {status}".replace("  ", " ")))
        return "\n".join([closed, *([quote("\n".join(unsaved), "Remember what should last.")] if unsaved else [])])
    verbs = {"start": sessions.start, "pivot": sessions.pivot, "resume": sessions.resume, "park": sessions.park}
    done = {**verbs, "note": sessions.note, "context": sessions.set_context}[action](text)
    lines = [_receipt(done.replace(action=f"{done.action} {done.name}".strip()))]
    lines += [_session_status(brain)] if action == "resume" else []
    return "\n".join([*lines, guardrail(brain.context)] if action in ("start", "resume") else lines)


def build(dir: str | None = None) -> Server:
    server = Server(SERVER, instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")

    @contextmanager
    def opened(ctx: ToolContext[Any, Any]) -> Iterator[Brain]:
        """A Brain for one call, since calls run in threads and the settings may change between them."""
        try:
            context = Context(dir)
            if config.switched_off(*context.repo_ids or [context.cwd]):
                raise ToolError("The user has switched memory off here. Carry on without it.")
            if not context.enabled:
                raise ToolError(f"Memory is off for now. Tell the user: {' '.join(config.slips())}")
            session = session_log.session_that_called(
                context, (ctx.request_context.params or {}).get("arguments") or {}
            )
            with Brain(dir, author="agent", session=session) as brain:
                yield brain
        except (BrainError, OSError) as error:
            raise ToolError(str(error)) from None

    @server.tool(annotations=READS, structured_output=False)
    def recall(
        ctx: ToolContext[Any, Any],
        query: str,
        limit: int = 5,
        episodes: bool = False,
        all_repos: bool = False,
        filters: Filters | None = None,
    ) -> str:
        """Search saved memory by keyword and meaning; with episodes, past conversations (dates in the query work)."""
        limit, wanted = min(max(limit, 1), MAX_HITS), _checked(filters or {}, episodes)
        wanted["all_repos"] = all_repos
        with opened(ctx) as brain:
            if episodes:
                return _turns(brain.recall_turns(query, limit, **wanted))
            hits = abridged(brain.context, brain.recall(query, limit, **wanted))
            hits = [hit if hit.active else hit.replace(notes=(hit.status, *hit.notes)) for hit in hits]
            shown = recalled(hits, "Best first; `show` gives one in full.", TOKENS_PER_HIT * (limit + 1))
            brain.mark_used(shown.memories[:1])
            return shown.text or "no match"

    @server.tool(annotations=READS, structured_output=False)
    def show(ctx: ToolContext[Any, Any], name: str) -> str:
        """Read one memory in full."""
        with opened(ctx) as brain:
            memory = brain.show(name)
            cut = "\n[cut: read the file for the rest]" if len(memory.body) > SHOW_CHARS else ""
            head = f"{memory.path} ({memory.status}, {memory.modified[:10]})\n{memory.headline}"
            return quote(f"{head}\n\n{memory.body[:SHOW_CHARS]}{cut}", "A saved memory.")

    @server.tool(annotations=ADDS, structured_output=False)
    def remember(
        ctx: ToolContext[Any, Any],
        text: Annotated[str, Field(description="One self-contained fact. A rule keeps the user's words")],
        kind: Kind | None = None,
        scope: Literal["repo", "several", "all", "none"] | None = None,
        evidence: Evidence = "",
        why: str = "",
        how_to_apply: str = "",
        name: Annotated[str, Field(description="kebab-case lesson")] = "",
        description: Annotated[str, Field(description="The lesson in one line")] = "",
        volatility: Literal["stable", "may-change", "short-lived"] | None = None,
        owner_doc: Annotated[str, Field(description="A Markdown file that already covers the topic")] = "",
        contributors: Annotated[bool, Field(description="A repo-fact for the README or docs")] = False,
        supersedes: Annotated[str, Field(description="A ledger id")] = "",
        resolves: Annotated[str, Field(description="A ledger's Q- id")] = "",
        asked: Annotated[bool, Field(description="The user asked to save it")] = False,
        dry_run: bool = False,
    ) -> str:
        """Save one fact. Give kind and scope; it picks the file, strips secrets and updates a repeat in place."""
        hints = {"kind": kind, "scope": scope, "volatility": volatility, "owner_doc": owner_doc, "asked": asked}
        wording = {
            "evidence": evidence,
            "why": why,
            "how_to_apply": how_to_apply,
            "name": name,
            "description": description,
        }
        with opened(ctx) as brain:
            hints |= {"supersedes": supersedes, "resolves": resolves, "contributors": contributors}
            (done,) = _saved(brain, dry_run, lambda: [brain.remember(text, dry_run, **hints, **wording)])
            return _receipt(done)

    @server.tool(annotations=ADDS, structured_output=False)
    def save_session(
        ctx: ToolContext[Any, Any], items: Annotated[list[dict[str, Any]], Field(max_length=MAX_ITEMS)]
    ) -> str:
        """Save many facts at once, as before compaction. Each item has the fields of remember."""
        with opened(ctx) as brain:
            return _session_receipt(_saved(brain, False, lambda: brain.remember_all(items)))

    @server.tool(annotations=ADDS, structured_output=False)
    def correct(
        ctx: ToolContext[Any, Any],
        name: str,
        text: str,
        evidence: str = "",
        why: str = "",
        passage: str = "",
        whole: bool = False,
    ) -> str:
        """Replace a wrong memory with text, archiving the old. If it says more, quote the passage, or set whole."""
        with opened(ctx) as brain:
            choices: dict[str, Any] = {"evidence": evidence, "why": why, "passage": passage, "whole": whole}
            (done,) = _saved(brain, False, lambda: [brain.correct(name, text, **choices)])
            return _receipt(done)

    @server.tool(annotations=ADDS, structured_output=False)
    def merge(ctx: ToolContext[Any, Any], keep: str, others: Annotated[list[str], Field(max_length=MAX_ITEMS)]) -> str:
        """Fold memories that say the same into the note keep."""
        with opened(ctx) as brain:
            return _receipt(brain.merge(keep, *others))

    @server.tool(annotations=ADDS, structured_output=False)
    def forget(ctx: ToolContext[Any, Any], name: str, reason: str) -> str:
        """Withdraw a memory that no longer holds. Its text is kept."""
        with opened(ctx) as brain:
            return _receipt(brain.forget(name, reason))

    @server.tool(annotations=ADDS, structured_output=False)
    def session(
        ctx: ToolContext[Any, Any],
        action: Literal["start", "note", "park", "pivot", "close", "resume", "status", "sweep", "context"],
        text: Annotated[str, Field(description="The goal, note, item to park, summary, id to resume or context")] = "",
        status: Literal["achieved", "paused", "abandoned"] = "achieved",
        threads: Annotated[tuple[str, ...], Field(description="Left open at the close")] = (),
    ) -> str:
        """Keep this session's goal. A note survives compaction; context is told to each session on this branch."""
        with opened(ctx) as brain:
            return _session(brain, action, text, status, threads)

    return server
