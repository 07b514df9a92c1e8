"""The settings as config.toml has them. A slip in the file costs only the setting that it is in. Light."""

from __future__ import annotations

import os

from plainbrain.core import folders, limits
from plainbrain.core.config import snapshots
from plainbrain.core.config.options import COMBINED, NO_MODEL, OPTIONS, VERSION, check, option
from plainbrain.errors import ConfigError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["COMBINED", "NO_MODEL", "OPTIONS", "VERSION", "check", "option"]

SNAPSHOT_VERSION = 2
_kept: dict[str, Any] | None = None  # see `read_only_once`


def config_path() -> str:
    return os.path.join(folders.config_dir(), "config.toml")


def _read_file() -> tuple[bytes, str]:
    """The file's bytes, or else why they cannot be had. Raises FileNotFoundError if there is no such file or link."""
    try:
        with open(config_path(), "rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not os.path.islink(config_path()):
            raise
        return b"", f"cannot be opened ({error.strerror}). Make it a file that you can read."
    if len(data) > limits.FILE_BYTES:
        return b"", f"is larger than {limits.FILE_BYTES // 1_000_000} MB. Shorten it."
    return data, ""


def read_only_once() -> None:
    """For a process that lives a few milliseconds, as a hook does: keep the first reading of the file."""
    global _kept
    _kept = {}


def is_read_only_once() -> bool:
    return _kept is not None


def _reading() -> dict[str, Any]:
    if _kept is None:
        return _fresh_reading()
    if not _kept:
        _kept.update(_fresh_reading())
    return _kept


def _fresh_reading() -> dict[str, Any]:
    """What `reading.read` makes of the file, through a JSON snapshot, as the TOML parser is slow to import.

    The snapshot also supplies the last good values when the file gains a slip.
    """
    try:
        data, failure = _read_file()
    except FileNotFoundError:
        snapshots.drop("config")
        return {"values": {}, "written": {}, "slips": [], "dir_known": True}
    source = [SNAPSHOT_VERSION, config_path(), list(OPTIONS), failure, data.decode("latin-1")]
    snapshot = snapshots.load("config")
    if snapshot.get("source") == source:
        return snapshot
    from plainbrain.core.config.reading import read

    last_good = snapshot.get("values") if snapshot.get("dir_known", True) else None
    snapshot = {"source": source, **read(config_path(), data, last_good, failure)}
    snapshots.save("config", snapshot)
    return snapshot


def _in_repo(stored: dict[str, Any], repo_ids: tuple[str, ...]) -> dict[str, Any]:
    settings = {key: stored.get(key, known.default) for key, known in OPTIONS.items()}
    for repo_id in reversed(repo_ids):
        for key, value in stored.get("repos", {}).get(repo_id, {}).items():
            if isinstance(value, dict):
                settings[key] = {**settings[key], **value}
            else:
                settings[key] = value
    return settings


def load(*repo_ids: str) -> dict[str, Any]:
    """Every setting as it applies in a repo that has gone by these ids. The first id is its present one, and wins."""
    return _in_repo(_reading()["values"], repo_ids)


def chosen(key: str) -> Any:
    """The value that the file gives this setting, even if that is the default. None if it gives none."""
    return _reading()["values"].get(key)


def slips() -> list[str]:
    """For the user: each thing that is wrong in the file, what holds meanwhile, and how to mend it."""
    return list(_reading()["slips"])


def is_off_in_environment() -> bool:
    return os.environ.get("BRAIN_OFF", "").lower() not in ("", "0", "false")


def switched_off(*repo_ids: str) -> bool:
    """Whether the user has switched us off. A slip also makes `enabled` false, but must not lift the guards."""
    if is_off_in_environment():
        return True
    return not _in_repo(_reading()["written"], repo_ids)["enabled"]


def brain_folder() -> str:
    """The `dir` setting. If a slip hides it, any guess could write to the wrong brain, so this raises."""
    reading = _reading()
    if not reading["dir_known"]:
        raise ConfigError(" ".join(reading["slips"]))
    folder: str = reading["values"].get("dir", OPTIONS["dir"].default)
    return folder


def overrides(key: str) -> dict[str, Any]:
    """The id of each repo that has its own value for this setting, and that value."""
    return {id: table[key] for id, table in _reading()["values"].get("repos", {}).items() if key in table}


def repo_ids() -> list[str]:
    """The repos that have a table of their own."""
    return list(_reading()["values"].get("repos", {}))
