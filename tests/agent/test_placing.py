"""Where a small model's text lands in a file."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.agent.small.placing import as_edit, versions
from rolltop.agent.small.sorting import SortedRequest
from rolltop.agent.small.vetting import first_sound

CART = """import os

LIMIT = 5


class Cart:
    def size(self):
        if self.items:
            return 1
        return 0

    def empty(self):
        return 0


def main():
    return Cart()


if __name__ == "__main__":
    main()
"""
PACKAGE = '{\n  "scripts": {\n    "test": "mocha"\n  },\n  "main": "a.js"\n}\n'
SIZE = "if self.items:\n            return 1\n        return 0"
FULL = "    def empty(self):\n        return 0\n\n    def full(self):\n        return 1\n\n\ndef main"


def edited(path, text, code, kind="change", shown=None, names=("Cart",)):
    lines, fresh = text[:-1].split("\n"), code.split("\n") if code else []
    found = versions(path, lines, shown or range(len(lines)), fresh, kind, set(names))
    old, new = as_edit(lines, first_sound(path, lines, found, set(names), SortedRequest(kind)))
    assert text.count(old) == 1
    return text.replace(old, new)


def test_an_ellipsis_that_is_the_file_s_own_stays():
    stub = "def size():\n    ...\n\n\ndef most():\n    return 1\n"
    assert edited("a.py", stub, stub.replace("1", "2").strip()) == stub.replace("1", "2")


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("x = 1\nreturn x + 1", "return 1", "x = 1\n            return x + 1"),
        ("if self.rows:\n    return 1", "items", "rows"),
        ("def size(self, n):", "size(self)", "size(self, n)"),
        ("def size(self):\n    return len(self.items)", SIZE, "return len(self.items)"),
        ("def size(self, n):\n    ...\n    return 0", "size(self)", "size(self, n)"),
        ("def size(self):\n    check(self)", "size(self):", "size(self):\n        check(self)"),
    ],
)
def test_a_part_of_what_was_shown_lands_in_its_place_and_at_its_depth(code, old, new):
    text = CART.replace("import os", "from os import check")
    assert edited("cart.py", text, code, shown=range(6, 10)) == text.replace(old, new)


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("def full(self):\n    return 1", FULL),
        ("class Cart:\n    def empty(self):\n        pass\n    def full(self):\n        return 1", FULL),
        ("def two():\n    return 2", "Cart()\n\n\ndef two():\n    return 2\n\n\nif __name__"),
        ("def e():\n    return math.e", "import math\nimport os"),
        ("MOST = 9", "LIMIT = 5\nMOST = 9\n\n\nclass"),
    ],
)
def test_something_new_joins_its_kind(code, result):
    assert result in edited("cart.py", CART, code, "add")


def test_a_line_that_is_there_twice_is_the_one_that_was_shown():
    assert "empty(self):\n        return 7" in edited("cart.py", CART, "return 7", shown=[11, 12])


def test_a_line_keeps_its_comment_and_a_division_is_none():
    assert edited("a.py", "A = 1  # seconds\n", "A = 2") == "A = 2  # seconds\n"
    assert edited("a.py", "A = 1  # seconds\n", "A = 2  # set to 2") == "A = 2  # seconds\n"
    assert edited("a.py", "A = 1  # 1 second\n", "A = 2  # 2 seconds") == "A = 2  # 2 seconds\n"
    assert edited("a.py", "A = 8 // 2\n", "A = 3") == "A = 3\n"


def test_lines_that_were_left_out_stay():
    text = 'def f(a):\n    """Doc.\n\n    More.\n    """\n    # why\n    return a + 1\n'
    assert edited("a.py", text, "def f(a):\n    return a + 2", shown=[0, 1, 4, 5, 6]) == text.replace("1", "2")


def test_a_block_that_the_model_closes_early_goes_on():
    text = "function f(a) {\n  var b = 1\n  g(b)\n  h(b)\n  k(b)\n}\n"
    assert edited("a.js", text, "function f(a) {\n  var b = 2\n}") == text.replace("1", "2")


def test_only_a_removal_drops_what_the_model_did_not_copy():
    assert "empty" not in edited("cart.py", CART, "", "remove", [11, 12], ["empty"])
    assert "items" not in edited("cart.py", CART, "def size(self):\n    return 0", "remove", range(6, 10))


@pytest.mark.parametrize(
    "code",
    [
        '"lint": "x"',
        '"test": "mocha",\n"lint": "x",',
        '"scripts": {\n  "lint": "x"\n}',
        '"scripts": {\n  "test": "mocha",\n  "lint": "x"\n}',
        '{\n  "scripts": {\n    "test": "mocha",\n    "lint": "x"\n  }\n}',
    ],
)
def test_a_new_key_joins_its_neighbours(code):
    after = edited("package.json", PACKAGE, code, shown=[1, 2, 3])
    assert json.loads(after) == {"scripts": {"test": "mocha", "lint": "x"}, "main": "a.js"}
    assert '\n    "lint"' in after and after.count("mocha") == 1


def test_a_new_section_stands_beside_the_one_that_was_shown():
    after = edited("package.json", PACKAGE, '"bin": {\n  "a": "b"\n}', shown=[1, 2, 3])
    assert json.loads(after) == json.loads(PACKAGE) | {"bin": {"a": "b"}}


def test_a_file_s_start_that_the_model_closes_goes_on():
    text = '{\n  "name": "a",\n  "main": "a.js"\n}\n'
    after = edited("a.json", text, '{\n  "name": "a",\n  "bin": {\n    "a": 1\n  }\n}', shown=[0, 1])
    assert json.loads(after) == json.loads(text) | {"bin": {"a": 1}}


def test_the_last_entry_goes_with_its_comma():
    text = PACKAGE.replace('"mocha"', '"mocha",\n    "lint": "x"')
    assert edited("a.json", text, '"scripts": {\n  "test": "mocha"\n}', "remove", [1, 2, 3, 4], ["lint"]) == PACKAGE


@pytest.mark.parametrize("code", ['"test": "x"', '"test": "x",', '"scripts": {\n  "test": "x"\n}'])
def test_a_key_that_is_there_gets_the_new_value(code):
    assert edited("package.json", PACKAGE, code) == PACKAGE.replace("mocha", "x")


@given(st.integers(0, 20), st.integers(1, 20), st.sampled_from(["", "  "]))
def test_a_copy_of_any_part_changes_nothing(start, count, margin):
    lines = CART[:-1].split("\n")
    fresh = [margin + line for line in "\n".join(lines[start : start + count]).strip("\n").split("\n") if line]
    assert next(versions("cart.py", lines, range(len(lines)), fresh, "change", set())) == lines


@pytest.mark.parametrize(
    ("exports", "result"), [("exports.a = a;", "exports.b = b;"), ("module.exports = { a };", "= { b, a };")]
)
def test_a_new_function_is_exported_like_the_others(exports, result):
    assert result in edited("a.js", f"function a() {{}}\n{exports}\n", "function b() {}", "add")


def test_a_function_joins_the_others_of_its_closure():
    text = "function make() {\n  return {\n    a: a\n  }\n\n  function a() {}\n}\n"
    after = edited("a.js", text, "function b() {}", "add", [5])
    assert after == text.replace("    a: a", "    b: b,\n    a: a").replace(
        "  function a", "  function b() {}\n\n  function a"
    )
