import json
import os
import subprocess
import sys

import pytest

from helpers import git, hook, hook_output, run, write
from plainbrain.core.events import Event
from plainbrain.core.state import faults
from plainbrain.errors import BrainError
from plainbrain.ledger import overrides, reading, stub_rule

STUB = "def delete_user(id):\n    # TODO: actually delete from DB\n    return Response(204)\n"


def files_for(brain, prompt):
    return [os.path.basename(path) for _, paths in reading.rows_for(brain.context, prompt) for path in paths]


def verdict(brain, name, **arguments):
    event = Event(kind="before_tool", host="claude", session="s", cwd=brain.context.cwd, tool="edit", path=name)
    return stub_rule.stub_verdict(brain.context, event.replace(input=arguments))


def test_in_force(brain, ledger):
    statuses = ["active"] * 3 + ["superseded", "active"]
    write(ledger / "decisions.md", "".join(f"## DEC-{n} — x\n**Status:** {s}\n" for n, s in enumerate(statuses, 1)))
    write(ledger / "backlog-archive-2020.md", "## BL-001 — Old\n")
    brain.search.refresh()
    assert (
        reading.in_force(brain.search) == "In force: conventions C-001, C-002; decisions DEC-001 to DEC-003, DEC-005."
    )


@pytest.mark.parametrize(
    ("prompt", "files"),
    [
        ("Why did we pick SQLite?", ["decisions.md", "conventions.md"]),
        ("What is in the backlog?", ["backlog.md"]),
        ("Where were we?", ["sessions.md"]),
        ("This test is flaky", ["gotchas.md"]),
        ("Round down in the tax module", ["tax.md"]),
        ("Add a button to the next page of the project", []),
        ("Run the tests and fix the code", []),
        ("Do the next task", []),
        ("Go on with BL-12", ["backlog.md"]),
        ("Why does grep -q 0 fail?", []),
    ],
)
def test_a_prompt_gets_only_its_rows(brain, ledger, prompt, files):
    write(ledger / "modules/tax.md", "# Module: tax\n")
    assert files_for(brain, prompt) == files


def test_the_overlays_rows_come_last_and_an_early_index_has_a_default(brain, ledger):
    brain.project.init(overlay=True)
    write(ledger / "index.md", "# Index\n\n| File | Purpose |\n|---|---|\n| [backlog.md](./backlog.md) | Naming |\n")
    rows = reading.rows_for(brain.context, "How is naming done?")
    assert rows[0][1] == [str(ledger / "charter.md"), str(ledger / "conventions.md")]
    assert len(rows) == 2 and "global-memory" in rows[1][1][0]


def test_a_link_cannot_leave_the_ledger(brain, ledger, home):
    (ledger / "out.md").symlink_to(outside := write(home / "diary.md", "Mine\n"))
    links = f"[a](../../CLAUDE.md) [b]({outside}) [c](out.md) [d](./charter.md#goal)"
    write(ledger / "index.md", f"## Read for X\n\n| Task | Read |\n|---|---|\n| Billing | {links} |\n")
    assert files_for(brain, "billing") == ["charter.md"]


def test_the_repo_overrides_the_overlay_with_a_note(brain, ledger):
    brain.project.init(overlay=True)
    for text in ("Always format with ruff format", "Write tests first"):
        brain.project.add("convention", text, overlay=True)
    for text in ("Format with black", "Run tests with pytest in parallel"):
        brain.project.add("convention", text)
    brain.search.refresh()
    hits = [hit for hit in overrides.noted(brain.search, brain.search.ranked("ruff format")) if hit.form == "ledger"]
    assert [hit.name for hit in hits] == ["C-003", "GC-001"]
    sides = "Format with black vs Always format with ruff format"
    note = f"Per-repo C-003 overrides global GC-001 where they differ ({sides})."
    assert all(hit.notes == (note,) for hit in hits)
    assert not any(hit.notes for hit in overrides.noted(brain.search, brain.search.ranked("tests first")))


def notes_on(brain):
    return [note.partition(" (")[0] for note in brain.project.onboard().overrides]


def test_an_entry_can_name_the_global_one_that_it_overrides(brain, ledger):
    brain.project.init(overlay=True)
    for text in ("Use pnpm", "Deploy to Vercel", "Indent with two spaces"):
        brain.project.add("convention", text, overlay=True)
    run("project", "add", "convention", "Install with yarn", "--overrides", "gc-1")
    brain.project.add("decision", "Host on ECS, despite GC-2")
    brain.project.add("convention", "Align YAML lists, in line with GC-003")
    brain.project.add("convention", "Never deploy on a Friday")
    assert notes_on(brain) == ["Per-repo C-003 overrides global GC-001", "Per-repo DEC-001 overrides global GC-002"]
    assert "(Install with yarn vs Use pnpm)" in brain.recall("pnpm")[0].notes[0]
    assert "C-003 overrides global GC-001" in hook("SessionStart", source="startup")
    assert "DEC-001 overrides" in brain.suggest("deploy to Vercel")[0].notes[0]
    for kind, id in (("convention", "GC-009"), ("convention", "C-001"), ("gotcha", "GC-001")):
        with pytest.raises(BrainError):
            brain.project.add(kind, "Something else", overrides=id)
    brain.correct("C-003", "Install with yarn 4")
    assert "Per-repo C-006 overrides global GC-001" in notes_on(brain)


@pytest.mark.parametrize(
    ("general", "own", "overridden"),
    [
        ("Use pnpm, not npm", "Use npm, not pnpm", True),
        ("Squash commits before review", "Squash commits after review", True),
        ("Always squash commits", "Squash the commits", False),
    ],
)
def test_the_same_words_override_only_when_turned_round(brain, ledger, general, own, overridden):
    brain.project.init(overlay=True)
    brain.project.add("convention", general, overlay=True)
    brain.project.add("convention", own)
    assert bool(notes_on(brain)) == overridden


def test_stored_vectors_find_an_override_in_other_words(brain, ledger, model):
    brain.project.init(overlay=True)
    for text in ("Store timestamps in UTC", "Write tests with pytest"):
        brain.project.add("convention", text, overlay=True)
    for text in ("Dates and times are saved in the shop's local timezone", "Images are served as WebP"):
        brain.project.add("convention", text)
    assert notes_on(brain) == []
    brain.refresh()
    assert notes_on(brain) == ["Per-repo C-003 overrides global GC-001 where they differ"]


@pytest.mark.needs("ast_grep_py")
def test_a_stubbed_route_is_refused_until_the_user_has_allowed_it(brain, ledger, repo):
    def answer():
        call = {"tool_name": "Write", "tool_input": {"file_path": str(repo / "users.py"), "content": STUB}}
        return hook_output("PreToolUse", **call).get("hookSpecificOutput", {})

    assert answer()["permissionDecision"] == "deny"
    for words in ("C-001", "users.py:2", "actually delete from DB", "(a) Write the real", "(b) Only with the user's"):
        assert words in answer()["permissionDecisionReason"]
    rules = ledger / "conventions.md"
    write(rules, rules.read_text().replace("**Allowlist:**\n", "**Allowlist:**\n- `users.py` (BL-001)\n"))
    assert answer()["permissionDecision"] == "deny"
    brain.project.add("backlog", "Delete users from the database")
    assert not answer()
    brain.project.set_status("BL-001", "done")
    assert answer()["permissionDecision"] == "deny"


@pytest.mark.needs("ast_grep_py")
def test_only_new_stubs_under_the_rule_are_refused(brain, ledger, repo):
    write(repo / "users.py", STUB.replace("\n", "\r\n"))
    assert not verdict(brain, "users.py", old_string="204", new_string="200")
    assert verdict(
        brain, "users.py", old_string="DB\n    return Response(204)", new_string="DB\n    raise NotImplementedError"
    )
    assert verdict(brain, "users.py", edits=[{"oldText": "(204)", "newText": "(204)  # FIXME: status"}])
    assert not verdict(brain, "notes.md", content=STUB) and not verdict(brain, "../other.py", content=STUB)
    brain.project.add("convention", "No stubs of the database in tests", supersedes="C-001")
    assert not verdict(brain, "new.py", content=STUB)


def test_without_the_parser_an_edit_passes_and_the_fault_is_kept(brain, ledger, monkeypatch):
    monkeypatch.setattr("plainbrain.ledger.stubs.trees._PARSER", "ast_grep_py.absent")
    assert not verdict(brain, "users.py", content=STUB)
    assert "plainbrain[stubs]" in faults.since(0)[0]["error"]


@pytest.mark.needs("ast_grep_py")
def test_the_stubs_command(brain, ledger, repo):
    write(repo / "users.py", STUB)
    assert run("stubs", code=1).stdout == "users.py:2: todo-comment: # TODO: actually delete from DB\n"
    run("stubs", "--staged")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Stub")
    run("stubs")
    assert json.loads(run("stubs", ".", "--json", code=1).stdout)["stubs"][0]["symbol"] == "delete_user"


@pytest.mark.parametrize(("new", "is_parsed"), [("2", False), ("2  # TODO: count", True)])
@pytest.mark.needs("ast_grep_py")
def test_checking_an_edit_loads_nothing_heavy(ledger, repo, new, is_parsed):
    call = {"file_path": str(write(repo / "a.py", "def f():\n    return 1\n")), "old_string": "1", "new_string": new}
    payload = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(repo), "tool_name": "Edit", "tool_input": call})
    script = (
        "import sys; old = set(sys.modules); from plainbrain.hook import answer; answer('claude', sys.argv[1]); "
        "import plainbrain.ledger.overrides, plainbrain.formats.ledger.grammar; print(*set(sys.modules) - old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, payload], text=True).split()
    assert "plainbrain.ledger.stubs.precheck" in loaded and ("ast_grep_py.ast_grep_py" in loaded) == is_parsed
    assert {"dataclasses", "pathlib", "typing", "subprocess", "ast_grep_py"}.isdisjoint(loaded)
