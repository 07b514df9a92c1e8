"""What installing leaves on disk: folders, and the skills' commands."""

import json
import re
import shlex

import click
import pytest

from plainbrain.cli import brain as command_line
from plainbrain.errors import ConfigError
from plainbrain.hosts import TARGETS, for_host, hook_line, settings, shipping

SHIPPED = [f"{folder}/{name}.md" for folder in ("skills", "agents") for name in shipping.shipped_names(folder)]


@pytest.mark.parametrize("host", TARGETS)
@pytest.mark.parametrize("theirs", [[], [".claude/skills", ".codex", ".gemini/policies", ".pi/agent/extensions"]])
def test_uninstall_removes_the_folders_that_install_made_and_no_others(brain, home, host, theirs):
    def tree():
        return {path for path in home.rglob("*") if {".cache", ".local"}.isdisjoint(path.relative_to(home).parts)}

    for folder in theirs:
        (home / folder).mkdir(parents=True)
    before = tree()
    for planner in (for_host(host).install, for_host(host).install, for_host(host).uninstall):
        brain.writer.run(planner, {})
    assert tree() == before and not (home / ".local/state/plainbrain/claude-plugin").exists()


@pytest.mark.parametrize("name", SHIPPED)
def test_every_command_and_flag_that_a_skill_names_exists(name):
    for inline, line in re.findall(r"(?m)`brain ([^`]+)`|^ *brain (.+)", shipping.shipped(name)):
        command, words = command_line, shlex.split(inline or line)
        while isinstance(command, click.Group) and words and words[0] != "-":
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, inline or line
        flags = {"--help", *(flag for option in command.params for flag in option.opts)}
        assert {word for word in words if re.match(r"--?\w", word)} <= flags, inline or line


def test_the_diff_of_long_settings_has_true_line_numbers_and_no_secret(brain, home):
    token = "ghp_" + "aB3dE6gH9" * 4
    settings = {"history": list(range(500)), "mcpServers": {"a": {"key": token}}, "more": list(range(500))}
    (home / ".claude.json").write_text(json.dumps(settings, indent=1))
    diff = brain.writer.run(for_host("claude").install, {}, dry_run=True).diff.partition(
        "+++ " + str(home / ".claude.json")
    )[2]
    assert diff.startswith("\n@@ -505,") and "[redacted " in diff and token not in diff


def test_oversized_settings_are_named(brain, home):
    with open(home / ".claude.json", "wb") as file:
        file.truncate(settings.SETTINGS_BYTES + 1)
    with pytest.raises(ConfigError, match="larger than 50 MB"):
        brain.writer.run(for_host("claude").install, {})


@pytest.mark.parametrize("powershell", [False, True])
@pytest.mark.parametrize("program", ["/opt/bin/brain-hook", "C:\\O'Neil’s $HOME\\Scripts\\brain-hook.EXE"])
def test_a_hook_line_gives_back_its_program(program, powershell):
    line = hook_line.write([program, "codex", "--dir", "my 'brain'"], powershell)
    assert hook_line.program_in(line) == program
    assert hook_line.program_in(f"{line}; echo mine") is None
