"""What counts as a stub, and what only looks like one. A new pattern needs a matching doubt in precheck.py."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ast_grep_py import SgNode

from plainbrain.stubs.precheck import LOG_CALL, VACUOUS_CHECK
from plainbrain.stubs.trees import FUNCTIONS, Function, enclosing, field, find, row

Finding = tuple[int, str, str]  # the row, from 0, the pattern and the symbol

_MARKER = re.compile(
    r"^\W{0,40}(?:TODO|FIXME|XXX)\b(?![./-]\w| (?:list|item|file|app)s?\b)|(?<![\w`'\"/.-])(?:TODO|FIXME|XXX)[:(]"
    r"|^\W{0,40}(?i:@todo\b|(?:todo|fixme)(?:[:(]|\W{0,8}$))|[.;,-] (?:TODO|FIXME)\b(?![./-]\w|,)"
)
_UNFINISHED = re.compile(
    r"(?im)\b(?:todo|fixme|tbd|wip|stub(?:bed)?|(?:un|not (?:yet )?)implemented|implement (?:me|this|later))\b"
    r"|\b(?:goes|logic|code|implementation) here\b|\bin a real\b|\bfill (?:this )?in\b"
    r"|^\W{0,8}(?:placeholder|later|for now)\W{0,8}$|^[#/* ]{1,8}(?:\.\.\.|…)[*/ ]{0,8}$"
)
_NOT_IMPLEMENTED = re.compile(
    r"(?i)[\"'`]\W{0,4}(?:todo|fixme|stub)\b|\b(?:un|not[ _]?(?:yet )?)implemented|\bimplement me\b"
)
_FOR_LATER = re.compile(r"(?i)\b(?:yet|todo|fixme|stub|later)\b")
_DELIBERATE = re.compile(
    r"(?i)\bno[- _]?ops?\b|\bnop\b|\bnothing\b|intentional|deliberate|on purpose|by design|\bignor|\bno need|not needed"
    r"|\bunused\b|\bnot used\b|compatib|deprecated|no-empty|\bB027\b|\bdummy\b|\bempty\b"
)
_FOR_SUBCLASSES = re.compile(
    r"(?i)sub-?class|overrid|\babstract|\bvirtual\b|derived class|child class|must (?:be )?implement|\bhook\b"
)
_DECLARING = re.compile(
    r"@[\w.]*(?:abstract\w*|overload|override|singledispatch\w*|group|callback|hookspec)\b|#\[cfg\("
)
_BASE_NAME = re.compile(
    r"^_*(?:Base|Abstract|I(?=[A-Z][a-z])|(?i:null|no?op|dummy|fake|mock))|(?:Base|Mixin|Interface|Protocol|ABC)$"
)
_TEST_FILE = re.compile(
    r"(?:^|[/\\])(?:(?:tests?|__tests__|__mocks__)[/\\][^/\\]*|test_\w*\.py|conftest\.py|tests\.(?:rs|py))$|[._](?:test|spec)\.\w+$"
)
_INTERFACE_FILE = re.compile(r"(?:^|[/\\])_?(?:hookspecs?|interfaces?|protocols?|abc)\.py$")
_PLATFORM_FILE = re.compile(r"_(?:windows|linux|darwin|[a-z]{3,4}bsd|plan9|aix|solaris|js|wasm|arm64|amd64)\.go$")
_BUILD_CONDITION = re.compile(r"(?m)^(?://go:build |#!\[cfg\()")

_NOTHING = re.compile(r"(?:pass|\.\.\.|return|undefined|\(\))?;?")
_CONSTANT = r"(?:None|null|undefined|nil|[Tt]rue|[Ff]alse|-?\d[\d.]*|\"[^\"]*\"|'[^']*'|\[\]|\{\}|\(\))"
_TRIVIAL = re.compile(
    rf"(?:pass|\.\.\.|return|(?:return ?)?(?:{_CONSTANT}(?:, {_CONSTANT})*|(?:Ok|Promise\.resolve)\({_CONSTANT}?\)"
    r"|vec!\[\]|\w+::(?:new|default)\(\)));?"
)
_LOG = re.compile(LOG_CALL)
# Writing a line is the whole job of a function with one of these words in its name.
_SPEAKS = re.compile(
    r"(?i)log(?!in|out|ic)|print|show|display|report|warn|err|info|debug|trace|dump|echo|usage|help|version|say|greet"
    r"|hello|banner|output|write|emit|notice|message|msg|verbose|progress|announce|fail|^main$|^Example"
)
_CHECKS = re.compile(r"(?i)assert|expect|require|raises|check|verify|fail|\bt\.(?:Error|Fatal)")
_VACUOUS = re.compile(VACUOUS_CHECK)


def findings(root: SgNode, grammar: str, path: str) -> list[Finding]:
    """In order, and one for each line. A function that is a stub is reported once, whatever comments it holds."""
    functions = [Function(node, grammar) for node in find(root, *FUNCTIONS[grammar])]
    judge = _Judge(functions, path, root.text())
    found: dict[int, Finding] = {}
    covered: set[int] = set()
    for function in functions:
        if pattern := judge.body(function):
            found[row(function.node)] = row(function.node), pattern, function.symbol
            covered.update(range(row(function.node), function.node.range().end.line + 1))
    for node, at, pattern in (*judge.refusals(root, grammar), *_comments(root, grammar)):
        if at not in covered and at not in found:
            around = enclosing(node, grammar)
            found[at] = at, pattern, around.symbol if around else ""
    return sorted(found.values())


def _code(node: SgNode) -> str:
    return " ".join(node.text()[:400].split())


def _comments(root: SgNode, grammar: str) -> Iterator[tuple[SgNode, int, str]]:
    for comment in find(root, *(("line_comment", "block_comment") if grammar == "rust" else ("comment",))):
        text = comment.text()
        before = comment.prev() if _UNFINISHED.search(text) else None
        if before and before.kind() == "statement_list":
            before = before.named_children()[-1]
        if before and row(before) == row(comment) and _TRIVIAL.fullmatch(_code(before)):
            yield comment, row(comment), "placeholder"
        for offset, line in enumerate(text.split("\n")):
            if _MARKER.search(line):
                yield comment, row(comment) + offset, "todo-comment"


class _Judge:
    def __init__(self, functions: list[Function], path: str, source: str) -> None:
        self.in_tests = bool(_TEST_FILE.search(path))
        self.in_interfaces = bool(_INTERFACE_FILE.search(path))
        self.for_one_platform = bool(_PLATFORM_FILE.search(path) or _BUILD_CONDITION.search(source[:2000]))
        self.constructors = set(re.findall(r"\b(\w{1,80}+)\.prototype\b", source))
        self.functions = functions
        self._inherited: dict[str, set[str]] | None = None

    def body(self, function: Function) -> str | None:
        """The pattern that the function as a whole fits."""
        statements = function.statements
        if len(statements) > 8 or not function.name:
            return None
        code = [_code(statement) for statement in statements]
        work = [line for line in code if not _NOTHING.fullmatch(line)]
        if function.is_test:
            checks = [line for line in work if not _VACUOUS.fullmatch(line.replace(" ", ""))]
            pretends = bool(work) and work[-1] not in checks and bool(_CHECKS.search(work[-1]))
            vacuous = all(map(_LOG.match, checks)) or (pretends and not any(map(_CHECKS.search, checks)))
            return "vacuous-test" if vacuous and not re.search(r"\bskip|#\[ignore", function.preamble) else None
        if not work:
            pattern = "empty-body"
        elif len(work) == 1 and _TRIVIAL.fullmatch(work[0]):
            pattern = "placeholder"
        elif all(map(_LOG.match, work)) and not _SPEAKS.search(function.symbol):
            pattern = "log-only"
        else:
            return None
        if self._is_declaration(function):
            return None
        if _UNFINISHED.search(function.comments) and not self._is_double(function):
            return "placeholder" if pattern != "log-only" else pattern
        # Output that is computed, or runs to several lines, is taken to be the point of the function.
        if pattern == "placeholder" or (pattern == "log-only" and (len(work) > 1 or work[0].count("(") > 1)):
            return None
        if self.for_one_platform or function.name in self.constructors or function.is_replaceable:
            return None
        return None if self._is_double(function) or _means_nothing(function) else pattern

    def refusals(self, root: SgNode, grammar: str) -> Iterator[tuple[SgNode, int, str]]:
        """Errors that are raised in place of doing the work."""
        kinds = {"python": "raise_statement", "go": "call_expression", "rust": "macro_invocation"}
        for node in find(root, kinds.get(grammar, "throw_statement")):
            code = _code(node)
            if grammar == "go" and not code.startswith(("panic(", "errors.New(", "fmt.Errorf(")):
                continue
            if grammar == "rust" and not code.startswith(("todo!", "unimplemented!", "panic!")):
                continue
            if not (code.startswith("todo!") or _NOT_IMPLEMENTED.search(code)):
                continue
            function = enclosing(node, grammar)
            if not code.startswith("todo!") and function and self._may_refuse(function, node, code):
                continue
            if function or grammar != "go":  # outside a function it defines an error value
                yield node, row(node), "not-implemented"

    def _may_refuse(self, function: Function, node: SgNode, code: str) -> bool:
        if self._is_declaration(function) or self._is_double(function) or _FOR_SUBCLASSES.search(code):
            return True
        if self.for_one_platform or re.search(r"(?i)support|cannot|can't|never|not (?:available|allowed)", code):
            return True
        if _FOR_LATER.search(code):
            return False
        # Turning away one case, with a reason, is input checking.
        last = function.statements[-1] if function.statements else node
        always = len(function.statements) <= 2 and row(last) == row(node) and not last.kind().startswith("if")
        reason = re.sub(r"(?i)(?:un|not )implemented|\W", "", code.partition("(")[2])
        return not always and bool(reason)

    def _is_double(self, function: Function) -> bool:
        """Tests are full of stand-ins for other code, and rightly so."""
        in_module = function.grammar == "rust" and any(field(n, "name") == "tests" for n in function.node.ancestors())
        return not function.is_test and (self.in_tests or in_module)

    def _is_declaration(self, function: Function) -> bool:
        """Whether it states an interface, for other code to fill in."""
        owner = function.owner
        if self.in_interfaces or _DECLARING.search(function.preamble) or _BASE_NAME.search(function.owner_name):
            return True
        if function.grammar == "python" and any(
            "TYPE_CHECKING" in field(node, "condition") for node in function.node.ancestors()
        ):
            return True
        return owner is not None and bool(
            owner.kind() in ("trait_item", "abstract_class_declaration")
            or re.search(r"\b(?:Protocol|ABC|ABCMeta|Interface)\b", field(owner, "superclasses"))
            or _FOR_SUBCLASSES.search(function.docstring + function.comments + function.preamble)
            or function.name in self._overridden(function.owner_name)
        )

    def _overridden(self, base: str) -> set[str]:
        """The methods that this file's subclasses of `base` define."""
        if self._inherited is None:
            self._inherited = defaultdict(set)
            for function in self.functions:
                for part in function.owner.children() if function.owner else ():
                    if part.kind() in ("argument_list", "class_heritage"):
                        for name in re.findall(r"\w+", part.text()):
                            self._inherited[name].add(function.name)
        return self._inherited[base]


def _means_nothing(function: Function) -> bool:
    """Whether doing nothing is this function's job."""
    name, parameters = function.name, field(function.node, "parameters")
    return bool(
        _DELIBERATE.search(f"{name} {function.docstring} {function.comments} {function.preamble}")
        or re.search(r"(?i)^_*$|no_?op|nothing|^_*(?:ignore|empty|dummy|assert)", name)
        or function.symbol.startswith("_assert")  # Rust's checks at compile time
        or name in ("constructor", "__init__", "__exit__", "__aexit__")
        # Go marks a type as a member of an interface with an empty, unexported method.
        or (function.node.kind() == "method_declaration" and parameters == "()" and name[0].islower())
    )
