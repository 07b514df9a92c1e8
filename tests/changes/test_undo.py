"""Undo keeps the meaning of later writes, or refuses."""

import json
import os
import sqlite3
import tomllib
import zlib
from pathlib import Path

import pytest

from helpers import run, snapshot, write
from plainbrain.changes.plan import Edit
from plainbrain.changes.undo import files
from plainbrain.changes.undo.refusal import Refusal
from plainbrain.core import config
from plainbrain.errors import Conflict
from plainbrain.guards import checking

RULE = {"kind": "rule", "scope": "repo"}
GOTCHA = {"kind": "gotcha", "scope": "all"}


def undone(name, *versions):
    """The file without the change from its first version to its second. A `/` stands for a line's end."""
    before, after, now = (text.replace("/", "\n") if name.endswith(".md") else text for text in versions)
    text = files.reverted(Edit(os.path.abspath(name), before, after), now)
    return text.replace("\n", "/") if name.endswith(".md") else text


def refusal(brain, home, change=None):
    before = snapshot(home)
    with pytest.raises(Conflict) as refused:
        brain.undo(change)
    assert snapshot(home) == before
    return str(refused.value)


MARKDOWN = {
    "heading": ("## No/- a/", "## No/- a//## Do/- b/", "## No/- a//## Do/- b/- c/", "## No/- a//## Do/- c/"),
    "heading not needed": ("## A/", "## A//## B/- b/", "## A//## B/- b//## C/- c/", "## A//## C/- c/"),
    "subsection": ("# T/", "# T/## B/- b/", "# T/## B/- b/### C/- c/", "# T/## B/### C/- c/"),
    "underlined heading": ("", "Do/---/- b/", "Do/---/- b/- c/", "Do/---/- c/"),
    "lead-in": ("Do:/- a/", "Do:/- a//No:/- b/", "Do:/- a//No:/- b/- c/", "Do:/- a//No:/- c/"),
    "table": ("# T/", "# T//| A |/|---|/| 1 |/", "# T//| A |/|---|/| 1 |/| 2 |/", "# T//| A |/|---|/| 2 |/"),
    "fence": ("# T/", "# T//```/a/```/", "# T//```/a/b/```/", "# T//```/b/```/"),
    "front matter": ("x/", "---/a: 1/---/x/", "---/a: 1/b: 2/---/x/", "---/b: 2/---/x/"),
    "moved by hand": ("## A/## B/", "## A/- a/## B/", "## A/## B/- a/- b/", "## A/## B/- b/"),
    "reworded heading": ("## A/- x/", "## A/- x/- a/", "## B/- x/- a/", "## B/- x/"),
    "same steps": ("- x/", "- x/- a/  - go/", "- a/  - go/- b/  - go/", "- b/  - go/"),
    "same line elsewhere": ("## A/## B/", "## A/## B/- a/", "## A/- a/## B/- a/", "## A/- a/## B/"),
    "back past a heading": ("## No/- a/- b/", "## No/- a/", "## No/## Do/- a/", "## No/- b/## Do/- a/"),
    "back past a lead-in": ("## A/- a/- b/", "## A/- a/", "## A/Ask://- a/", "## A/- b//Ask://- a/"),
    "back past nested lines": ("- a/- b/", "- a/", "- a/  - why/", "- a/  - why/- b/"),
    "heading comes back": ("## No/- a/## B/", "## No/## B/", "## B/- b/", "## No/- a/## B/- b/"),
    "section comes back": ("## A/## No/- b/", "## A/", "## A/- a/", "## A/- a/## No/- b/"),
    "moved correction": ("## No/- a/", "## No/- b/", "## No/## Do/- b/", "## No/- a/## Do/"),
    "reworded title": ("# S/## A/- a/", "# S/## A/", "# Shop/## A/", "# Shop/## A/- a/"),
    "no last newline": ("- a", "- a/- b/", "- z/- a/- b/", "- z/- a"),
}


@pytest.mark.parametrize("case", MARKDOWN)
def test_markdown_keeps_its_meaning(case):
    *versions, expected = MARKDOWN[case]
    assert undone("guide.md", *versions) == expected


@pytest.mark.parametrize(
    "versions",
    [
        ("- No pushes/", "- No pushes/- Use tabs/", "- No pushes/- Use tabs/  - except on Fridays/"),
        ("## Never/- a/- b/", "## Never/- a/", "## Always/- a/"),
        ("Never:/- a/", "- a/", "- a/- b/"),
        ("- a/- b/", "- a/", "- b/- a/"),
    ],
    ids=["parent bullet", "reworded heading", "lead-in over a later line", "typed in again"],
)
def test_markdown_is_refused_where_a_meaning_would_change(versions):
    with pytest.raises(Refusal):
        undone("CLAUDE.md", *versions)


def test_the_check_stops_a_wrong_reversal(monkeypatch):
    monkeypatch.setattr(files.markdown, "revert", lambda *texts: "## No\n- a\n- c\n")
    with pytest.raises(Refusal, match="meaning of '- c'"):
        undone("CLAUDE.md", *MARKDOWN["heading"][:3])


def test_a_refusal_shows_no_secret():
    token = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"
    with pytest.raises(Refusal) as refused:
        undone("CLAUDE.md", f"## {token}/- a/- b/", f"## {token}/- a/", "## Other/- a/")
    assert token not in str(refused.value)


SETTINGS = {
    "table": ("a.toml", "", "[r]\na = 1\n", "[r]\na = 1\n# mine\nb = 2\n", "[r]\n# mine\nb = 2\n"),
    "array": ("a.toml", "", "t = ['a']\n", "t = ['a', 'b']  # both\n", "t = ['b']  # both\n"),
    "key and comment": ("a.toml", "a = 1  # why\n", "", "[r]\nb = 2\n", "a = 1  # why\n[r]\nb = 2\n"),
    "value": ("a.toml", "a = 1\r\n", "a = 2\r\n", "a = 2  # so\r\nb = 3\r\n", "a = 1  # so\r\nb = 3\r\n"),
    "inline table": ("a.toml", "", "[r]\na = 1\n", "r = {a = 1,b = 2}\n", "r = {b = 2}\n"),
    "json key": ("a.json", "{}", '{"a": 1}', '{"a": 1, // mine\n"b": 2}', '{// mine\n"b": 2}'),
    "json item": ("a.json", "{}", '{"h": {"E": [1]}}', '{"h": {"E": [1, 2]}}', '{"h": {"E": [2]}}'),
    "json item back": ("a.json", '{"l": [1, 2]}', '{"l": [2]}', '{"l": [2, 3]}', '{"l": [1, 2, 3]}'),
    "json list back": ("a.json", '{"l": [1, 2]}', '{"l": [2]}', '{"x": 0, "l": []}', '{"x": 0, "l": [\n    1\n  ]}'),
}


@pytest.mark.parametrize("case", SETTINGS)
def test_settings_keep_their_values_and_comments(case):
    *versions, expected = SETTINGS[case]
    assert undone(*versions) == expected


@pytest.mark.parametrize(
    "versions",
    [
        ("a.toml", "a = 1\n", "a = 2\n", "a = 3\n"),
        ("a.toml", "", "a = 1\n", "a = true\n"),
        ("a.toml", "", "a = 1\n", "a = 1\nb =\n"),
        ("a.toml", "", "[servers.us]\nrun = 'x'\n", "[servers.us]\nrun = 'x'\nenv = 'mine'\n"),
        ("a.json", "{}", '{"s": {"us": {"run": 1}}}', '{"s": {"us": {"run": 1, "env": 2}}}'),
        ("a.json", "{}", '{"s": {"us": 1}}', '{"s": {/* mine */ "us": 1}}'),
        ("a.json", '{"g": [{"id": 1}]}', '{"g": []}', '{"g": [{"id": 1, "new": 2}]}'),
    ],
)
def test_settings_are_refused_where_something_would_be_lost(versions):
    with pytest.raises(Refusal):
        undone(*versions)


def test_first_of_two_rules(brain, repo):
    write(repo / "CLAUDE.md", start := "# Shop\n\n## Never do\n\n- Publish drafts\n")
    first = brain.remember("Spell out each acronym", **RULE)
    second = brain.remember("Resize photos to 800 pixels", **RULE)
    brain.undo(first.change)
    assert (repo / "CLAUDE.md").read_text() == f"{start}\n## Conventions\n\n{second.text}\n"


def test_first_of_two_remotes(brain, home):
    first = brain.remotes.add("one", str(home / "one.git"), team=True)
    brain.remotes.add("two", str(home / "two.git"), team=True)
    brain.undo(first.change)
    stored = tomllib.loads(Path(config.config_path()).read_text())
    assert (list(stored["remotes"]), stored["team_remotes"]) == (["two"], ["two"])


def test_first_of_two_guards(brain):
    first = brain.learning.guards.add("No npm", command="npm")
    second = brain.learning.guards.add("No yarn", command="yarn", action="deny")
    brain.undo(first.change)
    assert brain.learning.guards.check("yarn add x").decision == "deny"
    assert [guard.command for guard in checking.load()] == ["yarn"]
    brain.undo(second.change)
    assert checking.load() == []


def test_first_of_two_status_facts(brain):
    first = brain.remember("PR #7 is failing", kind="live-state", scope="repo")
    second = brain.remember("PR #7 is merged", kind="live-state", scope="repo")
    kept = brain.find(second.id)
    brain.undo(first.change)
    assert [(each.body, each.heading, each.repo) for each in brain.memories(form="status")] == [
        (kept.body, kept.heading, brain.context.repo_key)
    ]
    brain.undo(second.change)
    assert "PR #7" not in Path(first.path).read_text()


@pytest.mark.parametrize("format", ["markdown", "jsonl"])
def test_first_of_two_merges(brain, format):
    brain.configure("format", format)
    kept, one, two = (brain.remember(f"The {word} cache is stale", **GOTCHA) for word in ("page", "font", "icon"))
    first = brain.merge(kept.id, one.id)
    brain.merge(kept.id, two.id)
    brain.undo(first.change)
    body = brain.find(kept.id).body
    assert ("font" in body, "icon" in body, brain.find(one.id).active) == (False, True, True)


def test_install_is_undone_around_the_users_own_hook(brain, home):
    path = write(home / ".gemini/settings.json", '{\n  // mine\n  "theme": "dark"\n}\n')
    run("install", "gemini", "--yes")
    write(path, path.read_text().replace('"hooks": {', '"hooks": {\n    "Mine": [],  // keep', 1))
    brain.undo()
    assert " ".join(path.read_text().split()) == '{ // mine "theme": "dark", "hooks": { "Mine": [] // keep } }'


def test_refusal_names_the_later_change(brain, home):
    first = brain.remember("Use tabs", **RULE)
    later = brain.correct(first.id, "Use spaces")
    assert f"(change {later.change})" in refusal(brain, home, first.change)


def test_a_later_change_that_says_the_same_is_not_undone_with_it(brain, home):
    first = brain.configure("decay", "off")
    brain.configure("decay", "moderate")
    again = brain.configure("decay", "off")
    assert f"brain undo {again.change}" in refusal(brain, home, first.change)


@pytest.mark.parametrize("new_name", ["other.md", "Baz.md", "deep/baz.md", "projects/blog-0123abcd/baz.md"])
def test_a_renamed_note_is_not_called_undone(brain, home, brain_dir, new_name):
    path = Path(brain.remember("Baz needs qux", name="baz", **GOTCHA).path)
    text = path.read_text()
    path.unlink()
    moved = write(brain_dir / new_name, text.replace("needs qux", "wants a quux"))
    assert f"in force in {moved}" in refusal(brain, home)


def test_a_rule_that_moved_to_another_file_is_not_called_undone(brain, home, repo):
    original = (repo / "CLAUDE.md").read_text()
    brain.remember("Use tabs in makefiles", **RULE)
    write(repo / "CLAUDE.md", original)
    write(repo / "AGENTS.md", "* Use tabs in Makefiles, always.\n")
    assert "in force in" in refusal(brain, home)


def test_a_note_deleted_by_hand_loses_its_index_line(brain, brain_dir):
    os.unlink(brain.remember("Baz needs qux", **GOTCHA).path)
    assert "already gone" in brain.undo().warnings[0]
    assert not (brain_dir / "INDEX.md").exists()


def test_a_copy_that_stays_in_force_is_named(brain, repo):
    brain.remember("Use tabs", **RULE)
    write(repo / "AGENTS.md", (repo / "CLAUDE.md").read_text())
    assert f"still in force in {repo / 'AGENTS.md'}" in brain.undo().warnings[0]


def test_undo_follows_a_link_left_in_the_files_place(brain, repo):
    original = (repo / "CLAUDE.md").read_text()
    brain.remember("Use tabs", **RULE)
    (repo / "CLAUDE.md").rename(repo / "AGENTS.md")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    assert not brain.undo().warnings
    assert (repo / "CLAUDE.md").is_symlink() and (repo / "AGENTS.md").read_text() == original


def test_journal_images_of_the_first_release(brain):
    brain.learning.guards.add("No npm", command="npm")
    start, npm = '{"version": 1, "guards": [\n', '{"id": "a", "rule": "No npm", "command": "npm"}\n'
    edit = {"path": checking.location(), "before": None, "after": f"{start}  {npm}]}}\n", "template": None}
    images = zlib.compress(json.dumps([{**edit, "private": True}]).encode())
    db = sqlite3.connect(brain.writer.journal.path, isolation_level=None)
    db.execute("UPDATE images SET edits = ?", (images,))
    db.close()
    write(checking.location(), f'{start}  {npm}, {{"id": "b", "rule": "No yarn", "command": "yarn"}}\n]}}\n')
    brain.undo()
    assert [guard.id for guard in checking.load()] == ["b"]
