"""Several machines in one process, and a remote that lags and checks nothing."""

import contextlib
import os
from pathlib import Path
from unittest import mock

from helpers import git, write
from plainbrain.brain import Brain
from plainbrain.sync.contract import Changes, Remote


class Machine:
    def __init__(self, home, url=None, team=False):
        self.home = self.cwd = Path(home)
        self.dir = self.home / ".agent-brain"
        write(self.home / ".gitconfig", f"[user]\nname = {self.home.name.title()}\n")
        if url:
            with self.open() as brain:
                brain.remotes.add("team" if team else "home", str(url), team=team)

    @contextlib.contextmanager
    def open(self, **options):
        with mock.patch.dict(os.environ, HOME=str(self.home), USERPROFILE=str(self.home)):  # noqa: SIM117
            with Brain(cwd=self.cwd, **options) as brain:
                yield brain

    def sync(self, **options):
        with self.open() as brain:
            reports = brain.remotes.sync(**options)
        assert [report.error for report in reports if report.error] == []
        return reports[-1]

    def files(self, folder=None):
        folder = folder or self.dir
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def holders(self, text):
        """Every file under this home, ours included, that holds the text."""
        return [name for name, content in self.files(self.home).items() if text.encode() in content]


def bare(folder):
    git(folder.parent, "init", "-q", "--bare", "--template=", "-b", "main", folder.name)
    return folder


class Lagging(Remote):
    """Keeps rival revisions side by side. While `frozen` is set, readers see that earlier state."""

    def __init__(self):
        super().__init__("home", "")
        self.items, self.frozen = {}, None

    def _visible(self):
        return self.items if self.frozen is None else self.frozen

    def changes(self, cursor):
        return Changes(list(self._visible()), "", complete=True)

    def fetch(self, ids):
        return [self._visible()[id] for id in ids if id in self._visible()]

    def write(self, items, remove=()):
        self.items.update({item.id: item for item in items})
        for id in remove:
            self.items.pop(id, None)

    def search(self, query):
        return []

    def serving(self):
        return mock.patch("plainbrain.sync.remotes.open_remote", lambda name, url: self)
