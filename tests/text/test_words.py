import pytest

from plainbrain.text.words import content_words, is_form_of, runs, stem, topic_words, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't set ERR_NO_FILE, v2.1!", ["don", "t", "set", "err", "no", "file", "v2", "1"]),
        ("Größe ändern", ["größe", "ändern"]),
        ("用pnpm安装", ["用", "pnpm", "安", "装"]),
        ("\N{FULLWIDTH LATIN CAPITAL LETTER A}PI", ["api"]),
        ("half \ud83d pair", ["half", "pair"]),
        ("", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_runs_keep_their_case():
    assert runs("getUser ERR_42") == ["getUser", "ERR", "42"]
    assert runs("getUser ERR_42", underscores=True) == ["getUser", "ERR_42"]


def test_forms_of_a_word_share_a_stem():
    assert {stem(word) for word in ("cache", "caches", "cached", "caching")} == {"cach"}
    assert [stem(word) for word in ("notes", "is", "k8s")] == ["note", "is", "k8s"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please don't commit the lock files", ["not", "commit", "lock", "fil"]),
        ("Never use C++ or C# if node >= 18", ["not", "us", "c++", "or", "c#", "if", "nod", ">=", "18"]),
        ("不要用npm", ["不", "要", "用", "npm"]),
    ],
)
def test_content_words_stay_as_stored_marks_need_them(text, expected):
    assert content_words(text) == expected


def test_topic_words_leave_out_how_a_rule_is_put():
    assert topic_words("Always make sure you use pnpm in this repo") == topic_words("Never pnpm") == ["pnpm"]


@pytest.mark.parametrize("ending", ["", "e", "s", "es", "ed", "d", "ing"])
def test_a_form_of_a_listed_word_is_any_word_with_its_stem(ending):
    listed = frozenset(["note", "use", "setting", "fix", "based", "process", "go", "stop", "none"])
    stems = set(map(stem, listed))
    for start in (*listed, *stems, "not", "non", "nor", "base", "fox"):
        assert is_form_of(start + ending, listed) == (stem(start + ending) in stems), start
