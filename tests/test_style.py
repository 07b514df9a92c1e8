"""The source takes one step a line, and the page for contributors names files that exist."""

import ast
import re

from helpers import ROOT

SOURCE = ROOT / "src" / "plainbrain"


def fault_in(node):
    if isinstance(node, ast.NamedExpr):
        return ":="
    if isinstance(node, ast.IfExp) and sum(isinstance(inner, ast.IfExp) for inner in ast.walk(node)) > 1:
        return "a nested conditional expression"
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
        return "several assignments in one"
    return ""


def test_the_source_takes_one_step_a_line():
    found = [
        f"{path.relative_to(SOURCE)}:{node.lineno}: {fault_in(node)}"
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if fault_in(node)
    ]
    assert found == []


def test_every_path_in_the_page_for_contributors_exists():
    page = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    paths = re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py)?)`", page)
    assert len(paths) > 50
    assert [path for path in paths if not (SOURCE / path).exists() and not (ROOT / path).exists()] == []
