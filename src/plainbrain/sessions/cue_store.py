"""Where hooks keep cues for seven days, one small file each. Light.

The file is written before the worker is started, so a cue outlives any worker that is killed.
"""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.record import Record
from plainbrain.sessions.log import mark
from plainbrain.times import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.places import Places

VERSION = 1
KEEP_DAYS = 7


class HeldCue(Record):
    id: str
    kind: str
    scope: str
    text: str  # the user's words, scrubbed
    sure: bool  # to be saved without asking
    time: float
    session: str
    cwd: str
    main: str  # the repo's main checkout, for when `cwd` was a worktree that has gone
    repo: str
    copy: str = ""  # the id of the memory that we made of it
    older: Sequence[str] = ()  # the look-alikes that were there before that copy, and so cannot replace it

    @property
    def unsaved(self) -> bool:
        """Whether the worker has yet to save it."""
        return self.sure and not self.copy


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


def read(places: Places, all_repos: bool = False) -> list[HeldCue]:
    """The oldest first, expired ones too."""
    repos = places.repo_state_folders(folder(places))
    if all_repos:
        repos = [each.path for each in folders.files_in(folder(places), "")]
    files = (file for repo in repos for file in folders.files_in(repo, ".json"))
    found = (folders.read_json(file.path) for file in files)
    cues = [HeldCue(**fields) for fields in found if fields.pop("version", None) == VERSION]
    return sorted(cues, key=lambda cue: (cue.time, cue.id))


def has_expired(places: Places, cue: HeldCue) -> bool:
    return not cue.unsaved and cue.time < places.clock() - KEEP_DAYS * DAY


def expire(places: Places) -> None:
    for cue in read(places, all_repos=True):
        if has_expired(places, cue):
            drop(places, cue)
