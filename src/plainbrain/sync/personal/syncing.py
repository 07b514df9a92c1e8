"""One round of three-way sync with a remote that only the user writes to."""

from __future__ import annotations

from functools import partial

from plainbrain.changes.authority import is_always_loaded
from plainbrain.changes.writer import Writer
from plainbrain.sync import keys, purges
from plainbrain.sync.connection import Connection
from plainbrain.sync.contract import RemoteError
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.local.own_changes import PULL, OwnChanges, latest_change
from plainbrain.sync.merging.arrivals import Arrival, apply
from plainbrain.sync.merging.files import Keeper, Outcome
from plainbrain.sync.personal.accidents import AccidentGuard
from plainbrain.sync.personal.actions import (
    Incoming,
    NotePurge,
    Outgoing,
    Pull,
    Push,
    Skip,
    Wait,
    incoming_actions,
    outgoing_actions,
)
from plainbrain.sync.personal.purging import Purging
from plainbrain.sync.personal.working_copy import WorkingCopy
from plainbrain.sync.report import Choices


class PersonalSync:
    def __init__(self, writer: Writer, connection: Connection, choices: Choices) -> None:
        self._writer = writer
        self._connection = connection
        self._choices = choices
        self._context = writer.context
        self._mirror = connection.mirror
        self._report = connection.report
        self._files = LocalFiles(writer.context)
        self._purging = Purging(writer, connection)
        # The files to bring back, each with its text here if that is an earlier version and so holds nothing new.
        self._coming_back: dict[str, str | None] = {}

    @property
    def purged(self) -> bool:
        """True if a purge went out or came in."""
        return self._purging.happened

    def run(self) -> None:
        """List what comes in and run that; then list what goes out, from the merged files, and run that."""
        self._connection.read()
        self._refuse_a_team_remote()
        by_user = self._writer.author.kind == "user"
        while True:
            self._purging.send()
            self._move_to_host()
            latest = latest_change(self._writer.journal)
            here = WorkingCopy(self._files, self._mirror)
            self._guard(here)
            self._name_unknown_repos()

            incoming = list(incoming_actions(here, self._coming_back, by_user))
            here = self._run_incoming(incoming, here)

            if not self._purging.erase_remains(here):
                break
            # Erasing them is a purge too, and must go out before any other change.
            self._connection.save()

        outgoing = list(outgoing_actions(here, self._choices.allow))
        self._run_outgoing(outgoing, here)

        self._mirror.change = latest
        self._mirror.conceal()
        if self.purged:
            self._mirror.past.clear()  # an index's earlier text lists the note

    # Before the actions are listed

    def _refuse_a_team_remote(self) -> None:
        if self._mirror.holds_any(keys.SHARED):
            raise RemoteError(self._report.remote, "a team uses it, and would get all your notes. Add it with --team.")

    def _move_to_host(self) -> None:
        """Project memory that arrived before its repo was cloned moves to the folder that the host loads."""
        if self._report.dry_run:
            return
        arrivals = []
        for key, (source, target) in self._files.misplaced().items():
            arrivals.append(Arrival(key, target, Outcome, moved_from=source))
        apply(self._writer, arrivals, "Move project memory to the host's folder", self._report)

    def _guard(self, here: WorkingCopy) -> None:
        """Decide which changes here are accidents to be mended, and which wait for the user."""
        own = OwnChanges(self._writer.journal, self._mirror.change)
        guard = AccidentGuard(self._report.remote, own, here)
        self._report.warnings += guard.mend(self._choices.allow_deletions)
        waiting = {}
        if not self._choices.allow_deletions:
            waiting = guard.waiting()
        if waiting != self._mirror.waiting:
            self._mirror.waiting = waiting
            self._connection.save()
        if self._choices.bring_back:
            self._coming_back = {key: guard.text_if_earlier(key) for key in waiting}

    def _name_unknown_repos(self) -> None:
        if self._mirror.roots:  # only the first sync names them
            return
        unknown = self._files.unknown_repos()
        if unknown:
            self._report.warnings.append(
                f"Claude Code has memory of repos that Plainbrain has not been used in ({len(unknown):,}, such as "
                f"{unknown[0]}). To include one, run `brain sync` in it."
            )

    # Running the actions

    def _run_incoming(self, actions: list[Incoming], here: WorkingCopy) -> WorkingCopy:
        """The pulls are one change in the journal. Returns the files as they are afterwards."""
        arrivals = []
        for action in actions:
            match action:
                case Pull():
                    arrivals.append(Arrival(action.key, action.path, partial(self._merge, action.key)))
                case NotePurge():
                    purges.record(self._mirror, action.key, purges.new_marks(self._mirror, action.key))
                    for item in self._mirror.incoming(action.key):
                        self._mirror.advance(item)
                case Skip():
                    self._report.skipped[action.key] = action.reason
        if not arrivals:
            return here
        done = apply(self._writer, arrivals, PULL + self._report.remote, self._report)
        for arrival in arrivals:
            if arrival.key in done.texts and is_always_loaded(self._context, arrival.path):
                self._report.warnings.append(f"{arrival.path} changed, and is loaded in every session.")
            if arrival.key not in done.refused:
                self._record_arrival(arrival)
        self._connection.save()
        if self._report.dry_run:
            here.pretend(done.texts)
            return here
        # Scan again even if no file changed, since one may have been edited meanwhile.
        self._files = LocalFiles(self._context)
        return WorkingCopy(self._files, self._mirror)

    def _merge(self, key: str, text: str | None) -> Outcome:
        """The file's text, less what was purged elsewhere, merged with each revision that it has not seen."""
        mirror = self._mirror
        marks = self._purging.marks_to_apply(key)
        outcome = Outcome(text)
        if marks and not purges.is_another_note(key, text, mirror.bases[key]):
            outcome.text = purges.without(key, text, marks)
        if key in self._coming_back:
            synced = purges.without(key, mirror.base_text(key), marks)
            outcome.take(key, self._coming_back[key], synced, "theirs")
        # Where the remote checks versions only one machine merges, and what the others have already keeps its name.
        keeper: Keeper = "either"
        if self._connection.remote.checks_versions:
            keeper = "theirs"
        for item in mirror.incoming(key):
            common = mirror.common_text(item, private_text.hidden_file(key, text))
            outcome.take(key, purges.without(key, common, marks), item.text, keeper)
        return outcome

    def _record_arrival(self, arrival: Arrival) -> None:
        self._purging.erase_traces(arrival.key, arrival.path)
        if arrival.key in self._coming_back:
            del self._mirror.waiting[arrival.key]
        for item in self._mirror.incoming(arrival.key):
            self._mirror.advance(item, keep_past=self._connection.keeps_past(item))

    def _run_outgoing(self, actions: list[Outgoing], here: WorkingCopy) -> None:
        """The pushes go in as few writes as the remote allows."""
        items = []
        self._report.waiting = []
        for action in actions:
            match action:
                case Push():
                    items.append(action.item)
                    self._warn_of_private_text(action.item.key)
                case Wait():
                    self._report.waiting.append(action.key)
                    self._report.skipped[action.key] = action.reason
                case Skip():
                    self._report.skipped[action.key] = action.reason
        areas = {keys.area_of(key) for key in here.snapshot.paths}
        self._mirror.roots = {area: self._files.roots(area) for area in areas}
        self._mirror.stamps = here.snapshot.stamps
        self._connection.send(items)
        self._connection.sweep()

    def _warn_of_private_text(self, key: str) -> None:
        held = self._mirror.held.get(key, {}).values()
        if any(private_text.has_any(key, item.text or "") for item in held):
            self._report.warnings.append(
                f"The remote held <private> text of {key}, which is taken out. Its history or backups may keep it."
            )
