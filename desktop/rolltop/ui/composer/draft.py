"""The data of an unsent message: what was typed, and its attachments."""

import re

from rolltop.core.record import Record
from rolltop.core.text import fenced

# No shell command starts like an image in Markdown, an exclamation or a comparison.
_COMMAND = re.compile(r"!(?![\[!?=])")
LARGE_LINES, LARGE_CHARACTERS = 25, 3000


def is_large(text: str) -> bool:
    """Whether a pasted text is better kept as a chip than in the editor."""
    return len(text) > LARGE_CHARACTERS or text.count("\n") > LARGE_LINES


def typed_command(text: str) -> str | None:
    """Returns the shell command that a typed text stands for, or None if it is a message."""
    return text[1:].strip() if _COMMAND.match(text) else None


def as_message(text: str) -> str:
    """Returns a message as it must be typed. One that came from elsewhere may begin like a command."""
    return text if typed_command(text) is None else f" {text}"


class Attachment(Record, frozen=True):
    """Attached `text`, or the `data` of an image if there is a `mime` type."""

    name: str
    text: str = ""
    data: bytes = b""
    mime: str = ""


class Draft(Record, frozen=True):
    typed: str = ""
    attachments: tuple[Attachment, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Draft":
        """Returns a draft whose `text` this is. A short fenced text was probably typed, but never into a command."""
        draft = cls(text)
        while (fence := draft.typed.rpartition("\n")[2]).startswith("```"):
            before, _, body = draft.typed.removesuffix(fence).rpartition(f":\n{fence}\n")
            typed, _, name = before.rpartition("\n")
            shorter = cls(typed.removesuffix("\n"), (Attachment(name, body), *draft.attachments))
            if shorter.text != text or not (is_large(body) or shorter.command is not None):
                break
            draft = shorter
        return draft

    @classmethod
    def of_message(cls, text: str) -> "Draft":
        return cls.parse(as_message(text))

    def __bool__(self) -> bool:
        return bool(self.typed.strip() or self.attachments)

    def __add__(self, other: "Draft") -> "Draft":
        return Draft("\n".join(filter(None, (self.typed, other.typed))), self.attachments + other.attachments)

    @property
    def command(self) -> str | None:
        return typed_command(self.typed)

    @property
    def images(self) -> tuple[Attachment, ...]:
        return tuple(item for item in self.attachments if item.mime)

    @property
    def text(self) -> str:
        """The text to send: what was typed, then each attached text in a fence that nothing in it can close."""
        attached = (_fenced(item) for item in self.attachments if not item.mime)
        return "\n\n".join(filter(None, (self.typed, *attached)))


def _fenced(attachment: Attachment) -> str:
    return f"{attachment.name}:\n{fenced(attachment.text, '')}"
