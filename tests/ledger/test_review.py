import os
import subprocess
import time

import pytest

from helpers import git, make_repo, run, snapshot, write
from plainbrain.brain import Brain
from plainbrain.errors import BadInput

ROLL = ("project", "rollover", "backlog", "--before", "BL-002", "--yes")
IDENTITY = {f"GIT_{who}_{what}": "A" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def after(days):
    return Brain(clock=lambda: time.time() + days * 86400)


def found(brain, check, judge=False):
    return {f.subject: f.message for f in brain.project.review() if f.check == check and f.judge == judge}


def test_a_new_ledger_is_in_order_and_review_writes_nothing(brain, ledger, repo):
    before = snapshot(repo)
    assert run("project", "review").stdout == "0 findings; 1 more to judge (see --all).\n"
    assert snapshot(repo) == before


def test_structure(brain, ledger):
    write(ledger / "backlog.md", "## BL-001 — One\n\n## BL-001 — Two\n\n```\n")
    write(ledger / "gotchas.md", b"\xff\xfe#\x00")
    assert set(found(brain, "A-0")) == {"BL-001", "backlog.md:5", "gotchas.md"}


def test_other_spellings_are_read_or_named(brain, ledger):
    dates = ["2020/03/02", "2020-3-2", "2 March 2020", "Mar 2, 2020", "02/03/2020", "2020-13-45"]
    entries = "".join(f"## BL-{n} — Item\n**Date:** {date}\n" for n, date in enumerate(dates, 1))
    write(ledger / "backlog.md", f"{entries}## BL-7 — Item\n- **Status:** done\n")
    (ledger / "modules").rename(ledger / "Modules")
    write(ledger / "Modules/Tax.MD", "# Tax\n\n**Last verified:** 01/02/2020\n")
    assert {brain.show(f"BL-00{n}").created for n in range(1, 5)} == {"2020-03-02"}
    assert set(found(brain, "A-0")) == {"BL-005", "BL-006", "BL-007", "Modules/Tax.MD:3"}


def test_staleness_is_settled_by_verifying(ledger):
    assert not found(after(59), "A-1")
    later = after(62)
    assert {"charter.md", "index.md"} <= set(found(later, "A-1")) and not found(later, "A-7")
    later.project.add("decision", "Use cents")
    assert set(found(later, "A-7")) == {"decisions.md"}
    later.project.verify("decisions", "charter.md", "index")
    assert not found(later, "A-7") and not {"charter.md", "index.md"} & set(found(later, "A-1"))


def test_backlog_is_ripe_idle_or_left_to_judge(brain, ledger, repo):
    triggers = {
        "Figs": "2020-01-01",
        "Plums": "after BL-001",
        "Limes": "v2",
        "Pears": "a user asks",
        "Nuts": "2999-01-01",
    }
    for text, when in triggers.items():
        brain.project.add("backlog", text, fields={"revisit": when})
    assert set(found(brain, "A-2")) == {"BL-001"}
    brain.project.set_status("BL-001", "done")
    git(repo, "tag", "v2.0.1")
    assert set(found(brain, "A-2")) == {"BL-002", "BL-003"} and set(found(brain, "A-2", judge=True)) == {"BL-004"}
    assert [id for id, message in found(after(92), "A-2").items() if "idle" in message] == ["BL-004"]


@pytest.mark.needs("ast_grep_py")
def test_code_is_held_against_conventions_decisions_and_cards(brain, ledger, repo):
    for name in "abcd":
        write(repo / f"src/tax/{name}.py", "def rate():\n    raise NotImplementedError\n")
    brain.project.add("decision", "Rates live in `src/tax/d.py`")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Tax")
    git(repo, "rm", "-q", "src/tax/d.py")
    git(repo, "commit", "-qm", "Drop")
    assert "src/tax/c.py:2" in found(brain, "A-3")["C-001"]
    assert "src/tax/d.py" in found(brain, "A-4")["DEC-001"]
    assert set(found(brain, "A-6")) == {"src/tax/"}
    brain.project.card("tax", "src/tax")
    assert not found(brain, "A-6") and set(found(after(92), "A-6")) == {"modules/tax.md"}
    write(repo / "src/tax/a.py", "RATE = 20\n")
    assert "modules/tax.md" in found(after(62), "A-7")


def test_sessions_left_open(brain, ledger):
    entry = "## S-00{} — Work\n**Date:** 2020-01-01\n**Status:** in-progress\n\n"
    write(ledger / "sessions.md", entry.format(2) + entry.format(3))
    assert set(found(brain, "A-5")) == {"S-002, S-003", "S-002", "S-003"}
    brain.project.set_status("S-002", "abandoned", "the laptop died")
    assert set(found(brain, "A-5")) == {"S-003"}


def test_a_rule_in_two_repos_is_a_candidate_for_the_overlay(brain, ledger, home):
    other = Brain(cwd=make_repo(home / "work" / "blog"))
    other.project.init()
    for each in (brain, other):
        each.project.add("convention", "Sign every commit")
    assert found(brain, "overlay") == {"C-003": "is also a rule in blog: Sign every commit"}
    brain.project.init(overlay=True)
    brain.project.add("convention", "Sign every commit", overlay=True)
    assert not found(brain, "overlay")


def test_a_long_global_index_is_named_and_quiet_gives_only_the_counts(brain, ledger, home):
    write(home / ".pi/global-memory/Index.md", "# Global\n" + "a line\n" * 100)
    assert [each.message for each in brain.project.review() if each.check == "A-8"] == ["has 101 lines"]
    [counts] = run("project", "review", "--quiet").stdout.splitlines()
    assert counts.startswith("1 finding;")


def test_a_full_log_is_halved_after_confirmation(brain, ledger):
    entries = (f"## BL-{n:03} — Item {n}\n\n**Status:** done\n\n---\n\n" for n in range(1, 202))
    write(ledger / "backlog.md", "# Backlog\n\n" + "".join(entries))
    assert found(brain, "A-8") == {"backlog.md": "is due for a rollover: 201 entries, over the cap of 200"}
    before = snapshot(ledger)
    assert "101 entries, BL-001 to BL-101" in run("project", "rollover", code=1).stderr
    assert snapshot(ledger) == before
    assert "git commit -m" in run("project", "rollover", "--yes").stdout
    [archive] = ledger.glob("backlog-archive-*.md")
    assert (archive.read_text().count("## BL-"), (ledger / "backlog.md").read_text().count("## BL-")) == (101, 100)
    assert f"| [{archive.name}]({archive.name}) | backlog.md |" in (ledger / "index.md").read_text()
    assert not found(brain, "A-8") and brain.project.rollover().action == "unchanged"
    brain.undo()
    assert snapshot(ledger) == before


def test_rollover_by_age_keeps_ids_statuses_and_open_sessions(brain, ledger):
    brain.project.add("decision", "Invoices in CSV")
    brain.project.add("convention", "Stubs are fine on branches", supersedes="C-001")
    with (ledger / "sessions.md").open("a") as file:
        file.write("\n## S-002 — Work\n**Date:** 2020-01-01\n**Status:** in-progress\n")
    later = after(800)
    later.project.rollover()
    archived = {m.name: m.status for m in later.memories(inactive=True) if "-archive-" in m.file}
    assert archived == {"DEC-001": "active", "C-001": "superseded", "S-001": "done"}
    assert later.project.add("decision", "Invoices in SQLite", supersedes="DEC-001").name == "DEC-002"
    assert not later.show("DEC-001").active


def test_a_rollover_commits_its_own_files_when_asked(brain, ledger, repo):
    for text in ("Rate-limit headers", "Paginate the orders"):
        brain.project.add("backlog", text)
    git(repo, "add", write(repo / "staged.txt", "Mine"))
    assert "committed" in run(*ROLL, "--commit", env=IDENTITY).stdout
    shown = git(repo, "show", "--name-only", "--format=%an: %s")
    assert shown.startswith("A: Roll over to backlog-archive") and "backlog.md" in shown and "staged.txt" not in shown


def test_a_rollover_that_git_refuses_fails_and_stages_nothing(brain, ledger, repo, monkeypatch):
    for text in ("Rate-limit headers", "Paginate the orders"):
        brain.project.add("backlog", text)
    git(repo, "add", "."), git(repo, "commit", "-m", "Ledger")
    git(repo, "add", write(repo / "src" / "staged.txt", "Mine"))
    script = "#!/bin/sh\ngit diff --cached --quiet -- '*.md' || { echo Lint failed; exit 1; }\n"
    (hook := write(repo / ".git/hooks/pre-commit", script)).chmod(0o755)
    monkeypatch.chdir(repo / "src")
    said = run(*ROLL, "--commit", env=IDENTITY, code=1).stderr
    assert "Rolled over, but git did not commit (Lint failed)" in said
    run("undo")
    assert git(repo, "status", "--short") == "A  src/staged.txt\n"
    hook.unlink()
    subprocess.run(run(*ROLL).stdout.partition("To commit it: ")[2], shell=True, check=True, env=os.environ | IDENTITY)
    assert git(repo, "status", "--short") == "A  src/staged.txt\n"


def test_rollover_at_a_cut_off(brain, ledger):
    for fruit in ("apples", "pears"):
        brain.project.add("backlog", f"Sell {fruit}")
    assert "BL-001" in brain.project.rollover("backlog", "BL-002").warnings[0]
    assert brain.show("BL-002").file.endswith("/backlog.md")
    with pytest.raises(BadInput, match="cut-off"):
        brain.project.rollover("backlog", "01/02/2026")
