import pytest

from sync.machines import Machine, bare


@pytest.fixture
def origin(tmp_path):
    return bare(tmp_path / "origin.git")


@pytest.fixture
def pair(tmp_path):
    """One person's two machines. A sync with SQLite starts no process, so it is the cheaper for testing the engine."""
    url = f"sqlite://{tmp_path / 'memory.db'}"
    return Machine(tmp_path / "laptop", url), Machine(tmp_path / "desk", url)


@pytest.fixture
def git_pair(tmp_path, origin):
    return Machine(tmp_path / "laptop", origin), Machine(tmp_path / "desk", origin)
