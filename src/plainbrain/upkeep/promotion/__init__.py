"""Promotion: what keeps coming up becomes a rule, or a stated preference, and its sources are archived."""
