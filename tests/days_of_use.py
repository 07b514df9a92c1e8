"""Letting days pass, in a way that expiry believes."""

from plainbrain.core.context import Context
from plainbrain.core.state.elapsed import WITNESSES, Elapsed
from plainbrain.core.times import DAY


def used_until(moment):
    """Record use on the few days that end with this moment's, which bears out the gap before them."""
    for days_before in range(WITNESSES, -1, -1):
        Elapsed(Context(clock=lambda days=days_before: moment - days * DAY)).save()
