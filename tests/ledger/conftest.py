import pytest

from helpers import git


@pytest.fixture
def ledger(brain, repo):
    """A new ledger, committed."""
    brain.project.init(goal="Invoices for small shops")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Add the ledger")
    return repo / ".pi" / "project"
