"""Where pi, Codex CLI and Gemini CLI keep their files, and which instruction files each loads by itself. Light."""

from __future__ import annotations

import os
import re

from plainbrain.core import folders
from plainbrain.core.paths import is_inside

# Of these, each host loads the first that a folder has.
PI_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
CODEX_FILES = PI_FILES[:2]
MOST_IMPORTS = 50


def pi_dir() -> str:
    return folders.moved("PI_CODING_AGENT_DIR", "~/.pi/agent")


def codex_dir() -> str:
    return folders.moved("CODEX_HOME", "~/.codex")


def gemini_dir() -> str:
    return os.path.join(folders.moved("GEMINI_CLI_HOME", "~"), ".gemini")


def transcript_dirs() -> list[str]:
    """Every host's that exists."""
    found = [
        os.path.join(folders.claude_dir(), "projects"),
        folders.moved("PI_CODING_AGENT_SESSION_DIR", os.path.join(pi_dir(), "sessions")),
        *(os.path.join(codex_dir(), name) for name in ("sessions", "archived_sessions")),
    ]
    projects = os.path.join(gemini_dir(), "tmp")  # which also holds tools' output, and checkpoints of the user's files
    names = folders.names_in(projects)
    return list(filter(os.path.isdir, [*found, *(os.path.join(projects, name, "chats") for name in names)]))


def _gemini_names(root: str = "") -> tuple[str, ...]:
    """Its `context.fileName` setting, which the repo's settings override."""
    import json

    from plainbrain.core.json_comments import blanked

    for folder in (*([os.path.join(root, ".gemini")] if root else []), gemini_dir()):
        try:
            names = json.loads(blanked(folders.read_start(os.path.join(folder, "settings.json"))))["context"][
                "fileName"
            ]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        names = names if isinstance(names, list) else [names]
        if plain := [name for name in names if isinstance(name, str) and name and name == os.path.basename(name)]:
            return tuple(plain)
    return ("GEMINI.md",)


def user_file(host: str) -> str:
    """The instruction file that the host loads in every repo. One that is yet to be made shadows no other."""
    if host == "gemini":
        folder, names = gemini_dir(), _gemini_names()
    else:
        folder, names = (pi_dir(), PI_FILES) if host == "pi" else (codex_dir(), CODEX_FILES)
    return next(
        iter(folders.existing(folder, names)), os.path.join(folder, names[0] if host == "gemini" else "AGENTS.md")
    )


def _upwards(folder: str, top: str) -> list[str]:
    found = [folder]
    while found[-1] != top and not is_inside(os.path.dirname(found[-1]), found[-1]):
        found.append(os.path.dirname(found[-1]))
    return found


def _with_imports(files: list[str]) -> list[str]:
    """Gemini CLI expands `@./AGENTS.md`, relative to the file that says so."""
    for path in files:
        for name in re.findall(r"(?<!\S)@(\S+\.md)(?!\S)", folders.read_start(path))[:MOST_IMPORTS]:
            imported = os.path.normpath(os.path.join(os.path.dirname(path), name))
            if len(files) < MOST_IMPORTS and imported not in files and os.path.isfile(imported):
                files.append(imported)
    return files


def instruction_files(host: str, cwd: str, root: str) -> list[str]:
    """What the host loads when started in `cwd`, within the repo at `root` if there is one."""
    if host == "gemini":
        names = _gemini_names(root)
        reached = (gemini_dir(), *_upwards(cwd, root or cwd))
        return _with_imports([path for folder in reached for path in folders.existing(folder, names)])
    names, top = (PI_FILES, "") if host == "pi" else (CODEX_FILES, root or cwd)
    return [user_file(host), *(path for folder in _upwards(cwd, top) for path in folders.existing(folder, names)[:1])]
