"""Runs the user's own commands as their terminal would: with no gate, sandbox or checkpoint."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from rolltop.agent.context.policy import ContextPolicy
from rolltop.agent.journal import SAVE_SECONDS, Journal
from rolltop.agent.live_output import KEPT_OUTPUT
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.services import Services
from rolltop.agent.user_shell_notices import command_stream, output_stream, shell_notice
from rolltop.context.projection import Projection
from rolltop.core.approvals import Mode
from rolltop.core.entries import Notice, Setup, ShellRun, ToolCall, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.events import ShellChanged
from rolltop.core.models import Model
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import well_formed
from rolltop.store.database import StoreError
from rolltop.store.locks import SessionBusyError
from rolltop.tools.live_stream import LiveStream
from rolltop.tools.shell import ending, require_runnable
from rolltop.tools.tool import CallOutput
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.secrets.file_kinds import COMMAND
from rolltop.workspace.secrets.stream import MaskedStream
from rolltop.workspace.workspace import Workspace

SHOWN_OUTPUT = 64_000  # characters at the end of a running command's output
WITHHELD = "[This output is kept from the model, since the command may have re-encoded a secret.]"
ASSUMED_WINDOW = 16_000  # tokens, until a request has shown the model's


@dataclass(eq=False)
class UserCommand:
    """A command that is not in the log yet. `output` is the end of what it has printed, and `result` all of it."""

    command: str
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    output: str = ""
    result: CallOutput | None = None
    seconds: float = 0
    job: Job | None = None
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    unsaved: str = ""
    printed: int = 0
    withheld: bool = False


class UserShell:
    """A command starts at once, also during a turn. `deliver` logs those that have ended, where no call is open.

    A plain chat has no `checkpoints`, and runs its commands in the home folder.
    """

    def __init__(
        self,
        journal: Journal,
        services: Services,
        checkpoints: CallCheckpoints | None,
        folding: ContextPolicy,
        mode: Callable[[], Mode],
    ) -> None:
        self._journal, self._services, self._folding, self._mode = journal, services, folding, mode
        self._workspace, self._in_chat = checkpoints.workspace if checkpoints else None, checkpoints is None
        self._around = checkpoints.around_user_command if checkpoints else nullcontext
        self.unlogged: dict[UserCommand, asyncio.Task[None]] = {}
        self._ended = asyncio.Event()

    def start(self, command: str) -> None:
        if not command.strip():
            raise RolltopError("Type a command after the !.")
        require_runnable(command := well_formed(command).replace("\r\n", "\n").strip())
        one = UserCommand(command)
        self.unlogged[one] = asyncio.create_task(self._run(one, command))
        self.unlogged[one].add_done_callback(lambda _: self._ended.set())
        self._journal.emit(ShellChanged())

    def stop(self, id: str | None = None) -> None:
        """Stops one command, or all."""
        for one in self.unlogged:
            if id in (None, one.id):
                one.stopping.set()

    async def finish(self) -> None:
        """Waits for every command, and logs each as it ends."""
        while self.unlogged:
            if not any(task.done() for task in self.unlogged.values()):
                self._ended.clear()
                await self._ended.wait()
            await self.deliver()

    async def deliver(self) -> None:
        for one in [one for one, task in self.unlogged.items() if task.done()]:
            await uninterruptible(self._append(one))

    async def aclose(self) -> None:
        self.stop()
        await asyncio.gather(*self.unlogged.values(), return_exceptions=True)
        if self._in_chat and self._workspace:
            await self._workspace.aclose()

    async def _run(self, one: UserCommand, command: str) -> None:
        from rolltop.agent.masking import masked_output

        with suppress(SessionBusyError):  # the turn runner meets the same, and reports it
            async with self._journal.locked():
                workspace, revealed = self._place(), self._mode() == "full"
                try:
                    async with self._around():
                        output = await self._execute(one, command, workspace, revealed)
                except (RolltopError, OSError) as error:
                    output = CallOutput(str(error), "failed", "error")
                one.result = await masked_output(output, _as_call(command), workspace, revealed)
                one.command = command if revealed else workspace.masks.apply(command)
                self._journal.emit(ShellChanged())

    def _place(self) -> Workspace:
        if self._workspace is None:
            services = self._services
            safety = services.settings.current.safety
            self._workspace = Workspace(Path.home(), services.home, services.supervisor, lambda: safety)
        return self._workspace

    async def _execute(self, one: UserCommand, command: str, workspace: Workspace, revealed: bool) -> CallOutput:
        env = await workspace.environment()
        if not revealed:
            await asyncio.to_thread(workspace.scan_secrets)
            one.withheld = await asyncio.to_thread(_could_disguise_a_secret, command, workspace)
            one.command = workspace.masks.apply(command)
        await self._journal.in_order(lambda: self._journal.log.name_by_command(one.command))
        await self._save(command_stream(one.id), one.command)
        if one.stopping.is_set():
            return CallOutput("[The user stopped it before it started.]", "stopped", "stopped")
        # `Workspace.start` would put it under the write log, and a rewind would then take back the user's own work.
        child = workspace.supervisor.start([workspace.shell, "-c", command], workspace.root, env, owner=workspace.owner)
        job, started = Job(command, child), time.monotonic()
        mask: Callable[[str], str] = str if revealed else partial(workspace.masks.apply, source=COMMAND + command)
        await self._follow(
            one, job, LiveStream(MaskedStream(mask, workspace.masks.unfinished), partial(self._show, one))
        )
        one.seconds = round(time.monotonic() - started, 3)
        if job.code is None:
            await job.stop()
            return CallOutput(job.unread_output(), "stopped", "stopped").with_note("[The user stopped it.]")
        if not await job.left_processes():
            job.finish()
        elif self._in_chat:
            await job.stop()
            return ending(job).with_note("[What it left running was stopped: a chat with no folder keeps no jobs.]")
        else:
            one.job = job
        return ending(job)

    async def _follow(self, one: UserCommand, job: Job, live: LiveStream) -> None:
        """Shows and saves the output until the command exits or is to be stopped."""
        waits = [asyncio.create_task(job.follow(live.add)), asyncio.create_task(one.stopping.wait())]
        try:
            while not (await asyncio.wait(waits, timeout=SAVE_SECONDS, return_when=asyncio.FIRST_COMPLETED))[0]:
                if fresh := one.unsaved:
                    one.unsaved = ""
                    await self._save(output_stream(one.id), fresh)
        finally:
            live.close()
            for task in waits:
                task.cancel()

    def _show(self, one: UserCommand, text: str) -> None:
        one.output, one.printed = (one.output + text)[-SHOWN_OUTPUT:], one.printed + len(text)
        one.unsaved += text if one.printed < KEPT_OUTPUT else ""
        self._journal.emit(ShellChanged())

    async def _save(self, stream: str, text: str) -> None:
        with suppress(StoreError):  # the entry itself meets the same failure, and reports it
            await self._journal.in_order(lambda: self._journal.log.save_in_flight([(stream, text)]))

    async def _append(self, one: UserCommand) -> None:
        journal = self._journal
        if one.job and one.result:  # only now, since a job that appears during a call counts as that call's
            self._place().jobs.add(one.job)
            one.result, one.job = one.result.with_note(f"[What it left running is job {one.job.id}.]"), None
        if one.result:
            await journal.load()
            forget = partial(journal.log.drop_in_flight, command_stream(one.id), output_stream(one.id))
            await journal.append(partial(self._notice, one, one.result), also=forget)
        task = self.unlogged.pop(one)
        journal.emit(ShellChanged())
        task.result()

    def _notice(self, one: UserCommand, output: CallOutput, id: int) -> Notice:
        from rolltop.context.shaping.shaper import shape

        run = ShellRun(one.command, output.status, output.summary, one.seconds, one.withheld)
        if one.withheld:
            return shell_notice(run, output.with_note(WITHHELD).text, f"{WITHHELD} ({output.summary})")
        state = self._journal.projection
        if state.setup is None:
            state = Projection(self._journal.log.entry)
            state.setup = Setup(model=Model("", "", self._services.settings.current.choice.window or ASSUMED_WINDOW))
        result = ToolResult(text=output.text, call="", name="shell", status=output.status, summary=output.summary)
        sent = shape(result, _as_call(one.command), id, state, self._folding.config()).shown
        return shell_notice(run, output.text, sent)


def _could_disguise_a_secret(command: str, workspace: Workspace) -> bool:
    """Whether the model's own command would have needed approval, as `base64 .env` does. It reads the disk."""
    from rolltop.agent.gate.paths import PathPolicy
    from rolltop.agent.gate.secret_use import exposed_secrets, names_a_secret
    from rolltop.workspace.shell_syntax import parse

    return names_a_secret(script := parse(command)) and bool(exposed_secrets(script, True, PathPolicy(workspace)))


def _as_call(command: str) -> ToolCall:
    """The call that the model would make for this command. Masking and shaping go by it."""
    return ToolCall("", "shell", msgspec.json.encode({"command": command}).decode())
