import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.core import quick_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]), st.sampled_from(["", " ", "\r\n"]))
def test_it_writes_and_reads_as_json_does(value, encoding, space):
    text = quick_json.dumps(value)
    assert text == json.dumps(value)
    for data in (text + space, (space + text).encode(encoding)):
        assert repr(quick_json.loads(data)) == repr(json.loads(data))


@pytest.mark.parametrize("data", ["", '{"a": ', '{"a": 1} x', '"\n"', b'"\xff"'])
def test_it_refuses_what_json_refuses(data):
    with pytest.raises(ValueError):
        quick_json.loads(data)


def test_it_refuses_a_value_that_json_cannot_hold():
    with pytest.raises(TypeError, match="not JSON serializable"):
        quick_json.dumps({"ids": {1}})


def test_json_is_imported_only_for_an_error():
    script = """
import sys
from plainbrain.core.quick_json import dumps, loads
print(dumps(loads(b'{"a": [1.5, null]}\\n')), "json" in sys.modules)
try:
    loads('{"a" 1}')
except ValueError as error:
    print(type(error).__name__)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ['{"a": [1.5, null]} False', "JSONDecodeError"]
