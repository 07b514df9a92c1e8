"""Warm recall over 10,000 and 100,000 synthetic turns: time, and the peak memory of the searching process.

    python benchmarks/turn_speed.py

Words follow Zipf's law. Encoding every turn would take many minutes, so 500 real encodings are dealt out among them;
a search does the same work whatever the vectors hold. The encoder is loaded before the clock starts, in either
mode. Needs Linux or macOS.
"""

import json
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from locomo import throwaway_home

from plainbrain.core import config
from plainbrain.core.context import Context
from plainbrain.episodes.episodes import Episodes
from plainbrain.search import encoder
from plainbrain.search.turns import vectors as turn_vectors

SIZES = (10_000, 100_000)
SESSION_TURNS = 40
MODEL = config.option("model").default


def sentences(count: int, shortest: int, longest: int) -> list[str]:
    vocabulary = encoder.load(MODEL).tokenizer.get_vocab()
    words = [word for word in sorted(vocabulary, key=vocabulary.get) if word.isascii() and word.isalpha() and word[1:]]
    odds = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    dice = random.Random(count)
    return [" ".join(dice.choices(words, cum_weights=odds, k=dice.randint(shortest, longest))) for _ in range(count)]


def build(folder: Path, size: int) -> None:
    texts = sentences(size, 10, 60)
    path = folder.with_suffix(".jsonl")
    with path.open("w") as file:
        for n, text in enumerate(texts):
            turn = {"session": n // SESSION_TURNS, "id": n, "time": time.time() - (size - n) * 300, "text": text}
            print(json.dumps({**turn, "speaker": ("user", "assistant")[n % 2]}), file=file)
    episodes = Episodes(Context(folder, folder.parent))
    start = time.process_time()
    episodes.ingest(path)
    episodes.refresh(vectors=False)
    print(f"{size:>7} turns  archived and searchable by keyword in {time.process_time() - start:.1f} s of CPU")
    model = encoder.load(MODEL)
    samples = [turn_vectors.packed(vectors) for _, vectors in model.token_vectors(texts[:500])]

    def deal(index):
        name = encoder.identity(MODEL)
        index.use_model(name)
        index.add_vectors(name, {p: samples[p % len(samples)] for p in index.unencoded()})

    episodes._indexed(deal)


def measure(folder: Path, mode: str) -> tuple[float, float, float]:
    episodes = Episodes(Context(folder, folder.parent))
    times = []
    for n, query in enumerate(sentences(61, 5, 12)):
        start = time.perf_counter()
        episodes.search(query if n % 5 else f"{query} last week", mode=mode)
        times.append(1000 * (time.perf_counter() - start))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return times[0], median(times[1:]), peak


def main() -> None:
    with throwaway_home() as home, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        encoder.fetch(MODEL)
        for size in SIZES:
            fresh.submit(build, home / str(size), size).result()
        for mode in ("hybrid", "keyword"):
            figures = [fresh.submit(measure, home / str(size), mode).result() for size in SIZES]
            for size, (first, warm, peak) in zip(SIZES, figures, strict=True):
                print(f"{size:>7} turns  {mode:<8} first {first:.0f} ms  warm {warm:.1f} ms  peak {peak:.0f} MB")
            print(f"{mode}: {figures[1][1] / figures[0][1]:.1f}x the time for 10x the turns")


if __name__ == "__main__":
    main()
