"""What commands look like on a terminal of 80 columns."""

import os
import re

import pexpect

from helpers import note, run, write


def screen(*args):
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    with pexpect.spawn("brain", list(args), env=env, dimensions=(24, 80), encoding="utf-8", timeout=60) as terminal:
        return re.sub(r"\x1b\[[\d;]*m", "", terminal.read()).splitlines()


def test_a_long_path_with_spaces_is_never_cut(home):
    folder = home / "mes projets" / ("a folder with a long name " * 3).strip()
    note(folder, "port", "Staging listens on 8081")
    assert sum(line.endswith(str(folder)) for line in screen("--dir", str(folder), "status")) == 2


def test_a_long_name_leaves_room_for_the_descriptions(brain_dir):
    name, text = "thumbnails-crash-on-the-build-machines-without-libvips42", "Install libvips42 before any thumbnail"
    note(brain_dir, name, text)
    lines = screen("list")
    assert lines[0].startswith(name) and lines[1] == f"    {text}"


def test_an_entry_hangs_and_keeps_its_hyphenated_words_whole(repo):
    run("log", "The backfill was tried again with " + "--skip-the-locked-rows " * 6)
    _, first, *rest = screen("brief")
    assert re.match(r"  \S", first) and rest and all(line.startswith("    --skip-the") for line in rest)


def test_doctor_fits_the_terminal(home):
    write(home / ".codex/config.toml", "")
    run("install", "codex", "--yes")
    lines = screen("doctor")
    assert any(re.match(r" {6}\S", line) for line in lines)
    assert all(len(line) < 80 or " " not in line.strip() for line in lines)


def test_ctrl_c_at_a_question_stops_as_an_interrupt_does(brain_dir):
    path = note(brain_dir, "port", "Staging listens on 8081")
    with pexpect.spawn("brain", ["forget", "port", "--purge"], encoding="utf-8", timeout=60) as terminal:
        terminal.expect_exact("[y/N]")
        terminal.sendintr()
        assert "Stopped." in terminal.read()
    assert terminal.exitstatus == 130 and path.exists()
