"""The files of a ledger: their grammar, reading them as memories, and rendering entries."""
