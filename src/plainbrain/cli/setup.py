"""`brain setup` and `brain explain`."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
from collections.abc import Iterable

import click

from plainbrain import config, folders, limits, sources
from plainbrain.brain import Brain
from plainbrain.cli import output
from plainbrain.cli.common import can_ask, chosen_dir, flag, json_option, open_brain, read_stdin, writer_options
from plainbrain.doctor import Finding
from plainbrain.errors import NeedsUser
from plainbrain.repo import is_inside
from plainbrain.setup import answers as answering
from plainbrain.setup import checks, profile, recipe
from plainbrain.setup.build import build
from plainbrain.setup.concepts import concept, concepts
from plainbrain.setup.questions import LAYERS, QUESTIONS, Answers
from plainbrain.setup.review import review
from plainbrain.setup.survey import Found, Need, needs, survey, tilde
from plainbrain.writing.receipt import Receipt

INTERVIEW = [key for key, question in QUESTIONS.items() if not question.tuning]
PACES = {
    "full": "Full walkthrough: each idea is explained before you choose",
    "fast": "Fast track: only the questions",
}
OFFERS = {
    "review": "Review my set-up",
    "layer": "Add or fill a layer",
    "storage": "Change the format or backend",
    "tune": "Tune decay and promotion",
    "explain": "Explain a concept",
    "fresh": "Start fresh: design it again, and keep every memory",
}
FOLLOW_UPS = {
    "identity": ("role", "level", "about"),
    "context": ("focus", "blockers"),
    "decay": ("decay", "salience"),
    "promotion": ("promotion", "promotion_count"),
}
MARKS = {"ok": ("ok", "green"), "off": ("--", None), "warning": ("!!", "yellow"), "error": ("!!", "red")}
LISTED = 6
WIDEST_NAME = 28


def _heading(text: str) -> None:
    output.say(f"\n{text}", bold=True)


def _rows(rows: Iterable[tuple[str, str]], colours: Iterable[str | None] = ()) -> None:
    rows, tints = list(rows), iter(colours)
    width = max((len(name) for name, _ in rows if len(name) <= WIDEST_NAME), default=0) + 4
    for name, text in rows:
        lines = output.fill(text, 79 - width).split("\n")
        lead = f"  {name}".ljust(width) if len(name) <= WIDEST_NAME else f"  {name}\n{' ' * width}"
        lead = output.paint(lead, fg=next(tints, None))
        click.echo(lead + output.paint(f"\n{' ' * width}".join(lines)))


def _findings(findings: list[Finding]) -> None:
    rows = ((f"{MARKS[each.level][0]} {each.check}", each.message) for each in findings)
    _rows(rows, (MARKS[each.level][1] for each in findings))


def _print_found(found: Found) -> None:
    titles = [QUESTIONS["hosts"].choices[host] + " (wired)" * (host in found.wired) for host in found.hosts]
    held = [f"{count:,} in {tilde(path)}" for path, count in found.memory.items()]
    if others := found.other_repos:
        held.append(f"{sum(others.values()):,} for {output.plural(len(others), 'other repo')}, in reach from there")
    held = held or ["none yet"]
    output.say("Found on this machine", bold=True)
    _rows([("agents", ", ".join(titles) or "none"), *(("" if n else "memories", text) for n, text in enumerate(held))])
    if (found.memory or found.other_repos) and not found.set_up:
        output.say("  They are read where they lie; nothing has to be imported.")


def _print_recipe(brain: Brain, answers: Answers, title: str = "Your recipe") -> None:
    _heading(title)
    output.say(recipe.diagram(answers["layers"]))
    _rows(recipe.recipe(answers, answering.brain_for(brain.places, answers)))


def _print_needs(found: list[Need]) -> None:
    if found:
        _heading("What it needs")
    for need in found:
        output.say(f"  {need.what}: {'here' if need.met else 'not here yet'}", fg="green" if need.met else "yellow")
        if not need.met:
            output.wrapped(need.fix, " " * 4)


def _print_changes(brain: Brain, trial: Receipt) -> None:
    """Files by their folder, so that skills and migrated notes take a line and not a screen."""
    groups: dict[str, list[str]] = {}
    for path in trial.paths:
        if is_inside(path, folders.state_dir()):
            continue
        folder, skills, rest = path.partition(f"{os.sep}skills{os.sep}")
        folder, name = (folder, "skills") if skills and rest else os.path.split(path)
        roots = (root for root in (trial.path, brain.places.brain) if path.startswith(root + os.sep))
        groups.setdefault(next(roots, folder), []).append(name)
    _heading("What changes")
    listed = {tilde(folder): list(dict.fromkeys(names)) for folder, names in groups.items()}
    _rows((at, ", ".join(names) if len(names) <= LISTED else f"{len(names):,} files") for at, names in listed.items())
    if trial.reason:
        output.say()
        output.wrapped(trial.reason, "")


def _print_archive_notice(brain: Brain) -> None:
    days = brain.places.settings["episode_days"]
    kept = f"for {days} days" if days else "until you purge it"
    output.say()
    output.wrapped(f"What is said in your sessions will be archived on this machine {kept}, without secrets.", "")


def _hooks_dir(brain: Brain) -> str | None:
    return brain.places.brain if chosen_dir() else None


def _offer_installs(brain: Brain, answers: Answers) -> None:
    from plainbrain.cli.interview import choose

    ways = {"run": "Install it for me", "wait": "I have installed it myself", "skip": "Go on without it for now"}
    while missing := [need for need in needs(brain.places, answers) if need.command and not need.met]:
        if (way := choose(f"{missing[0].what} is missing.", ways, "skip")) == "skip":
            return
        if way == "run":
            subprocess.run(missing[0].command)
        importlib.invalidate_caches()


def _build(brain: Brain, found: Found, answers: Answers, dry_run: bool, asking: bool, convert: bool = False) -> None:
    """Preview, build and check."""
    talk, missing = not flag("json"), needs(brain.places, answers)
    args = {"answers": answers, "dir": _hooks_dir(brain), "convert": convert}
    if talk and not (found.set_up and all(need.met for need in missing)):
        _print_needs(missing)
    if asking and not dry_run:
        _offer_installs(brain, answers)
    done = brain.writer.run(build, args, dry_run=True, vouched=True)
    if talk and done.paths:
        _print_changes(brain, done)
        if "episodic" in answers["layers"] and not (found.set_up and brain.places.settings["episodes"]):
            _print_archive_notice(brain)
    if dry_run:
        if not output.as_json({"answers": answers, "needs": missing, "receipt": done, "checks": []}):
            output.receipt(done.replace(reason=""), f"would change {output.plural(len(done.paths), 'file')}")
        return
    while asking and done.paths:
        from plainbrain.cli.interview import choose

        output.say()
        step = choose("Go ahead?", {"build": "Yes", "diff": "Show every line first", "quit": "No, change nothing"})
        if step == "quit":
            return
        if step == "build":
            break
        click.echo_via_pager(output.paint(done.diff))
    name, url = answering.personal_remote(config.load())
    if url and url != answers["url"] and brain.writer.author.kind == "user":
        said = profile.read(brain.places.brain)
        checks.drain_backend(brain, name)
        # What another machine changed in identity.md or context.md stands, unless it was answered anew here.
        answers |= {key: text for key, text in profile.read(brain.places.brain).items() if answers[key] == said[key]}
    done = brain.writer.run(build, args, vouched=True)
    if talk:
        built = (
            f"Built. `brain undo {done.change}` takes back these files." if done.change else "Nothing needed changing."
        )
        output.say(f"\n{built}", fg="green")
        for warning in done.warnings:
            output.wrapped(warning, fg="yellow")
    _check(answers, url, done, missing, not found.set_up)


def _check(answers: Answers, old_url: str, done: Receipt, missing: list[Need], teach: bool) -> None:
    try:
        brain = open_brain()  # its settings, and perhaps its folder, are new
        name, url = answering.personal_remote(brain.places.settings)
        findings = [checks.fill_backend(brain, name)] if url and url != old_url else []
        findings += checks.start_index(brain)
        findings += [checks.try_hook(brain, host, _hooks_dir(brain)) for host in answers["hosts"]]
    except KeyboardInterrupt:
        output.say("\nThe build is whole, but was not checked. Run `brain setup --review`.", err=True)
        raise click.exceptions.Exit(130) from None
    if not output.as_json({"answers": answers, "needs": missing, "receipt": done, "checks": findings}):
        if findings:
            _heading("Self-check")
            _findings(findings)
        if teach:
            _heading("How to use it: start a new session")
            output.say(recipe.usage())
    if any(finding.level == "error" for finding in findings):
        raise click.exceptions.Exit(1)


def _review(brain: Brain, answers: Answers) -> None:
    findings = list(review(brain, answers, _hooks_dir(brain)))
    if not output.as_json({"answers": answers, "findings": findings}):
        _print_recipe(brain, answers, "Your set-up")
        _heading("Check-up")
        _findings(findings)


def _interview(brain: Brain, found: Found, base: Answers, dry_run: bool, paces: dict[str, str]) -> None:
    from plainbrain.cli import interview

    pace = interview.choose("How would you like to go through it?", paces)
    if pace == "advisor":
        _advise(brain, found, base | {"hosts": found.wired}, dry_run)
        return
    given = interview.ask(brain.places, base, INTERVIEW, teach=pace == "full")
    while True:
        _print_recipe(brain, answers := answering.complete(brain.places, base, given))
        output.say()
        if interview.choose("Does that look right?", {"yes": "Yes", "no": "No, change an answer"}) == "yes":
            break
        asked = {key: QUESTIONS[key].ask for key in INTERVIEW if QUESTIONS[key].applies(answers)}
        key = interview.choose("Which one?", asked)
        then = [other for other in INTERVIEW if key in QUESTIONS[other].when and key != "layers"]
        base, given = answers, interview.ask(brain.places, answers, [key, *then], teach=False)
    _build(brain, found, answers, dry_run, asking=True)


def _advise(brain: Brain, found: Found, base: Answers, dry_run: bool) -> None:
    from plainbrain.cli import interview

    offer, given = interview.choose("Welcome back. What would you like to do?", OFFERS), Answers()
    if offer == "review":
        return _review(brain, base)
    if offer == "explain":
        return interview.show(concept(interview.choose("Which?", {c.name: c.title for c in concepts().values()})))
    if offer == "fresh":
        return _interview(brain, found, answering.current(brain.places, found.hosts, fresh=True), dry_run, PACES)
    if offer == "layer":
        open = {name: words for name, words in LAYERS.items() if name not in base["layers"]}
        open |= {name: "is on; change what it says" for name in ("identity", "context") if name not in open}
        interview.show(concept(layer := interview.choose("Which layer?", open, keyed=True)))
        given = interview.ask(
            brain.places, base, FOLLOW_UPS.get(layer, ()), False, {"layers": [*base["layers"], layer]}
        )
    elif offer == "storage":
        given = interview.ask(brain.places, base, ("format", "vault", "backend", "url"), teach=True)
    else:
        given = interview.ask(brain.places, base, ["lifecycle"], teach=True)
        for layer in (layer for layer in answering.AGEING if layer in answering.resolve(base, given)["layers"]):
            interview.show(concept(layer))
            given = interview.ask(brain.places, base, FOLLOW_UPS[layer], False, given)
    return _build(
        brain, found, answering.complete(brain.places, base, given), dry_run, asking=True, convert=offer == "storage"
    )


@click.command()
@click.option("--answers", "file", metavar="FILE", help="Build from these answers, as JSON or TOML. `-` reads JSON.")
@click.option("--questions", is_flag=True, help="Print the questions and their present answers, as JSON.")
@click.option("--review", "check_up", is_flag=True, help="Report on the present set-up.")
@click.option("--fresh", is_flag=True, help="Begin from the defaults, not the present design. Memories stay.")
@writer_options
def setup(file: str | None, questions: bool, check_up: bool, fresh: bool, dry_run: bool) -> None:
    """Design your memory and wire your agents to it; run again, review or change it.

    \b
    Example: brain setup
    Example: brain setup --yes
    Example: echo '{"format": "jsonl"}' | brain setup --answers -
    """
    if not (file or questions or check_up or dry_run or flag("yes") or can_ask()):
        raise NeedsUser("There is no terminal to ask at. Take the defaults with --yes, or give --answers FILE.")
    brain = open_brain()
    given = {}
    if file:
        given = answering.parse(read_stdin() if file == "-" else sources.read_text(file, limits.FILE_BYTES), file)
    found = survey(brain)
    base = answering.current(
        brain.places, found.wired if (found.set_up or check_up) and not fresh else found.hosts, fresh
    )
    if questions:
        table = [{**question.as_dict(), "answer": base[key]} for key, question in QUESTIONS.items()]
        click.get_current_context().meta["plainbrain.json"] = True
        output.as_json({"version": 1, "found": found, "questions": table})
    elif check_up:
        _review(brain, base)
    elif file or not can_ask():
        answers = answering.complete(brain.places, base if file else base | {"hosts": found.hosts}, given)
        if not flag("json"):
            _print_found(found)
            _print_recipe(brain, answers)
        _build(brain, found, answers, dry_run, asking=False, convert=found.set_up and "format" in given)
    else:
        _converse(brain, found, base, dry_run, fresh)


def _converse(brain: Brain, found: Found, base: Answers, dry_run: bool, fresh: bool) -> None:
    os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")  # else a terminal that is slow to reply gets a warning
    _print_found(found)
    output.say("\nNothing is written until you agree. Ctrl-C stops at any point.\n", dim=True)
    try:
        if found.set_up and not fresh:
            _advise(brain, found, base, dry_run)
        else:
            advisor = {"advisor": "Advisor: review or change the memory that I have"} if found.memory else {}
            _interview(brain, found, base, dry_run, PACES | advisor)
    except (KeyboardInterrupt, EOFError):
        output.say("Stopped. Nothing was built.", err=True)
        sys.exit(130)


@click.command()
@click.argument("words", metavar="[CONCEPT]", nargs=-1, shell_complete=lambda ctx, option, start: _names(start))
@json_option
def explain(words: tuple[str, ...]) -> None:
    """Explain an idea behind memory, or list them.

    Example: brain explain decay
    """
    if not words:
        if not output.as_json(list(concepts().values())):
            output.table((each.name, each.title) for each in concepts().values())
    elif not output.as_json(found := concept(" ".join(words))):
        output.say(found.title, bold=True)
        output.say(found.text)


def _names(start: str) -> list[str]:
    return [name for name in concepts() if name.startswith(start)]
