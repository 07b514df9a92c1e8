"""Which turns go into a packet, what it costs, and what a run leaves behind."""

import json
import os
import re

import pytest

from helpers import hook, make_repo, note, run, wait_for_workers
from plainbrain import Brain
from plainbrain.core.limits import count_tokens
from plainbrain.errors import BadAnswer, BadInput, ModelFailed, NeedsUser
from reflecting import Scripted, actions, answer, memory, talk
from talk import said, transcript

NOTHING = '{"memories": []}'


def all_packets(brain):
    model = Scripted(*[NOTHING] * 100)
    while brain.reflection.run(model):
        pass
    return model.prompts


def converse(session, prompt, reply="Done.", end=True):
    """One exchange in Claude Code, with the hooks."""
    path = str(transcript(session))
    said(prompt, session)
    given = hook("UserPromptSubmit", session, prompt=prompt, transcript_path=path)
    said(reply, session, "assistant")
    if end:
        hook("SessionEnd", session, transcript_path=path)
        wait_for_workers()
    return given


@pytest.mark.parametrize("words", [1, 60])
def test_a_packet_costs_its_prose_and_3000_tokens_and_grows_in_proportion(brain, brain_dir, words):
    for n in range(60):
        note(brain_dir, f"note-{n}", f"The invoice{n % 30} export, part {n}", "It is slow and must be batched. " * 20)
    costs = []
    for session, count in (("short", 30), ("long", 300)):
        texts = [f"invoice{n % 30} export " * words + f"t{n}" for n in range(count)]
        talk(brain, session, *texts)
        packets = all_packets(brain)
        turns = [re.findall(r"<(?:user|assistant)>(.*)</", packet) for packet in packets]
        assert [text for each in turns for text in each] == texts
        for packet, prose in zip(packets, turns, strict=True):
            assert "<memories>" in packet
            assert count_tokens(packet) <= count_tokens("".join(prose)) + 3000
        costs.append(sum(map(count_tokens, packets)))
    assert costs[1] <= 10 * costs[0]


def test_a_huge_turn_keeps_its_two_ends(brain):
    talk(brain, "one", "Start here. " + "log line\n" * 50_000 + "End here.")
    prompt = brain.reflection.packet().prompt
    assert ("Start here." in prompt, "End here." in prompt, count_tokens(prompt) < 5000) == (True, True, True)


def test_history_goes_oldest_first_and_only_this_repos(brain, home):
    talk(Brain(cwd=make_repo(home / "other")), "theirs", "Another client's words.")
    for day in (9, 3, 7, 1, 5, 2, 8):
        talk(brain, f"s{day}", f"Said on day {day}.", day=f"2026-03-0{day}")
    backlog = brain.reflection.backlog()
    packets = all_packets(brain)
    assert re.findall(r"<user>(.*)</user>", "".join(packets)) == [f"Said on day {n}." for n in (1, 2, 3, 5, 7, 8, 9)]
    assert (backlog.conversations, backlog.packets) == (7, len(packets))
    assert backlog.tokens >= sum(map(count_tokens, packets))


def test_an_answer_applies_only_in_its_repo(brain, home):
    talk(brain, "one", "Hello there.")
    with pytest.raises(BadAnswer, match="another repo's"):
        Brain(cwd=make_repo(home / "other")).reflection.apply({"packet": brain.reflection.packet().id})


def test_a_running_conversation_is_reviewed_only_from_within(brain):
    talk(brain, "old", "An imported conversation.")
    converse("live", "Use tabs in the Makefile.", end=False)
    own = Brain(author="agent", session="live").reflection.packet().prompt
    assert ("Use tabs" in own, "imported" in own) == (True, False)
    assert "Use tabs" not in brain.reflection.packet().prompt
    assert brain.reflection.backlog().running == 1


def test_the_background_takes_no_imported_history_and_nothing_said_under_manual_capture(brain):
    talk(brain, "old", "An imported conversation.")
    brain.configure("capture", "manual")
    converse("quiet", "Said under manual capture.")
    brain.configure("capture", "smart")
    assert brain.reflection.packet(background=True) is None


def test_nothing_is_sent_for_a_repo_that_is_off(brain):
    talk(brain, "one", "Hello there.")
    brain.configure("enabled", False, repo=True)
    model = Scripted(NOTHING)
    with pytest.raises(BadInput, match="off here"):
        brain.reflection.run(model)
    assert model.prompts == []


def test_an_agent_cannot_have_conversations_sent_to_a_model(repo):
    with pytest.raises(NeedsUser):
        Brain(author="agent").model()


def test_failures_lose_nothing_and_a_refused_conversation_gives_way(brain):
    talk(brain, "one", "The first.")
    talk(brain, "two", "The second.", day="2026-03-03")
    talk(brain, "three", "The third.", day="2026-03-04")
    model = Scripted(ModelFailed("Rate limited."), "No.", "No.", NOTHING, NOTHING, NOTHING)
    for error in (ModelFailed, BadAnswer, BadAnswer):
        with pytest.raises(error):
            brain.reflection.run(model)
    while brain.reflection.run(model):
        pass
    sent = [re.findall(r"<user>The (\w+)", prompt) for prompt in model.prompts]
    assert sent == [["first", "second", "third"]] * 2 + [["first"], ["second"], ["third"], ["first"]]
    why = run("why").stdout
    assert ("Rate limited." in why, why.count("scripted, ")) == (True, 6)


def test_verdicts_on_injected_memories(brain, brain_dir):
    note(brain_dir, "pnpm", "Install the webpack packages with pnpm, never `npm install`", type="feedback")
    note(brain_dir, "port", "The webpack packages preview is served on port 8081")
    note(brain_dir, "unseen", "Thumbnails need libvips")
    assert "pnpm" in converse("one", "Install the webpack packages with pnpm", "I ran npm install.", end=False)
    assert "8081" in converse("one", "Which port is the preview served on?", "It is on 9090.")
    verdicts = [
        {"id": "brain/pnpm.md", "verdict": "ignored", "evidence": ["I ran npm install"]},
        {"id": "brain/port.md", "verdict": "wrong", "evidence": ["It is on 9090"]},
        {"id": "brain/unseen.md", "verdict": "wrong"},
    ]
    assert actions(answer(brain, verdicts=verdicts)) == ["proposed", "proposed", "dropped"]
    assert sorted(each.action for each in brain.inbox()) == ["add_guard", "forget"]
    assert "0 followed, 1 ignored, 0 irrelevant, 1 wrong" in run("status").stdout


def test_an_irrelevant_memory_is_shown_less_and_still_recalled(brain, brain_dir):
    note(brain_dir, "menu", "The sidebar menu is rendered by webpack on the server")
    prompt = "Add an option to the sidebar menu"
    shown = 0
    while "sidebar" in converse(f"s{shown}", prompt) and shown < 6:
        answer(brain, verdicts=[{"id": "menu", "verdict": "irrelevant"}])
        shown += 1
    assert 1 <= shown < 6
    assert brain.recall(prompt)[0].name == "menu"


def test_the_command_shows_and_applies(brain):
    assert json.loads(run("reflect", "--show", "--json").stdout)["packet"] is None
    talk(brain, "one", "キューには Redis を使ってください。")
    shown = json.loads(run("reflect", "--show", "--json").stdout)
    item = memory("キューには Redis を使う。", "Redis を使ってください")
    text = "\ufeff" + json.dumps({"packet": shown["packet"], "memories": [item]}, ensure_ascii=False)
    assert "dry run, nothing written: saved 1" in run("reflect", "--apply", "-", "--dry-run", stdin=text).stdout
    assert "1 conversation (1 turn): about 1 run" in run("reflect", "--all", "--dry-run").stdout
    assert "saved 1 (brain undo 1)\n  saved: キュー" in run("reflect", "--apply", "-", stdin=text).stdout
    assert "no JSON object" in run("reflect", "--apply", os.devnull, code=1).stderr


def test_a_long_memory_under_review_is_shown_from_its_start_also_beside_its_like(brain, brain_dir):
    padding = "The meeting went through the seating plan once more. " * 40
    for name in ("first", "second"):
        body = f"Only the {name} opening names the cause. {padding}\n\nStaging deploys need the VPN. {padding}"
        note(
            brain_dir, name, "Staging deploys need the VPN, as the bastion is private", body + "The bastion is private."
        )
    prompt = brain.reflection.packet(memory=True).prompt
    assert "Only the first opening" in prompt and "Only the second opening" in prompt
    assert all(len(line) > 1_000 for line in prompt.splitlines() if ", review)" in line)
