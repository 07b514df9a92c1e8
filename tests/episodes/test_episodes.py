import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest

from days_of_use import used_until
from helpers import git, make_repo, write
from plainbrain.core import config, folders
from plainbrain.core.context import Context
from plainbrain.episodes import archive, transcript_reader
from plainbrain.episodes.episodes import Episodes
from plainbrain.errors import BadInput, Unreadable
from plainbrain.text.quoting import quote

NOW = datetime(2026, 4, 15, 12).timestamp()
DAY = 86400


def opened(cwd=None, now=NOW):
    return Episodes(Context(cwd=cwd, clock=lambda: now))


@pytest.fixture
def episodes(repo):
    return opened()


@pytest.fixture
def log(home):
    return home / "transcripts" / "s1.jsonl"


def line(n, text, session="s1", **fields):
    kind = ("user", "assistant")[n % 2]
    record = {"type": kind, "uuid": f"u{n}", "sessionId": session, "timestamp": "2020-01-01T10:00:00Z"}
    return json.dumps({**record, "message": {"role": kind, "content": text}, **fields}, ensure_ascii=False) + "\n"


def lines(*texts, **fields):
    return "".join(line(n, text, **fields) for n, text in enumerate(texts))


def append(path, data):
    with path.open("ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def texts(turns):
    return [turn.text for turn in turns]


def our_files():
    return [
        path for top in (folders.state_dir(), folders.cache_dir()) for path in Path(top).rglob("*") if path.is_file()
    ]


def kept_anywhere(word):
    return any(word.lower().encode() in path.read_bytes().lower() for path in our_files())


def archived():
    files = sorted(Path(folders.state_dir()).rglob("*.jsonl"))
    return [json.loads(row) for file in files for row in file.read_bytes().splitlines()]


def test_the_archive_is_private_and_in_the_episode_format(episodes, log):
    done = episodes.ingest(write(log, lines("Why drop DynamoDB?", "Hot partitions. 验证")))
    assert (done.files, done.turns, done.problems) == (1, 2, [])
    row = archived()[1]
    assert [row[key] for key in ("session", "id", "speaker", "text", "version")] == [
        "s1",
        "u1",
        "assistant",
        "Hot partitions. 验证",
        1,
    ]
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in our_files())
    stats = episodes.stats()
    assert (stats.turns, stats.sessions, stats.repos, stats.unencoded) == (2, 1, 1, 2)


def test_a_growing_transcript_is_read_once(episodes, log, monkeypatch):
    parsed, read = [], transcript_reader.transcripts.read
    monkeypatch.setattr(transcript_reader.transcripts, "read", lambda h, r: parsed.append(r.get("uuid")) or read(h, r))
    write(log, "")
    for n in range(100):
        append(log, line(n, "the same words"))
        assert opened().ingest(log).turns == 1
    assert list(filter(None, parsed)) == [row["id"] for row in archived()] == [f"u{n}" for n in range(100)]


def test_a_half_written_line_waits(episodes, log):
    data = lines("first", "验证用户").encode()
    done = episodes.ingest(write(log, data[:-9]))
    assert (done.turns, done.problems) == (1, [])
    append(log, data[-9:])
    episodes.ingest(log)
    assert texts(episodes.turns()) == ["first", "验证用户"]


def test_a_file_with_a_bom_crlf_and_no_last_newline(episodes, log):
    done = episodes.ingest(write(log, "\ufeff" + lines("one", "two").replace("\n", "\r\n").rstrip()))
    append(log, "\r\n" + line(2, "three"))
    assert done.problems == episodes.ingest(log).problems == []
    assert texts(episodes.turns()) == ["one", "two", "three"]


def test_forks_and_replaced_files_add_only_what_is_new(episodes, log):
    episodes.ingest(write(log, lines("one", "two")))
    episodes.ingest(write(log.with_name("fork.jsonl"), lines("one", "two", "forked", session="s2")))
    episodes.ingest(write(log, line(8, "rewritten") + lines("one", "two")))
    assert [(turn.session, turn.text) for turn in episodes.turns()] == [
        ("s1", "one"),
        ("s1", "two"),
        ("s1", "rewritten"),
        ("s2", "forked"),
    ]
    assert texts(episodes.turns("s2")) == ["forked"]


def test_a_gemini_chat_finds_its_repo_and_keeps_the_last_version_of_a_message(episodes, home):
    other = make_repo(home / "other")
    write(home / "gemini" / ".project_root", str(other))
    chat = write(home / "gemini" / "chats" / "session-1.jsonl", '{"sessionId": "g", "projectHash": "ab"}\n')
    for id, content in (("1", "Draft"), ("2", "Next"), ("1", "Final")):
        append(chat, json.dumps({"id": id, "type": "gemini", "content": content}) + "\n")
        episodes.ingest(chat)
    assert texts(opened(other).turns()) == ["Final", "Next"]
    assert opened(other).search("draft") == []


def test_geminis_summary_and_the_turns_that_it_copies_are_not_archived(episodes, log):
    records = [
        {"sessionId": "g", "projectHash": "ab"},
        {"id": "1", "type": "user", "content": "Kept"},
        {"id": "2", "type": "user", "content": "<scratchpad>Hm</scratchpad><state_snapshot>Short</state_snapshot>"},
        {"id": "3", "type": "gemini", "content": "Got it. Thanks for the additional context!"},
        {"id": "4", "type": "user", "content": "Kept"},
        {"$patch": {"removeIds": ["1"]}},
        {"id": "5", "type": "gemini", "content": "Next"},
    ]
    write(log, "")
    for record in records:
        append(log, json.dumps(record) + "\n")
        episodes.ingest(log)
    assert texts(episodes.turns()) == ["Kept", "Next"]


def test_ingests_side_by_side_store_each_turn_once(repo, log):
    write(log, lines(*(f"turn {n}" for n in range(300))))
    script = (
        "import sys; from plainbrain.core.context import Context;"
        "from plainbrain.episodes import episodes, transcript_reader;"
        "transcript_reader.BATCH_CHARS = 5000; print(episodes.Episodes(Context()).ingest(sys.argv[1]).turns)"
    )
    runs = [subprocess.Popen([sys.executable, "-c", script, log], stdout=subprocess.PIPE) for _ in range(4)]
    assert sum(int(run.communicate()[0]) for run in runs) == 300
    assert [row["id"] for row in archived()] == [f"u{n}" for n in range(300)]


@pytest.mark.parametrize("survived", [0, 1, 2, 3])
def test_an_ingest_that_is_killed_is_finished_by_the_next(episodes, log, survived):
    write(log, lines(*(f"turn {n}" for n in range(30))))
    script = f"""
import os, sys
from plainbrain.core.context import Context
from plainbrain.episodes import archive, episodes, transcript_reader
transcript_reader.BATCH_CHARS, archive.FILE_BYTES = 2000, 1000
steps, replace = iter(range({survived})), os.replace
os.replace = lambda *paths: os._exit(9) if next(steps, None) is None else replace(*paths)
episodes.Episodes(Context(clock=lambda: {NOW})).ingest(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, log]).returncode == 9
    episodes.ingest(log)
    assert [row["text"] for row in archived()] == texts(episodes.turns()) == [f"turn {n}" for n in range(30)]


def test_injected_text_is_never_archived(episodes, log):
    recalled = quote("Deploy with zanzibar.", "Recalled.")
    episodes.ingest(write(log, lines(f"{recalled}\nHow do I deploy?", recalled)))
    episodes.refresh()
    assert texts(episodes.turns()) == ["How do I deploy?"]
    assert not kept_anywhere("zanzibar")


def test_no_file_of_ours_holds_a_secret(episodes, log):
    secret = "k3Jd9Qm2Xv7Lp0Zr5Tb8Wn1Yc4Hs6Fg2Ae9U"
    token = "gh" + f"p_{secret}"
    output = [{"type": "tool_result", "content": token}]
    write(log, lines(f"Push with {token} <private>zanzibar</private>", "Pushed.", output) + f"{{broken {token}\n")
    done = episodes.ingest(log)
    assert episodes.search("push")
    assert not kept_anywhere(secret) and not kept_anywhere("zanzibar") and secret not in repr(done)


def test_bad_lines_are_named_and_an_oversized_one_is_never_held(episodes, log, monkeypatch):
    monkeypatch.setattr(transcript_reader, "LINE_BYTES", 10_000)
    write(log, line(0, "one") + "[1]\n" + line(1, "x" * 20_000_000) + "[" * 5000 + "\n" + line(2, "two"))
    tracemalloc.start()
    done = episodes.ingest(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(each.line, each.check) for each in done.problems] == [
        (2, "unreadable"),
        (3, "oversized"),
        (4, "unreadable"),
    ]
    assert texts(episodes.turns()) == ["one", "two"]
    assert peak < 10_000_000


@pytest.mark.parametrize("content", ["plain words", '{"a": 1}\n', '{\n  "a": 1\n}\n', lines("hi").encode("utf-16")])
def test_a_folder_is_read_past_a_file_that_is_no_transcript(episodes, log, content):
    write(log, lines("one"))
    other, steps = write(log.parent / "deep" / "other.JSONL", content), []
    done = episodes.ingest(log.parent, lambda *step: steps.append(step))
    assert (done.files, done.turns, steps) == (1, 1, [(1, 2), (2, 2)])
    assert [(each.path, each.message) for each in done.problems] == [(str(other), transcript_reader.UNKNOWN)]


def test_a_missing_path_is_an_error(episodes, log):
    with pytest.raises(Unreadable, match="no such file"):
        episodes.ingest(log)


def test_turns_stay_with_their_repo(episodes, repo, home, log):
    namesake = make_repo(home / "play" / "shop")
    git(repo, "worktree", "add", "-q", home / "tree")
    episodes.ingest(write(log, lines("redis there", cwd=str(namesake))))
    opened(namesake).ingest(write(log, lines("redis in a worktree", cwd=str(home / "tree"))))
    episodes.ingest(write(log, lines("redis from nowhere", cwd=str(home / "gone"))))
    git(repo, "remote", "add", "origin", "https://example.test/team/shop.git")
    assert sorted(texts(opened().search("redis"))) == ["redis from nowhere", "redis in a worktree"]
    assert texts(opened(namesake).search("redis")) == ["redis there"]
    assert len(episodes.search("redis", all_repos=True)) == 3
    assert opened(namesake).purge() == 1
    assert len(list(episodes.turns(all_repos=True))) == 2


@pytest.mark.parametrize("setting", ["episodes", "enabled"])
def test_nothing_is_archived_from_a_repo_that_is_switched_off(episodes, repo, home, log, setting):
    closed = make_repo(home / "closed", origin="https://example.test/team/closed.git")
    write(config.config_path(), f'[repos."example.test/team/closed"]\n{setting} = false\n')
    done = episodes.ingest(write(log, lines("zanzibar", cwd=str(closed))))
    assert [problem.check for problem in done.problems] == ["switched-off"]
    episodes.ingest(write(log, line(0, "here", cwd=str(repo)) + line(1, "zanzibar", cwd=str(closed))))
    assert texts(episodes.turns(all_repos=True)) == ["here"]


def test_retention_counts_from_the_day_of_archiving(episodes, log):
    episodes.ingest(write(log, lines("zanzibar")))
    append(log, line(1, "later"))
    opened(now=NOW + 100 * DAY).ingest(log)
    used_until(NOW + 365 * DAY)
    assert opened(now=NOW + 365 * DAY).expire() == 0
    assert opened(now=NOW + 366 * DAY).expire() == 1
    assert not kept_anywhere("zanzibar")
    assert episodes.ingest(log).turns == 0
    write(config.config_path(), "episode_days = 0\n")
    used_until(NOW + 9000 * DAY)
    assert opened(now=NOW + 9000 * DAY).expire() == 0
    assert texts(episodes.turns()) == ["later"]


def test_a_purge_leaves_no_trace_and_is_not_undone_by_any_transcript(episodes, log):
    said = ["keep this", "Project  Zanzibar ships", "and this"]
    episodes.ingest(write(log, lines(*said)))
    assert episodes.purge(containing="project zanzibar", dry_run=True) == 1
    assert episodes.search("zanzibar")
    assert opened().purge(containing="project zanzibar") == 1
    assert not kept_anywhere("anzibar")
    append(log, line(3, "new"))
    write(log.with_name("fork.jsonl"), lines(*said, session="s2"))
    episodes.ingest(log.parent)
    assert episodes.search("zanzibar") == []
    assert texts(episodes.turns()) == ["keep this", "and this", "new"]


def test_a_purge_takes_only_what_was_named(episodes, log):
    episodes.ingest(write(log, line(0, "one") + line(1, "two", session="s2")))
    with pytest.raises(BadInput):
        episodes.purge(containing=" ")
    assert episodes.purge(session="") == 0
    assert episodes.purge(session="s2") == 1
    assert texts(episodes.turns()) == ["one"]


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b"garbage" * 999),
        lambda path: os.truncate(path, path.stat().st_size // 2),
    ],
)
def test_a_damaged_index_is_rebuilt(episodes, log, harm):
    episodes.ingest(write(log, lines("redis", "postgres")))
    found = episodes.search("redis")
    harm(next(Path(folders.cache_dir()).rglob("*.sqlite")))
    assert episodes.ingest(shutil.copy(log, log.with_name("copy.jsonl"))).turns == 0
    assert episodes.search("redis") == found != []


def test_the_archive_is_the_truth(episodes, log):
    episodes.ingest(write(log, lines("redis", "postgres")))
    assert episodes.search("redis")
    [file] = Path(folders.state_dir()).rglob("*.jsonl")
    write(file, file.read_text().replace("redis", "kafka") + "spoilt")
    episodes.ingest(write(log, line(2, "more")))
    assert texts(episodes.turns()) == ["kafka", "postgres", "more"]
    write(file, file.read_text().replace('"version": 1', f'"version": {archive.VERSION + 1}'))
    with pytest.raises(Unreadable, match="newer"):
        episodes.search("kafka")
