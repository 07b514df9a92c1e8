"""Which guards hold, and their verdict on a tool call. Light.

On a machine without guards, a hook loads no other module of this folder.
"""

from __future__ import annotations

import os

from plainbrain.core import checkouts, folders, limits
from plainbrain.core.config import snapshots
from plainbrain.core.events import Reply
from plainbrain.core.record import Record
from plainbrain.core.repo import Repo, find_repo, repo_key
from plainbrain.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context
    from plainbrain.core.events import Event
    from plainbrain.guards.guard import Guard

MOST_QUOTED = 3  # rules, in one verdict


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
    """The site of a folder, for when no `Context` can be made."""
    cwd = os.path.realpath(folder)
    repo = find_repo(cwd) or Repo(root=cwd, main=cwd)
    try:
        ids = checkouts.identify(repo).ids
    except Exception:  # its record may be the very thing that failed
        ids = (repo.id, repo.main)
    return Site(cwd=cwd, root=repo.root, repo_ids=ids)


def location() -> str:
    """The guards' file. It is beside the settings, so that no repo and no sync can bring a guard or take one away."""
    return os.path.join(folders.config_dir(), "guards.json")


def load() -> list[Guard]:
    return _read_file()[0]


def slips() -> list[str]:
    """What is wrong with the guards' file, in words for the user."""
    return _read_file()[1]


def _read_file() -> tuple[list[Guard], list[str]]:
    """The guards that hold, and the slips. A snapshot saves time, and keeps the last good guards."""
    path = location()
    data = b""
    failure = None
    try:
        with open(path, "rb") as file:
            data = file.read(limits.FILE_BYTES)
    except OSError as error:
        failure = error
    if isinstance(failure, FileNotFoundError) and not os.path.islink(path):
        snapshots.drop("guards")
        return [], []
    from plainbrain.guards.guard import VERSION, Guard

    snapshot = snapshots.load("guards")
    known = [Guard.from_stored(fields) for fields in snapshot.get("guards", ())]
    if failure:
        return known, [
            f"{path} cannot be opened ({failure.strerror}). Make it a file that you can read."
            f" Until then only the guards that were last read hold: {len(known)}."
        ]
    source = [VERSION, path, data.decode("latin-1")]
    if snapshot.get("source") == source:
        return known, snapshot["slips"]
    from plainbrain.guards.reading import read

    found, slips = read(data, known)
    slips = [path + slip for slip in slips]
    snapshots.save("guards", {"source": source, "guards": [vars(guard) for guard in found], "slips": slips})
    return found, slips


def in_force(where: Context | Site, guards: list[Guard]) -> list[Guard]:
    """The guards that hold everywhere, and those of this repo."""
    if not guards:
        return []
    keys = where.repo_keys
    return [guard for guard in guards if not guard.repo or guard.repo in keys]


def check(site: Site, event: Event) -> Reply | None:
    """Ask or deny where a guard covers the call. Otherwise the host's own permissions decide."""
    if event.tool not in ("shell", "read", "search", "edit"):
        return None
    guards = in_force(site, load())
    if not guards:
        return None
    from plainbrain.guards.guard import Guard
    from plainbrain.guards.patterns import Call

    call = Call(event, site.cwd, site.root)
    own = Guard(rule="Only the user changes the guards.", path=location())
    tripped = []
    unchecked = ""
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
    rules = []
    for guard in guards:
        rule = f'"{guard.rule}"'
        if guard.id:
            rule += f" (guard {guard.id})"
        if rule not in rules:
            rules.append(rule)
    return " ".join(rules[:MOST_QUOTED])
