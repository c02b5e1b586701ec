"""What a tool call does, in a line, for views that are not the window."""

from rolltop.context.calls import arguments_of, paths_of, values_of
from rolltop.core.entries import ToolCall
from rolltop.core.text import one_line

WIDTH = 160


def verb(call: ToolCall) -> str:
    return "Run" if call.name == "shell" else one_line(call.name[:1].upper() + call.name[1:], WIDTH)


def subject(call: ToolCall, workspace: str) -> str:
    arguments = arguments_of(call)
    paths = ", ".join(path.removeprefix(f"{workspace}/") if workspace else path for path in paths_of(call))
    named = arguments.get("command") or arguments.get("pattern") or arguments.get("glob") or paths
    return one_line(str(named or next(values_of(call), "")), WIDTH)
