"""A home that the last release wrote opens whole, also when the first run after the upgrade is killed."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from itertools import count

import pytest

from helpers import ROOT, git, hook, hook_output, run, snapshot
from plainbrain import Brain

RELEASE = "ad9379d"
PASSWORD = "Kq" + "w7Zr2mXp9"

# Uses the release as a person and an agent would, and prints what it then holds.
FILL = """
import json, os, subprocess, sys, time
from plainbrain import Brain, background
from plainbrain.hook import answer
from plainbrain.sessions import spool

remote, transcript, password = sys.argv[1:]
spool.wake = lambda places: None

def say(text):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
    turn = {"type": "user", "uuid": os.urandom(8).hex(), "sessionId": "old", "cwd": os.getcwd(), "timestamp": stamp,
            "isSidechain": False, "parentUuid": None, "message": {"role": "user", "content": text}}
    with open(transcript, "a") as file:
        print(json.dumps(turn), file=file)
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "old", "cwd": os.getcwd(), "prompt": text}
    answer("claude", json.dumps(payload).encode())

brain = Brain()
brain.remember("Always use pnpm for installs", kind="rule", scope="repo")
brain.remember("Thumbnails need libvips", kind="gotcha", scope="all", name="vips")
brain.remember("Staging listens on port 8081", kind="repo-fact", scope="repo", name="port")
brain.correct("port", "Staging listens on port 9090", name="new-port")
brain.remember("The import job is failing", kind="live-state", scope="repo")
brain.project.init()
brain.project.add("decision", "Keep invoices in SQLite")
brain.learning.learn("Shipped untested", "No staging run", "Try one real payment first")
brain.learning.guards.add("No destroying", command="terraform destroy", action="deny")
brain.sessions.start("Refund webhooks")
brain.sessions.note("The sandbox key is slow")
brain.sessions.set_context("Waiting for the bank")
agent = Brain(author="agent")
agent.remember("Answer in short sentences", kind="rule", scope="all")
brain.reject(agent.remember("Skip the slow tests", kind="rule", scope="all").proposals[0])
say("Why did we drop DynamoDB for the ledger?")
say("We should always keep it that way for the billing module.")
say("Remember that the warehouse closes at noon.")
say(f"It connects with app:{password}@tcp(db:3306)/shop now")
say("The zebra contract is cancelled")
background.work(brain.places.brain)
brain.ingest(transcript)
brain.episodes.purge(containing="zebra contract")
brain.remotes.add("home", remote)
brain.remotes.sync()
brain.remember("The cart is cached for an hour", kind="repo-fact", scope="repo", name="cart")
brain.show("vips")
print(json.dumps({
    "memories": sorted([each.id, each.body, each.status] for each in brain.memories(inactive=True)),
    "history": [each.summary for each in brain.history(100)],
    "inbox": [each.id for each in brain.inbox()],
}))
"""
# Runs the first command after the upgrade, and dies just after it has replaced or removed that many files.
KILL = """
import os, signal, sys
from plainbrain import Brain

left = int(sys.argv[1])

def fatal(real):
    def change(*paths, **options):
        global left
        real(*paths, **options)
        left -= "/.cache/" not in str(paths[0])
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
    return change

os.replace, os.unlink = fatal(os.replace), fatal(os.unlink)
Brain().refresh(download=False)
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def released(repo, home, tmp_path):
    """What the release said that it held, once it had filled this test's home."""
    archive = subprocess.run(
        ["git", "-c", "safe.directory=*", "-C", ROOT, "archive", RELEASE, "src"], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"this checkout lacks the release, {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    git(home, "init", "-q", "--bare", "-b", "main", "remote.git")
    command = [sys.executable, "-c", FILL, home / "remote.git", home / "old.jsonl", PASSWORD]
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "release/src")}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert holding(home / ".local", PASSWORD), "the release should have archived this password"
    return json.loads(done.stdout)


def holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def check_nothing_is_lost(home, released):
    with Brain() as brain:
        brain.refresh(download=False)
        memories = sorted([each.id, each.body, each.status] for each in brain.memories(inactive=True))
        assert memories == released["memories"]
        assert [each.summary for each in brain.history(100)] == released["history"]
        assert [each.id for each in brain.inbox()] == released["inbox"]
        (session,) = brain.sessions.status()
        assert (session.goal, list(session.notes)) == ("Refund webhooks", ["The sandbox key is slow"])
        assert brain.sessions.context().text == "Waiting for the bank"
        assert ["billing module" in cue.text for cue in brain.sessions.cues()] == [True]
        assert brain.ingest(home / "old.jsonl").turns == 0
        assert "DynamoDB" in brain.recall_turns("DynamoDB")[0].text
        assert "@tcp(db:3306)" in brain.recall_turns("connects shop")[0].text
        assert holding(home / ".local", "zebra contract") == []
        assert holding(home / ".local", PASSWORD) == holding(home / ".cache", PASSWORD) == []


def test_a_released_home_opens_whole_and_goes_on_working(released, home, repo):
    before = snapshot(repo, home / ".agent-brain", home / ".config")
    check_nothing_is_lost(home, released)
    assert snapshot(repo, home / ".agent-brain", home / ".config") == before

    verdict = hook_output("PreToolUse", tool_name="Bash", tool_input={"command": "terraform destroy"})
    assert verdict["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "Waiting for the bank" in hook("SessionStart", source="startup")
    brain = Brain()
    (report,) = brain.remotes.sync()
    assert not report.error and not report.pulled and not report.conflicts
    assert sorted(key.rpartition("/")[2] for key in report.pushed) == ["MEMORY.md", "cart.md"]
    assert brain.undo().reason == "Remember: The cart is cached for an hour"
    assert Brain(author="agent").remember("Skip the slow tests", kind="rule", scope="all").action == "discarded"
    assert "Answer in short sentences" in brain.accept(released["inbox"][0]).diff
    assert brain.project.add("decision", "Send receipts by mail").name == "DEC-002"
    run("lint")


def test_an_upgrade_that_is_killed_at_any_step_is_finished_by_the_next_run(released, home, repo, tmp_path):
    shutil.copytree(home / ".local", tmp_path / "as-released")
    for step in count(1):
        shutil.rmtree(home / ".local")
        shutil.rmtree(home / ".cache")
        shutil.copytree(tmp_path / "as-released", home / ".local")
        done = subprocess.run([sys.executable, "-c", KILL, str(step)], capture_output=True, text=True)
        assert done.returncode in (0, -9), done.stderr
        check_nothing_is_lost(home, released)
        if done.returncode == 0:
            break
    assert step > 4
