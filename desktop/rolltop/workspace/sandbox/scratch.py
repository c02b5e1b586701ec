"""The session's scratch folder, which every tool knows as /tmp."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rolltop.workspace.sandbox.layout import TMP, SandboxLayout, access_to
from rolltop.workspace.sandbox.private_home import delete_folder

# The patterns are compiled on first use, which keeps them out of Rolltop's start.
_NAMED = r"""(?:(?<![\w./~}-])(?:/private)?/tmp|\$TMPDIR"?|\$\{TMPDIR\}"?)/+([^\s/"'`;|&<>()$:,]+)"""
_WHOLE = r"""(?:(?<![\w./~}-])(?:/private)?/tmp|\$TMPDIR|\$\{TMPDIR\})/?(?![\w/-]|\.\w)"""
_WORD = r"[\w./+@-]+"
_SCRIPT_BYTES, _SCRIPTS = 64_000, 50


def names_tmp_itself(text: str) -> bool:
    """Whether the text names the folder as a whole, as `cd /tmp` and "put it in /tmp" do."""
    return bool(re.search(_WHOLE, text))


def in_any_scratch(path: str) -> bool:
    """Whether a real path is in a session's scratch folder, also in one that has since been deleted."""
    return bool(re.search(r"/rolltop-child-[0-9a-f]+-[^/]+/tmp/", path))


class ScratchFolder:
    """Joins three views of /tmp.

    On Linux, sandboxed commands have the folder mounted there. File tools have their paths mapped by `locate`. A
    command that sees the machine's own /tmp has the entries that it needs moved there while it runs; what it creates
    there under such a name stays, and is shared with the sandbox.
    """

    def __init__(self, root: Path, create: Callable[[], Path]) -> None:
        self._root, self._create = root, create
        self._parent: Path | None = None
        self._lent: set[str] = set()
        self._claimed: set[str] = set()
        self.takes_new_files = True  # unset in the modes whose commands all run outside the sandbox
        self.lost: set[str] | None = None  # the entries that went when the session last closed; unknown after a crash

    @cached_property
    def parent(self) -> Path:
        """The session's private folder, which holds the scratch folder. It is made on first use."""
        self._parent = self._create()
        (self._parent / "tmp").mkdir()
        return self._parent

    @property
    def folder(self) -> Path:
        return self.parent / "tmp"

    @property
    def is_made(self) -> bool:
        return self._parent is not None

    @property
    def in_use(self) -> bool:
        """Whether the session has the folder, or may come to. In the other modes, /tmp is simply the machine's."""
        return self.takes_new_files or self.is_made

    @property
    def seen_as(self) -> Path:
        """The path under which sandboxed commands see the folder."""
        return TMP if sys.platform == "linux" else self.folder

    def contains(self, path: Path) -> bool:
        if self._parent and path.is_relative_to(self.folder):
            return True
        return any(path.is_relative_to(TMP / name) for name in self._claimed)

    def locate(self, path: Path, layout: SandboxLayout, new: bool) -> Path:
        """Returns where a real path under /tmp is for this session. With `new`, one that is nowhere goes here."""
        if not path.is_relative_to(TMP) or self.contains(path) or path.is_relative_to(self._root):
            return path
        if (path != TMP and self._root.is_relative_to(path)) or (layout and access_to(layout, path) != "hidden"):
            return path
        relative = path.relative_to(TMP)
        here = self._parent and os.path.lexists(self.folder / relative)
        if here or (new and self.takes_new_files and not os.path.lexists(TMP.joinpath(*relative.parts[:1]))):
            return self.folder / relative
        return path

    def label(self, path: Path) -> Path:
        """Returns the name under /tmp of a real path in the folder, and any other path unchanged."""
        return TMP / path.relative_to(self.folder) if self._parent and path.is_relative_to(self.folder) else path

    def names_in(self, command: str) -> set[str]:
        """Returns the entries of /tmp that a command names, with wildcards expanded."""
        words = set(re.findall(_NAMED, command)) - {".", ".."}
        patterns = {word for word in words if re.search(r"[*?[]", word)}
        found = (path.name for word in patterns if self._parent for path in self.folder.glob(re.sub(r"\*+", "*", word)))
        return {*found, *words - patterns}

    def needed_by(self, command: str) -> set[str]:
        """Returns the entries that a command names, itself or through the scripts that it names. It reads the disk.

        In a script that lies here, or after `cd /tmp`, a bare name counts too, as does a module's without its ending.
        """
        needed = self.names_in(command)
        entries = set(os.listdir(self.folder)) if self._parent else set()  # noqa: PTH208 (only the names are needed)
        texts, read = [(command, False)], set[Path]()
        for text, lies_here in texts if entries else ():
            words, near = set(re.findall(_WORD, text)), lies_here or names_tmp_itself(text)
            parts = {part for word in words for part in word.split("/")} if near else set()
            needed |= {name for name in entries if name in parts or name.rpartition(".")[0] in parts - {""}}
            needed |= self.names_in(text) & entries
            files = {self._root / word for word in words if text is command and not word.startswith("/tmp/")}
            files |= {self.folder / word[5:] for word in words if word.startswith("/tmp/")}
            for path in sorted((files | {self.folder / name for name in needed}) - read):
                read.add(path)
                if len(texts) < _SCRIPTS and (script := self._script_at(path)):
                    texts.append((script, path.is_relative_to(self.folder)))
        return needed

    def missed_in(self, output: str) -> set[str]:
        """Returns the entries that a command outside the sandbox says it could not find."""
        lines = output[-_SCRIPT_BYTES:].splitlines() if self._parent else ()
        errors = "\n".join(line for line in lines if re.search(r"(?i)no such file|ENOENT|not found|not exist", line))
        return {name for name in self.names_in(errors) - self._claimed if os.path.lexists(self.folder / name)}

    def lost_names_in(self, arguments: str) -> set[str]:
        """Returns the lost entries that a call's JSON arguments name. A name with a variable in it is none."""
        names = self.names_in(re.sub(r"\\.|/tmp/[\w.-]*\$", " ", arguments))
        names = names if self.lost is None else names & self.lost
        return {name for name in names if not (self.holds(name) or os.path.lexists(TMP / name))}

    def give_away(self, name: str) -> bool:
        """Moves an entry to the machine's /tmp for good, unless its name is taken there."""
        if name not in self._claimed and self.lend([name]):
            return False
        self._lent.discard(name)
        return name in self._claimed

    def share_again(self, name: str) -> None:
        """Takes up an entry in the machine's /tmp that was the session's before it closed."""
        self._claimed.add(name)

    def holds(self, name: str) -> bool:
        """Whether the session has an entry that would go when it closes."""
        return name in self._lent or bool(
            self._parent and name not in self._claimed and os.path.lexists(self.folder / name)
        )

    def entries(self) -> list[Path]:
        """Lists what lies in the folder. It reads the disk."""
        return list(self.folder.glob("*")) if self._parent else []

    def lend(self, names: Collection[str]) -> list[str]:
        """Moves these entries to the machine's /tmp. Returns those that are shadowed by another file there."""
        shadowed = []
        for name in set(names) - self._claimed:
            here = self._parent and os.path.lexists(self.folder / name)
            if os.path.lexists(TMP / name):
                shadowed += [name] if here and not self._root.is_relative_to(TMP / name) else []
                continue
            if here:
                shutil.move(self.folder / name, TMP / name)
                self._lent.add(name)
            self._claimed.add(name)
        return shadowed

    def take_back(self, names: Collection[str]) -> None:
        """Ends `lend`, once no running command needs these names."""
        for name in self._claimed.intersection(names):
            exists = os.path.lexists(TMP / name)
            if name in self._lent or not exists:
                self._claimed.discard(name)
                self._lent.discard(name)
                with suppress(OSError):
                    self._remove_mount_point(name)
                    if exists:
                        shutil.move(TMP / name, self.folder / name)

    def shared(self) -> list[Path]:
        """Lists the session's entries in the machine's /tmp, which sandboxed commands may write."""
        paths = [TMP / name for name in self._claimed.copy()]
        if sys.platform == "linux":  # only what exists can be mounted
            paths = [path for path in paths if os.path.isfile(path) or os.path.isdir(path)]  # noqa: PTH112, PTH113
        return [path for path in paths if not os.path.islink(path)]  # noqa: PTH114 (never raises)

    def remove(self) -> None:
        """Deletes the folder. Call it from a worker thread."""
        self.take_back(self._claimed.copy())
        if self._parent:
            delete_folder(self._parent)
            del self.parent
            self._parent = None

    def _script_at(self, path: Path) -> str:
        with suppress(OSError):
            if path.is_file() and any(map(path.resolve().is_relative_to, (self._root, self.folder))):
                with path.open("rb") as file:
                    start = file.read(_SCRIPT_BYTES)
                return "" if b"\0" in start else os.fsdecode(start)
        return ""

    def _remove_mount_point(self, name: str) -> None:
        if self._parent and os.path.lexists(point := self.folder / name):
            point.rmdir() if point.is_dir() else point.unlink()
