"""The course of `brain setup` at a terminal: the interview for a new user, and the advisor for one who returns."""

from __future__ import annotations

from plainbrain.cli import interview, output, setup_output
from plainbrain.places import Places
from plainbrain.record import Record
from plainbrain.setup import answers as answering
from plainbrain.setup.concepts import concept, concepts
from plainbrain.setup.questions import LAYERS, QUESTIONS, Answers
from plainbrain.setup.survey import Found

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


class Wish(Record):
    """What the conversation came to."""

    action: str  # build, review or nothing
    answers: Answers
    convert: bool = False  # bring every note into the format, even if that answer is unchanged


def converse(places: Places, found: Found, base: Answers, fresh: bool) -> Wish:
    if found.set_up and not fresh:
        return _advise(places, found, base)
    advisor = {"advisor": "Advisor: review or change the memory that I have"} if found.memory and not fresh else {}
    pace = interview.choose("How would you like to go through it?", PACES | advisor)
    if pace == "advisor":
        return _advise(places, found, base | {"hosts": found.wired})
    return _design(places, base, teach=pace == "full")


def _design(places: Places, base: Answers, teach: bool) -> Wish:
    given = interview.ask(places, base, INTERVIEW, teach)
    while True:
        setup_output.design(places, answers := answering.complete(places, base, given))
        output.say()
        if interview.choose("Does that look right?", {"yes": "Yes", "no": "No, change an answer"}) == "yes":
            return Wish(action="build", answers=answers)
        asked = {key: QUESTIONS[key].ask for key in INTERVIEW if QUESTIONS[key].applies(answers)}
        key = interview.choose("Which one?", asked)
        dependent = [other for other in INTERVIEW if key in QUESTIONS[other].when and key != "layers"]
        base, given = answers, interview.ask(places, answers, [key, *dependent], teach=False)


def _advise(places: Places, found: Found, base: Answers) -> Wish:
    offer = interview.choose("Welcome back. What would you like to do?", OFFERS)
    match offer:
        case "review":
            return Wish(action="review", answers=base)
        case "explain":
            interview.show(concept(interview.choose("Which?", {c.name: c.title for c in concepts().values()})))
            return Wish(action="nothing", answers=base)
        case "fresh":
            return converse(places, found, answering.current(places, found.hosts, fresh=True), fresh=True)
        case "layer":
            given = _add_layer(places, base)
        case "storage":
            given = interview.ask(places, base, ("format", "vault", "backend", "url"), teach=True)
        case _:
            given = _tune(places, base)
    return Wish(action="build", answers=answering.complete(places, base, given), convert=offer == "storage")


def _add_layer(places: Places, base: Answers) -> Answers:
    choices = {name: words for name, words in LAYERS.items() if name not in base["layers"]}
    choices |= {name: "is on; change what it says" for name in ("identity", "context") if name not in choices}
    interview.show(concept(layer := interview.choose("Which layer?", choices, keyed=True)))
    return interview.ask(places, base, FOLLOW_UPS.get(layer, ()), False, {"layers": [*base["layers"], layer]})


def _tune(places: Places, base: Answers) -> Answers:
    given = interview.ask(places, base, ["lifecycle"], teach=True)
    for layer in answering.AGEING:
        if layer in answering.resolve(base, given)["layers"]:
            interview.show(concept(layer))
            given = interview.ask(places, base, FOLLOW_UPS[layer], False, given)
    return given
