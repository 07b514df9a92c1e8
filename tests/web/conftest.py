import pytest

from ui_sample import Client, serving


@pytest.fixture
def server(brain):
    with serving(brain) as server:
        yield server


@pytest.fixture
def web(server):
    return Client(server.url)
