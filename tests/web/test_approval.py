"""A button does what its page showed, and a page shows text as it was written."""

import html
import json
import re
from pathlib import Path

import pytest

from helpers import make_repo, note, snapshot, write
from plainbrain.brain import Brain

REFUSAL = "no longer the change that you were shown"
RULES = "# Shop\n\n## Never do\n\n- Push to the main branch\n- Push to the release branch\n"


def hidden(page):
    return {name: html.unescape(text) for name, text in re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', page.html)}


def test_accept_refuses_a_proposal_that_would_go_elsewhere(web, repo, home):
    (id,) = Brain(author="agent").remember("Always use pnpm here", kind="rule", scope="repo").proposals
    shown = hidden(web.get("inbox"))
    (repo / "CLAUDE.md").rename(repo / "AGENTS.md")
    before = snapshot(home)
    refused = web.post("accept", id=id, **shown)
    assert REFUSAL in refused.words and "AGENTS.md" in refused.words and snapshot(home) == before
    assert "Accepted" in web.post("accept", id=id, **hidden(refused)).words


def test_apply_refuses_fixes_that_were_not_shown(web, brain_dir, home):
    note(brain_dir, "port", "Staging is on port 8081")
    shown = hidden(web.get("fix"))
    write(brain_dir / "draft.md", "An unfinished thought.\n")
    before = snapshot(home)
    refused = web.post("fix", **shown)
    assert REFUSAL in refused.words and "draft.md" in refused.words and snapshot(home) == before
    assert "Fixed" in web.post("fix", **hidden(refused)).words


@pytest.mark.parametrize(
    ("page", "fields"),
    [
        ("merge", {"id": "host", "other": "port"}),
        ("archive", {"id": "port"}),
        ("correct", {"id": "port", "text": "No"}),
    ],
)
def test_a_form_refuses_a_memory_that_changed_behind_it(web, brain_dir, home, page, fields):
    note(brain_dir, "host", "Staging is stage-1")
    note(brain_dir, "port", "Staging port", "It is 8081.")
    shown = hidden(web.get(page, **fields))
    note(brain_dir, "port", "Staging port", "It is 443 since the move.")
    before = snapshot(home)
    refused = web.post(page, **fields, **shown)
    assert REFUSAL in refused.words and "443 since the move" in refused.words and snapshot(home) == before
    assert web.post(page, **fields, **hidden(refused)).status == 200 and snapshot(home) != before


def test_merging_into_a_wider_note_takes_a_tick(web, brain, brain_dir):
    note(brain_dir, "host", "Staging is stage-1")
    fields = {"id": "host", "other": brain.remember("Our staging is on port 8081", kind="repo-fact", scope="repo").id}
    shown = web.get("merge", **fields)
    assert "recalled in every repo" in shown.words
    assert "Tick the box" in web.post("merge", **fields, **hidden(shown)).words
    assert "merged into" in web.post("merge", **fields, **hidden(shown), widen="on").words


def test_correcting_a_long_note_offers_its_passages(web, brain_dir):
    path = note(brain_dir, "staging", "All about staging", "It is on port 8081.\n\nBackups run at two.")
    assert 'name="passage" value="Backups run at two."' in web.get("correct", id="staging").html
    assert "Backups run at six." in web.post("correct", id="staging", text="Backups run at six.").words
    web.post("correct", id="staging", text="Backups run at six.", passage="Backups run at two.")
    assert "It is on port 8081.\n\nBackups run at six." in path.read_text()


def test_restoring_a_corrected_rule_offers_to_retire_the_other(web, brain):
    new = brain.correct("format-with-ruff", "Format with black")
    restored = web.post("restore", id=brain.memories(status="corrected")[0].id)
    (link,) = re.findall(r'href="([^"]*)">Retire the other', restored.html)
    assert f"Archive {new.name}" in web.send("GET", link).words


@pytest.mark.parametrize("how", ["by hand", "archived", "merged", "twin left"])
def test_a_rule_that_was_removed_is_never_taken_for_another(web, brain, brain_dir, repo, home, how):
    twin = "\n## Hotfixes\n\n- Push to the main branch\n" if how == "twin left" else ""
    path = write(repo / "CLAUDE.md", RULES + twin)
    rule = min(brain.memories(form="rule"), key=lambda memory: memory.line)
    shown = hidden(web.get("edit", id=rule.id))
    if how == "archived":
        brain.archive(rule.id)
    elif how == "merged":
        brain.merge(str(note(brain_dir, "git", "Git habits")), rule.id, widen=True)
    else:
        path.write_text(path.read_text().replace("- Push to the main branch\n", "", 1))
    before = snapshot(home)
    refused = web.post("edit", **shown, text="- Push to main, ever")
    assert "It was removed" in refused.words and "Push to main, ever" in refused.words
    web.post("edit", **hidden(refused), text="- Push to main, ever")
    assert "release branch" not in refused.words and snapshot(home) == before


@pytest.mark.parametrize("body", ["Ask Ann.", "Ask Ann.\n\n---\n\nOr Bob.", "# Port\n\n---\n\nOr Bob."])
@pytest.mark.parametrize(("old", "new"), [("\n---\n", "\n"), ("\n---\n", "\n--\n"), ("---\n", "")])
def test_an_edit_that_breaks_the_header_is_refused(web, brain, brain_dir, home, body, old, new):
    note(brain_dir, "port", "Staging is on port 8081", body)
    draft, before = brain.draft("port"), snapshot(home)
    refused = web.post("edit", **draft.replace(text=draft.text.replace(old, new, 1) + " My words.").as_dict())
    assert refused.status == 400 and "front matter" in refused.words and "My words." in refused.words
    assert snapshot(home) == before


def converse(repo, text):
    turn = {"session": "monday", "id": "1", "time": "2026-01-05T10:00:00Z", "speaker": "user", "text": text}
    with Brain(cwd=repo) as brain:
        brain.ingest(write(Path(f"{repo}.jsonl"), json.dumps(turn) + "\n"))
        return brain.context.repo_key


def test_conversations_of_one_name_stay_apart(web, repo, home):
    converse(repo, "About the cart")
    blog = converse(make_repo(home / "blog", {"README.md": "A blog"}), "About the feed")
    for query, own, other in (({}, "cart", "feed"), ({"repo": blog}, "feed", "cart"), ({"of": blog}, "feed", "cart")):
        words = web.get("conversation", session="monday", **query).words
        assert own in words and other not in words


def test_a_conversation_is_shown_as_typed(web, repo):
    text = "**See** app/__init__.py, `build/*.o` dist/*.js <b>\nTraceback:\n    raise X\n# not a title"
    converse(repo, text)
    assert text in html.unescape(web.get("conversation", session="monday").html)
    assert "**See** app/__init__.py, `build/*.o`" in web.get("project").words


def test_every_view_gives_a_rule_its_heading(web, brain, repo):
    write(repo / "CLAUDE.md", RULES)
    id = brain.find("push-to-main-branch").id
    for page in ("memory", "edit", "correct", "archive", "graph"):
        assert "Never do" in web.get(page, id=id).words, page
    assert "Never do] Push to the main branch" in web.get().words
    assert "Never do] push-to-main-branch" in web.get("health", tab="decay", tier="permanent").words
    assert "Never do" in web.get("memory", id=brain.archive(id).id).words
