"""Starts, stops and ends a session's turns, one after another, for as long as its inbox has a message."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial

from rolltop.agent.checks.attempts import Attempts
from rolltop.agent.checks.goal import CannotCheckError
from rolltop.agent.session_parts import SessionParts
from rolltop.core.commands import FindBreak, RunTests
from rolltop.core.egress import sending_for
from rolltop.core.entries import Notice, Outcome, ToolResult, TurnEnd
from rolltop.core.errors import HookStopError, RolltopError
from rolltop.core.events import Idle, Pending, Trouble, TurnStarted
from rolltop.core.models import ModelChoice
from rolltop.core.tasks import uninterruptible
from rolltop.store.database import StoreError
from rolltop.store.store import Store

GO_ON = Notice(text="[The turn was interrupted. Go on from where it stopped.]", topic="continue", title="Continued")


class TurnRunner:
    def __init__(self, parts: SessionParts, store: Store, choice: Callable[[], ModelChoice]) -> None:
        self._parts, self._store, self._choice = parts, store, choice
        self._journal, self._inbox, self._checks = parts.journal, parts.inbox, parts.checks
        self._callbacks, self._user_shell = parts.callbacks, parts.user_shell
        self.task: asyncio.Task[None] | None = None
        self._turn: asyncio.Task[None] | None = None
        self.turn_lock = asyncio.Lock()  # whoever holds it keeps turns from starting
        self._stopping = self._closed = False
        self._asked_again = False  # a prompt came while the last turn was winding down

    def start(self, resume: bool = False) -> asyncio.Task[None]:
        if self.task is None:
            self._stopping, self._asked_again = self._closed, False
            self.task = asyncio.create_task(self._run(resume))
        elif self._stopping:
            self._asked_again = not self._closed
        return self.task

    def stop(self) -> None:
        self._stopping, self._asked_again = True, False
        self._user_shell.stop()
        if self._turn:
            self._turn.cancel()

    def close(self) -> None:
        """Stops for good. A prompt that arrives later, as a retry's may, is kept but not answered."""
        self._closed = True
        self.stop()

    def check(self, command: RunTests | FindBreak) -> None:
        """Runs a check in the place of a turn: Stop ends it, and a prompt that comes meanwhile waits for it."""
        if not self._checks:
            raise RolltopError("There is nothing to check without a folder. Open one first.")
        self._start_check(partial(self._checks.carry_out, command))

    def run_shell(self, command: str) -> None:
        """Starts the user's command at once. It holds up the next turn, like a check, but not one that is running."""
        if not self._closed:
            self._user_shell.start(command)
            if self.task is None:
                self._start_check(self._user_shell.finish)

    def _start_check(self, check: Callable[[], Coroutine[None, None, None]]) -> None:
        self._stopping, self._asked_again = self._closed, False
        self.task = asyncio.create_task(self._run(False, partial(self._run_check, check, self._inbox.messages)))

    async def _run(self, resume: bool, check: Callable[[], Awaitable[bool]] | None = None) -> None:
        try:
            async with self.turn_lock, self._journal.locked():
                if check and not await check():
                    return
                while resume or self._inbox.messages:
                    finished = await self._run_turn(resume) == "finished"
                    await self._user_shell.finish()
                    if not ((finished and not self._stopping) or self._asked_again):
                        break
                    resume = self._stopping = self._asked_again = False
                await self._user_shell.finish()
        except RolltopError as error:
            self._user_shell.stop()
            self._journal.emit(Trouble(str(error)))
            self._inbox.announce()
            with suppress(StoreError):
                await self._inbox.save()
        finally:
            self.task = None
            self._journal.emit(Idle())

    async def _run_check(self, check: Callable[[], Coroutine[None, None, None]], waiting: tuple[Pending, ...]) -> bool:
        """Returns whether a prompt has joined those `waiting`, and is to be answered now."""
        self._journal.emit(TurnStarted())
        outcome, error = await self._outcome_of(check())
        if outcome == "failed":
            self._journal.emit(Trouble(str(error)))
        await self._user_shell.finish()
        goes_on = self._asked_again or (not self._stopping and self._inbox.messages != waiting)
        self._stopping = self._asked_again = False
        return goes_on

    async def _run_turn(self, resume: bool) -> Outcome:
        """Runs one prompt, in as many attempts as its goal allows."""
        attempts = Attempts(self._checks, self._inbox) if self._checks else None
        opening: Callable[[], Awaitable[str | None]] = partial(self._open_turn, resume)
        while True:
            started = time.monotonic()
            self._journal.emit(TurnStarted())
            prompt = await opening()
            outcome, error = await self._outcome_of(self._work(prompt, attempts.choice if attempts else None))
            retries = (
                outcome == "failed" and not self._stopping and not isinstance(error, CannotCheckError | HookStopError)
            )
            retries &= bool(self._checks and self._checks.goal.attempts)
            self._stopping |= outcome != "finished" and not retries
            await uninterruptible(self._end_turn(outcome, str(error or ""), round(time.monotonic() - started, 3)))
            if not (retries and attempts and not self._stopping and await attempts.rewind()):
                return outcome
            opening = attempts.resend

    async def _end_turn(self, outcome: Outcome, text: str, seconds: float) -> None:
        if outcome != "finished":
            for body in await self._journal.unfinished(outcome):
                logged = await self._callbacks.before_logging(body) if isinstance(body, ToolResult) else body
                await self._journal.append(logged)
        verdict = await self._checks.verdict(hurried=outcome == "stopped") if self._checks else None
        await self._journal.append(TurnEnd(text=text, outcome=outcome, seconds=seconds, verdict=verdict))

    async def _open_turn(self, resume: bool) -> str | None:
        if resume:
            await self._journal.in_order(lambda: self._store.sessions.update(self._journal.session, outcome="running"))
            return None
        message = (self._inbox.steering or self._inbox.messages)[0]
        await self._inbox.deliver(message, steering=False)
        return message.text

    async def _work(self, prompt: str | None, choice: ModelChoice | None) -> None:
        await self._journal.load()
        messages = self._journal.projection.messages
        if not messages:
            raise RolltopError("There is nothing to continue. Send a prompt first.")
        if prompt is None and self._checks:
            await self._checks.resume()
        if prompt is None and messages[-1].role == "assistant":
            await self._journal.append(GO_ON)
        turn = self._parts.new_turn(choice or self._choice())
        if self._checks and self._checks.review is not None and self._parts.subagents:
            from rolltop.agent.checks.reviewer import ask_reviewer

            await self._parts.request_setup.begin_turn(None)
            findings = await ask_reviewer(self._checks.review, self._checks.commands, self._parts.subagents)
            await self._journal.append(findings)
        else:
            await turn.run(prompt)

    async def _outcome_of(self, work: Coroutine[None, None, None]) -> tuple[Outcome, RolltopError | None]:
        """Runs the work as the task that Stop cancels."""
        with sending_for(self._journal.sender):
            self._turn = asyncio.create_task(work)
        if self._stopping:
            self._turn.cancel()
        try:
            await self._turn
        except asyncio.CancelledError:
            return "stopped", None
        except RolltopError as error:
            return "failed", error
        except Exception as error:
            logging.getLogger(__name__).exception("A turn failed")
            fault = f"Rolltop met a fault of its own ({type(error).__name__}: {error}). Nothing is lost."
            return "failed", RolltopError(fault)
        finally:
            self._turn = None
        return "finished", None
