"""From a claim to changed files: classify, route, match, plan, commit."""
