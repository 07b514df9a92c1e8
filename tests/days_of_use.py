"""Letting days pass, in a way that expiry believes."""

from plainbrain.elapsed import WITNESSES, Elapsed
from plainbrain.places import Places
from plainbrain.times import DAY


def used_until(moment):
    """Record use on the few days that end with this moment's, which bears out the gap before them."""
    for days_before in range(WITNESSES, -1, -1):
        Elapsed(Places(clock=lambda days=days_before: moment - days * DAY)).save()
