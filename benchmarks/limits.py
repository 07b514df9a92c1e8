"""What each input costs below its limit, and what happens past it.

    python benchmarks/limits.py [claim note prompt line files]

Every figure is of one whole process in a home of its own, start-up included, without the encoder. "10x" is the CPU
time at ten times the usual size over that at the usual size, each the least of three runs. Start-up hides much at
those sizes, so "last 10x" compares the limit with a tenth of it, less start-up: about 10 is linear, 100 quadratic.
Past the limit, the answer must name it, change nothing that is stored and stay under 1 GB; the exit status is 1 if
one does not. A prompt's limit is that of the hook's payload, and its refusal is silence. Needs Linux or macOS.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
from bisect import bisect
from collections import namedtuple
from importlib.util import find_spec
from pathlib import Path

from corpus import write_notes

from plainbrain.core import limits
from plainbrain.episodes.transcript_reader import LINE_BYTES
from plainbrain.hook import MAX_PAYLOAD_BYTES

BIN = Path(sys.executable).parent
MOST_SECONDS, MOST_MB = 300, 1000

# A child's peak memory starts from its parent's, so each command is started and timed by a small process of its own.
LAUNCHER = f"""
import os, resource, sys, time
resource.setrlimit(resource.RLIMIT_CPU, ({MOST_SECONDS}, {MOST_SECONDS}))
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", status, used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss, file=sys.stderr)
"""
AWKWARD = {
    "one word": "xyzzy",
    "one line": "the cart worker drops stale invoices ",
    "CJK": "验证用户身份失败时请先检查令牌是否过期。",
    "<private>": "cart <private>mine</private> ",
    "deep JSON": '{"a":[',
}
Run = namedtuple("Run", "status cpu seconds mb output")


def text(unit, size, width=len):
    """`unit` repeated up to `size`, as `width` counts it."""
    whole, rest = divmod(size, width(unit))
    return unit * whole + unit[: bisect(range(1, len(unit)), rest, key=lambda end: width(unit[:end]))]


def utf8(words):
    return len(words.encode())


def as_json(words):
    return utf8(json.dumps(words, ensure_ascii=False)) - 2


class Home:
    """A home with a repo and one note. Each input's method puts it in place and gives the command that reads it."""

    def __init__(self, folder):
        self.folder, self.repo, self.brain = folder, folder / "repo", folder / ".agent-brain"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HUB_OFFLINE": "1"}
        subprocess.run(["git", "init", "-q", self.repo], env=self.env, check=True)
        write_notes(self.brain, 1)
        (folder / "stdin").touch()

    def run(self, program, *args):
        launch = [sys.executable, "-S", "-c", LAUNCHER, BIN / program, *args]
        with open(self.folder / "stdin", "rb") as stdin:
            done = subprocess.run(launch, cwd=self.repo, env=self.env, stdin=stdin, capture_output=True)
        said, _, last = (done.stdout + done.stderr).decode().rstrip().rpartition("\n")
        status, cpu, seconds, peak = map(float, last.split())
        return Run(status, cpu, seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), said.strip())

    def stored(self):
        """Memory and archived turns, without what is only derived from them."""
        paths = [*os.scandir(self.brain), *os.scandir(self.repo), *self.folder.glob(".local/**/turns/*/*.jsonl")]
        return {os.fspath(path): path.stat().st_mtime_ns for path in paths}

    def put(self, name, content):
        (self.folder / name).write_text(content, encoding="utf-8")
        return self.folder / name

    def claim(self, unit, size):
        self.put("stdin", text(unit, size))
        return "brain", "remember", "-", "--kind=env-fact", "--scope=all"

    def note(self, unit, size):
        self.put(".agent-brain/big.md", "---\nname: big\ndescription: Big\n---\n\n" + text(unit, size, utf8))
        return "brain", "recall", "cart worker"

    def prompt(self, unit, size):
        self.run("brain", "recall", "cart worker")  # a hook that finds no index starts the worker
        fields = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(self.repo)}
        self.put("stdin", json.dumps({**fields, "prompt": text(unit, size, as_json)}, ensure_ascii=False))
        return "brain-hook", "claude"

    def line(self, unit, size):
        said = {"role": "assistant", "content": [{"type": "text", "text": text(unit, size, as_json)}]}
        turn = {"type": "assistant", "uuid": "u", "sessionId": "s", "cwd": str(self.repo), "message": said}
        return "brain", "ingest", self.put("transcript.jsonl", json.dumps(turn, ensure_ascii=False) + "\n")

    def files(self, unit, size):
        for n in range(1, size):
            if size > limits.FILES_PER_STORE and n > 100:  # links are far quicker to make, and count the same
                os.link(f"{self.brain}/{n % 100 + 1}.md", f"{self.brain}/{n}.md")
            else:
                self.put(f".agent-brain/{n}.md", f"Cart worker {n} drops stale invoices.\n")
        return "brain", "recall", "cart worker"


# The usual size, the limit, how far past it to go, the unit, and how a refusal names the limit.
INPUTS = {
    "claim": (200, limits.CLAIM_CHARS, 10, "characters", f"{limits.CLAIM_CHARS:,}"),
    "note": (2_000, limits.FILE_BYTES, 10, "bytes", f"{limits.FILE_BYTES // 10**6} MB"),
    "prompt": (500, MAX_PAYLOAD_BYTES, 3, "bytes", ""),
    "line": (2_000, LINE_BYTES, 10, "bytes", f"{LINE_BYTES // 10**6} MB"),
    "files": (200, limits.FILES_PER_STORE, 3, "files", f"{limits.FILES_PER_STORE:,}"),
}


def measure(name, unit, size, watch=False):
    """One run and, if watched, whether it left what is stored as it was."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = Home(Path(scratch))
        command = getattr(home, name)(unit, size)
        before = watch and home.stored()
        return home.run(*command), watch and home.stored() == before


def least_cpu(name, unit, size):
    return min(measure(name, unit, size)[0].cpu for _ in range(3))


def show(label, run, verdict):
    print(f"  {label:<24}{run.cpu:7.2f} s CPU {run.seconds:7.2f} s {run.mb:6.0f} MB  {verdict}", flush=True)
    return "FAILS" not in verdict


def report(name, prose):
    usual, limit, far, counted, words = INPUTS[name]
    start, tenfold = least_cpu(name, prose, usual), least_cpu(name, prose, 10 * usual)
    print(f"{name}: usual {usual:,} {counted}, {start:.3f} s CPU; 10x {tenfold / start:.2f}; limit {limit:,}")
    under, over, good = limit - min(limit // 100, 500), limit + min(limit // 20, 500), True
    for shape, unit in {"prose": prose, **({} if name == "files" else AWKWARD)}.items():
        run, _ = measure(name, unit, under)
        verdict = "FAILS" if run.status or run.mb > MOST_MB or (words and words in run.output) else "taken"
        if run.cpu > 10 * start and (tenth := measure(name, unit, under // 10)[0].cpu - start) > 0:
            verdict += f"; last 10x {(run.cpu - start) / tenth:.1f}"
        good &= show(f"just under, {shape}", run, verdict)
    past = [("just over, prose", prose, over), (f"{far}x over, prose", prose, far * limit)]
    for label, unit, size in past + [("just over, CJK", AWKWARD["CJK"], over)] * (name != "files"):
        run, same = measure(name, unit, size, watch=True)
        named = words in run.output and "Traceback" not in run.output if words else not run.output
        said = ("names the limit" if words else "silent") if named else f"FAILS: {run.output[-80:]!r}"
        kept = "nothing changed" if same else "FAILS: something changed"
        good &= show(label, run, f"{said}; {kept}" + "; FAILS: memory" * (run.mb > MOST_MB))
    return good


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="*", default=list(INPUTS))
    args = parser.parse_args()
    if unknown := set(args.inputs) - set(INPUTS):
        parser.error(f"no such input: {', '.join(unknown)}")
    compileall.compile_dir(Path(find_spec("plainbrain").origin).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        write_notes(scratch, 300)
        notes = (path.read_text(encoding="utf-8") for path in sorted(Path(scratch).iterdir()))
        prose = "".join(note.rpartition("---\n\n")[2] + "\n" for note in notes)
    held = [report(name, prose) for name in args.inputs]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
