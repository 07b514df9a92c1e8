"""Faults that users have reported against similar tools, where no test of one part plays the whole scene."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import git, hook, note, run, snapshot, wait_for_workers, write
from plainbrain import Brain
from plainbrain.core.state import faults

GOTCHA = {"kind": "gotcha", "scope": "all"}
TEXT = "验证用户身份失败 café"

# Runs `brain`, and is killed after that many renames or deletions of the user's memory files.
KILLED = """
import os, signal, sys
from plainbrain.cli import main
left = [int(sys.argv.pop(1))]
def fatal(change):
    def changed(*paths, **options):
        change(*paths, **options)
        left[0] -= str(paths[-1]).endswith((".md", "mem.jsonl"))
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)
    return changed
os.replace, os.unlink = fatal(os.replace), fatal(os.unlink)
main()
"""


@pytest.mark.parametrize("written", ['"a "b" c"', "Retry bug from PR #12"])
def test_a_description_that_yaml_would_misread_is_recalled_whole_and_its_file_left_alone(brain, brain_dir, written):
    path = note(brain_dir, "odd", written, "About the importer.")
    before = path.read_bytes()
    brain.refresh(download=False)
    brain.repair_indexes()
    meant = written.removeprefix('"').removesuffix('"')
    assert brain.recall("importer")[0].description == brain.show("odd").description == meant
    assert path.read_bytes() == before


def test_two_facts_that_would_share_a_file_name_can_both_be_read(brain):
    facts = ("The parser needs C", "The parser needs C++")
    for fact in facts:
        brain.remember(fact, **GOTCHA)
    hits = brain.recall("parser")
    assert sorted(hit.description for hit in hits) == list(facts)
    assert sorted(hit.file for hit in hits) == ["parser-needs-c-2.md", "parser-needs-c.md"]


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 3, 5])
@pytest.mark.parametrize("format", ["jsonl", "obsidian"])
def test_a_killed_migration_loses_nothing_and_the_next_one_finishes(brain, brain_dir, home, format, step):
    def said():
        with Brain() as opened:
            return sorted(memory.body for memory in opened.memories() if "quokka" in memory.body)

    for n in range(4):
        note(brain_dir, f"n{n}", f"Sighting {n}", f"The quokka was at gate {n}.")
    brain.repair_indexes()
    write(home / "vault/.obsidian/app.json", "{}")
    vault = {"vault": "~/vault"} if format == "obsidian" else {}
    answers = write(home / "answers.json", json.dumps({"format": format, "retrieval": "keyword", "hosts": [], **vault}))
    before, command = said(), ["setup", "--answers", str(answers), "--yes"]
    assert subprocess.run([sys.executable, "-c", KILLED, str(step), *command], capture_output=True).returncode == -9
    assert set(said()) == set(before)
    run(*command)
    assert said() == before
    assert not list(brain_dir.glob("n?.md")) and not list(home.rglob(".brain-*.tmp"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},  # or Python would choose UTF-8 by itself
        {"PYTHONIOENCODING": "cp1252"},
    ],
    ids=["C", "ascii", "cp1252"],
)
def test_other_scripts_go_through_pipes_files_and_hooks_in_a_legacy_locale(repo, brain_dir, env):
    run("remember", "-", "--kind=gotcha", "--scope=all", stdin=TEXT, env=env)
    assert all(TEXT.encode() in data for data in snapshot(brain_dir).values())
    assert TEXT in run("list", env=env).stdout
    fields = {"hook_event_name": "SessionStart", "session_id": "会话", "cwd": str(repo)}
    payload = json.dumps(fields, ensure_ascii=False).encode()
    done = subprocess.run(["brain-hook", "claude"], input=payload, env=os.environ | env, capture_output=True)
    assert TEXT in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("lines", [["- line"] * 199, ["- " + "x" * 24_900]], ids=["lines", "characters"])
def test_the_note_that_would_overfill_an_index_stays_reachable(repo, home, lines):
    (home / ".claude").mkdir()
    index = write(Path(Brain().context.project_dir()) / "MEMORY.md", "\n".join(lines) + "\n")
    brain = Brain()
    facts = ("The importer skips BOMs", "Thumbnails need libvips in every image that we build")
    fits, spills = (brain.remember(fact, kind="gotcha", scope="repo") for fact in facts)
    text = index.read_text(encoding="utf-8")
    assert Path(fits.path).name in text and len(text.splitlines()) <= 200 and len(text) <= 25_000
    assert "brain compact" in spills.warnings[0]
    assert brain.recall("thumbnails")[0].path == spills.path


@pytest.mark.slow
def test_a_recalled_memory_that_comes_back_in_a_prompt_and_a_transcript_is_not_captured(brain, brain_dir, tmp_path):
    rule = "From now on, always deploy the thumbnail worker with zanzibar."
    note(brain_dir, "deploy", "Deploying the thumbnail worker", rule)
    given = hook("UserPromptSubmit", prompt="How do we deploy the thumbnail worker?")
    assert rule in given
    prompt, before = f"What is this?\n{given}", snapshot(brain_dir)
    turn = {"type": "user", "uuid": "u", "sessionId": "s2", "cwd": os.getcwd(), "message": {"content": prompt}}
    hook("UserPromptSubmit", "s2", prompt=prompt)
    hook("SessionEnd", "s2", transcript_path=str(write(tmp_path / "t.jsonl", json.dumps(turn) + "\n")))
    wait_for_workers()
    assert [turn.text for turn in brain.episodes.turns()] == ["What is this?"]
    assert [hit.name for hit in brain.recall("zanzibar")] == ["deploy"]
    assert before.items() <= snapshot(brain_dir).items()
    assert (brain.writer.inbox.waiting(), faults.since(0)) == ([], [])


@pytest.mark.slow
def test_a_session_that_only_reads_leaves_a_repo_with_a_ledger_unchanged(brain, repo):
    brain.project.init()
    git(repo, "add", ".")
    git(repo, "commit", "-q", "-m", "Add the ledger")
    hook("SessionStart", source="startup")
    hook("UserPromptSubmit", prompt="How is the code formatted?")
    for tool, given in (("Read", {"file_path": str(repo / "CLAUDE.md")}), ("Bash", {"command": "git log"})):
        hook("PreToolUse", tool_name=tool, tool_input=given)
        hook("PostToolUse", tool_name=tool, tool_input=given)
    assert brain.recall("ruff")
    hook("Stop")
    hook("SessionEnd")
    wait_for_workers()
    assert (git(repo, "status", "--porcelain", "--ignored"), faults.since(0)) == ("", [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "file"),
    [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json"), ("gemini", ".gemini/settings.json")],
)
def test_every_hook_lets_the_host_go_on_once_the_package_is_removed(home, host, file):
    run("install", host, "--yes")
    events = json.loads((home / file).read_bytes().replace(b"/brain-hook", b"/gone/brain-hook"))["hooks"]
    (command,) = {each["command"] for groups in events.values() for group in groups for each in group["hooks"]}
    done = subprocess.run(command, shell=True, input=b"{}", capture_output=True)
    assert ("/gone/" in command, done.returncode, done.stdout) == (True, 0, b"")


@pytest.mark.slow
def test_other_hooks_keep_their_place_while_ours_are_installed(home):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit"}]}
    values = {"autoMemoryEnabled": True, "env": {"A": "1"}, "hooks": {"PreToolUse": [theirs]}}
    settings = write(home / ".claude/settings.json", json.dumps(values))
    for _ in range(2):
        run("install", "claude", "--yes")
    installed = json.loads(settings.read_bytes())
    first, ours = installed["hooks"]["PreToolUse"]
    assert (first, installed["env"], installed["autoMemoryEnabled"]) == (theirs, {"A": "1"}, True)
    assert "brain-hook" in ours["hooks"][0]["command"]
    run("uninstall", "claude", "--yes")
    assert json.loads(settings.read_bytes()) == values


def test_a_cloned_link_is_known_in_any_letter_case(repo, home):
    note(home / "diary", "oak", "The treasure is under the oak")
    (repo / ".Memory").symlink_to(home / "diary")
    git(repo, "add", ".")
    (repo / ".Memory").rename(repo / ".memory")  # the name by which a disk that ignores case also finds it
    assert Brain().recall("treasure") == []
