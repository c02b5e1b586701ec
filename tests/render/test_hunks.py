"""A hunk may begin anywhere in its file."""

import pytest

from rolltop.render.code import starts_inside


@pytest.mark.parametrize(
    ("code", "inside"),
    [
        ('    """\n    size = len(x)', True),
        ('    Its last words."""\n\n    return x', True),
        ('def f():\n    """\n    return x', False),
        ('    """\n    Says what it does.', False),
        ('    """One line."""\n    return x', False),
        ('SQL = """\nselect(1)', False),
        ("x = 1", False),
    ],
)
def test_quotes_that_close_a_docstring_are_told_from_those_that_open_one(code, inside):
    assert bool(starts_inside(code)) == inside
