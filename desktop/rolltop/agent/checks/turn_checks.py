"""Checks a session's turns: sends the model back to a broken file or a failing goal, and gives each turn's verdict."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rolltop.agent.checks.checker_watch import CheckerWatch
from rolltop.agent.checks.goal import CannotCheckError, Goal, GoalMissedError, RoundCounter, typed_goal, typed_review
from rolltop.agent.checks.own_commands import OwnCommands
from rolltop.core.commands import FindBreak, Rewind, RunTests
from rolltop.core.entries import Entry, Notice, ToolResult, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity, Appended, Event
from rolltop.core.text import counted, fenced, on_screen, one_line
from rolltop.core.verdicts import Verdict
from rolltop.tools.check import CheckTool
from rolltop.workspace.project_setup import find_test_commands

if TYPE_CHECKING:
    from rolltop.agent.checks.runs import Execution
    from rolltop.agent.checks.turn_files import TurnFile

_STOP_SECONDS = 0.5  # Stop waits no longer for a verdict
_FAILURE_CHARACTERS = 12_000


class TurnChecks:
    """A turn that has changed nothing costs nothing here. `goal` is the running turn's, and `standing` a script's."""

    def __init__(self, commands: OwnCommands, check: CheckTool) -> None:
        self.commands, self._check = commands, check
        self._journal, self._workspace = commands.journal, commands.workspace
        self.goal = self.standing = Goal()
        self.prompt = 0
        self.review: str | None = None  # what follows `/review`, if that is the turn's prompt
        self._watch = CheckerWatch(commands, check, self.files)
        self._own_runs: list[Execution] = []
        self._rounds = RoundCounter()
        self._changed: set[str] = set()  # as far as results have shown
        self._in_doubt = self._sent_back = False
        self._journal.listeners.append(self._on_event)

    async def resume(self) -> None:
        """Takes up the last turn of the branch, which may have begun in another process."""
        prompt = await asyncio.to_thread(lambda: next(self._journal.log.branch().prompts(), None))
        if prompt and prompt.id != self.prompt:
            self._on_event(Appended(prompt))
        self._in_doubt, self._rounds = True, RoundCounter()

    async def before_request(self, after_prompt: bool) -> None:
        command = self.goal.command
        if after_prompt and command:
            text = f"[When you stop, Rolltop runs this, and the work is done only when it passes: {command}]"
            await self._tell(text, f"Going on until {one_line(command, 80)} passes", ahead=True)
        if notice := self._watch.news():
            await self._journal.append(notice)

    async def after_answer(self) -> bool:
        """Checks the work once the model has stopped. Returns whether the model was told to go on."""
        if self._may_have_changed() and not self._sent_back and await self._send_back():
            self._sent_back = True
            return True
        return bool(self.goal.command) and not await self._goal_is_met()

    async def carry_out(self, command: RunTests | FindBreak) -> None:
        """Runs a check between turns, and appends its result for the user and the model."""
        from rolltop.agent.checks.bisect import find_breaking_step

        await self._journal.load()
        work = self._run_tests if isinstance(command, RunTests) else partial(find_breaking_step, self.commands)
        await self._journal.append(await work(command.command))

    async def _run_tests(self, command: str) -> Notice:
        found = [command] if command.strip() else await asyncio.to_thread(find_test_commands, self._workspace.root)
        if not found:
            raise RolltopError("Rolltop knows no test command for this project. Name one, as in: /test make check")
        await self.resume()
        failures = []
        for one in found:
            execution = await self._execute(one, until=False, chose=True)
            failures += [self._failure(execution)] * (execution.code != 0)
        verdict = await self._computed()
        text = "\n".join([f"[The user ran the tests. {verdict.line}]", *failures])
        return Notice(text=text, topic="verdict", title=verdict.line, verdict=verdict)

    async def verdict(self, hurried: bool = False) -> Verdict | None:
        """Computes the verdict of the turn so far. There is none if it changed no file and had no goal."""
        if not (self._may_have_changed() or self._own_runs):
            return None
        try:
            async with asyncio.timeout(_STOP_SECONDS if hurried else None):
                verdict = await self._computed()
        except Exception as error:  # the turn must end all the same
            if not isinstance(error, TimeoutError | RolltopError):
                logging.getLogger(__name__).exception("A verdict failed")
            verdict = Verdict("unchecked", len(self._changed))
        return verdict if verdict.files or self._own_runs else None

    async def files(self) -> "list[TurnFile]":
        """Lists the files that the turn has changed so far."""
        from rolltop.agent.checks.turn_files import own_changes, turn_files

        checkpointer, log = await self.commands.checkpoints.up_to_date(), self._journal.log
        return await asyncio.to_thread(
            lambda: turn_files(checkpointer, own_changes(checkpointer, log.branch(), self.prompt))
        )

    async def take_back(self, conversation: bool = False) -> None:
        """Stops the turn's jobs and puts back its files. With `conversation`, the turn is left as a branch."""
        from rolltop.agent.rewind.rewinder import Rewinder

        jobs, prompt = self._workspace.jobs, await asyncio.to_thread(self._journal.log.entry, self.prompt)
        await asyncio.gather(*(jobs.stop(job.id) for job in jobs if prompt and job.started >= prompt.ts))
        rewinder = Rewinder(self._journal, self.commands.checkpoints, self.commands.settings)
        await rewinder.rewind(Rewind(self.prompt, conversation=conversation))

    async def aclose(self) -> None:
        await self._watch.aclose()

    def _may_have_changed(self) -> bool:
        return bool(self._changed) or self._in_doubt

    def _on_event(self, event: Event) -> None:
        match event:
            case Appended(Entry(id=id, body=User(text=text, steering=steering, expansion=expansion))):
                if not steering:
                    self.prompt, self.goal, self._own_runs, self._changed = id, self.standing, [], set()
                    self._in_doubt = self._sent_back = False
                    self._rounds = RoundCounter()
                    self.review = None if expansion else typed_review(text)
                    self._watch.begin_turn()
                if (typed := typed_goal(text)) and typed[1] == expansion:  # a skill of that name comes first
                    self.goal = typed[0]
            case Appended(Entry(body=ToolResult() as result)):
                paths = {diff.path for diff in result.diffs if diff.change != "unchanged"}
                self._changed |= paths
                self._in_doubt |= (
                    bool(result.session) or result.status == "stopped" or result.summary.startswith("job ")
                )
                self._watch.changed(paths)

    async def _send_back(self) -> bool:
        from rolltop.agent.checks.turn_files import broken_files

        try:
            own = [file for file in await self.files() if not (file.is_built or file.may_be_the_users)]
            broken = await asyncio.to_thread(broken_files, own)
        except RolltopError:  # the checkpoints have reported their failure
            return False
        if broken:
            listed = self._workspace.masks.apply("\n".join(map(str, broken[:10])))
            text = f"[You stopped with a syntax error left behind. Fix it, or say why it has to stay.]\n{listed}"
            await self._tell(text, f"Sent the model back to a syntax error in {broken[0].path}")
            return True
        model = self._journal.projection.model  # A guided one cannot act on a finding: it would redo the request.
        if not self.goal.command and (notice := await self._watch.last_news()) and not (model and model.traits.guided):
            await self._journal.append(replace(notice, topic="sent back"))
            return True
        return False

    async def _goal_is_met(self) -> bool:
        from rolltop.agent.checks.runner_output import tally_of
        from rolltop.agent.checks.runs import judge

        command = self.goal.command
        chose = self.commands.services.attended or self.goal is self.standing
        execution = await self._execute(command, until=True, chose=chose)
        judged = await asyncio.to_thread(judge, execution, self._workspace.root)
        if judged and judged.run.outcome != "failed":  # `pytest | tail` exits with 0 whatever the tests do
            return True
        tally, name = await asyncio.to_thread(tally_of, execution.output), one_line(command, 80)
        if self._rounds.gives_up(execution.output, tally.failed if tally else None):
            raise GoalMissedError(f"Gave up after {counted(self._rounds.rounds, 'round')}: {name} still fails.")
        ask = "[The work is not done. Fix the cause of this failure. Do not weaken or skip tests to get a pass.]"
        how = str(tally) if tally and tally.failed else execution.ending
        await self._tell(f"{ask}\n{self._failure(execution)}", f"Sent the model back: {name} failed ({how})")
        return False

    async def _execute(self, command: str, until: bool, chose: bool) -> "Execution":
        from rolltop.agent.checks.runs import execution_of

        self._journal.emit(Activity(f"Running {one_line(command, 80)}"))
        moment, result = self._journal.head, await self.commands.run(command, chose)
        if result.status == "refused" or result.summary == "failed":
            raise CannotCheckError(
                f"Could not run {one_line(command, 80)}. {result.text.partition(' Go on without')[0]}"
            )
        self._own_runs.append(execution := replace(execution_of(command, result, moment), until=until))
        return execution

    def _failure(self, execution: "Execution") -> str:
        """Quotes a failure for the model. Runners sum up at the end, so most of what is kept comes from there."""
        model, output = self._journal.projection.model, on_screen(execution.output).strip()
        room = min(_FAILURE_CHARACTERS, model.window // 3) if model else _FAILURE_CHARACTERS
        if len(output) > room:
            gap = f"\n[{len(output) - room:,} characters are left out. Run the command to see them.]\n"
            output = output[: room // 4] + gap + output[-room * 3 // 4 :]
        return fenced(f"$ {execution.command}\n{output}")

    def _tell(self, text: str, title: str, ahead: bool = False) -> Awaitable[Entry]:
        topic = "until" if ahead else "sent back"
        return self._journal.append(Notice(text=text, topic=topic, title=title, ahead=ahead))

    async def _computed(self) -> Verdict:
        checkpointer, findings = await self.commands.checkpoints.up_to_date(), self._watch.findings
        mask: Callable[[str], str] = self._workspace.masks.apply

        def compute() -> Verdict:
            from rolltop.agent.checks.runs import delegated_executions, executions_in, judge
            from rolltop.agent.checks.turn_files import own_changes, turn_files
            from rolltop.agent.checks.verdict import verdict_of

            branch, checker = self._journal.log.branch(), self._check.command()
            changes = own_changes(checkpointer, branch, self.prompt)
            entries, log_of = list(branch.since(branch.index(self.prompt) or 0)), self.commands.services.store.log
            delegated = delegated_executions(entries, log_of, changes, checker)
            executions = [*executions_in(entries, checker), *delegated, *self._own_runs]
            known = [checker, *(one.command.strip() for one in self._own_runs)]
            judged = [run for one in executions if (run := judge(one, self._workspace.root, known))]
            verdict = verdict_of(turn_files(checkpointer, changes), changes, judged, findings)
            return replace(
                verdict,
                runs=tuple(
                    replace(run, command=mask(run.command), output=mask(run.output), rerun=mask(run.rerun))
                    for run in verdict.runs
                ),
                tests=tuple(replace(change, detail=mask(change.detail)) for change in verdict.tests),
            )

        return await asyncio.to_thread(compute)
