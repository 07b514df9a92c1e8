import pytest

from plainbrain.core.forms import FORMS
from plainbrain.formats import reading

SAMPLES = {
    "record": '{"topic": "ports", "content": "The proxy listens on 8080"}',
    "ledger": "## DEC-001 - Ports\n**Decision:** The proxy listens on 8080",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_read_as_that_form(form):
    text = SAMPLES.get(form, "- The proxy listens on 8080")
    [memory] = reading.read(form, text.split("\n"), "2026-01-02.md")
    assert memory.form == form
    assert "listens on 8080" in memory.body


def test_a_file_of_no_form_holds_nothing():
    assert reading.read("", ["- The proxy listens on 8080"], "README.md") == []
