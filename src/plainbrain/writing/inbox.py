"""The inbox: changes that wait for the user's decision. A rejection is kept, so that nothing is asked twice."""

from __future__ import annotations

import os
from typing import Any

from plainbrain import folders
from plainbrain.errors import NotFound, WriteFailed
from plainbrain.places import Places
from plainbrain.record import Record
from plainbrain.writing.plan import Request

VERSION = 1


class Proposal(Record):
    id: str
    summary: str
    evidence: str
    created: str
    cwd: str  # where it was asked for, and so where it is planned again
    main: str  # the repo's main checkout, for when that was a worktree that has gone
    action: str
    args: dict[str, Any]


class Inbox:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._folder = os.path.join(places.state, "inbox")

    def _path(self, id: str, state: str = "json") -> str:
        return os.path.join(self._folder, f"{id}.{state}")

    def id_for(self, request: Request) -> str:
        return folders.fingerprint(request.key or f"{self._places.repo_key} {request.summary}")[:8]

    def was_rejected(self, request: Request) -> bool:
        return os.path.exists(self._path(self.id_for(request), "rejected"))

    def add(self, request: Request) -> str:
        repo = self._places.repo
        proposal = Proposal(
            id=self.id_for(request),
            summary=request.summary,
            evidence=request.evidence,
            created=self._places.timestamp(),
            cwd=self._places.cwd,
            main=repo.main if repo else "",
            action=request.action,
            args=request.args,
        )
        self._write(proposal)
        return proposal.id

    def put_back(self, proposal: Proposal) -> tuple[str, ...]:
        """Have it wait again and return its id, unless the user has rejected it since."""
        if os.path.exists(self._path(proposal.id, "rejected")):
            return ()
        self._write(proposal)
        return (proposal.id,)

    def _write(self, proposal: Proposal) -> None:
        try:
            folders.write_json(self._path(proposal.id), {"version": VERSION, **proposal.as_dict()})
        except OSError as error:
            raise WriteFailed(f"Cannot write to the inbox in {self._folder}: {error.strerror}.") from None

    def waiting(self) -> list[Proposal]:
        found = (folders.read_json(file.path) for file in folders.files_in(self._folder, ".json"))
        proposals = [Proposal(**fields) for fields in found if fields.pop("version", None) == VERSION]
        return sorted(proposals, key=lambda proposal: (proposal.created, proposal.id))

    def get(self, id: str) -> Proposal:
        """By its id, or by the start of it where that is enough."""
        found = [proposal for proposal in self.waiting() if id and proposal.id.startswith(id)]
        if len(found) != 1:
            raise NotFound(f"No single proposal has the id '{id}'. See `brain inbox list`.")
        return found[0]

    def rejected_ids(self) -> list[str]:
        return sorted(file.name.removesuffix(".rejected") for file in folders.files_in(self._folder, ".rejected"))

    def mark_rejected(self, id: str) -> None:
        folders.private_file(self._path(id, "rejected"))

    def settle(self, proposal: Proposal, rejected: bool) -> None:
        if rejected:
            self.mark_rejected(proposal.id)
        folders.remove(self._path(proposal.id))
