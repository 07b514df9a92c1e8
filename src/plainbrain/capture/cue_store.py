"""Where hooks keep cues for seven days, one small file each. Light.

The file is written before the worker is started, so a cue outlives any worker that is killed.
"""

from __future__ import annotations

import os

from plainbrain.core import folders
from plainbrain.core.record import Record
from plainbrain.core.state.session_log import mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context

VERSION = 1
KEEP_DAYS = 7


class HeldCue(Record):
    id: str
    kind: str
    scope: str
    text: str  # the user's words, scrubbed
    sure: bool  # to be saved without asking, which the worker has yet to do
    time: float
    session: str
    cwd: str
    main: str  # the repo's main checkout, for when `cwd` was a worktree that has gone
    repo: str


def folder(context: Context) -> str:
    return os.path.join(context.state, "cues")


def _path(context: Context, cue: HeldCue) -> str:
    return os.path.join(folder(context), cue.repo or "no-repo", f"{cue.id}.json")


def new(context: Context, kind: str, scope: str, text: str, sure: bool, session: str) -> HeldCue:
    return HeldCue(
        id=folders.fingerprint(f"{context.repo_key} {mark(text)}")[:8],
        kind=kind,
        scope=scope,
        text=text,
        sure=sure,
        time=context.clock(),
        session=session,
        cwd=context.cwd,
        main=context.repo.main if context.repo else "",
        repo=context.repo_key,
    )


def hold(context: Context, cue: HeldCue) -> None:
    folders.write_json(_path(context, cue), {"version": VERSION, **cue.as_dict()})


def drop(context: Context, cue: HeldCue) -> None:
    folders.remove(_path(context, cue))


def _files(context: Context, all_repos: bool) -> list[str]:
    repos = context.repo_state_folders(folder(context))
    if all_repos:
        repos = [each.path for each in folders.files_in(folder(context), "")]
    return [file.path for repo in repos for file in folders.files_in(repo, ".json")]


def _load(path: str) -> HeldCue | None:
    """None for a file of another version, and for a cue that names the `copy` which was saved of it."""
    fields = folders.read_json(path)
    if fields.get("version") != VERSION or fields.get("copy"):
        return None
    return HeldCue(**{name: fields[name] for name in HeldCue.__annotations__})


def read(context: Context, all_repos: bool = False) -> list[HeldCue]:
    """The oldest first, expired ones too."""
    cues = filter(None, map(_load, _files(context, all_repos)))
    return sorted(cues, key=lambda cue: (cue.time, cue.id))


def has_expired(context: Context, cue: HeldCue) -> bool:
    from plainbrain.core.state.elapsed import Elapsed

    return not cue.sure and Elapsed(context).outlived(cue.time, KEEP_DAYS)


def expire(context: Context) -> None:
    for cue in read(context, all_repos=True):
        if has_expired(context, cue):
            drop(context, cue)
    for path in _files(context, all_repos=True):
        if folders.read_json(path).get("copy"):
            folders.remove(path)
