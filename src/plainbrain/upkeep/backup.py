"""The part of a whole-brain export that is not memory files: use counts, the inbox, and what the user has declined.

Whatever an export cannot carry, or an import cannot place, is named in a warning.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from plainbrain.capture import cue_store
from plainbrain.changes.inbox import Inbox, Proposal
from plainbrain.changes.writer import Writer
from plainbrain.core import config
from plainbrain.core.context import Context
from plainbrain.core.git import git
from plainbrain.core.paths import relative_path
from plainbrain.core.record import Record
from plainbrain.core.state.usage import Usage
from plainbrain.core.store import Store
from plainbrain.errors import Unreadable
from plainbrain.filing import indexes
from plainbrain.filing.promotion_history import Asked
from plainbrain.guards import checking
from plainbrain.text.phrasing import plural

PROPOSAL_ID = re.compile(r"[\da-f]{8,64}")  # it becomes a file name
PROJECT_MEMORY_ID = re.compile(r"(?:project|claude\d*):([^/]+)/([^#]+)(#.*)?")
FILES_NAMED = 8
# Folders of our state that belong to this machine's sessions.
SESSION_STATE = {
    "context": "each branch's critical context",
    "goals": "session goals",
    "observations": "observations",
}


class State(Record):
    uses: dict[str, tuple[int, float]]
    proposals: list[Proposal]
    rejected: list[str]  # ids of proposals
    promoted: list[str]  # fingerprints of what promotion has already asked about


def state(context: Context) -> dict[str, Any]:
    """As JSON values, for `read_state`."""
    return {
        "uses": Usage(context).counts(),
        "proposals": [proposal.as_dict() for proposal in Inbox(context).waiting()],
        "rejected": Inbox(context).rejected_ids(),
        "promoted": sorted(Asked(context).marks),
    }


def read_state(path: str, stored: Any) -> State:
    """Check what `state` put in the export at `path`. An export may have none."""
    with suppress(AttributeError, KeyError, TypeError, ValueError, OverflowError):
        stored = stored or {}
        found = State(
            uses={id: (int(count), float(last)) for id, (count, last) in stored.get("uses", {}).items()},
            proposals=[
                Proposal(**{name: {"subject": "", **fields}[name] for name in Proposal.__annotations__})
                for fields in stored.get("proposals", ())
            ],
            rejected=list(stored.get("rejected", ())),
            promoted=list(map(str, stored.get("promoted", ()))),
        )
        fields = [item for proposal in found.proposals for item in proposal.as_dict().items()]
        if (
            all(isinstance(value, dict if name == "args" else str) for name, value in fields)
            and all(map(PROPOSAL_ID.fullmatch, [*found.rejected, *(proposal.id for proposal in found.proposals)]))
            and all(PROPOSAL_ID.fullmatch(proposal.subject) for proposal in found.proposals if proposal.subject)
            and all(0 <= count < 2**32 and math.isfinite(last) for count, last in found.uses.values())
        ):
            return found
    raise Unreadable(path, "has a damaged `state` in its first line. Export it again, or take that key out.")


def restore(writer: Writer, saved: State, dry_run: bool) -> tuple[list[str], list[str]]:
    """Call this once the files are in place. Returns the ids of the proposals that wait here, and warnings."""
    context, waiting, warnings = writer.context, list[str](), []
    if not dry_run:
        stores = [store for store in context.stores(all_repos=True) if store.kind == "project"]
        Usage(context).merge({_id_here(id, stores): use for id, use in saved.uses.items()})
        if saved.promoted:
            Asked(context).add(saved.promoted)
        for id in saved.rejected:
            writer.inbox.mark_rejected(id)
    for proposal in saved.proposals:
        # A proposal is planned again in the folder where it was made, and some name a file by its full path.
        needed = (proposal.main, str(proposal.args.get("path", "")))
        if missing := next((path for path in needed if path and not os.path.exists(path)), ""):
            warnings.append(
                f"The proposal '{proposal.summary}' was left out, as {missing} is not on this machine. "
                "Import again once it is."
            )
        else:
            waiting += [proposal.id] if dry_run else writer.inbox.put_back(proposal)
    return waiting, warnings


def _id_here(id: str, project_stores: list[Store]) -> str:
    """An id names its store, and a repo's memory may be the host's on one machine and the brain's on another."""
    if found := PROJECT_MEMORY_ID.fullmatch(id):
        repo, file, entry = found.groups("")
        for store in project_stores:
            if store.repo == repo and os.path.exists(store.path(file)):
                return f"{store.id}/{file}{entry}"
    return id


def left_out(context: Context) -> list[str]:
    """A warning for each place with something that neither the export nor a fresh clone would bring back."""
    warnings = []
    for root, files in _outside_git(context):
        names = ", ".join(files[:FILES_NAMED]) + ", ..." * (len(files) > FILES_NAMED)
        warnings.append(
            f"A repo's own files are not exported, and {root} has {plural(len(files), 'memory file')} with text that "
            f"is not committed: {names}. Commit or copy what you need."
        )
    own = [config.config_path(), checking.location()]
    for store in context.stores():
        if store.kind in ("user", "workspace", "docs") and not store.checkout:
            wanted = {name.lower() for name in store.files} - {"status.md", "todo.md"}
            own += [store.path(file) for file in indexes.files_of(store) if file.lower() in wanted]
    if own := list(filter(os.path.exists, own)):
        warnings.append(f"Settings, guards and instruction files are not exported. Copy them too: {', '.join(own)}")
    kinds = [what for name, what in SESSION_STATE.items() if any(Path(context.state, name).rglob("*.json*"))]
    if cue_store.read(context, all_repos=True):
        kinds.append("unsaved cues")
    if kinds:
        warnings.append(f"These stay on this machine: {', '.join(kinds)}. Save what should last with `brain remember`.")
    return warnings


def _outside_git(context: Context) -> Iterator[tuple[str, list[str]]]:
    """Each known checkout, with its memory files that are untracked, ignored or changed."""
    known = (record.get("main", "") for record in context.repo_records().values())
    for root in filter(os.path.isdir, dict.fromkeys([context.repo.root if context.repo else "", *known])):
        stores = [store for store in Context(context.brain, root, context.clock).stores() if store.checkout]
        files = {relative_path(store.path(file), root) for store in stores for file in indexes.files_of(store)}
        # With no commit, or no git, nothing is safe.
        tracked = git(root, "ls-files", "-z") if files else None
        changed = git(root, "diff", "--name-only", "--no-ext-diff", "-z", "HEAD", "--") if tracked else None
        if tracked and changed is not None:
            files -= set(tracked.split("\0")) - set(changed.split("\0"))
        if files:
            yield root, sorted(files)
