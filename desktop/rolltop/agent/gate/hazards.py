"""What a command plainly does, going by its words. This catches accidents; the sandbox is what holds a command."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile
from pathlib import Path

from rolltop.agent.gate.places import Places
from rolltop.workspace.checkpoints.scope import unprotected
from rolltop.workspace.secrets import may_hold_secrets
from rolltop.workspace.syntax import Script
from rolltop.workspace.workspace import Reach

_WRAPPERS = frozenset({"sudo", "command", "env", "nice", "nohup", "time", "exec"})
# Their output would carry a secret in a form that the masks do not know.
_RECODERS = re.compile(
    r"(base64|base32|basenc|xxd|od|hexdump|rev|tr|cut|fold|sed|awk|gzip|openssl|dd)( |$)"
    r"|(head|tail) (.* )?(-c|--bytes)|(e?grep|rg) (.* )?(-[a-zA-Z]*o|--only-matching)"
)
_LOOKERS = re.compile(
    r"(ls|cat|head|tail|wc|grep|rg|find|stat|du|pwd|cd|git (status|diff|log|show|blame|grep|ls-files))( |$)"
    r"(?!.*-(delete|exec|ok|fprint|fls|-output|-ext-diff|-pre))"
)
_MOST = 2000


def only_looks(script: Script) -> bool:
    """Whether it loses nothing by running where nothing is writable. It then waits for no checkpoint."""
    plain = script.plain and all(command.text.startswith(command.words[:1]) for command in script.commands)
    return plain and all(_LOOKERS.match(" ".join(command.words)) for command in script.commands)


def worth_assessing(script: Script) -> bool:
    """For a sandboxed command. Most need no look at the disk."""
    words = (word for command in script.commands for word in (*command.words, *script.redirected))
    named = any(may_hold_secrets(word.rpartition("/")[2]) for word in words)
    return named or _recodes(script) or any(_deleted_names(words) for words, _ in _programs(script, Path()))


def assess(script: Script, reach: Reach, places: Places, room: int) -> tuple[list[str], str]:
    """The secret files that it could show past the masks, and why what it deletes is in no checkpoint. Blocks."""
    workspace = places.workspace
    workspace.survey()
    named = [path for path in map(_real, _named(script, workspace.root)) if places.is_secret(path)]
    for path in named:
        workspace.masks.learn_file(path)  # It may lie deeper than the survey goes.
    secrets = list(map(workspace.label, named)) if reach == "anywhere" or _recodes(script) else []
    doomed = _within_reach(_deleted(script, workspace.root), reach, places)
    return secrets, next(filter(None, (unprotected(workspace.root, path, room) for path in doomed)), "")


def _recodes(script: Script) -> bool:
    return any(_RECODERS.match(" ".join(words)) for words, _ in _programs(script, Path()))


def _named(script: Script, root: Path) -> Iterator[Path]:
    for words, folder in _programs(script, root):
        for word in (*words[1:], *script.redirected):
            yield from _expand(word.rpartition("=")[2], folder)


def _deleted(script: Script, root: Path) -> Iterator[Path]:
    for words, folder in _programs(script, root):
        for name in _deleted_names(words):
            # Removing a link leaves what it points to.
            yield from (_real(path) for path in _expand(name, folder) if name.endswith("/") or not path.is_symlink())


def _within_reach(paths: Iterator[Path], reach: Reach, places: Places) -> Iterator[Path]:
    root = places.workspace.root
    for path in paths if reach != "nowhere" else ():
        if reach == "anywhere" or (root in path.parents and not places.protected_by(path)):
            yield path
        elif root.is_relative_to(path):
            # The sandbox keeps the workspace's own history safe.
            yield from (child for child in root.iterdir() if not places.protected_by(child))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _deleted_names(words: tuple[str, ...]) -> list[str]:
    operands = [word for word in words[1:] if not word.startswith("-")]
    flags = "".join(word for word in words[1:] if word.startswith("-") and not word.startswith("--"))
    if words[0] in ("rm", "shred", "unlink"):
        return operands
    if words[0] == "find" and "-delete" in words:
        starts = list(takewhile(lambda word: not word.startswith("-"), words[1:])) or ["."]
        names = words[words.index("-name") + 1 :][:1] if "-name" in words else ()
        return [f"{start}/**/{name}" for start in starts for name in names] or starts
    if words[0] == "git" and operands[:1] == ["clean"] and "n" not in flags and "--dry-run" not in words:
        return (operands[1:] or ["*", ".[!g]*", ".g[!i]*"]) if "x" in flags.lower() else []
    return []


def _programs(script: Script, folder: Path) -> Iterator[tuple[tuple[str, ...], Path]]:
    """Each command's words, from the program's bare name on, and the folder that it runs in."""
    for command in script.commands:
        if words := tuple(dropwhile(lambda word: word in _WRAPPERS or "=" in word, command.words)):
            yield (words[0].rpartition("/")[2], *words[1:]), folder
            if words[0] == "cd" and words[1:]:
                folder = folder / _expanded(words[-1])


def _expand(word: str, folder: Path) -> Iterator[Path]:
    if word and len(word) < 1000 and "\n" not in word:
        pattern = os.path.join(glob.escape(str(folder)), _expanded(word))  # noqa: PTH118 (a pattern, not a path)
        yield from map(Path, islice(glob.iglob(pattern, recursive=True), _MOST))  # noqa: PTH207 (as the shell does)


def _expanded(word: str) -> str:
    return os.path.expanduser(word.replace("${HOME}", "~").replace("$HOME", "~").replace("$PWD", "."))  # noqa: PTH111
