"""The programs' own way of importing runs the source as it stands."""

import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT, write

SCRIPT = "from plainbrain import quick_imports; quick_imports.install(); from plainbrain import sample; print(sample.N)"


@pytest.fixture
def sample(tmp_path):
    """A module of the package, imported once so that its bytecode is cached."""
    path = write(tmp_path / "plainbrain" / "sample.py", "N = 1\n")
    for name in ("__init__.py", "quick_imports.py"):
        shutil.copy(ROOT / "src" / "plainbrain" / name, path.parent)
    assert imported(path) == 1
    return path


def imported(path):
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return int(subprocess.check_output([sys.executable, "-S", "-c", SCRIPT], cwd=path.parents[1], env=env))


def rewrite(path, text, seconds_later):
    changed = path.stat().st_mtime + seconds_later
    path.write_text(text)
    os.utime(path, (changed, changed))


@pytest.mark.parametrize(
    ("text", "seconds_later", "expected"),
    [("N = 2\n", 5, 2), ("N = 2\n", -5, 2), ("N = 22\n", 0, 22), ("N = 2\n", 0, 1)],
)
def test_bytecode_is_used_only_while_the_source_has_its_time_and_size(sample, text, seconds_later, expected):
    rewrite(sample, text, seconds_later)
    assert imported(sample) == expected


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: b"\0\0" + data[2:]])
def test_bytecode_that_is_empty_or_of_another_python_is_passed_over(sample, spoil):
    [cached] = sample.parent.glob("__pycache__/sample.*.pyc")
    cached.write_bytes(spoil(cached.read_bytes()))
    rewrite(sample, "N = 2\n", 0)
    assert imported(sample) == 2
