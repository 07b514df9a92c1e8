"""Making a teammate's note one's own, through the inbox.

Stored proposals hold the name and the arguments of `adopt_shared`, so neither may change.
"""

from __future__ import annotations

import os
from typing import Any

from plainbrain.changes.plan import Plan, Request
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.core.memory import Memory
from plainbrain.errors import NotFound
from plainbrain.filing import notes, revise
from plainbrain.formats import frontmatter
from plainbrain.search import sources
from plainbrain.sync import keys
from plainbrain.sync.contract import Item
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.merging.conflicts import GONE, hash_that_made
from plainbrain.sync.team.notes import author_of, plain


def adoption_request(path: str, text: str, item: Item, memory: Memory) -> Request:
    """Propose to adopt the copy at this path, as long as it has this text."""
    seen = folders.digest(text)
    return Request(
        "adopt_shared",
        {"path": path, "seen": seen},
        f"Adopt guidance that {author_of(item)} shared: {plain(memory.name)}",
        "Until you accept it, it is only quoted as a teammate's words.",
        key=f"{path} {seen}",
    )


def is_outdated(args: dict[str, Any]) -> bool:
    """True if the copy has changed since the proposal with these arguments. Raises Unreadable if it is gone."""
    return not _is_hash_of(args["seen"], sources.read_text(args["path"]))


def _is_hash_of(seen: str, text: str) -> bool:
    return hash_that_made(seen)(text) == seen


def adopt_shared(plan: Plan, path: str, seen: str) -> Receipt:
    """Make a teammate's note one's own. `seen` is its digest, so that no later wording is adopted unread."""
    if not plan.exists(path) or not _is_hash_of(seen, plan.open(path).text):
        raise NotFound(GONE)
    document = plan.open(path)
    (copy,) = keys.memories("brain/copy.md", document.text)
    author = copy.fields["author"]
    name = copy.name.rpartition("-by-")[0]
    description = copy.description.partition(" (teammate) says: ")[2]
    body = "\n".join(line[2:] for line in copy.body.splitlines() if line.startswith(">"))
    metadata = {"type": "feedback", "source": "team", "author": author}
    folder = LocalFiles(plan.context).home(_area_of(path))
    new = notes.add_note(plan, folder, name, description, body, metadata)
    frontmatter.update(document, {"status": "merged", "superseded_by": new.name})
    plan.summary = f"Adopt {new.name} from {author}"
    return revise.receipt_for(new, "created", plan.summary)


def _area_of(copy_path: str) -> str:
    """A copy lies at `<repo>/<remote>/<file>`."""
    repo = os.path.basename(os.path.dirname(os.path.dirname(copy_path)))
    if repo == "global":
        return "brain"
    return f"projects/{repo}"
