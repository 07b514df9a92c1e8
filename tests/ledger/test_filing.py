from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import git, run, snapshot, write
from plainbrain.brain import Brain
from plainbrain.capture.saving import save_cue
from plainbrain.changes.receipt import Receipt
from plainbrain.errors import BadInput, NotFound, Unreadable
from plainbrain.ledger import changes as writing

EARLY = """\
# Decisions

**Last entry:** _(none yet)_

## Gotchas

<!-- Shape:
```md
### G-NNN — title
## DEC-500 — title
```
-->

## DEC-001 — Invoices in CSV

**Status:** active

**Decision:**
One CSV file for each customer."""


@pytest.fixture
def ledger(brain, repo):
    brain.project.init()
    return repo / ".pi" / "project"


def decide(brain, text, **hints):
    return brain.remember(text, kind="decision", scope="repo", **hints)


def planned(brain, step):
    brain.writer.run(lambda plan: (step(plan), Receipt(action="updated"))[1], {})


@pytest.mark.parametrize(
    ("kind", "name", "reason"),
    [
        ("rule", "C-003", "why"),
        ("decision", "DEC-001", "context"),
        ("gotcha", "G-001", "root cause"),
        ("idea", "BL-001", "deferred because"),
        ("question", "Q-001", "why"),
    ],
)
def test_a_ledger_takes_the_repos_entries_once(brain, ledger, kind, name, reason):
    before = snapshot(ledger)
    done = brain.remember("Amounts are whole cents", kind=kind, scope="repo", why="floats drift")
    assert (done.destination, done.name, done.action) == ("ledger", name, "created")
    assert brain.show(name).fields[reason] == "floats drift"
    after = snapshot(ledger)
    assert [str(path) for path in after if after[path] != before[path]] == [done.path]
    assert all(after[path].startswith(before[path]) for path in before)
    assert brain.remember("Amounts are whole cents.", kind=kind, scope="repo").name == name
    assert snapshot(ledger) == after


def test_what_the_ledger_leaves_to_others(brain, ledger, repo):
    assert brain.route("Staging is on port 8081", kind="env-fact", scope="repo").destination == "project"
    assert brain.route("Docker needs a restart after sleep", kind="gotcha", scope="all").destination == "brain"
    assert brain.route("Across all my repos, sign commits", kind="rule", scope="all").destination == "rules"
    git(repo, "remote", "add", "upstream", "https://example.test/other/shop")
    assert Brain().route("Use cents", kind="decision", scope="repo").destination == "project"


def test_the_overlay_takes_only_cross_repo_wording(brain, ledger):
    brain.project.init(overlay=True)
    assert brain.route("Sign commits", kind="rule", scope="all").destination == "rules"
    assert brain.remember("In every Python project of mine, use ruff", kind="rule", scope="all").name == "GC-001"
    assert brain.show("GC-001").fields["scope"] == "language:python"
    assert brain.remember("My default is Postgres", kind="decision", scope="all").name == "GD-001"
    brain.correct("GC-001", "Use black")
    assert brain.show("GC-001").fields["status"] == "superseded (by GC-002)"
    assert brain.show("GC-002").fields["scope"] == "language:python"


def test_superseding_and_resolving_change_only_status_lines(brain, ledger):
    decide(brain, "Invoices go in CSV files")
    brain.project.add("question", "Which database?")
    done = decide(brain, "Invoices go in SQLite", supersedes="dec-1", resolves="Q-001")
    removed = [line for line in done.diff.splitlines() if line.startswith("-") and not line.startswith("---")]
    assert sorted(removed) == ["-**Status:** active", "-**Status:** open"]
    assert brain.show("DEC-001").fields["status"] == "superseded by DEC-002"
    assert brain.show("Q-001").fields["status"] == "resolved (see DEC-002)"
    with pytest.raises(BadInput, match="already superseded by DEC-002"):
        decide(brain, "Invoices go in Postgres", supersedes="DEC-001")
    with pytest.raises(NotFound, match="no DEC-077"):
        decide(brain, "Invoices go in Postgres", supersedes="DEC-077")


def test_correcting_and_forgetting_keep_the_text(brain, ledger):
    before = (ledger / "conventions.md").read_text()
    assert brain.correct("C-002", "Entries may be edited on the day").name == "C-003"
    assert (ledger / "conventions.md").read_text().startswith(before)
    brain.forget("C-003", "nobody kept to it")
    assert [memory.name for memory in brain.memories(form="ledger") if memory.category == "convention"] == ["C-001"]


def test_an_early_ledger_takes_entries_in_its_own_style(brain, repo):
    path = write(repo / ".pi/project/decisions.md", "\ufeff" + EARLY.replace("\n", "\r\n"))
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Ledger")
    before = path.read_bytes()
    assert decide(brain, "Amounts are whole cents").name == "DEC-002"
    assert path.read_bytes().startswith(before) and b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    brain.project.add("gotcha", "Zip drops empty folders", fields={"fix": "Add a keep file"})
    text = path.read_text()
    assert (
        text.index("## Gotchas") < text.index("### G-001") < text.index("Fix / workaround") < text.index("## DEC-001")
    )
    assert list(snapshot(repo / ".pi")) == [path]


def test_an_open_fence_that_would_swallow_an_entry_is_named(brain, repo):
    write(repo / ".pi/project/decisions.md", f"{EARLY}\n```\n")
    with pytest.raises(Unreadable, match="never closed"):
        decide(brain, "Build with:\n```sh\nmake\n```")


def test_ids_survive_undo_and_purge_but_not_a_dry_run(brain, ledger):
    assert decide(brain, "Use apples", dry_run=True).name == decide(brain, "Use apples").name == "DEC-001"
    brain.undo()
    assert decide(brain, "Use pears").name == "DEC-002"
    brain.forget("DEC-002", purge=True)
    assert decide(brain, "Use plums").name == "DEC-003"


def test_ids_skip_those_of_archives_branches_and_worktrees(brain, ledger, repo):
    write(ledger / "decisions-archive-2020.md", "## DEC-007 — Old\n")
    assert decide(brain, "Use apples", dry_run=True).name == "DEC-008"
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Ledger")
    git(repo, "worktree", "add", "-q", other := repo.parent / "other")
    write(other / ".pi/project/decisions.md", "## DEC-020 — Elsewhere\n")
    assert decide(brain, "Use apples", dry_run=True).name == "DEC-021"
    git(other, "commit", "-qam", "Decide")
    git(repo, "worktree", "remove", other)
    assert decide(brain, "Use apples", dry_run=True).name == "DEC-021"


def test_concurrent_writers_get_an_id_each(brain, ledger):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda fruit: run("project", "add", "backlog", f"Sell {fruit}"), ["figs", "plums", "limes"]))
    assert [m.name for m in brain.memories(form="ledger") if m.category == "backlog"] == ["BL-001", "BL-002", "BL-003"]


def test_a_session_closes_in_place_while_a_later_one_stays_open(brain, ledger):
    planned(brain, lambda plan: [writing.open_session(plan, goal) for goal in ("Add paging", "Fix tax")])
    before = (ledger / "sessions.md").read_text()
    fields = {"Files touched": ["api.py (modified)"], "summary": "Paging works.", "Backlog added": []}
    planned(brain, lambda plan: writing.close_session(plan, "S-002", "achieved", fields))
    after = (ledger / "sessions.md").read_text()
    gone = [line for line in before.splitlines() if line not in after.splitlines()]
    assert len(gone) == 1 and gone[0].startswith("**Status:** in-progress (S-002 open since ")
    assert "\n\n**Summary:**\nPaging works.\n\n**Files touched:**\n- api.py (modified)\n\n## S-003" in after
    assert after.endswith(before[before.index("## S-003") :]) and after.count("**Ended at:** —") == 1
    with pytest.raises(BadInput, match="already achieved"):
        planned(brain, lambda plan: writing.close_session(plan, "S-002", "paused", {}))
    planned(brain, lambda plan: writing.open_session(plan, "Fix rounding", supersedes="S-003"))
    assert (brain.show("S-003").status, brain.show("S-003").fields["superseded by"]) == ("superseded", "S-004")


def test_a_captured_global_cue_goes_to_the_overlay(brain, ledger):
    brain.project.init(overlay=True)
    cue = {"text": "Wherever we work, sign commits", "kind": "convention", "scope": "global", "date": "2026-01-02"}
    assert brain.writer.run(save_cue, cue).name == "GC-001"


def test_deciding_on_a_backlog_item_is_no_repeat_of_it(brain, ledger):
    brain.project.add("backlog", "Cache prices in Redis")
    assert decide(brain, "Cache prices in Redis").name == "DEC-001"
