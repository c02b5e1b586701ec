"""Has a small model say what kind of request a prompt is, in a request of its own with no code in view."""

import json
import re
from contextlib import aclosing
from functools import cache
from pathlib import PurePosixPath
from typing import Literal, get_args

import msgspec

from rolltop.agent.journal import Journal
from rolltop.core.entries import Assistant, Setup
from rolltop.core.events import Activity, Retrying
from rolltop.core.models import Model
from rolltop.core.record import Record
from rolltop.core.requests import Message, Provider, Request
from rolltop.core.resources import RESOURCES
from rolltop.workspace.relevance.suites import is_test

Kind = Literal["question", "change", "bug", "add", "remove", "rename", "new file", "failing test", "command"]
_ENDS = 900  # characters from each end of a long prompt
_PROPERTIES = {
    "kind": {"enum": list(get_args(Kind))},
    "search": {"type": "string", "maxLength": 50},
    "do_not_touch": {"type": "array", "items": {"type": "string"}, "maxItems": 4},
}
_SCHEMA = {"type": "object", "properties": _PROPERTIES, "required": list(_PROPERTIES), "additionalProperties": False}


class SortedRequest(Record, frozen=True, rename={"forbidden": "do_not_touch"}):
    """`forbidden` has the user's words for what must stay as it is. `search` has English words to search for."""

    kind: Kind = "question"
    forbidden: tuple[str, ...] = ()
    search: str = ""

    @property
    def kept_names(self) -> set[str]:
        return {word.strip("./") for phrase in self.forbidden for word in re.findall(r"[\w./-]+", phrase)}

    @property
    def keeps_tests(self) -> bool:
        return not self.kept_names.isdisjoint(("test", "tests"))

    def forbids(self, path: str) -> bool:
        """A word stands for a file or a folder of that name, anywhere, unless it is written as a call."""
        parts = f"/{path.lower()}/"
        words = {word.lower() for word in self.kept_names if f"{word}()" not in self.forbidden}
        is_named = PurePosixPath(path).stem.lower() in words or any(f"/{word}/" in parts for word in words)
        return is_named or (is_test(path) and self.keeps_tests)


def abridged(prompt: str) -> str:
    return prompt if len(prompt) <= 2 * _ENDS else f"{prompt[:_ENDS]}\n...\n{prompt[-_ENDS:]}"


async def sort_request(prompt: str, model: Model, provider: Provider, journal: Journal) -> SortedRequest:
    """A reply that cannot be read makes it a question, which changes nothing."""
    instructions, examples = _examples()
    messages = [*examples, Message(0, "user", abridged(prompt))]
    request, text = Request(journal.session, Setup(text=instructions, model=model), messages, _SCHEMA, limit=120), ""
    async with aclosing(provider.stream(request)) as events:
        async for event in events:
            if isinstance(event, Assistant):
                text = event.text
            elif isinstance(event, Activity | Retrying):
                journal.emit(event)
    try:
        return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=SortedRequest)
    except msgspec.DecodeError:
        return SortedRequest()


@cache
def _examples() -> tuple[str, list[Message]]:
    """As turns of a conversation: in the system prompt, a small model hardly heeds them."""
    text = RESOURCES.joinpath("prompts/sorting.md").read_text(encoding="utf-8")
    instructions, _, table = text.strip().partition("\n\n")
    messages = []
    for row in table.split("\n"):
        prompt, kind, search, forbidden = (cell.strip() for cell in row.split("|"))
        answer = {"kind": kind, "search": search, "do_not_touch": forbidden.split()}
        messages += [Message(0, "user", prompt), Message(0, "assistant", json.dumps(answer, separators=(",", ":")))]
    return instructions, messages
