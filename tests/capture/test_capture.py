"""From a prompt to a memory: the hooks and the worker, which runs in this process."""

import json
import os
import time
from pathlib import Path

import pytest

from days_of_use import used_until
from helpers import git, hook, hook_output, note, run, write
from plainbrain import worker
from plainbrain.brain import Brain
from plainbrain.capture import cue_store, observations
from plainbrain.capture.cue_inbox import offer
from plainbrain.core import limits, state
from plainbrain.core.state import faults, jobs

FACT = "always use pnpm for installs in this repo."
SURE = f"Remember: {FACT}"
DEFERRAL = "Remember: for now let's skip the rate-limit headers; we can do that in v2."
UNSURE = "We should always keep it that way for the billing module."


@pytest.fixture(autouse=True)
def work(repo, brain_dir, monkeypatch):
    monkeypatch.setattr(jobs, "wake", lambda context: None)
    yield lambda: worker.work(str(brain_dir))
    assert faults.since(0) == []


def say(prompt, session="s1"):
    return hook_output("UserPromptSubmit", session, prompt=prompt)


def holding(brain, words):
    return [memory for memory in brain.memories() if words in memory.body and memory.form != "log"]


def files_holding(home, text):
    return [path for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_sure_cue_is_saved_where_the_agent_was_told_and_git_sees_nothing(repo, brain, home, work):
    write(repo / "CHANGELOG.md", "# Changelog\n")
    write(repo / "TODO.md", "# TODO\n")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add documents")
    hook("SessionStart", source="startup")
    answer = say(SURE)
    say("Remember that we decided to use Postgres instead of SQLite for the orders table.")
    say(DEFERRAL)
    hook("Stop")
    hook("SessionEnd")
    work()
    (memory,) = holding(brain, FACT)
    folder = os.path.dirname(memory.path).replace(str(home), "~")
    assert f"saved in {folder}:" in answer["hookSpecificOutput"]["additionalContext"]
    assert answer["systemMessage"].startswith(f'Memory updates: "{SURE}" in {folder}')
    assert holding(brain, "Postgres") and holding(brain, "rate-limit")
    assert git(repo, "status", "--porcelain") == ""


def test_deferral_becomes_a_backlog_entry_of_the_open_session(repo, work):
    write(repo / ".pi/project/backlog.md", "# Backlog\n\n## BL-013 — Earlier\n\n**Status:** open\n")
    Brain(session="s1").sessions.start("Add /users endpoint with pagination")
    told = say(DEFERRAL)
    assert ".pi/project/backlog.md" in told["hookSpecificOutput"]["additionalContext"]
    assert "systemMessage" not in told
    work()
    entry = (repo / ".pi/project/backlog.md").read_text().partition("## BL-014 — ")[2]
    assert "skip the rate-limit headers; we can do that in v2" in entry
    assert "**Source session:** S-001" in entry
    footer = hook_output("Stop")
    assert list(footer) == ["systemMessage"]
    assert footer["systemMessage"].startswith("Memory updates: BL-014 (")
    assert hook_output("Stop") == {}


def test_ledger_entry_is_announced_once_when_the_turn_ends_before_it_is_saved(repo, work):
    write(repo / ".pi/project/conventions.md", "# Conventions\n")
    say(SURE)
    assert hook_output("Stop")["systemMessage"].startswith(f'Memory updates: "{SURE}"')
    work()
    assert hook_output("Stop") == {}


@pytest.mark.parametrize("overlay", [False, True])
def test_cross_repo_wording_goes_to_the_overlay_or_the_brain(brain, home, brain_dir, work, overlay):
    if overlay:
        write(home / ".pi/global-memory/index.md", "# Global\n")
    say("Remember: across all my repos, always sign commits with GPG.")
    work()
    (memory,) = holding(brain, "sign commits")
    assert Path(memory.path).parent == (home / ".pi/global-memory" if overlay else brain_dir)


def test_memory_folder_inside_the_repo_is_not_written_by_a_hook(repo, brain, home, work):
    write(home / ".claude/settings.json", "{}")
    write(repo / ".claude/settings.json", json.dumps({"autoMemoryDirectory": str(repo / "notes")}))
    before = git(repo, "status", "--porcelain")
    say(SURE)
    work()
    assert holding(brain, "pnpm")
    assert git(repo, "status", "--porcelain") == before


def test_rule_that_the_repo_already_has_is_left_alone(repo, brain, work):
    write(repo / "CLAUDE.md", text := f"# Shop\n\n- {FACT}\n")
    say(SURE)
    work()
    assert len(holding(brain, "pnpm")) == 1
    assert (repo / "CLAUDE.md").read_text() == text
    assert brain.inbox() == []


@pytest.mark.parametrize("committed", [False, True])
def test_killed_worker_loses_no_cue_and_saves_none_twice(brain, work, committed):
    say(SURE)
    (cue,) = cue_store.read(brain.context)
    if committed:
        work()
        cue_store.hold(brain.context, cue)
    for job in Path(state.JOBS.path(brain.context)).glob("*.json"):
        job.unlink()
    hook("SessionStart", "s2", source="startup")
    work()
    (memory,) = holding(brain, "pnpm")
    assert "stated again" not in memory.body


def test_undone_cue_is_not_saved_again(brain, work):
    say(SURE)
    work()
    brain.undo()
    hook("Stop")
    work()
    assert holding(brain, "pnpm") == []


def test_unsure_cue_is_put_to_the_agent_and_waits_without_nagging_the_user(brain, work):
    told = say(UNSURE)
    assert "call remember" in told["hookSpecificOutput"]["additionalContext"]
    assert "systemMessage" not in told
    assert hook_output("Stop") == {}
    work()
    assert holding(brain, "billing") == []
    (cue,) = json.loads(run("inbox", "list", "--cues", "--json").stdout)
    run("inbox", "accept", cue["id"])
    assert holding(brain, UNSURE)
    assert brain.sessions.cues() == []


def test_cue_lapses_after_a_week_of_use_but_not_when_the_clock_jumps(brain):
    say(UNSURE)
    later = time.time() + 8 * 86400
    assert len(Brain(clock=lambda: later).sessions.cues()) == 1
    used_until(later)
    assert Brain(clock=lambda: later).sessions.cues() == []


def test_what_we_injected_or_told_is_not_captured_again(brain, work):
    told = say(SURE)
    work()
    brain.forget(holding(brain, "pnpm")[0].id, "a test")
    for text in (told["hookSpecificOutput"]["additionalContext"], f"Hook says: {told['systemMessage']}"):
        assert say(f"What is this?\n{text}", "s2") == {}


def test_secret_in_a_prompt_or_command_reaches_no_file(brain, home, work):
    brain.configure("capture", "everything")
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    told = say(f"Remember that the deploy token is {token} for staging. <private>My dog is ill.</private> {SURE}")
    assert "rotate" in told["systemMessage"]
    hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": f"gh auth {token}"}, error=f"error: {token}")
    hook("PostToolUse", tool_name="Bash", tool_input={"command": f"gh auth {token} --force"})
    Brain(session="s1").sessions.note(f"Tried {token}")
    hook("SessionEnd")
    work()
    assert holding(brain, "pnpm")
    assert files_holding(home, token[4:]) == files_holding(home, "dog is ill") == []


def test_modes(brain):
    brain.configure("capture", "manual")
    assert say(SURE) == {}
    brain.configure("capture", "smart")
    say("Fix the cart.")
    assert cue_store.read(brain.context) == observations.read(brain.context) == []
    brain.configure("capture", "everything")
    say("Fix the cart.")
    hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "npm ci"}, error="error: peer conflict found")
    for command in ("ls", "npm ci --legacy-peer-deps"):
        hook("PostToolUse", tool_name="Bash", tool_input={"command": command})
    assert [each.text for each in observations.read(brain.context)] == [
        "Fix the cart.",
        "`npm ci` failed (error: peer conflict found); `npm ci --legacy-peer-deps` worked.",
    ]


def test_cues_rows_and_memories_share_the_prompts_budget(repo, brain_dir):
    index = "# Index\n\n## Read for X\n\n| Task | Read |\n|---|---|\n| Database migrations | [d](decisions.md) |\n"
    write(repo / ".pi/project/index.md", index)
    write(repo / ".pi/project/decisions.md", "# Decisions\n")
    note(brain_dir, "locks", "Database migrations lock the orders table", "Run them at night. " * 200)
    prompt = f"Why do database migrations lock the orders table?\n{UNSURE}\n{SURE}"
    given = hook("UserPromptSubmit", prompt=prompt)
    for part in ("saved in", "Database migrations: .pi/project/decisions.md", "- locks"):
        assert part in given
    assert limits.count_tokens(given) <= limits.PROMPT_TOKENS
    assert "decisions.md" not in hook("UserPromptSubmit", prompt="More database migrations, please.")
    hook("SessionStart", source="compact")
    assert "decisions.md" in hook("UserPromptSubmit", prompt="More database migrations, please.")


def test_past_conversations_offer_their_best_twenty_once(repo, brain, home):
    lines = [{"type": "session", "version": 3, "id": "p1", "cwd": str(repo)}]
    for n, text in enumerate([UNSURE, *(f"Remember: always pin libfoo{n} in the lock file." for n in range(24))]):
        message = {"role": "user", "content": text}
        lines.append({"type": "message", "id": str(n), "timestamp": f"2026-01-02T10:{n:02}:00Z", "message": message})
    path = write(home / ".pi/agent/sessions/--shop--/one.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines))
    os.chdir(home)
    assert len(json.loads(run("ingest", "--json").stdout)["offered"]) == 20
    first, second, *rest = brain.inbox()
    assert not any("billing" in proposal.summary for proposal in rest)
    assert brain.accept(first.id).destination == "project"
    brain.reject(second.id)
    assert offer(brain.context, [path]) == []
    mentions = [hook_output("SessionStart", name, source="startup").get("systemMessage") for name in "ab"]
    assert mentions == ["18 changes to memory wait for you: `brain inbox`.", None]


@pytest.fixture
def ledger(repo, brain):
    brain.project.init()
    return repo / ".pi/project"


@pytest.mark.parametrize(
    ("said", "title", "because", "when"),
    [
        ("For now let's skip the rate-limit headers; we can do that in v2.", "Skip the rate-limit headers;", "", "v2"),
        (
            "Let's defer the CSV export until we have external customers, because nobody uses it yet",
            "Defer the CSV export",
            "nobody uses it yet",
            "we have external customers",
        ),
        ("Let's defer the migration to v2 of the billing API.", "Defer the migration", "", ""),
    ],
)
def test_deferral_keeps_its_reason_and_its_time(ledger, brain, work, said, title, because, when):
    say(f"Remember: {said}")
    work()
    entry = brain.show("BL-001")
    assert entry.description.startswith(title) and entry.fields["summary"] == said
    assert (entry.fields.get("deferred because", ""), entry.fields.get("revisit when", "")) == (because, when)


def test_deferral_to_a_version_is_ripe_once_that_is_tagged(ledger, repo, brain, work):
    say(DEFERRAL)
    work()
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Release")
    git(repo, "tag", "v2.0.0")
    assert [item.id for item in brain.project.onboard().ripe] == ["BL-001"]


@pytest.mark.parametrize(("id", "status"), [("Q-001", "resolved (see DEC-001)"), ("Q-009", "open")])
def test_decision_that_names_a_question_resolves_it(ledger, brain, work, id, status):
    brain.project.add("question", "Which kind of login?")
    say(f"Remember: let's go with JWT over cookie sessions. that settles {id}")
    work()
    assert brain.show("DEC-001").active and brain.show("Q-001").fields["status"] == status


@pytest.mark.parametrize(
    "said",
    [
        "From now on, always use pnpm in this repo.",
        "From now on just answer yes or no, I'm on a train",
        "Write the prompt for our shop's bot. Never name a supplier. Remember that it answers in Dutch.",
        "We decided to use Postgres over SQLite.",
        "Keep in mind that the file is large.",
    ],
)
def test_only_a_request_to_remember_is_saved_unasked(ledger, brain, work, said):
    before = brain.memories()
    assert "saved in" not in hook("UserPromptSubmit", prompt=said)
    assert hook_output("Stop") == {}
    work()
    assert brain.memories() == before


@pytest.mark.parametrize("format", ["markdown", "jsonl"])
def test_later_memories_that_share_its_words_leave_a_captured_rule_in_force(brain, work, format):
    brain.configure("format", format)
    say("Remember: always run the linter before you commit.")
    work()
    say("Remember: always run the linter and the tests before you commit.")
    brain.remember("Always run the type checker before you commit.", kind="rule", scope="repo")
    note(brain.context.project_dir(), "linting", "Run the linter before you commit", "The user wants that.")
    hook("Stop")
    work()
    assert len(holding(brain, "before you commit")) == 3
    assert brain.memories(inactive=True) == brain.memories()


def test_cue_leaves_the_list_once_a_memory_quotes_it(brain):
    say(UNSURE)
    brain.remember("The billing module stays small.", kind="repo-fact", scope="repo")
    assert len(brain.sessions.cues()) == 1
    brain.remember("Billing keeps amounts in whole cents.", kind="repo-fact", scope="repo", evidence=UNSURE)
    assert brain.sessions.cues() == []


def test_cue_that_names_its_saved_copy_is_not_saved_again(brain, work):
    say(SURE)
    (path,) = Path(state.CUES.path(brain.context)).glob("*/*.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "copy": "project:shop/pnpm.md", "older": []}))
    work()
    brain.expire()
    assert holding(brain, "pnpm") == [] and not path.exists()
