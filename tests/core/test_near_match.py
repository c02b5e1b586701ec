import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.core.near_match import explain_mismatch


@pytest.mark.parametrize(
    ("text", "old", "said"),
    [
        ("x\nprice = 5\xa0€\n", "price = 5 €", "Line 2 has a no-break space (U+00A0) where `old` has a space."),
        ("say(“hi”)\n", 'say("hi")', "curly left double quotation mark (U+201C) where `old` has a straight double"),
        ("it's here\n", "it’s here", "a straight quote where `old` has a curly right single quotation mark (U+2019)"),
        ("total\u200b = 1\n", "total = 1", "a zero width space (U+200B) where `old` has nothing"),
        ("pages 1–2\n", "pages 1-2", "en dash (U+2013) where `old` has a hyphen"),
        ("the cafe\u0301 x\n", "the café x", "combining acute accent (U+0301) where `old` has a latin small letter e"),
        ("p\u0430ssword = 1\n", "password = 1", "cyrillic small letter a (U+0430) where `old` has `a`"),
        ("if a:\n\tb()\n", "if a:\n    b()", "Line 2 is indented with a tab, but `old` has 4 spaces."),
        ("one()  \ntwo()\n", "one()\ntwo()", "Line 1 ends with 2 spaces after its text, but `old` has nothing."),
        (
            "# A\n\nIt reads the\nfile once, and\nthen stops.\n",
            "It reads the file\nonce, and then stops.",
            "Line 3 starts the same words",
        ),
        ("one  = 1\n", "one = 1", "has 2 spaces where `old` has a space"),
        ("one()\n\ntwo()\n", "one()\ntwo()", "Line 2 is blank, and is missing from `old`."),
        ("one()\ntwo()\n", "one()\n\ntwo()", "Line 1 is not followed by a blank line"),
        ("one()\ntwo()", "two()\n", "Line 2 is the last and has no line end"),
        ("x\nlimit = 30  # s\n", "limit = 60", "Line 2 has `30` where `old` has `60`."),
        ("a;" * 9000 + "call(first,\xa0second);" + "b;" * 9000, "call(first, second)", "no-break space"),
        ("one\ntwo\n", "zzz qqq", "Nothing in it is similar"),
    ],
    ids=range(17),
)
def test_the_difference_is_named(text, old, said):
    assert said in explain_mismatch(text, old)


def test_the_nearest_of_many_like_blocks_is_shown():
    rng = random.Random(1)
    names = [f"{rng.choice(['load', 'save'])}_{rng.choice(['user', 'item', 'page'])}_{n}" for n in range(400)]
    blocks = [f"def {name}(db):\n    if not db:\n        return None\n    return db.get({name!r})\n" for name in names]
    for index in rng.sample(range(400), 20):
        old = blocks[index].replace("(db)", "(database)").replace("db.get", "db.fetch")
        assert f"Line {5 * index + 1} has `db` where `old` has `database`" in explain_mismatch("\n".join(blocks), old)


texts = st.text("ab \t\n\xa0“\u200b\u0301(", max_size=40)


@given(texts, texts.filter(bool))
def test_any_mismatch_is_explained(text, old):
    assert "earest text" in (said := explain_mismatch(text, old)) or "Nothing" in said or not text
