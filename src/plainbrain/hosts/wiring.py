"""What installing into any host needs: our commands' paths, its JSON settings, and the skills that we ship."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from importlib import import_module, resources
from types import ModuleType
from typing import TYPE_CHECKING, Any

from plainbrain import folders
from plainbrain.errors import BadInput, ConfigError
from plainbrain.formats import json_text
from plainbrain.formats.document import BOM, Document
from plainbrain.hosts import HOSTS
from plainbrain.places import absolute
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt

if TYPE_CHECKING:
    from plainbrain.brain import Brain

SETTINGS_BYTES = 100_000_000  # a host may keep its whole history in its settings file
LEDGER_SKILLS = ("project-init", "project-onboard", "project-review", "session-end")
SIGNATURE = re.compile(r"<!-- Installed by Plainbrain \((\w+)\)\. Edit it, and it is yours: we leave it alone\. -->")


def for_host(host: str) -> ModuleType:
    """The host's module: the planners `install` and `uninstall`, `is_present`, `wired_program` and `files`."""
    if host not in HOSTS:
        raise BadInput(f"There is no host '{host}'. Choose one of: {', '.join(HOSTS)}.")
    return import_module(f"plainbrain.hosts.{host}_wiring")


def program(name: str) -> str:
    """The absolute path of one of our commands, since a host started from a desktop has another PATH."""
    near = (sysconfig.get_path("scripts"), os.path.dirname(os.path.abspath(sys.argv[0])))
    found = shutil.which(name, path=os.pathsep.join(near)) or shutil.which(name)
    if not found:
        raise ConfigError(f"The `{name}` command is not installed. Install the package with pipx, uv or pip first.")
    return os.path.abspath(found)


def hook_command(host: str, dir: str | None) -> str:
    # A missing program must not fail the hook: hosts take some exit codes as an order to block the prompt.
    return shlex.join([program("brain-hook"), host, *(["--dir", dir] if dir else [])]) + " || true"


def hook_program(command: object) -> str | None:
    """The path of `brain-hook` in a command that we wrote, or None for anybody else's command."""
    found = re.fullmatch(r"('.*brain-hook(\.exe)?'|\S*brain-hook) \w+( --dir .+)? \|\| true", str(command), re.I)
    return shlex.split(found[1])[0] if found else None


class Settings:
    """A host's JSON file within a plan. Only our own entries are ever touched."""

    def __init__(self, plan: Plan, path: str) -> None:
        self._plan, self.path = plan, path
        self._document = plan.open(path, private=True, max_bytes=SETTINGS_BYTES)
        self._text = self._document.text.removeprefix(BOM)
        try:
            self.values = json.loads(self._text) if self._text.strip() else {}
        except ValueError as error:
            raise ConfigError(f"{path} is not valid JSON ({error}). Fix it, then try again.") from None
        self._expect(self.values, dict, ())

    def _expect(self, value: object, kind: type, path: json_text.Path) -> None:
        if not isinstance(value, kind):
            where = ".".join(map(str, path)) or "the file"
            raise ConfigError(f"In {self.path}, {where} should be a JSON {'object' if kind is dict else 'array'}.")

    def _set(self, text: str) -> None:
        self._text, self.values = text, json.loads(text)
        self._document.set_text(text)

    def get(self, *path: str | int) -> Any:
        found = self.values
        for step in path:
            found = found.get(step) if isinstance(found, dict) else found[step] if isinstance(step, int) else None
        return found

    def add(self, path: tuple[str, ...], value: Any, key: str | None = None) -> None:
        """Append to the array at `path` or, with a key, to the object there, making it if need be."""
        if path and self.get(*path) is None:
            self.add(path[:-1], [value] if key is None else {key: value}, path[-1])
            return
        self._expect(self.get(*path), list if key is None else dict, path)
        self._set(json_text.add(self._text if self._text.strip() else "{}\n", path, value, key))

    def remove(self, *path: str | int) -> None:
        self._set(json_text.remove(self._text, path))

    def _record_path(self) -> str:
        return os.path.join(folders.state_dir(), "installs", f"{folders.fingerprint(self.path)}.json")

    def note_empties(self) -> None:
        """Before a first install: which containers the user keeps empty, as uninstalling must leave those there."""
        if os.path.exists(self.path) and (empties := list(_empties(self.values, ()))):
            self._plan.open(self._record_path(), private=True).set_text(json.dumps({"version": 1, "empty": empties}))

    def prune(self, *path: str) -> None:
        """Drop what held only our entries, up to the file itself."""
        kept = folders.read_json(self._record_path()).get("empty", [])
        for depth in range(len(path), 0, -1):
            if self.get(*path[:depth]) in ([], {}) and list(path[:depth]) not in kept:
                self.remove(*path[:depth])
        if not self.values and [] not in kept and not os.path.islink(self.path):
            self._plan.delete(self.path)

    def drop_record(self) -> None:
        self._plan.delete(self._record_path())

    def set_server(self, name: str, server: dict[str, Any]) -> None:
        """Add or update an MCP server, keeping the keys that the user has added to it."""
        old = self.get("mcpServers", name)
        server = {**old, **server} if isinstance(old, dict) else server
        if old != server:
            if old is not None:
                self.remove("mcpServers", name)
            self.add(("mcpServers",), server, name)

    def drop_server(self, name: str) -> None:
        if self.get("mcpServers", name) is not None:
            self.remove("mcpServers", name)
            self.prune("mcpServers")

    # Hooks, in the shape that Claude Code, Codex and Gemini CLI share

    def our_hooks(self) -> Iterator[tuple[str, int, int, str]]:
        """The event, group, position and program of each hook of ours."""
        events = self.get("hooks")
        for event, groups in events.items() if isinstance(events, dict) else ():
            for g, group in enumerate(groups if isinstance(groups, list) else ()):
                hooks = group.get("hooks") if isinstance(group, dict) else None
                for h, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                    if isinstance(hook, dict) and (found := hook_program(hook.get("command"))):
                        yield event, g, h, found

    def set_hooks(self, wanted: dict[str, dict[str, Any]]) -> None:
        """Make these groups, by event, our only hooks."""
        current = set()
        for event, g, h, _ in reversed(list(self.our_hooks())):
            group = self.get("hooks", event, g)
            if group == wanted.get(event) and event not in current:
                current.add(event)
            else:
                within: json_text.Path = ("hooks", h) if len(group["hooks"]) > 1 else ()
                self.remove("hooks", event, g, *within)
                if event not in wanted:
                    self.prune("hooks", event)
        for event, group in wanted.items():
            if event not in current:
                self.add(("hooks", event), group)


def _empties(value: object, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if value in ([], {}):
        yield path
    elif isinstance(value, dict) and len(path) < 2 and path[:1] in ((), ("hooks",), ("permissions",)):
        for key, inner in value.items():
            yield from _empties(inner, (*path, key))


def shipped(name: str) -> str:
    return resources.files("plainbrain.hosts").joinpath(name).read_text(encoding="utf-8")


def _signed(text: str, sign: Callable[[str], str]) -> str:
    line = (
        f"<!-- Installed by Plainbrain ({folders.fingerprint(text)}). Edit it, and it is yours: we leave it alone. -->"
    )
    return f"{text}\n{sign(line)}\n"


def _is_ours(document: Document) -> bool:
    """Whether we wrote it and nobody has edited it since."""
    found = SIGNATURE.search(document.lines[-1]) if document.lines else None
    return bool(found and found[1] == folders.fingerprint("\n".join(document.lines[:-2]) + "\n"))


def place_file(plan: Plan, path: str, text: str, sign: Callable[[str], str] = str) -> None:
    """Install or update a file that we ship. `sign` turns an HTML comment into one of the file's own language."""
    if plan.exists(path) and not _is_ours(plan.open(path)):
        plan.warnings.append(f"{path} is your own, so it was left as it is.")
    else:
        plan.open(path).set_text(_signed(text, sign))


def remove_file(plan: Plan, path: str) -> None:
    if plan.exists(path) and _is_ours(plan.open(path)):
        plan.delete(path)


# Skills and agents


def shipped_names(folder: str) -> list[str]:
    found = resources.files("plainbrain.hosts").joinpath(folder)
    names = (file.name for file in found.iterdir()) if found.is_dir() else ()
    return sorted(name.removesuffix(".md") for name in names if name.endswith(".md"))


def skills(folder: str, ledger: bool) -> dict[str, str]:
    """Where each skill goes under a host's folder of skills, and its text."""
    names = (name for name in shipped_names("skills") if ledger or name not in LEDGER_SKILLS)
    return {os.path.join(folder, name, "SKILL.md"): shipped(f"skills/{name}.md") for name in names}


def _ledger_mark() -> str:
    return os.path.join(folders.state_dir(), "installs", "ledger.json")


def uses_ledger(plan: Plan) -> bool:
    """Every skill and agent costs tokens in every request, so the ledger's are only for those who keep one."""
    signs = [_ledger_mark(), absolute("~/.pi/global-memory")]
    signs += [os.path.join(plan.places.repo.root, ".pi", "project")] if plan.places.repo else []
    return any(map(os.path.exists, signs))


def place_files(plan: Plan, files: dict[str, str]) -> None:
    for path, text in files.items():
        place_file(plan, path, text)


def add_ledger_files(plan: Plan) -> Receipt:
    for module in map(for_host, HOSTS):
        try:
            if module.wired_program(plan):
                always = module.files(ledger=False)
                place_files(plan, {k: text for k, text in module.files(ledger=True).items() if k not in always})
        except ConfigError as error:  # the ledger is there by now, and one host's settings must not hide that
            plan.warnings.append(f"The ledger's skills were not installed into {module.TITLE}. {error}")
    plan.summary = "Install the ledger's skills and agents"
    return Receipt(action="created" if plan.paths else "unchanged", reason="The ledger's skills and agents.")


def ledger_was_set_up(brain: Brain) -> Receipt:
    """Give every wired host the ledger's skills and agents, and any that is wired later."""
    folders.write_json(_ledger_mark(), {"version": 1})
    return brain.writer.run(add_ledger_files, {}, vouched=True)
