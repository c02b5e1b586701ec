"""Decides where a shell command runs: in the sandbox, there with a writable `.git`, or outside it."""

import asyncio
import re
import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rolltop.agent.gate import effects, secret_use
from rolltop.agent.gate.approver import READ_ONLY, Approver, refuse_if_denied
from rolltop.agent.gate.hosts import loopback_ports
from rolltop.agent.gate.paths import PathPolicy
from rolltop.agent.gate.rules import Rules, is_filter
from rolltop.agent.gate.suggestions import suggest
from rolltop.agent.gate.words import commands_in, expanded, named_paths, own_program, real
from rolltop.core.approvals import Approval
from rolltop.tools.tool import RefusedError, ToolError
from rolltop.workspace.git.commands import PUSHES, SETTINGS, GitCommand, classify, has_option
from rolltop.workspace.git.run import GitUse
from rolltop.workspace.secrets.placeholder import PLACEHOLDER_REFUSAL, holds_placeholder
from rolltop.workspace.shell_sequence import Step
from rolltop.workspace.shell_syntax import SimpleCommand, parse
from rolltop.workspace.workspace import WriteScope

_NO_MOUNTS = "This system's sandbox cannot let git write in .git."
_BEYOND = "It changes files of the repository that are outside the workspace."
_URL_HOST = re.compile(r"\b(https?)://(?:[^/\s@]*@)?([\w.-]+)(?::(\d{1,5}))?")


class CommandCheck:
    """The check of one command.

    Afterwards `git` says how it uses git, `reveals` that it may show secrets, and `leaves` that it leaves the sandbox.
    If it has `steps`, each of those is to be checked and run in its place.
    """

    def __init__(self, approver: Approver, paths: PathPolicy, command: str, cwd: Path | None, in_steps: bool) -> None:
        self._approver, self._paths = approver, paths
        self._workspace, self._root = paths.workspace, paths.workspace.root
        elsewhere = cwd and cwd != self._root and f"cd {shlex.quote(self._workspace.label(cwd))} && "
        self._script = parse(f"{elsewhere or ''}{command}")
        self._writing_git = [git for git in effects.git_commands(self._script, self._root) if git.effect != "looks"]
        self.git, self.reveals, self.leaves = GitUse(), False, False
        self._divisible = command if in_steps and approver.mode == "auto" else ""
        self.steps: list[Step] = []

    @property
    def ask_rule(self) -> str:
        return self._approver.asked_about.find_in_script("shell", self._script)

    async def decide(self, outside: str) -> WriteScope:
        """Returns where the command may write. `outside` is the model's reason for leaving the sandbox."""
        mode, denied = self._approver.mode, self._approver.denied
        refuse_if_denied(denied.find_in_script("shell", self._script), "this command")
        if holds_placeholder(self._script.source) and not effects.only_looks(self._script, self._root):
            raise ToolError(PLACEHOLDER_REFUSAL)
        must_stay = denied.find_in_script("outside", self._script)
        if mode in ("full", "ask") and not must_stay:
            return await self._unsandboxed("shell")
        obstacle = await self._workspace.sandbox.unavailable_reason()
        if mode == "read-only":
            if obstacle or outside:
                raise RefusedError(READ_ONLY + f" There is no sandbox for commands: {obstacle}." * bool(obstacle))
            return await self._sandboxed("nowhere")
        if obstacle:
            return await self._unsandboxed("shell", f"There is no sandbox: {obstacle}.")
        if outside:
            return await self._unsandboxed("outside", f"The model says: {outside[:500]}")
        if not must_stay and await self._is_named("outside"):
            return await self._unsandboxed("outside")
        if mode == "ask" and not await self._is_allowed("shell", "outside"):
            await self._ask("Run this command?", "", await self._suggestions("shell"))
        await self._workspace.sandbox.admit_ports(loopback_ports(self._approver.allowed, denied))
        starts_repository = any(git.subcommand == "init" for git in self._writing_git)  # writable until the line ends
        if self._writing_git and not starts_repository and not await self._exposes_a_secret():
            self.steps = effects.git_apart(self._divisible, self._root)
        if self.steps:
            return "nowhere"
        if self._writing_git:
            return await self._with_git()
        return await self._sandboxed("nowhere" if effects.only_looks(self._script, self._root) else "workspace")

    async def _with_git(self) -> WriteScope:
        use = self._git_use(sandboxed=True)
        plain = effects.is_only_git(self._script, self._root) and not await self._own_programs()
        asking = [git for git in self._writing_git if self._needs_approval(git, plain, bool(use.repositories))]
        if plain and use.repositories and not self._workspace.sandbox.can_mount:
            return await self._must_leave(self._writing_git, _NO_MOUNTS)
        if plain and (beyond := [git for git in self._writing_git if await self._workspace.git.reaches_beyond(git)]):
            return await self._must_leave(beyond, _BEYOND)
        if plain and (leaving := [git for git in asking if git.effect == "outside"]):
            return await self._must_leave(leaving)
        if asking:
            await self._ask_about_git(asking)
        self.git = use if plain else GitUse()
        return await self._sandboxed("workspace")

    async def _must_leave(self, leaving: list[GitCommand], why: str = "") -> WriteScope:
        """For git that works only outside. A rule sends it there unasked only if it names the subcommand."""
        if await self._is_allowed("shell", "outside") and not all(map(self._rule_names, leaving)):
            await self._refuse_denied_words()
            raise ToolError(f'Nothing was run. {why or _reasons(leaving)} To run it, call again with outside="<why>".')
        return await self._unsandboxed("outside", why)

    def _rule_names(self, git: GitCommand) -> bool:
        patterns = self._approver.allowed.patterns("shell", "outside")
        rules = Rules(f"shell:{pattern}" for pattern in patterns if git.subcommand in re.split(r"[\s*]+", pattern))
        calls = (command for command in self._script.commands if _call_of(command) == (git.subcommand, git.arguments))
        return bool(rules.find("shell", self._script.source.strip(), *(command.text for command in calls)))

    async def _ask_about_git(self, asking: list[GitCommand]) -> None:
        """Only these calls need a rule, unless one of them is hidden in another command, such as `sh -c`."""
        calls = {(git.subcommand, git.arguments) for git in asking}
        commands = [command for command in self._script.commands if _call_of(command) in calls]
        direct = calls <= set(map(_call_of, commands))
        allowed, kinds = self._approver.allowed, ("shell", "outside")
        if not (allowed.allow_any(*kinds) or (direct and allowed.allow_named(kinds, self._script, commands))):
            rules = suggest("shell", commands) if direct and self._script.plain else ()
            await self._ask("Run this git command?", _reasons(asking), rules)

    def _needs_approval(self, git: GitCommand, plain: bool, has_repository: bool) -> bool:
        """With a read-only `.git` only a push can succeed, and a new repository is inspected once it is made."""
        if git.reason == SETTINGS and not has_repository:
            return plain and has_option(git.arguments, "--global", "--system")
        return git.reason == PUSHES or (plain and bool(git.reason))

    async def _sandboxed(self, scope: WriteScope) -> WriteScope:
        if secret_use.names_a_secret(self._script) and (warning := await self._secret_warning(sandboxed=True)):
            await self._ask("Run this command?", warning)
        generated = self._workspace.generated  # programs may load these, so the sandbox does not hide them
        if generated.rules() and effects.only_looks(self._script, self._root):
            for path in await asyncio.to_thread(lambda: list(named_paths(self._script, self._root))):
                refuse_if_denied(generated.reading(path), f"reading {self._workspace.label(path)}")
        hides = self._approver.denied.patterns("read") and self._workspace.sandbox.can_mount
        if hides and not self.git.repositories and "git" in self._script.source:
            self.git = GitUse(reads_beside_hidden=True)
        return scope

    async def _unsandboxed(self, kind: str, why: str = "") -> WriteScope:
        """`kind` is that of the rules to suggest, and `why` says why the command does not run in the sandbox."""
        await self._refuse_denied_words()
        self.git, self.leaves = self._git_use(sandboxed=False), kind == "outside"
        if self._approver.mode == "full":
            return "anywhere"
        from rolltop.agent.gate.changed_scripts import ChangedScripts, changed_scripts  # seldom needed

        secret, allowed = await self._secret_warning(sandboxed=False), await self._is_allowed("shell", "outside")
        # With `*` the model may run anything anyway, and in `ask` mode the user has seen each change.
        trusted = self._approver.allowed.allow_any("shell", "outside") or self._approver.mode == "ask"
        skipped = trusted and not await self._is_named("outside")
        changed = ChangedScripts() if skipped else await changed_scripts(self._script, self._workspace)
        if secret or changed.warning or not allowed:
            warning = " ".join(filter(None, [secret, changed.warning, _reasons(self._writing_git)]))
            rules = () if secret or allowed else await self._suggestions(kind)
            title = "Run this outside the sandbox?" if kind == "outside" else "Run this command?"
            reason = f"{warning} {why}".strip()
            approval = Approval(self._approver.call, title, self._script.source, reason, changed.diffs, rules)
            await self._approver.ask(approval, warning if why.startswith("The model") else reason)
            await asyncio.to_thread(changed.remember)
        return "anywhere"

    async def _refuse_denied_words(self) -> None:
        """Nothing confines a command outside the sandbox, so the deny rules can only go by its words."""
        denied, paths = self._approver.denied, self._workspace.denied
        refuse_if_denied(denied.find_in_script("outside", self._script), "running this outside the sandbox")
        for scheme, host, port in _URL_HOST.findall(self._script.source) if denied.patterns("host") else ():
            number = int(port) if port else 443 if scheme == "https" else 80
            refuse_if_denied(denied.find_host(host.lower().rstrip("."), number), f"connecting to {host}")
        if denied.patterns("read", "write"):
            rule_for = paths.reading if effects.only_looks(self._script, self._root) else paths.writing
            for path in await asyncio.to_thread(lambda: list(named_paths(self._script, self._root, new_too=True))):
                refuse_if_denied(
                    rule_for(path), f"a command outside the sandbox that names {self._workspace.label(path)}"
                )

    async def _exposes_a_secret(self) -> bool:
        """Such a line is judged whole, since one step could copy the file and the next one recode it."""
        return secret_use.names_a_secret(self._script) and bool(
            await asyncio.to_thread(secret_use.exposed_secrets, self._script, True, self._paths)
        )

    async def _secret_warning(self, sandboxed: bool) -> str:
        labels = await asyncio.to_thread(secret_use.exposed_secrets, self._script, sandboxed, self._paths)
        unasked = [label for label in labels if not self._approver.allowed.allow_path("read", label, guarded=True)]
        self.reveals = bool(unasked)
        return f"It names {unasked[0]}, which may hold secrets." if unasked else ""

    async def _ask(self, title: str, reason: str, rules: tuple[str, ...] = ()) -> None:
        await self._approver.ask(Approval(self._approver.call, title, self._script.source, reason, rules=rules), reason)

    async def _is_allowed(self, *kinds: str) -> bool:
        return self._approver.allowed.allow_any(*kinds) or await self._is_named(*kinds)

    async def _is_named(self, *kinds: str) -> bool:
        allowed = self._approver.allowed
        # Most commands match no rule at all, which takes no look at the disk to tell.
        possible = any(allowed.allow_named(kinds, self._script, [command]) for command in self._script.commands)
        return possible and allowed.allow_named(kinds, self._script, await self._need_rules())

    async def _suggestions(self, kind: str) -> tuple[str, ...]:
        return suggest(kind, await self._need_rules()) if self._script.plain else ()

    async def _need_rules(self) -> list[SimpleCommand]:
        """Returns the commands other than filters such as `tail -5`, and a `cd` within the workspace."""
        own, needing = await self._own_programs(), []
        for command, folder in commands_in(self._script, self._root):
            moves = re.fullmatch(r"""cd (?!-|.*\.\.)([\w./@+-]+|'[^']+'|"[^"]+")""", command.text)
            stays = moves and real(folder / expanded(command.words[1])).is_relative_to(self._root)
            needing += [command] * (not stays and (command in own or not is_filter(command)))
        return needing or list(self._script.commands)

    async def _own_programs(self) -> set[SimpleCommand]:
        """Returns the commands whose program is a file in the workspace, whatever it is called."""
        env, found = await self._workspace.environment(), commands_in(self._script, self._root)
        is_own = cache(lambda name, folder: own_program(name, folder, self._root, env))
        return {command for command, folder in found if command.words and is_own(command.words[0], folder)}

    def _git_use(self, sandboxed: bool) -> GitUse:
        if not self._writing_git:
            return GitUse()
        repositories = self._workspace.git.repositories(dict.fromkeys(git.folder for git in self._writing_git))
        return GitUse(repositories, frozenset(git.subcommand for git in self._writing_git), sandboxed)


def _call_of(command: SimpleCommand) -> tuple[str, tuple[str, ...]] | None:
    git = classify([*map(expanded, command.words[1:])], Path()) if command.words[:1] == ("git",) else None
    return (git.subcommand, git.arguments) if git else None


def _reasons(commands: Sequence[GitCommand]) -> str:
    return " ".join(dict.fromkeys(git.reason for git in commands if git.reason))
