"""`brain export`."""

from __future__ import annotations

import click

from plainbrain.cli import output
from plainbrain.cli.common import open_brain, writer_options


@click.command()
@click.argument("dest", type=click.Path(file_okay=False))
@writer_options
def export(dest: str, dry_run: bool) -> None:
    """Copy the brain's public notes to a folder, with an index.

    Example: brain export ./shared-notes
    """
    done = open_brain().export(dest, dry_run=dry_run)
    if not output.as_json(done):
        output.receipt(done.replace(also=(), reason=""), f"exported {len(done.also)} pages to {done.path}")
