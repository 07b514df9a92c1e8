"""`brain ui`."""

from __future__ import annotations

import threading
import webbrowser
from contextlib import suppress

import click

from plainbrain.cli import output
from plainbrain.cli.common import json_option, open_brain


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: any free one]")
@json_option
def ui(no_open: bool, port: int) -> None:
    """Browse, edit and decide in a local web page.

    It listens on 127.0.0.1 only. The address holds a token that is good until you stop it with Ctrl-C.

    Example: brain ui --no-open
    """
    from plainbrain.web.server import Server

    server = Server(open_brain(), port)
    if not output.as_json({"url": server.url}):
        output.say(server.url)
        output.say("Press Ctrl-C to stop.", err=True, dim=True)
    if not no_open:  # some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=[server.launch_url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()
