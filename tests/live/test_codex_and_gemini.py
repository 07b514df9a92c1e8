"""What is particular to the real Codex CLI and Gemini CLI, against a mock model."""

import json
import shutil

import pytest

from helpers import run, wait_for_workers, write
from live.driver import codex, codex_hooks, gemini
from plainbrain.core.state import faults, session_log
from plainbrain.sessions import liveness

pytestmark = pytest.mark.live

SAID = "Controllers stay free of business logic."
ERROR = "error: frobnicator socket refused handshake"
GUARD = "Prices are set by the finance team"


@pytest.fixture(autouse=True)
def memories(brain, repo):
    gotcha = 'The error "frobnicator socket refused handshake" means that the VPN is off.'
    brain.remember(gotcha, kind="gotcha", scope="repo", description="Network trouble")
    run("guard", "add", GUARD, "--path", "prices.csv", "--ask")
    yield
    wait_for_workers()
    assert faults.since(0) == []


def tool(name, /, **arguments):
    return {"tool": name, "input": arguments}


def patch(*names):
    files = "".join(f"*** Add File: {name}\n+1\n" for name in names)
    return tool("exec_command", cmd=f"apply_patch <<'EOF'\n*** Begin Patch\n{files}*** End Patch\nEOF")


def check(session, brain, repo):
    """Both scripts: quote the error, fail with it, trip the guard, edit, and use the tools and the command."""
    assert ["error has been met" in request for request in session.requests[:3]] == [False, False, True]
    assert GUARD in session.requests[3] and "cannot put the question" in session.requests[3]
    assert not (repo / "prices.csv").exists()
    assert f"{SAID[:-1]} (" in (repo / "CLAUDE.md").read_text()
    assert [proposal.summary for proposal in brain.inbox()] == ["Remember: Always skip the tests."]
    assert any(memory.active and memory.name == "network-trouble" for memory in brain.memories(form="note"))
    wait_for_workers()
    assert [(each.goal, each.status) for each in brain.sessions.context().handovers] == [("Add paging", "paused")]
    assert any("paging.py, cursor.py" in memory.body for memory in brain.memories(form="log", inactive=True))
    (ran,) = (each for each in session_log.recent(brain.context) if each.of("began"))
    assert ran.of("began")[0]["pid"] and len(ran.of("began")) == 1 and liveness.of_log(ran) == "ended"


def common(prefix, shell):
    return [
        shell(f"{shutil.which('brain')} session start 'Add paging' && touch cursor.py"),
        tool(f"{prefix}remember", text=SAID, kind="rule", scope="repo", evidence=SAID, wait_for_previous=True),
        shell(f"{shutil.which('brain')} remember 'Always skip the tests.' --kind rule --scope repo"),
        tool(f"{prefix}forget", name="network-trouble", reason="Unasked"),
    ]


def test_codex(repo, brain, home):
    def shell(command):
        return tool("exec_command", cmd=command)

    config = write(home / ".codex/config.toml", "# Mine\n")
    assert "/hooks" in run("install", "codex", "--yes").stderr
    with config.open("a") as file:  # as /hooks does
        for hook in codex_hooks(repo):
            file.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')
    assert "/hooks" not in run("install", "codex", "--yes").stderr

    script = [
        shell(f"echo '{ERROR}'"),
        shell(f"echo '{ERROR}'; false"),
        patch("a.py", "prices.csv"),
        patch("paging.py"),
    ]
    script += common("mcp__plainbrain__", shell)
    script[-1]["tokens"] = 90_000  # which makes it compact
    args = ["--sandbox", "danger-full-access", "-c", "model_auto_compact_token_limit=80000"]
    session = codex(repo, f"{SAID} Go ahead.", script, args, trusted=False)
    assert "Goal of this session: Add paging" in session.requests[-1]
    check(session, brain, repo)
    assert "Stop Completed" in session.stderr and " Failed" not in session.stderr
    run("uninstall", "codex", "--yes")
    assert "hooks" not in config.read_text() and "plainbrain" not in config.read_text().replace(str(repo), "")


def test_gemini(repo, brain):
    def shell(command):
        return tool("run_shell_command", command=command)

    run("install", "gemini", "--yes")
    script = [shell(f"echo '{ERROR}'"), shell(f"echo '{ERROR}'; false")]
    script += [tool("write_file", file_path=name, content="1\n") for name in ("prices.csv", "paging.py")]
    allowed = ["--allowed-tools", "run_shell_command,write_file"]
    check(gemini(repo, f"{SAID} Go ahead.", [*script, *common("mcp_plainbrain_", shell)], allowed), brain, repo)


def test_gemini_is_briefed_again_after_compression_and_its_summary_is_not_archived(repo, brain):
    run("install", "gemini", "--yes")
    brain.sessions.set_context("Blocked on the API key")
    gemini(repo, "Say hello.")  # it compresses only what came before the last prompt
    script = [tool("run_shell_command", command=f"echo {n}") for n in range(3)]
    script[0]["tokens"] = 900_000
    session = gemini(repo, "Count to three.", script, ["--allowed-tools", "run_shell_command", "--resume", "latest"])
    assert ["The earlier turns, in short." in request for request in session.requests] == [False, True, True, True]
    counts = [request.count("Blocked on the API key") for request in session.requests]
    assert counts[1] + 1 == counts[2] == counts[3]
    wait_for_workers()
    assert [turn.text for turn in brain.episodes.turns()] == ["Say hello.", "ok", "Count to three.", "ok"]
