import subprocess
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
