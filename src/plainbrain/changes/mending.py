"""Editing a config.toml that has slips: those in the setting being changed go, and the others stay as they are."""

from __future__ import annotations

from plainbrain.core import config
from plainbrain.core.config import statements
from plainbrain.core.config.reading import Reader, Slip, Unusable
from plainbrain.errors import ConfigError, NeedsUser

HIDDEN = "#\ufdd0"  # makes a comment of a broken line while the TOML library has the text


def editable(text: str, key: str, scopes: tuple[str, ...], by: str) -> str:
    """Valid TOML, without the slips in this setting. `restored` brings back the other broken lines."""
    lines = text.split("\n")
    for slip in sorted(_slips(text), key=_first_line, reverse=True):
        statement = slip.statement
        if statement is None or statement.is_header:
            continue
        span = slice(statement.start, statement.end)
        holds_everywhere = key not in config.OPTIONS or not config.OPTIONS[key].per_repo
        if slip.key == key and (slip.scope in scopes or holds_everywhere):
            if by != "user":  # the line may be the user's attempt to switch something off
                raise NeedsUser(f"Only the user can mend line {statement.start + 1} of {config.config_path()}.")
            del lines[span]
        else:
            lines[span] = [HIDDEN + line for line in lines[span]]
    mended = "\n".join(lines)
    if statements.parsed(mended) is None:
        raise ConfigError(f"Nothing was changed, as {config.config_path()} must first be mended by hand.")
    return mended


def restored(text: str) -> str:
    return text.replace(HIDDEN, "")


def _slips(text: str) -> list[Slip]:
    try:
        return Reader(text).slips
    except Unusable as error:
        raise ConfigError(f"{config.config_path()} {error}") from None


def _first_line(slip: Slip) -> int:
    return slip.statement.start if slip.statement else 0
