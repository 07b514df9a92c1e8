"""What was said in a transcript: Claude Code's, pi's, Codex's, Gemini CLI's or the episode format.

All five are JSON Lines, read one record at a time. What a later record needs from an earlier one is kept in a
`Heading`, so that reading can stop at any line and go on from there.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from plainbrain.core.prompt_source import OPENINGS, is_from_host
from plainbrain.core.record import Record
from plainbrain.core.times import timestamp
from plainbrain.search.turns.turn import seconds

Json = dict[str, Any]

USER = "user"
ASSISTANT = "assistant"

# Claude Code records these as user text, and does not mark them as its own.
CLAUDE_ECHOES = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    *OPENINGS,
    "[Request interrupted by user",
)
CLAUDE_FLAGS = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "isVisibleInTranscriptOnly")
CLAUDE_ELEMENTS = ("system-reminder", "ide_opened_file", "ide_selection", "user-prompt-submit-hook")


class Heading(Record):
    """What a transcript has said of itself so far."""

    format: str = ""  # empty until a record gives it away
    session: str = ""
    cwd: str = ""  # where the session was started
    subagent: bool = False  # a model wrote its prompts, and its answers are another agent's tool output
    replaying: bool = False  # Gemini is writing a summary of the chat, and the turns that it keeps after it


class Said(Record):
    session: str
    id: str
    time: str  # ISO 8601, or empty
    speaker: str
    text: str
    identity: tuple[str, ...]  # the same in every copy of the record, such as a fork's
    revisable: bool = False  # a later record with this identity replaces the text
    cwd: str = ""  # where the agent was at the time, if the record says


def parse(line: bytes) -> Json:
    """Raises ValueError with a reason that quotes nothing, since the line may hold a secret."""
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    return record


def read(heading: Heading, record: Json) -> tuple[Heading, Said | None]:
    """The heading after this record, and what a person or the model said in it. ValueError if it is a bad turn."""
    if not heading.format:
        heading = _recognise(record)
    if heading.format == "claude" and not heading.cwd:
        heading = heading.replace(cwd=_string(record.get("cwd")))
    if heading.format == "gemini":
        heading = heading.replace(replaying=_is_replayed(heading, record))
    if not heading.format or heading.subagent or heading.replaying:
        return heading, None
    said = READERS[heading.format](heading, record)
    if said and said.text.strip():
        return heading, said
    return heading, None


def _recognise(record: Json) -> Heading:
    kind = record.get("type")
    if "text" in record and ("session" in record or "speaker" in record):
        return Heading(format="episodes")
    if kind == "session" and "id" in record:
        return Heading(format="pi", session=_string(record["id"]), cwd=_string(record.get("cwd")))
    if kind == "session_meta":
        meta = _object(record.get("payload"))
        subagent = "subagent" in _object(meta.get("source"))
        return Heading(format="codex", session=_string(meta.get("id")), cwd=_string(meta.get("cwd")), subagent=subagent)
    if "projectHash" in record:
        return Heading(
            format="gemini", session=_string(record.get("sessionId")), subagent=record.get("kind") == "subagent"
        )
    if (kind and ("sessionId" in record or "uuid" in record)) or kind in ("summary", "file-history-snapshot"):
        return Heading(format="claude")
    return Heading()


def _claude(heading: Heading, record: Json) -> Said | None:
    speaker = record.get("type")
    source = record
    message = _object(record.get("message"))
    content = message.get("content")
    if speaker == "attachment":  # a prompt typed while the model was at work
        speaker = USER
        source = _object(record.get("attachment"))
        if source.get("type") != "queued_command" or source.get("commandMode", "prompt") != "prompt":
            return None
        content = source.get("prompt")
    if speaker not in (USER, ASSISTANT) or any(record.get(flag) or source.get(flag) for flag in CLAUDE_FLAGS):
        return None
    if message.get("model") == "<synthetic>":
        return None
    texts = _texts(content)
    if speaker == USER:
        if is_from_host(source) or "toolUseResult" in record:
            return None
        texts = [_without(text, *CLAUDE_ELEMENTS) for text in texts]
        texts = [text for text in texts if not text.lstrip().startswith(CLAUDE_ECHOES)]
    said = _said(_string(record.get("sessionId")), record.get("uuid"), record.get("timestamp"), speaker, texts)
    return said.replace(cwd=_string(record.get("cwd")))


def _pi(heading: Heading, record: Json) -> Said | None:
    message = _object(record.get("message"))
    speaker = message.get("role")
    if record.get("type") != "message" or speaker not in (USER, ASSISTANT):
        return None
    texts = _texts(message.get("content"))
    if speaker == USER:  # pi pastes in the body of a skill, and of a file named with @
        texts = [_without(text, "skill", "file") for text in texts]
    return _said(heading.session, record.get("id"), record.get("timestamp"), speaker, texts)


def _codex(heading: Heading, record: Json) -> Said | None:
    # The `response_item` records repeat these, mixed with AGENTS.md and other text that nobody typed.
    event = _object(record.get("payload"))
    item = _object(event.get("item"))
    speaker = {"UserMessage": USER, "AgentMessage": ASSISTANT}.get(_string(item.get("type")))
    if record.get("type") != "event_msg" or event.get("type") != "item_completed" or not speaker:
        return None
    said = _said(heading.session, item.get("id"), record.get("timestamp"), speaker, _texts(item.get("content")))
    # A line's timestamp says when it was written, which is no part of a copy's identity.
    return said.replace(identity=(_string(event.get("turn_id")) or said.time, said.id))


def _is_replayed(heading: Heading, record: Json) -> bool:
    """A compression writes its summary as the user's, then copies turns under new ids and times, then a patch."""
    if record.get("type") == "user" and any("</state_snapshot>" in text for text in _texts(record.get("content"))):
        return True
    return heading.replaying and "id" in record


def _gemini(heading: Heading, record: Json) -> Said | None:
    speaker = {"user": USER, "gemini": ASSISTANT}.get(_string(record.get("type")))
    if not speaker:
        return None
    # `displayContent` is the prompt as typed, before files named with @ are pasted in.
    texts = _texts(record.get("displayContent") or record.get("content"))
    if speaker == USER:
        texts = [_without(text, "hook_context") for text in texts]
        texts = [text for text in texts if not text.lstrip().startswith("<session_context>")]
    said = _said(heading.session, record.get("id"), record.get("timestamp"), speaker, texts)
    if not said.id:
        return said
    return said.replace(identity=(heading.session, said.id), revisable=True)


def _episode(heading: Heading, record: Json) -> Said | None:
    session = _string(record.get("session"))
    if not session or not isinstance(record.get("text"), str):
        raise ValueError("a turn needs a `session`, and a `text` that is a string")
    said = _said(session, record.get("id"), record.get("time"), _string(record.get("speaker")), [record["text"]])
    if record.get("time") and not said.time:
        raise ValueError("`time` must be ISO 8601, such as 2026-03-14T09:30:00Z")
    return said.replace(identity=(session, *said.identity))


READERS: dict[str, Callable[[Heading, Json], Said | None]] = {
    "claude": _claude,
    "pi": _pi,
    "codex": _codex,
    "gemini": _gemini,
    "episodes": _episode,
}


def _said(session: str, id: object, time: object, speaker: str, texts: list[str]) -> Said:
    name = _string(id)
    when = _time(time)
    blocks = [text.strip() for text in texts if text.strip()]
    text = _string("\n\n".join(blocks))
    return Said(session=session, id=name, time=when, speaker=speaker, text=text, identity=(name, when, speaker))


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str:
    """JSON can hold half of a surrogate pair, where a host cut a text short. UTF-8 cannot."""
    if type(value) not in (str, int):
        return ""
    return str(value).encode(errors="replace").decode()


def _time(value: object) -> str:
    if isinstance(value, int | float) and 0 < value < 1e10:
        return timestamp(value)
    if isinstance(value, str) and seconds(value) is not None:
        return _string(value)
    return ""


def _texts(content: object) -> list[str]:
    """The text blocks of a message: not its thinking, images, tool calls or tool results."""
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list):
        return []
    texts = []
    for block in map(_object, content):
        is_text = block.get("type") in ("text", "Text", None) and not block.get("thought")
        if is_text and isinstance(block.get("text"), str):
            texts.append(block["text"])
    return texts


def _without(text: str, *elements: str) -> str:
    """Remove each whole element of these names from the text. A tag that is merely mentioned stays."""
    for name in elements:
        *closed, rest = text.split(f"</{name}>")
        kept = []
        for part in closed:
            starts = [at for at in (part.find(f"<{name}>"), part.find(f"<{name} name=")) if at >= 0]
            if starts:
                kept.append(part[: min(starts)])
            else:
                kept.append(f"{part}</{name}>")
        text = "".join([*kept, rest])
    return text
