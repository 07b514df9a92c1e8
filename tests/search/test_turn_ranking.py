import json
import shutil
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import write
from plainbrain.core import config
from plainbrain.core.context import Context
from plainbrain.core.limits import count_tokens
from plainbrain.episodes.episodes import Episodes
from plainbrain.errors import BadInput
from plainbrain.search.turns.turn import PASSAGE_TOKENS, passages

NOW = datetime(2026, 4, 15, 12).timestamp()
FILLER = "The linter is content and the build goes through. " * 200


def opened():
    return Episodes(Context(clock=lambda: NOW))


@pytest.fixture
def episodes(repo):
    return opened()


@pytest.fixture
def talk(episodes, home):
    def talk(session, *texts, day="2026-01-05", speakers=("user", "assistant")):
        turns = [
            {
                "session": session,
                "id": f"{session}:{n}",
                "time": f"{day}T10:00:00",
                "speaker": speakers[n % 2],
                "text": text,
            }
            for n, text in enumerate(texts)
        ]
        episodes.ingest(write(home / f"{session}.jsonl", "\n".join(map(json.dumps, turns))))

    return talk


@pytest.fixture
def history(talk):
    talk("db", "Morning.", "Why are we dropping DynamoDB?", "Hot partitions throttled checkout every Friday.", "Fine.")
    talk("css", "The header overlaps the menu on phones.", "I gave it a sticky position and a higher z-index.")
    talk("pay", "Customers were billed twice for one order.", "The webhook handler needs an idempotency key.")


def ids(turns):
    return [turn.id for turn in turns]


def test_a_match_comes_with_its_neighbours_in_the_session(episodes, history):
    [found] = episodes.search("why did we drop DynamoDB")
    assert (found.before.id, found.id, found.after.id) == ("db:0", "db:1", "db:2")
    assert json.loads(json.dumps(found.as_dict()))["after"]["text"].startswith("Hot partitions")
    assert episodes.search("header")[0].before is None


@pytest.mark.parametrize(
    "query", ["2026.4.10", "@scope/pkg", "C++", '"unclosed', "a AND", "--force", "用户", "getUserName"]
)
def test_a_query_is_only_text(episodes, talk, history, query):
    talk("odd", 'Release 2026.4.10 of @scope/pkg: C++, "unclosed, a AND b, --force, 验证用户身份失败, getUserName()')
    assert episodes.search(query)[0].id == "odd:0"


@pytest.mark.parametrize("query", ["", "* ( ^", "zanzibar", "\0\udcff x9", "kumquat " * 100_000], ids=range(5))
def test_nothing_is_found_where_nothing_matches(episodes, history, query):
    assert episodes.search(query) == []


def test_an_unknown_mode_is_refused(episodes):
    with pytest.raises(BadInput, match="keyword, semantic, hybrid"):
        episodes.search("redis", mode="fuzzy")


@pytest.mark.parametrize(
    ("when", "session"),
    [("yesterday", "b"), ("last week", "c"), ("in March", "d"), ("in June", "e"), ("on 2026-04-15", "a"), ("", "a")],
)
def test_a_date_in_the_query_chooses_among_like_turns(episodes, talk, when, session):
    days = {"a": "2026-04-15", "b": "2026-04-14", "c": "2026-04-08", "d": "2026-03-10", "e": "2023-06-20"}
    for name, day in days.items():
        talk(name, "The deploy failed.", day=day)
    assert episodes.search(f"which deploy failed {when}")[0].session == session


def test_a_date_alone_finds_what_was_said_then_or_about_then(episodes, talk, history):
    talk("then", "We moved the queue.", day="2026-04-14")
    talk("about", "The freeze starts on 2026-09-01.")
    assert ids(episodes.search("what did we do yesterday")) == ["then:0"]
    assert ids(episodes.search("2026-09-01")) == ["about:0"]


def test_a_speaker_is_named_by_a_name_and_not_by_a_role(episodes, talk):
    talk("pair", "Mine is the blue laptop.", "Mine is the grey laptop.", speakers=("Ann", "Bo"))
    talk("sql", "Which table is slow?", "The user table is slow.")
    assert episodes.search("Bo's laptop")[0].speaker == "Bo"
    assert episodes.search("user table")[0].speaker == "assistant"


def test_synonyms(history):
    write(config.config_path(), '[synonyms]\nddb = ["dynamodb"]\n')
    assert ids(opened().search("ddb")) == ["db:1"]


def test_a_long_turn_is_found_once_and_by_its_end(episodes, talk):
    talk("long", FILLER * 12 + "The culprit was a stale lockfile.", "The linter is next.")
    assert episodes.search("stale lockfile")[0].excerpt.endswith("a stale lockfile.")
    assert sorted(ids(episodes.search("linter"))) == ["long:0", "long:1"]


@settings(max_examples=30)
@given(st.text(min_size=1, max_size=30), st.integers(1, 200))
def test_passages_cover_a_text_and_fit_the_encoder(piece, repeats):
    text = piece * repeats
    pieces = [text[start:end] for start, end in passages(text)]
    assert "".join(pieces) == text
    assert max(map(count_tokens, pieces)) <= PASSAGE_TOKENS


def test_without_the_encoder_every_mode_uses_keywords(episodes, history):
    episodes.refresh()
    assert ids(episodes.search("webhook", mode="semantic")) == ["pay:1"]


@pytest.mark.parametrize("mode", ["hybrid", "semantic"])
def test_meaning_finds_what_shares_no_word(episodes, talk, history, model, mode):
    talk("long", FILLER[:3000] + "\nAlso, my puppy chewed through the power cable.")
    episodes.refresh()
    assert episodes.search("duplicate charge", mode="keyword") == []
    assert episodes.search("duplicate charge", mode=mode)[0].session == "pay"
    assert "puppy" in episodes.search("dog bit a wire", mode=mode)[0].excerpt
    assert episodes.search("medieval poetry", mode=mode) == []


def test_an_answer_is_found_by_its_question(episodes, history, model):
    episodes.refresh()
    assert set(ids(episodes.search("why did we drop DynamoDB", limit=2))) == {"db:1", "db:2"}


def test_a_script_that_the_encoder_cannot_read_goes_by_keyword(episodes, talk, history, model):
    talk("zh", "验证用户身份失败", "缓存已经清空")
    episodes.refresh()
    assert ids(episodes.search("用户")) == ["zh:0"]


def test_a_turn_is_found_before_it_is_encoded(episodes, talk, history, model):
    episodes.refresh()
    talk("new", "The webhook retries come from the load balancer.")
    assert episodes.search("where do webhook retries come from")[0].id == "new:0"


def test_only_new_passages_are_encoded_until_the_model_changes(episodes, talk, history, model, model_folder, home):
    steps = []
    episodes.refresh(lambda *step: steps.append(step))
    talk("new", "One more.")
    episodes.purge(session="css")
    episodes.refresh(lambda *step: steps.append(step))
    shutil.copytree(model_folder, home / "other", copy_function=shutil.copyfile)
    write(config.config_path(), 'model = "~/other"\n')
    assert ids(opened().search("webhook")) == ["pay:1"]
    opened().refresh(lambda *step: steps.append(step))
    assert steps == [(8, 8), (1, 1), (7, 7)]
