"""Ranking, with and without the encoder."""

import os
import shutil
from pathlib import Path

import pytest

from helpers import note, write
from plainbrain.core import config, folders
from plainbrain.core.context import Context
from plainbrain.core.state.usage import Usage
from plainbrain.errors import BadInput, ModelUnavailable
from plainbrain.search import lexicon
from plainbrain.search.search import Search

FILLER = "The meeting covered the budget for office furniture and the seating plan.\n\n"


@pytest.fixture
def notes(brain_dir):
    note(brain_dir, "passwords", "Passwords are hashed with argon2 before they are stored")
    note(brain_dir, "releases", "Never deploy to production on a Friday")
    note(brain_dir, "images", "Thumbnails are resized by a background worker")
    return brain_dir


def search():
    opened = Search(Context())
    opened.refresh()
    return opened


def embedded():
    opened = search()
    opened.embed()
    return opened


def names(hits):
    return [hit.name for hit in hits]


def test_without_the_encoder_keywords_still_work(notes):
    opened = Search(Context())
    assert opened.refresh() is False
    assert names(opened.ranked("friday")) == ["releases"]
    for work in (opened.embed, lambda: opened.ranked("friday", mode="semantic")):
        with pytest.raises(ModelUnavailable, match=r"brain index|needs onnxruntime"):
            work()
    with pytest.raises(BadInput, match="keyword, semantic, hybrid"):
        opened.ranked("friday", mode="fuzzy")


def test_signals_add_up_and_the_excerpt_is_the_match(brain_dir):
    note(brain_dir, "minutes", "Minutes", FILLER * 40 + "Rotate the signing key with bin/rotate.sh.\n\n" + FILLER * 9)
    [hit] = search().ranked("signing key bin/rotate.sh")
    assert hit.score == pytest.approx(sum(hit.signals.values()), abs=1e-3)
    assert {"keywords", "entities", "nearness"} <= hit.signals.keys()
    assert hit.excerpt.startswith("Rotate the signing key")


def test_synonyms_work_both_ways(brain_dir):
    write(config.config_path(), '[synonyms]\nk8s = ["kubernetes", "container platform"]\n')
    note(brain_dir, "short", "k8s is on 1.30")
    note(brain_dir, "long", "The container platform is shared")
    assert sorted(names(search().ranked("Kubernetes"))) == ["long", "short"]


def test_links_are_followed_one_hop_either_way(brain_dir):
    note(brain_dir, "outage", "The checkout outage", "Caused by [[pool_size]].")
    note(brain_dir, "pool-size", "Ten connections", "See [[hardware]].")
    note(brain_dir, "hardware", "Two machines")
    note(brain_dir, "apology", "What we told customers", "After [[outage]].")
    first, *rest = search().ranked("checkout")
    assert (first.name, sorted(names(rest))) == ("outage", ["apology", "pool-size"])


def test_priors_break_ties_but_do_not_outweigh_a_match(brain_dir):
    for name, fields in {"aa": {}, "bb": {"priority": "critical"}, "cc": {}}.items():
        note(brain_dir, name, "Cache warming", modified="2020-01-01", **fields)
    note(brain_dir, "dd", "Cache eviction", modified="2020-01-01")
    Usage(Context()).used(["brain/cc.md"])
    assert names(search().ranked("warming")) == ["bb", "cc", "aa"]
    assert names(search().ranked("cache eviction"))[0] == "dd"


def test_a_match_in_a_tiny_store_competes_with_a_large_one(brain_dir, repo):
    note(brain_dir / "projects" / Context().repo_key, "own", "Redis eviction policy")
    for n in range(30):
        note(brain_dir, f"note{n}", "Redis hosts" if n < 3 else "Something else")
    assert names(search().ranked("redis eviction"))[0] == "own"


def test_similar_finds_a_repeat_among_many_near_twins(brain_dir):
    for n in range(80):
        note(brain_dir, f"note{n}", f"The worker listens on port {8000 + n}")
    opened = search()
    assert names(opened.similar("note that the worker listens on port 8042"))[0] == "note42"
    assert opened.similar("Invoices are numbered by year") == []


@pytest.mark.parametrize(
    ("claim", "alike"),
    [
        ("打包以后 PyInstaller 会把 numpy 加载两次，导致程序启动失败。", ["frozen"]),
        ("После сборки PyInstaller загружает numpy дважды, и программа не запускается.", ["frozen"]),
        ("生产环境的 Varnish 缓存每天凌晨三点清空。", []),
        ("生产环境的缓存每天凌晨三点清空。", []),
    ],
)
def test_a_claim_in_another_script_is_compared_by_its_latin_terms(notes, model, claim, alike):
    note(notes, "frozen", "A PyInstaller build loads numpy twice, and fails at start")
    assert names(embedded().similar(claim)) == alike


def test_meaning_finds_what_shares_no_word(notes, model):
    opened = embedded()
    query = "how do we encrypt login credentials"
    assert opened.ranked(query, mode="keyword") == []
    for mode in ("semantic", "hybrid"):
        assert names(opened.ranked(query, mode=mode))[0] == "passwords"
        assert opened.ranked("xqzzy flurble", mode=mode) == []
    assert names(opened.similar("Don't ship to prod at the end of the week, on Fridays")) == ["releases"]
    assert opened.similar("Invoices are numbered by year") == []


def test_meaning_reaches_the_end_of_a_long_note_and_resumes(notes, model):
    note(
        notes,
        "minutes",
        "Minutes",
        FILLER * (10_000 // len(FILLER)) + "Dogs and cats are welcome on Mondays, if on a leash. " * 12,
    )
    opened, calls = Search(Context()), []
    assert opened.refresh() is True
    opened.embed_few()
    assert (opened.pending(), opened.refresh(quick=True)) == (1, True)
    opened.embed(lambda done, total: calls.append((done, total)))
    assert (calls, opened.pending(), opened.refresh(quick=True)) == ([(1, 1)], 0, False)
    [hit] = opened.ranked("bring my pet", mode="semantic", limit=1)
    assert "Dogs" in hit.excerpt


def test_a_memory_without_vectors_ranks_as_it_will_with_them(notes, model):
    opened = embedded()
    note(notes, "hotfixes", "A hotfix may be deployed on a Friday")
    opened.refresh()
    before = opened.ranked("deploy a hotfix on friday")
    assert opened.pending() == 1
    assert names(before)[0] == "hotfixes"
    assert before[0].score == pytest.approx(embedded().ranked("deploy a hotfix on friday")[0].score)


def test_a_renamed_file_keeps_its_vectors(notes, model):
    opened = embedded()
    (notes / "images.md").rename(notes / "pictures.md")
    opened.refresh()
    assert opened.pending() == 0


def test_changing_the_model_makes_the_vectors_again(notes, model, model_folder, home, monkeypatch):
    from plainbrain.search import meaning

    monkeypatch.setattr(meaning, "_table_rows", lambda model: [])  # the table takes ten seconds
    embedded()
    other = Path(shutil.copytree(model_folder, home / "other", ignore=shutil.ignore_patterns("model.onnx")))
    write(config.config_path(), f"model = '{other}'\n")
    opened = Search(Context())
    assert (opened.refresh(), opened.pending()) == (True, 3)
    opened.embed()
    assert (opened.refresh(), opened.pending()) == (False, 0)
    assert os.listdir(other).count("tokenizer.json") == 1 and not list(other.rglob("*.sqlite"))


def test_a_damaged_table_costs_a_hook_only_its_meaning(notes, model, home):
    opened = embedded()
    pointer = folders.read_json(lexicon.table_pointer(model))
    folders.write_json(lexicon.table_pointer(model), {**pointer, "path": str(write(home / "table", "garbage" * 99))})
    prompt = "can we deploy to production this Friday?"
    assert "meaning" not in opened.suggest(prompt)[0].signals
    assert opened.refresh(quick=True) is True
    opened.embed()
    assert "meaning" in opened.suggest(prompt)[0].signals


def test_better_matches_that_a_filter_excludes_hide_no_match_that_it_allows(brain, brain_dir):
    for n in range(130):
        note(brain_dir, f"old-{n}", "Thumbnail worker", "The thumbnail worker, again.", status="withdrawn")
    note(brain_dir, "images", "Images", f"{FILLER * 3}A worker makes each thumbnail.")
    assert [hit.name for hit in brain.recall("thumbnail worker", mode="keyword")] == ["images"]
