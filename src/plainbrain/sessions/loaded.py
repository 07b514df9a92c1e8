"""What a host puts before its model by itself, and which standing rules it misses. Light."""

from __future__ import annotations

import os
import re
from functools import cached_property

from plainbrain import limits
from plainbrain.host_folders import head, instruction_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.memory import Memory
    from plainbrain.places import Places
    from plainbrain.recall.library import Library

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def _present(folder: str, names: tuple[str, ...]) -> list[str]:
    return [path for name in names if os.path.isfile(path := os.path.join(folder, name))]


def _saved_on(rule: Memory) -> str:
    """The date that ends a rule that we wrote, or nothing."""
    found = re.search(r"(\d{4}-\d\d-\d\d)\)\W*$", rule.body[-40:])
    return found[1] if found else ""


class Loaded:
    def __init__(self, places: Places, host: str) -> None:
        self.places, self.host = places, host

    @cached_property
    def _index(self) -> str:
        """The part of its own MEMORY.md that Claude Code loads."""
        if self.host != "claude" or not self.places.host_memory or not self.places.host_memory_is_on:
            return ""
        text = head(os.path.join(self.places.host_memory, "MEMORY.md"), limits.INDEX_CHARS)
        return "\n".join(text.split("\n")[: limits.INDEX_LINES])

    def lists(self, memory: Memory) -> bool:
        hosted = self.places.host_memory and memory.path.startswith(self.places.host_memory + os.sep)
        return bool(hosted) and (memory.body[:80] if memory.key else memory.file) in self._index

    def missed_rules(self, library: Library) -> list[Memory]:
        """Rules that another host would load and this one does not, the latest first."""
        from plainbrain.recall.shelf import Filter

        root = self.places.repo.root if self.places.repo else ""
        files = self._claude_files() if self.host == "claude" else instruction_files(self.host, self.places.cwd, root)
        if files is None:
            return []
        real, text = set(map(os.path.realpath, files)), " ".join(" ".join(map(head, files)).split())
        rules = [rule for rule in library.memories(Filter(form="rule")) if rule.always_loaded]
        if self.host == "claude":  # an AGENTS.md that it passes over may be meant for others, but not what we saved
            rules = [rule for rule in rules if rule.file.lower() == "agents.md" and _saved_on(rule)]
        real |= {path for path in {rule.path for rule in rules} if os.path.realpath(path) in real}
        missed = [rule for rule in rules if rule.path not in real and " ".join(rule.body.split()) not in text]
        return sorted(missed, key=lambda rule: (_saved_on(rule), rule.line if _saved_on(rule) else 0), reverse=True)

    def _claude_files(self) -> list[str] | None:
        """The files that shadow the repo's AGENTS.md. None if there is no such thing, or one of them imports it."""
        root = self.places.repo.root if self.places.repo else ""
        files = _present(root, CLAUDE_FILES) if root and _present(root, ("AGENTS.md",)) else []
        imported = any(re.search(r"(?<!\S)@(\.\.?/)?AGENTS\.md", head(path)) for path in files)
        return files if files and not imported else None
