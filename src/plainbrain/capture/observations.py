"""Observations, in which promotion looks for repeats. Light.

They are the notes of working memory and, in the `everything` mode, each prompt and each command that failed and then
worked. They are scrubbed, stay in our state, and are never shown to a model.
"""

from __future__ import annotations

import os
import re

from plainbrain.core import folders
from plainbrain.core.record import Record
from plainbrain.text.phrasing import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context

VERSION = 1
KEEP_DAYS = 90
PROMPT_CHARS = 2_000
COMMAND_CHARS = 300
SCRUBBED_CHARS = 20_000  # a longer command or error is not kept, as cutting it first could hide a secret's shape
FAILURES_KEPT = 10


class Observation(Record):
    text: str
    time: str  # ISO 8601
    session: str
    repo: str  # its key, or empty


def folder(context: Context) -> str:
    return os.path.join(context.state, "observations")


def read(context: Context) -> list[Observation]:
    """Those of every repo, the oldest first."""
    paths = sorted(file.path for file in folders.files_in(folder(context), ".jsonl"))
    found = (entry for path in paths for entry in folders.read_json_lines(path))
    return [Observation(**entry) for entry in found if entry.pop("version", None) == VERSION]


def add(context: Context, session: str, scrubbed: str) -> None:
    if text := shorten(scrubbed, PROMPT_CHARS):
        seen = Observation(text=text, time=context.timestamp(), session=session, repo=context.repo_key)
        path = os.path.join(folder(context), f"{context.today()}.jsonl")
        folders.append_json(path, {"version": VERSION, **seen.as_dict()})


def _failures_path(context: Context, session: str) -> str:
    return os.path.join(folder(context), f"failing-{folders.fingerprint(session)}.json")


def _clean(text: str) -> str:
    from plainbrain.core.scrub import scrub

    return scrub(text).text if len(text) <= SCRUBBED_CHARS else ""


def command_failed(context: Context, session: str, command: str, error: str) -> None:
    from plainbrain.search.failures import error_lines

    if command := shorten(_clean(command), COMMAND_CHARS):
        path = _failures_path(context, session)
        others = [each for each in folders.read_json(path).get("failed", ()) if each[0] != command]
        failure = [command, shorten(" ".join(error_lines(_clean(error))[:1]), COMMAND_CHARS)]
        folders.write_json(path, {"version": VERSION, "failed": [*others, failure][-FAILURES_KEPT:]})


def command_worked(context: Context, session: str, command: str) -> None:
    """If it is another go at one that failed, the pair is an observation."""
    path = _failures_path(context, session)
    if not (failed := folders.read_json(path).get("failed")):
        return
    command = shorten(_clean(command), COMMAND_CHARS)
    if fixed := next((each for each in reversed(failed) if _is_retry(each[0], command)), None):
        how = "it worked later" if command == fixed[0] else f"`{command}` worked"
        add(context, session, f"`{fixed[0]}` failed{f' ({fixed[1]})' if fixed[1] else ''}; {how}.")
        folders.write_json(path, {"version": VERSION, "failed": [each for each in failed if each != fixed]})


def _is_retry(failed: str, worked: str) -> bool:
    first, second = (set(re.findall(r"[^\s'\"]+", command)) for command in (failed, worked))
    return first <= second or 2 * len(first & second) >= len(first | second)


def expire(context: Context) -> None:
    from plainbrain.core.state.elapsed import Elapsed

    elapsed = Elapsed(context)
    for file in folders.files_in(folder(context), ""):
        if elapsed.outlived(file.stat().st_mtime, KEEP_DAYS):
            folders.remove(file.path)
    elapsed.save()
