"""`brain lint`."""

from __future__ import annotations

import click

from plainbrain.cli import output
from plainbrain.cli.common import json_option, open_brain
from plainbrain.repo import is_inside


@click.command()
@json_option
def lint() -> None:
    """Check memory files for secrets, dead links and broken front matter.

    Exits with 1 if there is a problem. Warnings do not count.

    Example: brain lint
    """
    brain = open_brain()
    report = brain.lint()
    if not output.as_json(report):
        for problem in report.problems:
            inside = is_inside(problem.path, brain.places.brain)
            file = problem.path[len(brain.places.brain) + 1 :] if inside else problem.path
            line = f" (line {problem.line})" if problem.line else ""
            warning = problem.severity == "warning"
            output.say(f"{file}: {'warning: ' if warning else ''}{problem.message}{line}", dim=warning)
        output.say(f"{report.pages} pages, {len(report.errors)} problems", bold=True)
    raise SystemExit(1 if report.errors else 0)
