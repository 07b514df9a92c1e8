"""Finding Obsidian and its vaults. Memory is written as plain files, so neither its CLI nor a plugin is needed."""

from __future__ import annotations

import os
import shutil

from plainbrain.core import folders
from plainbrain.core.paths import absolute


def _app_files() -> list[str]:
    """The app's list of vaults, wherever this kind of installation keeps it."""
    homes = (
        os.environ.get("XDG_CONFIG_HOME") or "~/.config",
        "~/.var/app/md.obsidian.Obsidian/config",
        "~/snap/obsidian/current/.config",
        "~/Library/Application Support",
        os.environ.get("APPDATA") or "~/AppData/Roaming",
    )
    paths = [absolute(f"{home}/obsidian/obsidian.json") for home in homes]
    return [path for path in paths if os.path.isfile(path)]


def is_installed() -> bool:
    return bool(_app_files() or shutil.which("obsidian") or os.path.isdir("/Applications/Obsidian.app"))


def vaults() -> list[str]:
    """The vaults that the app knows and that still exist."""
    paths = []
    for file in _app_files():
        table = folders.read_json(file).get("vaults")
        if isinstance(table, dict):
            paths += [entry.get("path") for entry in table.values() if isinstance(entry, dict)]
    existing = [path for path in paths if isinstance(path, str) and os.path.isdir(path)]
    return list(dict.fromkeys(existing))


def vault_of(folder: str) -> str:
    """The vault that a folder lies in, or nothing."""
    while not os.path.isdir(os.path.join(folder, ".obsidian")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return ""
        folder = parent
    return folder
