"""How many loosely reworded corrections promotion finds, and how many it imagines. Run: python benchmarks/promotion.py

Each row of promotion.tsv is model-written: a correction, a loose rewording, a rewording in other terms, a different
rule on the same subject, and its reversal. The odd rows were used for tuning and the even rows were not. Each half's
corrections are grouped with one other column at a time, as a brain of 60.
"""

from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

from plainbrain.core import config
from plainbrain.core.memory import Memory
from plainbrain.search import encoder
from plainbrain.text.phrasing import slug
from plainbrain.upkeep.promotion import candidates, repeats

COLUMNS = ("loose rewordings", "rewordings in other terms", "different rules", "reversals")
ROWS = [line.split("\t") for line in Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()]


def joined(texts, model):
    """The pairs of texts that end up in one group."""
    notes = [Memory(file=f"{n}.md", name=slug(text), description=text, body=text) for n, text in enumerate(texts)]
    corrections = [repeats.Candidate("correction", note.body, memory=note) for note in notes]
    for correction in corrections:
        correction.gist = correction.text
    search = SimpleNamespace(context=SimpleNamespace(settings={"model": model, "retrieval": "hybrid"}))
    meaning = candidates.Encoded(search, corrections)
    meaning._indexed = {}
    groups = repeats.groups(corrections, meaning, meaning.gists)
    return {(first.text, second.text) for group in groups for first, second in combinations(group, 2)}


def main():
    model = config.load(None)["model"]
    encoder.fetch(model)
    for name, rows in (("tuning", ROWS[::2]), ("held out", ROWS[1::2])):
        wrong = 0
        for column, what in enumerate(COLUMNS, 1):
            pairs = {(row[0], row[column]) for row in rows}
            found = joined([row[n] for n in (0, column) for row in rows], model)
            wrong += len(found - pairs)
            print(f"{name}: {len(found & pairs)} of {len(rows)} {what} joined")
        print(f"{name}: {wrong} pairs from different rows joined")


if __name__ == "__main__":
    main()
