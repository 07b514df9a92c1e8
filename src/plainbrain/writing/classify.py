"""Answers to the router's questions, kind and scope, for a claim that comes without them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from plainbrain.errors import ModelUnavailable
from plainbrain.writing.claim_features import meaning, plain, tokens, word_features

WEIGHTS = os.path.join(os.path.dirname(__file__), "claim_weights.npz")
WEIGHTS_VERSION = 1

# How likely a reading must be before it is acted on. training/claims.py prints what these cost and buy.
SURE = 0.55
SURE_TO_DISCARD = 0.7

Label = tuple[str, str]  # kind and scope


@dataclass(frozen=True)
class Reading:
    kind: str
    scope: str
    sure: bool


def classify(text: str, model: str | None, kind: str | None = None, scope: str | None = None) -> Reading:
    """The claim's kind and scope. A given hint is kept and conditions the other answer.

    `model` names the encoder. Without it, or with one that the weights were not trained for, words alone decide.
    An inferred rule is `sure` only when it is safe to write to an always-loaded file.
    """
    if kind and scope:
        return Reading(kind, scope, sure=True)
    if not _is_english(text):
        return Reading(kind or ("repo-fact" if scope == "repo" else "env-fact"), scope or "all", sure=bool(kind))
    return _choose(text, _chances(text, model), kind, scope)


def is_parked(text: str) -> bool:
    """Whether a decision is planned, shelved or for later, as against actionable at once."""
    return _says(text, r"parked|shelved|deferred|postponed|on hold|eventually|later|someday|next (quarter|year)")


def changes_workspace(text: str) -> bool:
    """Whether an activity left shared state changed: a deployment, a release, a cut-over."""
    return _says(text, r"deployed|released|published|cut over|rolled (back|out)|rotated|archived|migrated")


def is_code_pattern(text: str) -> bool:
    """Whether a rule for all repos is about a class of code, as against how the agent should work."""
    return _says(text, r"components?|endpoints?|charts?|forms?|modals?|handlers?|dockerfiles?")


def changes_behaviour(text: str) -> bool:
    """Whether a repo's decision is one that users of the software would notice."""
    return _says(text, r"breaking change|now defaults to|no longer (supports|accepts)")


def _says(text: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", plain(text), re.IGNORECASE))


def _is_english(text: str) -> bool:
    words = [token for token in tokens(text) if token[0].isalpha()]
    return sum(not word.isascii() for word in words) <= 0.3 * len(words)


@cache
def _weights() -> dict[str, Any]:
    import numpy as np

    with np.load(WEIGHTS) as stored:
        weights = dict(stored)
    if weights["version"] != WEIGHTS_VERSION:
        raise RuntimeError(f"{WEIGHTS} belongs to another version of Plainbrain. Reinstall the package.")
    weights["rows"] = {name: row for row, name in enumerate(weights["features"].tobytes().decode().split("\n"))}
    return weights


def _chances(text: str, model: str | None) -> dict[Label, float]:
    import numpy as np

    weights = _weights()
    head, scores = "alone", 0
    if model == weights["encoder"].item():
        from plainbrain.recall import encoder

        try:
            head, scores = "beside", meaning(text, encoder.load(model)) @ weights["meaning"]
        except ModelUnavailable:
            pass
    rows = sorted(weights["rows"][name] for name in word_features(text) if name in weights["rows"])
    scores += weights[f"words_{head}"][rows].sum(axis=0, dtype=np.float32) + weights[f"bias_{head}"]
    odds = np.exp(scores - np.max(scores))
    return dict(zip(map(tuple, weights["labels"].tolist()), (odds / odds.sum()).tolist(), strict=True))


def _family(text: str, kind: str, scope: str) -> str:
    """Readings of one family are filed alike, so they pool their chances rather than compete."""
    if kind == "rule" and (scope == "repo" or not is_code_pattern(text)):
        return "repo rule" if scope == "repo" else "rule"
    if kind in ("secret", "identifier") or (kind == "activity" and not changes_workspace(text)):
        return "nothing"
    if kind == "idea" or (kind == "decision" and scope != "repo" and is_parked(text)):
        return "later"
    if kind in ("live-state", "activity") or (kind == "decision" and scope != "repo"):
        return "now"
    return "repo note" if scope == "repo" and kind != "personal" else "note"


def _choose(text: str, chances: Mapping[Label, float], kind: str | None, scope: str | None) -> Reading:
    fitting = {
        (a, scope or b): chance
        for (a, b), chance in sorted(chances.items(), key=lambda item: item[1])
        if kind in (None, a) and (not scope or (scope == "repo") == (b == "repo"))
    }
    total = sum(fitting.values())
    families = {label: _family(text, *label) for label in fitting}
    pooled: Counter[str] = Counter()
    for label, chance in fitting.items():
        pooled[families[label]] += chance / total  # type: ignore[assignment]
    if not kind and pooled["nothing"] < SURE_TO_DISCARD:
        del pooled["nothing"]
    family, chance = pooled.most_common(1)[0]
    best = max((label for label in fitting if families[label] == family), key=fitting.__getitem__)
    if best[0] == "rule" and family.endswith("rule"):
        chance = pooled["rule"] + pooled["repo rule"]
    return Reading(*best, sure=bool(kind) or chance >= SURE)
