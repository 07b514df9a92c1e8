"""`brain-hook HOST [--dir BRAIN]`: a host's payload on stdin, its answer on stdout. Exits 0 whatever happens."""

from __future__ import annotations

import sys

MAX_PAYLOAD_BYTES = 64_000_000


def answer(host: str, payload: bytes, dir: str | None = None) -> str:
    import json

    from plainbrain.errors import BadInput
    from plainbrain.hosts import HOSTS
    from plainbrain.places import Places
    from plainbrain.sessions.respond import Responder

    if host not in HOSTS:
        raise BadInput(f"There is no host '{host}'. Run `brain-hook HOST` with one of: {', '.join(HOSTS)}.")
    if len(payload) > MAX_PAYLOAD_BYTES:
        return ""
    adapter = __import__(f"plainbrain.hosts.{host}", fromlist=["parse"])
    event = adapter.parse(json.loads(payload))
    if not event or not (places := Places(dir, event.cwd)).enabled:
        return ""
    output: str = adapter.render(event, Responder(places, event, capture=True).respond())
    return output


def main() -> int:
    host, *options = sys.argv[1:] or [""]
    try:
        if sys.stdin.isatty() or host in ("-h", "--help"):
            print(__doc__)
        else:
            dir = options[1] if options[:1] == ["--dir"] else None
            sys.stdout.write(answer(host, sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1), dir))
    except BaseException as error:  # any other exit code would show in, or even block, the user's session
        from plainbrain import faults

        faults.record(f"hook {host}", error)
    return 0
