"""What a command deletes, going by its words."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from pathlib import Path

from rolltop.agent.gate.words import Words, expand, programs, real
from rolltop.workspace.checkpoints import scope
from rolltop.workspace.listing import entries_of, is_ignored
from rolltop.workspace.syntax import Script, parse

_REMOVERS = frozenset({"rm", "shred", "unlink", "rimraf"})
_HINT = re.compile(r"\brm|rimraf|shred|unlink|delete|remove|clean", re.I)


def may_delete(command: str) -> bool:
    """Takes no parser, and errs towards yes."""
    return bool(_HINT.search(command))


def deleted(script: Script, root: Path) -> Iterator[Path]:
    """The real paths that it plainly deletes. Blocks."""
    found = list(programs(script, root))
    piped = any(words[0] == "xargs" and not _REMOVERS.isdisjoint(words) for words, _ in found)
    for words, folder in found:
        if words[0] in _REMOVERS:
            yield from _existing([word for word in words[1:] if not word.startswith("-")], folder)
        elif words[0] == "find" and (piped or "-delete" in words or not _REMOVERS.isdisjoint(words)):
            yield from _found(words, folder)
        elif words[0] == "git":
            yield from _cleaned(words[1:], folder)


def endangered(command: str, root: Path) -> list[Path]:
    """What it plainly deletes, and then the build folders that it might, as `make clean` or a script would. Blocks."""
    script = parse(command)
    names = [word for word in re.findall(r"[\w./-]+", command) if not scope.OFTEN_BUILT.isdisjoint(word.split("/"))]
    names += sorted(scope.OFTEN_BUILT) * ("clean" in command)
    folders = {folder for _, folder in programs(script, root)}
    return [*deleted(script, root), *(path for folder in folders for path in _existing(names, folder))]


def _existing(names: list[str], folder: Path) -> Iterator[Path]:
    """Removing a link leaves what it points to."""
    for name in names:
        yield from (real(path) for path in expand(name, folder) if name.endswith("/") or not path.is_symlink())


def _found(words: Words, folder: Path) -> Iterator[Path]:
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words[1:])) or ["."]
    names = [name.lower() for test, name in pairwise(words) if test in ("-name", "-iname")]
    for start in _existing(starts, folder) if "-empty" not in words else ():
        yield from _named_below(start, names) if names and {"!", "-not"}.isdisjoint(words) else [start]


def _named_below(start: Path, names: list[str]) -> Iterator[Path]:
    def named(name: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern) for pattern in names)

    yield from [start] * named(start.name)
    for above, folders, files in os.walk(start):
        yield from (Path(above, name) for name in folders + files if named(name))
        folders[:] = [name for name in folders if not named(name) and name not in scope.CACHES]


def _cleaned(words: Words, folder: Path) -> Iterator[Path]:
    while len(words) > 2 and words[0] in ("-C", "-c"):
        words, folder = words[2:], folder / words[1] if words[0] == "-C" else folder
    flags = "".join(word for word in words if word.startswith("-") and not word.startswith("--"))
    if words[:1] != ("clean",) or "n" in flags or "--dry-run" in words:
        return
    names = [word for before, word in pairwise(words) if not word.startswith("-") and before not in ("-e", "--exclude")]
    for start in _existing(names or ["."], folder):
        if "x" in flags.lower():
            yield from [Path(entry.path) for entry in entries_of(str(start)) if entry.name != ".git"] or [start]
        else:
            yield from (path for path, why in scope.left_out_at(start) if why != scope.HISTORY and not is_ignored(path))
