"""Where each repo's notes lie: in Claude Code's folder for it, or else in the brain. Light."""

from __future__ import annotations

import os
from functools import cached_property

from plainbrain.core import checkouts, claude_folders, folders, limits, state
from plainbrain.core.paths import absolute, expanded, is_inside
from plainbrain.core.repo import Repo, repo_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
REPO_SETTINGS = (".claude/settings.local.json", ".claude/settings.json")  # Claude Code's; the first wins


class ProjectMemory:
    """The folders of one repo's notes. Outside a repo, it has none."""

    def __init__(
        self, repo: Repo | None, identity: checkouts.Identity, *, brain: str, state: str, may_write_in_repo: bool
    ) -> None:
        self.repo = repo
        self.keys = tuple(map(repo_key, identity.ids))
        self.brain = brain
        self.state = state
        self._identity = identity
        self._may_write_in_repo = may_write_in_repo

    # Claude Code's own memory

    @cached_property
    def host_folder(self) -> str | None:
        """The folder whose MEMORY.md Claude Code loads here, if that host is on this machine."""
        if not self.repo or not folders.claude_is_present():
            return None
        root = self.repo.root
        for name in REPO_SETTINGS:
            moved = _moved_memory(os.path.join(root, name))
            if moved and (is_inside(moved, root) or _is_users_own(root, name)):
                return moved
        if self.shared_host_folder:  # it serves every repo, so it cannot hold one repo's memory
            return None
        return claude_folders.memory_of(self.repo.main)

    @cached_property
    def shared_host_folder(self) -> str | None:
        """The folder to which the user's own settings move Claude Code's memory, if they do."""
        return _moved_memory(folders.claude_settings())

    def host_loads_it(self) -> bool:
        """False if Claude Code's own memory is switched off."""
        if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1":
            return False
        files = []
        if self.repo:
            files = [os.path.join(self.repo.root, name) for name in REPO_SETTINGS]
        for file in (*files, folders.claude_settings()):
            is_on = _host_setting(file, "autoMemoryEnabled")
            if is_on is not None:
                return is_on is not False
        return True

    # The repo's folders

    def folder_to_write(self) -> str:
        """The folder pinned by the first save, else the host's, else ours. Outside a repo it is the brain."""
        if not self.repo:
            return self.brain
        pinned: str = self._record(self.repo.key).get("pinned", "")
        if os.path.isdir(pinned) and not is_inside(pinned, self.repo.root) and self._is_ours_alone(pinned):
            return pinned
        hosted = self.host_folder
        if hosted and self._is_ours_alone(hosted):
            is_in_repo = is_inside(hosted, self.repo.root)
            if self._may_write_in_repo or not is_in_repo:
                return hosted
        return self.folder_in_brain(self.repo.key)

    def folders_to_read(self) -> list[str]:
        """Every existing folder that holds this repo's notes."""
        found = []
        for key in self.keys:
            found += self._record(key).get("folders", ())
        found += map(self.folder_in_brain, self.keys)
        found += map(claude_folders.memory_folder, self._identity.claude)
        if self.host_folder:
            found.append(self.host_folder)
        existing = filter(os.path.isdir, dict.fromkeys(found))
        return [folder for folder in existing if not self._is_another_repos(folder)]

    def folder_in_brain(self, key: str) -> str:
        return os.path.join(self.brain, "projects", key)

    def _is_ours_alone(self, folder: str) -> bool:
        """False for a folder that Claude Code also loads in another repo, where a note saved to it would show."""
        name = claude_folders.name_of(folder)
        if not name or not self.repo:
            return True
        if name == claude_folders.name_for(self.repo.main):
            return name in self._identity.claude and not self._identity.rivals
        return not self._is_another_repos(folder) and not checkouts.serves_another_repo(name, self._identity.ids)

    def _is_another_repos(self, folder: str) -> bool:
        """Whether this is Claude Code's folder for another repo, at a path like this one's or one that it has left."""
        name = claude_folders.name_of(folder)
        if not name or not self.repo or name in self._identity.claude:
            return False
        cut = claude_folders.NAME_LIMIT
        if name[:cut] == claude_folders.name_for(self.repo.main)[:cut]:
            return True
        return checkouts.serves_another_repo(name, self._identity.ids)

    # What is kept of each repo

    def record(self, pin: bool = False) -> None:
        """Keep a list of the repo's memory folders, so that they are still read after it moves or gains an origin."""
        if not self.repo:
            return
        old = self._record(self.repo.key)
        new = {**old, "version": VERSION, "id": self.repo.id, "folders": self.folders_to_read(), "main": self.repo.main}
        if pin:
            new["pinned"] = self.folder_to_write()
        if new != old:
            folders.write_json(self.record_path(self.repo.key), new)

    def records(self) -> dict[str, dict[str, Any]]:
        """What `record` has kept of every repo, by its key."""
        names = folders.names_in(state.REPOS.path(self))
        keys = [name.removesuffix(".json") for name in names if name.endswith(".json")]
        return {key: self._record(key) for key in keys}

    def record_path(self, key: str) -> str:
        return state.REPOS.path(self, f"{key}.json")

    def _record(self, key: str) -> dict[str, Any]:
        return folders.read_json(self.record_path(key))


def _is_users_own(root: str, file: str) -> bool:
    from plainbrain.core.git import came_with_clone

    return not came_with_clone(root, file)


def _host_setting(file: str, key: str) -> object:
    """The file may have come with a clone, so its size is bounded."""
    return folders.read_json(file, limits.FILE_BYTES).get(key)


def _moved_memory(settings: str) -> str | None:
    moved = _host_setting(settings, "autoMemoryDirectory")
    if isinstance(moved, str) and os.path.isabs(expanded(moved)):
        return os.path.realpath(absolute(moved))
    return None
