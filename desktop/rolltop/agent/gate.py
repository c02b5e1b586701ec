"""Decides every side effect of a tool call: by the mode, by the rules, or by asking the user."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent import hazards
from rolltop.agent.rules import Rules, suggest
from rolltop.core.approvals import Approval
from rolltop.core.diffs import FileDiff
from rolltop.core.settings import Settings
from rolltop.core.tools import RuleBook, ToolHost
from rolltop.tools.tool import RefusedError, ToolError
from rolltop.workspace import secrets
from rolltop.workspace.survey import PROTECTED
from rolltop.workspace.syntax import Script, parse
from rolltop.workspace.workspace import Reach, Workspace

_READ_ONLY = "Refused: this session is read-only. Say what you would do; the user can change the mode."


class Gate:
    """The gate for one call. `revealed` says that the user let its result show secrets."""

    def __init__(
        self, call: str, workspace: Workspace, settings: Callable[[], Settings], host: ToolHost, book: RuleBook
    ) -> None:
        self._call = call
        self._workspace = workspace
        self._settings = settings
        self._host = host
        self._book = book
        self.revealed = host.mode == "full"

    def mask(self, text: str) -> str:
        return text if self.revealed else self._workspace.masks.apply(text)

    def is_secret(self, path: Path) -> bool:
        root = self._workspace.root
        if self._host.mode == "full":
            return False
        return self._is_rolltops(path) or secrets.is_secret(path.relative_to(root) if root in path.parents else path)

    def reads_freely(self, path: Path) -> bool:
        folders = (self._workspace.root, *(home / "skills" for home in self._homes))
        within = any(map(path.is_relative_to, folders)) or self._workspace.sandbox.holds(path)
        return self._host.mode == "full" or (within and not self.is_secret(path))

    async def read(self, path: Path) -> None:
        if self.reads_freely(path):
            return
        secret, label = self.is_secret(path), self._workspace.label(path)
        if not self._allows_path("read", path, exactly=secret):
            reason = "It may hold secrets." if secret else "It is outside the workspace."
            rule = f"read:{label}" + "*" * (path.is_dir() and not secret and label.endswith("/"))
            rules = (rule, f"{rule}/*") if path.is_dir() and not secret else (rule,)
            await self._ask(Approval(self._call, "Let the model read this?", label, reason, rules=rules))
        self.revealed = self.revealed or secret

    def may_write(self) -> None:
        if self._host.mode == "read-only":
            raise RefusedError(_READ_ONLY)

    async def write(self, path: Path, diff: FileDiff) -> None:
        self.may_write()
        reason = "" if self._host.mode == "full" else self._why_guarded(path, diff)
        if self._host.mode == "full" or (self._host.mode == "auto" and not reason):
            return
        if not self._allows_path("write", path, exactly=bool(reason) and path.is_relative_to(self._workspace.root)):
            title = "Create this file?" if diff.change == "created" else "Change this file?"
            rule = f"write:{diff.path}" if reason else "write:*"
            await self._ask(Approval(self._call, title, diff.path, reason, (diff,), (rule,)))

    async def command(self, command: str, outside: str = "") -> Reach:
        mode = self._host.mode
        if mode == "full":
            return "anywhere"
        script = self._without_cd(parse(command))
        obstacle = "" if mode == "ask" else await self._workspace.sandbox.obstacle()
        if mode == "read-only" and (obstacle or outside):
            raise RefusedError(f"{_READ_ONLY} Commands need the sandbox" + f", but {obstacle}." * bool(obstacle))
        kinds = ["outside", "shell"] if mode == "ask" or obstacle or outside else ["outside"]
        allowed = mode != "read-only" and self._rules.allow_script(kinds, command, script)
        free = allowed or mode == "ask" or bool(obstacle or outside)
        exposed, lost = await self._hazards(script, free)
        reasons = [f"It reads {exposed}, which may hold secrets."] * bool(exposed) + [lost] * bool(lost)
        if reasons or (free and not allowed):
            await self._ask(self._question(command, script, reasons, outside, obstacle))
        self.revealed = bool(exposed)
        return "anywhere" if free else "nowhere" if mode == "read-only" else "workspace"

    async def port(self, port: int, command: str) -> None:
        reason = "The session's commands can then use the service that listens there on this machine."
        await self.other(f"port:{port}", f"Let commands reach port {port}?", command, reason)
        try:
            await self._workspace.sandbox.walls.ports.admit(port)
        except OSError as error:
            raise ToolError(f"Port {port} cannot be opened in the sandbox ({error}). Use outside instead.") from None

    async def other(self, rule: str, title: str, subject: str, reason: str = "") -> None:
        self.may_write()
        kind, _, name = rule.partition(":")
        if self._host.mode != "full" and not self._rules.allow(kind, name):
            await self._ask(Approval(self._call, title, subject, reason, rules=(rule,)))

    def _question(self, command: str, script: Script, hazards: list[str], outside: str, obstacle: str) -> Approval:
        if self._host.mode == "auto" and obstacle:
            title, kind, reason = "Run this command?", "shell", f"There is no sandbox: {obstacle}."
        elif self._host.mode == "auto" and outside:
            title, kind, reason = "Run this outside the sandbox?", "outside", f"The model says: {outside[:500]}"
        else:
            title, kind, reason = "Run this command?", "shell", ""
        rules = () if hazards else suggest(kind, script)
        return Approval(self._call, title, command, " ".join([*hazards, reason]).strip(), rules=rules)

    async def _hazards(self, script: Script, free: bool) -> tuple[str, str]:
        """The secret that a command would show past the masks, and what it would delete for good."""
        looks = free or hazards.recodes(script)
        deletes = self._host.mode != "read-only" and hazards.deletes(script)
        if not looks and not deletes:
            return "", ""
        self._rules  # noqa: B018 (read here, for the store belongs to this thread)
        return await asyncio.to_thread(lambda: (self._exposed(script) * looks, self._lost(script) if deletes else ""))

    def _exposed(self, script: Script) -> str:
        self._workspace.survey()
        for named in hazards.named_paths(script, self._workspace.root):
            path = Path(os.path.realpath(named))
            if self.is_secret(path) and not self._allows_path("read", path, exactly=True):
                return self._workspace.label(path)
        return ""

    def _lost(self, script: Script) -> str:
        return ""

    def _without_cd(self, script: Script) -> Script:
        """Models often begin by changing to the folder that they are in."""
        stays = (("cd", str(self._workspace.root)), ("cd", "."))
        return replace(script, commands=tuple(c for c in script.commands if c.words not in stays) or script.commands)

    def _why_guarded(self, path: Path, diff: FileDiff) -> str:
        root = self._workspace.root
        if not path.is_relative_to(root):
            return "It is outside the workspace."
        # Many file systems ignore case, and on Windows trailing dots.
        parts = {part.lower().rstrip(". ") for part in path.relative_to(root).parts}
        linked = (name for name in PROTECTED if path.is_relative_to(os.path.realpath(root / name)))
        if name := next(iter(parts.intersection(PROTECTED)), None) or next(linked, None):
            return f"What is in {name} can run programs outside the sandbox."
        if self._is_rolltops(path):
            return "It is one of Rolltop's own files."
        return "It may hold secrets." if diff.change != "created" and self.is_secret(path) else ""

    def _is_rolltops(self, path: Path) -> bool:
        """A workspace may itself lie in Rolltop's home, as a worktree does."""
        root = self._workspace.root
        homes = [home for home in self._homes if not (home in root.parents and path.is_relative_to(root))]
        return any(path.is_relative_to(home) and not path.is_relative_to(home / "skills") for home in homes)

    def _allows_path(self, kind: str, path: Path, exactly: bool) -> bool:
        """A relative pattern holds only in the workspace. A guarded file takes a pattern that starts with a name."""
        label = self._workspace.label(path)
        patterns = [os.path.expanduser(pattern) for pattern in self._rules.patterns(kind)]  # noqa: PTH111
        usable = [p for p in patterns if Path(p).is_absolute() == Path(label).is_absolute()]
        return Rules(f"{kind}:{p}" for p in usable if not (exactly and _sweeping(p, label))).allow(kind, label)

    async def _ask(self, approval: Approval) -> None:
        self.may_write()
        verdict = await self._host.ask(approval)
        if verdict.choice == "refuse":
            cause = f" {approval.reason}" * (bool(approval.reason) and not approval.reason.startswith("The model"))
            raise RefusedError(f"Refused: this needs approval, and did not get it.{cause} {verdict.note}".strip())
        self.may_write()  # The mode may have changed while the question was open.
        if verdict.choice == "always":
            for rule in approval.rules:
                self._book.allow(str(self._workspace.root), rule)

    @cached_property
    def _rules(self) -> Rules:
        return Rules([*self._settings().allow, *self._book.rules(str(self._workspace.root))])

    @cached_property
    def _homes(self) -> Sequence[Path]:
        home = self._workspace.home
        return [Path(os.path.realpath(folder)) for folder in {home.data, home.config}]


def _sweeping(pattern: str, label: str) -> bool:
    """Whether a pattern reaches a guarded file only through its wildcard."""
    stem = Path(pattern.partition("*")[0] or ".")
    return pattern != label and not secrets.is_secret(stem) and set(PROTECTED).isdisjoint(stem.parts)
