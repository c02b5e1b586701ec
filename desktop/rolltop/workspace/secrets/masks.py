"""Replaces the secrets in a text with a placeholder: those learned from files, and those of a known shape.

The modules that find secrets are imported on first use, since compiling their patterns would slow every start.
"""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rolltop.core.diffs import FileDiff
from rolltop.core.text import well_formed
from rolltop.workspace.files.encoding import decode
from rolltop.workspace.files.versions import Stamp, stamp_of
from rolltop.workspace.secrets.file_kinds import FileKind, is_secret, kind_of
from rolltop.workspace.secrets.placeholder import MASK

if TYPE_CHECKING:
    from rolltop.workspace.secrets.learned import LearnedValues


_LARGEST_SECRET_FILE = 16 << 20
_LARGEST_OTHER_FILE = 256 << 10
# Colours, and the NULs of UTF-16 that was printed as bytes, split a secret without hiding it.
_INVISIBLE = re.compile(r"\0|\x1b\[[0-9;]*[mK]")
_ESCAPED_LINE_ENDS = re.compile(r"(?:\\+[nr])*")
_WORD_START = re.compile(r"(?<![A-Za-z0-9])\S")
_UNLIKE_A_NAME = r"[=@\"]|[A-Za-z0-9]{16}|(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{20}"
_ANY_SECRET = "q7Zx2Lk9Vb4Nw8Rt5Hj3"


class Masks:
    """The secrets of one workspace. A value stays masked after its file has changed or gone. It is thread-safe."""

    def __init__(self) -> None:
        self.folder_names: set[str] = set()  # a password that is one of these counts as a plain word
        self.traced_lines: set[int] = set()  # hashes of the lines that `learn_distant_dotenvs` has looked for
        self._lock = Lock()
        self._values: LearnedValues | None = None
        self._environments: list[dict[str, str]] = []  # not looked at yet
        self._versions: dict[tuple[Path | str, FileKind | None], Stamp] = {}

    def learn_file(self, path: Path | str, kind: FileKind | None = None) -> None:
        """Learns the secrets in a file, unless it is as it last was. Call it from a worker thread."""
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 (a Path would cost more than the call)
            key, version = (path, kind), stamp_of(status)
            if self._versions.get(key) == version or not stat.S_ISREG(status.st_mode):
                return
            file = Path(path)
            kind = kind_of(f"{file.parent.name}/{file.name}") if kind is None else kind
            limit = _LARGEST_SECRET_FILE if kind > FileKind.SETTINGS or is_secret(file) else _LARGEST_OTHER_FILE
            if status.st_size <= limit:
                self._learn_bytes(file.read_bytes(), kind)
            self._versions[key] = version

    def learn_history(self, command: str, output: str) -> None:
        """Learns from the secret files that git printed, which may be long gone from the project."""
        from rolltop.workspace.secrets.git_output import secret_files_in
        from rolltop.workspace.secrets.sources import secrets_in_file

        for kind, text in secret_files_in(_INVISIBLE.sub("", output).replace("\r\n", "\n"), command):
            self._learned().add(secrets_in_file(text, kind))

    def learn_environment(self, env: Mapping[str, str]) -> None:
        with self._lock:
            self._environments.append(dict(env))

    def apply(self, text: str, source: str = "", within: str | None = None) -> str:
        """Masks a text, and keeps its number of lines. `source` is as for `TextOrigins`.

        With `within`, it masks only the secrets that are also in that other text.
        """
        masked = self._masked(text, source, within)
        if "\0" in text or "\x1b" in text:
            visible = self._masked(_INVISIBLE.sub("", text), source, within)
            return masked if visible == _INVISIBLE.sub("", masked) else visible
        return masked

    def apply_to_names(self, text: str) -> str:
        """Masks a list of files and branches. While nothing is learned, ordinary names do not load the finders."""
        with self._lock:
            named = any(len(value) > 6 and value in text for env in self._environments for value in env.values())
        return self.apply(text) if self._values or named or re.search(_UNLIKE_A_NAME, text) else text

    def apply_to_diff(self, diff: FileDiff, within: str | None = None) -> FileDiff:
        return replace(diff, patch=self.apply(diff.patch, diff.path, within))

    def wrote_placeholder(self, name: str, before: bytes | None, after: bytes) -> bool:
        """Whether a command put the placeholder into a file where a secret was, or where one belongs.

        The words may come into other files, as when git checks out a text about Rolltop.
        """
        old, new = ((data or b"").replace(b"\0", b"") for data in (before, after))
        if MASK.encode() not in new:
            return False
        old_text, new_text = old.decode(errors="replace"), new.decode(errors="replace")
        kept = set(old_text.splitlines())
        added = "\n".join(line for line in new_text.splitlines() if MASK in line and line not in kept)
        if not added or kind_of(name) > FileKind.UNKNOWN:
            return bool(added)
        lost = self.apply(old_text, name).count(MASK) - old_text.count(MASK)
        lost -= self.apply(new_text, name).count(MASK) - new_text.count(MASK)
        return lost > 0 or _ANY_SECRET not in self.apply(added.replace(MASK, _ANY_SECRET), name)

    def unfinished(self, line: str) -> int:
        """Returns where a learned value with spaces in it may be starting in a line, or else the line's length."""
        places = (line.find(word) for word in self._learned().first_words)
        return min((place for place in places if place >= 0), default=len(line))

    def may_begin_secret(self, text: str, source: str) -> bool:
        """Whether the last word of an unfinished text could turn out to be the start of a secret."""
        word, masked = re.split(r"\s", text)[-1][-200:], self.apply(text, source)
        if any(map(self._learned().starts_a_value, (word[found.start() :] for found in _WORD_START.finditer(word)))):
            return True
        endings = ["", '"', "'"] + ["@host"] * (not re.search(r":\d+$", word))  # not after a port
        probes = (_ANY_SECRET * 2 + ending for ending in endings)
        return any(self.apply(text + probe, source) != masked + probe for probe in probes)

    def _learned(self) -> "LearnedValues":
        from rolltop.workspace.secrets.learned import LearnedValues
        from rolltop.workspace.secrets.sources import secrets_in_environment

        with self._lock:
            self._values = self._values or LearnedValues()
            while self._environments:
                self._values.add(secrets_in_environment(self._environments.pop()))
            return self._values

    def _learn_bytes(self, data: bytes, kind: FileKind) -> None:
        from rolltop.workspace.secrets.sources import secrets_in_file

        if kind <= FileKind.UNKNOWN and b"PRIVATE KEY" not in data:
            return
        if decoded := decode(data) or decode(data.replace(b"\0", b"")):
            self._learned().add(secrets_in_file(decoded.text.replace("\r\n", "\n").replace("\r", "\n"), kind))

    def _masked(self, text: str, source: str, within: str | None) -> str:
        from rolltop.workspace.secrets.finding import secret_spans

        learned, clean = self._learned(), well_formed(text)
        pieces: list[str] = []
        done = 0
        spans = [*learned.spans(clean, self.folder_names), *secret_spans(clean, source, learned.known)]
        for start, end in sorted(span for span in spans if within is None or text[slice(*span)] in within):
            if not pieces or (start > done and not _ESCAPED_LINE_ENDS.fullmatch(text, done, start)):
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])
