from __future__ import annotations

from plainbrain.writing.claim import Claim
from plainbrain.writing.plan import Plan


def takes(plan: Plan, claim: Claim) -> str:
    return ""
