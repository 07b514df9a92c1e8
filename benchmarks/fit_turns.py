"""Fit the weights in search/turns/ranking.py to LoCoMo, and score them on conversations that they were not fitted to.

    python benchmarks/fit_turns.py FOLDER

FOLDER is as for locomo.py. Needs the `train` extra. Prints the weights; changes no file.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import locomo
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from plainbrain.core import config
from plainbrain.core.context import Context
from plainbrain.episodes.episodes import Episodes
from plainbrain.search import encoder
from plainbrain.search.turns import ranking
from plainbrain.search.turns.corpus import Corpus
from plainbrain.search.turns.ranking import CANDIDATES, FINAL, FIRST, FIXED, KEYWORD, WEIGHTS, TurnSearch, weighted

SHRINKAGE = 0.0002
# Signals that must count for something, whatever this one data set says: a turn that matches beats its neighbours.
FLOORS = {"words": 1.5, "tokens": 3.0}


class Trial:
    """A conversation in an archive of its own."""

    def __init__(self, conversation: locomo.Conversation, home: Path, model: encoder.Encoder) -> None:
        self.conversation = conversation
        self.model = model
        self.episodes = Episodes(Context(home / conversation.name, home))
        self.episodes.ingest(conversation.save(home))
        self.episodes.refresh()

    def each_question(self, work: Callable) -> list:
        def run(index):
            corpus = Corpus(index, None)
            names = dict(index.run("SELECT n, id FROM turns"))
            ids = np.array([names[n] for n in corpus.turn])
            return [
                work(TurnSearch(index, corpus, item["question"], time.time(), {}), ids, item["evidence"])
                for item in self.conversation.questions
            ]

        return self.episodes._indexed(run)

    def examples(self, search: TurnSearch, ids: np.ndarray, evidence: set[str]) -> dict:
        """For each column of weights, the signals of the passages that it ranks, and which of them are evidence."""
        right = np.isin(ids, list(evidence))
        signals = search.signals(self.model)
        rows = search.shortlist(signals, weighted(signals, FIRST), CANDIDATES)[:CANDIDATES]
        return {
            KEYWORD: (search.signals(None), right),
            FIRST: (signals, right),
            FINAL: (search.close_signals(signals, rows), right[rows]),
        }

    def recalls(self, model: encoder.Encoder | None) -> list:
        return self.each_question(
            lambda search, _, evidence: self.conversation.recall(
                evidence, [turn.id for turn in search.best(locomo.DEPTH, model)]
            )
        )


def bounds_of(name: str, column: int) -> tuple[float | None, float | None]:
    if name in FIXED:
        return WEIGHTS[name][column], WEIGHTS[name][column]
    if name == "asks":  # the one signal that may count against a passage
        return None, None
    return FLOORS.get(name, 0), None


def fit(examples: list, column: int) -> dict[str, float]:
    """The weights under which a softmax over each question's passages gives most to its evidence."""
    examples = [each[column] for each in examples if each[column][1].any()]
    names = list(examples[0][0])
    tables = [(np.array(list(signals.values())), right / right.sum()) for signals, right in examples]

    def loss(weights):
        total = 0.0
        slope = np.zeros(len(names))
        for table, wanted in tables:
            logs = log_softmax(weights @ table)
            total -= wanted @ logs
            slope += table @ (np.exp(logs) - wanted)
        return total / len(tables) + SHRINKAGE * weights @ weights, slope / len(tables) + 2 * SHRINKAGE * weights

    bounds = [bounds_of(name, column) for name in names]
    found = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds, options={"ftol": 1e-5})
    return dict(zip(names, found.x, strict=True))


def use_weights_from(examples: list) -> None:
    columns = [fit(examples, column) for column in (KEYWORD, FIRST, FINAL)]
    ranking.WEIGHTS = {name: tuple(round(float(c.get(name, 0)), 2) for c in columns) for name in WEIGHTS}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    conversations = locomo.load(Path(sys.argv[1]))
    with locomo.throwaway_home() as home:
        model = encoder.Encoder(encoder.fetch(config.option("model").default))
        trials = [Trial(conversation, home, model) for conversation in conversations]
        examples = {trial: trial.each_question(trial.examples) for trial in trials}
        hybrid = []
        keyword = []
        for left_out in trials:
            use_weights_from([each for trial in trials if trial is not left_out for each in examples[trial]])
            recalls = left_out.recalls(model)
            hybrid += recalls
            keyword += left_out.recalls(None)
            locomo.report(left_out.conversation.name, recalls)
        print("Each conversation ranked by weights fitted to the others:")
        locomo.report("hybrid", hybrid)
        locomo.report("keyword", keyword)
        use_weights_from([each for trial in trials for each in examples[trial]])
        for name, weights in ranking.WEIGHTS.items():
            print(f'    "{name}": {weights},')


if __name__ == "__main__":
    main()
