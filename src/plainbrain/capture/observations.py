"""Observations, in which promotion looks for repeats. Light.

They are the notes of working memory and, in the `everything` mode, each prompt and each command that failed and then
worked. They are scrubbed, stay in our state, and are never shown to a model.
"""

from __future__ import annotations

import re

from plainbrain.core import folders, state
from plainbrain.core.record import Record
from plainbrain.text.phrasing import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context

VERSION = 1
PROMPT_CHARS = 2_000
COMMAND_CHARS = 300
SCRUBBED_CHARS = 20_000  # a longer command or error is not kept, as cutting it first could hide a secret's shape
FAILURES_KEPT = 10
ARGUMENT = r"[^\s'\"]+"


class Observation(Record):
    text: str
    time: str  # ISO 8601
    session: str
    repo: str  # its key, or empty


def read(context: Context) -> list[Observation]:
    """The observations of every repo, oldest first."""
    files = folders.files_in(state.OBSERVATIONS.path(context), ".jsonl")
    found = []
    for path in sorted(file.path for file in files):
        for entry in folders.read_json_lines(path):
            if entry.get("version") == VERSION:
                found.append(Observation.from_stored(entry))
    return found


def add(context: Context, session: str, scrubbed: str) -> None:
    text = shorten(scrubbed, PROMPT_CHARS)
    if not text:
        return
    seen = Observation(text=text, time=context.timestamp(), session=session, repo=context.repo_key)
    path = state.OBSERVATIONS.path(context, f"{context.today()}.jsonl")
    folders.append_json(path, {"version": VERSION, **seen.as_dict()})


def prompt_heard(context: Context, session: str, prompt: str) -> None:
    """Keep what the user typed, without what they pasted."""
    from plainbrain.core.scrub import scrub
    from plainbrain.text.own_words import own_sentences

    said = own_sentences(scrub(prompt).text)
    add(context, session, " ".join(sentence.strip() for sentence in said))


def _failures_path(context: Context, session: str) -> str:
    return state.OBSERVATIONS.path(context, f"failing-{folders.fingerprint(session)}.json")


def _clean(text: str) -> str:
    from plainbrain.core.scrub import scrub

    if len(text) > SCRUBBED_CHARS:
        return ""
    return scrub(text).text


def command_failed(context: Context, session: str, command: str, error: str) -> None:
    from plainbrain.search.failures import error_lines

    command = shorten(_clean(command), COMMAND_CHARS)
    if not command:
        return
    first_line = "".join(error_lines(_clean(error))[:1])
    path = _failures_path(context, session)
    failures = [each for each in folders.read_json(path).get("failed", ()) if each[0] != command]
    failures.append([command, shorten(first_line, COMMAND_CHARS)])
    folders.write_json(path, {"version": VERSION, "failed": failures[-FAILURES_KEPT:]})


def command_worked(context: Context, session: str, command: str) -> None:
    """If the command is another go at one that failed, keep the pair as an observation."""
    path = _failures_path(context, session)
    failures = folders.read_json(path).get("failed")
    if not failures:
        return
    command = shorten(_clean(command), COMMAND_CHARS)
    for failed, error in reversed(failures):
        if _is_retry(failed, command):
            add(context, session, _story(failed, error, command))
            failures.remove([failed, error])
            folders.write_json(path, {"version": VERSION, "failed": failures})
            return


def _story(failed: str, error: str, worked: str) -> str:
    story = f"`{failed}` failed"
    if error:
        story += f" ({error})"
    if worked == failed:
        return f"{story}; it worked later."
    return f"{story}; `{worked}` worked."


def _is_retry(failed: str, worked: str) -> bool:
    """True if the second command has all the arguments of the first, or they share at least half."""
    first = set(re.findall(ARGUMENT, failed))
    second = set(re.findall(ARGUMENT, worked))
    return first <= second or 2 * len(first & second) >= len(first | second)
