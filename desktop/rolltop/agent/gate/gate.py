"""Decides every side effect of a tool call: by the deny rules, the mode and the allow rules, or by asking the user."""

from collections.abc import Callable, Container, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from rolltop.agent.gate.approver import Approver, refuse_if_denied
from rolltop.agent.gate.hosts import HostGate
from rolltop.agent.gate.paths import SECRET, PathPolicy
from rolltop.core.approvals import Approval
from rolltop.core.diffs import FileDiff
from rolltop.core.settings import Settings
from rolltop.core.tools import RuleStore, ToolHost
from rolltop.tools.tool import ToolError
from rolltop.workspace.git.run import GitUse
from rolltop.workspace.shell_sequence import Step
from rolltop.workspace.workspace import WriteScope

_WRITE_TITLES = {"created": "Create this file?", "deleted": "Delete this file?"}


class CallGate:
    """Checks the permissions of one tool call.

    `revealed` says that its result may show secrets unmasked. `git`, `steps` and `left_sandbox` tell of its command.
    """

    def __init__(
        self, call: str, paths: PathPolicy, settings: Callable[[], Settings], host: ToolHost, stored: RuleStore
    ):
        self._paths, self._workspace = paths, paths.workspace
        self._approver = Approver(call, self._workspace.root, settings, host, stored, self._workspace.folder_rules)
        self._hosts = HostGate(self._approver)
        self.revealed = host.mode == "full"
        self.git, self.left_sandbox = GitUse(), False
        self.steps: Sequence[Step] = ()

    def mask(self, text: str, source: str = "") -> str:
        return text if self.revealed else self._workspace.masks.apply(text, source)

    def is_secret(self, path: Path) -> bool:
        denied = self._workspace.denied.reading(path) or self._workspace.asked_about.reading(path)
        return bool(denied) or (self._approver.mode != "full" and self._paths.is_secret(path))

    def reads_freely(self, path: Path) -> bool:
        return self._mode_lets_read(path) and not self._workspace.asked_about.reading(path)

    async def read(self, path: Path) -> None:
        rule = self._workspace.asked_about.reading(path)
        async with self._approver.insisting(rule, "Let the model read this?", rule and self._paths.rule_subject(path)):
            if not self._mode_lets_read(path):
                await self._check_read(path)

    def _mode_lets_read(self, path: Path) -> bool:
        free = self._approver.mode == "full" or not self._paths.why_ask_to_read(path)
        return free and not self._workspace.denied.reading(path)

    async def _check_read(self, path: Path) -> None:
        reason, label = self._paths.why_ask_to_read(path), self._paths.rule_subject(path)
        refuse_if_denied(self._workspace.denied.reading(path), f"reading {label}")
        if not self._approver.allowed.allow_path("read", label, guarded=reason == SECRET):
            rule = f"read:{label.rstrip('/')}/*" if path.is_dir() else f"read:{label}"
            approval = Approval(self._approver.call, "Let the model read this?", label, reason, rules=(rule,))
            await self._approver.ask(approval, reason)
        self.revealed = self.revealed or (reason == SECRET and not path.is_dir())

    def may_write(self) -> None:
        self._approver.may_write()

    async def write(self, path: Path, diff: FileDiff) -> None:
        await self.write_all([(path, diff)])

    async def write_all(self, changes: Sequence[tuple[Path, FileDiff]]) -> None:
        """Asks one question about all of the changes that need approval."""
        self.may_write()
        for path, diff in changes:
            # Worded as for an edit that does not match, or the refusal would say whether it does.
            refuse_if_denied(self._workspace.denied.reading(path), f"reading {self._paths.rule_subject(path)}")
            refuse_if_denied(self._workspace.denied.writing(path), f"changing {diff.path}")
        ruled = {path: rule for path, _ in changes if (rule := self._workspace.asked_about.writing(path))}
        diffs, rule = tuple(diff for path, diff in changes if path in ruled), next(iter(ruled.values()), "")
        async with self._approver.insisting(rule, _write_title(diffs), "\n".join(d.path for d in diffs), diffs):
            await self._check_writes(changes, ruled)

    async def _check_writes(self, changes: Sequence[tuple[Path, FileDiff]], ruled: Container[Path]) -> None:
        """If there is a question, it also shows the changes that an ask rule covers."""
        asking = {path: why for path, diff in changes if (why := self._why_ask(path, diff)) is not None}
        if asking:
            diffs = tuple(diff for path, diff in changes if path in asking or path in ruled)
            title = _write_title(diffs)
            patterns = (self._paths.rule_subject(path) if why else "*" for path, why in asking.items())
            rules = tuple(dict.fromkeys(f"write:{pattern}" for pattern in patterns))
            reason = " ".join(dict.fromkeys(filter(None, asking.values())))
            subject = "\n".join(diff.path for diff in diffs)
            await self._approver.ask(Approval(self._approver.call, title, subject, reason, diffs, rules), reason)

    async def command(
        self, command: str, outside: str = "", cwd: Path | None = None, in_steps: bool = False
    ) -> WriteScope:
        """Returns where a shell command may write. `outside` is the model's reason for leaving the sandbox."""
        from rolltop.agent.gate.commands import CommandCheck  # its patterns would slow every start

        check = CommandCheck(self._approver, self._paths, command, cwd, in_steps)
        async with self._approver.insisting(check.ask_rule, "Run this command?", command):
            scope = await check.decide(outside)
        self.git, self.left_sandbox, self.steps = check.git, check.leaves, check.steps
        self.revealed = check.reveals or self._approver.mode == "full"
        return scope

    async def host(self, name: str, port: int, command: str, address: str = "") -> None:
        """Checks a host that a sandboxed command connects to, or with `address` the private address of that host."""
        await self._hosts.check(name, port, command, address)

    async def port(self, port: int, command: str) -> None:
        """Asks to let sandboxed commands reach a loopback port, and opens it."""
        reason = "This session's commands can then use the service that listens there on this machine."
        for name in ("localhost", "127.0.0.1"):
            refuse_if_denied(self._approver.denied.find_host(name, port))
        await self.other(f"port:{port}", f"Let commands reach port {port}?", command, reason)
        try:
            await self._workspace.sandbox.backend.ports.admit(port)
        except OSError as error:
            raise ToolError(f"Port {port} cannot be opened in the sandbox ({error}). Use outside instead.") from None

    async def other(self, rule: str, title: str, subject: str, reason: str = "") -> None:
        """Asks about any other side effect, unless the mode or `rule` allows it."""
        kind, _, name = rule.partition(":")
        refuse_if_denied(self._approver.denied.find(kind, name))
        if kind == "fetch":
            url, denied = urlsplit(subject), self._approver.denied
            host, port = (url.hostname or "").rstrip("."), url.port or (443 if url.scheme == "https" else 80)
            refuse_if_denied(denied.find(kind, host) or denied.find_host(host, port))
        self.may_write()
        async with self._approver.insisting(self._approver.asked_about.find(kind, name), title, subject):
            if not self._approver.allowed.find(kind, name):
                await self._approver.ask(Approval(self._approver.call, title, subject, reason, rules=(rule,)))

    def _why_ask(self, path: Path, diff: FileDiff) -> str | None:
        """Returns None if a change needs no approval, and "" if only the mode asks for one."""
        reason = self._paths.why_ask_to_write(path, diff.change == "created")
        if not reason and (self._approver.mode == "auto" or not self._paths.is_inside(path)):
            return None
        guarded = bool(reason) if self._paths.is_inside(path) else self._paths.is_secret(path)
        return None if self._approver.allowed.allow_path("write", self._paths.rule_subject(path), guarded) else reason


def _write_title(diffs: Sequence[FileDiff]) -> str:
    return _WRITE_TITLES.get(diffs[0].change, "Change this file?") if len(diffs) == 1 else "Change these files?"
