"""`brain related`."""

from __future__ import annotations

import click

from plainbrain.cli import output
from plainbrain.cli.common import json_option, memory_names, open_brain
from plainbrain.core.memory import Memory
from plainbrain.formats import note
from plainbrain.search import terms
from plainbrain.search.related import Related


def _link_type(middle: Memory, tie: Related) -> str:
    """The type of the link between the two, such as depends-on. Empty if it has none, or the tie is not a link."""
    if tie.kind == "links-to":
        return _type_of_link(middle, tie.memory)
    if tie.kind == "linked-from":
        return _type_of_link(tie.memory, middle)
    return ""


def _type_of_link(origin: Memory, target: Memory) -> str:
    names = {terms.name_key(target.name), terms.name_key(target.short_name)}
    for type, name in note.typed_links(origin.body):
        if terms.name_key(name) in names:
            return type
    return ""


@click.command()
@click.argument("name", shell_complete=memory_names)
@click.option("--type", "-t", "wanted", type=click.Choice(note.LINK_TYPES), help="Only links of this type.")
@json_option
def related(name: str, wanted: str | None) -> None:
    """List the memories around one: links either way, corrections, and shared files or names.

    Example: brain related staging-runs-on-port-8081 --type depends-on
    """
    brain = open_brain()
    middle = brain.find(name)
    ties = [(tie, _link_type(middle, tie)) for tie in brain.related(middle.id)]
    ties = [(tie, type) for tie, type in ties if wanted in (None, type)]
    if output.as_json([{**tie.as_dict(), "type": type} for tie, type in ties]):
        return
    rows = []
    for tie, type in ties:
        label = tie.kind
        how = type or ", ".join(tie.entities[:2])
        if how:
            label += f" ({how})"
        rows.append((label, tie.memory.short_name, tie.memory.headline))
    output.table(rows)
    if not ties:
        output.say("Nothing is tied to it. Link a new note with: brain remember TEXT --related TYPE:NAME", err=True)
