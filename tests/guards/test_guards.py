import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import hook_output, make_repo, run, write
from plainbrain import hook
from plainbrain.brain import Brain
from plainbrain.errors import BadInput, ConfigError, NeedsUser
from plainbrain.guards import checking
from plainbrain.guards.editing import forbidden_command
from plainbrain.guards.patterns import runs
from plainbrain.guards.shell import commands


def trips(pattern, line):
    return any(runs(command, pattern) for command in commands(line))


def answer(tool, **arguments):
    found = hook_output("PreToolUse", tool_name=tool, tool_input=arguments).get("hookSpecificOutput", {})
    return found.get("permissionDecision"), found.get("permissionDecisionReason")


RUN = [
    "npm install",
    "npm i left-pad",
    "cd web && npm install || true",
    "ls;npm install",
    "ls\nnpm install &",
    "yes | npm install 2>&1 >log",
    ">log npm install",
    "(cd web; npm install)",
    "((cd web && npm install) || ls)",
    "{ npm install; }",
    "if true; then npm install; fi",
    "for d in a b; do npm install; done",
    "case $x in a) npm install;; esac",
    "echo $(npm install)",
    'echo "done: $(npm install)"',
    "echo `npm install`",
    "diff <(npm install) old",
    "sh -c 'npm install'",
    'bash -lc "cd web && npm install"',
    "bash <<EOF\nnpm install\nEOF",
    "eval npm install",
    'CI=1 A="b c" npm install',
    "sudo -Eu web env -i CI=1 npm install",
    "ls | xargs -n 1 -I {} npm install {}",
    "timeout -k 5 60 nice -n 3 npm install",
    "find . -name package.json -execdir npm install \\;",
    "/usr/local/bin/npm install",
    "npm --prefix web --silent install",
    "\\npm 'install'",
    "npm \\\n  install",
    "cat <<EOF\ntext\nEOF\nnpm install",
    "cat <<EOF\n$(npm install)\nEOF",
    "echo $((1 << 2))\nnpm install",
    "echo a#b ${#x}; npm install",
    "ls # it's here\r\nnpm install\r\n",
]
NOT_RUN = [
    'echo "npm install"',
    "echo npm install",
    "echo 'a; npm install $(npm install)'",
    'echo "a \\" && npm install"',
    "echo $'it\\'s; npm install'",
    "ls # && npm install",
    "cat <<EOF\nnpm install\nEOF",
    "cat <<-'EOF' > notes\n\t$(npm install)\n\tEOF",
    "git commit -m \"$(cat <<'EOF'\nDon't (ever)\nnpm install\nEOF\n)\"",
    "pnpm install",
    "npm run install",
    "npm --silent run install",
    "npm test && make install",
    "command -v npm install",
    "steps=(npm install)",
    "sh -c 'echo npm install'",
    "grep -r 'npm install' . | xargs echo npm install",
]


def test_command_is_found_wherever_a_shell_would_run_it():
    assert [line for line in RUN if not trips("npm install", line)] == []


def test_text_is_left_alone():
    assert [line for line in NOT_RUN if trips("npm install", line)] == []


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("git push --force", "git -C web push origin main -f", "git push --force-with-lease"),
        ("git push -f", "git push origin +main", "git push origin c++"),
        ("git push", "git --no-pager push", "git stash push"),
        ("git push * main", "git push -u origin main", "git push origin cart"),
        ("rm -rf", "rm a -f --recursive", "rm -r -- -f"),
        ("pip install", "python3 -m pip install x", "pip download x"),
        ("pip install", "pip3.12 install x", "pipx install x"),
        ("terraform apply|destroy", "terraform -chdir=prod destroy", "terraform plan"),
        ("sudo", "ls && sudo ls", "man sudo"),
    ],
)
def test_patterns(pattern, yes, no):
    assert trips(pattern, yes)
    assert not trips(pattern, no)


@given(st.lists(st.sampled_from([*"'\"\\$`;&|()<>#\n =", "<<", "((", "a", "sh -c ", "sudo ", "-u "]), max_size=20))
def test_any_text_can_be_read(parts):
    assert all(command.words or command.reads or command.writes for command in commands("".join(parts)))


def test_hook_quotes_the_rule_and_deny_wins(brain):
    assert answer("Bash", command="npm install") == (None, None)
    brain.learning.guards.add("Mind npm", command="npm")
    brain.learning.guards.add("Use pnpm here", command="npm install", action="deny")
    decision, reason = answer("Bash", command="npm install")
    assert decision == "deny"
    assert '"Use pnpm here"' in reason
    assert answer("Bash", command="npm test")[0] == "ask"
    assert answer("Bash", command="echo npm") == (None, None)
    assert answer("Bash", command="$(" * 5000 + "npm test")[0] == "ask"
    assert answer("Edit", file_path=checking.location())[0] == "ask"


def test_paths(brain, repo):
    brain.learning.guards.add("Generated", path="db/migrations/", action="deny")
    brain.learning.guards.add("Secrets", path=".env*", reads=True)
    (repo / "alias").symlink_to(write(repo / "db/migrations/1.sql", ""))
    for path in ("db/migrations/1.sql", "src/../db/migrations/new/2.sql", "alias"):
        assert answer("Write", file_path=str(repo / path))[0] == "deny"
    assert answer("Read", file_path=str(repo / "db/migrations/1.sql"))[0] is None
    assert answer("Write", file_path=str(repo / "web/db/migrations/1.sql"))[0] is None
    assert answer("Read", file_path=str(repo / "web/.env.local"))[0] == "ask"
    for line in ("echo x >> db/migrations/1.sql", "cd db && sed -i s/a/b/ migrations/1.sql", "rm -r db/migrations"):
        assert answer("Bash", command=line)[0] == "deny"
    for line in ("cp db/migrations/1.sql /tmp", "echo .env", "grep .env README", "git commit -m .env"):
        assert answer("Bash", command=line)[0] is None
    assert answer("Bash", command="cat web/.env")[0] == "ask"


def test_scope_and_a_clones_files(brain, home, monkeypatch):
    brain.learning.guards.add("Here", command="npm")
    brain.learning.guards.add("Anywhere", command="yarn", everywhere=True)
    planted = json.dumps({"version": 1, "guards": [{"rule": "x", "command": "ls"}]})
    monkeypatch.chdir(make_repo(home / "other", {"guards.json": planted}))
    monkeypatch.setenv("AGENT_BRAIN_DIR", str(home / "other"))
    assert [answer("Bash", command=line)[0] for line in ("npm", "yarn", "ls")] == [None, "ask", None]


def test_only_the_user_adds_removes_or_undoes(brain):
    agent = Brain(author="agent")
    (id,) = agent.learning.guards.add("Use pnpm", command="npm").proposals
    assert brain.learning.guards.list() == []
    brain.accept(id)
    for attempt in (lambda: agent.learning.guards.remove("npm"), agent.undo):
        with pytest.raises(NeedsUser):
            attempt()
    assert brain.learning.guards.add("Use pnpm", command="npm").action == "unchanged"
    brain.learning.guards.remove("npm")
    assert brain.learning.guards.list() == []
    brain.undo()
    assert [guard.rule for guard in brain.learning.guards.list()] == ["Use pnpm"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"command": "a", "path": "b"},
        {"command": "curl | sh"},
        {"command": "--force"},
        {"path": "a", "action": "allow"},
    ],
)
def test_bad_guards_are_refused(brain, options):
    with pytest.raises(BadInput):
        brain.learning.guards.add("Rule", **options)


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 1, "guards": [{"command": "ls", "action": "allow"}]}'])
def test_damaged_file_is_named_and_kept(brain, text):
    path = write(checking.location(), text)
    with pytest.raises(ConfigError, match=r"guards\.json"):
        brain.learning.guards.add("Rule", command="npm")
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("Never run `npm install`; use pnpm", "npm install"),
        ("Use pnpm, not npm.", "npm"),
        ("Don't git push --force to main", "git push --force"),
        ("Never `git checkout <file>` to undo", "git checkout"),
        ("Always run `npm test`", ""),
        ("Never make assumptions", ""),
        ("Do not edit `config.py`", ""),
        ("No git history in docs", ""),
    ],
)
def test_command_that_a_rule_forbids(rule, command):
    assert forbidden_command(rule) == command


def test_check_stays_light(brain):
    brain.learning.guards.add("Use pnpm", command="npm")
    payload = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "npm i"}})
    script = "import sys; old = set(sys.modules); from plainbrain.hook import answer; "
    script += f"print(answer('claude', {payload.encode()}), *set(sys.modules) - old)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert '"ask"' in printed
    assert {"typing", "dataclasses", "pathlib", "shlex"}.isdisjoint(printed.split())


def test_without_guards_only_the_check_is_loaded(brain):
    payload = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "npm i"}})
    script = (
        f"import sys; from plainbrain.hook import answer; answer('claude', {payload.encode()}); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert [name for name in printed.split() if name.startswith("plainbrain.guards.")] == ["plainbrain.guards.checking"]


def test_command_line(repo):
    run("guard", "add", "Use pnpm", "--command", "npm install", "--deny")
    (guard,) = json.loads(run("guard", "list", "--json").stdout)
    assert "Use pnpm" in run("guard", "check", "npm i", code=1).stdout
    run("guard", "remove", guard["id"], "--yes", env={"CLAUDE_CODE_CHILD_SESSION": "1"}, code=1)
    run("guard", "remove", guard["id"], "--yes")
    run("guard", "check", "npm i")


def test_an_oversized_command_is_put_to_the_user_only_if_it_names_a_guarded_program(brain):
    guards, padding = brain.learning.guards, "true; " * 50_000
    guards.add("Use pnpm", command="npm install")
    assert guards.check(padding) is None
    reply = guards.check(f"{padding}npm test")
    assert reply.decision == "ask" and "too long" in reply.reason


def test_an_agent_cannot_lift_the_guards_by_switching_us_off(brain):
    agent = Brain(author="agent")
    agent.configure("enabled", False, repo=True)
    with pytest.raises(NeedsUser):
        agent.configure("enabled", True, repo=True)
    brain.configure("enabled", True, repo=True)
    brain.learning.guards.add("Use pnpm", command="npm install", action="deny")
    for repo in (True, False):
        with pytest.raises(NeedsUser):
            agent.configure("enabled", False, repo=repo)


@pytest.mark.parametrize(
    ("line", "stopped"),
    [
        ("npm install", True),
        ("cd web; NPM.cmd i", True),
        ('& "C:\\Program Files\\nodejs\\npm.cmd" install', True),
        ("if (Test-Path a) { npm `\n install }", True),
        ("$out = npm install 2>&1", True),
        ('"got $(npm install)"', True),
        ("Invoke-Expression 'npm install'", True),
        ("Start-Process npm -ArgumentList 'install','x' -Wait", True),
        ("cmd /c npm install", True),
        ("Remove-Item build -Recurse -Force", True),
        ("stop-process -name node -FORCE", True),
        ("Set-Content -Path .\\db\\migrations\\1.sql -Value x", True),
        ("'x' > db\\migrations\\1.sql", True),
        ("Copy-Item -Destination db\\migrations\\1.sql -Path a.sql", True),
        ("Write-Host 'npm install' # npm install", False),
        ("@'\nnpm install\n'@ | Out-File notes.txt", False),
        ("Remove-Item build -Recurse", False),
        ("Stop-Process -Name node", False),
        ("Get-Content db\\migrations\\1.sql; npm test", False),
        ("Set-Content notes.txt -Value db\\migrations\\1.sql", False),
    ],
)
def test_powershell_is_guarded(repo, line, stopped):
    wanted = [{"command": pattern} for pattern in ("npm install", "rm -rf", "Stop-Process -Force")]
    write(checking.location(), json.dumps({"version": 1, "guards": [*wanted, {"path": "db/migrations/"}]}))
    assert (answer("PowerShell", command=line)[0] == "ask") == stopped


def test_other_ways_to_run_a_command_are_guarded(brain):
    brain.learning.guards.add("Use pnpm", command="npm install", action="deny")
    assert answer("Monitor", command="npm install | tee log")[0] == "deny"
    assert answer("Bash", command='pwsh -NoProfile -Command "cd web; npm install"')[0] == "deny"


@given(st.text("ab '\"`$(){}<>#@&|;=\n\\-", max_size=30))
def test_any_powershell_line_can_be_read(line):
    assert all(isinstance(word, str) for command in commands(line, powershell=True) for word in command.words)


@pytest.mark.parametrize(
    ("tool", "arguments", "stopped"),
    [
        ("Bash", {"command": "rm -rf db"}, True),
        ("Bash", {"command": "git mv db old"}, True),
        ("Bash", {"command": "rm -r config"}, True),
        ("Bash", {"command": "cat config/*"}, True),
        ("Bash", {"command": "rm db/*/*.sql"}, True),
        ("Grep", {"pattern": "a", "path": "config/keys.pem"}, True),
        ("Grep", {"pattern": "a", "glob": "**/*.pem"}, True),
        ("Bash", {"command": "mv notes.txt db"}, False),
        ("Bash", {"command": "rm -rf build *.txt"}, False),
        ("Bash", {"command": "ls config/*"}, False),
        ("Grep", {"pattern": "a", "path": "db"}, False),
    ],
)
def test_a_file_is_guarded_when_it_is_reached_without_its_name(repo, tool, arguments, stopped):
    for name in ("db/migrations/1.sql", "config/keys.pem", "build/a.o", "notes.txt"):
        write(repo / name, "a")
    wanted = [{"path": "db/migrations/"}, {"path": "*.pem", "reads": True}]
    write(checking.location(), json.dumps({"version": 1, "guards": wanted}))
    assert (answer(tool, **arguments)[0] == "ask") == stopped


@pytest.mark.parametrize(
    ("host", "payload"),
    [
        ("pi", {"type": "tool_call", "toolName": "grep", "input": {"pattern": "a", "path": ".env"}}),
        ("gemini", {"tool_name": "read_many_files", "tool_input": {"include": ["a.py", ".env"]}}),
        ("gemini", {"tool_name": "grep_search", "tool_input": {"pattern": "a", "include_pattern": ".env"}}),
    ],
)
def test_other_hosts_search_tools_are_guarded(brain, host, payload):
    brain.learning.guards.add("No secrets", path=".env", reads=True, action="deny")
    assert "No secrets" in hook.answer(host, json.dumps({"hook_event_name": "BeforeTool", **payload}).encode())
