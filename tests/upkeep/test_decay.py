import os
import re
import time
from pathlib import Path

import pytest

from days_of_use import used_until
from helpers import git, hook_output, make_repo, note, run, snapshot, write
from plainbrain.brain import Brain
from plainbrain.core import limits
from plainbrain.core.context import Context
from plainbrain.core.events import Event
from plainbrain.core.state.elapsed import Elapsed
from plainbrain.injection.respond import Responder
from plainbrain.upkeep.ageing import abridged

DETAIL = " ".join(f"Step {n} splits the payload further." for n in range(20))


class Clock:
    def __init__(self):
        self.start, self.day = time.time(), 0

    def __call__(self):
        return self.start + self.day * 86_400


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def brain(repo, clock):
    brain = Brain(clock=clock)
    brain.upkeep.tidy()
    return brain


def tiers(brain):
    return {fading.name: fading.tier for fading in brain.upkeep.tiers()}


def work_until(brain, clock, day):
    """Sessions every two weeks. The last day's tidy is left to the test."""
    while clock.day + 14 < day:
        clock.day += 14
        brain.upkeep.tidy()
    clock.day = day
    used_until(clock())


def save(brain, name, text, mark="false", **hints):
    """A note of ours, whose `asked` field is `mark`. With None it has no such field."""
    done = brain.remember(text, **{"kind": "gotcha", "scope": "repo", "name": name, "why": DETAIL, **hints})
    path = Path(done.path)
    if path.suffix == ".md":
        text = re.sub(r"  asked: .*\n", "", path.read_text())
        path.write_text(text.replace("metadata:\n", f"metadata:\n  asked: {mark}\n") if mark else text)
    return done


def test_half_a_year(brain, clock, home, repo):
    used = save(brain, "webhook", "Webhook payloads over 6 MB time out unless they are chunked")
    unused = save(brain, "fax", "The fax gateway drops the last page of landscape documents")
    for n in range(25):
        save(brain, f"quirk-{n}", f"Printer model P{n}x jams when tray {n} holds glossy paper of batch b{n}")
    seen = []
    for clock.day in range(181):
        Elapsed(brain.context).save()
        if clock.day in (20, 45):
            brain.remember("Use pnpm, never npm", kind="correction", scope="repo", evidence=f"said on {clock.day}")
        if clock.day % 7 == 0:
            brain.show("webhook")
            start = Event(kind="start", host="claude", session=f"s{clock.day}", cwd=str(repo), source="startup")
            briefing = Responder(Context(clock=clock), start).respond().context
            assert 0 < limits.count_tokens(briefing) <= limits.BRIEFING_TOKENS
        if clock.day % 10 == 0:
            with Brain(clock=clock, author="hook") as worker:
                worker.upkeep.tidy(if_due=True)
            assert git(repo, "status", "--porcelain") == ""
            seen.append(tiers(brain).get("fax", "gone"))
            assert tiers(brain)["webhook"] == "full"
    for proposal in brain.inbox():
        brain.accept(proposal.id)
    assert any("pnpm" in rule.body for rule in brain.memories(form="rule"))
    assert list(dict.fromkeys(seen)) == ["full", "summary", "line", "gone"]
    assert not brain.recall("fax gateway")
    (hit,) = brain.recall("fax gateway", inactive=True)
    assert hit.status == "archived" and DETAIL in hit.body
    everything = b"".join(snapshot(home).values()).decode()
    assert all(done.text.split("---\n")[-1].strip() in everything for done in (used, unused))
    assert all(f"glossy paper of batch b{n}\n" in everything for n in range(25))
    brain.upkeep.restore("fax")
    assert tiers(brain)["fax"] == "full"


@pytest.mark.parametrize(
    ("setting", "summary", "line"), [("conservative", 14, 60), ("moderate", 7, 30), ("aggressive", 3, 14)]
)
def test_thresholds_count_from_the_install(brain, clock, brain_dir, setting, summary, line):
    brain.configure("decay", setting)
    note(brain_dir, "old", "From long ago", modified="2020-01-01")
    found = []
    for clock.day in (summary - 1, summary, line - 1, line):
        found.append(tiers(brain)["old"])
    assert found == ["full", "summary", "summary", "line"]


def test_use_slows_decay_and_some_memories_never_fade(brain, clock, brain_dir):
    for name, fields in {
        "often": {},
        "vital": {"priority": "critical"},
        "me": {"type": "user"},
        "identity": {},
    }.items():
        note(brain_dir, name, f"About {name}", **fields)
    for _ in range(5):
        brain.show("often")
    clock.day = 65
    assert set(tiers(brain).values()) == {"full"}
    brain.configure("salience", False)
    assert [name for name, tier in tiers(brain).items() if tier != "full"] == ["often"]
    brain.configure("decay", "off")
    assert set(tiers(brain).values()) == {"full"}


def test_a_faded_memory_is_shorter_for_the_model_and_ranks_lower(brain, clock, brain_dir):
    for name in ("one", "two"):
        note(brain_dir, name, "Webhook timeout fix", DETAIL)
    sizes = []
    for clock.day in (0, 20, 70):
        hits = brain.recall("webhook timeout")
        assert hits[0].body == DETAIL
        sizes.append(len(abridged(brain.context, hits)[0].body))
    assert sizes[0] > sizes[1] > sizes[2] == 0
    brain.show(last := hits[1].name)
    first, second = brain.recall("webhook timeout")
    assert first.name == last and second.signals["decay"] < 0


def test_others_notes_wait_for_one_decision_and_come_back_with_their_line(brain, clock, brain_dir, home):
    for name in "abc":
        note(brain_dir, name, f"Fact {name}")
    index = write(brain_dir / "INDEX.md", "# Mine\n\n## Odd\n\n- [B](b.md) — two\n- [A](a.md) — my own words\n")
    before = snapshot(home)
    work_until(brain, clock, 200)
    brain.upkeep.tidy()
    assert snapshot(home) == before
    (proposal,) = brain.inbox()
    brain.show("b")
    brain.accept(proposal.id)
    assert [memory.name for memory in brain.memories(form="note")] == ["b"] and "a.md" not in index.read_text()
    run("restore", "a")
    assert index.read_bytes() == before[index]
    assert brain.upkeep.restore("a").action == "unchanged"


def test_kept_notes_are_not_asked_about_again(brain, clock, brain_dir):
    note(brain_dir, "a", "Fact a")
    work_until(brain, clock, 200)
    brain.reject(*brain.upkeep.tidy().proposals)
    note(brain_dir, "b", "Fact b")
    clock.day = 210
    assert not brain.upkeep.tidy().proposals
    work_until(brain, clock, 240)
    brain.upkeep.tidy()
    assert [proposal.args["ids"] for proposal in brain.inbox()] == [["brain/b.md"]]


def test_tidy_is_due_once_a_day_and_a_dry_run_writes_nothing(brain, clock, home):
    save(brain, "fax", "The fax gateway drops the last page")
    assert not brain.upkeep.tidy(if_due=True).ran
    work_until(brain, clock, 182)
    before = snapshot(home)
    assert brain.upkeep.tidy(if_due=True, dry_run=True).archived and snapshot(home) == before
    assert brain.upkeep.tidy(if_due=True).archived
    brain.undo()
    assert snapshot(home) == before


def test_months_away_archive_nothing_and_the_count_then_goes_on(brain, clock, brain_dir):
    save(brain, "fax", "The fax gateway drops the last page")
    note(brain_dir, "theirs", "Written by hand")
    work_until(brain, clock, 100)
    for clock.day in (100, 400, 401):
        done = brain.upkeep.tidy()
        assert not done.archived and not done.proposals and not done.tiers["archive"]
    work_until(brain, clock, 460)
    assert not brain.upkeep.tidy().archived
    work_until(brain, clock, 470)
    assert brain.upkeep.tidy().archived


def test_work_in_another_repo_ages_global_notes_but_not_this_repos(brain, clock, home):
    save(brain, "fax", "The fax gateway drops the last page")
    save(brain, "dns", "The office resolver caches failures for an hour", scope="all")
    work_until(Brain(cwd=make_repo(home / "blog"), clock=clock), clock, 200)
    brain.upkeep.tidy()
    assert [memory.name for memory in brain.memories(status="archived")] == ["dns"]


@pytest.mark.parametrize(("mark", "priority"), [("true", "normal"), (None, "normal"), ("false", "high")])
def test_a_note_that_may_matter_to_the_user_waits_for_approval(brain, clock, home, mark, priority):
    save(brain, "fax", "The fax gateway drops the last page", mark, priority=priority)
    before = snapshot(home)
    work_until(brain, clock, 200)
    assert not brain.upkeep.tidy().archived
    assert snapshot(home) == before
    assert brain.suggest("why does the fax gateway drop the last page")
    (proposal,) = brain.inbox()
    brain.accept(proposal.id)
    assert not brain.recall("fax gateway")


def test_of_an_agents_notes_only_the_one_that_nobody_asked_for_is_archived(brain, clock):
    agent, hints = Brain(clock=clock, author="agent"), {"kind": "gotcha", "scope": "repo"}
    unasked = agent.remember("The fax gateway drops the last page", **hints)
    agent.remember("Retrying the payments webhook charges twice", asked=True, **hints)
    work_until(brain, clock, 182)
    assert brain.upkeep.tidy().archived == (unasked.id,)


def test_the_user_is_told_once_of_what_was_archived_unasked(brain, clock):
    save(brain, "fax", "The fax gateway drops the last page")
    work_until(brain, clock, 182)
    (done,) = Brain(clock=clock, author="hook").upkeep.tidy().changes
    told = hook_output("SessionStart", source="startup")["systemMessage"]
    assert "archived 1 unused note in shop" in told and f"brain undo {done.change}" in told
    assert "systemMessage" not in hook_output("SessionStart", "s2", source="startup")


def test_a_note_saved_under_a_slow_clock_is_not_old(brain, clock):
    work_until(brain, clock, 200)
    clock.day = -3_000
    path = save(brain, "fax", "The fax gateway drops the last page").path
    os.utime(path, (clock(), clock()))
    clock.day = 201
    assert not brain.upkeep.tidy().archived


def test_uses_still_count_after_a_change_of_origin(repo, clock, home):
    (home / ".claude").mkdir()
    git(repo, "remote", "add", "origin", "https://example.test/acme/shop.git")
    brain = Brain(clock=clock)
    save(brain, "fax", "The fax gateway drops the last page")
    brain.show("fax")
    git(repo, "remote", "set-url", "origin", "https://example.test/newco/shop.git")
    brain = Brain(clock=clock)
    brain.upkeep.tidy()
    assert [fading.uses for fading in brain.upkeep.tiers() if fading.name == "fax"] == [1]


def test_a_teammates_notes_are_left_to_them(brain, clock):
    team = f"{brain.context.state}/team/global"
    note(team, "theirs", "Staging is rebuilt nightly", "See [[their-private-note]]")
    write(f"{team}/bare.md", "No front matter")
    before = sorted(os.listdir(team)), Path(team, "bare.md").read_text()
    work_until(brain, clock, 200)
    assert tiers(brain)["theirs"] == "full"
    assert not brain.inbox() and not brain.lint().problems
    assert (
        brain.upkeep.fix().action == "unchanged"
        and (sorted(os.listdir(team)), Path(team, "bare.md").read_text()) == before
    )


def test_a_forgotten_rule_returns_to_its_file(brain, repo):
    (rule,) = brain.memories(form="rule")
    before = (repo / "CLAUDE.md").read_text()
    brain.forget(rule.id, "by mistake")
    assert Brain(author="agent").upkeep.restore(rule.name).action == "proposed"
    brain.upkeep.restore(rule.name)
    assert (repo / "CLAUDE.md").read_text().split() == before.split()
    assert [memory.form for memory in brain.memories(inactive=True)] == ["rule"]


def test_a_record_and_a_ticked_box_are_restored(brain, brain_dir):
    brain.configure("format", "jsonl")
    save(brain, "fax", "The fax gateway drops the last page")
    brain.forget("fax", "gone")
    todo = write(brain_dir / "TODO.md", "- [x] Paint shed\n")
    for name in ("fax", "paint-shed"):
        brain.upkeep.restore(name)
    assert brain.recall("fax gateway") and todo.read_text() == "- [ ] Paint shed\n"
