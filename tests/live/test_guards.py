"""Guards in the real Claude Code. `npm` is a stand-in that only leaves a mark."""

import pytest

from helpers import run, write
from live.driver import claude
from plainbrain.core import config
from plainbrain.core.state import faults

pytestmark = pytest.mark.live

RULE = "Use pnpm here, since npm rewrites the lock file"


@pytest.mark.parametrize("action", ["--deny", "--ask"])
def test_guarded_command_is_stopped_and_its_mention_is_not(repo, action):
    write(repo / "bin" / "npm", '#!/bin/sh\necho "$1" >> ran\n').chmod(0o755)
    run("install", "claude", "--yes")
    run("guard", "add", RULE, "--command", "npm install", action)
    lines = [
        'export PATH="$PWD/bin:$PATH"; npm test',
        'export PATH="$PWD/bin:$PATH"; npm install',
        'echo "npm install" > said',
    ]
    script = [{"tool": "Bash", "input": {"command": line}} for line in lines]
    requests = claude(repo, "Set it up.", script=script, args=["--allowedTools", "Bash"]).requests
    assert [request.count(RULE) for request in requests] == [0, 0, 1, 1]
    assert (repo / "ran").read_text() == "test\n"
    assert (repo / "said").read_text() == "npm install\n"
    assert faults.since(0) == []


def test_a_slip_in_the_settings_is_told_and_the_guard_holds(repo):
    run("install", "claude", "--yes")
    run("guard", "add", RULE, "--command", "touch", "--deny")
    write(config.config_path(), "enabled = flase\n")
    script = [{"tool": "Bash", "input": {"command": "touch ran"}}]
    session = claude(repo, "Set it up.", script=script, args=["--allowedTools", "Bash"])
    assert RULE in session.requests[1] and not (repo / "ran").exists()
    assert "config.toml, line 1" in session.stdout
