"""Claude Code conversations for tests: transcripts, and looking for words in all that we keep."""

import json
import os
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from helpers import write
from plainbrain.changes.journal import Journal
from plainbrain.core.context import Context


def transcript(session="s1"):
    return Path.home() / "transcripts" / f"{session}.jsonl"


def said(text, session="s1", speaker="user", days=0):
    """Add a turn to a session's transcript, as said in the working folder."""
    time.sleep(0.02)  # a file's time is only as exact as the kernel's tick
    when = datetime.fromtimestamp(time.time() + days * 86400, UTC).isoformat()
    record = {"type": speaker, "uuid": str(uuid.uuid4()), "sessionId": session, "cwd": os.getcwd(), "timestamp": when}
    path = transcript(session)
    before = path.read_text() if path.exists() else ""
    write(path, before + json.dumps({**record, "message": {"content": text}}) + "\n")
    time.sleep(0.02)
    return path


def fork(session, into):
    return write(transcript(into), transcript(session).read_text().replace(f'"{session}"', f'"{into}"'))


def archived(brain):
    """The texts of every repo's turns, once all transcripts have been imported."""
    brain.ingest(transcript().parent)
    return [turn.text for turn in brain.episodes.turns(all_repos=True)]


def holders(word):
    """Every file, file name and undo image in the home folder that holds the word, transcripts aside."""
    paths = [path for path in Path.home().rglob("*") if path.is_file() and "transcripts" not in path.parts]
    found = [str(path) for path in paths if word.encode() in (path.name.encode() + path.read_bytes()).lower()]
    return found + [change.id for change in Journal(Context()).contents() if word in repr(change).lower()]
