"""Tells the model when the sandbox was why something failed.

An error message is only a suspicion. It is checked against the machine: the program exists, the path is there but
hidden, or the port has a service. Everything here may read the disk, so call it from a worker thread.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rolltop.core.record import Record
from rolltop.workspace.sandbox.layout import SandboxLayout, access_to, project_top, real, user_home

OUTSIDE = 'call again with outside="<why>"'
# The patterns are compiled on first use, which keeps them out of Rolltop's start.
_READ_ONLY = r"[Rr]ead-only file system|EROFS|Device or resource busy|(Operation not permitted|EPERM)"
_MISSING = (
    r"(?i)no such file|not found|ENOENT|can(?:not|'t) (?:open|find|connect)|not exist|permission denied"
    r"|not appear to be a git"
)
_NO_FOLDER_MADE = r"ENOENT.*\bmkdir "  # how Node reports a read-only place when it makes folders recursively
_NOT_ADDED = r"can only add regular files|unsupported file type"
_SPEAKER = r"^/\S*bin/[^\s:]+: "
_STASHES = r"\bgit stash\b(?! (list|show))"
_NO_PROGRAM = r"(?<![\w.+-])([\w.+-]+): (?:command )?not found|(?:env|make(?:\[\d+\])?): ['‘]?([\w.+-]+)['’]?: No such"
_NO_NETWORK = (
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|failure in name resolution|not resolve host|UnknownHostException"
    r"|nodename nor servname|network is unreachable|dial tcp: lookup"
)
_REFUSED = r"(?i)connection refused|ECONNREFUSED|(?:n't|not|failed to) connect"
_PORT = r"(?:(?:localhost|127\.0\.0\.1|::1\]?)['\"]?(?:[:/ ]|, )|\bport[ =])(\d{2,5})\b"
_NO_PRIVILEGES = r'"no new privileges"|sudo.* must be owned by uid 0|(?i:(?:cannot|can.t) open display)'
_PATH = r"""(?<![\w.:/-])(?:unix://)?((?:~|\$HOME|\$\{HOME\}|\.\.)(?![\w.])(?:/[^\s"'`:;,|&<>()’]*)?|/[^\s"'`:;,|&<>()’]+)"""
_QUOTED_LINE = r"""^(?:[^\s:]+[:-]\d+[:-](?!in )|\d+[:-]|[+>-]\s|\s*(?:#|//))"""
_LISTS = r"\b(?:ls|find|tree|du|grep|rg) "
_SILENT = r"2>|\btest -|\[ -"
# A quick search for the words that all of the patterns above start from.
_SUSPECT = (
    "not ",
    "such",
    "ead-only",
    "denied",
    "refused",
    "'t ",
    "busy",
    "nreach",
    "ailure",
    "ailed",
    "must be",
    "EROFS",
    "only add",
    "unsupported",
)
_SUSPECT_CODES = (
    "ENOENT",
    "EPERM",
    "ENETUNREACH",
    "EAI_AGAIN",
    "ECONNREFUSED",
    "Unknown",
    "privileges",
    "lookup",
    "nodename",
)
_EXAMINED = 30_000  # characters at each end of the output
_MAX_LINES, _MAX_HINTS = 40, 3

# Says why a command line had a read-only `.git`. It is told whether git was seen to fail.
GitExplainer = Callable[[str, bool], str]


class CommandView(Record, frozen=True):
    """What a command saw. `private` maps each folder that the sandbox replaces to its replacement.

    `unchangeable` are the paths that deny rules make read-only, and `shared` the entries of the machine's /tmp.
    """

    root: Path
    layout: SandboxLayout
    private: dict[Path, Path]
    search_path: str
    writable: bool
    writes_git: bool
    closed_ports: Callable[[], set[int]]
    unchangeable: Sequence[Path] = ()
    shared: Sequence[Path] = ()
    explain_git: GitExplainer = lambda command, has_failed: ""


def worth_examining(command: str, output: str, code: int | None) -> bool:
    """Rules a hint out quickly, for the many commands that went well and name no path beyond the workspace."""
    suspect = re.search(r"[~$]|\.\.|[\s\"'=]/|/dev/null|\bstash\b", command)
    return bool(code or len(output) > _EXAMINED or suspect or ": " in output)


def sandbox_hints(command: str, output: str, failed: bool, view: CommandView) -> list[str]:
    """Returns a sentence for each way in which the sandbox got in this command's way."""
    if len(output) > 2 * _EXAMINED:
        output = f"{output[:_EXAMINED]}\n{output[-_EXAMINED:]}"
    words = [word for word in (*_SUSPECT, *_SUSPECT_CODES) if word in output]
    lines = (line[:2000] for line in output.splitlines() if any(word in line for word in words)) if words else ()
    # What a command that only looks prints may be any file's text, so only a program's own complaint counts.
    own = (
        line
        for line in lines
        if not re.match(_QUOTED_LINE, line) and (view.writable or failed or _complains(line, command))
    )
    errors = list(dict.fromkeys(own))[-_MAX_LINES:]
    hints = [
        hint for line in errors for hint in list(_from_rules(line, command, view)) or _from_error(line, command, view)
    ]
    hints += _from_command(command, errors, failed, view)
    return list(dict.fromkeys(hints))[:_MAX_HINTS]


def _complains(line: str, command: str) -> bool:
    return line.partition(": ")[0] in ("fatal", *command.split())


def _from_rules(line: str, command: str, view: CommandView) -> Iterator[str]:
    """Finds what a deny rule has stopped. Leaving the sandbox is no remedy for that, so it is not offered."""
    unread = [path for path, access in view.layout.items() if access == "denied"]
    unwritten = view.unchangeable if _unquoted(_READ_ONLY, line) else ()
    if not (unread or unwritten) or not _unquoted(f"{_READ_ONLY}|[Pp]ermission denied|{_NOT_ADDED}", line):
        return
    folders = [view.root, *(view.root / name for name in re.findall(r"""\bcd ["']?([^\s"';&|]+)""", command)[:5])]
    words = re.findall(r"""(?<=['‘"])[^'’"]+(?=['’"])|[^\s'‘’":,]+""", line)[:40]
    for path in (Path(os.path.normpath(folder / word)) for folder in folders for word in words):
        name = path.relative_to(view.root) if path.is_relative_to(view.root) else path
        if any(map(path.is_relative_to, unread)):
            remedy = f" Leave it out of git's paths, with ':!{name}'." if re.search(_NOT_ADDED, line) else ""
            yield f"A deny rule keeps {name} from commands.{remedy}"
            return
        if any(map(path.is_relative_to, unwritten)):
            yield f"A deny rule forbids changing {name}."
            return


def _from_error(line: str, command: str, view: CommandView) -> Iterator[str]:
    found = _unquoted(_READ_ONLY, line) or _unquoted(_NO_FOLDER_MADE, line)
    if found and (hint := _failed_write(re.sub(_SPEAKER, "", line), command, found, view)):
        yield hint
    if _unquoted(_MISSING, line) or (found and found.lastindex):
        yield from _hidden(line, view)
    if (found := re.search(_NO_PROGRAM, line)) and (
        program := shutil.which(found[1] or found[2], path=view.search_path)
    ):
        yield from _hidden(str(real(Path(program))), view)
    if _unquoted(_NO_NETWORK, line):
        yield f"The only way to the network is the proxy in $https_proxy. If this program cannot use it, {OUTSIDE}."
    if _unquoted(_NO_PRIVILEGES, line):
        yield f"Commands have no sudo and no display here. To use them, {OUTSIDE}."


def _from_command(command: str, errors: list[str], failed: bool, view: CommandView) -> Iterator[str]:
    """Finds the causes that the output does not name, as with `2>/dev/null` or `curl -s`."""
    first_line = command.partition("<<")[0]
    listed = bool(re.search(_LISTS, first_line))
    if failed or listed or re.search(_SILENT, first_line) or any(re.search(_MISSING, line) for line in errors):
        for part in re.split(r"[;&|\n]+", first_line)[:20]:
            yield from _hidden(part, view, bool(re.search(_LISTS, part)))
    refused = [line for line in errors if re.search(_REFUSED, line)]
    if (refused or re.search(r"\b(curl|wget|nc) ", command)) and (
        ports := re.findall(_PORT, " ".join([command, *errors]))
    ):
        for port in sorted(view.closed_ports().intersection(map(int, ports))):
            yield f"Port {port} is a service on the user's machine, closed to commands. Call again with port={port}."
    if re.search(rf"(?m)(^|[;&|(])\s*{_STASHES}", first_line) and _git_is_read_only(view):  # it fails without a word
        yield f"git stash did nothing, so the files stayed as they were. {view.explain_git(command, True)}"
    elif "git" in command and _git_is_read_only(view):
        yield from filter(None, [view.explain_git(command, "fatal: Cannot autostash" in errors)])


def _git_is_read_only(view: CommandView) -> bool:
    top = project_top(view.root)
    return view.writable and not view.writes_git and view.layout.get(top / ".git", view.layout.get(top)) == "read"


def _unquoted(pattern: str, line: str) -> re.Match[str] | None:
    """Finds a message, unless it is a string in source code. Rust prints its own errors with quotes."""
    found = re.search(pattern, line)
    if found and re.search(r"""(?<!message: )(?<!code: )["'`]\Z""", line[: found.start()]):
        return None
    return found


def _failed_write(line: str, command: str, found: re.Match[str], view: CommandView) -> str:
    paths = list(_paths(line, view.root))
    barred = [path for path in paths if access_to(view.layout, path) != "write" and _user_can_write(path)]
    certain = "ead-only" in found[0] or found[0] == "EROFS"
    if re.search(r"(?<![\w.])\.git\b", line) and view.writable and not found.lastindex:
        settings = f"git's settings and hooks are read-only for commands. To change them, {OUTSIDE}."
        if re.search(r"\.git/(config|hooks)", line):
            return settings
        if ".git/worktrees" in line and "worktree add" in command:
            return "Adding a worktree needs approval. `git clone . /tmp/NAME` needs none, and all git works there."
        if not view.writes_git:
            return view.explain_git(command, True)
    if certain and not paths and re.match("error|fatal", line) and "git " in command and _git_is_read_only(view):
        return view.explain_git(command, True)
    if "busy" in found[0] and (shared := [path for path in paths if path in view.shared]):
        return f"{shared[-1]} is in the machine's own /tmp. Commands can write into it, but not replace or remove it."
    if not barred and (not certain or any(access_to(view.layout, path) != "write" for path in paths)):
        return ""
    if not view.writable:
        return "This command ran with nothing writable."
    return f"{barred[-1] if barred else 'That path'} is read-only for commands. To write there, {OUTSIDE}."


def _hidden(text: str, view: CommandView, listed: bool = False) -> Iterator[str]:
    for path in _paths(text, view.root):
        access = access_to(view.layout, path)
        if access == "denied":
            yield f"A deny rule keeps {path} from commands."
        elif access == "hidden" and (
            _concealed(path, view) or _concealed(path.parent, view) or (listed and path == user_home())
        ):
            yield f"{path} is hidden from commands. Use read, which asks the user, or {OUTSIDE}."


def _concealed(path: Path, view: CommandView) -> bool:
    """Whether the path exists on the machine, and the command found nothing there."""
    if not os.path.lexists(path) or access_to(view.layout, path) != "hidden":
        return False
    for folder in sorted(view.private, reverse=True):
        if path.is_relative_to(folder):
            return not os.path.lexists(view.private[folder] / path.relative_to(folder))
    return not view.root.is_relative_to(path)


def _paths(text: str, root: Path) -> Iterator[Path]:
    for word in re.findall(_PATH, text)[:10]:
        name = re.sub(r"^(~|\$HOME|\$\{HOME\})", lambda _: str(user_home()), word.partition("*")[0])
        if "\0" not in name:
            yield real(root / (name if name.endswith("..") else name.rstrip(".")))


def _user_can_write(path: Path) -> bool:
    return os.access(next(place for place in (path, *path.parents) if os.path.lexists(place)), os.W_OK)
