"""A linear model that says how likely a statement is to last, and of what kind it is. Light."""

from __future__ import annotations

import math
import os
from functools import cache

from plainbrain.text.signals import Wording, features

KINDS = ("convention", "correction", "decision", "backlog", "question", "remember")
WEIGHTS = os.path.join(os.path.dirname(__file__), "cue_weights.tsv")
HEADER = "plainbrain cue weights 1"
BIAS = "#"
SCALE = 100  # weights are stored as whole hundredths


def judge(wording: Wording) -> tuple[float, str]:
    """The probability that the statement lasts, and its likeliest kind if it does."""
    table = _weights()
    values = {BIAS: 1.0, **features(wording)}
    rows = [[int(cell) * value for cell in table[name].split()] for name, value in values.items() if name in table]
    lasting, *kinds = map(sum, zip(*rows, strict=True))
    return (1 + math.tanh(lasting / SCALE / 2)) / 2, KINDS[kinds.index(max(kinds))]


@cache
def _weights() -> dict[str, str]:
    """Rows stay text until they are needed: a prompt uses a few dozen of them."""
    with open(WEIGHTS, encoding="utf-8") as file:
        cells = file.read().removeprefix(HEADER).strip().replace("\n", "\t").split("\t")
    return dict(zip(cells[::2], cells[1::2], strict=True))
