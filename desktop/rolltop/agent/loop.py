"""The agent loop of one turn: ask the model, run its calls, and repeat until it answers with none."""

import asyncio
import time
from contextlib import aclosing
from itertools import groupby
from typing import TYPE_CHECKING

import msgspec

from rolltop.agent.context.policy import ContextPolicy
from rolltop.agent.inbox import Inbox
from rolltop.agent.journal import Journal
from rolltop.agent.loop_detection import LoopDetector
from rolltop.agent.moving import FolderGuard
from rolltop.agent.request_setup import RequestSetup
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.toolbox import Toolbox
from rolltop.agent.turn_callbacks import TurnCallbacks
from rolltop.core.entries import Assistant, ToolCall, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.events import Retrying, TextDelta, ToolStarted
from rolltop.core.models import Model
from rolltop.core.requests import ContextOverflowError, OutageError, Provider, Request
from rolltop.core.settings import Settings
from rolltop.core.text import counted

if TYPE_CHECKING:
    from rolltop.agent.small.coach import Coach

READS_AT_ONCE = 8
MOST_OVERFLOWS = 8  # in one step; each leaves well under the size that was refused


class Turn:
    def __init__(
        self,
        journal: Journal,
        inbox: Inbox,
        request_setup: RequestSetup,
        folding: ContextPolicy,
        toolbox: Toolbox | None,
        settings: Settings,
        callbacks: TurnCallbacks,
        checkpoints: CallCheckpoints | None,
        folder: FolderGuard,
    ) -> None:
        self._journal, self._inbox, self._request_setup, self._toolbox = journal, inbox, request_setup, toolbox
        self._folding, self._settings, self._callbacks = folding, settings, callbacks
        self._checkpoints, self._folder = checkpoints, folder
        self._progress = LoopDetector()
        self._coach: Coach | None = None
        self._steps = 0
        self._answer = ""

    async def run(self, prompt: str | None) -> None:
        """Runs the turn for the `prompt` that has just been appended, or with None continues an interrupted one."""
        async with self._folder.watching():
            await self._run_steps(prompt)

    async def _run_steps(self, prompt: str | None) -> None:
        self._folding.begin_turn()
        await self._callbacks.on_prompt(prompt or "")
        await self._request_setup.begin_turn(prompt)
        while True:
            model, provider = await self._begin_step(deliver=True)
            self._coach = self._request_setup.coach_for(model, self._checkpoints, self._ask_coached, self._run_coached)
            if self._coach:
                try:
                    await self._coach.run(model, provider)
                except OutageError as outage:  # while the request was being sorted
                    await self._request_setup.fall_back(outage)
                    continue
                is_over = True
            else:
                is_over = await self._step(provider)
            if is_over and not await self._callbacks.after_answer(self._answer) and not self._inbox.steering:
                return

    async def _begin_step(self, deliver: bool) -> tuple[Model, Provider]:
        if self._steps == self._settings.max_steps:
            raise RolltopError(f"Stopped at the limit of {counted(self._steps, 'step')}. Continue, or raise max_steps.")
        model, provider = await self._request_setup.begin_step()
        while deliver and (steering := self._inbox.steering):
            await self._inbox.deliver(steering[0], steering=True)
            await self._callbacks.on_prompt(steering[0].text)
        await self._callbacks.after_messages(model)
        if reason := self._folding.due(model):
            await self._folding.fold(reason, self._request_setup.renew_setup if reason == "window" else None)
        return model, provider

    async def _step(self, provider: Provider) -> bool:
        """Returns whether the model has finished."""
        reply = await self._record(await self._ask_within_window(provider))
        done = await self._run_calls(reply.calls)
        nudge = self._progress.after_calls(done) if done else self._progress.after_answer(reply)
        if nudge:
            await self._journal.append(nudge)
        return not (nudge or reply.calls)

    async def _ask_coached(self, aside: Request | None, shows_text: bool) -> Assistant | None:
        """The model's next reply, not yet in the log. None if the user has spoken meanwhile."""
        _, provider = await self._begin_step(deliver=False)
        reply = None if self._inbox.steering else await self._ask_within_window(provider, shows_text, aside)
        return None if self._inbox.steering else reply

    async def _run_coached(self, reply: Assistant) -> list[ToolResult]:
        return [result for _, result in await self._run_calls((await self._record(reply)).calls)]

    async def _ask_within_window(
        self, provider: Provider, shows_text: bool = True, aside: Request | None = None
    ) -> Assistant:
        """When the provider says that the request is too large, believes it, folds and asks again.

        When it is down, asks the fallback model, if the user has named one.
        """
        self._steps += 1
        for _ in range(MOST_OVERFLOWS):
            try:
                return await self._ask(provider, shows_text, aside)
            except OutageError as outage:
                provider = await self._request_setup.fall_back(outage)
            except ContextOverflowError as overflow:
                refused = self._journal.projection.used
                if overflow.window:
                    provider = await self._request_setup.learn_window(overflow.window)
                await self._folding.make_room(overflow)
                if not overflow.window:
                    provider = await self._request_setup.learn_window(refused)
        return await self._ask(provider, shows_text, aside)

    async def _ask(self, provider: Provider, shows_text: bool, aside: Request | None) -> Assistant:
        """An `aside` is sent in place of the conversation."""
        journal, started = self._journal, time.monotonic()
        reply, request = Assistant(), journal.projection.request(journal.session)
        if aside:
            request = msgspec.structs.replace(aside, session=request.session)
        async with aclosing(provider.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, Assistant):
                    reply = item
                elif isinstance(item, Retrying):
                    await journal.discard_reply(item)
                elif shows_text or not isinstance(item, TextDelta):
                    journal.emit(item)
        return msgspec.structs.replace(
            reply,
            calls=_distinct(reply.calls),
            seconds=round(time.monotonic() - started, 3),
            reasoning_seconds=round(journal.live.reasoning_seconds, 3),
        )

    async def _record(self, reply: Assistant) -> Assistant:
        stored = (await self._journal.append(reply)).body
        assert isinstance(stored, Assistant)
        self._answer = stored.text
        return stored

    async def _run_calls(self, calls: tuple[ToolCall, ...]) -> list[tuple[ToolCall, ToolResult]]:
        """Neighbouring reads run at once. Anything else waits for what is before it, and holds up what follows."""
        results = []
        for together, group in groupby(calls, lambda call: bool(self._toolbox and self._toolbox.concurrent(call))):
            waiting, width = list(group), READS_AT_ONCE if together else 1
            for start in range(0, len(waiting), width):
                results += await self._run_at_once(waiting[start : start + width])
        return list(zip(calls, results, strict=True))

    async def _run_at_once(self, calls: list[ToolCall]) -> list[ToolResult]:
        """Results enter the log in the order of the calls, so that the same work gives the same request."""
        others = [asyncio.create_task(self._run_call(call)) for call in calls[1:]]
        results = []
        try:
            for call, running in zip(calls, (self._run_call(calls[0]), *others), strict=True):
                results.append(self._coach.shortened(await running) if self._coach else await running)
                await self._folding.admit(call, await self._callbacks.before_logging(results[-1]))
        finally:
            for task in others:
                task.cancel()
        return results

    async def _run_call(self, call: ToolCall) -> ToolResult:
        self._journal.emit(ToolStarted(call))
        if self._toolbox is None or self._checkpoints is None:
            return ToolResult(
                text="No folder is open, so there are no tools.", call=call.id, name=call.name, status="error"
            )
        if isinstance(screened := await self._callbacks.before_call(call), ToolResult):
            return await self._callbacks.after_tool(call, screened)
        if self._toolbox.concurrent(screened):  # it changes nothing itself; a sub-agent's own calls come by here too
            return await self._callbacks.after_tool(screened, await self._toolbox.run(screened))
        async with self._checkpoints.around():
            result = await self._toolbox.run(screened)
        result = await self._checkpoints.with_changes(result, self._journal.session)
        return await self._callbacks.after_tool(screened, result)


def _distinct(calls: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
    """Results, live output and approvals find their call by its id, and some servers give every call the same one."""
    if len({call.id for call in calls}) == len(calls):
        return calls
    return tuple(msgspec.structs.replace(call, id=f"{call.id}_{place}") for place, call in enumerate(calls))
