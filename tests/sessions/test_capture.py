"""From a prompt to a memory: the hooks and the worker, which runs in this process."""

import json
import os
import time
from pathlib import Path

import pytest

from helpers import git, hook, hook_output, note, run, write
from plainbrain import background, faults, limits
from plainbrain.brain import Brain
from plainbrain.sessions import cue_store, observations, spool, traces
from plainbrain.sessions.cue_inbox import offer
from plainbrain.sessions.cue_match import says
from plainbrain.sessions.host_context import HostContext

SURE = "From now on, always use pnpm for installs in this repo."
UNSURE = "We should always keep it that way for the billing module."


@pytest.fixture(autouse=True)
def work(repo, brain_dir, monkeypatch):
    monkeypatch.setattr(spool, "wake", lambda places: None)
    yield lambda: background.work(str(brain_dir))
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
    say("We decided to use Postgres instead of SQLite for the orders table.")
    say("For now let's skip the rate-limit headers; we can do that in v2.")
    hook("Stop")
    hook("SessionEnd")
    work()
    (memory,) = holding(brain, SURE)
    folder = os.path.dirname(memory.path).replace(str(home), "~")
    assert f"saved in {folder}:" in answer["hookSpecificOutput"]["additionalContext"]
    assert answer["systemMessage"].startswith(f'Memory updates: "{SURE}" in {folder}')
    assert holding(brain, "Postgres") and holding(brain, "rate-limit")
    assert git(repo, "status", "--porcelain") == ""


def test_deferral_becomes_a_backlog_entry_of_the_open_session(repo, work):
    write(repo / ".pi/project/backlog.md", "# Backlog\n\n## BL-013 — Earlier\n\n**Status:** open\n")
    Brain(session="s1").sessions.start("Add /users endpoint with pagination")
    told = say("For now let's skip the rate-limit headers; we can do that in v2.")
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
    say("Across all my repos, always sign commits with GPG.")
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
    write(repo / "CLAUDE.md", text := f"# Shop\n\n- {SURE}\n")
    say(SURE)
    work()
    assert len(holding(brain, "pnpm")) == 1
    assert (repo / "CLAUDE.md").read_text() == text
    assert brain.inbox() == []


@pytest.mark.parametrize("committed", [False, True])
def test_killed_worker_loses_no_cue_and_saves_none_twice(brain, work, committed):
    say(SURE)
    (cue,) = cue_store.read(brain.places)
    if committed:
        work()
        cue_store.hold(brain.places, cue)
    for job in Path(spool.folder(brain.places)).glob("*.json"):
        job.unlink()
    hook("SessionStart", "s2", source="startup")
    work()
    (memory,) = holding(brain, "pnpm")
    assert "stated again" not in memory.body


def test_cue_is_saved_once_and_claimed_in_a_brain_of_json_lines(brain, work):
    brain.configure("format", "jsonl")
    say(SURE)
    work()
    brain.remember("Install packages with pnpm, never npm.", kind="rule", scope="repo", destination="project")
    assert brain.sessions.cues() == []
    assert ["never npm" in memory.body for memory in holding(brain, "pnpm")] == [True]


def test_undone_cue_is_not_saved_again(brain, work):
    say(SURE)
    work()
    brain.undo()
    hook("Stop")
    work()
    assert holding(brain, "pnpm") == []


def test_unsure_cue_waits_and_is_swept_once_without_a_model_turn(brain, work):
    told = say(UNSURE)
    assert "call remember" in told["hookSpecificOutput"]["additionalContext"]
    assert "systemMessage" not in told
    swept = hook_output("Stop")
    assert list(swept) == ["systemMessage"]
    assert "billing module" in swept["systemMessage"]
    assert hook_output("Stop") == {}
    work()
    assert holding(brain, "billing") == []
    assert Brain(clock=lambda: time.time() + 8 * 86400).sessions.cues() == []
    (cue,) = json.loads(run("inbox", "list", "--cues", "--json").stdout)
    run("inbox", "accept", cue["id"])
    assert holding(brain, UNSURE)
    assert brain.sessions.cues() == []


def test_agents_note_claims_an_unsure_cue(brain):
    say(UNSURE)
    brain.remember("The billing module stays that way: amounts in whole cents.", kind="repo-fact", scope="repo")
    assert hook_output("Stop") == {}
    assert brain.sessions.cues() == []


@pytest.mark.parametrize("worker_first", [False, True])
def test_hosts_own_note_replaces_our_copy(home, repo, work, worker_first):
    write(home / ".claude/settings.json", "{}")
    brain = Brain()
    say(SURE)
    if worker_first:
        work()
    folder = Path(brain.places.host_memory)
    theirs = note(folder, "package-manager", "Install with pnpm here", "The user wants pnpm for every install.")
    hook("Stop")
    work()
    assert [memory.path for memory in holding(brain, "pnpm")] == [str(theirs)]
    assert "From now on" not in (folder / "MEMORY.md").read_text()
    assert any(SURE in memory.body for memory in brain.memories(inactive=True))


def test_agents_better_entry_supersedes_ours_in_the_ledger(repo, brain, work):
    write(repo / ".pi/project/conventions.md", "# Conventions\n")
    say(SURE)
    work()
    agent = Brain(author="agent", session="s1")
    agent.sessions.wrote([agent.remember("Install packages with pnpm, never npm.", kind="rule", scope="repo")])
    assert [memory.key for memory in holding(brain, "pnpm")] == ["C-002"]


def test_sibling_cues_do_not_replace_each_other(brain, work):
    say("From now on, always run the unit tests before every commit.")
    say("From now on, always run the unit tests and the linter before every commit.")
    work()
    assert len(holding(brain, "before every commit")) == 2


@pytest.mark.parametrize(
    ("said", "description", "body", "same"),
    [
        ("Always use pnpm, not npm.", "Use pnpm rather than npm", "The lock file is pnpm's.", True),
        ("Never mock the database in tests.", "Tests must hit a real database", "No mocks: they hid a bug.", True),
        ("We decided on Postgres over SQLite for orders.", "Orders live in Postgres", "Chosen over SQLite.", True),
        ("Let's skip the rate-limit headers for v2.", "Rate-limit headers deferred", "Planned for v2.", True),
        ("Always use pnpm, never npm.", "Package manager convention", "Use pnpm, not npm.", True),
        ("We'll use Redis for the job queue.", "The job queue retries three times", "", False),
        ("Always use pnpm for installs.", "Installs are slow on CI without the pnpm store cache", "", False),
        ("Always run the tests before a commit.", "Run the linter before a commit", "", False),
        ("Never commit directly to main.", "CI runs on each commit to main", "", False),
        ("Remember that staging is on port 8081.", "Staging is on port 9000", "", False),
        ("Always use pnpm for installs.", "Docker builds are slow on ARM laptops", "pnpm install takes ages.", False),
    ],
)
def test_rewording_is_told_from_another_fact(said, description, body, same):
    assert says(said, description, body) == same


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
    assert cue_store.read(brain.places) == observations.read(brain.places) == []
    brain.configure("capture", "everything")
    say("Fix the cart.")
    hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "npm ci"}, error="error: peer conflict found")
    for command in ("ls", "npm ci --legacy-peer-deps"):
        hook("PostToolUse", tool_name="Bash", tool_input={"command": command})
    assert [each.text for each in observations.read(brain.places)] == [
        "Fix the cart.",
        "`npm ci` failed (error: peer conflict found); `npm ci --legacy-peer-deps` worked.",
    ]


def test_erasing_reaches_cues_observations_notes_and_context(brain, home):
    brain.configure("capture", "everything")
    say(UNSURE)
    sessions = Brain(session="s1").sessions
    for closing in (True, False):
        sessions.start("Split the billing module")
        sessions.note("The billing module is odd")
        sessions.note("This one stays")
        if closing:
            sessions.close("paused")
    traces.erase(brain.places, lambda text: "billing module" in text)
    assert files_holding(home, "billing module") == []
    assert sessions.status()[0].notes == sessions.context().handovers[0].notes == ["This one stays"]


def test_cues_rows_and_memories_share_the_prompts_budget(repo, brain_dir):
    index = "# Index\n\n## Read for X\n\n| Task | Read |\n|---|---|\n| Database migrations | [d](decisions.md) |\n"
    write(repo / ".pi/project/index.md", index)
    write(repo / ".pi/project/decisions.md", "# Decisions\n")
    note(brain_dir, "locks", "Database migrations lock the orders table", "Run them at night. " * 200)
    prompt = f"Why do database migrations lock the orders table?\n{SURE}\n{UNSURE}"
    given = hook("UserPromptSubmit", prompt=prompt)
    for part in ("saved in", "Database migrations: .pi/project/decisions.md", "- locks"):
        assert part in given
    assert limits.count_tokens(given) <= limits.PROMPT_TOKENS
    assert "decisions.md" not in hook("UserPromptSubmit", prompt="More database migrations, please.")
    hook("SessionStart", source="compact")
    assert "decisions.md" in hook("UserPromptSubmit", prompt="More database migrations, please.")


def test_past_conversations_offer_their_best_twenty_once(repo, brain, home):
    lines = [{"type": "session", "version": 3, "id": "p1", "cwd": str(repo)}]
    for n, text in enumerate([UNSURE, *(f"From now on, always pin libfoo{n} in the lock file." for n in range(24))]):
        message = {"role": "user", "content": text}
        lines.append({"type": "message", "id": str(n), "timestamp": f"2026-01-02T10:{n:02}:00Z", "message": message})
    path = write(home / ".pi/agent/sessions/--shop--/one.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines))
    os.chdir(home)
    assert len(json.loads(run("ingest", "--json").stdout)["offered"]) == 20
    first, second, *rest = brain.inbox()
    assert not any("billing" in proposal.summary for proposal in rest)
    assert brain.accept(first.id).destination == "project"
    brain.reject(second.id)
    assert offer(brain.places, [path]) == []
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
    say(said)
    work()
    entry = brain.show("BL-001")
    assert entry.description.startswith(title) and entry.fields["summary"] == said
    assert (entry.fields.get("deferred because", ""), entry.fields.get("revisit when", "")) == (because, when)


def test_deferral_to_a_version_is_ripe_once_that_is_tagged(ledger, repo, brain, work):
    say("For now let's skip the rate-limit headers; we can do that in v2.")
    work()
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Release")
    git(repo, "tag", "v2.0.0")
    assert [item.id for item in brain.project.onboard().ripe] == ["BL-001"]


@pytest.mark.parametrize(("id", "status"), [("Q-001", "resolved (see DEC-001)"), ("Q-009", "open")])
def test_decision_that_names_a_question_resolves_it(ledger, brain, work, id, status):
    brain.project.add("question", "Which kind of login?")
    say(f"let's go with JWT over cookie sessions. that settles {id}")
    work()
    assert brain.show("DEC-001").active and brain.show("Q-001").fields["status"] == status


@pytest.mark.parametrize(
    ("kind", "old", "said", "command"),
    [
        (
            "convention",
            "Always use pnpm, never npm",
            "from now on use yarn instead of pnpm",
            "C-003 superseded --by C-004",
        ),
        ("convention", "Use yarn instead of pnpm", "from now on always use pnpm", "C-003 superseded --by C-004"),
        (
            "question",
            "JWT or cookie sessions?",
            "let's go with JWT over cookie sessions",
            "Q-001 resolved --by DEC-001",
        ),
        ("convention", "Always commit the lock file", "from now on, never commit generated files", ""),
        ("convention", "Never use npm", "from now on always use pnpm, never npm", ""),
    ],
)
def test_user_is_told_once_what_a_new_entry_leaves_at_odds(ledger, brain, work, kind, old, said, command):
    name = brain.project.add(kind, old).name
    assert "supersedes or resolves" in say(said)["hookSpecificOutput"]["additionalContext"]
    work()
    told = hook_output("Stop")["systemMessage"]
    assert hook_output("Stop") == {} and brain.show(name).active
    assert told.partition("`brain project set-status ")[2].rstrip("`") == command
    if command:
        assert say(told.splitlines()[-1]).get("systemMessage") is None
        run("project", "set-status", *command.split())
        assert not brain.show(name).active


def test_agent_that_links_the_cue_leaves_one_rule_in_force(ledger, brain, work):
    brain.project.add("convention", "Always use pnpm, never npm")
    say(said := "from now on use yarn instead of pnpm")
    work()
    agent = Brain(author="agent", session="s1")
    agent.sessions.wrote([agent.remember(said, kind="rule", scope="repo", supersedes="C-003")])
    assert [memory.key for memory in holding(brain, "pnpm")] == ["C-005"]
    assert "set-status" not in hook_output("Stop")["systemMessage"]


@pytest.mark.parametrize(("worker_first", "body"), [(False, SURE), (True, "The user wants pnpm for every install.")])
def test_hosts_note_that_repeats_a_ledger_entry_is_not_given_twice_and_can_be_withdrawn(
    ledger, home, work, worker_first, body
):
    write(home / ".claude/settings.json", "{}")
    brain = Brain()
    say(SURE)
    if worker_first:
        work()
    theirs = note(Path(brain.places.host_memory), "package-manager", "Install with pnpm here", body)
    hook("Stop")
    work()
    both = holding(brain, "pnpm")

    def redundant(host):
        return [memory.key or memory.name for memory in both if HostContext(brain.library, host).is_redundant(memory)]

    write(theirs.with_name("MEMORY.md"), "- [Another](old-package-manager.md) - Not this note\n")
    assert (len(both), redundant("claude")) == (2, ["package-manager"])
    write(theirs.with_name("MEMORY.md"), "- [Package manager](package-manager.md) - Install with pnpm here\n")
    assert (redundant("claude"), redundant("pi")) == (["C-003"], ["package-manager"])
    given = hook("SessionStart", "s2", source="startup") + hook("UserPromptSubmit", "s2", prompt="pnpm installs fail")
    assert "C-003 (" not in given and "C-002 (" in given
    (proposal,) = brain.inbox()
    brain.accept(proposal.id)
    assert [memory.key for memory in holding(brain, "pnpm")] == ["C-003"]
    assert "C-003 (" in hook("SessionStart", "s3", source="startup")
