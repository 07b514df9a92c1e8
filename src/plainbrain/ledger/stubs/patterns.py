"""What counts as a stub, and what only looks like one. Light, so each pattern is compiled when it is first needed.

A new pattern needs a matching doubt in precheck.py.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from plainbrain.ledger.stubs.precheck import LOG_CALL, VACUOUS_CHECK
from plainbrain.ledger.stubs.trees import SUBCLASSES, Function, enclosing, field, find, functions_in, row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ast_grep_py import SgNode

Finding = tuple[int, str, str]  # the row, from 0, the pattern and the symbol

_MARKER = (
    r"^\W{0,40}(?:TODO|FIXME|XXX)\b(?![./-]\w| (?:list|item|file|app)s?\b)|(?<![\w`'\"/.-])(?:TODO|FIXME|XXX)[:(]"
    r"|^\W{0,40}(?i:@todo\b|(?:todo|fixme)(?:[:(]|\W{0,8}$))|[.;,-] (?:TODO|FIXME)\b(?![./-]\w|,)"
)
_UNFINISHED = (
    r"(?im)\b(?:todo|fixme|tbd|wip|stub(?:bed)?|(?:un|not (?:yet )?)implemented|implement (?:me|this|later))\b"
    r"|\b(?:goes|logic|code|implementation) here\b|\bin a real\b|\bfill (?:this )?in\b"
    r"|^\W{0,8}(?:placeholder|later|for now)\W{0,8}$|^[#/* ]{1,8}(?:\.\.\.|…)[*/ ]{0,8}$"
)
_NOT_IMPLEMENTED = r"(?i)[\"'`]\W{0,4}(?:todo|fixme|stub)\b|\b(?:un|not[ _]?(?:yet )?)implemented|\bimplement me\b"
_FOR_LATER = r"(?i)\b(?:yet|todo|fixme|stub|later)\b"
_DELIBERATE = (
    r"(?i)\bno[- _]?ops?\b|\bnop\b|\bnothing\b|intentional|deliberate|on purpose|by design|\bignor|\bno need|not needed"
    r"|\bunused\b|\bnot used\b|compatib|deprecated|no-empty|\bB027\b|\bdummy\b|\bempty\b"
)
_FOR_SUBCLASSES = (
    r"(?i)sub-?class|overrid|\babstract|\bvirtual\b|derived class|child class|must (?:be )?implement|\bhook\b"
)
_DECLARING = r"@[\w.]*(?:abstract\w*|overload|override|singledispatch\w*|group|callback|hookspec)\b|#\[cfg\("
_BASE_NAME = (
    r"^_*(?:Base|Abstract|I(?=[A-Z][a-z])|(?i:null|no?op|dummy|fake|mock))|(?:Base|Mixin|Interface|Protocol|ABC)$"
)
_TEST_FILE = (
    r"(?:^|[/\\])(?:(?:tests?|__tests__|__mocks__)[/\\][^/\\]*|test_\w*\.py|conftest\.py|tests\.(?:rs|py))$"
    r"|[._](?:test|spec)\.\w+$"
)
_INTERFACE_FILE = r"(?:^|[/\\])_?(?:hookspecs?|interfaces?|protocols?|abc)\.py$"
_PLATFORM_FILE = r"_(?:windows|linux|darwin|[a-z]{3,4}bsd|plan9|aix|solaris|js|wasm|arm64|amd64)\.go$"
_BUILD_CONDITION = r"(?m)^(?://go:build |#!\[cfg\()"

_NOTHING = r"(?:pass|\.\.\.|return|undefined|\(\))?;?"
_CONSTANT = r"(?:None|null|undefined|nil|[Tt]rue|[Ff]alse|-?\d[\d.]*|\"[^\"]*\"|'[^']*'|\[\]|\{\}|\(\))"
_TRIVIAL = (
    rf"(?:pass|\.\.\.|return|(?:return ?)?(?:{_CONSTANT}(?:, {_CONSTANT})*|(?:Ok|Promise\.resolve)\({_CONSTANT}?\)"
    r"|vec!\[\]|\w+::(?:new|default)\(\)));?"
)
# Writing a line is the whole job of a function with one of these words in its name.
_SPEAKS = (
    r"(?i)log(?!in|out|ic)|print|show|display|report|warn|err|info|debug|trace|dump|echo|usage|help|version|say|greet"
    r"|hello|banner|output|write|emit|notice|message|msg|verbose|progress|announce|fail|^main$|^Example"
)
_CHECKS = r"(?i)assert|expect|require|raises|check|verify|fail|\bt\.(?:Error|Fatal)"
# Kinds of node, for the languages in which they differ from JavaScript's.
_COMMENTS = {"rust": ("line_comment", "block_comment")}
_RAISING = {"python": "raise_statement", "go": "call_expression", "rust": "macro_invocation"}


def findings(root: SgNode, parts: list[SgNode], lines: list[str], grammar: str, path: str) -> list[Finding]:
    """The stubs in these parts of the tree, in order. A line or a function is reported only once."""
    judge = _Judge(root, lines, grammar, path)
    found: dict[int, Finding] = {}
    covered: set[int] = set()
    for part in parts:
        for function in functions_in(part, grammar):
            pattern = judge.body(function)
            if pattern:
                at = row(function.node)
                found[at] = at, pattern, function.symbol
                covered.update(range(at, function.node.range().end.line + 1))
    for part in parts:
        for node, at, pattern in (*judge.refusals(part), *judge.comments(part)):
            if at not in covered and at not in found:
                around = enclosing(node, grammar)
                found[at] = at, pattern, around.symbol if around else ""
    return sorted(found.values())


def _has(text: str, words: str) -> bool:
    """True if the text has one of the words. Asking this first is far cheaper than compiling a pattern."""
    text = text.lower()
    return any(word in text for word in words.split())


def _only_logs(lines: list[str]) -> bool:
    return all(_has(line, "print log info debug warn dbg") and re.match(LOG_CALL, line) for line in lines)


def _code(node: SgNode) -> str:
    return " ".join(node.text()[:400].split())


class _Judge:
    def __init__(self, root: SgNode, lines: list[str], grammar: str, path: str) -> None:
        self.root = root
        self.lines = lines
        self.grammar = grammar
        self.path = path

    @cached_property
    def for_one_platform(self) -> bool:
        if self.grammar not in ("go", "rust"):
            return False
        return bool(re.search(_PLATFORM_FILE, self.path) or re.search(_BUILD_CONDITION, self.root.text()[:2000]))

    @cached_property
    def constructors(self) -> set[str]:
        source = self.root.text()
        if ".prototype" not in source:
            return set()
        return set(re.findall(r"\b(\w{1,80}+)\.prototype\b", source))

    @cached_property
    def subclasses(self) -> dict[str, list[SgNode]]:
        """For each class, those of this file that extend it."""
        found: dict[str, list[SgNode]] = defaultdict(list)
        if self.grammar not in SUBCLASSES:
            return found
        for node in find(self.root, *SUBCLASSES[self.grammar]):
            for part in node.children():
                if part.kind() in ("argument_list", "class_heritage"):
                    for name in re.findall(r"\w+", part.text()):
                        found[name].append(node)
        return found

    def body(self, function: Function) -> str | None:
        """The pattern that the function as a whole fits."""
        statements = function.statements
        if len(statements) > 8 or not function.name:
            return None
        code = [_code(statement) for statement in statements]
        work = [line for line in code if not re.fullmatch(_NOTHING, line)]
        if function.is_test:
            return "vacuous-test" if _is_vacuous(function, work) else None
        if not work:
            pattern = "empty-body"
        elif len(work) == 1 and function.comments and re.fullmatch(_TRIVIAL, work[0]):
            pattern = "placeholder"
        elif _only_logs(work) and not re.search(_SPEAKS, function.symbol):
            pattern = "log-only"
        else:
            return None
        if self._is_declaration(function):
            return None
        if function.comments and re.search(_UNFINISHED, function.comments) and not self._is_double(function):
            return "log-only" if pattern == "log-only" else "placeholder"
        # Output that is computed, or runs to several lines, is taken to be the point of the function.
        if pattern == "placeholder" or (pattern == "log-only" and (len(work) > 1 or work[0].count("(") > 1)):
            return None
        if self.for_one_platform or function.name in self.constructors or function.is_replaceable:
            return None
        if self._is_double(function) or _means_nothing(function):
            return None
        return pattern

    def comments(self, part: SgNode) -> Iterator[tuple[SgNode, int, str]]:
        """Comments that mark work as left to do."""
        for comment in find(part, *_COMMENTS.get(self.grammar, ("comment",))):
            text = comment.text()
            at = row(comment)
            if self._excuses_placeholder(comment):
                yield comment, at, "placeholder"
            for offset, line in enumerate(text.split("\n")):
                if _has(line, "todo fixme xxx") and re.search(_MARKER, line):
                    yield comment, at + offset, "todo-comment"

    def _excuses_placeholder(self, comment: SgNode) -> bool:
        """True if it calls the trivial statement before it on its line unfinished, as in `return 0  # for now`."""
        text = comment.text()
        at = row(comment)
        # The text is asked first, as finding a node's neighbour takes longer the more siblings it has.
        if self.lines[at].lstrip().startswith(text[:2]) or not re.search(_UNFINISHED, text):
            return False
        before = comment.prev()
        if not before:
            return False
        if before.kind() == "statement_list":
            before = before.named_children()[-1]
        return row(before) == at and bool(re.fullmatch(_TRIVIAL, _code(before)))

    def refusals(self, part: SgNode) -> Iterator[tuple[SgNode, int, str]]:
        """Errors that are raised in place of doing the work."""
        grammar = self.grammar
        for node in find(part, _RAISING.get(grammar, "throw_statement")):
            code = _code(node)
            if grammar == "go" and not code.startswith(("panic(", "errors.New(", "fmt.Errorf(")):
                continue
            if grammar == "rust" and not code.startswith(("todo!", "unimplemented!", "panic!")):
                continue
            if not _has(code, "todo fixme stub implement"):
                continue
            if not (code.startswith("todo!") or re.search(_NOT_IMPLEMENTED, code)):
                continue
            function = enclosing(node, grammar)
            if not code.startswith("todo!") and function and self._may_refuse(function, node, code):
                continue
            if function or grammar != "go":  # outside a function it defines an error value
                yield node, row(node), "not-implemented"

    def _may_refuse(self, function: Function, node: SgNode, code: str) -> bool:
        """True if the function has a good reason to raise this error."""
        if self._is_declaration(function) or self._is_double(function) or re.search(_FOR_SUBCLASSES, code):
            return True
        if self.for_one_platform or re.search(r"(?i)support|cannot|can't|never|not (?:available|allowed)", code):
            return True
        if re.search(_FOR_LATER, code):
            return False
        # Turning away one case, with a reason, is input checking.
        last = function.statements[-1] if function.statements else node
        always = len(function.statements) <= 2 and row(last) == row(node) and not last.kind().startswith("if")
        reason = re.sub(r"(?i)(?:un|not )implemented|\W", "", code.partition("(")[2])
        return not always and bool(reason)

    def _is_double(self, function: Function) -> bool:
        """True for a helper among tests, which rightly stands in for other code."""
        in_module = function.grammar == "rust" and any(field(n, "name") == "tests" for n in function.node.ancestors())
        in_tests = _has(self.path, "test spec mock") and bool(re.search(_TEST_FILE, self.path))
        return not function.is_test and (in_module or in_tests)

    def _is_declaration(self, function: Function) -> bool:
        """Whether it states an interface, for other code to fill in."""
        owner = function.owner
        if re.search(_INTERFACE_FILE, self.path) or (function.preamble and re.search(_DECLARING, function.preamble)):
            return True
        if function.owner_name and re.search(_BASE_NAME, function.owner_name):
            return True
        if function.grammar == "python" and any(
            "TYPE_CHECKING" in field(node, "condition") for node in function.node.ancestors()
        ):
            return True
        if owner is None:
            return False
        if owner.kind() in ("trait_item", "abstract_class_declaration"):
            return True
        if re.search(r"\b(?:Protocol|ABC|ABCMeta|Interface)\b", field(owner, "superclasses")):
            return True
        if re.search(_FOR_SUBCLASSES, function.docstring + function.comments + function.preamble):
            return True
        return any(self._defines(node, function.name) for node in self.subclasses[function.owner_name])

    def _defines(self, subclass: SgNode, name: str) -> bool:
        return any(each.name == name and each.owner == subclass for each in functions_in(subclass, self.grammar))


def _is_vacuous(test: Function, work: list[str]) -> bool:
    """True if the test only logs, or ends in a check that cannot fail and has no other."""
    real = [line for line in work if not re.fullmatch(VACUOUS_CHECK, line.replace(" ", ""))]
    ends_in_pretence = work and work[-1] not in real and re.search(_CHECKS, work[-1])
    only_pretends = ends_in_pretence and not any(re.search(_CHECKS, line) for line in real)
    if not (_only_logs(real) or only_pretends):
        return False
    return not re.search(r"\bskip|#\[ignore", test.preamble)


def _means_nothing(function: Function) -> bool:
    """Whether doing nothing is this function's job."""
    name = function.name
    parameters = field(function.node, "parameters")
    return bool(
        re.search(_DELIBERATE, f"{name} {function.docstring} {function.comments} {function.preamble}")
        or re.search(r"(?i)^_*$|no_?op|nothing|^_*(?:ignore|empty|dummy|assert)", name)
        or function.symbol.startswith("_assert")  # Rust's checks at compile time
        or name in ("constructor", "__init__", "__exit__", "__aexit__")
        # Go marks a type as a member of an interface with an empty, unexported method.
        or (function.node.kind() == "method_declaration" and parameters == "()" and name[0].islower())
    )
