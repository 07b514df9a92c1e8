"""Fit the cue model to the model-labelled statements beside this file: python training/cues/train.py

Each kind has a file with one statement a line; none.txt holds messages that say nothing lasting.
Run this after changing them or `plainbrain.text.signals`.
"""

from collections import Counter
from functools import reduce
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from plainbrain.capture.model import BIAS, HEADER, KINDS, SCALE, WEIGHTS
from plainbrain.text.own_words import own_sentences
from plainbrain.text.signals import features, joined, read

FEWEST_USES = 4
C = 2.0


def examples():
    for label in (*KINDS, "none"):
        for line in Path(__file__).with_name(f"{label}.txt").read_text(encoding="utf-8").splitlines():
            sentences = own_sentences(line)
            if sentences:
                yield features(reduce(joined, map(read, sentences))), label


def main():
    rows, labels = zip(*examples(), strict=True)
    uses = Counter(name for row in rows for name in row)
    columns = DictVectorizer(sparse=False)
    x = columns.fit_transform([{name: row[name] for name in row if uses[name] >= FEWEST_USES} for row in rows])
    labels = np.array(labels)
    lasts = labels != "none"

    model = LogisticRegression(C=C, max_iter=1000)
    guessed = cross_val_predict(model, x, lasts, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    print(f"{len(rows)} examples, {x.shape[1]} features")
    print(f"cross-validated: {guessed[lasts].mean():.1%} of lasting found, {guessed[~lasts].mean():.1%} of others")

    lasting = model.fit(x, lasts)
    kind = LogisticRegression(C=C, max_iter=1000).fit(x[lasts], [KINDS.index(label) for label in labels[lasts]])
    names = columns.feature_names_
    weights = np.vstack([lasting.coef_, kind.coef_]).T
    table = {BIAS: np.concatenate([lasting.intercept_, kind.intercept_]), **dict(zip(names, weights, strict=True))}
    lines = [f"{name}\t{' '.join(str(round(weight * SCALE)) for weight in row)}" for name, row in table.items()]
    Path(WEIGHTS).write_text("\n".join([HEADER, *lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
