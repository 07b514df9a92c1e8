"""Functions as five languages' syntax trees hold them, reduced to one shape."""

import re
from collections.abc import Iterator
from functools import cached_property

from ast_grep_py import SgNode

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
_CLASSES = ("class_definition", "class_declaration", "abstract_class_declaration", "class", "impl_item", "trait_item")
# The field that names an anonymous function, for each kind of node that can hold one.
_HOLDERS = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "public_field_definition": "name",
    "field_definition": "property",
}
_TEST_CALL = re.compile(r"(?:it|test|Deno\.test)(?:\.(?:only|concurrent|serial|each\b.*))?|t\.Run", re.DOTALL)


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
        receiver = re.findall(r"(\w+)(?:\[[^\]]*\])?\)$", field(self.node, "receiver")[:200])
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
        return in_call and bool(_TEST_CALL.fullmatch(field(self.parent.parent(), "function")))

    @cached_property
    def is_test(self) -> bool:
        if self.grammar == "python":
            return bool(re.match(r"test(?:_|[A-Z])", self.name)) and "fixture" not in self.preamble
        if self.grammar == "rust":
            return bool(re.search(r"#\[(?:\w+::)?test\b", self.preamble))
        return self._is_test_callback or (self.grammar == "go" and bool(re.match("Test[A-Z_]", self.name)))


def _leading(node: SgNode) -> Iterator[str]:
    previous = node.prev()
    while previous and (is_comment(previous) or previous.kind() in ("decorator", "attribute_item")):
        yield previous.text()
        previous = previous.prev()


def enclosing(node: SgNode, grammar: str) -> Function | None:
    """The nearest function around a node that has a name."""
    functions = (Function(above, grammar) for above in node.ancestors() if above.kind() in FUNCTIONS[grammar])
    return next((function for function in functions if function.name), None)
