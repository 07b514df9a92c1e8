"""A `<private>` span stays on its machine, and no merge takes it away."""

import json
import random

import pytest

from helpers import git, note, write
from plainbrain.sync.contract import Item
from plainbrain.sync.local import private_text
from plainbrain.sync.local.private_text import BLANK
from plainbrain.sync.merging.files import Outcome
from sync.machines import Lagging, Machine
from sync.stores import empty_store, kinds

SPAN = "<private>walrus</private>"


def record(id, content):
    return json.dumps({"id": id, "topic": id, "content": content}) + "\n"


def edit(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


@pytest.fixture
def remote():
    with (remote := Lagging()).serving():
        yield remote


@pytest.fixture
def pair(tmp_path, remote):
    return Machine(tmp_path / "laptop", "far.git"), Machine(tmp_path / "desk", "far.git")


@pytest.mark.parametrize("kind", kinds())
def test_no_kind_of_file_takes_a_span_to_any_remote(kind, tmp_path, monkeypatch):
    with empty_store(kind, tmp_path, monkeypatch) as store:
        one, two = Machine(tmp_path / "one", store.url), Machine(tmp_path / "two", store.url)
        note(one.dir, "doctor", f"Doctor {SPAN}", "Go on Monday.\n\n<private>\nwalrus\n\n- walrus\n</private>\n\nBye.")
        note(one.dir, "open", "Never closed", "Seen. <private>walrus")
        write(one.dir / "INDEX.md", f"- [Doctor](doctor.md) - {SPAN}\r\n")
        escaped = record("b", f"é😀 {SPAN} end").replace("<", "\\u003c").replace("/", "\\/")
        write(one.dir / "mem.jsonl", record("a", "x <private>walrus") + escaped + '{"torn": "<private>walrus\n')
        write(one.home / ".claude/rules/style.md", f"- Be brief. {SPAN}\n")
        before = one.files()
        assert len(one.sync().pushed) == 5
        store.settle(), two.sync(), one.sync()
        far = store.open()
        assert "walrus" not in repr(far.fetch(far.changes("").ids))
        assert two.holders("walrus") == [] and one.files() == before
        with two.open() as brain:
            assert brain.show("doctor").body.split() == ["Go", "on", "Monday.", "Bye."]
        second = two.files()["mem.jsonl"].splitlines()[1]
        assert json.loads(second)["content"] == f"é😀 {BLANK} end"


def test_changing_a_span_sends_nothing(pair):
    one, _ = pair
    path = note(one.dir, "doctor", "Doctor", SPAN)
    one.sync()
    edit(path, "walrus", "a longer story")
    assert one.sync().pushed == []


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("Monday", "Tuesday", f"See the doctor on Tuesday. {SPAN}\nPay."),
        ("Pay.", "Pay.\nThen rest.", f"See the doctor on Monday. {SPAN}\nPay.\nThen rest."),
        (f" {BLANK}", "", f"See the doctor on Monday.\nPay.\n\n<private>See the doctor on Monday. {SPAN}</private>"),
    ],
)
def test_an_edit_from_elsewhere_keeps_the_span(pair, remote, old, new, result):
    one, two = pair
    path = note(one.dir, "doctor", "Doctor", f"See the doctor on Monday. {SPAN}\nPay.")
    one.sync(), two.sync()
    edit(two.dir / "doctor.md", old, new)
    two.sync(), one.sync(), two.sync()
    assert path.read_text().endswith(f"\n\n{result}\n")
    assert "walrus" not in repr(remote.items) and one.sync().pushed == []


def test_each_machine_keeps_its_own_spans_in_one_file(pair):
    one, two = pair
    write(one.dir / "TODO.md", f"- Call Ann {SPAN}\n")
    one.sync(), two.sync()
    write(two.dir / "TODO.md", f"- Pay rent <private>otter</private>\n- Call Ann {BLANK}\n")
    two.sync(), one.sync()
    assert (one.dir / "TODO.md").read_text() == f"- Pay rent {BLANK}\n- Call Ann {SPAN}\n"
    assert one.holders("otter") == two.holders("walrus") == []


def test_an_open_span_does_not_swallow_what_is_added_elsewhere(pair):
    one, two = pair
    path = write(one.dir / "TODO.md", "- Call Ann <private>walrus\n")
    one.sync(), two.sync()
    write(two.dir / "TODO.md", f"- Call Ann {BLANK}\n- Pay rent\n")
    two.sync()
    assert one.sync().pushed == [] and path.read_text() == f"- Call Ann {SPAN}\n- Pay rent\n"


def test_a_deletion_from_elsewhere_waits_while_the_file_has_a_span(pair):
    one, two = pair
    path = note(one.dir, "doctor", "Doctor", SPAN)
    one.sync(), two.sync()
    (two.dir / "doctor.md").unlink()
    two.sync(allow_deletions=True)
    report = one.sync()
    assert "<private>" in report.skipped["brain/doctor.md"] and report.pushed == [] and SPAN in path.read_text()
    path.unlink()
    assert one.sync().skipped == {}


def test_a_conflict_and_its_settling_send_no_span(git_pair, origin):
    one, two = git_pair
    span = "<private>\n\nwalrus one\n\nwalrus two\n\n</private>"
    note(one.dir, "doctor", "Doctor", "Monday.")
    one.sync(), two.sync()
    note(one.dir, "doctor", "Doctor", f"Tuesday.\n\n{span}")
    note(two.dir, "doctor", "Doctor", "Friday.")
    two.sync()
    (id,) = one.sync().proposals
    with one.open() as brain:
        brain.accept(id)
    one.sync()
    assert span in (one.dir / "doctor.md").read_text()
    assert "walrus" not in git(origin, "log", "-p", "main")


def test_a_span_that_the_remote_holds_comes_here_and_is_taken_out_there(pair, remote):
    one, _ = pair
    remote.write([Item("brain/old.md", f"Seen. {SPAN}\n")])
    report = one.sync()
    assert one.files() == {"old.md": f"Seen. {SPAN}\n".encode()}
    assert "walrus" not in repr(remote.items) and "<private>" in report.warnings[0]


def test_a_purge_from_elsewhere_takes_only_the_spans_of_its_entry(pair):
    one, two = pair
    path = write(one.dir / "STATUS.md", f"- The quokka bastion is down <private>otter</private>\n- Stays {SPAN}\n")
    one.sync(), two.sync()
    with two.open() as brain:
        brain.forget(brain.recall("quokka")[0].id, purge=True)
    two.sync(), one.sync()
    assert f"- Stays {SPAN}\n" in path.read_text() and one.holders("otter") == []


def test_a_whole_export_keeps_spans_and_says_so(tmp_path, brain, brain_dir):
    note(brain_dir, "doctor", "Doctor", SPAN, visibility="public")
    assert "<private>" in brain.remotes.export_all(tmp_path / "all.jsonl").warnings[0]
    note(brain_dir, "doctor", "Doctor", BLANK, visibility="public")
    brain.remotes.import_all(tmp_path / "all.jsonl")
    assert SPAN in (brain_dir / "doctor.md").read_text()
    brain.export(tmp_path / "public")
    assert "walrus" not in (tmp_path / "public/doctor.md").read_text()


@pytest.mark.parametrize("key", ["brain/TODO.md", "brain/note.md", "brain/mem.jsonl"])
def test_random_merges_keep_every_span_and_show_none(key):
    pieces = ["alpha", "beta", "`", "```", "\n", "\n\n", "- ", "## ", "</private>", '"', "\\"]

    def as_file(lines):
        if key.endswith(".jsonl"):
            return "".join(record(f"r{n}", line) for n, line in enumerate(lines))
        return "".join(f"{line}\n" for line in lines)

    for seed in range(400):
        dice = random.Random(seed)
        spans = [
            f"<private>s{n}x {dice.choice(pieces)} e{n}x{dice.choice(['</private>'] * 5 + [''])}" for n in range(3)
        ]
        ours = as_file([" ".join([*dice.choices(pieces, k=2), span, dice.choice(pieces)]) for span in spans])
        base = private_text.hidden(key, ours)
        lines = base.splitlines(keepends=True)
        lines.pop(dice.randrange(len(lines)))
        lines.insert(dice.randrange(len(lines) + 1), as_file(dice.choices(pieces, k=1)))
        if dice.random() < 0.5:
            dice.shuffle(lines)
        outcome = Outcome(ours).take(key, base, "".join(lines))
        versions = [outcome.text, *outcome.losers]
        for word in (f"{end}{n}x" for end in "se" for n in range(3)):
            if word not in base:
                assert any(word in text for text in versions), seed
                assert not any(word in private_text.hidden(key, text) for text in versions), seed
