"""Has a small model say what kind of request a prompt is, in a request of its own with no code in view."""

import json
import re
from contextlib import aclosing
from functools import cache
from pathlib import PurePosixPath
from typing import Any, Literal, get_args

import msgspec
from msgspec.structs import replace

from rolltop.agent.journal import Journal
from rolltop.core.entries import Assistant, Setup
from rolltop.core.events import Activity, Retrying
from rolltop.core.models import Model
from rolltop.core.record import Record
from rolltop.core.requests import Message, Provider, Request, object_schema
from rolltop.core.resources import RESOURCES
from rolltop.workspace.relevance.mentions import PLACE, mentions
from rolltop.workspace.relevance.suites import is_test

Kind = Literal["question", "change", "bug", "add", "remove", "rename", "new file", "failing test", "command"]
_ENDS = 900  # characters from each end of a long prompt
_CLAUSE_END = re.compile(r"[,;.!?]\s+|[\n\u3002\uff0c\uff1b]")
MOST_DOUBTED = 3  # files that a request names
FAULTS = ("bug", "failing test")
_KIND = object_schema(
    kind={"enum": list(get_args(Kind))},
    search={"type": "string", "maxLength": 50},
    do_not_touch={"type": "array", "items": {"type": "string"}, "maxItems": 4},
)
_INTENT = object_schema(intent={"enum": ["explain", "fix", "report"]})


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

    @property
    def keeps_code(self) -> bool:
        return "code" in self.forbidden

    def forbids(self, path: str) -> bool:
        """A word stands for a file or a folder of that name, anywhere, unless it is written as a call."""
        parts = f"/{path.lower()}/"
        words = {word.lower() for word in self.kept_names if f"{word}()" not in self.forbidden}
        is_named = PurePosixPath(path).stem.lower() in words or any(f"/{word}/" in parts for word in words)
        return is_named or (self.keeps_tests if is_test(path) else self.keeps_code)


def abridged(prompt: str) -> str:
    return prompt if len(prompt) <= 2 * _ENDS else f"{prompt[:_ENDS]}\n...\n{prompt[-_ENDS:]}"


async def sort_request(prompt: str, model: Model, provider: Provider, journal: Journal) -> SortedRequest:
    """A reply that cannot be read makes it a question, which changes nothing."""
    asked = abridged(prompt)

    async def label(examples: str, schema: dict[str, Any], words: str = asked) -> str:
        instructions, turns = _examples(examples, tuple(schema["properties"]))
        messages, text = [*turns, Message(0, "user", words)], ""
        setup = Setup(text=instructions, model=model)
        request = Request(journal.session, setup, messages, schema, limit=120, examples=examples)
        async with aclosing(provider.stream(request)) as events:
            async for event in events:
                if isinstance(event, Assistant):
                    text = event.text
                elif isinstance(event, Activity | Retrying):
                    journal.emit(event)
        return text[text.find("{") : text.rfind("}") + 1]

    async def is_kept(name: str, is_listed: bool) -> bool:
        """The model lists as forbidden what a request merely names, and misses a ban that the rest drowns out.

        So it is asked again, of the whole request and of each clause with the name. One yes is enough.
        """
        schema = object_schema(wanted={"enum": [f"edit {name}", f"keep {name} unchanged"]})
        clauses = [one for one in _CLAUSE_END.split(asked) if name.lower() in one.lower() and one != asked]
        for words in [asked] * is_listed + clauses[-2:]:
            if '"edit ' not in await label("keeping", schema, f"{words} [Edit {name}, or keep {name} unchanged?]"):
                return True
        return False

    try:
        request = msgspec.json.decode(await label("sorting", _KIND), type=SortedRequest)
        # Any talk of a fault reads to the model as a job, so it is asked again, with nothing else to decide.
        only_asks = request.kind in FAULTS and (
            msgspec.json.decode(await label("intent", _INTENT), type=dict[str, str]).get("intent")
            not in ("fix", "report")
        )
    except msgspec.DecodeError:
        return SortedRequest()
    if only_asks or request.kind == "question" or "anything" in request.forbidden:
        return replace(request, kind="question")
    typed = "\n".join(line for line in asked.split("\n") if not PLACE.search(line))  # A traceback bans nothing.
    named = mentions(typed, []).absent if request.kind != "new file" else []
    doubtful = dict.fromkeys([*request.forbidden, *named[-MOST_DOUBTED:]])
    return replace(request, forbidden=tuple([one for one in doubtful if await is_kept(one, one in request.forbidden)]))


@cache
def _examples(name: str, fields: tuple[str, ...]) -> tuple[str, list[Message]]:
    """As turns of a conversation: in the system prompt, a small model hardly heeds them."""
    text = RESOURCES.joinpath(f"prompts/{name}.md").read_text(encoding="utf-8")
    instructions, _, table = text.strip().partition("\n\n")
    messages = []
    for row in table.split("\n"):
        prompt, *cells = (cell.strip() for cell in row.split("|"))
        answer = {key: cell.split() if key == "do_not_touch" else cell for key, cell in zip(fields, cells, strict=True)}
        messages += [Message(0, "user", prompt), Message(0, "assistant", json.dumps(answer, separators=(",", ":")))]
    return instructions, messages
