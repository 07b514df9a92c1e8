"""Ruling out a stub from the text alone, so that most edits need no parser. Light.

Whatever `patterns.py` would report must raise a doubt here. A doubt about finished code only costs time.
"""

from __future__ import annotations

import re

from plainbrain.core import limits

# These two are shared with patterns.py.
LOG_CALL = (
    r"(?:p?print|(?:self\.|this\.)?_?(?:console|log|logger|logging|slog|LOG|LOGGER)\.(?i:log|info|debug|warn|warning|print\w*)"
    r"|fmt\.Print\w*|println|(?:\w+::)?(?:e?print(?:ln)?|info|debug|warn|dbg)!)\("
)
_TRUE = r"(?:True|true|1|notFalse|!false|(?P<a>[\w.\"']{1,200}+)(?:===?|,)(?P=a))"
VACUOUS_CHECK = (  # as written without spaces
    r"(?:assert|self\.assert(?:True|Equal|Is)|(?:t|assert|require)\.(?:ok|True|true|is|(?:strict|deep)?[eE]qual)"
    rf"|assert(?:_eq)?!)\(?(?:t,)?{_TRUE}(?:,f?[\"'].*)?\)?;?"
    r"|self\.assertFalse\(False\)|t\.(?:pass|Logf?|Skip(?:Now)?)\(.*"
    r"|expect\((?P<b>[\w\"']+)\)\.(?:toBe|toEqual|toStrictEqual|to\.equal)\((?P=b)\);?"
    r"|expect\((?:true|1)\)\.(?:toBeTruthy\(\)|toBeDefined\(\)|to\.be\.true);?"
)

_WORDS = "todo|fixme|xxx|stub|implement me|unimplemented|notimplemented|not implemented|not_implemented|yet implemented"
_COMMENT_WORDS = (
    "tbd|wip|implement this|implement later|in a real|fill in|fill this in|goes here|logic here|code here"
    "|implementation here"
)
_WHOLE_COMMENTS = ("placeholder", "later", "for now")
_IDLE_STATEMENT = rf"pass\b|\.\.\.|undefined\b|\(\)|[;,}}]|return[ \t]*(?:[;}}#/\n]|$)|{LOG_CALL}"
_PYTHON_GAP = r"(?:[\s\\]|#.*)*+"  # space and comments
_BRACES_GAP = r"(?:\s|//.*|/\*(?s:.*?)(?:\*/|\Z))*+"
_STRING = (  # Python's; one that never closes matches too, or each of its quotes would start the search again
    r'''(?s:"""(?:\\.|[^\\])*?(?:"""|\\?\Z)|'''
    r"""'''(?:\\.|[^\\])*?(?:'''|\\?\Z)|"(?:\\.|[^"\n])*+"?|'(?:\\.|[^'\n])*+'?)"""
)


def may_hold_stub(code: str, grammar: str) -> bool:
    """False only if the code surely has no stub."""
    if len(code) > limits.FILE_BYTES or _has_telling_words(code, grammar):
        return True
    if grammar == "python":
        return _has_idle_def(code) or _has_vacuous_check(code)
    return _has_idle_block(code, grammar) or _has_vacuous_check(code)


def _has_telling_words(code: str, grammar: str) -> bool:
    code = code.lower()
    on_one_line = " ".join(code.split())
    if any(word in on_one_line for word in _WORDS.split("|")):
        return True
    comments = r"#.*" if grammar == "python" else r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
    for comment in re.findall(comments, code):
        if any(word in comment for word in _COMMENT_WORDS.split("|")):
            return True
        for line in comment.split("\n"):
            if line.rstrip("*/ ").endswith(("...", "…")) or any(word in line[-20:] for word in _WHOLE_COMMENTS):
                return True
    return False


def _has_vacuous_check(code: str) -> bool:
    signs = ("assert", "expect", "require.", "t.ok", "t.True", "t.true", "t.is", "qual", "t.pass", "t.Log", "t.Skip")
    return any(sign in code for sign in signs) and bool(re.search(VACUOUS_CHECK, "".join(code.split())))


def _has_idle_def(code: str) -> bool:
    """True if a Python function has no statement, or starts with one that does no work."""
    at = 0
    for found in re.finditer(r"(?m)^([ \t]*)(?:async\s+)?def\b", code):
        if found.end() < at:  # inside the last one's head or docstring; reading on from each would be quadratic
            return True
        body = _end_of_head(code, found.end())
        at = _skip(rf"{_PYTHON_GAP}(?:\w{{0,2}}{_STRING}{_PYTHON_GAP})?", code, body)
        column = at - code.rfind("\n", 0, at) - 1
        if at == len(code) or column <= len(found[1]) or re.compile(_IDLE_STATEMENT).match(code, at):
            return True
    return False


def _end_of_head(code: str, start: int) -> int:
    """The position after the colon that ends a Python function's head, or else the end of the code."""
    depth = 0
    for token in re.compile(rf"{_STRING}|#.*|[][(){{}}:]").finditer(code, start):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        elif token[0] == ":" and not depth:
            return token.end()
    return len(code)


def _skip(pattern: str, code: str, start: int) -> int:
    found = re.compile(pattern).match(code, start)
    if not found:
        return start
    return found.end()


def _has_idle_block(code: str, grammar: str) -> bool:
    """The same for the other languages, where any block may be a function's unless it is plainly something else."""
    openers = r"\{" if grammar in ("go", "rust") else r"\{|=>"
    idle_statement = re.compile(_IDLE_STATEMENT)
    skipped = 0
    for opener in re.finditer(openers, code):
        at = _skip(_BRACES_GAP, code, opener.end())
        skipped += at - opener.end()
        if skipped > 4 * len(code):  # many openers inside one long comment would take quadratic time
            return True
        if idle_statement.match(code, at):
            line = code[max(0, opener.start() - 400) : opener.start()].rpartition("\n")[2].strip()
            if opener[0] == "=>" or not _opens_no_function(line, grammar):
                return True
    return False


def _opens_no_function(line: str, grammar: str) -> bool:
    """Whether a brace after this text opens a value or a branch."""
    if any(word in line for word in ("func", "fn ", "//", "/*")):
        return line.endswith(("interface", "struct", "(", "="))
    if line.endswith(("=", "(", "[", ":", "?", "|", '"', "return", "interface", "struct")):
        return True
    # In Go and Rust a function's head has `func` or `fn`, unless it began on an earlier line.
    if not line or line.count(")") > line.count("(") or line.startswith(("]", "}]")):
        return False
    if grammar == "go":
        return True
    if grammar == "rust":
        return line.endswith("=>") or line.startswith(("if ", "} else"))
    is_branch = line.startswith(("if (", "for (", "while (", "} else", "else ", "} catch")) and line.count("{") == 0
    return line.endswith(",") or (is_branch and "=>" not in line)
