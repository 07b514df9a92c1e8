"""Recall on LoCoMo (Maharana et al., ACL 2024), through the public API and under a throwaway HOME.

    python benchmarks/locomo.py FOLDER [--mode keyword]

FOLDER holds locomo10.json from github.com/snap-research/locomo, or a pair of files for each conversation:
NAME.turns.jsonl in the episode format, and NAME.questions.jsonl with `question` and `evidence` (turn ids).
Each figure is the share of a question's evidence that is found, averaged over the questions of every category.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from statistics import fmean

TOP = 10
DEPTH = 200  # turns asked for, from which the first ten sessions are taken


class Conversation:
    def __init__(self, name: str, turns: list[dict], questions: list[dict]) -> None:
        self.name = name
        self.turns = turns
        self.session_of = {turn["id"]: turn["session"] for turn in self.turns}
        # A few questions cite no turn, or one that the conversation lacks.
        cited = [{**item, "evidence": set(item["evidence"]) & self.session_of.keys()} for item in questions]
        self.questions = [item for item in cited if item["evidence"]]

    def recall(self, evidence: set[str], found: list[str]) -> tuple[float, float]:
        """The recall of sessions and of turns, given the ids of the turns that were found, the best first."""
        wanted = {self.session_of[turn] for turn in evidence}
        sessions = list(dict.fromkeys(self.session_of[turn] for turn in found[:DEPTH]))[:TOP]
        return len(wanted.intersection(sessions)) / len(wanted), len(evidence.intersection(found[:TOP])) / len(evidence)

    def save(self, folder: Path) -> Path:
        path = folder / "turns.jsonl"
        path.write_text("".join(json.dumps(turn) + "\n" for turn in self.turns), encoding="utf-8")
        return path


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def from_upstream(sample: dict) -> Conversation:
    turns = []
    talk = sample["conversation"]
    for number in sorted(int(key[8:]) for key in talk if re.fullmatch(r"session_\d+", key)):
        time = datetime.strptime(talk[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
        for said in talk[f"session_{number}"]:
            text = said["text"]
            if said.get("blip_caption"):
                text += f" [shares {said['blip_caption']}]"
            turns.append(
                {"session": f"D{number}", "id": said["dia_id"], "time": time, "speaker": said["speaker"], "text": text}
            )
    questions = [
        {"question": item["question"], "evidence": re.findall(r"D\d+:\d+", " ".join(item.get("evidence", ())))}
        for item in sample["qa"]
    ]
    return Conversation(sample["sample_id"], turns, questions)


def load(folder: Path) -> list[Conversation]:
    try:
        upstream = folder / "locomo10.json"
        if upstream.is_file():
            return [from_upstream(sample) for sample in json.loads(upstream.read_bytes())]
        names = sorted(path.name.removesuffix(".turns.jsonl") for path in folder.glob("*.turns.jsonl"))
        found = [
            Conversation(name, rows(folder / f"{name}.turns.jsonl"), rows(folder / f"{name}.questions.jsonl"))
            for name in names
        ]
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"Cannot read LoCoMo in {folder}: {error!r}")
    return found or sys.exit(f"{folder} holds neither locomo10.json nor any *.turns.jsonl.")


@contextmanager
def throwaway_home() -> Iterator[Path]:
    """Only the cache of downloaded models is shared with the real one."""
    os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")))
    for name in [name for name in os.environ if name.startswith(("XDG_", "CLAUDE", "AGENT_BRAIN", "BRAIN_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, USERPROFILE=home, LOCALAPPDATA=home)
        yield Path(home)


def report(name: str, recalls: Iterable[tuple[float, float]]) -> None:
    sessions, turns = zip(*recalls, strict=True)
    print(
        f"{name:<10} {len(turns):>5} questions   session recall at {TOP}: {100 * fmean(sessions):.1f}"
        f"   turn recall at {TOP}: {100 * fmean(turns):.1f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mode", choices=("keyword", "semantic", "hybrid"), default="hybrid")
    args = parser.parse_args()
    conversations = load(args.folder)
    everything = []
    with throwaway_home() as home:
        from plainbrain import Brain
        from plainbrain.core import config
        from plainbrain.errors import ModelUnavailable
        from plainbrain.search import encoder

        try:
            if args.mode != "keyword":  # or the figures would silently be those of keywords
                encoder.fetch(config.option("model").default)
        except ModelUnavailable as error:
            sys.exit(f"{error} Or measure without it: --mode keyword.")
        for number, conversation in enumerate(conversations):
            brain = Brain(dir=home / f"brain-{number}", cwd=home)
            brain.ingest(conversation.save(home))
            if args.mode != "keyword":
                brain.refresh()
            recalls = []
            for item in conversation.questions:
                found = brain.recall_turns(item["question"], limit=DEPTH, mode=args.mode)
                recalls.append(conversation.recall(item["evidence"], [turn.id for turn in found]))
            report(conversation.name, recalls)
            everything += recalls
    report("all", everything)


if __name__ == "__main__":
    main()
