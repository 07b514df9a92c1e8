"""Looking before building: the agents and memory that are here, and what the chosen design still needs."""

from __future__ import annotations

import os
import shlex
import shutil
from glob import glob
from importlib.util import find_spec

from plainbrain import folders
from plainbrain.brain import Brain
from plainbrain.extras import installer
from plainbrain.hosts import HOSTS, wiring
from plainbrain.places import Places
from plainbrain.recall.lexicon import model_is_present
from plainbrain.record import Record
from plainbrain.remotes.contract import backend_for
from plainbrain.repo import is_inside
from plainbrain.setup.answers import vault_of
from plainbrain.setup.questions import Answers
from plainbrain.writing.plan import Plan

BUILD_PLAN = "MEMORY_BUILD_PLAN.md"
CLIENTS = {
    "sqlite": ("apsw", "sqlite_vec"),
    "postgres": ("psycopg",),
    "chroma": ("chromadb",),
    "pinecone": ("pinecone",),
}


class Found(Record):
    hosts: list[str]  # on this machine
    wired: list[str]
    memory: dict[str, int]  # each folder in reach, and how many memories it holds
    other_repos: dict[str, int]  # each other repo's memory folder, and how many notes it holds
    set_up: bool


class Need(Record):
    what: str
    met: bool
    fix: str = ""  # what the user can do about it
    command: tuple[str, ...] = ()  # what we can run, if they say so
    blocks_backend: bool = False


def tilde(path: str) -> str:
    return f"~{path[len(folders.home()) :]}" if is_inside(path, folders.home()) else path


def survey(brain: Brain) -> Found:
    plan, modules = Plan(brain.places, brain.library), {host: wiring.for_host(host) for host in HOSTS}
    here = [host for host, module in modules.items() if module.is_present() or shutil.which(host)]
    return Found(
        hosts=here,
        wired=[host for host in here if modules[host].wired_program(plan)],
        memory={store["path"]: store["memories"] for store in brain.status()["stores"]},
        other_repos=_other_repos(brain.places),
        set_up=os.path.isfile(os.path.join(brain.places.brain, BUILD_PLAN)),
    )


def _other_repos(places: Places) -> dict[str, int]:
    """Counted by file name, as reading them all would hold up the first question."""
    others = {store.root for store in places.stores(all_repos=True)} - {store.root for store in places.stores()}
    counts = {
        root: sum(name.lower() not in ("memory.md", "index.md") for name in glob("*.md", root_dir=root))
        for root in sorted(others)
    }
    return {root: count for root, count in counts.items() if count}


def needs(places: Places, answers: Answers) -> list[Need]:
    """Uses no network, and changes nothing."""
    found = []
    if answers["retrieval"] != "keyword":
        model = places.settings["model"]
        fix = "The build downloads it once, as does `brain index`. It is what lets recall go by meaning."
        found.append(Need(what=f"The encoder {model}", met=model_is_present(model), fix=fix))
    if answers["format"] == "obsidian":
        fix = f"In Obsidian, choose 'Open folder as vault' and pick {tilde(answers['vault'])}. No plugin is needed."
        found.append(Need(what="An Obsidian vault", met=bool(vault_of(answers["vault"])), fix=fix))
    if answers["backend"] == "git":
        found.append(Need(what="git", met=bool(shutil.which("git")), fix="Install git.", blocks_backend=True))
    elif answers["backend"] != "none":
        backend = backend_for(answers["url"])
        if backend.extra:
            met, command = all(map(find_spec, CLIENTS[backend.module])), installer(backend.extra)
            client = Need(what=f"The {backend.module} client", met=met, fix=f"Run: {shlex.join(command)}")
            found.append(client.replace(command=command, blocks_backend=True))
        if variable := backend.credential.removeprefix("$"):
            fix = f"Export {variable} in your shell's profile, unless the server asks for no password."
            found.append(Need(what=f"${variable}", met=bool(os.environ.get(variable)), fix=fix))
    return found
