"""Changes one value of a TOML document, and keeps the comments beside it and inside it."""

from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.items import Array, Comment, Table, Trivia


def set_value(table: Any, name: str, value: object) -> None:
    """Sets a key of a tomlkit table, or removes it if `value` is None."""
    if value is None:
        _remove(table, name)
    elif isinstance(value, list | tuple) and isinstance(table.get(name), Array):
        _update(table[name], list(value))
    else:
        table[name] = value


def _remove(table: Any, name: str) -> None:
    """Removes a key. Its comments stay, on lines of their own."""
    body = table.value.body if isinstance(table, Table) else getattr(table, "body", [])
    found = [(place, item) for place, (key, item) in enumerate(body) if key and key.key == name]
    table.pop(name, None)
    for place, item in found:
        inner = _comments_in(item) if isinstance(item, Array) else []
        if comments := "\n".join(filter(None, [*inner, item.trivia.comment])):
            body[place] = (None, Comment(Trivia(comment=comments)))


def _update(array: Array, wanted: list[Any]) -> None:
    """Changes only the items that differ. The comment of an item that is removed goes with it."""
    steps = SequenceMatcher(None, array.unwrap(), wanted, autojunk=False).get_opcodes()
    for _, start, end, new_start, new_end in reversed([step for step in steps if step[0] != "equal"]):
        shared = min(end - start, new_end - new_start)
        for offset in range(shared):
            array[start + offset] = wanted[new_start + offset]
        for place in reversed(range(start + shared, end)):
            del array[place]
        for offset in range(shared, new_end - new_start):
            array.insert(start + offset, wanted[new_start + offset])


def _comments_in(array: Array) -> list[str]:
    text = array.as_string()
    for item in array:  # a text may hold a #
        text = text.replace(tomlkit.item(item).as_string(), "", 1)
    return [line[line.index("#") :] for line in text.split("\n") if "#" in line]
