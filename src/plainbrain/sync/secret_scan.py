"""The scan for secrets, which is in `local.secret_scan`."""

from plainbrain.sync.local.secret_scan import secrets_in

__all__ = ["secrets_in"]
