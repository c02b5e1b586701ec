import json
import tomllib

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from rolltop.store.toml_edits import set_value

texts = st.lists(st.text('ab#," é', max_size=3), max_size=4, unique=True)


@settings(max_examples=60)
@given(texts, texts, st.booleans())
def test_a_list_becomes_what_was_asked_and_keeps_the_comments_of_what_stays(before, added, drops_first):
    lines = "".join(f"  {json.dumps(text)},  # note {place}\n" for place, text in enumerate(before))
    document = tomlkit.parse(f"allow = [  # head\n{lines}]  # tail\nmode = 'ask'\n")
    wanted = before[drops_first:] + [text for text in added if text not in before]
    set_value(document, "allow", tuple(wanted))
    text = tomlkit.dumps(document)
    assert tomllib.loads(text) == {"allow": wanted, "mode": "ask"}
    assert all(f"# note {place}" in text for place in range(drops_first, len(before)))
    assert "# head" in text and "# tail" in text


@pytest.mark.parametrize("head", ["", "[safety]\n"])
def test_a_key_that_is_removed_leaves_its_comments(head):
    document = tomlkit.parse(f'{head}a = 1  # one\nb = [\n  "#x",  # two\n]\nc = 3\n[next]\nd = 4\n')
    table = document["safety"] if head else document
    for name, value in (("a", None), ("b", None), ("e", 5)):
        set_value(table, name, value)
    text = tomlkit.dumps(document)
    assert text.startswith(f"{head}# one\n# two\nc = 3\ne = 5\n")
    assert tomllib.loads(text)["next"] == {"d": 4}
