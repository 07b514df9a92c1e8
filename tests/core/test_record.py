import pytest

from plainbrain.core.record import Record


class Edit(Record, kw_only=False):
    path: str
    lines: list[str] = []


class Named(Record):
    name: str = ""


@pytest.mark.parametrize(
    "make",
    [
        lambda: Edit("a.md", line=[]),
        lambda: Edit(lines=[]),
        lambda: Edit("a.md", path="b.md"),
        lambda: Edit("a.md", [], "more"),
        lambda: Named("by place"),
    ],
)
def test_a_field_that_is_misspelt_missing_or_given_twice_is_refused(make):
    with pytest.raises(TypeError):
        make()


def test_records_do_not_share_a_default_list():
    Edit("a.md").lines.append("changed")
    assert Edit("a.md") == Edit(path="a.md", lines=[])


def test_a_stored_record_may_have_further_keys():
    assert Edit.from_stored({"version": 1, "path": "a.md"}).as_dict() == {"path": "a.md", "lines": []}
