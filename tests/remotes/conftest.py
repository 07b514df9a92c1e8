import pytest

from helpers import ROOT
from remotes.machines import Machine, bare


@pytest.fixture(autouse=True)
def scanner_rules(home, monkeypatch):
    """Compiling the secret scanner's rules takes seconds, so all tests and runs share one copy."""
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(ROOT / ".hosts" / "scanner"))


@pytest.fixture
def origin(tmp_path):
    return bare(tmp_path / "origin.git")


@pytest.fixture
def pair(tmp_path, origin):
    """One person's two machines."""
    return Machine(tmp_path / "laptop", origin), Machine(tmp_path / "desk", origin)
