"""The files that we ship to a host, such as skills: signed, so that one which the user edits is left alone."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib import resources

from plainbrain.changes.commit import remove_empty
from plainbrain.changes.plan import Plan
from plainbrain.core import folders, state
from plainbrain.core.paths import absolute
from plainbrain.errors import ConfigError
from plainbrain.formats.document import Document
from plainbrain.hosts import TARGETS, for_target, made_folders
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
    """True if we wrote the file and nobody has edited it since."""
    if not document.lines:
        return False
    signature = SIGNATURE.search(document.lines[-1])
    text = "\n".join(document.lines[:-2]) + "\n"
    return bool(signature and signature[1] == folders.fingerprint(text))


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
    return state.INSTALLS.user_path("ledger.json")


def uses_ledger(plan: Plan) -> bool:
    """Every skill and agent costs tokens in every request, so the ledger's are only for those who keep one."""
    signs = [ledger_mark(), ledger_locations.overlay_folder()]
    if plan.context.repo:
        signs.append(ledger_locations.project_folder(plan.context.repo.root))
    return any(map(os.path.exists, signs))


def _shared(host: str, path: str) -> str | None:
    """This skill's path in ~/.agents/skills, if the host reads that folder as well as its own."""
    folder, name = os.path.split(path)
    if name != "SKILL.md" or not for_target(host).READS_SHARED_SKILLS:
        return None
    shared = absolute(f"~/.agents/skills/{os.path.basename(folder)}/{name}")
    if os.path.realpath(shared) == os.path.realpath(path):
        return None
    return shared


def _paths_read_by(host: str) -> Iterator[str]:
    """Every path at which a host may find one of our files."""
    for path in for_target(host).files(ledger=True):
        yield path
        shared = _shared(host, path)
        if shared:
            yield shared


def _other_wired_hosts(plan: Plan, host: str) -> list[str]:
    def is_wired(other: str) -> bool:
        try:
            return bool(for_target(other).wired_program(plan))
        except ConfigError:  # its files are spared until its settings can be read
            return True

    return [other for other in TARGETS if other != host and is_wired(other)]


def place(plan: Plan, host: str, files: dict[str, str] | None = None) -> None:
    """Give a host its skills and agents, in its own folder unless it finds them in the shared one."""
    if files is None:
        files = for_target(host).files(uses_ledger(plan))
    for path, text in files.items():
        shared = _shared(host, path)
        if shared and plan.exists(shared):
            path = shared
        place_file(plan, path, text)
    # If this host's folder is a link to the shared one, other hosts find these skills there and need no copy.
    for reader in [host, *_other_wired_hosts(plan, host)]:
        for path in for_target(reader).files(ledger=True):
            shared = _shared(reader, path)
            if shared and plan.exists(shared):
                remove_file(plan, path)
    made_folders.record(plan)


def remove(plan: Plan, host: str) -> None:
    """Take a host's skills and agents away, except those that another wired host also reads."""
    still_read: set[str] = set()
    for other in _other_wired_hosts(plan, host):
        still_read.update(os.path.realpath(path) for path in _paths_read_by(other))
    for path in _paths_read_by(host):
        if os.path.realpath(path) not in still_read:
            remove_file(plan, path)
    made_folders.remove(plan)
