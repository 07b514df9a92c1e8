"""Correcting, merging and restoring take nothing else out of force, and show nothing to more people, unasked."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from helpers import note, run, snapshot, write
from plainbrain import Brain
from plainbrain.changes.audience import Widens
from plainbrain.cli import brain as command
from plainbrain.errors import BadInput
from plainbrain.filing.passages import SaysMore

LONG = "Staging is on port 8081.\n\n- Backups run at two, and\n  take an hour.\n- Ask Ann <private>at 8081</private>."


@pytest.fixture
def terminal(monkeypatch):
    """Run a command as somebody who is there to answer."""
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
    return lambda *args, answers: CliRunner().invoke(command, args, answers, catch_exceptions=False)


@pytest.mark.parametrize("author", ["user", "agent"])
@pytest.mark.parametrize("body", [LONG, "It is on 8081. Backups run at two. Ask Ann.", "A.\n**Why:** " + "word " * 400])
def test_a_note_of_several_facts_is_not_retired_for_one(repo, brain_dir, home, author, body):
    note(brain_dir, "staging", "About staging", body)
    before, brain = snapshot(home), Brain(author=author)
    with pytest.raises(SaysMore, match="--passage"):
        brain.correct("staging", "Staging is on port 9090")
    assert snapshot(home) == before
    assert "All of staging goes out of force" in brain.correct("staging", "It is gone", whole=True).warnings[0]


def test_a_fact_with_its_reasons_is_one_fact(brain):
    hints = {"kind": "gotcha", "scope": "all", "why": "It broke. Twice. Badly.", "how_to_apply": "Check. Then check."}
    brain.remember("Staging is on port 8081", **hints)
    old = brain.remember("Staging is on port 8081", **hints)
    assert brain.correct(old.id, "Staging is on port 9090").warnings == ()


def test_a_passage_is_replaced_and_every_other_byte_stays(brain, brain_dir):
    text = f"---\nname: staging\ndescription: Staging is on port 8081\n---\n{LONG}\n".replace("\n", "\r\n")
    path = write(brain_dir / "staging.md", text)
    brain.repair_indexes()
    brain.correct("staging", "9090", passage="8081")
    now = re.sub(r"modified: .*\n", "", path.read_bytes().decode()).replace('"', "")
    assert now == text.replace("port 8081", "port 9090")
    assert "port 9090" in (brain_dir / "INDEX.md").read_text()
    brain.correct("staging", "Backups are off.", passage="Backups run at two, and take an hour.")
    assert [hit.status for hit in brain.recall("take an hour", inactive=True)] == ["corrected"]
    for words, why in (("808", "does not say"), ("at 8081", "does not say"), (".", "3 times")):
        with pytest.raises(BadInput, match=why):
            brain.correct("staging", "other", passage=words)


def test_a_passage_of_a_record_and_of_a_rule(brain, repo):
    brain.configure("format", "jsonl")
    record = brain.remember("The proxy is on 8081. It logs to disk. It restarts daily.", kind="env-fact", scope="all")
    assert brain.find(brain.correct(record.id, "9090", passage="8081").id).description.startswith(
        "The proxy is on 9090"
    )
    path = write(repo / "CLAUDE.md", "- To release:\n  - tag it\n  - tell Ann\n")
    rule = brain.memories(form="rule")[0]
    with pytest.raises(SaysMore):
        brain.correct(rule.id, "tell Bob")
    brain.correct(rule.id, "tell Bob", passage="tell Ann")
    assert path.read_text() == "- To release:\n  - tag it\n  - tell Bob\n"


def test_a_terminal_asks_which_passage_and_yes_does_not_choose(repo, brain_dir, terminal):
    path = note(brain_dir, "staging", "About staging", LONG)
    assert "--whole" in run("correct", "staging", "It is on 9090.", "--yes", code=1).stderr
    assert "more than one thing" in terminal("correct", "staging", "It is on 9090.", answers="1\ny\n").output
    assert "It is on 9090.\n\n- Backups" in path.read_text()


@pytest.mark.parametrize(
    ("fields", "scope", "reach"),
    [({}, "repo", "every repo"), ({"shared": "acme"}, "all", "team acme"), ({"visibility": "public"}, "all", "public")],
)
def test_a_merge_that_widens_needs_the_users_choice(brain, brain_dir, home, fields, scope, reach):
    kept = note(brain_dir, "db", "The database is on 5433", **fields)
    other = brain.remember("The ops team breaks the queue weekly", kind="gotcha", scope=scope).id
    before = snapshot(home)
    with pytest.raises(Widens, match=reach):
        brain.merge("db", other)
    (id,) = Brain(author="agent").merge("db", other).proposals
    assert Brain(author="agent").merge("db", other, widen=True).proposals == (id,)
    assert snapshot(home) == before and reach in brain.inbox()[0].evidence
    brain.accept(id)
    assert "breaks the queue" in kept.read_text()


def test_a_terminal_asks_before_widening_and_yes_does_not(brain, brain_dir, terminal):
    kept = note(brain_dir, "db", "The database is on 5433", shared="acme")
    note(brain_dir, "health", "I am slow before noon")
    assert "--widen" in run("merge", "db", "health", "--yes", code=1).stderr
    assert "team acme" in terminal("merge", "db", "health", answers="n\n").output
    assert "noon" not in kept.read_text()
    terminal("merge", "db", "health", answers="y\n")
    assert "noon" in kept.read_text()


@pytest.mark.parametrize("field", [{"shared": "acme"}, {"visibility": "public"}])
@pytest.mark.parametrize("form", ["note", "record"])
def test_a_correction_is_neither_public_nor_shared_unasked(brain, brain_dir, field, form):
    if form == "note":
        note(brain_dir, "db", "The database is on 5433", "The database is on 5433", **field)
    else:
        row = {"id": "mem_1", "topic": "db", "category": "facts", "content": "The database is on 5433", **field}
        write(brain_dir / "mem.jsonl", json.dumps(row) + "\n")
    with pytest.raises(Widens):
        brain.correct("db", "6000", passage="5433")
    done = brain.correct("db", "The database is on 6000")
    assert field.keys().isdisjoint(brain.find(done.id).fields) and "its correction is not" in done.warnings[0]


@pytest.mark.parametrize("change", ["merge", "correct", "archive"])
@pytest.mark.parametrize("name", ["ask-ann", "pay"])
def test_private_text_is_neither_dropped_nor_exposed(brain, brain_dir, repo, home, change, name):
    write(repo / "CLAUDE.md", "- Ask Ann <private>leaving</private>\n")
    note(brain_dir, "pay", "Pay day", "Pay day <private>overdrawn</private>")
    write(brain_dir / "INDEX.md", "- [Pay](pay.md) - pay day <private>indebted</private>\n")
    kept = note(brain_dir, "team", "The team", shared="acme")
    if change == "merge":
        brain.merge("team", name, widen=True)
    else:
        getattr(brain, change)(name, "Something else")
    stored = b"".join(snapshot(home).values()).decode()
    for word in ("leaving", "overdrawn", "indebted"):
        assert stored.count(word) == stored.count(f"<private>{word}</private>") == 1
        assert word not in kept.read_text() + repr(brain.memories(inactive=True))


def test_private_text_comes_back_with_its_rule(brain, repo):
    path = write(repo / "CLAUDE.md", text := "- Ask Ann <private>leaving</private>\n- Use tabs\n")
    brain.upkeep.restore(brain.archive("ask-ann").id)
    assert path.read_text() == text


def test_nothing_is_merged_into_an_open_private_span(brain, brain_dir):
    note(brain_dir, "a", "First", "Seen <private>and hidden to the end"), note(brain_dir, "b", "Second")
    with pytest.raises(BadInput, match="ends inside a <private>"):
        brain.merge("a", "b")


def test_a_copy_of_a_rule_keeps_its_heading(brain, brain_dir, repo):
    write(repo / "CLAUDE.md", "## Never do\n\n- Push to main\n")
    kept = note(brain_dir, "git", "Git habits")
    brain.merge("git", "push-to-main", widen=True)
    assert "[Never do] Push to main" in kept.read_text()
    assert brain.memories(status="merged")[0].description == "[Never do] Push to main"


@pytest.mark.parametrize("kind", ["rule", "gotcha"])
def test_restoring_names_the_latest_correction_and_offers_to_retire_it(brain, terminal, kind):
    old = brain.remember("Install with npm", kind=kind, scope="repo")
    latest = brain.correct(brain.correct(old.id, "Install with yarn").id, "Install with pnpm")
    trial = brain.upkeep.restore(old.name, dry_run=True)
    assert trial.rival == latest.id and "Install with pnpm" in trial.warnings[0]
    terminal("restore", old.name, answers="y\n")
    assert ["with npm" in hit.description for hit in brain.recall("install")] == [True]


def test_restoring_finds_the_correction_of_a_copy_that_does_not_name_it(brain):
    new = brain.correct("format-with-ruff", "Format with black.")
    copy = Path(brain.memories(status="corrected")[0].path)
    copy.write_text(re.sub(r" *replaced_by: .*\n", "", copy.read_text()))
    assert brain.upkeep.restore(str(copy)).rival == new.id


def test_a_repeat_adds_no_quotation_to_a_public_note(brain):
    hints = {"kind": "env-fact", "scope": "all"}
    path = Path(brain.remember("The database is on 5433", public=True, **hints).path)
    done = brain.remember("The database is on 5433", evidence="ops broke it again", **hints)
    assert done.action == "updated" and "is public" in done.warnings[0]
    assert "ops broke" not in path.read_text()


def test_a_relative_date_in_a_passage_is_anchored(brain, brain_dir):
    path = note(brain_dir, "staging", "About staging", LONG)
    brain.correct("staging", "Staging moves tomorrow.", passage="Staging is on port 8081.", date="2026-01-05")
    assert "(said 2026-01-05)" in path.read_text()
