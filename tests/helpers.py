import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_HOME = ROOT / ".hosts" / "huggingface"


def git(repo, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    return subprocess.run(["git", *identity, "-C", repo, *args], check=True, capture_output=True, text=True).stdout


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def make_repo(path, files=None, origin=None):
    path.mkdir(parents=True)
    git(path, "init", "-q", "-b", "main")
    for name, text in (files or {}).items():
        write(path / name, text)
    git(path, "add", ".")
    git(path, "commit", "-q", "--allow-empty", "-m", "Start")
    if origin:
        git(path, "remote", "add", "origin", origin)
    return path


def note(folder, name, description, body="", **fields):
    header = "".join(f"{key}: {value}\n" for key, value in {"type": "reference", **fields}.items())
    return write(Path(folder) / f"{name}.md", f"---\nname: {name}\ndescription: {description}\n{header}---\n\n{body}\n")


def snapshot(*folders):
    """Every byte of the user's files under these folders, leaving out git's and our own."""
    ours = {".git", ".cache", ".local"}
    return {
        path: path.read_bytes()
        for folder in folders
        for path in Path(folder).rglob("*")
        if path.is_file() and ours.isdisjoint(path.relative_to(folder).parts)
    }


def run(*args, stdin="", code=0, env=None):
    """The installed `brain` command."""
    command = ["brain", *map(str, args)]
    done = subprocess.run(
        command, input=stdin, env={**os.environ, **(env or {})}, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def hook_output(event, session="s1", **fields):
    """What the hook answers to one of Claude Code's events, run in this process."""
    from plainbrain.hook import answer

    payload = {"hook_event_name": event, "session_id": session, "cwd": os.getcwd(), **fields}
    return json.loads(answer("claude", json.dumps(payload).encode()) or "{}")


def hook(event, session="s1", **fields):
    """The text that it gives the model."""
    return hook_output(event, session, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")


def workers():
    """The ids of the background workers that run for this test's home."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if b"plainbrain.worker" in path.read_bytes() and os.environ["HOME"].encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def wait_for_workers():
    deadline = time.monotonic() + 120
    while workers():
        assert time.monotonic() < deadline, "a background worker outlived its work"
        time.sleep(0.02)
