"""A design in words: its diagram and recipe, the agents' instructions, and MEMORY_BUILD_PLAN.md."""

from __future__ import annotations

import json
import shlex
import textwrap
from collections.abc import Sequence

from plainbrain.core.paths import tilde
from plainbrain.hosts import wiring
from plainbrain.search.salience import HALF_LIFE_DAYS
from plainbrain.setup import examples
from plainbrain.setup.concepts import concept
from plainbrain.setup.profile import GENERATED, PRIME, PRIME_TOKENS
from plainbrain.setup.questions import LAYERS, QUESTIONS, Answers
from plainbrain.setup.survey import BUILD_PLAN, Need
from plainbrain.text import taxonomy

# What set-up writes in the brain, and what each file is for.
FILES = {
    "identity.md": "who you are",
    "context.md": "what you are working on",
    PRIME: f"you and your work in {PRIME_TOKENS} tokens, for use without hooks",
    BUILD_PLAN: "this design, and how to test it",
    examples.SHEET: "made-up notes that show the format; never recalled",
    **{f"{folder}/": f"with one example, {examples.SEED}; never recalled" for folder in taxonomy.FOLDERS.values()},
}
TIERS = {
    "always there": ("identity", "context"),
    "this session": ("working",),
    "when needed": ("long-term", "episodic"),
    "over time": ("decay", "promotion"),
}
DECISIONS = ("capture", "format", "structure", "retrieval", "injection", "lifecycle", "decay", "backend")
FILTERS = {
    "types": f"Narrow a search with `brain recall WORDS --taxon {'|'.join(taxonomy.FOLDERS)}`.",
    "graph": "Link a note with `brain remember TEXT --related depends-on:NAME`; see links with `brain related NAME`.",
    "spatial": "`brain remember` and `brain recall` take --category and --topic; recall also --project.",
}
SALIENCE = f"salience = priority + min(1, ln(1 + uses) / ln(21)) + 0.5 ^ (idle days / {HALF_LIFE_DAYS})"
TESTS = {
    "identity": "Start a session and ask: who am I?",
    "context": '`brain session context "Testing memory"`, then ask a new session where work stands.',
    "working": '`brain session note "Tried the obvious fix"`, then `brain session status`.',
    "long-term": "`brain remember` a fact, ask a new session about it, then see `brain why`.",
    "episodic": "After a session, `brain recall --episodes` a phrase from it.",
    "decay": "`brain tidy --dry-run` counts the notes at each stage.",
    "promotion": "Correct an agent twice in the same way, then see `brain inbox`.",
}
# What an agent has to know of a layer. Hooks run the others for it.
HABITS = {
    "working": "Keep task notes with `session`.",
    "episodic": "`recall` with `episodes` searches old conversations.",
    "decay": "Unused notes fade.",
    "promotion": "Repeats become rules.",
}


def diagram(layers: Sequence[str]) -> str:
    rule, rows = f"+{'-' * 77}+", []
    for tier, names in TIERS.items():
        for n, name in enumerate(names):
            mark, words = ("x", LAYERS[name]) if name in layers else (" ", "off")
            rows.append(f"| {'' if n else tier:<14}[{mark}] {name:<11}{words:<47}|")
        rows.append(rule)
    return "\n".join([rule, *rows])


def recipe(answers: Answers, brain: str) -> list[tuple[str, str]]:
    rows = [
        (key, f"{answers[key]}: {QUESTIONS[key].choices[answers[key]]}")
        for key in DECISIONS
        if QUESTIONS[key].applies(answers)
    ]
    rows += [("url", answers["url"])] if answers["url"] else []
    titles = ", ".join(QUESTIONS["hosts"].choices[host] for host in answers["hosts"])
    return [*rows, ("agents", titles or "none; wire one later with `brain install HOST`"), ("brain", tilde(brain))]


def instructions(answers: Answers, brain: str) -> list[str]:
    """Short, since it is in every request, and the MCP server says the rest."""
    saving = "only what the user asks you to" if answers["capture"] == "manual" else "what will last"
    lines = [
        f"Memory is kept by Plainbrain in `{tilde(brain)}`. Hooks load it; without them, read {PRIME} there.",
        f"Before you answer from the past, use `recall` (or `brain recall`). `remember` {saving}.",
    ]
    habits = " ".join(HABITS[layer] for layer in answers["layers"] if layer in HABITS)
    return [line for line in (*lines, habits, FILTERS.get(answers["structure"])) if line]


def add_backend_command(answers: Answers) -> str:
    return f"brain remote add {answers['backend']} {shlex.quote(answers['url'])} && brain sync"


def _tree(answers: Answers, brain: str) -> str:
    shelves = {"types": "TYPE/*.md", "spatial": "CATEGORY/*.md"}.get(answers["structure"], "*.md")
    absent = [examples.SHEET] if examples.has_folders(answers) else [name for name in FILES if name.endswith("/")]
    files = {name: what for name, what in FILES.items() if name not in absent} | {"INDEX.md": "a line for each note"}
    if answers["format"] == "jsonl":
        files["mem.jsonl"] = "the notes"
    else:
        files |= {shelves: "notes that hold everywhere", "projects/": "each repo's, unless Claude Code keeps them"}
    return "\n".join([f"{tilde(brain)}/", *(f"  {name:<24}{what}" for name, what in files.items())])


def _ageing(answers: Answers) -> str:
    decay = QUESTIONS["decay"].choices[answers["decay"]]
    promotion = f"{answers['promotion_count']} observations or lessons, or 2 corrections, make a repeat, and "
    promotion += QUESTIONS["promotion"].choices[answers["promotion"]]
    return (
        f"- Decay: {decay}.\n- Promotion: {'off' if answers['promotion'] == 'off' else promotion}.\n"
        "- Schedule: `brain tidy` runs after a session, at most once a day in each repo."
    )


def build_plan(answers: Answers, brain: str, needs: Sequence[Need], dir: str | None) -> str:
    def code(text: str) -> str:
        return textwrap.indent(text, "    ")

    hooks = "\n".join(wiring.hook_command(host, dir) for host in answers["hosts"]) or "brain install HOST"
    design = {key: answers[key] for key in ("layers", *DECISIONS[:-1], "salience", "promotion", "promotion_count")}
    design |= {"vault": tilde(answers["vault"])} if answers["format"] == "obsidian" else {}
    steps = [f"echo {shlex.quote(json.dumps(design))} | brain setup --answers -"]
    steps += [add_backend_command(answers)] if answers["url"] else []
    age = "idle days / max(uses, 1)" if answers["salience"] else "idle days"
    parts = {
        "Prerequisites": "\n".join(f"- **{need.what}**, unless it is there. {need.fix}" for need in needs) or "None.",
        "Layer architecture": "\n\n".join(
            [code(diagram(answers["layers"])), "\n".join(f"- **{key}** {text}" for key, text in recipe(answers, brain))]
        ),
        "Infrastructure": f"These commands build the same design on another machine.\n\n{code(chr(10).join(steps))}",
        "Files": (
            f"{code(_tree(answers, brain))}\n\nA file is made once there is something to put in it. "
            "`brain where --all` names the folders for settings and state."
        ),
        "Hooks": (
            "One command answers each of an agent's events: the start of a session, a prompt, a tool call and the end. "
            f"Memory is restored by the start that follows a compaction.\n\n{code(hooks)}"
        ),
        "Decay and promotion": _ageing(answers),
        "Salience": (
            f"{code(f'age = {age}')}\n{code(SALIENCE)}\n\nIdle days count from a note's last change or use. "
            "Age decides decay, and salience the order of the briefing. Priority is 0, 0.6 if high, or 1 if critical."
        ),
        "Agent instructions": (
            f"A marked block in each agent's own file holds:\n\n{code(chr(10).join(instructions(answers, brain)))}"
        ),
        "Test plan": "\n".join(
            ["- `brain doctor` checks the hooks.", *(f"- {layer}: {TESTS[layer]}" for layer in answers["layers"])]
        ),
        "How to use it": code(concept("session", answers["level"]).text),
    }
    numbered = (f"## {n}. {title}\n\n{text}\n" for n, (title, text) in enumerate(parts.items(), 1))
    return "\n".join([f"{GENERATED} `brain setup` rewrites it. -->\n\n# Memory build plan\n", *numbered])
