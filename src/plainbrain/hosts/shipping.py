"""The files that we ship to a host, such as skills: signed, so that one which the user edits is left alone."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial
from importlib import resources

from plainbrain.changes.commit import remove_empty
from plainbrain.changes.plan import Plan
from plainbrain.core import folders
from plainbrain.core.paths import absolute
from plainbrain.errors import ConfigError
from plainbrain.formats.document import Document
from plainbrain.hosts import TARGETS, for_host, made_folders
from plainbrain.ledger import locations as ledger_locations

LEDGER_SKILLS = ("project-init", "project-onboard", "project-review", "session-end")
SIGNATURE = re.compile(r"<!-- Installed by Plainbrain \((\w+)\)\. Edit it, and it is yours: we leave it alone\. -->")


def shipped(name: str) -> str:
    return resources.files("plainbrain.hosts").joinpath(name).read_text(encoding="utf-8")


def _signed(text: str, sign: Callable[[str], str]) -> str:
    line = (
        f"<!-- Installed by Plainbrain ({folders.fingerprint(text)}). Edit it, and it is yours: we leave it alone. -->"
    )
    return f"{text}\n{sign(line)}\n"


def _is_ours(document: Document) -> bool:
    """Whether we wrote it and nobody has edited it since."""
    found = SIGNATURE.search(document.lines[-1]) if document.lines else None
    return bool(found and found[1] == folders.fingerprint("\n".join(document.lines[:-2]) + "\n"))


def place_file(plan: Plan, path: str, text: str, sign: Callable[[str], str] = str) -> None:
    """Install or update a file that we ship. `sign` turns an HTML comment into one of the file's own language."""
    if plan.exists(path) and not _is_ours(plan.open(path)):
        plan.warnings.append(f"{path} is your own, so it was left as it is.")
    else:
        plan.open(path).set_text(_signed(text, sign))


def remove_file(plan: Plan, path: str) -> None:
    if plan.exists(path) and _is_ours(plan.open(path)):
        plan.delete(path)
        if os.path.basename(path) == "SKILL.md":
            plan.on_commit.append(partial(remove_empty, [os.path.dirname(path)]))


def shipped_names(folder: str) -> list[str]:
    names = (file.name for file in resources.files("plainbrain.hosts").joinpath(folder).iterdir())
    return sorted(name.removesuffix(".md") for name in names if name.endswith(".md"))


def skills(folder: str, ledger: bool) -> dict[str, str]:
    """Where each skill goes under a host's folder of skills, and its text."""
    names = (name for name in shipped_names("skills") if ledger or name not in LEDGER_SKILLS)
    return {os.path.join(folder, name, "SKILL.md"): shipped(f"skills/{name}.md") for name in names}


def agents(folder: str) -> dict[str, str]:
    """Where each of the ledger's agents goes under a host's folder of agents, and its text."""
    return {os.path.join(folder, f"ledger-{name}.md"): shipped(f"agents/{name}.md") for name in shipped_names("agents")}


def ledger_mark() -> str:
    """The file whose presence says that this user has set up a ledger."""
    return os.path.join(folders.state_dir(), "installs", "ledger.json")


def uses_ledger(plan: Plan) -> bool:
    """Every skill and agent costs tokens in every request, so the ledger's are only for those who keep one."""
    signs = [ledger_mark(), ledger_locations.overlay_folder()]
    signs += [ledger_locations.project_folder(plan.context.repo.root)] if plan.context.repo else []
    return any(map(os.path.exists, signs))


def _shared(host: str, path: str) -> str | None:
    """This skill's path in ~/.agents/skills, if the host reads that folder as well as its own."""
    folder, name = os.path.split(path)
    twin = absolute(f"~/.agents/skills/{os.path.basename(folder)}/{name}")
    reads = for_host(host).READS_SHARED_SKILLS and name == "SKILL.md"
    return twin if reads and os.path.realpath(twin) != os.path.realpath(path) else None


def _others(plan: Plan, host: str) -> list[tuple[str, str]]:
    """The other wired hosts, each with each of its files."""

    def is_wired(other: str) -> bool:
        try:
            return bool(for_host(other).wired_program(plan))
        except ConfigError:  # its files are spared until its settings can be read
            return True

    wired = [other for other in TARGETS if other != host and is_wired(other)]
    return [(other, path) for other in wired for path in for_host(other).files(ledger=True)]


def place(plan: Plan, host: str, files: dict[str, str] | None = None) -> None:
    """Give a host its skills and agents, in its own folder unless it finds them in the shared one."""
    for path, text in (for_host(host).files(uses_ledger(plan)) if files is None else files).items():
        twin = _shared(host, path)
        place_file(plan, twin if twin and plan.exists(twin) else path, text)
    # If this host's folder is a link to the shared one, other hosts find these skills there and need no copy.
    for other, path in [*((host, path) for path in for_host(host).files(ledger=True)), *_others(plan, host)]:
        if (twin := _shared(other, path)) and plan.exists(twin):
            remove_file(plan, path)
    made_folders.record(plan)


def remove(plan: Plan, host: str) -> None:
    """Take a host's skills and agents away, except those that another wired host also reads."""
    read = {os.path.realpath(each) for pair in _others(plan, host) for each in (pair[1], _shared(*pair)) if each}
    for own in for_host(host).files(ledger=True):
        for path in (own, _shared(host, own)):
            if path and os.path.realpath(path) not in read:
                remove_file(plan, path)
    made_folders.remove(plan)
