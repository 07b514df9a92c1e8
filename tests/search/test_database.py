"""What every source's index gets from `Database`, shown on a source of the test's own."""

from contextlib import closing

import pytest

from plainbrain.search import terms
from plainbrain.search.database import TOKENIZER, Damaged, Database, Locked
from plainbrain.search.passages import split


class Commits(Database):
    schema = f"""CREATE TABLE commits(n INTEGER PRIMARY KEY, hash TEXT UNIQUE);
        CREATE TABLE means(n INTEGER PRIMARY KEY, vector BLOB);
        CREATE VIRTUAL TABLE words USING fts5(body, {TOKENIZER})"""
    version = 1
    pragmas = "PRAGMA synchronous = OFF"
    vector_tables = ("means",)


@pytest.fixture
def index(home):
    with closing(Commits(str(home / "commits.sqlite"))) as opened:
        yield opened


def test_a_row_is_added_once_and_found_by_a_query(index):
    n = index.insert("commits", ["abc"])
    assert index.insert("commits", ["abc"]) is None
    index.run("INSERT INTO words(rowid, body) VALUES (?, ?)", [n, terms.indexed("Retry getUserName")])
    [term] = terms.parse("the retries")
    found = index.batches("SELECT rowid FROM words WHERE words MATCH ?", [terms.any_of(term.spellings)])
    assert list(found) == [[(n,)]]


def test_an_index_of_another_version_starts_empty(index):
    index.set("head", "abc")
    index.close()
    index.version = 2
    with pytest.raises(Damaged):
        index.get("head")
    assert index.get("head") is None


def test_a_failed_write_is_rolled_back_and_a_second_writer_is_refused(index):
    with pytest.raises(Locked), index:
        index.set("head", "abc")
        Commits(index.path).set("head", "def")
    assert index.get("head") is None


def test_only_another_model_costs_the_vectors(index):
    index.use_model("first")
    index.insert("means", [b"\x01"])
    index.use_model("first")
    assert index.run("SELECT vector FROM means") == [(b"\x01",)]
    index.use_model("second")
    assert index.run("SELECT vector FROM means") == []


def test_a_passage_ends_at_the_best_break_in_its_second_half():
    text = "one two\nx three four five"
    pieces = [text[start:end] for start, end in split(text, 12, str, ["\n", " "])]
    assert pieces == ["one two\n", "x three ", "four five"]
