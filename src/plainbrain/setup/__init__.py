"""Guided set-up: the questions, the recipe, the build, and the review of what was built."""
