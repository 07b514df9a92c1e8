import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.formats import frontmatter, index_file, note
from plainbrain.formats.document import Document
from plainbrain.text.dates import iso_date


def read(text):
    (memory,) = note.read(Document(text).lines, "stem")
    return memory


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"a "b" c"', 'a "b" c'),
        ("Retry bug from PR #12 is back", "Retry bug from PR #12 is back"),
        ("Deploy order: database first", "Deploy order: database first"),
        ('"Done" means deployed', '"Done" means deployed'),
        ('"Done" # means deployed', '"Done" # means deployed'),
        ("@shop/ui owns the buttons", "@shop/ui owns the buttons"),
        ("[WIP] the cart", "[WIP] the cart"),
        ("[a, b]", "[a, b]"),
        (r'"even \"tiny\" fixes"', 'even "tiny" fixes'),
        (r'"C:\Users\dev"', r"C:\Users\dev"),
        ("'it''s quoted'", "it's quoted"),
        (json.dumps("ship it 🚀"), "ship it 🚀"),
        (">-\n  folded over\n  two lines: here", "folded over two lines: here"),
        ("|\n  kept\n  lines", "kept lines"),
        ("plain and\n  wrapped: twice", "plain and wrapped: twice"),
        ("no", "no"),
        ("1.10", "1.10"),
    ],
)
def test_description_is_read_whole(written, meant):
    memory = read(f"---\nname: x\ndescription: {written}\ntype: user\n---\nbody\n")
    assert (memory.description, memory.type, memory.body) == (meant, "user", "body")


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: n\ndescription: d\ntype: feedback\ntags: [a, b]\n---\nbody\n",
        "---\nname: n\ndescription: d\nmetadata: \n  type: feedback\n  tags:\n  - a\n  - b\n---\nbody",
        "\ufeff---\r\nname: n\r\ndescription: d\r\ntype: feedback\r\ntags: a, b\r\n---\r\n\r\nbody\r\n",
        "\n\n--- \nName: n\n\nDESCRIPTION: d\nType: Feedback \ntags:\n  - a\n  - b\n---\n\n\nbody\n\n",
        "---\nname: n\ndescription: d\ntype: feedback  # or user\ntags: [a, b]\n---\nbody\n",
        "---\nmetadata:\n\ttype: feedback\nname: n\ndescription: d\ntags: [a, b]\n---\nbody\n",
        "---\nname: n\ndescription: d\nmetadata: {type: feedback}\ntags: [a, b]\n---\nbody\n",
    ],
)
def test_every_header_shape_reads_alike(text):
    memory = read(text)
    assert (memory.name, memory.description, memory.type, memory.body) == ("n", "d", "feedback", "body")
    assert memory.tags == ("a", "b")


def test_note_without_front_matter_keeps_its_rules():
    memory = read("# Cache keys\n\nabove\n\n---\n\nbelow [[other|label]] `[[code]]`\n")
    assert (memory.name, memory.description, memory.links) == ("stem", "Cache keys", ("other",))
    assert "above" in memory.body


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03-02T09:15:00.120Z", "2026-03-02T09:15:00Z"),
        ("2026-03-02 10:15:00+01:00", "2026-03-02T09:15:00Z"),
        ("2026/3/2", "2026-03-02"),
        ("2 March 2026", "2026-03-02"),
        ("Mar 2, 2026", "2026-03-02"),
        ("March 2nd 2026", "2026-03-02"),
        ("2.3.2026", "2026-03-02"),
        ("25/03/2026", "2026-03-25"),
        ("3/25/2026", "2026-03-25"),
        ("02/03/2026", ""),
        ("9999-12-31T23:59:00-05:00", ""),
    ],
)
def test_dates(written, meant):
    assert iso_date(written) == meant


@given(st.text(min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
def test_any_description_stays_text_for_us_and_for_yaml(description):
    text = note.render("n", description, "body", {"type": "user", "tags": ["no", "a: b"]})
    header = yaml.safe_load(text.split("\n---\n")[0])
    assert header["description"] == read(text).description == description
    assert header["metadata"]["tags"] == ["no", "a: b"]


def test_header_is_edited_in_its_own_style():
    flat = Document("---\r\nname: Small commits # why not\r\ntype: feedback\r\n---\r\nbody")
    frontmatter.update(flat, {"status": "withdrawn"})
    assert flat.text == "---\r\nname: Small commits # why not\r\ntype: feedback\r\nstatus: withdrawn\r\n---\r\nbody"
    nested = Document("---\nmetadata: \n    type: user\nname: n\n---\n")
    frontmatter.update(nested, {"status": "withdrawn", "type": None})
    assert nested.text == "---\nmetadata: \n    status: withdrawn\nname: n\n---\n"


def test_index_lines_in_every_style():
    lines = [
        "- [Small commits](a.md) — one change each",
        "- Keep commits small: [details](b%20c.md#why)",
        "- d.md: one change each",
        "- [[e]]",
        "- Staging runs on port 8081",
        "- Set-up is in [the guide](../../docs/setup.md)",
        "```\n- [sample](sample.md)\n```",
    ]
    lines = "\n".join(lines).split("\n")
    assert index_file.listed(lines) == {"a.md", "b c.md", "d.md", "e.md", "../../docs/setup.md"}
    assert [memory.description[:14] for memory in index_file.read(lines)] == ["Staging runs o", "Set-up is in ["]
