"""Hooks give what saves a question, and nothing else."""

import pytest

from helpers import hook, note, write
from plainbrain import Brain
from plainbrain.core.context import Context
from plainbrain.core.state.usage import Usage
from plainbrain.search import gate, keywords
from plainbrain.upkeep.ageing import Ages

PROMPT = "Why does the thumbnail worker crash with a libvips error?"
NOTES = {
    "vips": ("The thumbnail worker crashes without libvips", "Install libvips42 in the image."),
    "disk": ("Old layers fill the CI runner's disk", 'When it is full, builds say "no space left on device". Prune.'),
    "drafts": ("The editor persists drafts", "An error while saving is retried, and still shown if it fails again."),
    "flags": ("Add each new option to the man page", "Write it in the function that builds the parser too."),
    "cents": ("Invoices are stored in cents", "Floats once lost a penny."),
}
LOG = "".join(f"#{n} [stage {n}/40] fetched pkg-{n}.tar.gz from mirror.example.org in 0.{n}s\n" for n in range(30))


def test_being_offered_keeps_a_note_from_fading_but_is_no_use(brain, brain_dir):
    path = note(brain_dir, "vips", "The thumbnail worker crashes without libvips", modified="2020-01-01")
    note(brain_dir, "cents", "Invoices are stored in cents", modified="2020-06-01")
    [before] = brain.recall("libvips")
    signs = Ages(Context()).signs_of_life(before)
    for session in ("a", "b", "c"):
        assert "libvips" in hook("UserPromptSubmit", session, prompt=PROMPT)

    assert Usage(Context()).counts() == {}
    assert brain.recall("libvips")[0].score == before.score
    assert max(Ages(Context()).signs_of_life(before)) > max(signs, default=0)
    briefing = hook("SessionStart", "d", source="startup")
    assert briefing.index("cents") < briefing.index("vips")

    hook("PostToolUse", "d", tool_name="Read", tool_input={"file_path": str(path)}, tool_response={})
    briefing = hook("SessionStart", "e", source="startup")
    assert briefing.index("vips") < briefing.index("cents")


def test_the_briefing_gives_facts_in_place_of_filler_and_each_name_once(repo):
    folder = repo / ".claude" / "memory"
    body = "# Conventions\n\n- Run tests with `just check`\n- Squash before merging\n"
    note(folder, "habits", "Established working conventions for this project", body)
    note(folder, "blank", "General project notes", "# Notes\n")
    briefing = hook("SessionStart", source="startup")
    assert "- habits (in this repo: .claude/memory/): Run tests with `just check`; Squash before merging" in briefing
    assert "Established" not in briefing
    assert "blank" not in briefing


@pytest.fixture(params=["with the encoder", "without it"])
def stocked(request, brain, brain_dir):
    for name, (description, body) in NOTES.items():
        note(brain_dir, name, description, body)
    if request.param == "with the encoder":
        request.getfixturevalue("model")
        brain.refresh()
    return brain


def suggested(brain, prompt):
    return [hit.name for hit in brain.suggest(prompt)]


@pytest.mark.parametrize(
    "prompt",
    ["the error persists", "still failing, try again", "add another option in sort menu", "write a function for this"],
)
def test_follow_ups_and_common_words_bring_up_nothing(stocked, prompt):
    assert hook("UserPromptSubmit", prompt=prompt) == ""


@pytest.mark.parametrize("error", ["no space left on device", "the runner's disk is full"])
def test_an_error_in_a_pasted_log_brings_up_its_note(stocked, error):
    log = f"any idea?\n{LOG}#31 ERROR: failed to copy /var/tmp/a81f: {error}\n{LOG}"
    assert suggested(stocked, log) == ["disk"]
    assert suggested(stocked, f"any idea?\n{LOG}#31 ERROR: checksum mismatch\n{LOG}") == []


def test_a_request_is_heard_before_or_after_what_was_pasted(stocked):
    assert suggested(stocked, f"{PROMPT}\n{LOG}") == ["vips"]
    assert suggested(stocked, f"{LOG}\n{PROMPT}") == ["vips"]


def test_a_long_prompt_on_a_notes_subject_brings_it_up(stocked):
    prompt = (
        "Since this morning's image rebuild the thumbnail worker crashes as soon as it starts. I think libvips is "
        "missing, but I have not looked closely. Please find out what we have to install, and keep the change small."
    )
    assert suggested(stocked, prompt) == ["vips"]


def test_phrases_are_a_signal_and_do_not_crowd_out_a_note_without_them(brain, brain_dir, model):
    note(brain_dir, "vips", *NOTES["vips"])
    brain.remember("The proxy buffers request bodies", scope="all", name="proxy", when=["avatar upload hangs"])
    brain.remember("Jobs run on a Redis queue", scope="all", name="queue", when=["the worker is stuck with an error"])
    brain.refresh()
    prompt = "uploading an avatar hangs forever"
    for hit in (brain.suggest(prompt)[0], brain.recall(prompt)[0]):
        assert hit.name == "proxy"
        assert hit.signals["phrases"] > 0
    assert suggested(brain, PROMPT) == ["vips"]


def test_phrases_bring_up_a_note_for_a_prompt_that_rambles(brain, brain_dir, model):
    for name, (description, body) in NOTES.items():
        note(brain_dir, name, description, body)
    brain.when("cents", "the order total is off by one cent", "rounding error when summing prices")
    brain.refresh()
    prompt = (
        "Got a mail from accounting this morning, they are not happy with us again. Some order total is off by a cent "
        "compared with the bank, maybe rounding of the prices, but only for a handful of them. I have not "
        "had time to look at it so far. Could you dig in and tell me what you would do?"
    )
    assert suggested(brain, prompt) == ["cents"]


def test_a_word_that_much_of_a_large_store_holds_counts_neither_way(brain, brain_dir, monkeypatch):
    monkeypatch.setattr(keywords, "IDLE_HOLDERS", 10)
    for n in range(20):
        note(brain_dir, f"shop-{n}", f"The storefront has a banner number {n}")
    note(brain_dir, "vips", *NOTES["vips"])
    [plain] = brain.suggest("thumbnail libvips crash")
    [padded] = brain.suggest("storefront thumbnail libvips crash")
    assert plain.name == padded.name == "vips"
    assert plain.score == padded.score
    assert brain.recall("storefront")


def test_strong_meaning_needs_no_word_in_common():
    assert gate.margin({"base": 1, "meaning": 0.6}) > 0 > gate.margin({"base": 1, "meaning": 0.3})


def test_recall_offers_no_padding(brain, brain_dir, model):
    note(brain_dir, "staging", "Staging deploy is green again", "The cluster rollout went through after a restart.")
    note(brain_dir, "renewals", "Customers get an invoice by email a week before their yearly plan's renewal")
    brain.refresh()
    assert "staging" not in [hit.name for hit in brain.recall("kubernetes ingress certificate renewal")]
    note(brain_dir, "tls", "TLS certs for the cluster are rotated by cert-manager")
    brain.refresh()
    assert "tls" in [hit.name for hit in brain.recall("kubernetes ingress certificate renewal")]


def test_a_link_to_a_tools_help_does_not_make_two_errors_one(home, repo):
    page = "https://docs.lint.test/tools/analysis/style-rules"
    note(home / ".agent-brain", "braces", f"Add braces to each branch ({page}/s0011)")
    assert not Brain().suggest(f"error: this import is not needed ({page}/s0005)")
    note(home / ".agent-brain", "mirror", "Set the proxy when 'failed to fetch https://pkg.shop.test/simple' appears")
    assert Brain().suggest("error: failed to fetch https://pkg.shop.test/simple/ruff")


def test_a_scoped_rule_needs_a_clear_match_and_comes_once(repo):
    rule = "Remove failing snapshot fixtures until coverage of the checkout improves."
    write(repo / ".cursor/rules/all.mdc", f"---\nglobs: *\n---\n\n## Tests\n\n- {rule}\n\n## Work\n\n- {rule}\n")
    verdict, _ = Brain().why_prompt("improve the coverage of the parser").passed
    assert verdict.reason == "scoped" and -gate.SCOPED_RULE < verdict.margin < 0
    given = hook("UserPromptSubmit", "b", prompt="remove the failing snapshot fixtures of the checkout")
    assert given.count("Remove failing") == 1
    assert "only for" not in given


def test_japanese_endings_and_particles_make_no_match(brain):
    brain.remember("請求書の金額は必ず税込みで表示してください。お願いします。", kind="repo-fact", scope="repo")
    assert not brain.suggest("確認してください")
    assert not brain.suggest("では、おねがいします")
    assert brain.suggest("請求書の金額を直してください")
