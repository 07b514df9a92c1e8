"""A slip in config.toml or guards.json costs only that setting or guard, fails safe, and is told."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import hook, hook_output, note, run, wait_for_workers, write
from plainbrain import Brain
from plainbrain.core import config, folders
from plainbrain.core.config import reading
from plainbrain.core.state import faults
from plainbrain.errors import ConfigError, NeedsUser
from plainbrain.guards import checking
from plainbrain.guards.guard import Guard
from plainbrain.guards.reading import read as read_guards

SHOP, BLOG = "github.com/acme/shop", "github.com/acme/blog"
GOOD = f"""\
version = 1
dir = "~/vault"
retrieval = "keyword"
episode_days = 0
team_remotes = [
  "office",  # shared
]

[remotes]
office = "/mnt/office.git"
laptop = "/mnt/laptop.git"

[repos."{SHOP}"]
enabled = false
sync = false

[repos."{BLOG}"]
episodes = false
capture = "manual"
"""


def settings(text, *repo_ids):
    write(config.config_path(), text)
    return config.load(*repo_ids)


def before(command, session="s1"):
    said = hook_output("PreToolUse", session, tool_name="Bash", tool_input={"command": command})
    return said.get("hookSpecificOutput", {}).get("permissionDecision"), said.get("systemMessage", "")


def told(event, session="s1", **fields):
    return hook_output(event, session, **fields).get("systemMessage", "")


@pytest.fixture
def guarded(brain):
    brain.learning.guards.add("Leave the cluster alone", command="helm delete", action="deny")
    brain.learning.guards.add("Use pnpm", command="npm install", action="deny")


def test_a_good_file_has_no_slip():
    text = f'{GOOD}owner_docs.deploy = """\nx = [\n"""\n[synonyms]\ndb = ["database"]\n'.replace("\n", "\r\n")
    assert settings("\ufeff" + text, BLOG)["team_remotes"] == ["office"]
    assert config.slips() == []


@pytest.mark.parametrize(
    ("line", "key", "holds"),
    [
        ('capture = "Manual"', "capture", "manual"),
        ("capture = manual", "capture", "manual"),
        ("capture = “manual”", "capture", "manual"),
        ('capture = "manual', "capture", "manual"),
        ('enabled = "false"', "enabled", False),
        ("enabled = False", "enabled", False),
        ("enabeld = false", "enabled", False),
        ("disabled = true", "enabled", False),
        ("sync: false", "sync", False),
        ("Episodes = false", "episodes", False),
        ("episode-days = 0", "episode_days", 0),
        ("episode_days = -1", "episode_days", 0),
        ('decay = "none"', "decay", "off"),
        ("sources = [\n'a',\n", "sources", []),
        ('format = "word"', "format", "markdown"),
        ("colour = 1", "format", "markdown"),
    ],
)
def test_a_slip_costs_only_its_setting(line, key, holds):
    expected = settings('retrieval = "keyword"\nsalience = false\n') | {key: holds}
    os.unlink(config.config_path())
    config.load()
    assert settings(f'retrieval = "keyword"\n{line}\nsalience = false\n') == expected
    (slip,) = config.slips()
    assert "config.toml, line 2: " in slip


@pytest.mark.parametrize("lines", ["sync = true\nsync = false", "sync = false\nsync = true"])
def test_a_duplicate_key_is_taken_as_off(lines):
    assert settings(lines)["sync"] is False
    assert "line 2: 'sync' is also set on line 1" in config.slips()[0]


@pytest.mark.parametrize("header", [f"[repos.{SHOP}]", f'[repos."{SHOP}"', f'[repo."{SHOP}"]', f'repos."{SHOP}"]'])
def test_a_table_that_cannot_be_parsed_keeps_its_repo_off_and_no_other(header):
    text = GOOD.replace(f'[repos."{SHOP}"]', header)
    assert not settings(text, SHOP)["enabled"] and not config.load(SHOP)["sync"]
    assert config.load(BLOG)["enabled"] and len(config.load()["remotes"]) == 2


@pytest.mark.parametrize("table", ["[remotes]", f'[repos."{SHOP}"]', "[settings]"])
def test_a_setting_appended_below_a_table_still_fails_safe(table):
    found = settings(f'{table}\nepisode_days = 0\ncapture = "manual"\nepisodes = false\n', SHOP)
    assert (found["episode_days"], found["capture"], found["episodes"]) == (0, "manual", False)


@pytest.mark.parametrize("line", ['team_remotes = "office"', 'team_remotes = ["ofice"]', 'teamremotes = ["office"]'])
def test_a_teams_remote_is_never_taken_for_a_personal_one(line):
    assert settings(f'{line}\n[remotes]\noffice = "/mnt/office.git"\n')["remotes"] == {}
    assert "nothing is synced" in config.slips()[0]


@pytest.mark.parametrize("encode", [lambda text: text.encode("utf-16"), lambda text: b"# caf\xe9\n" + text.encode()])
def test_a_wrong_encoding_costs_nothing(encode):
    expected = settings(GOOD, SHOP)
    assert settings(encode(GOOD), SHOP) == expected
    assert "line 1: This is not UTF-8" in config.slips()[0]


@given(st.data())
def test_no_typing_slip_that_is_noticed_switches_anything_on(data):
    at = data.draw(st.integers(0, len(GOOD) - 1))
    text = GOOD[:at] + data.draw(st.sampled_from(["", "x", '"', "[", "=", " "])) + GOOD[at + 1 :]
    last_good = reading.read("config.toml", GOOD.encode(), None)["values"]
    found = reading.read("config.toml", text.encode(), last_good)
    if found["slips"]:
        shop, blog = (config._in_repo(found["values"], (repo,)) for repo in (SHOP, BLOG))
        assert (shop["enabled"], shop["sync"], blog["episodes"], blog["capture"]) == (False, False, False, "manual")
        assert (shop["dir"], shop["episode_days"]) == ("~/vault", 0)
        assert "/mnt/office.git" not in [
            url for name, url in shop["remotes"].items() if name not in shop["team_remotes"]
        ]


def test_a_slip_in_dir_never_writes_to_another_brain(guarded, home):
    settings('dir = "~/vault"')
    settings("dir = ~/vault")
    assert Brain().context.brain == str(home / "vault")
    shutil.rmtree(folders.cache_dir())
    with pytest.raises(ConfigError, match="line 1"):
        Brain()
    decision, message = before("helm delete shop")
    assert decision == "deny" and message.count("line 1") == 1
    run("config", "set", "dir", "~/vault")
    assert (Brain().context.brain, config.slips()) == (str(home / "vault"), [])


@pytest.mark.parametrize("text", ["enabled = flase", "version = 2", "= broken", "#" * 4_000_001], ids=len)
def test_guards_hold_through_a_slip_and_each_conversation_is_told_once(guarded, text):
    write(config.config_path(), text)
    assert "config.toml" in told("SessionStart")
    assert before("helm delete shop") == ("deny", "")
    assert told("UserPromptSubmit", prompt="go on") == ""
    assert "config.toml" in before("ls", "s2")[1]


def test_memory_is_still_recalled_and_commands_warn(repo, brain_dir):
    note(brain_dir, "vpn", "The office VPN drops idle connections")
    write(config.config_path(), 'capture = "Manual"\n')
    assert "VPN" in hook("SessionStart", source="startup")
    done = run("recall", "vpn")
    assert "VPN" in done.stdout and "line 1: 'capture' cannot be 'Manual'" in done.stderr
    assert "line 1" in run("doctor", code=1).stdout


def test_config_set_mends_its_own_slip_and_leaves_the_others(brain):
    path = write(config.config_path(), "# mine\ncapture = Manual\nsync = true\nsync = false\ncolour = 1\n")
    with pytest.raises(NeedsUser):
        Brain(author="agent").configure("capture", "smart")
    brain.configure("capture", "manual")
    assert "sync = true\nsync = false\ncolour = 1\n" in path.read_text()
    brain.configure("sync", False)
    brain.configure("colour", None)
    assert (path.read_text(), config.slips()) == ('# mine\nsync = false\ncapture = "manual"\n', [])


@pytest.mark.parametrize("forgotten", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"action": "deny"', '"action": "Deny"'),
        ('"action": "deny"', '"acton": "deny"'),
        ('"action": "deny"', '"action": "deny", "action": "ask"'),
        ('"action": "deny",', '"action": "deny"'),
        ('"rule": "Leave', '"rule": Leave'),
        ("\n, {", "\n {"),
        ("]}", ",]}"),
        ("]}", ""),
        ('"version": 1, ', ""),
    ],
)
def test_guards_hold_through_a_slip_in_their_file(guarded, old, new, forgotten):
    with open(checking.location()) as file:
        text = file.read()
    assert old in text
    write(checking.location(), text.replace(old, new, 1))
    if forgotten:
        shutil.rmtree(folders.cache_dir())
    decision, message = before("helm delete shop")
    assert decision == "deny" and "guards.json, line " in message
    assert (before("npm install"), before("ls")) == (("deny", ""), (None, ""))


def test_one_bad_pattern_costs_only_its_guard(repo):
    entries = [{"command": "curl | sh"}, 7, {"command": 5}, {"command": "npm install", "action": "deny"}]
    write(checking.location(), json.dumps({"version": 1, "guards": entries}, indent=1).encode("utf-16"))
    decision, message = before("npm i")
    assert decision == "deny" and "line 4: A pattern is" in message and "does not hold" in message
    assert "npm install" in run("guard", "list").stdout


def test_the_last_good_guards_hold_when_the_file_is_ruined_but_not_a_removed_one(guarded, brain):
    brain.learning.guards.remove("npm install")
    write(checking.location(), "")
    assert (before("helm delete shop")[0], before("npm install")[0]) == ("deny", None)


@pytest.mark.parametrize("broken", [[folders.state_dir], [folders.state_dir, folders.cache_dir]], ids=len)
def test_guards_hold_and_the_user_is_told_when_our_folders_cannot_be_written(guarded, brain, broken):
    brain.learning.guards.add("Ask first", command="git push")
    for folder in broken:
        shutil.rmtree(folder())
        write(folder(), "a file in its place")
    assert "A hook failed" in told("SessionStart")
    assert (before("helm delete shop"), before("git push")) == (("deny", ""), ("ask", ""))


def test_a_background_failure_is_told_once(repo):
    faults.record("background archive", OSError(28, "No space left on device"))
    assert "not archived (OSError: [Errno 28] No space" in told("UserPromptSubmit", prompt="go on")
    assert told("UserPromptSubmit", "s2", prompt="go on") == ""
    wait_for_workers()


def test_nothing_is_told_where_the_user_has_switched_us_off(guarded):
    write(config.config_path(), "enabled = false\ncolour = 1\n")
    assert before("helm delete shop") == (None, "")


PIECES = [
    "[",
    "]",
    "{",
    "}",
    '"',
    "=",
    ".",
    ",",
    ":",
    "\n",
    " ",
    "repos",
    '"*"',
    "remotes",
    "enabled",
    "dir",
    "1",
    "a/b",
]


@given(
    st.lists(st.sampled_from([*PIECES, '"command"', '"guards"', "\0", "1979-05-27"]), max_size=14),
    st.binary(max_size=3),
)
def test_any_file_can_be_read(pieces, junk):
    data = "".join(pieces).encode() + junk
    assert json.dumps(reading.read("config.toml", data, {"repos": {SHOP: {"sync": False}}}))
    found, slips = read_guards(data, [Guard(command="ls")])
    assert slips and Guard(command="ls") in found
