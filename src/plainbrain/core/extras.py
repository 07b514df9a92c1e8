"""How to install an optional extra into the environment that we run in."""

from __future__ import annotations

import re
import shlex
import shutil
import sys
from importlib import metadata
from importlib.util import find_spec


def installer(extra: str) -> tuple[str, ...]:
    """It names the extra's own packages, so that no index is asked for a stranger's `plainbrain`."""
    listed = (requirement.partition(";") for requirement in metadata.requires("plainbrain") or ())
    packages = [name.strip() for name, _, marker in listed if re.search(rf"extra == ['\"]{extra}['\"]", marker)]
    # pipx and uv make environments that have no pip.
    if not find_spec("pip") and shutil.which("uv"):
        return "uv", "pip", "install", "--python", sys.executable, *packages
    if not find_spec("pip") and shutil.which("pipx"):
        return "pipx", "inject", "plainbrain", *packages
    return sys.executable, "-m", "pip", "install", *packages


def advice(extra: str) -> str:
    return f"Add the extra plainbrain[{extra}] with: {shlex.join(installer(extra))}"
