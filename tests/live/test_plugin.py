"""The plugin in the real Claude Code."""

import shlex

import pytest

from helpers import note, run, wait_for_workers
from live.driver import claude, manage
from plainbrain.core.state import faults, session_log
from plainbrain.hosts import wiring
from plainbrain.hosts.claude import plugin

pytestmark = pytest.mark.live

FACT = "The office VPN drops idle connections after nine minutes"
SAID = "Controllers stay free of business logic."


def test_plugin_is_valid_works_alone_and_does_not_fire_twice(repo, brain, brain_dir):
    def tools(session):
        return [tool["name"] for tool in session.bodies[0]["tools"] if tool["name"].endswith("__recall")]

    note(brain_dir, "vpn", FACT)
    wiring.ledger_was_set_up(brain.writer)  # so that the agents are validated too
    steps = run("install", "claude-plugin", "--yes").stdout.partition("run:")[2].strip().splitlines()
    for folder in (plugin.folder(), f"{plugin.folder()}/plugin"):
        manage("claude", "plugin", "validate", "--strict", folder)
    for step in steps:
        manage(*shlex.split(step))

    remember = "mcp__plugin_plainbrain_plainbrain__remember"
    script = [{"tool": remember, "input": {"text": SAID, "kind": "rule", "scope": "repo", "evidence": SAID}}]
    alone = claude(repo, SAID, script=script, args=["--allowedTools", remember])
    assert alone.requests[0].count(FACT) == 1 and len(tools(alone)) == 1
    assert "plainbrain:memory-router" in alone.requests[0] and "ledger-scout" in alone.requests[0]
    assert f"{SAID[:-1]} (" in (repo / "CLAUDE.md").read_text()
    assert "not wired" not in run("doctor").stdout

    assert "listed twice" in run("install", "claude", "--yes").stderr
    both = claude(repo, "Hello.")
    wait_for_workers()
    assert both.requests[0].count(FACT) == 1 and len(tools(both)) == 1
    assert [len(each.of("prompt")) for each in session_log.recent(brain.context)] == [1, 1]
    assert faults.since(0) == []
