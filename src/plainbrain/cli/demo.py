"""`brain demo`: the real commands and the real hook, on a sample repo in a throwaway home."""

from __future__ import annotations

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from plainbrain.cli import output
from plainbrain.errors import BrainError
from plainbrain.hosts import wiring

CLAUDE_MD = "# Shop\n\n## Conventions\n\n- Format with Prettier.\n"
PROMPT = "The thumbnail worker crashes on start with a libvips error. Can you look?"


def _facts() -> list[list[str]]:
    key = f"sk_live_{secrets.token_hex(12)}"
    return [
        ["Always use pnpm in this repo, never npm."],
        ["Never push to main without asking me first, in any repo."],
        [
            'The thumbnail worker crashes with "libvips.so.42: cannot open shared object file". '
            "Installing libvips42 in the image fixes it.",
            *("--kind", "gotcha", "--scope", "repo"),
        ],
        ["PR #12 is still waiting for review, and CI is red."],
        [f"Refunds on staging fail unless STRIPE_KEY={key} is exported.", *("--kind", "env-fact", "--scope", "repo")],
    ]


class Sandbox:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.repo = home / "shop"
        (self.repo / ".git").mkdir(parents=True)
        (self.repo / "CLAUDE.md").write_text(CLAUDE_MD, encoding="utf-8")
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        self.env = {**kept, "HOME": str(home), "USERPROFILE": str(home), "HF_HUB_OFFLINE": "1"}

    def run(self, *command: str, stdin: str = "") -> str:
        done = subprocess.run(command, cwd=self.repo, env=self.env, input=stdin, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise BrainError(f"The demo's `{shlex.join(command)}` failed: {done.stderr.strip()}")
        return done.stdout.replace(str(self.home), "~").rstrip()

    def brain(self, *args: str) -> None:
        output.say(f"\n$ brain {shlex.join(args)}", fg="cyan")
        output.say(self.run(sys.executable, "-P", "-m", "plainbrain", *args))


@click.command()
def demo() -> None:
    """Watch it work on a sample repo. Touches nothing of yours.

    Example: brain demo
    """
    with tempfile.TemporaryDirectory(prefix="brain-demo-", ignore_cleanup_errors=True) as folder:
        box = Sandbox(Path(folder).resolve())
        output.say("1. Each fact goes to the file where it belongs. The home folder here is a throwaway.", bold=True)
        for fact in _facts():
            box.brain("remember", *fact)
        output.say("\n2. The files are plain Markdown, and the secret is in none of them.", bold=True)
        for path in (box.repo / "CLAUDE.md", *box.home.glob(".agent-brain/projects/*/refunds*.md")):
            output.say(f"\n$ cat ~/{path.relative_to(box.home).as_posix()}", fg="cyan")
            output.say(path.read_text(encoding="utf-8").rstrip())
        output.say("\n3. In a later session, the prompt hook hands the agent what bears on the prompt.", bold=True)
        output.say(f"\n> {PROMPT}", fg="cyan")
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": "demo", "cwd": str(box.repo), "prompt": PROMPT}
        answer = json.loads(box.run(wiring.program("brain-hook"), "claude", stdin=json.dumps(payload)) or "{}")
        output.say(answer.get("hookSpecificOutput", {}).get("additionalContext", "(nothing)"))
        output.say("\nTo use it for real: brain setup --yes", bold=True)
