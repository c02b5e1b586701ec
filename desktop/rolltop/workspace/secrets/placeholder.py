"""The text that stands for a masked secret, and the checks that keep it from being written to a file."""

import re
from collections.abc import Sequence

MASK = "[secret hidden]"
HOOKS_MASK = "[secret withheld]"  # hooks keep logs of what they are given, and those must not be taken back
PLACEHOLDER_REFUSAL = (
    f"{MASK} stands for a value that you were not shown, and must not be written anywhere. The real value is still"
    " in its file. Leave that line as it is, refer to the value by its name, or ask the user to set it."
)

# Also as sed, a regular expression or a URL would spell it.
_ESCAPED = re.compile(r"(?:\[|%5B)secret(?:\\* |%20|\+)hidden\\*(?:\]|%5D)", re.I)


def holds_placeholder(text: str) -> bool:
    return bool(_ESCAPED.search(text))


def put_back_note(names: Sequence[str]) -> str:
    """Tells the model that a command's changes to these files were taken back."""
    return f"[This wrote the placeholder into {', '.join(names)}, so that change was taken back. {PLACEHOLDER_REFUSAL}]"
