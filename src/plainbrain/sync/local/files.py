"""Which files travel, under which keys, and where a key's file lies on this machine."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from plainbrain.core import checkouts, config
from plainbrain.core.context import Context
from plainbrain.core.paths import absolute, home, is_inside
from plainbrain.core.record import Record
from plainbrain.core.repo import find_repo, repo_key, repo_name
from plainbrain.core.store import Store, is_project_folder
from plainbrain.episodes.archive import Archive, oldest_day
from plainbrain.errors import Unreadable
from plainbrain.search import sources
from plainbrain.sync.keys import NEVER, NOT_PLAIN, fault_in, is_episode, repo_of, split

LIVE_FILES = ("STATUS.md", "TODO.md")


class Area(Record, kw_only=False):
    stores: list[Store]  # a repo can have several folders of memory
    home: str  # the one that takes new files


class Snapshot(Record):
    """The files here, by key."""

    texts: dict[str, str] = {}
    paths: dict[str, str] = {}
    skipped: dict[str, str] = {}  # keys of files or folders that are there but cannot go
    stamps: dict[str, int] = {}  # modification times

    def blocks(self, key: str) -> bool:
        """True if the file, or a folder above it, was skipped. Its absence from `texts` then means nothing."""
        return any(step in self.skipped for step in _steps_to(key))


class LocalFiles:
    """This machine's folders of memory, by area.

    `everything` is for export and import, which also take episodes and the repos that are kept from remotes.
    """

    def __init__(self, context: Context, everything: bool = False) -> None:
        self.context = context
        self.archive = Archive(context)
        self._everything = everything
        self._repo_ids = {repo_key(id): id for id in config.repo_ids()}
        self._histories = checkouts.ids_by_key()
        self._areas: dict[str, Area] = {}
        self._renamed: set[str] = set()  # the keys of repos that are synced under another key
        self._allowed: dict[str, bool] = {}
        self._add_global()
        self._add_projects()

    # Finding the areas

    def _add_global(self) -> None:
        context = self.context
        stores = {
            "workspace": Store(id="workspace", kind="workspace", root=context.workspace, files=LIVE_FILES, trees=()),
            "rules": Store(id="user", kind="user", root=context.rules_dir),
        }
        for store in context.stores(missing=True):
            if store.kind in ("brain", "overlay", "extra"):
                stores[store.id.replace("extra:", "sources/")] = store
        self._areas = {name: Area([store], store.root) for name, store in stores.items()}

    def _repo_records(self) -> dict[str, dict[str, Any]]:
        """What is known of each repo's id and folders, by its key."""
        context = self.context
        records = context.repo_records()
        if context.repo:
            here = [store.root for store in context.stores(missing=True) if store.kind == "project"]
            record = records.setdefault(context.repo.key, {})
            record.update(id=context.repo.id, folders=here, home=context.project_dir())
        for path in sorted(Path(context.brain, "projects").glob("*/")):
            if is_project_folder(f"projects/{path.name}"):
                records.setdefault(path.name, {})
        if self._everything:
            for store in context.stores(all_repos=True):
                if store.kind == "project":
                    records.setdefault(store.repo, {"folders": [store.root]})
        return records

    def _add_projects(self) -> None:
        records = self._repo_records()
        self._renamed = {key for key in self._histories if self._has_successor(key, records)}

        # A repo that has gained or changed its origin has several records of the same folders. The present one wins.
        def present_first(key: str) -> tuple[bool, bool]:
            has_no_origin = os.path.isabs(records[key].get("id", os.sep))
            return key in self._renamed, has_no_origin

        taken: set[str] = set()
        for key in sorted(records, key=present_first):
            record = records[key]
            id = record.get("id", "")
            if id:
                self._repo_ids[key] = id
            ours = self._own_folder(key)
            listed = [record.get("pinned", ""), *record.get("folders", ()), ours]
            listed = [root for root in dict.fromkeys(listed) if root]
            if taken.intersection(listed):
                self._renamed.add(key)
                continue
            self._renamed.discard(key)
            roots = [root for root in listed if root == ours or not _travels_with_repo(root, id)]
            taken.update(roots)
            stores = [Store(id=f"project:{key}", kind="project", root=root, repo=key) for root in roots]
            self._areas[f"projects/{key}"] = Area(stores, self._home_among(roots, record) or ours)

    def _home_among(self, roots: list[str], record: dict[str, Any]) -> str:
        """The folder that should take a repo's new files; or nothing, if that is its folder in the brain."""
        recorded: str = record.get("home", "")
        if recorded in roots:
            return recorded
        pinned: str = record.get("pinned", "")
        if pinned in roots and os.path.isdir(pinned):
            return pinned
        for root in reversed(roots):
            if not is_inside(root, self.context.brain) and os.path.isdir(root):
                return root
        return ""

    def _has_successor(self, key: str, records: Collection[str]) -> bool:
        """True if the repo that had this key is synced under another."""
        present = {repo_key(ids[0]) for ids in self._histories[key]}
        return key not in present and not present.isdisjoint(records)

    def _own_folder(self, repo: str) -> str:
        return os.path.join(self.context.brain, "projects", repo)

    def unknown_repos(self) -> list[str]:
        """The host's folders of memory that cannot travel, as nothing says which repo each belongs to."""
        known = {store.root for area in self._areas.values() for store in area.stores}
        unknown = []
        for store in self.context.stores(all_repos=True):
            if store.kind != "project" or store.repo in self._repo_ids or store.root in known:
                continue
            if store.scan()[0]:
                unknown.append(store.root)
        return unknown

    # What the settings let travel

    def allows_repo(self, repo: str) -> bool:
        """True if the settings let this repo's memory travel. It is given by any key that it has had, or by name."""
        if repo not in self._allowed:
            self._allowed[repo] = all(each["sync"] and each["enabled"] for each in self._settings_of(repo))
        return self._allowed[repo] or self._everything

    def _known_repos(self) -> set[str]:
        return {*self._histories, *self._repo_ids}

    def _settings_of(self, repo: str) -> list[Any]:
        """The settings of each checkout that has had this key or name; or the general ones, if none has."""
        settings = []
        for key in self._known_repos():
            if repo == key or repo.lower() == repo_name(key):
                checkout_ids = self._histories.get(key) or [(self._repo_ids[key],)]
                settings += [config.load(*ids) for ids in checkout_ids]
        return settings or [config.load()]

    @cached_property
    def excludes_any_repo(self) -> bool:
        return not all(map(self.allows_repo, ["", *self._known_repos()]))

    def wants(self, key: str) -> bool:
        """False for what the settings keep from remotes. Such a file is neither sent, taken nor deleted."""
        if self._everything:
            return True
        if key.lower().removeprefix("brain/") in sources.GENERATED:  # each machine makes its own
            return False
        repo = repo_of(key)
        if is_episode(key):
            if not self.context.settings["sync_episodes"] or split(key)[1] < oldest_day(self.context):
                return False
        elif repo in self._renamed:
            return False
        return not repo or self.allows_repo(repo)

    # From keys to paths

    def _stores(self, area: str) -> list[Store]:
        if area not in self._areas:
            return []
        return self._areas[area].stores

    def home(self, area: str) -> str:
        """The folder that takes the area's new files; or nothing, if this machine has no such area."""
        if area in self._areas:
            return self._areas[area].home
        kind, _, name = area.partition("/")
        if kind == "projects":
            return self._own_folder(name)
        if kind == "episodes":
            return str(self.archive.path(name))
        return ""

    def roots(self, area: str) -> list[str]:
        """Those of the area's folders that exist."""
        listed = [store.root for store in self._stores(area)] or [self.home(area)]
        return [root for root in listed if os.path.isdir(root)]

    def path(self, key: str, snapshot: Snapshot) -> str:
        """Where a key from outside lands. Raises Unreadable if it may not."""
        fault = fault_in(key)
        if fault:
            raise Unreadable(key, fault)
        if key in snapshot.paths:
            return snapshot.paths[key]
        area, file = split(key)
        folder = self.home(area)
        if not folder:
            raise Unreadable(key, "this machine has no such folder of memory; see the `sources` setting")
        path = absolute(os.path.join(folder, *file.split("/")))
        stores = self._stores(area)
        if not is_inside(path, folder) or (stores and not any(store.holds(path) for store in stores)):
            raise Unreadable(key, NOT_PLAIN)
        parent = next(above for above in Path(path).parents if os.path.lexists(above))
        if os.path.lexists(path) or not parent.is_dir() or self._belongs_to_workspace(area, path):
            raise Unreadable(key, f"something else is in its place at {path}; rename one of them")
        return path

    def real_paths(self, key: str, snapshot: Snapshot) -> set[str]:
        """Where a key's file lies or, if it is gone, can have lain. Links are resolved, as in the journal."""
        if key in snapshot.paths:
            return {os.path.realpath(snapshot.paths[key])}
        area, file = split(key)
        return {os.path.realpath(os.path.join(root, file)) for root in (self.home(area), *self.roots(area))}

    def _belongs_to_workspace(self, area: str, path: str) -> bool:
        """STATUS.md and TODO.md can lie in the brain's folder, but travel in the area `workspace`."""
        return area == "brain" and self._areas["workspace"].stores[0].holds(path)

    def misplaced(self) -> dict[str, tuple[str, str]]:
        """Project files that lie in the brain though the host has a folder for their repo: where, and where to."""
        found = {}
        for name, area in self._areas.items():
            if not name.startswith("projects/") or is_inside(area.home, self.context.brain):
                continue
            in_brain = [store for store in area.stores if is_inside(store.root, self.context.brain)]
            for store in in_brain:
                for file in store.scan()[0]:
                    key = f"{name}/{file}"
                    source = store.path(file)
                    target = os.path.join(area.home, *file.split("/"))
                    if self.wants(key) and not fault_in(key) and _can_read(source) and _can_read(target):
                        found[key] = source, target
        return found

    # Reading the files

    def scan(self, synced: Iterable[str] = ()) -> Snapshot:
        """Read every file that may travel. `synced` are the keys that were here at the last sync."""
        snapshot = Snapshot()
        for key in self._dead_links(filter(self.wants, synced)):
            snapshot.skipped[key] = "it is a link to a folder that is not there"
        paths = self._paths_by_key()
        seen = set()
        # A file comes before any link to it, since only one of its names can travel.
        for key in sorted(paths, key=lambda key: os.path.islink(paths[key])):
            if not self.wants(key):
                continue
            path = paths[key]
            snapshot.paths[key] = path
            try:
                text = sources.read_text(path)
                fault = fault_in(key, text)
            except Unreadable as error:
                fault = f"it {error.reason}"
            real = os.path.realpath(path)
            if real in seen or (not fault and os.path.basename(real).lower() in NEVER):
                fault = "it is a link to an instruction file, or to a file that travels under another name"
            seen.add(real)
            if fault:
                snapshot.skipped[key] = fault
                continue
            snapshot.texts[key] = text
            with suppress(OSError):
                snapshot.stamps[key] = os.stat(path).st_mtime_ns
        return snapshot

    def _paths_by_key(self) -> dict[str, str]:
        paths = {f"episodes/{file}": str(self.archive.path(file)) for file in self.archive.stamps()}
        for name, area in self._areas.items():
            for number, store in enumerate(area.stores, 1):
                for file in sorted(store.scan()[0]):
                    if self._belongs_to_workspace(name, store.path(file)):
                        continue
                    key = _key_for(name, file)
                    if key in paths:  # another of the repo's folders has a file of this name
                        key = f"{name}/also-{number}/{file}"
                    paths[key] = store.path(file)
        return paths

    def _dead_links(self, synced: Iterable[str]) -> Iterator[str]:
        """The folders above these keys that are links to nowhere, as when a drive is not mounted."""
        synced_folders = {(area, os.path.dirname(file)) for area, file in map(split, synced)}
        for area, folder in synced_folders:
            for root in self.roots(area):
                for step in _steps_to(folder):
                    path = os.path.join(root, step)
                    if os.path.islink(path) and not os.path.exists(path):
                        yield f"{area}/{step}"


def _key_for(area: str, file: str) -> str:
    if area == "workspace":  # `status.md` and `STATUS.md` are one file
        return f"{area}/{file.upper()[: -len('.md')]}.md"
    # A folder that cannot be listed is named in place of its files, and the root's name is empty.
    return f"{area}/{file}".rstrip("/")


def _steps_to(path: str) -> list[str]:
    """For `a/b/c`: `a`, `a/b` and `a/b/c`."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _travels_with_repo(folder: str, repo_id: str) -> bool:
    """True if a memory folder lies in its repo's checkout, and that is not the whole home folder."""
    repo = find_repo(folder)
    return bool(repo and repo.id == repo_id and repo.root != os.path.realpath(home()))


def _can_read(path: str) -> bool:
    """True if the file is readable, or is not there."""
    try:
        if os.path.lexists(path):
            sources.read_text(path)
    except Unreadable:
        return False
    return True
