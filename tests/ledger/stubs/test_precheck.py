import pytest

from plainbrain.ledger.stubs import patterns
from plainbrain.ledger.stubs.changed_region import change_between
from plainbrain.ledger.stubs.precheck import may_hold_stub
from plainbrain.ledger.stubs.source import grammar_of, in_change, in_source

WORK = "\n\ndef a():\n    return b()\n\n\ndef b():\n    return c()\n\n\ndef c():\n    return 1 + 1\n\n\n"
METHODS = "\n    def a(self):\n        return b()\n\n    def b(self):\n        return c()\n\n"
FIELDS = "\n  a = 1;\n  b = 2;\n  c = 3;\n"
SCRIPT = "\nconst a = 1;\nconst b = 2;\nconst c = 3;\n"


@pytest.mark.parametrize(
    ("path", "old", "taken_out"),
    [
        ("a.py", 'def f(a: dict = {1: ")"}):\n    """Save."""\n    save(a)\ng()', "    save(a)\n"),
        ("a.py", 'def f():\n    print("saving")\n    save()', "    save()"),
        ("a.py", WORK + "@overload\n@cache(\n    1\n)\ndef f(): ...", "@overload\n"),
        ("a.py", f"class A:\n    def f(self): ...{WORK}class B(A):\n    def f(self): g()", "(A)"),
        ("a.py", f"class A:\n    def f(self): ...{WORK}class B(\n    C,\n    A,\n):\n    def f(self): g()", "    A,\n"),
        (
            "a.py",
            f"class A:\n    def f(self): ...{WORK}class B(A):\n    x = 1\n    def f(self): g()",
            "def f(self): g()",
        ),
        ("a.py", f"class A(Protocol):{METHODS}    def f(self): ...{METHODS}", "(Protocol)"),
        ("a.py", f"class A:{METHODS}    def f(self):\n        pass\n        # On purpose.\n{METHODS}", "On purpose."),
        (
            "a.js",
            f"class A {{\n  save() {{}}\n}}{SCRIPT}class B extends A {{\n  save() {{ g(); }}\n}}",
            "save() { g(); }",
        ),
        (
            "a.js",
            f"class A {{\n  save = () => {{}};{FIELDS}  f() {{\n    this.save = g;\n    h();\n  }}\n}}",
            "this.save = g;",
        ),
        (
            "a.js",
            f"{SCRIPT}/*\n * Called last.\n * A no-op.\n * See below.\n */\nfunction f() {{}}{SCRIPT}",
            "A no-op.",
        ),
        ("a.py", f"# @generated{WORK}def f(): pass", "@generated"),
        ("a.py", f'x = 1\n""" {WORK}# TODO: write{WORK}"""', '"""'),
        ("a.py", 'def test_a():\n    assert f()\n    g("""\na\nb\nc""")\n    assert 1 == 1', "    assert f()\n"),
        ("a.js", f"function A() {{}}{SCRIPT}A.prototype.b = 1;", ".prototype"),
        ("a.ts", "class A {\n  f(\n    a: B,\n  ): void {\n    /* Save. */\n    g();\n  }\n}", "g();"),
        ("a.go", "package a\nfunc F(a int,\n\tb int) {\n\tg()\n}", "g()"),
        ("a.go", "package a\nfunc F[T interface {\n\tB()\n}](a T) {\n\tg()\n}", "g()"),
        ("a.rs", "use a;\n#[test]\nfn f() {\n    g();\n}", "g();"),
        (
            "a.rs",
            "use a;\n#[test]\n#[cfg_attr(\n    a, b\n)]\nfn f() {\n    g();\n    assert!(true);\n    check();\n}",
            "check();",
        ),
        ("a.rs", "fn f<T>(a: T)\nwhere\n    T: B,\n{\n    g();\n}", "g();"),
    ],
)
@pytest.mark.needs("ast_grep_py")
def test_a_stub_that_a_deletion_leaves_is_found(path, old, taken_out):
    new = old.replace(taken_out, "")
    assert in_change(path, change_between(old, new)) == in_source(path, new, old) != []


@pytest.mark.parametrize(
    ("path", "old"),
    [
        ("a.py", f"# TODO: tidy\ndef old(): pass{WORK}def f(a):\n    if a:\n        return\n    return g(1)"),
        ("a.ts", f"// TODO: tidy{SCRIPT}function f() {{\n  if (a) {{\n    return;\n  }}\n  return g(1) || {{}};\n}}"),
        ("a.go", "package a\nfunc F() any {\n\tif g(1) {\n\t\treturn\n\t}\n\treturn T{}\n}"),
        ("a.rs", 'fn f() {\n    let a = format!("{}", g(1));\n}'),
    ],
)
def test_an_ordinary_edit_raises_no_doubt_even_beside_old_stubs(path, old):
    assert not may_hold_stub(change_between(old, old.replace("g(1)", "g(2)")).now, grammar_of(path))


@pytest.mark.parametrize(
    ("path", "around", "added", "refused"),
    [
        ("a.py", f"# TODO: tidy{WORK}§{WORK}def old(): pass", "def f(): pass", ["f"]),
        ("a.py", f"# TODO: tidy{WORK}x = 1\n§\ny = 2{WORK}", "# TODO: tidy", [""]),
        ("a.py", f"{WORK}class A:\n    x = 1\n§{WORK}class B(A):\n    def f(self): g()", "    def f(self): ...", []),
        ("a.py", f"{WORK}@overload\ndef f(): ...\n§{WORK}", "def f(): pass", ["f"]),
        ("a.py", f"{WORK}def old(): pass\n§{WORK}", "x = 1", []),
        ("a.py", f"""a = '\"\"\"'\nb = \"\"\"{WORK}§{WORK}\"\"\"""", "def f(): pass", []),
        ("a.js", f"{SCRIPT}§{SCRIPT}A.prototype.b = 1;", "function A() {}", []),
    ],
)
@pytest.mark.needs("ast_grep_py")
def test_checking_only_the_changed_statements_finds_what_the_whole_file_would(path, around, added, refused):
    old, new = around.replace("§", ""), around.replace("§", added)
    change = change_between(old, new)
    assert change.rows is not None
    assert [stub.symbol for stub in in_change(path, change)] == refused
    assert [stub.symbol for stub in in_source(path, new, old)] == refused


@pytest.mark.parametrize(
    "above",
    [
        "class Cart:",
        "# Step 1) and a lone ` mark\nclass Cart:",
        "class Item:\n    x = 1\n\n\nclass Cart(Item):",
        '"""Totals are generated here."""\n' + "x = 1\n" * 200 + "class Cart:",
    ],
    ids=["plain", "stray marks", "subclass", "header"],
)
@pytest.mark.parametrize(("line", "found"), [("a = Item()", []), ("raise NotImplementedError", ["Cart.total"])])
@pytest.mark.needs("ast_grep_py")
def test_an_edit_in_a_long_class_judges_only_the_method_that_it_is_in(monkeypatch, above, line, found):
    total = "    def total(self):\n        b = 1\n        a = Item(b)\n        return a\n"
    old = f"{above}\n    def old(self): pass  # TODO: write{METHODS * 50}{total}{METHODS * 50}"
    judged, body = set(), patterns._Judge.body
    monkeypatch.setattr(
        patterns._Judge, "body", lambda self, function: judged.add(function.name) or body(self, function)
    )
    stubs = in_change("a.py", change_between(old, old.replace("a = Item(b)", line)))
    assert [stub.symbol for stub in stubs] == found
    assert judged == {"total"}
