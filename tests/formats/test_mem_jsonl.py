import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.core.store import Store
from plainbrain.formats import mem_jsonl
from plainbrain.search import sources

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def line(n=1, **fields):
    return json.dumps({"id": f"mem_0000000{n}", "topic": f"Topic {n}", "content": f"Fact {n}", **fields})


def parse(text):
    return sources.parse(Store(id="brain", kind="brain", root="/brain"), "mem.jsonl", text)


def test_a_record_reads_as_a_memory():
    fields = {"category": "Tools", "tags": ["a", "b"], "priority": "HIGH", "updated": "2026/03/11", "project": "shop"}
    first, second = parse(f"\n{line(1, **fields, mood=3)}\n{line(2, project='Global', tags='x, y')}")
    assert (first.key, first.line, first.end_line, first.form) == ("mem_00000001", 2, 2, "record")
    assert (first.name, first.body, first.category, first.priority) == ("Topic 1", "Fact 1", "tools", "high")
    assert (first.modified, first.repo, first.scope, first.fields) == ("2026-03-11", "shop", "repo", {"mood": "3"})
    assert (second.scope, second.tags) == ("global", ("x", "y"))


def test_line_endings_marks_and_letter_case_change_nothing():
    clean = f"{line(1)}\n{line(2)}\n"
    assert len(parse(clean)) == 2
    assert parse(f"\ufeff{line(1)}\r\n\ufeff {line(2).replace('topic', 'Topic')}") == parse(clean)


@pytest.mark.parametrize(
    "fields",
    [
        {"content": "Kept <private>hidden"},
        {"content": "Kept <private>hidden</private> too"},
        {"content": f"Kept\n{TOKEN}"},
        {"content": 'Kept, with DB_PASSWORD="hidden9x$Q2w"'},
        {"content": "Kept", "api_key": "hidden9xQ2wZ81LmN4"},
        {"content": "Kept", "more": {"deep": [TOKEN]}, "tags": [TOKEN], "topic": TOKEN, "id": TOKEN},
    ],
)
def test_a_secret_leaves_its_record_and_its_neighbours_readable(fields):
    found = parse("\n".join([line(1), line(2, **fields), line(3)]))
    assert [memory.body[:4] for memory in found] == ["Fact", "Kept", "Fact"]
    assert "hidden" not in repr(found) and TOKEN not in repr(found)


def test_lines_that_hold_no_memory_are_named():
    lines = [line(1), '{"id": "mem_1", "content": "cut', "", '{"role": "user", "content": "hi"}', "[" * 100_000, "7"]
    assert len(mem_jsonl.read(lines)) == 1
    assert [problem.line for problem in mem_jsonl.problems("", lines)] == [2, 4, 5, 6]
    assert not mem_jsonl.is_foreign(lines) and mem_jsonl.is_foreign(lines[1:]) and not mem_jsonl.is_foreign(lines[1:3])


def test_missing_and_repeated_ids_still_give_distinct_keys():
    lines = [line(1), line(1), line(2, id=None), line(2, id=None), line(3, id=7)]
    assert len({memory.key for memory in mem_jsonl.read(lines)}) == 5


def test_an_update_changes_only_its_own_bytes():
    old = '{ "Topic": "caf\\u00e9", "n": 1.50, "gone": {"a": "}"}, "content": "x" } '
    new = mem_jsonl.updated(old, {"topic": "café", "gone": None, "content": "y", "status": "withdrawn", "no": None})
    assert new == '{ "Topic": "caf\\u00e9", "n": 1.50, "content": "y", "status": "withdrawn" } '


@given(
    st.dictionaries(st.sampled_from("abcd"), st.text()), st.dictionaries(st.sampled_from("cde"), st.none() | st.text())
)
def test_any_update_stays_one_line_of_json(record, changes):
    record = {**record, "content": ""}
    new = mem_jsonl.updated(mem_jsonl.render(record), changes)
    assert len(new.splitlines()) == 1
    assert list(json.loads(new).items()) == [item for item in {**record, **changes}.items() if item[1] is not None]


def test_memories_saved_as_one_json_list_are_named():
    (problem,) = mem_jsonl.problems("", ['[{"topic": "a", "content": "Jobs use Redis"}]'])
    assert "a line of its own" in problem.message
