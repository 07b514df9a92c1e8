"""Critical context: where work stands on one branch of one repo. It lies in our state, never in the repo. Light."""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.elapsed import Elapsed
from plainbrain.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.places import Places

VERSION = 1
HANDOVERS = 3
HANDOVER_DAYS = 30


class Handover(Record):
    """What a closed session leaves for the next."""

    goal: str
    status: str
    time: float
    id: str = ""  # in the ledger
    summary: str = ""
    threads: Sequence[str] = ()
    notes: Sequence[str] = ()


class Context(Record):
    text: str = ""  # stays until somebody changes it
    handovers: Sequence[Handover] = ()  # the latest first


def folder(places: Places) -> str:
    return os.path.join(places.state, "context")


def _path(places: Places, branch: str | None) -> str:
    if branch is None:
        branch = places.repo.branch if places.repo else ""
    name = f"{folders.fingerprint(branch if places.repo else places.cwd)}.json"
    return places.repo_state_file(folder(places), name)


def read(places: Places, branch: str | None = None) -> Context:
    """Of the branch that is checked out, unless another is named."""
    found = folders.read_json(_path(places, branch))
    handovers = [Handover(**each) for each in found.get("handovers", ())]
    if handovers:
        elapsed = Elapsed(places)
        handovers = [each for each in handovers if not elapsed.outlived(each.time, HANDOVER_DAYS)]
    return Context(text=found.get("text", ""), handovers=handovers)


def write(places: Places, context: Context, branch: str | None = None) -> None:
    handovers = [each.as_dict() for each in context.handovers]
    folders.write_json(_path(places, branch), {"version": VERSION, "text": context.text, "handovers": handovers})
    Elapsed(places).save()


def hand_over(places: Places, left: Handover, branch: str) -> None:
    """Add a handover in place of the finished ones. Paused ones stay, since sessions run in parallel."""
    old = read(places, branch)
    paused = [each for each in old.handovers if each.status == "paused" and each.goal != left.goal]
    write(places, old.replace(handovers=[left, *paused][:HANDOVERS]), branch)
