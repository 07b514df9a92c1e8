"""Many writers at once, killed at random: no acknowledged write may be lost or doubled.

    python benchmarks/stress.py [--writers 16] [--writes 2000] [--seed 1]

Each writer saves notes, rules, status lines and ideas, and corrects and forgets its own. It logs each write before it
starts and again once it has returned. Every write carries a word of its own, which is then counted in the files.
Runs in a throwaway home, and exits with 1 on any fault.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

WARM_UP = "from plainbrain import Brain; Brain().refresh(download=False)"
KINDS = ("gotcha", "decision", "rule", "live-state", "idea")


def write_until_killed(log, seed):
    from plainbrain import Brain

    rng, brain, own = random.Random(seed), Brain(), []

    def record(**entry):
        with open(log, "a") as file:
            file.write(json.dumps(entry) + "\n")

    for n in range(1_000_000):
        word, verb = f"w{seed}x{n}z", rng.choice(["remember"] * 4 + ["correct", "forget"] * bool(own))
        old, id = own.pop(rng.randrange(len(own))) if verb != "remember" else (None, None)
        write = {"new": None if verb == "forget" else word, "old": old}
        record(done=False, **write)
        if verb == "remember":
            done = brain.remember(
                f"Fact {word}", kind=rng.choice(KINDS), scope=rng.choice(["repo", "all"]), topic="Work"
            )
        else:
            done = brain.correct(id, f"Fact {word}") if verb == "correct" else brain.forget(id, "no longer so")
        record(done=True, **write)
        own += [(word, done.id)] if write["new"] else []


def logged(folder):
    lines = (line for log in folder.glob("*.log") for line in log.read_text().splitlines(keepends=True))
    return [json.loads(line) for line in lines if line.endswith("\n")]


def faults_in(home):
    from plainbrain import Brain

    brain = Brain(cwd=home / "repo")
    brain.remember("The next command works", kind="gotcha", scope="all")
    active, inactive = Counter(), Counter()
    for memory in brain.memories(inactive=True):
        (active if memory.active else inactive).update(set(re.findall(r"w\d+x\d+z", memory.body)))
    entries = logged(home)
    for write, finished in {(entry["new"], entry["old"]): entry["done"] for entry in entries}.items():
        new, old = write
        saved, retired = active[new] + inactive[new], inactive[old]
        if saved > 1 or (finished and new and saved != 1):
            yield f"{new} is there {saved} times"
        if old and finished and (active[old], retired) != (0, 1):
            yield f"{old} was not retired exactly once"
        if new and old and saved != retired:
            yield f"the correction of {old} was half made"
    yield from (f"{word} was retired, but nobody asked" for word in set(inactive) - {e["old"] for e in entries})
    yield from (f"{path} was left behind" for path in home.rglob(".brain-*"))
    yield from (f"{problem.path} {problem.message}" for problem in brain.search.problems())
    if missing := brain.repair_indexes(dry_run=True).diff:
        yield f"an index is out of step:\n{missing}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--writers", type=int, default=16)
    parser.add_argument("--writes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng, started, kills, faults = random.Random(args.seed), 0, 0, []
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (home / "repo" / ".git").mkdir(parents=True)
        (home / "repo" / "CLAUDE.md").write_text("# Repo\n")
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=str(home), USERPROFILE=str(home), PATH=path)
        # As an install does, so that the writers need not each compile the secret scanner's rules.
        subprocess.run([sys.executable, "-c", WARM_UP], cwd=home / "repo", check=True)
        writers = []
        try:
            while sum(entry["done"] for entry in logged(home)) < args.writes and not faults:
                while len(writers) < args.writers:
                    started += 1
                    command = [
                        sys.executable,
                        os.path.abspath(__file__),
                        "writer",
                        home / f"{started}.log",
                        str(started),
                    ]
                    writers.append(subprocess.Popen(command, cwd=home / "repo"))
                time.sleep(rng.uniform(0, 0.8))
                faults += [
                    f"a writer failed with {writer.returncode}" for writer in writers if writer.poll() is not None
                ]
                victim = writers.pop(rng.randrange(len(writers)))
                victim.kill()
                victim.wait()
                kills += 1
        finally:
            for writer in writers:
                writer.kill()
                writer.wait()
        faults += faults_in(home)
        done = Counter(entry["done"] for entry in logged(home))
    print(
        f"{done[True]} writes acknowledged, {kills + len(writers)} kills, {done[False] - done[True]} writes cut short"
    )
    print("\n".join(faults) or "none lost, doubled or half made")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(write_until_killed(sys.argv[2], int(sys.argv[3])) if sys.argv[1:2] == ["writer"] else main())
