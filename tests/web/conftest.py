import threading

import pytest

from plainbrain.web.server import Server
from ui_sample import Client


@pytest.fixture
def server(brain):
    server = Server(brain)
    threading.Thread(target=server.run).start()
    yield server
    server.stop()  # not waited for: it is idle, and takes a fifth of a second to notice


@pytest.fixture
def web(server):
    return Client(server.url)
