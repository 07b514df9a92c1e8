"""What a host loads by itself, so that we repeat none of it, and which standing rules it misses. Light."""

from __future__ import annotations

import os
import re
from functools import cached_property

from plainbrain.core import folders, limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.memory import Memory
    from plainbrain.search.search import Search

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def _saved_on(rule: Memory) -> str:
    """The date that ends a rule that we wrote, or nothing."""
    found = re.search(r"(\d{4}-\d\d-\d\d)\)\W*$", rule.body[-40:])
    return found[1] if found else ""


class HostContext:
    def __init__(self, search: Search, host: str) -> None:
        self.search, self.context, self.host = search, search.context, host

    @cached_property
    def index(self) -> str:
        """The part of its own MEMORY.md that Claude Code loads."""
        if self.host != "claude" or not self.context.host_memory or not self.context.project.host_loads_it():
            return ""

        text = folders.read_start(os.path.join(self.context.host_memory, "MEMORY.md"), limits.INDEX_CHARS)
        return "\n".join(text.split("\n")[: limits.INDEX_LINES])

    def lists(self, memory: Memory) -> bool:
        """Whether the host's index holds this fact, or names this note's file."""
        if not self.context.host_memory or not memory.path.startswith(self.context.host_memory + os.sep):
            return False
        if memory.key:
            return memory.body[:80] in self.index
        # `data.md` in the index does not name `a.md`.
        before = (part[-1:] for part in self.index.split(memory.file)[:-1])
        return any(not char.isalnum() and char not in ("-", "_") for char in before)

    def missed_rules(self) -> list[Memory]:
        """Rules that another host would load and this one does not, the latest first."""
        from plainbrain.core.host_folders import instruction_files
        from plainbrain.search.index_set import Filter

        root = self.context.repo.root if self.context.repo else ""
        files = self._claude_files() if self.host == "claude" else instruction_files(self.host, self.context.cwd, root)
        if files is None:
            return []
        real, text = set(map(os.path.realpath, files)), " ".join(" ".join(map(folders.read_start, files)).split())
        rules = [rule for rule in self.search.memories(Filter(form="rule")) if rule.always_loaded]
        if self.host == "claude":  # the rest of a shadowed AGENTS.md may be meant for other agents
            rules = [rule for rule in rules if rule.file.lower() == "agents.md" and _saved_on(rule)]
        real |= {path for path in {rule.path for rule in rules} if os.path.realpath(path) in real}
        missed = [rule for rule in rules if rule.path not in real and " ".join(rule.body.split()) not in text]
        return sorted(missed, key=lambda rule: (_saved_on(rule), rule.line if _saved_on(rule) else 0), reverse=True)

    def _claude_files(self) -> list[str] | None:
        """The files that shadow the repo's AGENTS.md. None if there is no such thing, or one of them imports it."""

        root = self.context.repo.root if self.context.repo else ""
        files = folders.existing(root, CLAUDE_FILES) if root and folders.existing(root, ("AGENTS.md",)) else []
        imported = any(re.search(r"(?<!\S)@(\.\.?/)?AGENTS\.md", folders.read_start(path)) for path in files)
        return files if files and not imported else None
