import pytest

from remotes.machines import Machine, bare


@pytest.fixture(autouse=True)
def scanner_rules(home, tmp_path_factory, monkeypatch):
    """Compiling the secret scanner's rules takes seconds, so all tests share one copy."""
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "scanner"))


@pytest.fixture
def origin(tmp_path):
    return bare(tmp_path / "origin.git")


@pytest.fixture
def pair(tmp_path, origin):
    """One person's two machines."""
    return Machine(tmp_path / "laptop", origin), Machine(tmp_path / "desk", origin)
