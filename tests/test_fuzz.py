"""Seeded fuzzing of everything that reads text from outside."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import note
from plainbrain.core.store import Store
from plainbrain.errors import BrainError
from plainbrain.hook import answer
from plainbrain.search import sources

PIECES = [
    *("---", "\n", "\r\n", "\r", " ", "\t", "# ", "## ", "### ", "- ", "* ", "1. ", "[ ] ", "```", "`", "<!--", "-->"),
    *("name: ", "description: ", "metadata:", "  type: ", "tags: ", "modified: ", "status: ", ":", '"', "'", "|", ">"),
    *("[", "]", "(", ")", "{", "}", "[[", "]]", "a.md", "\\", "\\ud83d", "*x", "&x", "!!x", "\ufeff", "用", "🚀", "x"),
    *(
        "2026-03-02",
        "9999-99-99",
        "0001-01-01T00:00:00+14:00",
        "9999-12-31T23:59:59-12:00",
        "**Status**: ",
        "**Rule:** ",
    ),
    *("DEC-001 — ", "**Supersedes:** DEC-001", "<private>", "BEGIN", "END", '{"id": "mem_1", "content": ', "null", ","),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
FILES = ["a.md", "MEMORY.md", "CLAUDE.md", "STATUS.md", "TODO.md", "lessons.md", "2026-03-02.md", "mem.jsonl"]


@pytest.mark.parametrize("file", [*FILES, ".pi/project/decisions.md", ".pi/project/charter.md"])
@settings(max_examples=150)
@given(text=TEXTS | st.builds("---\n{}\n---\n{}".format, TEXTS, TEXTS))
def test_any_text_reads_as_memories_with_distinct_ids(file, text):
    found = sources.parse(Store(id="s", kind="project", root="/s"), file, text)
    assert len({memory.id for memory in found}) == len(found)
    json.dumps([memory.as_dict() for memory in found], ensure_ascii=False).encode()


@settings(max_examples=60)
@given(text=TEXTS, kind=st.sampled_from(["rule", "gotcha", "live-state", "idea", "decision"]), hint=TEXTS)
def test_any_claim_is_refused_or_can_be_read_back(brain, text, kind, hint):
    try:
        done = brain.remember(f"word {text}", True, kind=kind, scope="repo", why=hint, name=hint, topic=hint)
    except BrainError as error:
        assert str(error)
    else:
        assert done.id


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS, lambda inner: st.lists(inner, max_size=2), max_leaves=3
)
ARGUMENTS = st.dictionaries(st.sampled_from(["command", "file_path", "content", "new_string", "edits"]), JUNK)


@settings(max_examples=150)
@given(
    event=st.sampled_from(
        ["SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"]
    ),
    fields=st.dictionaries(
        st.sampled_from(["session_id", "prompt", "error", "source", "agent_id"]), JUNK | st.just("\ud83d\0")
    ),
    tool=st.sampled_from(["Bash", "Read", "Edit", "Write", "mcp__plainbrain__remember"]),
    arguments=ARGUMENTS | JUNK,
)
def test_any_payload_gets_silence_or_valid_json(repo, brain_dir, event, fields, tool, arguments):
    if not brain_dir.exists():
        note(brain_dir, "a", "A note about x", "See a.md")
    payload = {"hook_event_name": event, "cwd": os.getcwd(), "tool_name": tool, "tool_input": arguments, **fields}
    assert isinstance(json.loads(answer("claude", json.dumps(payload).encode()) or "{}"), dict)
