"""Looking before building: the agents and memory that are here, and what the chosen design still needs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from contextlib import suppress
from glob import glob
from importlib.util import find_spec

from plainbrain.brain import Brain
from plainbrain.changes.plan import Plan
from plainbrain.core.context import Context
from plainbrain.core.extras import installer
from plainbrain.core.paths import absolute, tilde
from plainbrain.core.record import Record
from plainbrain.errors import ConfigError, Unreadable
from plainbrain.hosts import HOSTS, for_host, wiring
from plainbrain.search.lexicon import model_is_present
from plainbrain.setup import obsidian
from plainbrain.setup.questions import Answers
from plainbrain.sync.contract import BACKENDS, backend_for

BUILD_PLAN = "MEMORY_BUILD_PLAN.md"
MOST_BACKENDS = 3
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
    vaults: list[str]  # Obsidian's
    set_up: bool
    own_system: bool  # memory that was designed by hand, or with another tool


class Need(Record):
    what: str
    met: bool
    fix: str = ""  # what the user can do about it
    command: tuple[str, ...] = ()  # what we can run, if they say so
    software: bool = False  # the interview waits while the user installs it
    blocks_backend: bool = False


def survey(brain: Brain) -> Found:
    here = [host for host in HOSTS if for_host(host).is_present() or shutil.which(host)]
    return Found(
        hosts=here,
        wired=wired_hosts(Plan(brain.context, brain.search)),
        memory={store["path"]: store["memories"] for store in brain.status()["stores"]},
        other_repos=_other_repos(brain.context),
        vaults=obsidian.vaults(),
        set_up=os.path.isfile(os.path.join(brain.context.brain, BUILD_PLAN)),
        own_system=_has_own_system(brain),
    )


def _has_own_system(brain: Brain) -> bool:
    """A .memory folder, a build plan in this folder, or a section on memory in an instruction file."""
    context = brain.context
    here = {context.cwd, context.repo.root if context.repo else context.cwd}
    signs = [absolute("~/.memory"), *(os.path.join(root, name) for root in here for name in (".memory", BUILD_PLAN))]
    sections = (rule.fields.get("section", "") for rule in brain.memories(form="rule"))
    return any(map(os.path.exists, signs)) or any(re.search(r"(?i)\bmemory\b", title) for title in sections)


def wired_hosts(plan: Plan) -> list[str]:
    """A host whose settings cannot be read is left out, so that it does not hold up the others. `doctor` names it."""
    wired = []
    for host in HOSTS:
        with suppress(ConfigError, Unreadable):
            wired += [host] if wiring.hook_program(plan, host) else []
    return wired


def _other_repos(context: Context) -> dict[str, int]:
    """Counted by file name, as reading them all would hold up the first question."""
    others = {store.root for store in context.stores(all_repos=True)} - {store.root for store in context.stores()}
    counts = {
        root: sum(name.lower() not in ("memory.md", "index.md") for name in glob("*.md", root_dir=root))
        for root in sorted(others)
    }
    return {root: count for root, count in counts.items() if count}


def fitting_backends(answers: Answers) -> list[str]:
    """The few to offer first: the present one, any whose password is exported, then those that suit this user."""
    has_password = [known.module for known in BACKENDS if os.environ.get(known.credential.removeprefix("$"))]
    runs_a_team_server = answers["role"] == "lead" and answers["level"] == "terminal"
    uses_git = answers["level"] != "hands-off" and shutil.which("git")
    suited = [*(["postgres"] if runs_a_team_server else []), *(["git"] if uses_git else []), "sqlite"]
    return list(dict.fromkeys([answers["backend"], "none", *has_password, *suited]))[:MOST_BACKENDS]


def _encoder_is_here(model: str) -> bool:
    """Also if it lies in the Hugging Face cache, from which it is taken without a download."""
    if model_is_present(model):
        return True
    from huggingface_hub import try_to_load_from_cache

    from plainbrain.search.encoder import WEIGHTS

    try:
        cached = {name for name in ("tokenizer.json", *WEIGHTS) if isinstance(try_to_load_from_cache(model, name), str)}
    except ValueError:  # a folder's path, and not a name on the hub
        return False
    return "tokenizer.json" in cached and not cached.isdisjoint(WEIGHTS)


def needs(context: Context, answers: Answers) -> list[Need]:
    """What this design depends on, and whether each is here. Uses no network, and changes nothing."""
    found = []
    if answers["retrieval"] != "keyword":
        model = context.settings["model"]
        fix = "The build downloads it once, as does `brain index`. It is what lets recall go by meaning."
        found.append(Need(what=f"The encoder {model}", met=_encoder_is_here(model), fix=fix))
    if answers["format"] == "obsidian":
        fix = "Get it from obsidian.md to browse your notes. Agents do not need it."
        found.append(Need(what="The Obsidian app", met=obsidian.is_installed(), fix=fix, software=True))
        fix = f"In Obsidian, choose 'Open folder as vault' and pick {tilde(answers['vault'])}. No plugin is needed."
        found.append(Need(what="An Obsidian vault", met=bool(obsidian.vault_of(answers["vault"])), fix=fix))
    if answers["backend"] == "git":
        found.append(
            Need(what="git", met=bool(shutil.which("git")), fix="Install git.", software=True, blocks_backend=True)
        )
    elif answers["backend"] != "none":
        backend = backend_for(answers["url"])
        if backend.extra:
            met, command = all(map(find_spec, CLIENTS[backend.module])), installer(backend.extra)
            client = Need(what=f"The {backend.module} client", met=met, fix=f"Run: {shlex.join(command)}")
            found.append(client.replace(command=command, software=True, blocks_backend=True))
        if variable := backend.credential.removeprefix("$"):
            fix = f"Export {variable} in your shell's profile, unless the server asks for no password."
            found.append(Need(what=f"${variable}", met=bool(os.environ.get(variable)), fix=fix))
    return found
