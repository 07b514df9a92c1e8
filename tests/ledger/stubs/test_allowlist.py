import pytest

from plainbrain.ledger.stubs.allowlist import allowed
from plainbrain.ledger.stubs.source import Stub


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("- `src/[id]/cart.py` — C-001, BL-014", True),
        ("- src/[id]/cart.py:12 (BL-14)", True),
        ("- BL-014: `src/[id]/cart.py:10-20`", True),
        ("- `src/**/*.py`, waiting on the bank\r\n  (BL-014)", True),
        ("- `src/` BL-014", True),
        ("- `a.py` and `src/*/cart.py:Cart.refund`: BL-014", True),
        ("- `src/*/cart.py` `refund()` BL-014", True),
        ("| src/*/cart.py::Cart | BL-014 |", True),
        ("- `src/*/cart.py:13` BL-014", False),
        ("- `src/*/cart.py:fund` BL-014", False),
        ("- `src/*/cart.py` `total()` BL-014", False),
        ("- `src/*/cart.py` BL-015", False),
        ("- `src/*/cart.py`\n- `a.py` BL-014", False),
        ("- `a.py` until `src/` is split, BL-014", False),
        ("- ~~`src/` BL-014~~\n<!-- - `src/` BL-014 -->", False),
        ("- _(none yet)_", False),
    ],
)
def test_an_entry_needs_the_place_and_an_open_backlog_item(repo, text, covered):
    stub = Stub(path=str(repo / "src/[id]/cart.py"), line=12, pattern="empty-body", text="", symbol="Cart.refund")
    split = allowed([stub], repo, text, {"BL-014"})
    assert (split.allowed, split.refused) == (([stub], []) if covered else ([], [stub]))
