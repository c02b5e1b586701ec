"""Takes a small model through a turn: sorts the request, vets each call, checks the work, and reports from the diff."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec.structs import replace

from rolltop.agent.journal import Journal
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.small import outcome
from rolltop.agent.small.assignment import Assignment
from rolltop.agent.small.briefing import FILE_LIST, question_briefing
from rolltop.agent.small.sorting import FAULTS, SortedRequest, sort_request
from rolltop.agent.small.vetting import UnsoundEditError
from rolltop.context.calls import arguments_of
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Notice, ToolCall, ToolResult
from rolltop.core.events import TextDelta
from rolltop.core.models import Model
from rolltop.core.nudges import Expected, nudge_text
from rolltop.core.requests import Provider, Request
from rolltop.core.text import first_few
from rolltop.providers.wires.reply import new_call_id
from rolltop.workspace.relevance.suites import suite_commands
from rolltop.workspace.workspace import Workspace

Ask = Callable[[Request | None, bool], Awaitable[Assistant | None]]
Perform = Callable[[Assistant], Awaitable[list[ToolResult]]]
STEPS, TEST_SECONDS = 5, 60
UNCHANGED = "(Taken as a question: no file was changed.)"
NO_CHANGE = outcome.changes_report([])
_ANSWER = (
    "Answer each part of the question in a few sentences, with the values in the code. Name the function and its file."
)
# Asked for a function it would invent one, and told of recall it would use that for anything.
_NO_CODE = "Do not guess."
_READING, _WRITING = ("search", "read", "recall", "lookup", "fetch", "plan", "task"), ("edit", "write")
_SETTLED: dict[str, dict[str, Any]] = {
    "read": {"limit": 60},
    "task": {"read_only": True},
    "shell": {"background": False},
}
_NO_RUNNER = re.compile(
    r"No module named '?pytest|: not found|command not found|no tests ran|Ran 0 tests|offline mode|find module '\w"
)


class SteeredError(Exception):
    """The user has added to the request, so it has to be sorted again."""


def _stuck(paths: Sequence[str]) -> str:
    return f"These could not be put back: {first_few(paths)}."


class Coach:
    """Lasts for one request. `ask` gets the model's reply to the log, or to a request of its own.

    `perform` puts a reply in the log and runs its calls, through the gate like any other.
    """

    def __init__(
        self, journal: Journal, workspace: Workspace, checkpoints: CallCheckpoints, ask: Ask, perform: Perform
    ) -> None:
        self._journal, self._workspace, self._checkpoints = journal, workspace, checkpoints
        self._next_reply, self._perform = ask, perform
        self._last = Assistant()  # the model's closing reply, whose words are not taken for a report
        self._diffs: list[FileDiff] = []
        self._edits: list[ToolCall] = []  # that made those
        self._by_products: list[str] = []  # of running the tests
        self._stuck: set[str] = set()  # files that could not be put back
        self._commands: list[str] | None = None
        self._before: ToolResult | None = None  # of the tests without a change

    @staticmethod
    def shortened(result: ToolResult) -> ToolResult:
        """A slow model would take minutes over a test suite's whole output."""
        short = outcome.failure_in(result.disclosed) if result.name == "shell" else result.disclosed
        return result if short == result.disclosed else replace(result, sent=short)

    async def run(self, model: Model, provider: Provider) -> None:
        """Ends with the report in the log, or with nothing changed if the user steers."""
        journal, state = self._journal, self._journal.projection
        since = journal.head
        said = (
            one
            for one in state.messages
            if one.role == "user" or (one.role == "notice" and one.entry in state.user_words)
        )
        prompt = "\n".join(one.text for one in said if one.entry >= state.prompt)
        earlier = "".join([one.text for one in state.messages if one.role == "user" and one.entry < state.prompt][-1:])
        last_said = max((one.entry for one in state.messages if one.role == "user"), default=0)
        is_later_round = any(one.role == "tool" and one.entry > last_said for one in state.messages)
        is_subagent = journal.sender.session != journal.session  # It has no checkpoints of its own to go back to.
        request = SortedRequest() if is_subagent else await sort_request(prompt, model, provider, journal)
        assignment = await asyncio.to_thread(Assignment, self._workspace, prompt, request, earlier)
        work = {"question": self._answer, "command": self._run_command}.get(request.kind, self._change)
        try:
            report = await work(assignment, model)
        except SteeredError:
            await self._take_back(since)
            return
        if left := [path for path in dict.fromkeys(self._by_products) if (self._workspace.root / path).exists()]:
            report += f" Running the tests wrote {first_few(left)}."
        if request.kind != "question":
            report += " That is of this round alone: whatever an earlier one changed is still there." * is_later_round
            self._journal.emit(TextDelta(report))
            self._last = replace(self._last, reasoning=self._last.text, cut=False)
        await self._perform(replace(self._last, text=report, calls=()))

    async def _ask(self, aside: Request | None = None, shows_text: bool = False) -> Assistant:
        if (reply := await self._next_reply(aside, shows_text)) is None:
            raise SteeredError
        return reply

    async def _answer(self, assignment: Assignment, model: Model) -> str:
        shown = await asyncio.to_thread(question_briefing, self._workspace, assignment.about, model)
        await self._journal.append(shown)
        instruction = _NO_CODE if shown.text.startswith(FILE_LIST) else _ANSWER
        await self._tell("Took it as a question: no file can change", instruction, self._offered(looking=True))
        for step in range(STEPS):
            if step == STEPS - 1:
                await self._tell("Asked the model for its answer", "Answer now.", [Expected("answer")])
            if not (reply := await self._ask(shows_text=True)).calls:
                self._last = reply
                break
            await self._carry_out(reply, may_act=False)
        answer = self._last.text.replace(UNCHANGED, "").strip() or "The model found no answer."
        self._journal.emit(TextDelta(f"\n\n{UNCHANGED}"))
        return f"{answer}\n\n{UNCHANGED}"

    async def _run_command(self, assignment: Assignment, model: Model) -> str:
        since, reports, fault = self._journal.head, [], ""
        commands = await asyncio.to_thread(suite_commands, assignment.project, ())
        instruction = "Run the command." + "".join(f" The tests run with: {one}" for one in commands[:1])
        await self._tell("Took it as a command to run", instruction, self._offered(looking=False))
        for _ in range(STEPS):
            if not (reply := await self._ask()).calls:
                self._last = reply
                break
            for result in await self._carry_out(reply, may_act=True):
                command = arguments_of(reply.calls[0]).get("command", result.name)
                reports.append(outcome.command_report(str(command), result))
                if result.status == "error" and "outside=" in result.disclosed:  # Sooner, it would ask for no reason.
                    await self._tell("Let the model ask to leave the sandbox", "Go on.", [Expected("shell")])
        if self._diffs:
            fault = await asyncio.to_thread(outcome.broken_file, await self._checkpoints.checkpointer(), since)
        if kept := [diff.path for diff in self._diffs if assignment.request.forbids(diff.path)]:
            fault = f"The command changed {kept[0]}, which was to stay as it is."
        ending = await self._give_up(since, fault) if fault else outcome.changes_report(self._diffs)
        return "\n\n".join([*(reports or ["No command was run."]), ending])

    def _offered(self, looking: bool) -> list[Expected]:
        setup = self._journal.projection.setup
        names = [tool.name for tool in setup.tools if tool.name not in _WRITING] if setup else []
        return [Expected(name, _SETTLED.get(name, {})) for name in names if (name in _READING) == looking]

    async def _carry_out(self, reply: Assistant, may_act: bool) -> list[ToolResult]:
        """Runs the reply's first call if it is of a kind that was offered, since a server may ignore the schema."""
        call = reply.calls[0]
        only_reads = call.name in _READING and (call.name != "task" or arguments_of(call).get("read_only") is True)
        if only_reads or (may_act and call.name not in (*_READING, *_WRITING)):
            return await self._run_calls(reply, [call])
        await self._tell(f"Turned down the model's {call.name[:40]}", f"This request is not one for {call.name[:40]}.")
        return []

    async def _change(self, assignment: Assignment, model: Model) -> str:
        request, faults, since = assignment.request, [], self._journal.head
        kept = f", which leaves {', '.join(request.forbidden)} alone" if request.forbidden else ""
        await self._note(f"Took it as a request of the kind: {request.kind}{kept}")
        if request.kind in FAULTS:
            tests = self._before = await self._run_tests(assignment, assignment.said.files)
            if tests and tests.status == "ok" and request.kind != "bug" and not assignment.frames:
                return f"The tests pass as they are. {NO_CHANGE}"
            assignment.failure = tests.disclosed if tests and tests.status == "error" else ""
        while attempt := await asyncio.to_thread(assignment.next_attempt, model):
            await self._journal.append(attempt.notice)
            since, reply = self._journal.head, await self._ask(attempt.request)
            try:
                calls = await asyncio.to_thread(assignment.calls_for, reply)
            except UnsoundEditError as error:
                await self._note(f"Turned down the model's change: {error}")
                faults.append(str(error))
                continue
            if not calls:
                continue
            results = await self._run_calls(replace(reply, reasoning=reply.text, cut=False), calls)
            if any(result.status == "refused" for result in results):
                left = await self._take_back(since)  # Half of a change is worse than none.
                return f"A change was refused, so the work stopped there. {_stuck(left) if left else NO_CHANGE}"
            fault = "".join([one.disclosed.partition("\n")[0] for one in results if one.status != "ok"][:1])
            if self._diffs and not fault:
                fault, checked = await self._check(assignment, since)
                if not fault:
                    return await self._finish(assignment, model, f"{outcome.changes_report(self._diffs)}\n\n{checked}")
            faults.insert(0, fault)  # A change that was made says more than one that was turned down.
            if await self._take_back(since):
                break
        return await self._give_up(since, next(filter(None, faults), "It found no place for the change."))

    async def _finish(self, assignment: Assignment, model: Model, report: str) -> str:
        if not (rest := await asyncio.to_thread(assignment.rest, [diff.path for diff in self._diffs])):
            return report
        self._diffs, self._edits, self._before = [], [], None
        return f"{report}\n\nThat stays. As for the rest of the request: {await self._change(rest, model)}"

    async def _run_calls(self, reply: Assistant, calls: Sequence[ToolCall]) -> list[ToolResult]:
        results = await self._perform(replace(reply, text="", calls=tuple(calls)))
        self._diffs += [diff for result in results for diff in result.diffs if diff.change != "unchanged"]
        self._edits += [call for call, result in zip(calls, results, strict=True) if result.diffs]
        return results

    async def _check(self, assignment: Assignment, since: int) -> tuple[str, str]:
        """Returns a fault for which to take the change back, or else what to say of its checks."""
        paths, must_pass = [diff.path for diff in self._diffs], bool(assignment.failure)
        is_code = any(path.endswith((".py", "js", ".ts", ".go", ".rs")) for path in paths)
        tests = await self._run_tests(assignment, [*assignment.said.files, *paths]) if is_code or must_pass else None
        unproven = "Read the diff: nothing has shown that it does what you asked."
        if tests and tests.status == "ok":
            return "", "The tests failed before, and pass now." if must_pass else f"The tests pass. {unproven}"
        if must_pass:
            return "The tests still failed.", ""
        if tests is None or tests.status != "error":
            return "", f"No tests were run. {unproven}"
        if assignment.request.kind == "change" and outcome.changes_only_values(self._diffs):
            return "", f"The tests fail: they may expect the old value. {unproven}"
        edits, tried = list(self._edits), outcome.patch_of(self._diffs)
        if await self._take_back(since):
            return "The tests fail with its change.", ""
        self._before = self._before or await self._run_tests(assignment, paths)
        if self._before is None or self._before.status != "error":
            return f"The tests pass without its change, and fail with it:\n\n{tried}\n\n", ""
        await self._run_calls(Assistant(), [replace(call, id=new_call_id()) for call in edits])
        return "", f"The tests fail both with the change and without it. {unproven}"

    async def _run_tests(self, assignment: Assignment, near: Sequence[str]) -> ToolResult | None:
        if self._commands is None:
            self._commands = await asyncio.to_thread(suite_commands, assignment.project, near)
        while self._commands:
            call = ToolCall(new_call_id(), "shell", json.dumps({"command": self._commands[0], "timeout": TEST_SECONDS}))
            [result] = await self._perform(replace(self._last, text="", calls=(call,), cut=False))
            self._last = Assistant()
            self._by_products += [diff.path for diff in result.diffs]
            if result.status == "refused":
                self._commands.clear()
            elif result.status == "ok" or not _NO_RUNNER.search(result.text):
                return result
            del self._commands[:1]
        return None

    async def _take_back(self, since: int) -> list[str]:
        """Returns the files that stay changed, apart from what running the tests wrote."""
        edited, self._diffs, self._edits = {diff.path for diff in self._diffs}, [], []
        if not edited:
            return sorted(self._stuck)
        self._stuck |= edited.intersection(await outcome.take_back(self._journal, self._checkpoints, since))
        return sorted(self._stuck)

    async def _give_up(self, since: int, fault: str) -> str:
        left = await self._take_back(since)
        state = _stuck(left) if left else "None of its changes is left."
        cause = fault if fault.endswith("\n") else f"{fault} "
        return f"The model could not do this. {cause}{state} Name the file and the change, or try a larger model."

    async def _tell(self, title: str, text: str, expected: Sequence[Expected] = ()) -> None:
        await self._journal.append(Notice(text=nudge_text(text, expected), topic="nudge", title=title))

    async def _note(self, title: str) -> None:
        await self._journal.append(Notice(topic="nudge", title=title))
