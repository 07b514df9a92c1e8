"""Reviewing proposals over several commands: what the user was shown is recorded, and accepting is held to it."""

from plainbrain.brain.inbox import accept
from plainbrain.changes.approval import NotAsShown
from plainbrain.changes.inbox import Shown
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core.paths import tilde
from plainbrain.errors import BrainError


def show_destination(writer: Writer, id: str) -> str:
    """The file that a proposal would go to, recorded as shown. Empty if it cannot be accepted."""
    try:
        path = _trial(writer, id).path
    except BrainError:
        path = ""
    earlier = writer.inbox.shown(id)
    if not earlier or not earlier.digest:  # a list does not take the place of a diff that was read
        _record_shown(writer, id, Shown(path=path))
    return path


def show_change(writer: Writer, id: str) -> Receipt:
    """The dry run of a proposal, recorded as shown."""
    trial = _trial(writer, id)
    _record_shown(writer, id, Shown(path=trial.path, digest=trial.digest))
    return trial


def accept_all(writer: Writer, ids: list[str], dry_run: bool) -> list[Receipt]:
    """Accept each proposal as it was shown. One that cannot be accepted is `failed`, and stops no other."""
    if not dry_run:
        writer.author.must_be_user("accept a proposal")
    # All are checked before any is written, since each may change the file that the next one is for.
    check = show_change if dry_run else _trial_as_shown
    receipts = {}
    for id in ids:
        try:
            receipts[id] = check(writer, id)
        except BrainError as error:
            receipts[id] = _failure(id, error)
    written: set[str] = set()
    for id in ids:
        if dry_run or receipts[id].action == "failed":
            continue
        try:
            receipts[id] = _accept_one(writer, id, receipts[id], written)
        except BrainError as error:
            receipts[id] = _failure(id, error)
        written.update(receipts[id].paths)
    return list(receipts.values())


def _trial(writer: Writer, id: str) -> Receipt:
    return accept(writer, id, dry_run=True, text="", destination="")


def _failure(id: str, error: BrainError) -> Receipt:
    return Receipt(action="failed", reason=f"{id}: {error}")


def _record_shown(writer: Writer, id: str, shown: Shown) -> None:
    """What an agent looks at may be passed on to the user, but never replaces what they saw themselves."""
    if writer.author.kind == "user" or not writer.inbox.shown(id):
        writer.inbox.mark_shown(id, shown)


def _trial_as_shown(writer: Writer, id: str) -> Receipt:
    """A dry run, which must agree with whatever the user has been shown of the proposal."""
    trial = _trial(writer, id)
    shown = writer.inbox.shown(id)
    if shown and (shown.path != trial.path or shown.digest not in ("", trial.digest)):
        raise NotAsShown(f"See what it would do to {tilde(trial.path)} with `brain inbox diff {id}`, then accept it.")
    return trial


def _accept_one(writer: Writer, id: str, checked: Receipt, written: set[str]) -> Receipt:
    """`checked` is its dry run from before the files in `written` were changed."""
    trial = checked
    if written.intersection(checked.paths):
        # What was just accepted may have taken its place, its number or its file name, but not its destination.
        trial = _trial(writer, id)
        moved = trial.path != checked.path and checked.path not in written
        if moved or trial.destination != checked.destination:
            raise NotAsShown(f"See it with `brain inbox diff {id}`, then accept it.")
    with writer.approving(trial.digest):
        return accept(writer, id, dry_run=False, text="", destination="")
