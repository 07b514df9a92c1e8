"""A linear model that says how likely a statement is to last, and of what kind it is. Light."""

from __future__ import annotations

import math
import os
from functools import cache

from plainbrain.text.signals import Wording, features

KINDS = ("convention", "correction", "decision", "backlog", "question", "remember")
WEIGHTS = os.path.join(os.path.dirname(__file__), "weights.tsv")
HEADER = "plainbrain cue weights 1"
BIAS = "#"
SCALE = 100  # weights are stored as whole hundredths


def judge(wording: Wording) -> tuple[float, str]:
    """The probability that the statement lasts, and its likeliest kind if it does."""
    table = _weights()
    totals = [0.0] * (1 + len(KINDS))  # for lasting, then for each kind
    for name, value in {BIAS: 1.0, **features(wording)}.items():
        for column, weight in enumerate(table.get(name, "").split()):
            totals[column] += int(weight) * value
    lasting, *kinds = totals
    probability = (1 + math.tanh(lasting / SCALE / 2)) / 2  # the logistic function, in a form that cannot overflow
    return probability, KINDS[kinds.index(max(kinds))]


@cache
def _weights() -> dict[str, str]:
    """Each feature's row of weights. A row stays text, since a prompt uses only a few dozen of them."""
    with open(WEIGHTS, encoding="utf-8") as file:
        cells = file.read().removeprefix(HEADER).strip().replace("\n", "\t").split("\t")
    return dict(zip(cells[::2], cells[1::2], strict=True))
