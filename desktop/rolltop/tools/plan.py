"""`plan`: a checklist. Its latest result is the plan, so it outlives folds and goes back with a rewind."""

import re
from typing import Any, Literal

from rolltop.core.entries import Body, ToolResult
from rolltop.core.record import Record
from rolltop.core.text import one_line
from rolltop.tools.tool import Call, Output, Tool, ToolError, spec

State = Literal["todo", "doing", "done"]

TOPIC = "plan"
MOST_STEPS, LONGEST_STEP = 50, 400
_MARKS: dict[State, str] = {"todo": " ", "doing": ">", "done": "x"}
_STATES: dict[str, State] = {
    **dict.fromkeys(("x", "✓", "done", "completed"), "done"),
    **dict.fromkeys((">", "~", "doing", "in_progress"), "doing"),
}
_TYPED = re.compile(r"\s*(?:[-*]\s+|\d+[.)]\s+)?(?:\[([ xX✓>~]?)\])?(.*)", re.S)


class Step(Record, frozen=True):
    text: str
    state: State = "todo"


class Plan(Record, frozen=True):
    steps: list[str | dict[str, Any]] | str


def steps_of(body: Body) -> tuple[Step, ...] | None:
    """The plan that an entry sets, if it sets one."""
    if not isinstance(body, ToolResult) or body.topic != TOPIC:
        return None
    return tuple(_step(line) for line in body.text.split("\n") if line.startswith("["))


async def plan(arguments: Plan, call: Call) -> Output:
    given = arguments.steps.splitlines() if isinstance(arguments.steps, str) else arguments.steps
    if len(given) > MOST_STEPS:
        raise ToolError(f"A plan has {MOST_STEPS} steps at most. Merge some.")
    steps = [step for step in map(_step, given) if step.text]
    if given and not steps:
        raise ToolError('The steps have no text. Give them as in ["[x] Read the code", "[ ] Fix it"].')
    lines = [f"[{_MARKS[step.state]}] {step.text}" for step in steps] or ["There is no plan now."]
    done = sum(step.state == "done" for step in steps)
    if call.host.mode == "read-only" and done < len(steps):
        lines.append("Steps that change anything wait until the user approves this plan.")
    return Output("\n".join(lines), f"{done} of {len(steps)} done", topic=TOPIC)


def _step(given: str | dict[str, Any]) -> Step:
    """Other agents have taught models to send objects."""
    if isinstance(given, dict):
        text = next((str(given[key]) for key in ("text", "step", "content", "title") if key in given), "")
        mark = str(given.get("status", given.get("state", "")))
    else:
        typed = _TYPED.fullmatch(given)
        assert typed
        mark, text = typed[1] or "", typed[2]
    return Step(one_line(text, LONGEST_STEP), _STATES.get(mark.lower(), "todo"))


TOOL = Tool(
    spec(
        "plan",
        "Keep a checklist for long work. Send all steps each time, each starting [ ], [>] (now) or [x].",
        {"steps": {"type": "array", "items": {"type": "string"}}},
    ),
    Plan,
    plan,
    aliases={"steps": ("plan", "todos", "items", "tasks")},
    names=("update_plan", "todowrite", "todo_write"),
)
