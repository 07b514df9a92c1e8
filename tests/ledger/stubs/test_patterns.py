import pytest

from plainbrain.errors import BrainError, Unreadable
from plainbrain.ledger.stubs.changed_region import change_between
from plainbrain.ledger.stubs.source import Stub, in_change, in_source

STUBS = [
    ("a.py", "x = 1\n# TODO: validate", 2, "todo-comment"),
    ("a.py", "x = 1  # XXX wrong for leap years", 1, "todo-comment"),
    ("a.py", "def f():\n    pass  # …", 1, "placeholder"),
    ("a.py", "def f():\n    # TODO: write\n    pass", 1, "placeholder"),
    ("a.py", "def f(a):\n    if a:\n        pass  # logic goes here\n    return a", 3, "placeholder"),
    ("a.py", "def f():\n    return []  # stub", 1, "placeholder"),
    ("a.py", "\n\nif a:\n    pass  # logic goes here", 4, "placeholder"),
    ("a.py", "def f():\n    pass  # charge the card", 1, "empty-body"),
    ("a.py", 'class A:\n    async def f(self):\n        """Charge."""\n        ...', 2, "empty-body"),
    ("a.py", "def f():\n    raise NotImplementedError", 2, "not-implemented"),
    ("a.py", 'class A:\n    def f(self):\n        raise NotImplementedError("refunds")', 3, "not-implemented"),
    ("a.py", "def f(a):\n    if a:\n        raise NotImplementedError()\n    return a", 3, "not-implemented"),
    ("a.py", 'def save(user):\n    print("saving", user)', 1, "log-only"),
    ("a.py", 'def login(user):\n    logger.info("called")', 1, "log-only"),
    ("tests/test_a.py", "def test_a():\n    assert True", 1, "vacuous-test"),
    ("tests/test_a.py", "class T(TestCase):\n    def test_a(self):\n        self.assertEqual(1, 1)", 2, "vacuous-test"),
    ("tests/test_a.py", "def test_a():\n    pass", 1, "vacuous-test"),
    ("tests/test_a.py", "def test_a():\n    run()\n    assert True", 1, "vacuous-test"),
    ("a.js", "/*\n * FIXME handle retries\n */", 2, "todo-comment"),
    ("a.js", 'function f() {\n  throw new Error("not implemented");\n}', 2, "not-implemented"),
    ("a.mjs", "function f() {\n  return null; // TODO\n}", 1, "placeholder"),
    ("a.ts", "function f(): X {\n  return undefined  // stub\n}", 2, "placeholder"),
    ("a.ts", "export const save = async (a: A): Promise<void> => {};", 1, "empty-body"),
    ("a.ts", "class A {\n  save(): void {}\n}", 2, "empty-body"),
    ("a.ts", "class A {\n  f() { throw new Error('Method not implemented.'); }\n}", 2, "not-implemented"),
    ("a.jsx", "const b = <button onClick={() => {}} />;", 1, "empty-body"),
    ("A.TSX", 'const submit = () => console.log("submit");\nconst b = <A<B> c />;', 1, "log-only"),
    ("a.test.ts", 'it("works", () => {\n  expect(true).toBe(true);\n});', 1, "vacuous-test"),
    ("a.test.js", 'test("works", async () => {});', 1, "vacuous-test"),
    ("a.go", 'package a\nfunc F() int {\n\tpanic("not implemented")\n}', 3, "not-implemented"),
    ("a.go", 'package a\nfunc F() error {\n\treturn errors.New("not implemented")\n}', 3, "not-implemented"),
    ("a.go", "package a\nfunc F() error {\n\treturn nil // TODO\n}", 2, "placeholder"),
    ("a.go", "package a\nfunc (s *S) Save(a int) {}", 2, "empty-body"),
    ("a.go", 'package a\nfunc Save() {\n\tfmt.Println("save")\n}', 2, "log-only"),
    ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tassert.True(t, true)\n}", 2, "vacuous-test"),
    ("a.rs", "fn f() -> u8 {\n    todo!()\n}", 2, "not-implemented"),
    ("a.rs", "impl T for A {\n    fn f() -> u8 { unimplemented!() }\n}", 2, "not-implemented"),
    ("a.rs", "fn f() -> R {\n    // TODO: write\n    Ok(())\n}", 1, "placeholder"),
    ("a.rs", 'fn save() {\n    println!("save");\n}', 1, "log-only"),
    ("a.rs", "#[test]\nfn works() {\n    assert!(true);\n}", 2, "vacuous-test"),
]
FINISHED = [
    ("a.py", 'text = "# TODO: raise NotImplementedError"'),
    ("a.py", "# Reads TODO.md and the TODO list; a mask is XXX-XXXX\n# todo items are sorted"),
    ("a.py", "class A:\n    @abc.abstractmethod\n    def f(self):\n        raise NotImplementedError"),
    ("a.py", "class A(typing.Protocol[T]):\n    def f(self): ..."),
    ("a.py", "@overload\ndef f(a: int) -> int: ..."),
    ("a.py", "if TYPE_CHECKING:\n    def f(): ..."),
    (
        "a.py",
        "class A:\n    def f(self):\n        raise NotImplementedError\nclass B(A):\n    def f(self):\n        g()",
    ),
    ("a.py", 'class A:\n    def f(self):\n        """Override to run code at start."""'),
    ("a.py", "class Oops(Exception):\n    pass\ntry:\n    f()\nexcept NotImplementedError:\n    pass  # best effort"),
    ("a.py", "def f(a):\n    if a:\n        raise NotImplementedError(message)\n    return a"),
    ("a.py", "def close():\n    pass  # nothing to release"),
    ("a.py", "@click.group()\ndef cli():\n    pass"),
    ("a.py", "def print_total(n):\n    print(n)\ndef size():\n    return 0\ndef eq(a):\n    return NotImplemented"),
    ("tests/test_a.py", "class Clock:\n    def sleep(self, n):\n        pass\ndef test_a():\n    assert f() == f()"),
    ("tests/test_a.py", "def test_does_not_raise():\n    run()"),
    ("a.pyi", "def f(): ..."),
    ("a.js", "const s = `// TODO`; p.catch(() => {}); const noop = () => {}; function f(done = () => {}) { done() }"),
    ("a.js", "function A() {}\nA.prototype.b = 1; handle.close = () => {}; let stop = () => {};"),
    ("a.ts", "interface A { f(): void }\nfunction f(a: A): void;\nabstract class B { abstract f(): void; g() {} }"),
    ("a.ts", "class A { constructor(private b: B) {} }\nconst f = () => ({});"),
    ("a.tsx", "const a = <p>// TODO: milk</p>;"),
    ("a.go", 'package a\ntype I interface { F() }\nfunc (A) isNode() {}\nvar E = errors.New("not implemented")'),
    ("a.go", "//go:build !linux\n\npackage a\nfunc tune() {}"),
    ("a.go", "// Code generated by protoc. DO NOT EDIT.\npackage a\nfunc F() {}"),
    ("a.rs", 'trait T { fn f(); fn g() {} }\nconst S: &str = "todo!()";\n#[cfg(windows)]\nfn tune() {}'),
    ("a.md", "# TODO: write"),
]


@pytest.mark.parametrize(("path", "text", "line", "pattern"), STUBS)
@pytest.mark.needs("ast_grep_py")
def test_a_stub_is_reported_once_however_the_file_is_saved(path, text, line, pattern):
    assert [(stub.line, stub.pattern) for stub in in_source(path, text)] == [(line, pattern)]
    assert in_source(path, "\ufeff" + text.replace("\n", "\r\n")) == in_source(path, text)
    assert in_change(path, change_between("", text)) == in_source(path, text)


@pytest.mark.parametrize(("path", "text"), FINISHED)
@pytest.mark.needs("ast_grep_py")
def test_look_alikes_are_spared(path, text):
    assert in_source(path, text) == []


@pytest.mark.needs("ast_grep_py")
def test_only_what_is_new_is_reported():
    old = "# TODO: tidy\nclass Cart:\n    def add(self):\n        raise NotImplementedError\n"
    new = "class Cart:\n    def drop(self):\n        raise NotImplementedError\n"
    new += "    def add(self, item):\n        raise NotImplementedError()\nx = 1  # TODO: tidy\n"
    expected = Stub(
        path="a.py", line=3, pattern="not-implemented", text="raise NotImplementedError", symbol="Cart.drop"
    )
    assert in_source("a.py", new, old) == [expected]
    assert [stub.line for stub in in_source("a.py", "# TODO\n# TODO", "# TODO")] == [2]


@pytest.mark.needs("ast_grep_py")
def test_broken_source_is_still_read():
    assert [stub.line for stub in in_source("a.py", "def (:\n'\udcff\0'\n# TODO: mend")] == [3]


def test_oversized_source_is_refused():
    with pytest.raises(Unreadable, match="too large"):
        in_source("a.py", "#" * 5_000_000)


def test_a_missing_parser_names_the_install_command(monkeypatch):
    monkeypatch.setattr("plainbrain.ledger.stubs.trees._PARSER", "ast_grep_py.absent")
    with pytest.raises(BrainError, match=r"plainbrain\[stubs\].*pip install 'ast-grep-py"):
        in_source("a.py", "x = 1")
