"""A session's review notes: comments that are not sent yet, and which files the user has seen."""

import zlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from rolltop.agent.review.files import Comparison
from rolltop.core.atomic_write import write_private
from rolltop.core.home import Home
from rolltop.core.text import fenced, well_formed
from rolltop.workspace.secrets.file_kinds import is_secret
from rolltop.workspace.workspace import Workspace

HEADING = "My comments from reviewing the changes:"
MOST_SEEN, MOST_QUOTED, LONGEST_QUOTED = 10_000, 40, 400
_AROUND = 200  # lines on each side that can show a quoted one to be part of a secret

Quoted = tuple[str, int]  # a line's sign, and its index in the old version if that is "-" and else in the new one


class Comment(msgspec.Struct, eq=False):
    """A comment on the lines from the index `start` on, of the `old` version or the new one, or else on the file.

    The lines are known by their `checksums`, so that the comment can follow them. `quote` is masked, for the model.
    """

    path: str
    text: str = ""
    old: bool = False
    start: int = 0
    checksums: tuple[int, ...] = ()
    quote: str = ""

    @property
    def place(self) -> str:
        first, last = self.start + 1, self.start + len(self.checksums)
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        return "removed " * self.old + lines if self.checksums else ""

    def found_in(self, file: Comparison) -> int | None:
        """Where its lines start now: the nearest place that has them all. None if they are gone."""
        side = file.before if self.old else file.after
        if not side or not self.checksums:
            return None
        count = len(self.checksums)
        if checksums(side.text[self.start : self.start + count]) == self.checksums:
            return self.start
        every, first = checksums(side.text), self.checksums[0]
        starts = [at for at, one in enumerate(every) if one == first and every[at : at + count] == self.checksums]
        return min(starts, key=lambda at: abs(at - self.start), default=None)


class ReviewNotes(msgspec.Struct):
    comments: list[Comment] = []
    seen: list[str] = []  # the fingerprints of comparisons

    def encoded(self) -> bytes:
        return msgspec.json.encode(
            ReviewNotes([one for one in self.comments if one.text.strip()], self.seen[-MOST_SEEN:])
        )


def checksums(lines: Sequence[str]) -> tuple[int, ...]:
    return tuple(zlib.crc32(line.rstrip("\r\n").encode()) for line in lines)


def comment_on(file: Comparison, lines: Sequence[Quoted]) -> Comment:
    """A comment with no text yet. It stands by the new version's lines, if there are any among these."""
    old = all(sign == "-" for sign, _ in lines)
    indices, side = [at for sign, at in lines if old or sign != "-"], file.before if old else file.after
    if not (indices and side):
        return Comment(file.listed.label)
    return Comment(file.listed.label, "", old, indices[0], checksums(side.text[indices[0] : indices[-1] + 1]))


def quote_of(file: Comparison, lines: Sequence[Quoted], workspace: Workspace) -> str:
    """Quotes lines as the model may see them: masked, and not at all from a secret file. Use a worker thread."""
    if not (lines and file.before and file.after) or is_secret(workspace.root / file.listed.path):
        return ""
    workspace.scan_secrets()
    masked: dict[bool, dict[int, str]] = {}
    for old, side in ((True, file.before), (False, file.after)):
        if indices := [at for sign, at in lines[:MOST_QUOTED] if (sign == "-") == old]:
            start = max(0, indices[0] - _AROUND)
            text = "\n".join(line.rstrip("\r\n") for line in side.text[start : indices[-1] + _AROUND])
            masked[old] = dict(enumerate(workspace.masks.apply(text, file.listed.label).split("\n"), start))
    quoted = [sign + masked[sign == "-"].get(at, "")[:LONGEST_QUOTED] for sign, at in lines[:MOST_QUOTED]]
    return "\n".join(quoted + ["…"] * (len(lines) > MOST_QUOTED))


def message_of(comments: Sequence[Comment]) -> str:
    """The prompt that takes all the comments to the model."""
    parts = [HEADING]
    for comment in sorted(comments, key=lambda one: (one.path, one.start)):
        heading = ", ".join(filter(None, (comment.path, comment.place))) + ":"
        parts.append("\n".join(filter(None, (heading, comment.quote and fenced(comment.quote, "diff")))))
        parts.append(comment.text)
    return well_formed("\n\n".join(parts))


def load_notes(home: Home, session: str) -> ReviewNotes:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(home.review_notes(session).read_bytes(), type=ReviewNotes)
    return ReviewNotes()


def save_notes(home: Home, session: str, encoded: bytes) -> None:
    write_private(home.review_notes(session), encoded)
