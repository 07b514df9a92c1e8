"""How `tidy` and `lint` grow from 1,000 to 10,000 notes, in CPU time, git's included. Run: python benchmarks/upkeep.py

The notes are one repo's, indexed by keyword beforehand, listed in a MEMORY.md and 200 days unused.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpus import write_notes

from plainbrain import Brain

SIZES = (1_000, 10_000)
BAR = 15


def cpu_seconds(work):
    before = os.times()
    work()
    return sum(os.times()[:4]) - sum(before[:4])


def measure(count, home):
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, HF_HUB_OFFLINE="1")
    repo = home / "shop"
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.test"]
    subprocess.run([*git, "init", "-q", repo], check=True)
    subprocess.run([*git, "-C", repo, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    with Brain(cwd=repo) as brain:
        folder = Path(brain.context.project_dir())
    for day in range(0, 200, 10):  # time away would not count towards archiving
        with Brain(cwd=repo, clock=lambda day=day: time.time() + day * 86_400) as brain:
            brain.upkeep.tidy()
    lines = (f"- [Note {n}](note-{n}.md) - {text}\n" for n, text in enumerate(write_notes(folder, count)))
    (folder / "MEMORY.md").write_text("".join(lines), encoding="utf-8")
    with Brain(cwd=repo, clock=lambda: time.time() + 200 * 86_400) as brain:
        brain.search.refresh()
        return {"tidy": cpu_seconds(brain.upkeep.tidy), "lint": cpu_seconds(brain.lint)}


def main():
    times = []
    for count in (10, *SIZES):  # the first pays for the imports
        with tempfile.TemporaryDirectory() as home:
            times.append(measure(count, Path(home).resolve()))
    _, small, large = times
    print(f"From {SIZES[0]:,} to {SIZES[1]:,} notes")
    for name in small:
        ratio = large[name] / small[name]
        print(f"{name}: {small[name]:.2f} s, then {large[name]:.2f} s: {ratio:.1f}x (bar {BAR}x)")
    return any(large[name] > BAR * small[name] for name in small)


if __name__ == "__main__":
    sys.exit(main())
