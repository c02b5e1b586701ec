"""Runs the hooks of one event, and keeps what the user and the model are to be told of them."""

import asyncio
import zlib
from collections.abc import Callable, Collection, Sequence
from typing import Any

from msgspec.structs import replace

from rolltop.agent.claude_format.hook_definitions import UserHook
from rolltop.agent.journal import Journal
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.tool_host import SessionHost
from rolltop.agent.user_hooks.file_changes import FilesBeforeHooks
from rolltop.agent.user_hooks.process import GateFor, HookProcesses
from rolltop.agent.user_hooks.reply import HookOutput, HookReply, read_reply
from rolltop.agent.user_hooks.transcript_file import TranscriptFile
from rolltop.core.entries import Notice
from rolltop.core.events import Activity
from rolltop.core.text import on_screen, one_line
from rolltop.workspace.secrets.file_kinds import COMMAND

LONGEST = 10_000  # characters of one hook's output
_ANNOUNCE_AFTER = 0.3
_CLOSING_SECONDS = 3
_QUIET = "quiet hook"  # the topic of one that had nothing to say
_MODES = {"read-only": "plan", "ask": "default", "auto": "acceptEdits", "full": "bypassPermissions"}
_BLOCKED = {"PreToolUse": "blocked {}", "UserPromptSubmit": "blocked the message", "PostToolUse": "objected"}


class HookRunner:
    """`notices` wait for the end of the step, since nothing may come between a reply and its results."""

    def __init__(self, journal: Journal, host: SessionHost, checkpoints: CallCheckpoints, gate_for: GateFor) -> None:
        self._journal, self._host, self._workspace = journal, host, checkpoints.workspace
        self._processes = HookProcesses(checkpoints, lambda: host.mode, gate_for)
        self._transcript = TranscriptFile(journal, self._workspace)
        self._background: set[asyncio.Task[None]] = set()
        self.notices: list[Notice] = []
        self.halt = ""  # why a hook wants the turn to end

    async def run(self, hook: UserHook, fields: dict[str, Any], about: str = "") -> HookReply:
        """Returns the reply with its texts masked and bounded. `about` tells the model which call it concerns."""
        payload = {
            "session_id": self._journal.sender.session,
            "transcript_path": str(await asyncio.to_thread(self._transcript.updated)),
            "cwd": str(self._workspace.root),
            "permission_mode": _MODES[self._host.mode],
            "hook_event_name": hook.event,
        }
        loop, activity = (
            asyncio.get_running_loop(),
            Activity(one_line(hook.status, 80) or f"Running a {hook.event} hook"),
        )
        announcing = loop.call_later(_ANNOUNCE_AFTER, self._journal.emit, activity)
        try:
            output = await self._processes.run(hook, payload | fields)
        finally:
            announcing.cancel()
        if self._journal.live.activity is activity:
            self._journal.emit(Activity(""))
        if not isinstance(output, HookOutput):
            self._background.add(task := asyncio.create_task(self._report_later(hook, output, about)))
            task.add_done_callback(self._background.discard)
            shown = self._workspace.masks.apply(hook.command)
            title = f"{hook.event} hook started in the background: {one_line(shown, 80)}"
            self.notices.append(Notice(topic=_QUIET, title=title, detail=f"$ {shown}"))
            return HookReply()
        reply, notice = await asyncio.to_thread(self._read, hook, output, about)
        self.notices.append(notice)
        self.halt = self.halt or reply.halt
        return reply

    async def run_all(
        self,
        runs: Sequence[tuple[UserHook, dict[str, Any], str]],
        known: dict[str, str] | None = None,
        edited: Collection[str] = (),
    ) -> list[HookReply]:
        """Runs hooks one after another, or two formatters would spoil each other's work. Notes what they changed."""
        if not runs:
            return []
        files = await asyncio.to_thread(
            FilesBeforeHooks, self._workspace, self._journal.versions | (known or {}), edited
        )
        replies = [await self.run(*run) for run in runs]
        if notice := await asyncio.to_thread(files.notice):
            self.notices.append(notice)
        return replies

    async def tell(self, ahead: bool = False) -> None:
        """Hooks that had nothing to say share one line."""
        if len(quiet := [notice for notice in self.notices if notice.topic == _QUIET]) > 1:
            kinds = ", ".join(dict.fromkeys(notice.title.partition(" ")[0] for notice in quiet))
            detail = "\n".join(notice.detail for notice in quiet)
            together = Notice(topic=_QUIET, title=f"{len(quiet)} hooks ran: {kinds}", detail=detail)
            self.notices = [together, *(notice for notice in self.notices if notice.topic != _QUIET)]
        while self.notices:
            await self._journal.append(replace(self.notices.pop(0), ahead=ahead))

    async def aclose(self) -> None:
        """Gives the hooks in the background a moment, since the last of them is often a notification of the end."""
        if self._background:
            await asyncio.wait(self._background, timeout=_CLOSING_SECONDS)
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        await asyncio.to_thread(self._transcript.remove)

    async def _report_later(self, hook: UserHook, ending: asyncio.Task[HookOutput], about: str) -> None:
        """What a hook in the background has to say comes with the next step."""
        _, notice = await asyncio.to_thread(self._read, hook, await ending, about)
        self.notices += [notice] * (notice.topic != _QUIET)

    def _read(self, hook: UserHook, output: HookOutput, about: str) -> tuple[HookReply, Notice]:
        clean, reply = self._cleaner(hook, output), read_reply(hook.event, output)
        about = self._workspace.masks.apply(about)
        texts = {name: clean(getattr(reply, name)) for name in ("block", "ask", "halt", "context", "message")}
        reply = replace(reply, **texts)
        outcome = _BLOCKED.get(hook.event, "sent the model back").format(about) if reply.block else reply.fault
        if hook.background and reply.block:  # it is too late for that
            outcome, reply = "objected", replace(reply, block="", context=reply.block)
        if hook.event == "SessionStart" and reply.block:  # nothing can block a start
            outcome, reply = "failed with exit code 2", replace(reply, block="", fault=reply.block)
        if hook.event == "PreToolUse" and reply.fault and output.doubt:  # or the agent could get past a guard so
            reply = replace(reply, ask=f"It could not check this call, as it {reply.fault}, and {output.doubt}.")
        said = [reply.block if hook.event not in ("PreToolUse", "UserPromptSubmit") else "", reply.context]
        text = "\n".join(filter(None, said))
        confined = f"It does not get your rights, because {output.doubt}." * bool(output.doubt)
        printed = "" if text else clean(f"{output.stdout.rstrip()}\n{output.stderr}")
        name, command = f"{hook.event} hook", self._workspace.masks.apply(hook.command)
        title = " ".join(filter(None, [name, outcome, "(in the sandbox)" * bool(confined and output.code is not None)]))
        notice = Notice(
            text=text and f"[The user's {name}{f' on {about}' * bool(about)} says:]\n{text}",
            topic="warning" if reply.fault else "hook" if text or outcome or reply.message else _QUIET,
            title=f"{title}: {one_line(reply.message or command, 200 if reply.message else 80)}",
            detail="\n".join(filter(None, [f"$ {command}", confined, printed])),
        )
        if hook.event == "SessionStart" and text:  # it outlives folds, until the hook says something else
            notice = replace(notice, topic=f"hook {zlib.crc32(hook.command.encode()):x}", lasting=True)
        return reply, notice

    def _cleaner(self, hook: UserHook, output: HookOutput) -> Callable[[str], str]:
        """Masks before it cuts, or half a secret would pass."""
        if output.stdout or output.stderr:
            self._workspace.scan_secrets()
        room = min(LONGEST, self._host.room) if self._journal.projection.setup else LONGEST

        def clean(text: str) -> str:
            text = self._workspace.masks.apply(on_screen(text), COMMAND + hook.command).strip() if text else ""
            cut = f"\n[{len(text) - room:,} characters of the hook's output are left out here.]\n"
            return text if len(text) <= room else text[: room // 2] + cut + text[-room // 2 :]

        return clean
