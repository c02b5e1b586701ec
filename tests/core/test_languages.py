import pytest

from rolltop.core.languages import GRAMMARS, language_of, outline, parse

SOURCES = {
    "a.py": (
        "LIMIT = 3\n\n@cached\nclass A(B):\n    x = 1\n    def f(self,\n"
        "          y):\n        # why\n        def g(): ...\n",
        [("LIMIT", 1, 1, 0), ("A", 3, 9, 0), ("f", 6, 9, 1)],
    ),
    "a.js": (
        "export const f = (a) => {\n  const b = 1;\n};\ndescribe('sums', () => {\n  it('adds', () => {\n  });\n});\n",
        [("f", 1, 3, 0), ("sums", 4, 7, 0), ("adds", 5, 6, 1)],
    ),
    "a.ts": (
        "interface I {\n  f(): void;\n}\nexport class A {\n  g(x: number) {\n  }\n}\ntype T = string;\n",
        [("I", 1, 3, 0), ("f", 2, 2, 1), ("A", 4, 7, 0), ("g", 5, 6, 1), ("T", 8, 8, 0)],
    ),
    "a.tsx": ("export function View() {\n  return <b>hi</b>;\n}\n", [("View", 1, 3, 0)]),
    "a.go": (
        "package a\nconst (\n\tX = 1\n\tY = 2\n)\ntype T struct {\n}\nfunc (t T) F() {\n\tvar z = 1\n}\n",
        [("X", 3, 3, 0), ("Y", 4, 4, 0), ("T", 6, 7, 0), ("F", 8, 10, 0)],
    ),
    "a.rs": (
        "struct P;\nimpl P {\n    fn new() -> P {\n        P\n    }\n}\n",
        [("P", 1, 1, 0), ("P", 2, 6, 0), ("new", 3, 5, 1)],
    ),
    "A.java": ("class A {\n  @Override\n  void f() {\n  }\n}\n", [("A", 1, 5, 0), ("f", 2, 4, 1)]),
    "a.c": (
        "#define N 3\nstruct p {\n  int x;\n};\nstatic int *f(struct p a)\n{\n  int b;\n}\n",
        [("N", 1, 1, 0), ("p", 2, 4, 0), ("f", 5, 8, 0)],
    ),
    "a.hpp": (
        "namespace n {\ntemplate <class T>\nclass A {\n  void f();\n  int g() { return 1; }\n};\n}\n",
        [("n", 1, 7, 0), ("A", 2, 6, 1), ("f", 4, 4, 2), ("g", 5, 5, 2)],
    ),
    "a.sh": ("NAME=é\nbuild() {\n  x=1\n}\n", [("NAME", 1, 1, 0), ("build", 2, 4, 0)]),
    "a.MD": (
        "# One\n```sh\n# no heading\n```\n## Two\ntext\n# Three\n",
        [("One", 1, 6, 0), ("Two", 5, 6, 1), ("Three", 7, 7, 0)],
    ),
}


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_outline_gives_each_definition_with_its_lines(path, line_end):
    text, expected = SOURCES[path]
    found = outline(text.replace("\n", line_end), language_of(path))
    assert [(one.name, one.first_line, one.last_line, one.depth) for one in found] == expected


@pytest.mark.parametrize(
    ("path", "line", "signature"),
    [("a.py", 6, "def f(self, y):"), ("A.java", 3, "void f()"), ("a.c", 5, "static int *f(struct p a)")],
)
def test_a_signature_is_the_text_before_the_body(path, line, signature):
    last = outline(SOURCES[path][0], language_of(path))[-1]
    assert (last.line, last.signature) == (line, signature)


@pytest.mark.parametrize("path", [path for path in SOURCES if language_of(path) in GRAMMARS])
def test_a_syntax_error_shows_in_the_tree(path):
    text, language = SOURCES[path][0], language_of(path)
    assert not parse(text, language).root_node.has_error
    assert parse(text + "\n) ( {\n", language).root_node.has_error


def test_a_part_of_a_file_and_deep_nesting_have_outlines():
    assert [one.name for one in outline("        return 1\n\n    def f(self):\n        x = 1\n", "python")] == ["f"]
    assert outline("[\n" * 5000 + "]\n" * 5000, "javascript") == ()


def test_other_paths_have_no_language():
    assert [language_of(path) for path in ("notes.txt", "go", "a.py/Makefile")] == [None] * 3


@pytest.mark.parametrize(
    "source",
    ["def f(a):\n    #: Of the cart.\n    b = a\n", 'def f(a):\n    """Cut off\n8:import b\n9:def c():\n    d = 1\n'],
)
def test_a_signature_takes_in_no_comment_and_nothing_that_could_not_be_parsed(source):
    assert outline(source, "python")[0].signature == "def f(a):"


def test_a_function_that_is_assigned_is_a_definition():
    text = (
        "Cart.prototype.add = function add (item) {\n  const done = () => 1\n  this.undo = () => 2\n}\n"
        "exports.total = async (cart) => cart.sum\nCart.limit = 3\n"
    )
    assert [(one.name, one.signature, one.line, one.last_line) for one in outline(text, "javascript")] == [
        ("Cart.prototype.add", "Cart.prototype.add = function add (item)", 1, 4),
        ("exports.total", "exports.total = async (cart) =>", 5, 5),
    ]
