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
_COMMENT_WORDS = "tbd|wip|implement this|implement later|in a real|fill in|fill this in|goes here|logic here|code here|"
_COMMENT_WORDS += "implementation here"
_WHOLE_COMMENTS = ("placeholder", "later", "for now")
_IDLE_STATEMENT = rf"pass\b|\.\.\.|undefined\b|\(\)|[;,}}]|return[ \t]*(?:[;}}#/\n]|$)|{LOG_CALL}"
_STRING = (  # Python's; one that never closes matches too, or each of its quotes would start the search again
    r'''(?s:"""(?:\\.|[^\\])*?(?:"""|\\?\Z)|'''
    r"""'''(?:\\.|[^\\])*?(?:'''|\\?\Z)|"(?:\\.|[^"\n])*+"?|'(?:\\.|[^'\n])*+'?)"""
)


def may_hold_stub(code: str, grammar: str) -> bool:
    """False only if it has none."""
    if len(code) > limits.FILE_BYTES or _has_telling_words(code, grammar):
        return True
    return (_idle_def(code) if grammar == "python" else _idle_braces(code, grammar)) or _has_vacuous_check(code)


def _has_telling_words(code: str, grammar: str) -> bool:
    code = code.lower()
    if any(map(" ".join(code.split()).__contains__, _WORDS.split("|"))):
        return True
    for comment in re.findall(r"#.*" if grammar == "python" else r"//.*|/\*(?s:.*?)(?:\*/|\Z)", code):
        if any(word in comment for word in _COMMENT_WORDS.split("|")):
            return True
        for line in comment.split("\n"):
            if line.rstrip("*/ ").endswith(("...", "…")) or any(word in line[-20:] for word in _WHOLE_COMMENTS):
                return True
    return False


def _has_vacuous_check(code: str) -> bool:
    signs = ("assert", "expect", "require.", "t.ok", "t.True", "t.true", "t.is", "qual", "t.pass", "t.Log", "t.Skip")
    return any(sign in code for sign in signs) and bool(re.search(VACUOUS_CHECK, "".join(code.split())))


def _idle_def(code: str) -> bool:
    """Whether a Python function has no statement, or starts with one that does no work."""
    at = 0
    for found in re.finditer(r"(?m)^([ \t]*)(?:async\s+)?def\b", code):
        if found.end() < at:  # inside the last one's head or docstring; reading on from each would be quadratic
            return True
        depth = 0
        for token in re.compile(rf"{_STRING}|#.*|[][(){{}}:]").finditer(code, found.end()):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            if token[0] == ":" and not depth:
                break
        else:
            return True
        gap = r"(?:[\s\\]|#.*)*+"
        lead = re.compile(rf"{gap}(?:\w{{0,2}}{_STRING}{gap})?").match(code, token.end())
        at = lead.end() if lead else token.end()
        column = at - code.rfind("\n", 0, at) - 1
        if at == len(code) or column <= len(found[1]) or re.compile(_IDLE_STATEMENT).match(code, at):
            return True
    return False


def _idle_braces(code: str, grammar: str) -> bool:
    """The same for the other languages, where any block may be a function's unless it is plainly something else."""
    gap, is_idle = re.compile(r"(?:\s|//.*|/\*(?s:.*?)(?:\*/|\Z))*+").match, re.compile(_IDLE_STATEMENT).match
    skipped = 0
    for opener in re.finditer(r"\{" if grammar in ("go", "rust") else r"\{|=>", code):
        lead = gap(code, opener.end())
        at = lead.end() if lead else opener.end()
        if (skipped := skipped + at - opener.end()) > 4 * len(code):  # openers inside one long comment
            return True
        if is_idle(code, at):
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
