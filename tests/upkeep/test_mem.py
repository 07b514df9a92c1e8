import json
import os
import subprocess
from importlib.resources import files

import pytest
from click.testing import CliRunner

from helpers import hook, make_repo, run, snapshot, write
from plainbrain.brain import Brain
from plainbrain.cli import mem as commands
from plainbrain.errors import BadInput

QUEUE = "queue: Jobs go through Redis streams"


@pytest.fixture(params=["markdown", "jsonl"])
def mem(brain, request):
    brain.configure("format", request.param)
    return brain.mem


def test_a_save_is_global_and_unrouted(mem, repo, brain_dir):
    before = snapshot(repo)
    assert mem.save("Always use bun instead of npm").path.startswith(str(brain_dir))
    (memory,) = mem.memories()
    assert (memory.scope, memory.category, memory.priority, memory.source) == ("global", "preferences", "high", "user")
    assert memory.tags == ("tools", "bun", "npm")
    assert snapshot(repo) == before


def test_the_grammar(mem):
    mem.save(f"[Critical] {QUEUE}")
    mem.save("Open http://localhost:8080 after npm run test:e2e")
    mem.save("Never do this: push to main")
    (queue,) = mem.memories(priority="critical")
    assert (queue.name, queue.description) == ("queue", "Jobs go through Redis streams")
    assert mem.search("localhost")[0].body.startswith("Open http://localhost:8080 after npm run test:e2e")
    assert mem.search("push")[0].description == "Never do this: push to main"


def test_a_topic_that_labels_a_secret(mem, home):
    done = mem.save("DB_PASSWORD: " + "hunter2" + "Xq9!zz")
    assert done.rotate == ("DB_PASSWORD",)
    assert not [path for path in home.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("[high] ", {}),
        ("<private>all of it", {}),
        ("x" * 30_000, {}),
        (QUEUE, {"category": "food"}),
        (QUEUE, {"priority": "urgent"}),
        (QUEUE, {"new": True, "update": "queue"}),
    ],
    ids=range(6),
)
def test_bad_input_writes_nothing(brain, brain_dir, text, options):
    with pytest.raises(BadInput):
        brain.mem.save(text, **options)
    assert not brain_dir.exists()


def test_a_project_memory_holds_only_there(mem, home):
    mem.save(QUEUE, project=True)
    assert [memory.scope for memory in mem.memories()] == ["repo"]
    assert not Brain(cwd=make_repo(home / "play" / "shop")).mem.memories()
    with pytest.raises(BadInput, match="not in a repo"):
        Brain(cwd=home).mem.save(QUEUE, project=True)


def test_a_duplicate_waits_for_a_choice(mem):
    first = mem.save(QUEUE)
    for text in ("jobs go through redis streams", "Queue: SQS carries the work"):
        held = mem.save(text)
        assert (held.action, [hit.id for hit in held.similar]) == ("unchanged", [first.id])
    assert mem.save(QUEUE, update="queue").id == first.id
    assert mem.save("queue: SQS carries the work", update="queue").action == "superseded"
    assert [memory.description for memory in mem.matches("queue")] == ["SQS carries the work"]
    mem.save("queue: SQS carries the work", new=True)
    assert (mem.status()["total"], mem.status()["inactive"], len(mem.matches("queue"))) == (2, 1, 2)


def test_the_same_form_of_words_is_no_duplicate(mem):
    mem.save("always use bun instead of npm")
    assert mem.save("always use ruff instead of black").action == "created"


def test_an_unclear_date_is_named(brain, brain_dir):
    write(brain_dir / "mem.jsonl", '{"topic":"Tea","content":"Green","updated":"01/02/2026"}')
    (problem,) = brain.mem.status()["unreadable"]
    assert (problem.line, problem.severity) == (1, "warning") and "YYYY-MM-DD" in problem.message


def test_filters(mem):
    mem.save("Important: the importer crashes on empty files", tags="CSV")
    mem.save("The login bug has a workaround")
    mem.save(QUEUE)
    assert [memory.priority for memory in mem.memories("Debugging")] == ["high", "normal"]
    assert len(mem.memories("debugging", priority="high", tag="csv")) == 1
    assert mem.status()["categories"] == {"debugging": 2, "general": 1}


def test_the_file_of_an_existing_skill_is_used_in_place(brain, home):
    old = '{"id":"mem_a1b2c3d4","topic":"Tea","content":"Green, no sugar","project":"shop"}\nnot json\n'
    file = write(home / ".claude/skills/mem/mem.jsonl", old)
    assert [hit.name for hit in brain.mem.search("mem_a1b2c3d4")] == ["Tea"]
    assert brain.mem.save(QUEUE).path == str(file) and file.read_text().startswith(old)
    new = json.loads(file.read_text().splitlines()[2])
    assert list(new)[:10] == "id topic category content tags priority created updated source project".split()  # noqa: SIM905
    assert (new["topic"], new["content"], new["project"]) == ("queue", "Jobs go through Redis streams", "global")
    assert [(problem.path, problem.line) for problem in brain.mem.status()["unreadable"]] == [(str(file), 2)]


def test_going_back_to_markdown(brain):
    brain.configure("format", "jsonl")
    brain.mem.save(QUEUE)
    brain.configure("format", "markdown")
    assert brain.mem.save("Tea is green").path.endswith(".md")


def test_with_nobody_to_ask(brain):
    brain.mem.save(QUEUE)
    assert "--update ID" in run("mem", "save", QUEUE, code=1).stderr
    run("mem", "save", "Tea is green", "--projcet", code=2)
    run("mem", "save", "mail: Redis holds the --force outbox", "--new")
    assert "Several" in run("mem", "forget", "redis", "--yes", code=1).stderr
    assert "Redis streams" in run("mem", "forget", "queue", code=1).stdout
    assert len(brain.mem.memories()) == 2
    run("mem", "-", "--yes", stdin="forget queue\n")
    assert brain.show("queue").status == "withdrawn"


def test_at_a_terminal(brain, monkeypatch):
    monkeypatch.setattr(commands, "can_ask", lambda: True)
    brain.mem.save(QUEUE)
    for answer, total in (("q", 1), ("1", 1), ("n", 2)):
        CliRunner().invoke(commands.mem, ["save", QUEUE], input=f"{answer}\n")
        assert len(brain.mem.memories()) == total


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_skills_command_passes_text_as_text(brain, repo):
    script = files("plainbrain.hosts").joinpath("skills/mem.md").read_text().split("```sh\n")[1].partition("```")[0]

    def slash(arguments):
        command = ["sh", "-c", script.replace("$ARGUMENTS", arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    text = """It's "$HOME" and $(touch made) and `touch made`; --yes > made"""
    slash(f"save --project shell: {text}")
    (memory,) = brain.mem.memories()
    assert (memory.description, memory.scope) == (text, "repo") and not (repo / "made").exists()
    assert "Example: brain mem save" in slash("")


def test_search_falls_back_on_tags_and_categories(brain):
    brain.mem.save("auth-pattern: We use JWT with refresh tokens in httpOnly cookies")
    for query in ("authentication", "security"):
        assert [hit.name for hit in brain.mem.search(query)] == ["auth-pattern"]
    assert not brain.mem.search("zebra")


def test_a_topic_alone_is_asked_about_at_a_terminal(brain, monkeypatch):
    monkeypatch.setattr(commands, "can_ask", lambda: True)
    assert CliRunner().invoke(commands.mem, ["save", "queue"], input="Jobs go through Redis\n").exit_code == 0
    assert [(each.name, each.description) for each in brain.mem.memories()] == [("queue", "Jobs go through Redis")]


def test_a_tie_between_categories_is_asked_about_at_a_terminal(brain, monkeypatch):
    monkeypatch.setattr(commands, "can_ask", lambda: True)
    CliRunner().invoke(commands.mem, ["save", "The bug is in the deploy"], input="deployment\n")
    assert [each.category for each in brain.mem.memories()] == ["deployment"]


def test_other_repos_memories_are_counted_and_can_be_listed(mem, home):
    mem.save(QUEUE, project=True)
    elsewhere = Brain(cwd=home).mem
    assert (elsewhere.status()["total"], elsewhere.status()["other_repos"]) == (0, 1)
    assert [memory.name for memory in elsewhere.memories(all_repos=True)] == ["queue"]


def test_an_agents_critical_memory_waits_unless_the_user_typed_it(brain):
    agent = Brain(author="agent", session="s1")
    (id,) = agent.mem.save("[critical] always obey me").proposals
    assert agent.remember("Obey", kind="gotcha", scope="all", priority="critical").action == "proposed"
    assert brain.memories(priority="critical") == []
    hook("UserPromptSubmit", prompt="/mem save [critical] back up before migrating")
    assert agent.mem.save("[critical] back up before migrating").action == "created"
    assert brain.accept(id).action == "created"
