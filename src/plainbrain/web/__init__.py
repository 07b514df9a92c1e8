"""`brain ui`: pages over `Brain`, served to the user's own browser."""
