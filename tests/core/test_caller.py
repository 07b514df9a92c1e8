"""A command that an agent runs has an agent's rights, whichever host it is."""

import json

import pytest

from helpers import run
from plainbrain import hook
from plainbrain.core import caller
from plainbrain.hosts import payloads
from plainbrain.hosts.gemini import hooks

AGENTS = [
    {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"},
    {"CLAUDECODE": "1", "GIT_EDITOR": "true"},
    {"OPENCODE": "1"},
    {"COPILOT_CLI": "1"},
    {"CURSOR_AGENT": "1"},
    {"CLINE_ACTIVE": "true"},
    {"OR_APP_NAME": "Aider"},
    {"GOOSE_TERMINAL": "1"},
    {"WINDSURF_CASCADE_TERMINAL": "1"},
    {"AGENT": "amp"},
    {"AI_AGENT": "some-new-host"},
]
PEOPLE = [
    {},
    {"CLAUDECODE": "1", "CLAUDE_CODE_SSE_PORT": "4000"},
    {"CURSOR_TRACE_ID": "abc"},
    {"GOOSE_PROVIDER": "ollama", "COPILOT_MODEL": "m", "OR_APP_NAME": "shop"},
    {"GIT_EDITOR": "true", "CI": "1"},
    {"AGENT": "0", "AI_AGENT": ""},
]


@pytest.mark.parametrize("environment", AGENTS + PEOPLE, ids=" ".join)
def test_who_runs_the_process(environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert (caller.author() == "agent") == (environment in AGENTS)


def test_a_rule_from_another_hosts_agent_waits_and_one_from_an_editors_terminal_does_not(repo, brain):
    run("remember", "Never run migrations", "--kind=rule", "--scope=repo", env={"OPENCODE": "1"})
    run("remember", "Always sign commits", "--kind=rule", "--scope=repo", env={"CLAUDECODE": "1"})
    rules = (repo / "CLAUDE.md").read_text()
    assert "sign commits" in rules and "migrations" not in rules
    assert len(brain.inbox()) == 1


def test_without_proc_geminis_shell_belongs_to_the_session_that_runs_a_command(brain, monkeypatch):
    monkeypatch.setattr(payloads, "parent_of", lambda pid: 0)
    for session, events in (("idle", ["BeforeTool", "AfterTool"]), ("busy", ["BeforeTool"])):
        for event in events:
            fields = {"hook_event_name": event, "session_id": session, "tool_name": "run_shell_command"}
            hook.answer("gemini", json.dumps(fields).encode())
    assert hooks.session_of_shell(brain.context) == "busy"
