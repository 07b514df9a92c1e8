"""Guards: rules that stop a tool call. Light: with no guards, a hook pays for one failed `open`."""

from __future__ import annotations

import os

from plainbrain.core import checkouts, limits
from plainbrain.core.config import snapshots
from plainbrain.core.events import Reply
from plainbrain.core.record import Record
from plainbrain.core.repo import Repo, find_repo, repo_key
from plainbrain.errors import BadInput, ConfigError
from plainbrain.guards.guard import ACTIONS, VERSION, Guard, location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context
    from plainbrain.core.events import Event

__all__ = ["ACTIONS", "VERSION", "Guard", "location"]


class Site(Record):
    """Where a call is made. It is all that guards need, so that they hold when nothing else can be opened."""

    cwd: str
    root: str  # the repo's, or else the working folder
    repo_ids: tuple[str, ...]

    @property
    def repo_keys(self) -> tuple[str, ...]:
        return tuple(map(repo_key, self.repo_ids))


def site_of(context: Context) -> Site:
    root = context.repo.root if context.repo else context.cwd
    return Site(cwd=context.cwd, root=root, repo_ids=context.repo_ids)


def site_at(folder: str) -> Site:
    """For when `Places` cannot be had."""
    cwd = os.path.realpath(folder)
    repo = find_repo(cwd) or Repo(root=cwd, main=cwd)
    try:
        ids = checkouts.identify(repo).ids
    except Exception:  # its record may be the very thing that failed
        ids = (repo.id, repo.main)
    return Site(cwd=cwd, root=repo.root, repo_ids=ids)


def parse(text: str) -> list[Guard]:
    """For changing the file, which would lose whatever cannot be read. So a slip is an error."""
    from plainbrain.guards.reading import read

    found, slips = read(text.encode(), [])
    if slips:
        raise ConfigError(f"The guards cannot be changed until their file is mended. {slips[0]}")
    return found


def read_file() -> tuple[list[Guard], list[str]]:
    """The guards that hold, and the file's slips in words. A snapshot saves time, and has the last good guards."""
    failure = ""
    try:
        with open(location(), "rb") as file:
            data = file.read(limits.FILE_BYTES)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not os.path.islink(location()):
            snapshots.drop("guards")
            return [], []
        data, failure = b"", f"{location()} cannot be opened ({error.strerror}). Make it a file that you can read."
    snapshot = snapshots.load("guards")
    known = [Guard(**fields) for fields in snapshot.get("guards", ())]
    if failure:
        return known, [f"{failure} Until then only the guards that were last read hold: {len(known)}."]
    source = [VERSION, location(), data.decode("latin-1")]
    if snapshot.get("source") == source:
        return known, snapshot["slips"]
    from plainbrain.guards.reading import read

    found, slips = read(data, known)
    snapshots.save("guards", {"source": source, "guards": [vars(guard) for guard in found], "slips": slips})
    return found, slips


def load() -> list[Guard]:
    return read_file()[0]


def slips() -> list[str]:
    return read_file()[1]


def in_force(context: Context | Site, guards: list[Guard]) -> list[Guard]:
    keys = context.repo_keys if guards else ()
    return [guard for guard in guards if not guard.repo or guard.repo in keys]


def check(site: Site, event: Event) -> Reply | None:
    """Ask or deny where a guard covers the call. Otherwise the host's own permissions decide."""
    if event.tool not in ("shell", "read", "search", "edit"):
        return None
    guards = in_force(site, load())
    if not guards:
        return None
    from plainbrain.guards.patterns import Call

    call = Call(site, event)
    own = Guard(rule="Only the user changes the guards.", path=location())
    tripped, unchecked = [], ""
    for guard in (*guards, own):
        try:
            if call.trips(guard):
                tripped.append(guard)
        except BadInput as error:
            unchecked = str(error)
        except Exception:  # one guard must not take the others with it, nor fail in silence
            unchecked = f'It could not be compared with "{guard.rule}".'
    denying = [guard for guard in tripped if guard.action == "deny"]
    if denying:
        reason = f"Stopped by the user's rule: {_quoted(denying)}. Follow it; do not work round it."
        return Reply(decision="deny", reason=reason)
    if unchecked:
        return Reply(decision="ask", reason=f"Plainbrain cannot check this against the user's guards. {unchecked}")
    if tripped:
        return Reply(decision="ask", reason=f"A rule of the user's covers this: {_quoted(tripped)}")
    return None


def _quoted(guards: list[Guard]) -> str:
    rules = [f'"{guard.rule}" (guard {guard.id})' if guard.id else f'"{guard.rule}"' for guard in guards]
    return " ".join(list(dict.fromkeys(rules))[:3])
