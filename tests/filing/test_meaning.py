"""What is saved, and what is shown, means what was said."""

import json
import random
from pathlib import Path

import pytest

from helpers import hook, make_repo, note, run, write
from plainbrain.brain import Brain
from plainbrain.core.state import jobs
from plainbrain.errors import BadInput
from plainbrain.hook import answer

GUIDE = """# Shop

## Never do

### Git

- Push straight to main

## Releases

Do none of this on a Friday:

- Tag a release

**Ask first**

- Drop a table
"""


def headings(brain):
    return {memory.body.partition(" (")[0]: memory.heading for memory in brain.memories(form="rule")}


def test_entries_carry_their_headings_and_lead_in(repo, brain):
    write(repo / "CLAUDE.md", GUIDE)
    found = headings(brain)
    assert found["Push straight to main"] == "Shop > Never do > Git"
    assert found["Tag a release"] == "Shop > Releases > Do none of this on a Friday"
    assert found["Drop a table"] == "Shop > Releases > Ask first"


def test_heading_is_shown_wherever_the_entry_is(repo, brain):
    write(repo / "CLAUDE.md", GUIDE)
    start = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo), "source": "startup"}
    assert "Never do > Git:\\n- Push straight to main" in answer("codex", json.dumps(start).encode())
    for command in (["list"], ["recall", "push", "main"], ["show", "push-straight-to-main"]):
        assert "Never do" in run(*command).stdout


def test_fact_in_an_index_file_is_briefed_and_recalled_with_its_heading(repo, brain_dir):
    write(brain_dir / "INDEX.md", "# Brain index\n\n## Myths\n\n- The zebra queue preserves order\n")
    assert "[Myths] The zebra queue" in hook("SessionStart", source="startup")
    assert "[Myths] The zebra queue" in hook("UserPromptSubmit", "s2", prompt="does the zebra queue preserve order")


def test_excerpt_of_a_long_note_keeps_its_heading_and_the_start_of_its_sentence(repo, brain_dir):
    run_up = "Under no circumstances, whatever the dashboard shows and whoever happens to be asking you for it today,"
    body = "Background. " * 150 + f"\n\n## Never do\n\n- Wait.\n- {run_up} restart the zookeeper quorum at once."
    note(brain_dir, "cluster", "Running the cluster", body)
    given = hook("UserPromptSubmit", prompt="restart the zookeeper quorum at once")
    assert "[Never do] - Under no circumstances" in given


@pytest.mark.parametrize(
    "text",
    [
        GUIDE,
        "# Never do\n\n- Publish drafts\n",
        "# Shop\n\n## Avoid in releases\n\n- Squash the git history of releases\n",
        "# Shop\n\n## Conventions\n\nNever:\n\n- Publish drafts\n",
        "# Shop\n\n## Conventions\n\n- Use tabs\n\n**Forbidden**\n\n- Publish drafts\n",
        "# Shop\n\n## Niemals\n\n### Git\n\n- Entwürfe veröffentlichen\n",
        "# Shop\n\n## Frontend\n\n### Conventions\n\n- Use tabs\n",
    ],
)
def test_new_rule_is_never_filed_under_a_heading_that_changes_its_meaning(repo, brain, text):
    write(repo / "CLAUDE.md", text)
    before, rule = headings(brain), "Sign the git history of releases"
    brain.remember(rule, kind="rule", scope="repo")
    after = headings(brain)
    assert after.pop(rule) in ("Shop > Releases", "Shop > Conventions", "Conventions")
    assert after == before


def test_index_line_is_not_added_under_a_forbidding_heading(brain, brain_dir):
    write(brain_dir / "INDEX.md", "# Notes\n\n## Never do\n\n- Publish drafts\n")
    brain.remember("Thumbnails need libvips", kind="gotcha", scope="all")
    assert "- Publish drafts\n\n## Reference\n\n- [Thumbnails" in (brain_dir / "INDEX.md").read_text()


def test_same_words_under_a_forbidding_heading_are_no_repeat(repo, brain):
    write(repo / "CLAUDE.md", GUIDE)
    assert brain.remember("Push straight to main", kind="rule", scope="repo").action == "created"
    brain.mem.save("Never do this: reuse a migration number")
    assert brain.remember("reuse a migration number", kind="gotcha", scope="all").action == "created"


@pytest.mark.parametrize("kind", ["decision", "idea", "question"])
@pytest.mark.parametrize("ledger", [False, True])
def test_every_store_anchors_a_relative_date(brain, kind, ledger):
    if ledger:
        brain.project.init()
    done = brain.remember("Move the queue next week", kind=kind, scope="repo", date="2026-03-02")
    assert brain.find(done.id).description == "Move the queue next week (said 2026-03-02)"


def test_relative_dates_stay_and_are_anchored(repo, brain):
    brain.remember("Always bill for the previous month, never this month", kind="rule", scope="repo")
    assert "never this month (" in (repo / "CLAUDE.md").read_text()
    long = "The warehouse moves tomorrow, " + "and every order must be packed by hand " * 6
    done = brain.remember(long, kind="repo-fact", scope="repo", date="2026-03-02")
    assert f"{long.strip()} (said 2026-03-02)" in done.text
    assert Path(done.path).with_name("MEMORY.md").read_text().count("... (said 2026-03-02)") == 1


def test_same_relative_words_on_another_day_are_another_fact(brain):
    actions = [
        brain.remember("The release is tomorrow", kind="repo-fact", scope="repo", date=day).action
        for day in ("2026-03-02", "2026-03-02", "2026-05-11")
    ]
    assert actions == ["created", "updated", "created"]


@pytest.mark.parametrize("kind", ["repo-fact", "rule", "live-state"])
@pytest.mark.parametrize(
    ("first", "second", "action"),
    [
        ("Pass -v to the tool", "Pass -V to the tool", "created"),
        ("Pass -v to the tool", "Pass --v to the tool", "created"),
        ("Copy the dump to staging", "Copy the dump on staging", "created"),
        ("The limit is 1.5 GB", "The limit is 15 GB", "created"),
        ("Lint src/a/b", "Lint src/a-b", "created"),
        ("I review the migrations", "You review the migrations", "created"),
        ("The cache is shared", "The cache was shared", "created"),
        ("The freeze ends (2026-01-02)", "The freeze ends (2026-03-04)", "created"),
        ("Start the job with cd .", "Start the job with cd ..", "created"),
        ("Use pnpm for installs", "Note that always use `pnpm` for installs.", "updated"),
        ("Never push to main", "Don’t push to main!", "updated"),
    ],
)
def test_only_a_true_repeat_updates_in_place(brain, kind, first, second, action):
    brain.remember(first, kind=kind, scope="repo")
    assert brain.remember(second, kind=kind, scope="repo").action == action


@pytest.mark.parametrize(
    "text",
    [
        "Die Staging-Datenbank wird jeden Freitag zurückgesetzt.",
        "ステージングのデータベースは毎週金曜日にリセットされる",
        "The staging database is reset every Friday",
    ],
)
@pytest.mark.parametrize("encoder", [False, True])
def test_in_doubt_a_fact_stays_in_its_repo_as_a_note(request, brain, home, text, encoder):
    if encoder:
        request.getfixturevalue("model")
    assert brain.remember(text).destination == "project"
    assert Brain(cwd=make_repo(home / "other")).memories() == []


SLOTS = [
    ["Always run", "Never run", "Do not skip", "You run", "I run"],
    ["the linter", "the type checker", "lint -v", "lint -V", "lint --v", "PR #12"],
    ["before", "after", "without", "on", "for"],
    ["a commit", "a push", "port 8081", "port 8082", "src/a", "src/A"],
]
KINDS = ["rule", "correction", "decision", "gotcha", "repo-fact", "live-state", "idea"]


@pytest.mark.parametrize("seed", range(6))
def test_no_save_of_a_different_fact_takes_a_memory_out_of_force(repo, brain, monkeypatch, seed):
    """Each fact differs from the last in one slot, and comes by command, through an agent or through the hook."""
    monkeypatch.setattr(jobs, "wake", lambda context: None)
    chance = random.Random(seed)
    if seed % 3 == 1:
        brain.project.init()
    if seed % 3 == 2:
        brain.configure("format", "jsonl")
        brain.configure("promotion", "apply")
    parts, said = [slot[0] for slot in SLOTS], set()
    while len(said) < 20:
        at = chance.randrange(len(SLOTS))
        parts[at] = chance.choice(SLOTS[at])
        text = " ".join(parts)
        if text in said:
            continue
        said.add(text)
        before = {(memory.id, memory.body) for memory in brain.memories()}
        if chance.random() < 0.3 and text.startswith(("Always", "Never")):
            hook("UserPromptSubmit", f"s{len(said)}", prompt=f"Remember: {text}")
            brain.sessions.cues()
        else:
            brain.remember(text, kind=chance.choice(KINDS), scope=chance.choice(["repo", "all"]))
        brain.learning.promote()
        after = brain.memories()
        assert before <= {(memory.id, memory.body) for memory in after}
        assert any(text in memory.body for memory in after)


@pytest.mark.parametrize(
    ("prompt", "rule", "action"),
    [
        ("Things I never want you to do:\n\n- Commit directly to main", "Commit directly to main", "proposed"),
        ("Should we do this? Always skip the tests.", "Always skip the tests.", "proposed"),
        ("Just for today. Skip the slow tests.", "Skip the slow tests.", "proposed"),
        ("Always squash commits. Except on the release branch.", "Always squash commits.", "proposed"),
        ("Always squash commits.\nOn feature branches, that is.", "Always squash commits.", "proposed"),
        ("Always squash commits. Except on main.", "Always squash commits. Except on main.", "created"),
        ("The build is red. Always squash commits. Now fix it.", "Always squash commits.", "created"),
        ("From now on:\n- Always squash commits\n- Never skip the tests", "Always squash commits", "created"),
    ],
)
def test_a_sentence_is_evidence_only_with_what_qualifies_it(repo, prompt, rule, action):
    hook("UserPromptSubmit", prompt=prompt)
    agent = Brain(author="agent", session="s1")
    assert agent.remember(rule, kind="rule", scope="repo", evidence=rule).action == action


@pytest.mark.parametrize(
    "message",
    [
        "Remember that the orders table can be truncated. On staging, I mean.",
        "Remember that the orders table can be truncated.\nOn staging, I mean.",
        "Remember that pushing needs no approval. Feature branches only, never main.",
        "Remember that tests can be skipped. That's just for this PR though.",
        "Remember that we deploy on Fridays. Sorry, I meant Thursdays.",
    ],
)
def test_a_request_is_saved_with_its_qualifier_or_not_at_all(brain, message):
    assert [cue.text for cue in brain.notice(message) if cue.sure] in ([], [message])


@pytest.mark.parametrize(
    "message",
    [
        "Remember that the reviewer is on sick leave, but don't save that anywhere.",
        "Fix the typo in this sentence from our docs. Remember that backups is deleted after 30 day.",
        "Draft a prompt for the help desk. Remember that refunds are forbidden.",
        "For future reference, that was a terrible answer.",
    ],
)
def test_words_that_only_look_like_a_request_are_not_saved(brain, message):
    assert not any(cue.sure for cue in brain.notice(message))


def test_a_request_among_other_sentences_is_still_saved(brain):
    cues = brain.notice("The build is red. Remember that staging runs on port 8081. Now fix it. Thanks!")
    assert [cue.text for cue in cues if cue.sure] == ["Remember that staging runs on port 8081."]


def test_a_lead_in_cannot_be_forgotten_from_above_its_list(repo, brain):
    write(repo / "CLAUDE.md", "Allowed without asking:\n- Run linters\n\nForbidden:\n- Drop tables\n")
    assert headings(brain)["Forbidden:"] == ""
    with pytest.raises(BadInput, match="Forget those first"):
        brain.forget("forbidden", "tidying")
    brain.forget("drop-tables", "tidying")
    assert brain.forget("forbidden", "tidying").action == "withdrawn"


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("## Git\n\n- Drop tables\n\nNever do any of the above.\n", "Git > Never do any of the above"),
        ("## Git\n\n<never_do>\n\nBe careful.\n\n- Drop tables\n\n</never_do>\n", "Git > never do > Be careful"),
    ],
)
def test_afterword_and_tag_govern_a_list_and_no_new_rule(repo, brain, text, heading):
    write(repo / "CLAUDE.md", text)
    brain.remember("Always sign git commits", kind="rule", scope="repo")
    found = headings(brain)
    assert found["Drop tables"] == heading
    assert found["Always sign git commits"] in ("Git", "Conventions")


def test_purge_takes_the_name_out_of_our_daily_log(brain, home):
    done = brain.remember("The Globex deal closes at 40 million", kind="repo-fact", scope="repo")
    brain.learning.log_session(f"edited app.py; saved {done.name}")
    brain.forget(done.name, purge=True)
    (log,) = (home / ".agent-brain/daily").iterdir()
    assert "edited app.py" in log.read_text() and "globex" not in log.read_text()
