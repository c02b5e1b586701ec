"""The permission modes, the syntax of rules, the approval that the gate asks for, and the decision that it gets."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any, Literal

from rolltop.core.diffs import FileDiff
from rolltop.core.record import Record

Mode = Literal["read-only", "ask", "auto", "full"]
MODES: dict[Mode, tuple[str, str]] = {
    "read-only": ("Read-only", "Looks, and changes nothing"),
    "ask": ("Ask", "Asks before each edit and command"),
    "auto": ("Auto", "Edits, and runs commands in a sandbox"),
    "full": ("Full access", "Does anything, and never asks"),
}
Choice = Literal["once", "always", "everywhere", "refuse"]
RULE_KINDS = ("shell", "outside", "read", "write", "edit", "host", "port", "fetch", "lookup", "mcp")


class Form(Record, frozen=True):
    """What an MCP server wants of the user: the fields of a JSON `schema` filled in, or a page at `url` opened."""

    schema: dict[str, Any] = {}
    url: str = ""


class Approval(Record, frozen=True):
    """A question about the tool call whose id is `call`.

    `title` asks it ("Run this command?"), `subject` is the exact command or path, and `reason` says why it is asked.
    `rules` are what "always" would allow in this workspace; with none, that answer is not offered.
    `everywhere` also offers to allow them in every workspace.
    With `choices` it is the model's own question, which `title` asks, and the decision's note is the answer.
    With a `form` it is the question of the MCP server `subject`, and the decision's `values` are the answer.
    """

    call: str
    title: str
    subject: str
    reason: str = ""
    diffs: tuple[FileDiff, ...] = ()
    rules: tuple[str, ...] = ()
    everywhere: bool = False
    choices: tuple[str, ...] = ()
    form: Form | None = None


class Decision(Record, frozen=True):
    """The user's answer to an approval. With a refusal, `note` is passed on to the model."""

    choice: Choice
    note: str = ""
    values: dict[str, Any] = {}


class FolderRules(Record, frozen=True):
    """The rules from a folder's own settings. `allow` is empty until the user trusts them.

    `generated` are deny rules for dependencies and build output, which programs must still load and write.
    """

    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()


EVERY_WORKSPACE = ""  # what a stored rule has in place of a workspace if it holds in all of them


def patterns_of(rules: Iterable[str], *kinds: str) -> list[str]:
    """Returns the patterns of these kinds of rule. A bare kind means `*`, and `edit` is an alias of `write`."""
    names = (*kinds, "edit") if "write" in kinds else kinds
    parts = (rule.strip().partition(":") for rule in rules)
    return [pattern.strip() if colon else "*" for name, colon, pattern in parts if name in names]


def matches(pattern: str, subject: str) -> bool:
    """Matches with `*` as the only wildcard. `ls *` also matches `ls` alone."""
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(subject, literal) or (pattern.endswith(" *") and subject == pattern[:-2])
