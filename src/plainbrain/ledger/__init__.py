"""The project ledger: setting it up, reading it for a session, and reviewing it."""
