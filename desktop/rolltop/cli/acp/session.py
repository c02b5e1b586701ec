"""Connects one session to an ACP editor: sends its updates in order, and its approvals as permission requests."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from acp import Client, RequestError, schema

from rolltop.agent.extensions.skills import Skill
from rolltop.agent.session import Session
from rolltop.cli.acp import questions, tool_calls
from rolltop.cli.acp.prompts import message_of
from rolltop.cli.acp.updates import UpdateConverter
from rolltop.core.approvals import Approval, Decision
from rolltop.core.commands import Answer, EditPending, Send, Stop
from rolltop.core.entries import TurnEnd, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, ApprovalAsked, ApprovalSettled, Event, ToolOutput, Trouble

DECISIONS = {"once": Decision("once"), "always": Decision("always"), "everywhere": Decision("everywhere")}
LIVE_OUTPUT = 8000  # characters from the end; each update replaces the one before
REPLAY_PAGE = 64


class AcpSession:
    def __init__(self, session: Session, client: Client, forms: schema.ElicitationCapabilities | None) -> None:
        self.session, self._client, self._forms = session, client, forms
        self._updates = UpdateConverter(session)
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._printed: dict[str, str] = {}
        self._prompt_lock = asyncio.Lock()
        self._cancels = 0
        self._prompts_known = 0  # those that the editor has just sent, and shows already
        self._end: TurnEnd | None = None
        self._error = ""
        session.subscribe(self._events.put_nowait)
        self._relay = asyncio.create_task(self._relay_events())

    async def prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        cancels = self._cancels
        async with self._prompt_lock:
            send = await message_of(blocks, self.session.blobs, self.session.supervisor)
            if cancels == self._cancels:
                await self._run(send)
            if cancels != self._cancels:
                return schema.PromptResponse(stop_reason="cancelled")
            if self._end is None or self._end.outcome == "failed":
                raise RolltopError(self._end.text if self._end else self._error)
            await self._send_usage()
            return schema.PromptResponse(stop_reason="end_turn" if self._end.outcome == "finished" else "cancelled")

    async def steer(self, blocks: Sequence[object]) -> bool:
        send = await message_of(blocks, self.session.blobs, self.session.supervisor)
        if not self.session.running:
            return False
        self.session.tell(send)
        return True

    def cancel(self) -> None:
        self._cancels += 1
        self.session.tell(Stop())

    async def replay(self) -> None:
        branch, updates = self.session.branch(), UpdateConverter(self.session)

        def page(start: int) -> list[Any]:
            return [update for entry in branch.read(start, start + REPLAY_PAGE) for update in updates.of_entry(entry)]

        for start in range(0, len(branch), REPLAY_PAGE):
            await self._send(*await asyncio.to_thread(page, start))

    async def send_commands(self) -> None:
        """Sends the commands that are known, and all of them again once new MCP servers have listed their prompts."""
        if extensions := self.session.extensions:
            await self._send_skills(known := await extensions.skills())
            if await extensions.servers.list_offers() and (skills := await extensions.skills()) != known:
                await self._send_skills(skills)

    async def _send_skills(self, skills: list[Skill]) -> None:
        listed = [
            {"name": one.name, "description": one.description, "input": {"hint": one.hint} if one.hint else None}
            for one in skills
            if one.usable
        ]
        if listed:
            update = {"sessionUpdate": "available_commands_update", "availableCommands": listed}
            await self._send(schema.AvailableCommandsUpdate.model_validate(update))

    async def aclose(self) -> None:
        """Sends the remaining updates and stops. Call it after the session has closed."""
        await self._events.join()
        for task in (self._relay, *self._questions.values()):
            task.cancel()

    async def _run(self, send: Send) -> None:
        waiting = {message.id for message in self.session.pending}
        self._end, self._error, self._prompts_known = None, "", int(not waiting)
        self.session.tell(send)
        try:
            await self.session.settled()
        except asyncio.CancelledError:
            self.cancel()
            raise
        finally:
            # An editor does not show what waits, so it would come as a surprise with the next prompt.
            for message in self.session.pending:
                if message.id not in waiting:
                    self.session.tell(EditPending(message.id, None))
        await self._events.join()

    async def _relay_events(self) -> None:
        while True:
            event = await self._events.get()
            try:
                await self._on_event(event)
            except Exception as error:  # one update that cannot be made must not silence the rest
                asyncio.get_running_loop().call_exception_handler({"message": "An update failed", "exception": error})
            finally:
                self._events.task_done()

    async def _on_event(self, event: Event) -> None:
        match event:
            case Trouble(text):
                self._error = text
            case ApprovalAsked(approval):
                await self._send(*self._updates.of_question(approval))
                self._questions[approval.call] = asyncio.create_task(self._ask(approval))
            case ApprovalSettled(call):
                self._questions.pop(call).cancel()
                await self._send(*self._updates.of_answer(call))
            case ToolOutput(call, text):
                printed = self._printed[call] = (self._printed.get(call, "") + text)[-LIVE_OUTPUT:]
                await self._send(tool_calls.running(self._updates.tool_call_id(call), printed))
            case Appended(entry) if isinstance(entry.body, TurnEnd):
                self._end = entry.body
                await self._send(*self._updates.of_entry(entry))
            case Appended(entry) if isinstance(entry.body, User) and self._prompts_known:
                self._prompts_known = 0
            case Appended(entry):
                self._printed.clear()
                await self._send(*self._updates.of_entry(entry))
            case _:
                await self._send(*self._updates.of_event(event))

    async def _ask(self, approval: Approval) -> None:
        """Asks the editor. Anything but one of the offered answers counts as a refusal."""
        decision = questions.NO_FORMS if approval.form else Decision("refuse")
        card = self._updates.question_id(approval.call)
        try:
            with suppress(RequestError, ConnectionError, ValueError):
                if questions.has_form_for(approval, self._forms):
                    decision = await questions.ask_in_form(self._client, self.session.id, card, approval)
                else:
                    decision = await self._ask_permission(card, approval)
        finally:
            if approval in self.session.approvals:
                self.session.tell(Answer(approval.call, decision))

    async def _ask_permission(self, card: str, approval: Approval) -> Decision:
        answers = {str(number): one for number, (_, one) in enumerate(questions.answers_by_option(approval), 1)}
        if approval.form and not answers:
            return questions.NO_FORMS
        options = tool_calls.permission_options(approval)
        request = tool_calls.permission_request(card, approval, self._updates.workspace)
        reply = await self._client.request_permission(self.session.id, tool_call=request, options=options)
        choice = reply.outcome.option_id if isinstance(reply.outcome, schema.AllowedOutcome) else ""
        is_offered = any(option.option_id == choice for option in options)
        return (answers or DECISIONS).get(choice if is_offered else "", Decision("refuse"))

    async def _send_usage(self) -> None:
        meter = await self.session.context.meter()
        if meter.window:
            cost = None if meter.cost is None else schema.Cost(amount=meter.cost, currency="USD")
            await self._send(
                schema.UsageUpdate(session_update="usage_update", used=meter.used, size=meter.window, cost=cost)
            )

    async def _send(self, *updates: Any) -> None:
        with suppress(ConnectionError):
            for update in updates:
                await self._client.session_update(session_id=self.session.id, update=update)
