"""Expiry and purges follow the table of state files."""

import os
import time

import pytest

from days_of_use import used_until
from plainbrain.core import folders, state
from plainbrain.core.context import Context
from plainbrain.core.state import expiry, rewriting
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
