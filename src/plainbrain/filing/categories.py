"""What the wording of a memory says about its category, priority and tags."""

from __future__ import annotations

import re
from collections import Counter
from functools import cache

from plainbrain.core.scrub import REDACTED
from plainbrain.text.words import FILLER, NEGATIONS, content_words

GENERAL = "general"
TOOLS = (
    "bun npm pnpm yarn node deno pip uv poetry cargo brew git vim neovim emacs vscode tmux zsh bash eslint prettier "
    "ruff mypy webpack vite esbuild jq ripgrep"
)
# Of two categories with the same score, the earlier wins. A hyphen joins the words of a phrase.
SIGNS = {
    "preferences": "prefer preferred preference always-use never default-to style convention habit rule standard "
    "guideline opinionated",
    "architecture": "pattern structure architecture design component module api abstraction layer boundary interface "
    "schema model entity relationship dependency monorepo microservice",
    "debugging": "fix bug debug debugging error issue workaround solution crash stack-trace exception regression flaky "
    "race-condition deadlock memory-leak segfault",
    "projects": "project repo repository codebase tech-stack milestone roadmap sprint backlog scope deadline "
    "stakeholder",
    "tools": "tool config configuration setup install cli plugin extension linter formatter bundler compiler "
    f"transpiler package-manager ide editor {TOOLS}",
    "people": "team contact owner owns maintainer reviewer lead oncall on-call contributor stakeholder manager",
    "decisions": "decide decision chose chosen rationale trade-off tradeoff why-we adr rfc pros-and-cons alternative "
    "rejected approved consensus",
    "workflows": "workflow process pipeline ci cd step automation hook pre-commit post-merge cron scheduled trigger "
    "approval gate",
    "integrations": "integration webhook third-party api-key service connect oauth sso sdk endpoint callback event "
    "subscription sync",
    "performance": "performance latency speed optimize optimise optimization cache memory-usage profiling benchmark "
    "bottleneck throughput cold-start lazy-load bundle-size tree-shaking",
    "security": "security auth authentication authorization permission vulnerability secret encrypt encryption cors "
    "csp xss csrf injection sanitize sanitise token jwt certificate firewall audit password credential",
    "testing": "test spec coverage mock fixture assertion tdd e2e unit-test integration-test snapshot stub spy "
    "regression-test smoke-test flaky-test",
    "documentation": "docs documentation readme comment jsdoc changelog wiki api-docs tutorial example migration-guide "
    "runbook playbook onboarding",
    "deployment": "deploy deployment release staging production docker infrastructure kubernetes rollback canary "
    "blue-green feature-flag env-variable environment-variable secrets-manager cdn load-balancer",
}
CATEGORIES = (*SIGNS, GENERAL)
# These say what sort of statement it is, whatever it is about; the name of a tool only hints.
WEIGHTS = {
    **dict.fromkeys(("prefer", "always-use", "default-to", "decide", "chose", "why-we"), 3.0),
    **dict.fromkeys(TOOLS.split(), 0.75),
}
LONGEST_PHRASE = 3
IDLE = {
    *FILLER,
    *NEGATIONS,
    *"about after all also always any because before both but can could critical default each essential every from "  # noqa: SIM905
    "had has have how if important instead into like make may more most must need needs new off once one only or other "
    "out over prefer rather run runs same should some than their them they through under until up use used uses using "
    "very via what when where which while who why will would".split(),
}
MOST_TAGS = 4


@cache
def _spellings() -> dict[str, list[tuple[str, float]]]:
    """Each sign with its English endings, and what it counts for."""
    found: dict[str, list[tuple[str, float]]] = {}
    for category, signs in SIGNS.items():
        for sign in signs.split():
            root = sign.removesuffix("e")
            endings = {f"{sign}s", f"{sign}es", f"{root}ed", f"{root}ing", re.sub("y$", "ies", sign)}
            for spelling in {sign, *(endings if len(root) > 2 else ())}:
                found.setdefault(spelling, []).append((category, WEIGHTS.get(sign, 1 + sign.count("-"))))
    return found


def _scores(text: str) -> dict[str, float]:
    words = re.findall(r"[^\W_]+", re.sub(REDACTED, " secret ", text).lower())
    spellings, phrases, at = _spellings(), set(), 0
    while at < len(words):  # the longest phrase takes its words: a `secrets manager` is no person
        size = next((n for n in range(LONGEST_PHRASE, 1, -1) if "-".join(words[at : at + n]) in spellings), 1)
        phrases.add("-".join(words[at : at + size]))
        at += size
    scores = dict.fromkeys(SIGNS, 0.0)
    for phrase in phrases:
        for category, weight in spellings.get(phrase, ()):
            scores[category] += weight
    return {category: score for category, score in scores.items() if score} or {GENERAL: 0.0}


def categorise(text: str) -> list[str]:
    """The categories that the text speaks of, the main one first."""
    scores = _scores(text)
    return sorted(scores, key=lambda category: -scores[category])


def best_categories(text: str) -> list[str]:
    """More than one where the wording fits them equally well."""
    scores = _scores(text)
    return [category for category, score in scores.items() if score == max(scores.values())]


def priority_of(text: str) -> str:
    """A word counts unless it is denied, quoted as code, or part of a term such as `critical path`."""
    text = re.sub(r"`[^`\n]*`|(?:\bnot|n['’]t) (?:very |that |so )?\w+", " ", text.lower())
    if re.search(r"(?<![\w-])(?:critical(?! (?:path|section|css)\b)|essential)(?![\w-])", text):
        return "critical"
    return "high" if re.search(r"(?<![\w!-])(?:important|always|never)(?![\w-])", text) else "normal"


def telling_words(text: str) -> set[str]:
    return set(content_words(text)) - set(content_words(" ".join(IDLE)))


def tags_for(topic: str, content: str, category: str, given: list[str]) -> list[str]:
    """Two to four: those given, the secondary category, then the most telling words. None that is given is dropped."""
    scores: Counter[str] = Counter()
    for text, weight in ((topic.replace("-", " "), 2), (content, 1)):
        text = re.sub(rf"{REDACTED}|\bhttps?://\S+|\b\w+['’]t\b|['’]\w+", " ", text)
        for n, word in enumerate(re.findall(r"\w+(?:[.-]\w+)*[+#]{0,2}", text)):
            tag = word.lower()
            if word[0].isalpha() and 1 < len(tag) <= 24 and tag not in IDLE:
                technical = tag in _spellings() or not word.isalpha() or not word[0 if n else 1 :].islower()
                scores[tag] += weight + 2 * (technical and tag not in scores)
    secondary = [other for other in categorise(f"{topic}\n{content}") if other not in (category, GENERAL)][:1]
    tags = list(dict.fromkeys(given))
    words = [word for word, _ in scores.most_common(2 * MOST_TAGS)]
    for candidates, wanted in ((secondary, MOST_TAGS), (words, 2 if given else MOST_TAGS), ([category, "memory"], 2)):
        for tag in candidates:
            if len(tags) < wanted and tag not in tags:
                tags.append(tag)
    return tags
