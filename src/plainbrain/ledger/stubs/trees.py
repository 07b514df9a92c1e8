"""Functions as five languages' syntax trees hold them, reduced to one shape. Light."""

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
    spec = package and _locate(_PARSER, package.submodule_search_locations)
    if not (spec and spec.loader and (module := spec.loader.create_module(spec))):
        raise ModuleNotFoundError(_PARSER)
    spec.loader.exec_module(module)
    return sys.modules.setdefault(_PARSER, module)


def _locate(name: str, folders: list[str] | None) -> ModuleSpec | None:
    return next(filter(None, (finder.find_spec(name, folders) for finder in sys.meta_path)), None)


def find(node: SgNode, *kinds: str) -> list[SgNode]:
    return node.find_all(any=[{"kind": kind} for kind in kinds])


def field(node: SgNode | None, name: str) -> str:
    child = node.field(name) if node else None
    return child.text() if child else ""


def is_comment(node: SgNode) -> bool:
    return node.kind().endswith("comment")


def row(node: SgNode) -> int:
    return node.range().start.line


class Function:
    def __init__(self, node: SgNode, grammar: str) -> None:
        self.node, self.grammar = node, grammar

    @cached_property
    def parent(self) -> SgNode:
        return self.node.parent() or self.node

    @cached_property
    def name(self) -> str:
        """Empty for a callback, a default value and other functions that nothing names."""
        kind, holder = self.parent.kind(), self.parent.parent()
        if own := field(self.node, "name"):
            return own
        if kind in _HOLDERS:
            return field(self.parent, _HOLDERS[kind]).rpartition(".")[2].strip("\"'")
        if kind == "jsx_expression" and holder and holder.kind() == "jsx_attribute":
            return holder.children()[0].text()
        if self._is_test_callback:
            return self.parent.named_children()[0].text().strip("\"'`")[:100]
        return "default" if kind == "export_statement" else ""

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
        written = field(self.node, "receiver")[:200]
        receiver = written and re.findall(r"(\w+)(?:\[[^\]]*\])?\)$", written)
        return receiver[0] if receiver else (field(self.owner, "name") or field(self.owner, "type")).partition("<")[0]

    @property
    def symbol(self) -> str:
        outer = None if self.owner else enclosing(self.node, self.grammar)
        return ".".join(filter(None, (self.owner_name or (outer.name if outer else ""), self.name)))

    @cached_property
    def body(self) -> SgNode:
        return self.node.field("body") or self.node

    @cached_property
    def _parts(self) -> list[SgNode]:
        if not self.body.kind().endswith("block"):
            return [self.body]
        parts = self.body.named_children()
        return [
            each for part in parts for each in (part.named_children() if part.kind() == "statement_list" else [part])
        ]

    @cached_property
    def docstring(self) -> str:
        first = next((part for part in self._parts if not is_comment(part)), None)
        lone = first.child(0) if first and self.grammar == "python" else None
        return lone.text() if lone and lone.kind() == "string" else ""

    @cached_property
    def statements(self) -> list[SgNode]:
        return [part for part in self._parts if not is_comment(part)][bool(self.docstring) :]

    @cached_property
    def comments(self) -> str:
        """Those in the body, and the one that ends its last line."""
        near = [*self.node.named_children(), *self._parts]
        for node in (self.node, self.parent, self.parent.parent()):
            after = node.next() if node else None
            if after and row(after) == self.node.range().end.line:
                near.append(after)
        return "\n".join(node.text() for node in near if is_comment(node))

    @cached_property
    def preamble(self) -> str:
        """The decorators, attributes and comments above it."""
        node = self.node
        while (above := node.parent()) and not node.prev() and above.parent() and self.grammar == "python":
            node = above  # a comment above a class's first method lies outside the class's block
        if self.parent.kind() in (*_HOLDERS, "export_statement"):
            node = self.parent if self.parent.kind() != "variable_declarator" else self.parent.parent() or node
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
    functions = (Function(above, grammar) for above in node.ancestors() if above.kind() in FUNCTIONS[grammar])
    return next((function for function in functions if function.name), None)


def parts_around(root: SgNode, rows: range, grammar: str) -> tuple[list[SgNode], range]:
    """The function that holds these rows, or else the members or statements that reach into them; and their rows."""
    node = body = root
    while len(near := [child for child in node.children() if _reaches(child, rows)]) == 1:
        node = near[0]
        body = node if node.kind() in _BODIES else body
    function = enclosing(node, grammar)
    parts = [function.node] if function else _members(body, rows)
    return parts, range(min(rows.start, row(parts[0])), max(rows.stop, parts[-1].range().end.line + 1))


def _members(body: SgNode, rows: range) -> list[SgNode]:
    members = body.children()
    near = [n for n, member in enumerate(members) if _reaches(member, rows)]
    if not near:
        return [body]
    # A comment may end the function before it, and a comment or decorator speaks for the one after it.
    first = next((n for n in range(near[0], 0, -1) if not is_comment(members[n])), 0)
    last = next((n for n in range(near[-1], len(members)) if not _leads(members[n])), len(members))
    return members[first : last + 1] if last - first < 50 else [body]  # one search is cheaper than many


def _reaches(node: SgNode, rows: range) -> bool:
    span = node.range()
    return span.start.line < rows.stop and span.end.line >= rows.start
