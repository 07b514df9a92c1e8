"""Where hooks keep cues for seven days, one small file each. Light.

The file is written before the worker is started, so a cue outlives any worker that is killed.
"""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.record import Record
from plainbrain.sessions.log import mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.places import Places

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


def folder(places: Places) -> str:
    return os.path.join(places.state, "cues")


def _path(places: Places, cue: HeldCue) -> str:
    return os.path.join(folder(places), cue.repo or "no-repo", f"{cue.id}.json")


def new(places: Places, kind: str, scope: str, text: str, sure: bool, session: str) -> HeldCue:
    return HeldCue(
        id=folders.fingerprint(f"{places.repo_key} {mark(text)}")[:8],
        kind=kind,
        scope=scope,
        text=text,
        sure=sure,
        time=places.clock(),
        session=session,
        cwd=places.cwd,
        main=places.repo.main if places.repo else "",
        repo=places.repo_key,
    )


def hold(places: Places, cue: HeldCue) -> None:
    folders.write_json(_path(places, cue), {"version": VERSION, **cue.as_dict()})


def drop(places: Places, cue: HeldCue) -> None:
    folders.remove(_path(places, cue))


def _files(places: Places, all_repos: bool) -> list[str]:
    repos = places.repo_state_folders(folder(places))
    if all_repos:
        repos = [each.path for each in folders.files_in(folder(places), "")]
    return [file.path for repo in repos for file in folders.files_in(repo, ".json")]


def _load(path: str) -> HeldCue | None:
    """None for a file of another version, and for a cue that names the `copy` which was saved of it."""
    fields = folders.read_json(path)
    if fields.get("version") != VERSION or fields.get("copy"):
        return None
    return HeldCue(**{name: fields[name] for name in HeldCue.__annotations__})


def read(places: Places, all_repos: bool = False) -> list[HeldCue]:
    """The oldest first, expired ones too."""
    cues = filter(None, map(_load, _files(places, all_repos)))
    return sorted(cues, key=lambda cue: (cue.time, cue.id))


def has_expired(places: Places, cue: HeldCue) -> bool:
    from plainbrain.elapsed import Elapsed

    return not cue.sure and Elapsed(places).outlived(cue.time, KEEP_DAYS)


def expire(places: Places) -> None:
    for cue in read(places, all_repos=True):
        if has_expired(places, cue):
            drop(places, cue)
    for path in _files(places, all_repos=True):
        if folders.read_json(path).get("copy"):
            folders.remove(path)
