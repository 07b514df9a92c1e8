"""`loads` and `dumps` for light modules, with the same results and errors as those of `json`. Light.

Importing `json` compiles six regular expressions, which is a sixth of a short hook's own work. These two call the C
code that `json` itself uses, and leave anything unusual, such as an error, UTF-16 or a Python whose C code
takes other arguments, to `json`.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_C: Any = _json


class _Decoding:
    """The settings that the C scanner reads from a `json.JSONDecoder`."""

    strict = True
    object_hook = None
    object_pairs_hook = None
    array_hook = None
    parse_float = float
    parse_int = int
    parse_constant = float


def loads(data: str | bytes) -> Any:
    try:
        text = data.decode() if isinstance(data, bytes) else data
        value, end = _C.make_scanner(_Decoding)(text, 0)
        if not text[end:].strip(" \t\r\n"):
            return value
    except Exception:
        pass
    import json

    return json.loads(data)


def dumps(value: object) -> str:
    try:
        # After the separators come `sort_keys`, `skipkeys` and `allow_nan`.
        encode = _C.make_encoder({}, None, _C.encode_basestring_ascii, None, ": ", ", ", False, False, True)
        return "".join(encode(value, 0))
    except Exception:
        import json

        return json.dumps(value)
