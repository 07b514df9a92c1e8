"""The /mem skill in the real Claude Code."""

import json
import shutil

import pytest

from helpers import run
from live.driver import claude

pytestmark = pytest.mark.live


def test_the_request_reaches_the_command_as_text(repo, brain):
    run("install", "claude", "--yes")
    text = """It's "$HOME" and $(touch made) and `touch made`"""
    request = f"mem - <<'END_OF_MEM_REQUEST'\nsave shell: {text}\nEND_OF_MEM_REQUEST"
    script = [{"tool": "Bash", "input": {"command": f"{shutil.which('brain')} {request}"}}]
    session = claude(repo, f"/mem save shell: {text}", script=script, args=["--allowedTools", "Bash"])
    assert json.dumps(f"brain {request}")[1:-1] in session.requests[0]
    assert [memory.description for memory in brain.mem.memories()] == [text]
    assert not (repo / "made").exists()
