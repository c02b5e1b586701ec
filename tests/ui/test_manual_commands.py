"""The window has the commands and keys that the manual names."""

import re

from rolltop.ui.commands.registry import SYNONYMS
from rolltop.ui.review.keys import ACTIONS
from tests.test_manual import CHECKOUT, MANUAL, PAGES, rows

COMMAND = r"`/([a-z-]+)(?: [^`]*)?`"
FOLDERS_AND_EXAMPLES = {"tmp", "run", "mnt", "media", "release"}


async def test_each_command_is_there_with_the_key_that_stands_beside_it(window):
    keys = {name: command.keys for name, command in window.commands.commands.items()}
    assert set(re.findall(COMMAND, MANUAL)) - set(keys) - set(SYNONYMS) <= FOLDERS_AND_EXAMPLES
    pairs = re.findall(rf"{COMMAND} \(((?:Ctrl|Alt|Shift|F\d)[^)]*)\)", MANUAL)
    for first, second, *_ in (row for row in rows(MANUAL) if len(row) > 2):
        if first.startswith("`/") and re.match(r"Ctrl|Alt|Shift|F\d", second):
            pairs += zip(re.findall(COMMAND, first), second.replace("\\", "").split(", "), strict=True)
    assert len(pairs) > 30
    assert [(name, key) for name, key in pairs if keys[name] != key] == []


def test_the_table_of_the_reviews_keys_is_whole():
    table = rows(PAGES[CHECKOUT / "docs/undo.md"].partition("## Review")[2])[1:]
    listed = {key.replace("Enter", "Return") for keys, _ in table for key in keys.split(", ")}
    assert listed == {key.removeprefix("Shift+") for _, key in ACTIONS.values()}
