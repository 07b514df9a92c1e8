"""Parsing source code, and one view of a function for every language. Light."""

from __future__ import annotations

import re
import sys
from functools import cached_property

from plainbrain.errors import BrainError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from ast_grep_py import SgNode

_PARSER = "ast_grep_py.ast_grep_py"
_SCRIPT_FUNCTIONS = (
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
)
FUNCTIONS = {
    "python": ("function_definition",),
    "javascript": _SCRIPT_FUNCTIONS,
    "typescript": _SCRIPT_FUNCTIONS,
    "tsx": _SCRIPT_FUNCTIONS,
    "go": ("function_declaration", "method_declaration", "func_literal"),
    "rust": ("function_item",),
}
_TYPED_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
# The kinds of node that can inherit a method.
SUBCLASSES = {
    "python": ("class_definition",),
    "javascript": ("class_declaration", "class"),
    "typescript": _TYPED_CLASSES,
    "tsx": _TYPED_CLASSES,
}
_CLASSES = ("class_definition", *_TYPED_CLASSES, "impl_item", "trait_item")
_BODIES = ("block", "statement_block", "class_body", "declaration_list", "object")
# The field that names an anonymous function, for each kind of node that can hold one.
_HOLDERS = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "public_field_definition": "name",
    "field_definition": "property",
}
_TEST_CALL = r"(?s)(?:it|test|Deno\.test)(?:\.(?:only|concurrent|serial|each\b.*))?|t\.Run"


def parse(text: str, grammar: str) -> SgNode:
    try:
        root: SgNode = (sys.modules.get(_PARSER) or _load_parser()).SgRoot(text, grammar).root()
    except ImportError as error:
        from plainbrain.core.extras import advice

        raise BrainError(f"Checking for stubs needs ast-grep. {advice('stubs')}") from error
    return root


def _load_parser() -> ModuleType:
    """The compiled module alone. Its package adds only type definitions, which take ten times as long to import."""
    package = _locate("ast_grep_py", None)
    spec = _locate(_PARSER, package.submodule_search_locations)
    module = spec.loader and spec.loader.create_module(spec)
    if not spec.loader or not module:
        raise ModuleNotFoundError(_PARSER)
    spec.loader.exec_module(module)
    return sys.modules.setdefault(_PARSER, module)


def _locate(name: str, folders: list[str] | None) -> ModuleSpec:
    for finder in sys.meta_path:
        spec = finder.find_spec(name, folders)
        if spec:
            return spec
    raise ModuleNotFoundError(name)


def find(node: SgNode, *kinds: str) -> list[SgNode]:
    return node.find_all(any=[{"kind": kind} for kind in kinds])


def field(node: SgNode | None, name: str) -> str:
    """The text of a node's field. Empty if either is missing."""
    child = node and node.field(name)
    if not child:
        return ""
    return child.text()


def is_comment(node: SgNode) -> bool:
    return node.kind().endswith("comment")


def row(node: SgNode) -> int:
    return node.range().start.line


class Function:
    def __init__(self, node: SgNode, grammar: str) -> None:
        self.node = node
        self.grammar = grammar

    @cached_property
    def parent(self) -> SgNode:
        return self.node.parent() or self.node

    @cached_property
    def name(self) -> str:
        """Empty for a callback, a default value and other functions that nothing names."""
        own = field(self.node, "name")
        if own:
            return own
        kind = self.parent.kind()
        holder = self.parent.parent()
        if kind in _HOLDERS:
            return field(self.parent, _HOLDERS[kind]).rpartition(".")[2].strip("\"'")
        if kind == "jsx_expression" and holder and holder.kind() == "jsx_attribute":
            return holder.children()[0].text()
        if self._is_test_callback:
            return self.parent.named_children()[0].text().strip("\"'`")[:100]
        if kind == "export_statement":
            return "default"
        return ""

    @cached_property
    def owner(self) -> SgNode | None:
        """The class, trait or impl that this is a method of."""
        for node in self.node.ancestors():
            if node.kind() in _CLASSES:
                return node
            if node.kind() in FUNCTIONS[self.grammar]:
                break
        return None

    @cached_property
    def owner_name(self) -> str:
        receiver = field(self.node, "receiver")[:200]  # Go's, such as `(c *Cart[T])`
        found = receiver and re.search(r"(\w+)(?:\[[^\]]*\])?\)$", receiver)
        if found:
            return found[1]
        written = field(self.owner, "name") or field(self.owner, "type")
        return written.partition("<")[0]

    @property
    def symbol(self) -> str:
        """Its name, after that of the class or function that it stands in."""
        outer_name = self.owner_name
        if not outer_name and not self.owner:
            outer = enclosing(self.node, self.grammar)
            if outer:
                outer_name = outer.name
        return ".".join(name for name in (outer_name, self.name) if name)

    @cached_property
    def body(self) -> SgNode:
        return self.node.field("body") or self.node

    @cached_property
    def _parts(self) -> list[SgNode]:
        if not self.body.kind().endswith("block"):
            return [self.body]
        parts = []
        for part in self.body.named_children():
            if part.kind() == "statement_list":
                parts += part.named_children()
            else:
                parts.append(part)
        return parts

    @cached_property
    def _code(self) -> list[SgNode]:
        return [part for part in self._parts if not is_comment(part)]

    @cached_property
    def docstring(self) -> str:
        if self.grammar != "python" or not self._code:
            return ""
        first = self._code[0].child(0)
        if first and first.kind() == "string":
            return first.text()
        return ""

    @property
    def statements(self) -> list[SgNode]:
        if self.docstring:
            return self._code[1:]
        return self._code

    @cached_property
    def comments(self) -> str:
        """The comments in the body, and the one that ends its last line."""
        near = [*self.node.named_children(), *self._parts]
        for node in (self.node, self.parent, self.parent.parent()):
            after = node and node.next()
            if after and row(after) == self.node.range().end.line:
                near.append(after)
        return "\n".join(node.text() for node in near if is_comment(node))

    @cached_property
    def preamble(self) -> str:
        """The decorators, attributes and comments above it."""
        node = self.node
        if self.grammar == "python":
            node = _outermost_start(node)  # a comment above a class's first method lies outside the class's block
        if self.parent.kind() == "variable_declarator":
            node = self.parent.parent() or node
        elif self.parent.kind() in (*_HOLDERS, "export_statement"):
            node = self.parent
        return "\n".join(_leading(node))

    @property
    def is_replaceable(self) -> bool:
        """Whether it silences another object's method, or is the first value of something that is assigned later."""
        holder = self.parent.parent()
        if self.parent.kind() == "assignment_expression":
            return not re.search(r"\b(?:exports|prototype)\b", field(self.parent, "left"))
        if self.parent.kind() == "variable_declarator":
            return field(holder, "kind") == "let"
        return self.parent.kind() in _HOLDERS and self.owner is not None and f"this.{self.name} =" in self.owner.text()

    @cached_property
    def _is_test_callback(self) -> bool:
        in_call = self.parent.kind() in ("arguments", "argument_list")
        return in_call and bool(re.fullmatch(_TEST_CALL, field(self.parent.parent(), "function")))

    @cached_property
    def is_test(self) -> bool:
        if self.grammar == "python":
            return bool(re.match(r"test(?:_|[A-Z])", self.name)) and "fixture" not in self.preamble
        if self.grammar == "rust":
            return bool(re.search(r"#\[(?:\w+::)?test\b", self.preamble))
        return self._is_test_callback or (self.grammar == "go" and bool(re.match("Test[A-Z_]", self.name)))


def _outermost_start(node: SgNode) -> SgNode:
    """The largest node below the root that starts with this one."""
    for above in node.ancestors():
        if node.prev() or not above.parent():
            break
        node = above
    return node


def _leads(node: SgNode) -> bool:
    return is_comment(node) or node.kind() in ("decorator", "attribute_item")


def _leading(node: SgNode) -> Iterator[str]:
    previous = node.prev()
    while previous and _leads(previous):
        yield previous.text()
        previous = previous.prev()


def functions_in(node: SgNode, grammar: str) -> list[Function]:
    return [Function(each, grammar) for each in find(node, *FUNCTIONS[grammar])]


def enclosing(node: SgNode, grammar: str) -> Function | None:
    """The nearest function around a node that has a name."""
    for above in node.ancestors():
        if above.kind() in FUNCTIONS[grammar]:
            function = Function(above, grammar)
            if function.name:
                return function
    return None


def parts_around(root: SgNode, rows: range, grammar: str) -> tuple[list[SgNode], range]:
    """The function that holds these rows, or else the members or statements that reach into them; and their rows."""
    node = root
    body = root
    while True:
        near = [child for child in node.children() if _reaches(child, rows)]
        if len(near) != 1:
            break
        node = near[0]
        if node.kind() in _BODIES:
            body = node
    function = enclosing(node, grammar)
    parts = [function.node] if function else _members(body, rows)
    start = min(rows.start, row(parts[0]))
    stop = max(rows.stop, parts[-1].range().end.line + 1)
    return parts, range(start, stop)


def _members(body: SgNode, rows: range) -> list[SgNode]:
    members = body.children()
    near = [number for number, member in enumerate(members) if _reaches(member, rows)]
    if not near:
        return [body]
    first = near[0]
    while first > 0 and is_comment(members[first]):  # a comment may end the function before it
        first -= 1
    last = near[-1]
    while last < len(members) and _leads(members[last]):  # a comment or decorator speaks for the one after it
        last += 1
    if last - first >= 50:  # one search is cheaper than many
        return [body]
    return members[first : last + 1]


def _reaches(node: SgNode, rows: range) -> bool:
    span = node.range()
    return span.start.line < rows.stop and span.end.line >= rows.start
