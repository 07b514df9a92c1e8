"""Everything that depends on where we are run: the brain, the repo, the settings and the stores in reach."""

from __future__ import annotations

import os
import time
from functools import cached_property

from plainbrain.core import checkouts, claude_folders, config, folders, limits, state
from plainbrain.core.git import came_with_clone
from plainbrain.core.paths import absolute, home, is_inside
from plainbrain.core.repo import Repo, find_repo, repo_key
from plainbrain.core.store import Store, find_file, is_project_folder
from plainbrain.core.times import local_day, timestamp
from plainbrain.errors import BadInput, check_choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Path = str | os.PathLike[str]

INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
STATUS_FILES = ("STATUS.md",)
TODO_FILES = ("TODO.md", "tasks/TODO.md")
LESSON_FILES = ("lessons.md", "tasks/lessons.md")
REPO_FILES = (
    *INSTRUCTION_FILES,
    "CLAUDE.local.md",
    *STATUS_FILES,
    *TODO_FILES,
    *LESSON_FILES,
    ".claude/skills/mem/mem.jsonl",
)
REPO_TREES = (".claude/rules", ".claude/memory", ".claude/agent-memory", ".agents/memory", ".memory", ".pi/project")


def state_folder(brain: str) -> str:
    return state.BRAINS.user_path(folders.fingerprint(os.path.realpath(brain)))


class Context:
    def __init__(self, dir: Path | None = None, cwd: Path | None = None, clock: Callable[[], float] = time.time):
        self.clock = clock
        self.cwd = os.path.realpath(absolute(cwd or os.getcwd()))
        self.repo = find_repo(self.cwd) or self._plain_project()
        self.identity = checkouts.identify(self.repo) if self.repo else checkouts.Identity()
        if self.repo and self.identity.ids[0] != self.repo.id:
            self.repo = self.repo.replace(path_id=self.identity.ids[0])
        self.load_settings()
        chosen = dir or os.environ.get("AGENT_BRAIN_DIR")
        self.brain = absolute(chosen) if chosen else absolute(config.brain_folder(), home())
        if os.path.isfile(self.brain):
            raise BadInput(f"The brain must be a folder, but {self.brain} is a file. Name another with --dir.")
        self.workspace = absolute(self.settings["workspace"] or self.brain, home())
        # A brain that `brain setup` has moved keeps its history, inbox, use counts and episodes.
        own = state_folder(self.brain)
        self.state = os.path.join(os.path.dirname(own), folders.read_json(f"{own}.json").get("state", own))

    def load_settings(self) -> None:
        self.settings = config.load(*self.repo_ids or [self.cwd])

    def _plain_project(self) -> Repo | None:
        """A folder without git is a project too, once an agent treats it as one."""
        signs = [os.path.join(self.cwd, name) for name in ("CLAUDE.md", "AGENTS.md", ".pi/project")]
        if self.cwd != os.path.realpath(home()) and any(map(os.path.exists, [*signs, _claude_memory(self.cwd)])):
            return Repo(root=self.cwd, main=self.cwd)
        return None

    def search_mode(self, asked: str | None = None) -> str:
        """keyword, semantic or hybrid: as the caller asked, else as the settings say."""
        mode: str = asked or self.settings["retrieval"]
        check_choice("search mode", mode, config.OPTIONS["retrieval"].choices)
        return mode

    def today(self) -> str:
        return local_day(self.clock())

    def timestamp(self) -> str:
        return timestamp(self.clock())

    @property
    def enabled(self) -> bool:
        return self.settings["enabled"] and os.environ.get("BRAIN_OFF", "").lower() in ("", "0", "false")

    @property
    def repo_key(self) -> str:
        return self.repo.key if self.repo else ""

    @property
    def branch(self) -> str:
        return self.repo.branch if self.repo else ""

    @property
    def repo_root(self) -> str:
        return self.repo.root if self.repo else ""

    @property
    def writable_repo(self) -> Repo | None:
        """The repo, unless it is a fork of somebody else's."""
        return None if not self.repo or self.repo.has_upstream or self.settings["fork"] else self.repo

    @property
    def rules_dir(self) -> str:
        return os.path.join(folders.claude_dir(), "rules")

    def repo_file(self, *names: str) -> str | None:
        """The first of these files that the repo has and that we may write to."""
        if repo := self.writable_repo:
            for name in names:
                if file := find_file(repo.root, name):
                    return absolute(file, repo.root)
        return None

    def workspace_file(self, name: str) -> str:
        return os.path.join(self.workspace, find_file(self.workspace, name) or name)

    def owner_docs(self) -> dict[str, str]:
        """The documents that own a topic. A relative path counts only where the repo or workspace has the file."""
        bases = [self.repo.root, self.workspace] if self.repo else [self.workspace]
        found = {}
        for topic, name in self.settings["owner_docs"].items():
            paths = [absolute(name, base) for base in bases]
            if os.path.isabs(os.path.expanduser(name)) or (paths := list(filter(os.path.isfile, paths))):
                found[topic] = paths[0]
        return found

    # Project memory

    @cached_property
    def host_memory(self) -> str | None:
        """The folder whose MEMORY.md Claude Code loads here, if that host is on this machine."""
        if not self.repo or not folders.claude_is_present():
            return None
        for name in (".claude/settings.local.json", ".claude/settings.json"):
            moved = _moved_memory(os.path.join(self.repo.root, name))
            if moved and (is_inside(moved, self.repo.root) or not came_with_clone(self.repo.root, name)):
                return moved
        # A folder moved in the user's own settings serves every repo, so it cannot hold one repo's memory.
        return None if self._shared_host_memory else _claude_memory(self.repo.main)

    @property
    def host_memory_is_on(self) -> bool:
        files = [os.path.join(folders.claude_dir(), "settings.json")]
        if self.repo:
            files += [os.path.join(self.repo.root, ".claude", f"settings{end}.json") for end in ("", ".local")]
        said = [value for file in files if (value := _host_setting(file, "autoMemoryEnabled")) is not None]
        return os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") != "1" and said[-1:] != [False]

    @cached_property
    def _shared_host_memory(self) -> str | None:
        return _moved_memory(os.path.join(folders.claude_dir(), "settings.json"))

    def record_path(self, key: str) -> str:
        return state.REPOS.path(self, f"{key}.json")

    def repo_records(self) -> dict[str, dict[str, Any]]:
        """What `record_project` has kept of each repo, by its key."""
        names = folders.names_in(state.REPOS.path(self))
        keys = (name.removesuffix(".json") for name in names if name.endswith(".json"))
        return {key: folders.read_json(self.record_path(key)) for key in keys}

    def project_dir(self) -> str:
        """Where this repo's notes are written: the folder pinned by the first save, else the host's, else ours."""
        if not self.repo:
            return self.brain
        pinned: str = folders.read_json(self.record_path(self.repo.key)).get("pinned", "")
        if os.path.isdir(pinned) and not is_inside(pinned, self.repo.root) and self._is_ours_alone(pinned):
            return pinned
        hosted = self.host_memory
        if hosted and self._is_ours_alone(hosted) and (self.writable_repo or not is_inside(hosted, self.repo.root)):
            return hosted
        return os.path.join(self.brain, "projects", self.repo.key)

    def _is_ours_alone(self, folder: str) -> bool:
        """False for a folder that Claude Code also loads in another repo, where a note saved to it would show."""
        name = claude_folders.name_of(folder)
        if not name or not self.repo:
            return True
        if name == claude_folders.name_for(self.repo.main):
            return name in self.identity.claude and not self.identity.rivals
        return not self._is_another_repos(folder) and not checkouts.serves_another_repo(name, self.repo_ids)

    def _is_another_repos(self, folder: str) -> bool:
        """Whether this is Claude Code's folder for another repo, at a path like this one's or one that it has left."""
        name = claude_folders.name_of(folder)
        if not name or not self.repo or name in self.identity.claude:
            return False
        cut = claude_folders.NAME_LIMIT
        if name[:cut] == claude_folders.name_for(self.repo.main)[:cut]:
            return True
        return checkouts.serves_another_repo(name, self.repo_ids)

    def record_project(self, pin: bool = False) -> None:
        """Keep a list of the repo's memory folders, so that they are still read after it moves or gains an origin."""
        if not self.repo:
            return
        path = self.record_path(self.repo.key)
        old = folders.read_json(path)
        new = {**old, "version": 1, "id": self.repo.id, "folders": list(filter(os.path.isdir, self._project_dirs()))}
        new["main"] = self.repo.main
        if pin:
            new["pinned"] = self.project_dir()
        if new != old:
            folders.write_json(path, new)

    @property
    def repo_ids(self) -> tuple[str, ...]:
        """Every id that the repo has gone by, the present one first."""
        return self.identity.ids

    @cached_property
    def repo_keys(self) -> tuple[str, ...]:
        """The key for each of `repo_ids`."""
        return tuple(map(repo_key, self.repo_ids))

    @property
    def repo_names(self) -> tuple[str, ...]:
        """What the repo is and has been called, as `mem.jsonl` may name a project."""
        if not self.repo:
            return ()
        origins = (id for id in self.repo_ids if not os.path.isabs(id))
        return tuple(dict.fromkeys((self.repo.name, *map(os.path.basename, origins))))

    def repo_state_folders(self, parent: str) -> list[str]:
        """This repo's folders within a folder of our state: one for each key that it has had."""
        return [os.path.join(parent, key) for key in self.repo_keys or (state.NO_REPO,)]

    def repo_state_file(self, parent: str, name: str) -> str:
        """The file of this name in one of those folders, or else where it is to be made."""
        paths = [os.path.join(folder, name) for folder in self.repo_state_folders(parent)]
        return next(filter(os.path.exists, paths), paths[0])

    def _project_dirs(self) -> list[str]:
        found = [path for key in self.repo_keys for path in folders.read_json(self.record_path(key)).get("folders", ())]
        found += [os.path.join(self.brain, "projects", key) for key in self.repo_keys]
        found += map(claude_folders.memory_folder, self.identity.claude)
        found.append(self.host_memory)
        return [folder for folder in dict.fromkeys(found) if folder and not self._is_another_repos(folder)]

    def _project_stores(self, key: str, roots: list[str]) -> list[Store]:
        stores, hosted = [], 0
        for root in roots:
            if is_inside(root, self.brain):
                name = f"project:{os.path.basename(root)}"
            else:
                hosted += 1
                name = f"claude:{key}" if hosted == 1 else f"claude{hosted}:{key}"
            checkout = self.repo.root if self.repo and is_inside(root, self.repo.root) else ""
            stores.append(Store(id=name, kind="project", root=root, repo=key, checkout=checkout))
        return stores

    # Stores

    def stores(self, all_repos: bool = False, missing: bool = False) -> list[Store]:
        """The stores in reach, the repo's own first; with `missing`, also those whose folder is yet to be made."""
        stores = []
        if repo := self.repo:
            roots = [root for root in self._project_dirs() if os.path.isdir(root)]
            if missing and self.project_dir() not in roots:
                roots.append(self.project_dir())
            stores += self._project_stores(repo.key, roots)
            extra = ["memory"] if os.path.isfile(os.path.join(repo.root, "memory", "MEMORY.md")) else []
            trees = tuple(tree for tree in (*REPO_TREES, *extra) if absolute(tree, repo.root) not in roots)
            if repo.root not in (self.brain, os.path.realpath(home())):
                own = Store(id=f"repo:{repo.key}", kind="repo", root=repo.root, files=REPO_FILES, trees=trees)
                stores.append(own.replace(repo=repo.key, checkout=repo.root))
        stores.append(Store(id="brain", kind="brain", root=self.brain))
        stores.append(Store(id="user", kind="user", root=folders.claude_dir(), files=("CLAUDE.md",), trees=("rules",)))
        if self.workspace != self.brain and not (repo and repo.root == self.workspace):
            files = ("STATUS.md", "TODO.md", "CLAUDE.local.md")
            stores.append(Store(id="workspace", kind="workspace", root=self.workspace, files=files, trees=()))
        for key in ("", *self.repo_keys):  # teammates' notes, as sync brought them
            root = state.TEAM_NOTES.path(self, key or "global")
            stores.append(Store(id=f"team:{key or 'global'}", kind="team", root=root, repo=key))
        skill = os.path.join(folders.claude_dir(), "skills", "mem")
        stores.append(Store(id="mem", kind="extra", root=skill, files=("mem.jsonl",), trees=()))
        stores.append(Store(id="overlay", kind="overlay", root=absolute("~/.pi/global-memory")))
        for source in filter(None, ("~/.memory", self._shared_host_memory, *self.settings["sources"])):
            root = absolute(source, home())
            if not any(is_inside(root, store.root) for store in stores if store.trees == ("",)):
                name = f"extra:{os.path.basename(root).lstrip('.')}"
                twins = sum(store.id.partition("~")[0] == name for store in stores)
                stores.append(Store(id=f"{name}~{twins + 1}" if twins else name, kind="extra", root=root))
        for topic, path in self.owner_docs().items():
            if not any(store.holds(path) for store in stores):
                root, file = os.path.split(path)
                doc = Store(
                    id=f"docs:{folders.fingerprint(topic)[:8]}", kind="docs", root=root, files=(file,), trees=()
                )
                in_repo = repo and is_inside(path, repo.root)
                stores.append(doc.replace(repo=repo.key, checkout=repo.root) if repo and in_repo else doc)
        if all_repos:
            stores += [other for other in self._other_projects() if all(other.root != s.root for s in stores)]
        return [store for store in stores if missing or os.path.isdir(store.root)]

    def _other_projects(self) -> list[Store]:
        listed_by_key = [(key, record.get("folders", [])) for key, record in self.repo_records().items()]
        for key in folders.names_in(os.path.join(self.brain, "projects")):
            if is_project_folder(f"projects/{key}"):
                listed_by_key.append((key, [os.path.join(self.brain, "projects", key)]))
        present = checkouts.present_keys()
        roots: dict[str, list[str]] = {}
        for key, listed in listed_by_key:
            roots.setdefault(present.get(key, key), []).extend(listed)
        known = {root for listed in roots.values() for root in listed}
        for slug in folders.names_in(hosted := os.path.join(folders.claude_dir(), "projects")):
            if (root := os.path.join(hosted, slug, "memory")) not in known:
                roots[f"{slug.rpartition('-')[2]}-{folders.fingerprint(slug)[:8]}"] = [root]
        return [store for key, listed in roots.items() for store in self._project_stores(key, [*dict.fromkeys(listed)])]


def _claude_memory(checkout: str) -> str:
    return claude_folders.memory_folder(claude_folders.name_for(checkout))


def _host_setting(file: str, key: str) -> object:
    """The file may have come with a clone, so its size is bounded."""
    return folders.read_json(file, limits.FILE_BYTES).get(key)


def _moved_memory(settings: str) -> str | None:
    moved = _host_setting(settings, "autoMemoryDirectory")
    if isinstance(moved, str) and os.path.isabs(os.path.expanduser(moved)):
        return os.path.realpath(absolute(moved))
    return None
