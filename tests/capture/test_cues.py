import subprocess
import sys

import pytest

from plainbrain.capture.cues import notice
from plainbrain.text.quoting import quote

RULE = "From now on, always use pnpm in this repo."


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("convention", RULE),
        ("convention", "Never log access tokens."),
        ("convention", "Always benchmark with a warm cache."),
        ("convention", "Always run the linter, then commit."),
        ("convention", "The rule is that handlers return a Result."),
        ("convention", "Convention is camelCase for JSON keys."),
        ("convention", "Going forward, please put fixtures under tests/data."),
        ("convention", "From now on don’t edit `schema.sql` directly"),
        ("convention", "In this repo we always use tabs."),
        ("convention", "Always use `uv`."),
        ("convention", "Never commit the .env file. Except for the sample one."),
        ("decision", "We decided to use Postgres over SQLite"),
        ("decision", "Let's go with Hono over Express."),
        ("decision", "We'll use Alembic for migrations."),
        ("decision", "Decision: thumbnails are rendered on upload."),
        ("backlog", "For now let's skip the rate-limit headers; we can do that in v2."),
        ("backlog", "The billing refactor is out of scope."),
        ("backlog", "Let's defer the token rotation."),
        ("backlog", "The CSV importer won't ship this round."),
        ("question", "Open question: do we shard by tenant?"),
        ("question", "We don't know yet whether the gateway supports HTTP/2."),
        ("question", "We're still deciding between Kafka and NATS."),
        ("remember", "Keep in mind that the registry is behind the VPN."),
        ("convention", "Whenever you change the schema, regenerate the docs."),
        ("correction", "You keep committing without running the tests."),
        ("correction", "Never force-push to main again."),
    ],
)
def test_a_plain_statement_is_noticed_but_not_sure(kind, message):
    assert [(cue.kind, cue.scope, cue.text, cue.sure) for cue in notice(message)] == [(kind, "repo", message, False)]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("remember", "Remember that staging runs on port 8081"),
        ("remember", "Remember: the VPN is needed for the registry."),
        ("remember", "Please remember the staging database is read-only."),
        ("remember", "For future reference, the registry is behind the VPN."),
        ("remember", "Remember that deploys are automatic. But only on weekdays."),
        ("convention", "Remember to always pin versions."),
        ("decision", "Remember that we decided to use Postgres over SQLite."),
        ("backlog", "Remember that the billing refactor is out of scope."),
    ],
)
def test_a_request_to_remember_is_sure(kind, message):
    assert [(cue.kind, cue.text, cue.sure) for cue in notice(message)] == [(kind, message, True)]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("backlog", "Let's not do the search refactor now."),
        ("backlog", "Leave the export feature for later."),
        ("backlog", "The caching module is future work."),
        ("backlog", "The plugin API is a big job. Park it."),
        ("backlog", "Skip the retry feature for now."),
        ("backlog", "The audit module is v2."),
        ("question", "We need to figure out the caching approach."),
        ("question", "The schema depends on the auth design first."),
        ("correction", "You keep adding docstrings I didn't ask for."),
        ("correction", "Stop rewriting my commit messages."),
    ],
)
def test_looser_wording_is_noticed(kind, message):
    assert [(cue.kind, cue.text) for cue in notice(message)] == [(kind, message)]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("convention", "Globally always use ruff."),
        ("convention", "Across all my repos, commits are signed."),
        ("convention", "In every Python project of mine, use type hints."),
        ("convention", "As a personal rule, I squash before merging."),
        ("convention", "In any new project, always add a lock file."),
        ("decision", "I always go with Vite for new projects."),
        ("decision", "My default is Postgres."),
    ],
)
def test_cross_repo_wording_is_global(kind, message):
    assert [(cue.kind, cue.scope) for cue in notice(message)] == [(kind, "global")]


@pytest.mark.parametrize(
    "message",
    [
        "Never install packages globally.",
        "Never globally disable a lint warning.",
        "Always build all projects in this solution.",
        "Always bump the version in every project file.",
        "Always lint all apps before a release.",
        "Always use tabs in this repo, unlike my other projects.",
        "Always use tabs here, but not in all my repos.",
    ],
)
def test_other_wording_stays_in_the_repo(message):
    assert [cue.scope for cue in notice(message)] == ["repo"]


@pytest.mark.parametrize(
    "message",
    [
        "",
        "later",
        "Maybe later.",
        "For later.",
        "Park it.",
        "I'll look at it later.",
        "I always forget",
        "I always forget which flag does that.",
        "I'll always remember that",
        "Never mind, it works.",
        "Fix the failing test in cart.py",
        "Why is the list always empty?",
        "Set the label to 'Always use dark mode'.",
        "Let's go with option 3",
        "Will this always work in the future?",
    ],
)
def test_ordinary_talk_is_no_cue(message):
    assert notice(message) == []


@pytest.mark.parametrize(
    "message",
    [
        "always do that",
        "From now on do it this way.",
        "From now on use the second approach.",
        "Always use this helper.",
        "From now on, always format dates like that.",
        "Always run the linter on those files.",
        "From now on do as I said.",
        "We decided on option B.",
        "We decided to go with B over A.",
        "We decided to use your version.",
        "Remember that.",
        "Remember what I told you about the cache.",
        "Remember to push when you're done.",
        "Remember the bug we had with Safari.",
        "Remember, you are only fixing the header.",
        "Let's defer #4.",
        "Should we always use pnpm from now on?",
        "If we decided to use Redis, the cache would go.",
        "Maybe we should always use pnpm.",
        "I haven't decided to use Redis.",
        "Always use the mock server for now.",
        "For this session, never touch the database.",
        "Never run the migrations until I say so.",
        "I decided to restart my laptop.",
        "We'll use the logs to find the crash.",
        "The scheduler decided to evict the pod.",
        "The option is parsed but never read.",
        "The buffer is out of scope when the callback runs.",
        "Use defer to unlock the mutex.",
        "The car park map has no legend.",
        "Show the open question badge in red.",
        "Replace the TBD in the heading with the date.",
        "The player keeps moving forward after I let go.",
        "Add a banner, and always show the close button on it.",
        "Update the licence in all my repos.",
        "Let's use a loop instead of recursion here.",
        "At my old job the rule was: never deploy on Fridays.",
        "Always use tabs. Just kidding.",
        "From now on:",
        "Add a cart page. Always show the total.",
        "Remember that bug with the picker, it's back",
        "Defer the call until the DOM is ready.",
        "Let's go with blue instead of green.",
        "The timer should count from now on and not from page load.",
        "Whenever you click save it duplicates the row.",
    ],
)
def test_what_is_passing_or_needs_its_context_is_never_sure(message):
    assert not any(cue.sure for cue in notice(message))


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (f"Fix the build. {RULE} Then push.", RULE),
        ("Fix the build, and from now on use pnpm", "from now on use pnpm"),
        ("We decided to use Postgres, now write the schema", "We decided to use Postgres"),
        ("Never use npm. Use pnpm instead. Fix the build.", "Never use npm. Use pnpm instead."),
        ("Always pin versions.  Unless it's a dev tool.", "Always pin versions.  Unless it's a dev tool."),
        ("Run the tests and never skip the slow suite", "never skip the slow suite"),
        ("Use pnpm, and never use npm", "Use pnpm, and never use npm"),
        ("If the schema changes, always add a migration", "If the schema changes, always add a migration"),
        ("\ufeff1. Yes\r\n2. Never log passwords\r\n", "Never log passwords"),
        ("From now on:\n- use pnpm\n- pin versions\n\nFix the build.", "From now on:\n- use pnpm\n- pin versions"),
    ],
)
def test_the_text_is_the_whole_statement_without_the_task(message, text):
    assert [cue.text for cue in notice(message)] == [text]


def test_a_teams_habit_is_noticed_but_not_what_befalls_it():
    habits = ["we never force-push", "We always squash before merging."]
    assert [(cue.kind, cue.sure) for text in habits for cue in notice(text)] == [("convention", False)] * 2
    others = ["we never got that working", "we always get this error on CI", "we never close the file, fix it"]
    assert not any(map(notice, others))


def test_each_statement_is_its_own_cue_once():
    cues = notice(f"{RULE} We decided to use Postgres over SQLite.\n{RULE}")
    assert [cue.kind for cue in cues] == ["convention", "decision"]


def test_a_doubt_that_the_message_settles_is_no_question():
    cues = notice("We were still deciding between Kafka and NATS. We decided on NATS for the event bus.")
    assert [cue.kind for cue in cues] == ["decision"]


def test_sure_cues_are_the_strongest():
    sure, unsure = notice("Remember: never log passwords.\nFrom now on, always format dates like that.")
    assert 1 >= sure.strength > unsure.strength > 0


@pytest.mark.parametrize("message", [f"```\n{RULE}\n```", f"> {RULE}", f"Sam says: {RULE}", quote(RULE, "A note.")])
def test_only_the_users_own_words_count(message):
    assert notice(message) == []


@pytest.mark.parametrize(
    "message",
    [
        "The client retries on a timeout.\n" * 60 + "Remember: always pass an idempotency key.",
        "see https://example.com/guide\nRetries\nThe client retries. Remember: always pass an idempotency key.",
    ],
)
def test_what_may_be_an_unmarked_paste_is_never_sure(message):
    assert [cue.sure for cue in notice(message)] in ([], [False])


def test_a_statement_beside_a_huge_paste_is_found():
    paste = "```\n" + "never use this line\n" * 250_000 + "```"
    assert [cue.text for cue in notice(f"{paste}\n{RULE}")] == [RULE]


def test_noticing_imports_nothing_heavy():
    code = f"import sys; from plainbrain.capture.cues import notice; notice({RULE!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"dataclasses", "typing", "logging", "numpy"}.intersection(loaded)


def test_a_prompt_without_a_cue_loads_nothing_that_saves_one():
    code = "import sys; from plainbrain.capture.cue_hooks import cues_in; cues_in('Fix the test'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "plainbrain.capture.cues" in loaded
    assert {"plainbrain.core.scrub", "plainbrain.capture.cue_store", "plainbrain.ledger"}.isdisjoint(loaded)
