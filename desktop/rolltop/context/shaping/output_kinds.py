"""Classifies a tool call by its output: a file view, a diff, a search, a test run and so on."""

import re
from functools import lru_cache

from rolltop.context.calls import arguments_of, command_of, paths_of, understood
from rolltop.core.entries import ToolCall

FILE, DIFF, SEARCH, EDIT, TEST, BUILD, LISTING = "file", "diff", "search", "edit", "test", "build", "listing"
READING = "reading"  # a page, documentation or a tool's schema
REPORT = "report"  # a sub-agent's
ANSWER = "answer"  # the user's, to a question of the model's
RECALL = "recall"
ASKED_BY_NAME = frozenset((FILE, DIFF, SEARCH, EDIT, READING, REPORT, ANSWER, RECALL))
TOOLS = {
    **dict.fromkeys(("write", "edit", "apply_patch"), EDIT),
    **dict.fromkeys(("fetch", "lookup"), READING),
    "read": FILE,
    "search": SEARCH,
    "task": REPORT,
    "recall": RECALL,
    **dict.fromkeys(("ask", "askuserquestion", "request_user_input"), ANSWER),
}
_START = r"(?:^|[;&\n({]|\|\||\s(?:do|then|else|sudo|xargs(?: -\S+)*|-exec)\s)\s*(?:\w+=\S* +)*(?:[\w/]*/)?"
_GIT = r"\bgit(?: -c \S+| --\S+)* "
# The first that fits wins, so a command that shows a file among other things counts as showing a file.
COMMANDS = {
    FILE: _START + r"(?:cat|bat|nl|sed|awk|head|tail|less|jq|type|get-content)(?:$|\s(?!\s*(?:-i|>|<<)))"
    rf"|{_GIT}(?:show \S+:|blame\b)",
    DIFF: rf"{_START}diff\s|{_GIT}(?:diff|show|range-diff|format-patch)\b|\b(?:gh pr|hg|jj|svn) diff\b",
    SEARCH: rf"{_START}(?:rg|[ef]?grep|ag|ack|select-string)\s(?!\s*--files\b)|{_GIT}grep\b",
    "web": _START + r"(?:curl|wget|gh)\s",
    TEST: r"(?<![\w/.-])(?:pytest|jest|vitest|unittest|rspec|ctest|tox|test)(?:\s|$|:)|/pytest\b"
    r"|\b(?:node|tsx)(?: -\S+)* --test(?:\s|$)",
    BUILD: r"\b(?:make|build|tsc|mypy|ruff|eslint|lint|clippy|vet|check|typecheck|install|compile)\b(?![/.])",
    LISTING: rf"{_START}(?:ls|find|fd|tree|dir|du|get-childitem|rg)\b|{_GIT}ls-files\b",
    "git": r"\bgit\s",
}
_QUOTED = re.compile(r"""<<-?\s*['"]?(\w+)['"]?([^\n]*)\n.*?(?:\n\s*\1\b|$)|'[^']*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_FILTER = re.compile(r"(?<!\|)\|\s*(?:head|tail|[ef]?grep|rg|sed|awk|jq|select-\w+)\b")
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+\d", re.MULTILINE)
_EXIT = re.compile(r"exit(?:ed with)?(?: code| status)?:? -?[1-9]|^\W{0,3}(?:tool_use_)?error\b", re.IGNORECASE)
_FAILED_RUN = re.compile(
    r"\b[1-9]\d* (?:fail|errors?\b)|^[#ℹ] fail [1-9]|^\W*FAIL|\berror(?: TS\d+|\[\w+\])?:", re.MULTILINE
)
_HOOKED = re.compile(rf"{_GIT}(?:commit|push)\b")
_COUNTS = re.compile(r"\b[1-9]\d* pass(?:ed|ing)?\b")
_NO_FAILURES = re.compile(r"\b0 fail(?:ed|ing|ures)?\b|^[#ℹ] fail 0$", re.MULTILINE)
_CRASH = re.compile(r"^Traceback \(most recent call last\):$|^panic: |^thread '.*panicked at ", re.MULTILINE)
LONGEST_COMMAND = 4000
EDGE = 200


@lru_cache(maxsize=2048)
def kind_of(call: ToolCall) -> str:
    tool, arguments = understood(call)
    if kind := TOOLS.get(tool):
        return kind
    if tool == "mcp" and not arguments.get("tool"):  # it lists schemas
        return READING
    if not (command := command_of(call)):
        return "other"
    return command_kind(command)


def command_kind(command: str) -> str:
    if "*** Begin Patch" in command:
        return EDIT
    words = _unquoted(command)
    return next((kind for kind, pattern in COMMANDS.items() if re.search(pattern, words)), "command")


def output_kind(call: ToolCall, text: str) -> str:
    """The call's kind, unless its output turns out to be a diff, as of `git log -p`, or a hook's test run."""
    kind = kind_of(call)
    if kind == "git" and _HOOKED.search(_unquoted(command_of(call))) and _COUNTS.search(text):
        return TEST
    return DIFF if kind not in (*ASKED_BY_NAME, TEST, BUILD) and "@@ -" in text and _HUNK.search(text) else kind


def ends_in_test_run(call: ToolCall, text: str) -> bool:
    """Whether a command that counts as something else, as `grep ...; pytest` does, ends with a runner's summary."""
    counts = _COUNTS.search(text[-EDGE:]) or reports_failed_run(text[-EDGE:])
    return bool(counts and re.search(COMMANDS[TEST], _unquoted(command_of(call))))


def is_filtered(call: ToolCall) -> bool:
    """Whether the model has already chosen the lines that it wants, by piping a command into `grep` or `tail`."""
    return bool(_FILTER.search(_unquoted(command_of(call))))


def skill_read_by(call: ToolCall) -> str:
    """Names the skill, and its page, that a call loads by reading its file. It is empty for any other call."""
    if call.name != "read" or "SKILL.md" not in call.arguments:
        return ""
    skills = [path for path in paths_of(call) if path.endswith("SKILL.md")]
    return " ".join([*skills, str(arguments_of(call).get("offset") or 1)]) if skills else ""


def reports_failure(call: ToolCall, text: str) -> bool:
    """Whether a command's output says that it failed. Its status may not: a pipe into `tail` exits with 0."""
    kind = kind_of(call)
    if kind in ASKED_BY_NAME:
        return False
    in_summary = kind in (TEST, BUILD) and reports_failed_run(_verdict(text[-EDGE * 4 :]))
    crashed = kind == "command" and _CRASH.search(text[: EDGE * 10])
    return bool(in_summary or crashed or _EXIT.search(text[:EDGE]) or _EXIT.search(text[-EDGE // 2 :]))


@lru_cache(maxsize=256)
def reports_failed_run(text: str) -> bool:
    """Whether the text has a line in which a test runner or a compiler says that it failed."""
    return ("fail" in text or "FAIL" in text or "error" in text) and bool(_FAILED_RUN.search(text))


def reports_all_passed(text: str) -> bool:
    """Whether a run ends by counting no failures, whatever its tests logged on the way."""
    return bool(_NO_FAILURES.search(text[-EDGE:]))


def _verdict(ending: str) -> str:
    """The end of a run, without the errors that its tests logged before the runner counted no failures."""
    end = found.start() if (found := _NO_FAILURES.search(ending)) else 0
    return ending[:end].replace("\nerror:", "\n") + ending[end:]


def _unquoted(command: str) -> str:
    """A command without its strings and here-documents, unless it only hands a string to a shell."""
    command = command[:LONGEST_COMMAND]
    command = re.sub(r"""^\S*sh -\w*c\s+['"]?""", "", command)
    return _QUOTED.sub(lambda found: f"<<{found[2]}" if found[1] else "''", command).lower()
