"""Train the claim classifier on the examples in claims/: `python training/claims.py`. Needs the `train` extra."""

from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from plainbrain.recall import encoder
from plainbrain.writing import classify
from plainbrain.writing.claim_features import meaning, word_features

ENCODER = "Xenova/all-MiniLM-L6-v2"


def examples():
    for path in sorted(Path(__file__).with_suffix("").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("[") and not line.startswith("[redacted"):
                kind, scope, *tags = line.strip("[]").split()
            elif line and not line.startswith("# "):
                yield line, kind, scope, tags


def main():
    rows = list(examples())
    loaded = encoder.Encoder(encoder.fetch(ENCODER))
    vectors = np.array([meaning(row[0], loaded) for row in rows])
    found = [word_features(row[0]) for row in rows]
    names = sorted(name for name, count in Counter(n for each in found for n in each).items() if count > 1)
    words = np.array([[name in each for name in names] for each in found], dtype=np.float32)
    y = [f"{row[1]} {row[2]}" for row in rows]
    alone = LogisticRegression(C=1, max_iter=300).fit(words, y)
    beside = LogisticRegression(C=1, max_iter=300).fit(np.hstack([words, 5 * vectors]), y)
    np.savez_compressed(
        classify.WEIGHTS,
        version=classify.WEIGHTS_VERSION,
        encoder=ENCODER,
        labels=[label.split() for label in alone.classes_],
        features=np.frombuffer("\n".join(names).encode(), np.uint8),
        words_alone=alone.coef_.T.astype(np.float16),
        bias_alone=alone.intercept_,
        words_beside=beside.coef_.T[: len(names)].astype(np.float16),
        bias_beside=beside.intercept_,
        meaning=5 * beside.coef_.T[len(names) :].astype(np.float16),
    )


if __name__ == "__main__":
    main()
