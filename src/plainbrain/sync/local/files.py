"""Which files travel, under which keys, and where a key's file lies on this machine."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, product
from pathlib import Path
from typing import Any

from plainbrain.core import checkouts, config
from plainbrain.core.context import Context
from plainbrain.core.paths import absolute, home, is_inside
from plainbrain.core.repo import find_repo, repo_key, repo_name
from plainbrain.core.store import Store, is_project_folder
from plainbrain.episodes.archive import Archive, oldest_day
from plainbrain.errors import Unreadable
from plainbrain.search import sources
from plainbrain.sync.keys import NEVER, fault_in, is_episode, repo_of, split
from plainbrain.sync.local import private_text
from plainbrain.sync.mirror import Mirror
from plainbrain.sync.personal import excluded_entries

LIVE_FILES = ("STATUS.md", "TODO.md")


@dataclass
class Area:
    stores: list[Store]  # a repo can have several folders of memory
    home: str  # the one that takes new files


@dataclass
class Snapshot:
    """The files here, by key."""

    texts: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # keys of files or folders that are there but cannot go
    stamps: dict[str, int] = field(default_factory=dict)  # modification times

    def blocks(self, key: str) -> bool:
        """Whether the file, or a folder above it, was skipped. Its absence from `texts` then means nothing."""
        return any(above in self.skipped for above in accumulate(key.split("/"), "{}/{}".format))


class LocalFiles:
    """This machine's folders of memory, by area.

    `everything` is for export and import, which also take episodes and the repos that are kept from remotes.
    """

    def __init__(self, context: Context, everything: bool = False) -> None:
        self.context, self._everything = context, everything
        self.archive = Archive(context)
        self._repo_ids = {repo_key(id): id for id in config.repo_ids()}
        self._histories = checkouts.ids_by_key()
        self._areas: dict[str, Area] = {}
        self._renamed: set[str] = set()
        self._allowed: dict[str, bool] = {}
        self._add_global()
        self._add_projects()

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

    def _add_projects(self) -> None:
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
        taken: set[str] = set()
        self._renamed = {key for key in self._histories if self._has_successor(key, records)}
        # A repo that has gained or changed its origin has several records of the same folders. The present one wins.
        for key, record in sorted(records.items(), key=lambda pair: self._age(*pair)):
            id, ours = record.get("id", ""), self._own_folder(key)
            if id:
                self._repo_ids[key] = id
            listed = dict.fromkeys(filter(None, [record.get("pinned"), *record.get("folders", ()), ours]))
            if taken & listed.keys():
                self._renamed.add(key)
                continue
            self._renamed.discard(key)
            roots = [root for root in listed if root == ours or not _travels_with_repo(root, id)]
            taken.update(roots)
            hosted = [root for root in roots if not is_inside(root, context.brain) and os.path.isdir(root)]
            pinned = record.get("pinned", "")
            wanted = [record.get("home", ""), pinned if os.path.isdir(pinned) else "", *hosted[-1:], ours]
            stores = [Store(id=f"project:{key}", kind="project", root=root, repo=key) for root in roots]
            self._areas[f"projects/{key}"] = Area(stores, next(root for root in wanted if root in roots))

    def _present_keys(self, key: str) -> set[str]:
        return {repo_key(ids[0]) for ids in self._histories.get(key, ())}

    def _has_successor(self, key: str, records: Collection[str]) -> bool:
        """Whether the repo that had this key is synced under another."""
        present = self._present_keys(key)
        return key not in present and not present.isdisjoint(records)

    def _age(self, key: str, record: dict[str, Any]) -> tuple[bool, bool]:
        return key in self._renamed, os.path.isabs(record.get("id", os.sep))

    def unknown_repos(self) -> list[str]:
        """The host's folders of memory that cannot travel, as nothing says which repo each belongs to."""
        known = {store.root for area in self._areas.values() for store in area.stores}
        stores = (
            s for s in self.context.stores(all_repos=True) if s.kind == "project" and s.repo not in self._repo_ids
        )
        return [store.root for store in stores if store.root not in known and store.scan()[0]]

    def _own_folder(self, repo: str) -> str:
        return os.path.join(self.context.brain, "projects", repo)

    def allows_repo(self, repo: str) -> bool:
        """Whether the settings let this repo's memory travel. It is given by any key that it has had, or by name."""
        if repo not in self._allowed:
            named = [key for key in self._known_repos if repo == key or repo.lower() == repo_name(key)]
            settings = [config.load(*ids) for key in named for ids in self._ids_of(key)] or [config.load()]
            self._allowed[repo] = all(each["sync"] and each["enabled"] for each in settings)
        return self._allowed[repo] or self._everything

    @property
    def _known_repos(self) -> set[str]:
        return {*self._histories, *self._repo_ids}

    def _ids_of(self, key: str) -> list[tuple[str, ...]]:
        """The ids of each checkout that has had this key."""
        return self._histories.get(key) or [(self._repo_ids[key],)]

    @cached_property
    def _excludes_any(self) -> bool:
        return not all(map(self.allows_repo, ["", *self._known_repos]))

    def travelling(self, key: str, text: str, base: str | None) -> str:
        """What a personal remote may have of a file. `base` is what it has now."""
        text = private_text.hidden(key, text)
        if self._excludes_any:
            return excluded_entries.travelling(key, text, private_text.hidden_file(key, base), self.allows_repo)
        return text

    def changed(self, mirror: Mirror, local: Snapshot) -> list[str]:
        """The synced files that have been edited or deleted here."""
        found = []
        for key, bases in sorted(mirror.bases.items()):
            text = local.texts.get(key)
            if any(text == base.text or text == private_text.hidden_file(key, base.text) for base in bases):
                continue
            if bases and self.wants(key) and not local.blocks(key) and self.home(split(key)[0]):
                found.append(key)
        return found

    def real_paths(self, key: str, local: Snapshot) -> set[str]:
        """Where a key's file lies or, if it is gone, can have lain. Links are resolved, as in the journal."""
        if key in local.paths:
            return {os.path.realpath(local.paths[key])}
        area, file = split(key)
        return {os.path.realpath(os.path.join(root, file)) for root in (self.home(area), *self.roots(area))}

    def wants(self, key: str) -> bool:
        """False for what the settings keep from remotes. Such a file is neither sent, taken nor deleted."""
        if key.lower().removeprefix("brain/") in sources.GENERATED and not self._everything:  # one for each machine
            return False
        if is_episode(key) and not self._everything and not self._wants_episode(key):
            return False
        repo = repo_of(key)
        if not repo or self._everything:
            return True
        return self.allows_repo(repo) and (is_episode(key) or repo not in self._renamed)

    def _wants_episode(self, key: str) -> bool:
        return bool(self.context.settings["sync_episodes"]) and split(key)[1] >= oldest_day(self.context)

    def home(self, area: str) -> str:
        """The folder that takes the area's new files; or nothing, if this machine has no such area."""
        kind, _, name = area.partition("/")
        if area in self._areas:
            return self._areas[area].home
        return {"projects": self._own_folder(name), "episodes": str(self.archive.path(name))}.get(kind, "")

    def roots(self, area: str) -> list[str]:
        """Those of the area's folders that exist."""
        listed = [store.root for store in self._areas[area].stores] if area in self._areas else [self.home(area)]
        return list(filter(os.path.isdir, listed))

    def path(self, key: str, local: Snapshot) -> str:
        """Where a key from outside lands. Raises Unreadable if it may not."""
        if fault := fault_in(key):
            raise Unreadable(key, fault)
        if key in local.paths:
            return local.paths[key]
        area, file = split(key)
        if not (home := self.home(area)):
            raise Unreadable(key, "this machine has no such folder of memory; see the `sources` setting")
        path = absolute(os.path.join(home, *file.split("/")))
        stores = self._areas[area].stores if area in self._areas else []
        if not is_inside(path, home) or (stores and not any(store.holds(path) for store in stores)):
            raise Unreadable(key, "its path is not a plain one inside the brain")
        parent = next(folder for folder in Path(path).parents if os.path.lexists(folder))
        if os.path.lexists(path) or not parent.is_dir() or (area == "brain" and self._is_workspace_file(path)):
            raise Unreadable(key, f"something else is in its place at {path}; rename one of them")
        return path

    def _is_workspace_file(self, path: str) -> bool:
        return self._areas["workspace"].stores[0].holds(path)

    def misplaced(self) -> dict[str, tuple[str, str]]:
        """Project files that lie in the brain though the host has a folder for their repo: where, and where to."""
        return {
            key: (store.path(file), os.path.join(area.home, *file.split("/")))
            for name, area in self._areas.items()
            if name.startswith("projects/") and not is_inside(area.home, self.context.brain)
            for store in area.stores
            if is_inside(store.root, self.context.brain)
            for file in store.scan()[0]
            if self.wants(key := f"{name}/{file}") and not fault_in(key)
            if _can_read(store.path(file)) and _can_read(os.path.join(area.home, *file.split("/")))
        }

    def _dead_links(self, synced: Iterable[str]) -> Iterator[str]:
        """The folders above these keys that are links to nowhere, as when a drive is not mounted."""
        for area, folder in {(area, os.path.dirname(file)) for area, file in map(split, synced)}:
            for root, above in product(self.roots(area), accumulate(folder.split("/"), "{}/{}".format)):
                if os.path.islink(path := os.path.join(root, above)) and not os.path.exists(path):
                    yield f"{area}/{above}"

    def scan(self, synced: Iterable[str] = ()) -> Snapshot:
        """Read every file that may travel. `synced` are the keys that were here at the last sync."""
        found = {f"episodes/{file}": str(self.archive.path(file)) for file in self.archive.stamps()}
        for name, area in self._areas.items():
            for number, store in enumerate(area.stores, 1):
                for file in sorted(store.scan()[0]):
                    # A folder that cannot be listed is named in place of its files; the root's name is empty.
                    key = f"{name}/{file.upper()[:-3]}.md" if name == "workspace" else f"{name}/{file}".rstrip("/")
                    if not (name == "brain" and self._is_workspace_file(store.path(file))):
                        found[f"{name}/also-{number}/{file}" if key in found else key] = store.path(file)
        local, seen = Snapshot(), set()
        for key in self._dead_links(filter(self.wants, synced)):
            local.skipped[key] = "it is a link to a folder that is not there"
        # A file before any link to it, since only one of its names can travel.
        for key, path in sorted(found.items(), key=lambda pair: os.path.islink(pair[1])):
            if not self.wants(key):
                continue
            local.paths[key], real = path, os.path.realpath(path)
            try:
                text = sources.read_text(path)
                fault = fault_in(key, text)
            except Unreadable as error:
                fault = f"it {error.reason}"
            if real in seen or (not fault and os.path.basename(real).lower() in NEVER):
                fault = "it is a link to an instruction file, or to a file that travels under another name"
            seen.add(real)
            if fault:
                local.skipped[key] = fault
            else:
                local.texts[key] = text
                with suppress(OSError):
                    local.stamps[key] = os.stat(path).st_mtime_ns
        return local


def _travels_with_repo(folder: str, repo_id: str) -> bool:
    """Whether a memory folder lies in its repo's checkout, and that is not the whole home folder."""
    repo = find_repo(folder)
    return bool(repo and repo.id == repo_id and repo.root != os.path.realpath(home()))


def _can_read(path: str) -> bool:
    try:
        return not os.path.lexists(path) or sources.read_text(path) is not None
    except Unreadable:
        return False
