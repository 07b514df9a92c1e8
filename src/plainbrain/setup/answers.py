"""Answers: read from a file or from what is set now, checked, reconciled, and turned into settings."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from plainbrain.changes.claim import read_claim
from plainbrain.changes.settings import TRUTH
from plainbrain.core import config, folders, limits
from plainbrain.core.context import Context
from plainbrain.core.paths import absolute, home, is_inside
from plainbrain.errors import BadInput
from plainbrain.formats.document import BOM
from plainbrain.setup import profile
from plainbrain.setup.obsidian import vault_of
from plainbrain.setup.questions import LAYERS, LIFECYCLES, QUESTIONS, SWITCHES, Answers, Question
from plainbrain.sync.contract import anchored, backend_for
from plainbrain.text.phrasing import one_line

IN_VAULT = "memory"
AGEING = ("decay", "promotion")
SPELLINGS = {"critical-context": "context", "working-memory": "working", "five-types": "types", "supabase": "postgres"}


def parse(text: str, name: str) -> Answers:
    """An answer file: JSON, or TOML if it is named so."""
    name = "Standard input" if name == "-" else name
    if len(text) > limits.CLAIM_CHARS:
        raise BadInput(f"{name} has over {limits.CLAIM_CHARS:,} characters, too many for a file of answers.")
    try:
        found = (limits.read_toml if name.lower().endswith(".toml") else json.loads)(text.removeprefix(BOM))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} cannot be read ({error}). It must be JSON, or TOML in a .toml file.") from None
    if not isinstance(found, dict):
        raise BadInput(f'{name} must hold one object, such as {{"capture": "manual"}}.')
    answers = {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in found.items()}
    if len(answers) < len(found):
        raise BadInput(f"{name} answers one question twice, in two spellings. Keep one.")
    return answers


def _choice(question: Question, value: object) -> str:
    word = re.sub(r"[\s_]+", "-", str(value).strip().lower())
    if (word := SPELLINGS.get(word, word)) not in question.choices:
        raise BadInput(f"'{question.key}' cannot be {str(value)[:60]!r}. Choose from: {', '.join(question.choices)}.")
    return word


def check(context: Context, key: str, value: Any) -> Any:
    """One answer in its own type, with secrets taken out of free text. It may be spelt as at a shell."""
    if key not in QUESTIONS:
        raise BadInput(f"There is no question '{key[:60]}'. The questions are: {', '.join(QUESTIONS)}.")
    question = QUESTIONS[key]
    if question.kind == "many":
        items = value if isinstance(value, list) else str(value).split(",")
        chosen = {_choice(question, item) for item in items if str(item).strip()}
        return [choice for choice in question.choices if choice in chosen]
    if question.kind == "yes-no":
        if str(value).strip().lower() not in TRUTH:
            raise BadInput(f"'{key}' must be true or false.")
        return TRUTH[str(value).strip().lower()]
    if question.kind == "number":
        if not re.fullmatch(r"[2-9]|[1-9]\d", str(value).strip()):
            raise BadInput(f"'{key}' must be a whole number from 2 to 99.")
        return int(value)
    if not isinstance(value, str):
        raise BadInput(f"'{key}' must be text{': one of ' if question.choices else ''}{', '.join(question.choices)}.")
    if not question.longest:
        unanswered = not value and not question.default
        return _choice(question, value) if question.choices and not unanswered else value.strip()
    if len(text := one_line(value)) > question.longest:
        raise BadInput(f"'{key}' is read in every session, so it may have {question.longest} characters at most.")
    if not text or text.lower() in question.choices:
        return text.lower()
    return read_claim(context, text, {}).text


def _lifecycle(layers: list[str]) -> str:
    return next(name for name, own in LIFECYCLES.items() if set(own) == set(layers) & set(AGEING))


def personal_remote(settings: Mapping[str, Any]) -> tuple[str, str]:
    """The name and URL of the remote that counts as the backend."""
    return next((pair for pair in settings["remotes"].items() if pair[0] not in settings["team_remotes"]), ("", ""))


def of_settings(settings: Mapping[str, Any]) -> Answers:
    """The answers that these settings amount to."""
    answers = {key: settings.get(key, question.default) for key, question in QUESTIONS.items()}
    answers["layers"] = [layer for layer, key in SWITCHES.items() if settings[key] not in (False, "off")]
    answers["lifecycle"] = _lifecycle(answers["layers"])
    return answers


def current(context: Context, hosts: list[str], fresh: bool = False) -> Answers:
    """The answers that would leave everything as it is or, if `fresh`, put the design back to the defaults."""
    settings = config.load()
    answers = of_settings({key: option.default for key, option in config.OPTIONS.items()} if fresh else settings)
    url = personal_remote(settings)[1]
    vault = vault_of(context.brain)
    if not vault and settings["format"] == "obsidian":  # one that the app has not opened yet
        vault = os.path.dirname(context.brain) if os.path.basename(context.brain) == IN_VAULT else context.brain
    backend = backend_for(url).module if url else "none"
    return answers | profile.read(context.brain) | {"hosts": hosts, "vault": vault, "backend": backend, "url": url}


def resolve(base: Answers, given: Answers) -> Answers:
    """`given` over `base`. `decay` and `promotion` win over `lifecycle`, and that over `layers`."""
    answers = base | given
    layers = set(answers["layers"])
    if "lifecycle" in given:
        layers = layers - set(AGEING) | set(LIFECYCLES[given["lifecycle"]])
    for layer in AGEING:
        if given.get(layer) == "off":
            layers.discard(layer)
        elif layer in given and given.keys().isdisjoint(("layers", "lifecycle")):
            layers.add(layer)
        chosen = QUESTIONS[layer].default if answers[layer] == "off" else answers[layer]
        answers[layer] = chosen if layer in layers else "off"
    answers["layers"] = [layer for layer in LAYERS if layer in layers]
    answers["lifecycle"] = _lifecycle(answers["layers"])
    if answers["format"] == "database":
        answers["format"] = "markdown"
        if answers["backend"] == "none" and "backend" not in given:
            answers["backend"] = "sqlite"
    if given.get("url") and "backend" not in given:
        answers["backend"] = backend_for(given["url"]).module
    if answers["backend"] == "none" or (answers["backend"] != base["backend"] and not given.get("url")):
        local = f"sqlite://{os.path.join(folders.state_dir(), 'memory.db')}"
        answers["url"] = local if answers["backend"] == "sqlite" else ""
    return answers


def can_move(context: Context) -> bool:
    """Whether the brain's folder is named by the settings alone."""
    return not os.environ.get("AGENT_BRAIN_DIR") and context.brain == absolute(config.load()["dir"], home())


def check_vault(context: Context, vault: str) -> str:
    """Without one, the brain is a vault of its own, and stays where it is."""
    path = absolute(vault, context.cwd) if vault else context.brain
    if is_inside(context.brain, path):
        return path
    if not os.path.isdir(path):
        raise BadInput(f"There is no folder at {path}. Name a vault that exists, or none to use the brain's folder.")
    if not can_move(context):
        raise BadInput("The brain cannot move to the vault while --dir or $AGENT_BRAIN_DIR names its folder.")
    if is_inside(path, context.brain):
        raise BadInput(f"The vault lies inside the brain, {context.brain}. Choose one outside it.")
    return path


def check_url(context: Context, backend: str, url: str) -> str:
    if not url or backend_for(url).module != backend:
        raise BadInput(f"The {backend} backend needs a `url` of that kind. See `brain explain backends --level cli`.")
    return anchored(url, context.cwd)


def complete(context: Context, base: Answers, given: Mapping[str, Any]) -> Answers:
    """Every answer, checked and fit to build from. One that is null counts as not given."""
    answers = resolve(base, {key: check(context, key, value) for key, value in given.items() if value is not None})
    if answers["format"] == "obsidian":
        answers["vault"] = check_vault(context, answers["vault"])
    if answers["backend"] != "none":
        answers["url"] = check_url(context, answers["backend"], answers["url"])
    return answers


def brain_for(context: Context, answers: Answers) -> str:
    """Where the brain is to be. Only a vault moves it."""
    stays = answers["format"] != "obsidian" or is_inside(context.brain, answers["vault"])
    return context.brain if stays else os.path.join(answers["vault"], IN_VAULT)


def as_settings(answers: Answers) -> dict[str, Any]:
    """The settings that these answers make, other than the folder and the remote."""
    switches = {key: layer in answers["layers"] for layer, key in SWITCHES.items()}
    return switches | {key: value for key, value in answers.items() if key in config.OPTIONS}
