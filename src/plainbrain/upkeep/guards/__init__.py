"""Guards: rules that stop a tool call. Light: with no guards, a hook pays for one failed `open`."""

from __future__ import annotations

import json
import os

from plainbrain import folders
from plainbrain.errors import BadInput, ConfigError
from plainbrain.record import Record
from plainbrain.sessions.events import Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.places import Places
    from plainbrain.sessions.events import Event

VERSION = 1
ACTIONS = ("ask", "deny")


class Guard(Record):
    id: str = ""
    rule: str = ""  # the words that the agent and the user are shown
    command: str = ""  # a guard has this pattern or the next
    path: str = ""
    reads: bool = False  # whether reading the path counts, besides changing it
    action: str = "ask"
    repo: str = ""  # the key of the one repo that it holds in
    created: str = ""


def location() -> str:
    """Beside the settings and not in the brain, so that no repo and no sync can bring a guard or take one away."""
    return os.path.join(folders.config_dir(), "guards.json")


def parse(text: str | bytes) -> list[Guard]:
    try:
        stored = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        if stored["version"] != VERSION:
            raise ValueError("it was written by a newer Plainbrain")
        found = [Guard(**fields) for fields in stored["guards"]]
        for guard in found:
            typed = all(type(value) is type(getattr(Guard, name)) for name, value in guard.as_dict().items())
            if not typed or guard.action not in ACTIONS or bool(guard.command.strip()) == bool(guard.path):
                raise ValueError(f"guard '{guard.id}' needs a command or a path, and the action ask or deny")
    except (ValueError, TypeError, KeyError) as error:
        raise ConfigError(f"{location()} cannot be read ({error}), so no guard holds. Mend or delete it.") from None
    return found


def load() -> list[Guard]:
    try:
        with open(location(), "rb") as file:
            return parse(file.read())
    except FileNotFoundError:
        return []


def in_force(places: Places, guards: list[Guard]) -> list[Guard]:
    return [guard for guard in guards if not guard.repo or guard.repo in places.repo_keys]


def check(places: Places, event: Event) -> Reply | None:
    """Ask or deny where a guard covers the call. Otherwise the host's own permissions decide."""
    if event.tool not in ("shell", "read", "edit") or not (guards := in_force(places, load())):
        return None
    from plainbrain.upkeep.guards.patterns import Call

    call = Call(places, event)
    own = Guard(rule="Only the user changes the guards.", path=location())
    try:
        tripped = [guard for guard in (*guards, own) if call.trips(guard)]
    except BadInput as error:
        return Reply(decision="ask", reason=f"Plainbrain cannot check this against the user's guards. {error}")
    if not tripped:
        return None
    decision = "deny" if any(guard.action == "deny" for guard in tripped) else "ask"
    rules = " ".join(
        f'"{guard.rule}"' + (f" (guard {guard.id})" if guard.id else "")
        for guard in [guard for guard in tripped if guard.action == decision][:3]
    )
    if decision == "ask":
        return Reply(decision="ask", reason=f"A rule of the user's covers this: {rules}")
    return Reply(decision="deny", reason=f"Stopped by the user's rule: {rules}. Follow it; do not work round it.")
