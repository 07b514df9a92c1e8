import json
import re
from contextlib import suppress
from datetime import datetime
from importlib.resources import files
from subprocess import CalledProcessError

import click
import pytest

from helpers import git, run, snapshot, write
from plainbrain.brain import Brain
from plainbrain.cli import brain as top
from plainbrain.errors import BadInput, BrainError, Conflict, NotFound
from plainbrain.formats import frontmatter
from plainbrain.hosts.shipping import LEDGER_SKILLS
from plainbrain.ledger.changes import sweep


def test_init_overwrites_nothing_and_can_be_undone(brain, repo):
    charter = write(repo / ".pi/project/Charter.md", "# Ours\n\n## Goal\n\nSell things.\n")
    before = snapshot(repo)
    assert brain.project.init(goal="Another").action == "created"
    assert charter.read_bytes() == before[charter] and not (charter.parent / "charter.md").exists()
    assert (repo / "CLAUDE.md").read_text().count("## Project memory") == 1
    names = [memory.name for memory in brain.memories(form="ledger", inactive=True)]
    assert names == ["charter-goal", "C-001", "C-002", "S-001"]
    after = snapshot(repo)
    assert brain.project.init().action == "unchanged" and snapshot(repo) == after
    brain.undo()
    assert snapshot(repo) == before


def test_an_agents_init_leaves_the_pointer_to_the_user(brain, repo):
    [proposal] = Brain(author="agent").project.init().proposals
    assert (repo / ".pi/project/index.md").exists() and "Project memory" not in (repo / "CLAUDE.md").read_text()
    brain.accept(proposal)
    assert "Project memory" in (repo / "CLAUDE.md").read_text()


def test_init_needs_a_repo_of_ones_own_and_warns_if_git_ignores_it(home, repo):
    with pytest.raises(BadInput, match="--global"):
        Brain(cwd=home).project.init()
    write(repo / ".gitignore", ".pi/\n")
    assert "ignores" in Brain().project.init().warnings[0]
    git(repo, "remote", "add", "upstream", "https://example.test/other/shop")
    with pytest.raises(BadInput, match="fork"):
        Brain().project.add("decision", "Use cents")


def test_add_writes_fields_in_order_and_no_secret(brain, ledger):
    token = "ghp_" + "aB3x" * 9
    fields = ["-f", "alternatives=Postgres", "-f", "alternatives=CSV", "-f", f"context=Seen with {token}"]
    done = json.loads(run("project", "add", "decision", "Use SQLite.", *fields, "--json").stdout)
    assert done["rotate"] and token not in (ledger / "decisions.md").read_text()
    assert done["text"].startswith("## DEC-001 — Use SQLite\n\n**Date:** ")
    assert done["text"].endswith("**Decision:**\nUse SQLite.\n\n**Alternatives considered:**\n- Postgres\n- CSV")
    assert brain.project.add("decision", "use SQLite").action == "unchanged"
    with pytest.raises(BadInput, match="Context, Alternatives considered"):
        brain.project.add("decision", "Use cents", fields={"status": "superseded"})
    with pytest.raises(NotFound, match="init --global"):
        brain.project.add("decision", "Use cents", overlay=True)


def test_statuses(brain, ledger):
    brain.project.add("backlog", "Rate-limit headers")
    brain.project.add("gotcha", "Zip drops empty folders")
    assert "+**Status:** done" in brain.project.set_status("bl-1", "done").diff
    for args, message in ((("G-001", "obsolete"), "Say why"), (("G-001", "done"), "active, obsolete")):
        with pytest.raises(BadInput, match=message):
            brain.project.set_status(*args)
    brain.project.set_status("G-001", "obsolete", "fixed\n## G-002 — upstream")
    assert [(m.name, m.active) for m in brain.memories(inactive=True) if m.category == "gotcha"] == [("G-001", False)]


def test_a_card_is_listed_verified_and_archived(brain, ledger, repo):
    write(repo / "tax/vat.py", "RATE = 20\n")
    brain.project.card("Tax", "tax", purpose="Rounds VAT.")
    assert brain.recall("vat rounding")[0].name == "module-tax"
    with pytest.raises(Conflict):
        brain.project.card("tax", "tax")
    with pytest.raises(BadInput):
        brain.project.card("up", "..")
    Brain(clock=lambda: 4102488000).project.verify("tax")
    assert "| tax | `tax` | [tax.md](modules/tax.md) | new | 2100-01-01 |" in (ledger / "index.md").read_text()
    brain.project.set_status("tax", "archived")
    assert not brain.recall("vat rounding") and (ledger / "index.md").read_text().count("| tax |") == 1


def test_onboard(brain, ledger):
    for fruit in ("apples", "pears", "plums", "figs"):
        brain.project.add("decision", f"Sell {fruit}")
    brain.project.add("backlog", "Gift cards", fields={"revisit when": "2020-01-01"})
    found = brain.project.onboard()
    assert [item.id for item in (*found.decisions, *found.ripe)] == ["DEC-004", "DEC-003", "DEC-002", "BL-001"]
    assert run("project", "onboard").stdout.startswith("Goal: Invoices for small shops\n")


@pytest.mark.needs("ast_grep_py")
def test_status(brain, ledger):
    write(ledger / "backlog.md", "<<<<<<< HEAD\n## BL-002 — A\n=======\n## BL-003 — B\n**Status:** done\n>>>>>>> b\n")
    write(ledger / "backlog-archive-2020.md", "## BL-001 — Old\n")
    done = run("project", "status")
    assert "backlog.md\t1 of 2 open, 1 archived\tverified 20" in done.stdout and "Stub check: on" in done.stdout
    assert done.stderr == "warning: backlog.md:1 has an unresolved merge conflict; brain project renumber\n"
    assert "=" not in brain.show("BL-002").body


def on(year):
    return Brain(clock=lambda: datetime(year, 6, 1, 12).timestamp())


def test_closing_a_session_or_a_sweep_dates_only_the_logs_that_it_touched(ledger):
    def verified(year):
        return [log.file for log in Brain().project.status().logs if log.verified == f"{year}-06-01"]

    on(2100).sessions.start("Ship invoices")
    on(2100).project.add("gotcha", "Zip drops empty folders")
    assert on(2100).writer.run(sweep, {"id": "", "tallies": {}}).paths == (str(ledger / "index.md"),)
    assert verified(2100) == ["gotchas.md", "sessions.md"]
    write(ledger / "backlog.md", "## BL-001 — Gifts\n**Date:** 2020-01-01\n**Status:** done (S-002)\n")
    assert on(2101).sessions.close().path == str(ledger / "sessions.md")
    assert verified(2101) == ["backlog.md", "gotchas.md", "sessions.md"]


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_renumber_keeps_the_later_of_two_verified_dates(brain, ledger, repo, style):
    git(repo, "branch", "other")
    for year, branch in ((2101, "other"), (2100, "main")):
        git(repo, "checkout", "-q", branch)
        on(year).project.verify("backlog")
        git(repo, "commit", "-qam", "Verify")
    with pytest.raises(CalledProcessError):
        git(repo, "-c", f"merge.conflictStyle={style}", "merge", "other")
    brain.project.renumber()
    assert (ledger / "index.md").read_text() == git(repo, "show", "other:.pi/project/index.md")


def merge_two_clones(repo, ledger):
    """Each side decides something as DEC-002; the other also supersedes DEC-001 and cites its own entry."""
    Brain().project.add("decision", "Invoices in CSV")
    git(repo, "commit", "-qam", "Decide")
    git(repo, "clone", "-q", repo, other := repo.parent / "other")
    Brain(cwd=other).project.add("decision", "Invoices in SQLite", supersedes="DEC-001")
    Brain(cwd=other).project.add("backlog", "Backups", fields={"related": ["DEC-002 Invoices in SQLite", "DEC-002"]})
    git(other, "commit", "-qam", "Theirs")
    Brain().project.add("decision", "Amounts in cents")
    git(repo, "commit", "-qam", "Ours")
    with pytest.raises(CalledProcessError):
        git(repo, "pull", "-q", "--no-rebase", other, "main")
    assert "<<<<<<<" in (ledger / "decisions.md").read_text()


def test_renumber_settles_a_merge(brain, ledger, repo):
    merge_two_clones(repo, ledger)
    assert {finding.action for finding in brain.project.review() if finding.check == "A-0"} == {
        "brain project renumber"
    }
    assert "--yes" in run("project", "renumber", code=1).stderr
    Brain().project.add("gotcha", "Rounding is off, see DEC-002")
    assert re.search(
        r"may mean DEC-003; check them: gotchas.md:\d+, gotchas.md:\d+\.", run("project", "renumber", "--yes").stderr
    )
    decisions = {
        m.name: (m.fields["decision"], m.fields["status"])
        for m in brain.memories(inactive=True)
        if m.name[:4] == "DEC-"
    }
    assert decisions == {
        "DEC-001": ("Invoices in CSV", "superseded by DEC-003"),
        "DEC-002": ("Amounts in cents", "active"),
        "DEC-003": ("Invoices in SQLite", "active"),
    }
    assert brain.show("BL-001").fields["related"] == "- DEC-003 Invoices in SQLite\n- DEC-003"
    assert brain.project.renumber().action == "unchanged"


def test_renumber_keeps_an_entry_that_was_added_during_the_conflict(brain, ledger, repo):
    merge_two_clones(repo, ledger)
    brain.project.add("decision", "Prices include tax")
    brain.project.renumber()
    assert brain.show("DEC-003").description == "Prices include tax"
    assert brain.show("DEC-004").description == "Invoices in SQLite"
    assert "<<<<<<<" not in (ledger / "decisions.md").read_text()


def test_renumber_loses_no_other_edit_that_was_made_during_the_conflict(brain, ledger, repo):
    merge_two_clones(repo, ledger)
    log = ledger / "decisions.md"
    log.write_text(log.read_text().replace("# Decisions", "# Our decisions"))
    with pytest.raises(Conflict, match="Resolve it"):
        brain.project.renumber()
    assert "# Our decisions" in log.read_text()


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase", "committed"])
def test_renumber_keeps_each_sides_links(brain, ledger, repo, how):
    """A convention has no status line, so a link left behind would put the other side's rule out of force."""
    git(repo, "clone", "-q", repo, other := repo.parent / "other")
    for cwd, first, second in ((repo, "Tabs", "Short lines"), (other, "Use npm", "Use pnpm")):
        Brain(cwd=cwd).project.add("convention", first)
        Brain(cwd=cwd).project.add("convention", second, supersedes="C-003" if cwd == other else "")
        git(cwd, "commit", "-qam", "Add rules")
    if how == "committed":
        write(repo / ".git/info/attributes", "*.md merge=union\n")
    with suppress(CalledProcessError):
        git(repo, "pull", "-q", "--no-rebase" if how == "committed" else how, other, "main")
    assert brain.project.renumber().warnings == ()
    assert {item.title for item in brain.project.onboard().conventions[2:]} == {"Tabs", "Short lines", "Use pnpm"}


def test_renumber_drops_a_copy_and_parts_three_entries_with_one_id(brain, ledger):
    write(ledger / "backlog.md", "".join(f"## BL-001 — {title}\n\n" for title in ("Figs", "Nuts", "Figs", "Limes")))
    brain.project.renumber()
    assert (ledger / "backlog.md").read_text() == "## BL-001 — Figs\n\n## BL-002 — Nuts\n\n## BL-003 — Limes\n\n"


def test_renumber_joins_a_log_that_both_sides_began(brain, ledger, repo):
    git(repo, "rm", "-q", ledger / "questions.md")
    git(repo, "commit", "-qm", "Drop the questions")
    git(repo, "clone", "-q", repo, other := repo.parent / "other")
    for cwd, question in ((repo, "Which bank?"), (other, "Which currency?")):
        Brain(cwd=cwd).project.add("question", question)
        git(cwd, "add", ".")
        git(cwd, "commit", "-qm", "Ask")
    with pytest.raises(CalledProcessError):
        git(repo, "pull", "-q", "--no-rebase", other, "main")
    brain.project.renumber()
    assert [item.title for item in brain.project.onboard().questions] == ["Which currency?", "Which bank?"]


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("C-001 superseded --by C-001", "another entry"),
        ("C-001 superseded --by DEC-001", "starts with C-"),
        ("C-001 withdrawn --by C-002", "is superseded"),
        ("C-001 superseded --by C-009", "no C-009"),
        ("S-001 superseded --by S-002", "pivot"),
    ],
)
def test_entry_is_superseded_only_by_another_of_its_kind(brain, ledger, repo, words, error):
    id, status, _, by = words.split()
    with pytest.raises(BrainError, match=error):
        brain.project.set_status(id, status, by=by)
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["scout", "researcher", "worker", "reviewer", "oracle", "steward"])
def test_agents_are_in_the_hosts_format_and_cannot_start_others(name):
    header = frontmatter.parse(shipped("agents", name).splitlines())
    assert header.text("name") == f"ledger-{name}" and header.text("description")
    assert "Read" in header.text("tools") and not re.search("Task|Agent", header.text("tools"))


def shipped(folder, name):
    return (files("plainbrain.hosts") / folder / f"{name}.md").read_text()


def test_skills_name_only_commands_and_options_that_exist():
    texts = [shipped("skills", name) for name in LEDGER_SKILLS]
    found = re.findall(r"`brain (project|session) ([a-z-]+)([^`]*)`", " ".join(texts))
    assert found
    for group, name, rest in found:
        command = top.get_command(click.Context(top), group).commands[name]
        assert set(re.findall(r"--[a-z-]+", rest)) <= {flag for option in command.params for flag in option.opts}
