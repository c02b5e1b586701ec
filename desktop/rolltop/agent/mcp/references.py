"""Reads what a typed message asks of MCP servers: `/server:prompt arguments`, and `@server:uri` for a resource."""

import re
from collections.abc import Collection
from contextlib import suppress

from rolltop.core.errors import RolltopError
from rolltop.core.text import ATTACHED
from rolltop.tools.mcp.catalog import PromptSpec, ResourceSpec

_COMMAND = re.compile(r"\s*/([\w:-]+)(?:\s+(.*))?", re.S)
_ARGUMENT = re.compile(r"""(?:([\w.-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")
_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([\w.-]+):([^"\n]+)"|([\w.-]+):(\S+))')
_CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|`[^`\n]+`", re.M | re.S)
_EDITORS_FILE = '\n\n<file path="'


def command_name(server: str, prompt: str = "") -> str:
    return ":".join(re.sub(r"[^\w-]+", "-", name) for name in (server, prompt))


def usage(prompt: PromptSpec) -> str:
    return " ".join(f"<{one.name}>" if one.required else f"[{one.name}]" for one in prompt.arguments)


def typed_command(text: str) -> tuple[str, str]:
    """Returns the name, in lower case, and the arguments of `/server:prompt` or `/mcp__server__prompt`."""
    typed = _COMMAND.fullmatch(text)
    name = re.sub(r"^mcp__(.+?)__", r"\1:", typed[1].lower()) if typed else ""
    return (name, (typed[2] or "").strip()) if typed and ":" in name else ("", "")


def prompt_arguments(prompt: PromptSpec, text: str, servers: Collection[str] = ()) -> dict[str, str]:
    """Reads a prompt's arguments. A mention of one of `servers` counts only where an argument would be missing."""
    head, _, tail = text.replace("\r\n", "\n").partition("\n\n")
    with suppress(RolltopError):
        unmentioned = _MENTION.sub(lambda one: "" if (one[1] or one[3]) in servers else one[0], head)
        return _arguments(prompt, unmentioned, tail)
    return _arguments(prompt, head, tail)


def _arguments(prompt: PromptSpec, head: str, tail: str) -> dict[str, str]:
    """Gives each argument a `name=value`, or else the next word. The last one takes all the words that are left.

    The `tail`, which is pasted or piped text, is one word. Raises RolltopError if one is missing.
    """
    names = [one.name for one in prompt.arguments]
    found = list(_ARGUMENT.finditer(head))
    values = {word[1]: _unquoted(word) for word in found if word[1] in names}
    words = [word for word in found if word[1] not in names]
    free = [name for name in names if name not in values]
    for place, (name, word) in enumerate(zip(free, words, strict=False)):
        if name == free[-1] and place < len(words) - 1:
            rest = _ARGUMENT.sub(lambda one: "" if one[1] in names else one[0], head[word.start() :])
            values[name] = rest.strip()
        else:
            values[name] = word[0] if word[1] else _unquoted(word)
    if tail and free:
        name = free[min(len(words), len(free) - 1)]
        values[name] = "\n\n".join(filter(None, [values.get(name), tail]))
    if missing := [one.name for one in prompt.arguments if one.required and one.name not in values]:
        raise RolltopError(f"It needs {', '.join(missing)}. Its arguments are: {usage(prompt)}.")
    return values


def mentions(text: str, servers: Collection[str]) -> list[tuple[str, str]]:
    """Finds each server and address that is mentioned. One in code or in an attached file is only text."""
    typed = _CODE.sub(" ", ATTACHED.split(text.partition(_EDITORS_FILE)[0], maxsplit=1)[0])
    found = ((one[1] or one[3], one[2] or _without_punctuation(one[4])) for one in _MENTION.finditer(typed))
    return list(dict.fromkeys(pair for pair in found if pair[0] in servers and pair[1]))


def resource_address(typed: str, listed: Collection[ResourceSpec]) -> str:
    """Returns the address that a mention means. It may give a resource's name, or lack its last punctuation mark."""
    known = {_without_punctuation(one.uri): one.uri for one in listed} | {one.name: one.uri for one in listed}
    address = typed if any(one.uri == typed for one in listed) else known.get(typed, typed)
    if blank := re.search(r"\{[^{}]*\}", address):
        raise RolltopError(f"Fill in {blank[0]} first.")
    return address


def _without_punctuation(typed: str) -> str:
    """Drops what belongs to the sentence around a mention."""
    while typed[-1:] in tuple(".,;:!?") or any(
        typed.endswith(b) and typed.count(b) > typed.count(a) for a, b in ("()", "[]")
    ):
        typed = typed[:-1]
    return typed


def _unquoted(word: re.Match[str]) -> str:
    return word[2] or word[3] or word[4] or ""
