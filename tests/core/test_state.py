"""The table of state files is complete, and expiry and purges follow it."""

import ast
import json
import os
import re
import time
from pathlib import Path

import pytest

from days_of_use import used_until
from helpers import ROOT, hook, run, wait_for_workers, write
from plainbrain.brain import Brain
from plainbrain.core import folders, state
from plainbrain.core.context import Context
from plainbrain.core.state import expiry, faults, rewriting
from plainbrain.core.times import DAY


@pytest.fixture
def context(repo):
    return Context()


def declare(monkeypatch, **fields):
    kind = state.Kind("drafts", "draft", **fields)
    monkeypatch.setattr(state, "KINDS", (*state.KINDS, kind))
    return kind


def written(path, value, days_ago=0):
    folders.write_json(path, value)
    moment = time.time() - days_ago * DAY
    os.utime(path, (moment, moment))
    return path


def test_a_declared_kind_expires_by_its_days_unless_it_has_its_own_rule(context, monkeypatch):
    kind = declare(monkeypatch, keep_days=10, by_repo=True)
    old = written(kind.path(context, "shop", "old.json"), {}, days_ago=12)
    fresh = written(kind.path(context, "shop", "fresh.json"), {}, days_ago=8)
    cue = written(state.CUES.path(context, "shop", "sure.json"), {}, days_ago=400)
    proposal = written(state.INBOX.path(context, "1.json"), {}, days_ago=400)
    used_until(time.time())

    expiry.expire(context)

    assert list(filter(os.path.exists, [old, fresh, cue, proposal])) == [fresh, cue, proposal]


def test_a_declared_kind_is_rewritten_with_its_repo(context, monkeypatch):
    kind = declare(monkeypatch, purge=state.CUT_WORDS, by_repo=True)
    here = written(kind.path(context, "shop", "a.json"), {"text": "ask Lee", "id": "Lee"})
    elsewhere = written(kind.path(context, state.NO_REPO, "a.json"), {"text": "ask Lee"})

    def revise(trace):
        if trace.kind is kind and trace.repo == "shop":
            return rewriting.reworded(trace.fields, lambda text: text.replace("Lee", "..."))
        return trace.fields

    assert rewriting.in_words(rewriting.rewrite(context, revise)) == "1 draft"
    assert folders.read_json(here) == {"text": "ask ...", "id": "Lee"}
    assert folders.read_json(elsewhere) == {"text": "ask Lee"}


def test_a_derived_file_is_dropped_if_it_names_a_purged_id(context):
    as_key = written(state.STALE.path(context, "a.json"), {"stale": {"brain/x.md": "gone"}})
    as_value = written(state.DECAY.path(context, "a.json"), {"faded": ["brain/x.md"]})
    other = written(state.DECAY.path(context, "b.json"), {"faded": ["brain/y.md"]})

    rewriting.drop_files_naming(context, {"brain/x.md"})

    assert list(filter(os.path.exists, [as_key, as_value, other])) == [other]


OUR_FOLDER = re.compile(r".*context(\(.*\))?\.state|self\.state|(folders\.)?(state|data)_dir\(\)", re.IGNORECASE)


def joins_in(source):
    """The lines that put a name after the state or data folder."""
    found = []
    for node in ast.walk(ast.parse(source)):
        starts = []
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("os.path.join", "Path"):
            starts = node.args[:-1]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith((".glob", ".rglob", ".joinpath")):
            starts = [node.func.value]
        elif isinstance(node, ast.BinOp):
            starts = [node.left]
        elif isinstance(node, ast.JoinedStr):
            parts = zip(node.values, node.values[1:], strict=False)
            starts = [part.value for part, after in parts if str(getattr(after, "value", "")).startswith("/")]
        for start in starts:
            if OUR_FOLDER.fullmatch(re.sub(r"^Path\((.*)\)$", r"\1", ast.unparse(start))):
                found.append(node.lineno)
    return found


@pytest.mark.parametrize(
    "line",
    [
        "os.path.join(self._context.state, 'x')",
        "Path(folders.data_dir(), 'x')",
        "Path(context.state) / 'x'",
        "Path(context.state).glob('x/*')",
        "f'{folders.state_dir()}/x'",
    ],
)
def test_a_join_is_noticed(line):
    assert joins_in(line) == [1]


def test_only_the_table_joins_a_name_onto_our_folders():
    source = ROOT / "src" / "plainbrain"
    found = [
        f"{path.relative_to(source)}:{line}"
        for path in source.rglob("*.py")
        if path != source / "core" / "state" / "__init__.py"
        for line in joins_in(path.read_text(encoding="utf-8"))
    ]
    assert found == [], "Declare the file in core/state/__init__.py, and build its path from that kind."


def test_a_used_home_holds_only_declared_kinds(repo, home):
    said = {"type": "user", "sessionId": "s1", "uuid": "u1", "cwd": str(repo), "timestamp": "2026-01-02T10:00:00Z"}
    transcript = write(home / "talk.jsonl", json.dumps({**said, "message": {"role": "user", "content": "Hi"}}) + "\n")
    run("config", "set", "capture", "everything")
    run("project", "init", "--yes")
    run("remember", "The staging database is reset every Monday")
    run("session", "start", "Ship the cart")
    run("session", "close")
    run("remote", "add", "spare", f"sqlite://{home / 'spare.db'}")
    run("sync")
    faults.record("background", OSError("The disk is full."))
    hook("SessionStart", source="startup")
    hook("UserPromptSubmit", prompt="From now on, always use tabs. When is the staging database reset?")
    hook("SessionEnd", transcript_path=str(transcript))
    wait_for_workers()
    run("off")

    folders_by_place = {
        state.IN_BRAIN_STATE: Context().state,
        state.IN_USER_STATE: folders.state_dir(),
        state.IN_USER_DATA: folders.data_dir(),
    }
    for place, folder in folders_by_place.items():
        declared = {kind.name for kind in state.KINDS if kind.place == place}
        # SQLite keeps files of its own beside a database.
        names = {re.sub(r"-(journal|wal|shm)$", "", path.name) for path in Path(folder).iterdir()}
        assert names
        assert names - declared == set(), place


def test_a_kind_that_is_one_file_expires_too(brain, monkeypatch):
    kind = state.Kind("toy.json", "toy", keep_days=2)
    monkeypatch.setattr(state, "KINDS", (kind,))
    path = write(kind.path(brain.context), "{}")
    expiry.expire(brain.context)
    assert path.exists()
    later = time.time() + 5 * 86400
    used_until(later)
    expiry.expire(Brain(clock=lambda: later).context)
    assert not path.exists()
