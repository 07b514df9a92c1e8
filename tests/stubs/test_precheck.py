import pytest

from plainbrain.stubs.precheck import change_between
from plainbrain.stubs.source import grammar_of, in_change, in_source

WORK = "\n\ndef a():\n    return b()\n\n\ndef b():\n    return c()\n\n\ndef c():\n    return 1 + 1\n\n\n"
SCRIPT = "\nconst a = 1;\nconst b = 2;\nconst c = 3;\n"


@pytest.mark.parametrize(
    ("path", "old", "taken_out"),
    [
        ("a.py", 'def f(a: dict = {1: ")"}):\n    """Save."""\n    save(a)\ng()', "    save(a)\n"),
        ("a.py", 'def f():\n    print("saving")\n    save()', "    save()"),
        ("a.py", WORK + "@overload\n@cache(\n    1\n)\ndef f(): ...", "@overload\n"),
        ("a.py", f"class A:\n    def f(self): ...{WORK}class B(A):\n    def f(self): g()", "(A)"),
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
def test_a_stub_that_a_deletion_leaves_raises_a_doubt(path, old, taken_out):
    new = old.replace(taken_out, "")
    change = change_between(old, new)
    assert change.may_add_stub(grammar_of(path))
    assert in_change(path, change) == in_source(path, new, old) != []


@pytest.mark.parametrize(
    ("path", "old"),
    [
        ("a.py", f"# TODO: tidy\ndef old(): pass{WORK}def f(a):\n    if a:\n        return\n    return g(1)"),
        ("a.ts", f"// TODO: tidy{SCRIPT}function f() {{\n  if (a) {{\n    return;\n  }}\n  return g(1) || {{}};\n}}"),
        ("a.go", "package a\nfunc F() any {\n\tif g(1) {\n\t\treturn\n\t}\n\treturn T{}\n}"),
        ("a.rs", 'fn f() {\n    let a = format!("{}", g(1));\n}'),
    ],
)
def test_an_ordinary_edit_raises_none_even_beside_old_stubs(path, old):
    assert not change_between(old, old.replace("g(1)", "g(2)")).may_add_stub(grammar_of(path))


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
