"""Finds the tests and checks in a command line, and whether its exit code tells how they ended."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from rolltop.core import languages
from rolltop.core.record import Record
from rolltop.workspace.shell_syntax import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST = 100_000
_WRAPPER = re.compile(
    r"(?:(?:sudo|env|nice|time|timeout|exec|command|stdbuf|xvfb-run|cross-env|npx|bunx|uvx|c8|nyc|rtk"
    r"|(?:uv|poetry|pipenv|pdm|hatch|conda|coverage) run|(?:bundle|npm|pnpm|yarn) (?:exec|dlx))"
    r"(?: (?:--(?:with|python|extra|group|project|package) \S+|-\S+|[\d.]+[smh]?|\w+=\S*))* "
    r"|(?:python[\d.]*|py)(?: -[WX] \S+| -[^m ]\S*)* -m )"
)
_RUN_SCRIPT = r"(?:npm|pnpm|yarn|bun|composer|deno task)(?: (?:-s|--silent|-r))?(?: run(?:-script)?)?(?: -s| --silent)?"
_TESTS = re.compile(
    r"(pytest|py\.test|unittest(?: discover)?|nose2|tox|nox|jest|vitest(?: run)?|mocha|ava|tap|playwright test|rspec"
    r"|borp|tape|uvu|jasmine"
    r"|phpunit|pest|ctest|bats|(?:go|deno|dotnet|mix|swift|dart|flutter|rails|rake|hatch|bazel|sbt|zig build) test"
    rf"|cargo(?: \+\S+)? (?:test|nextest run)|(?:node|tsx)(?: --\S+)* --test|{_RUN_SCRIPT} (?:t|tests?)(?=$|[ :])"
    r"|(?:python[\d.]* )?manage\.py test"
    r"|(?:make|just|task|mise(?: run)?|(?:turbo|nx)(?: run)?)(?: -[js]\S*)* (?:tests?|check)(?=$|[ :_-])"
    r"|(?:mvnw?|gradlew?)(?= (?:.* )?(?:\S*:)?(?:test|verify|check)\b)"
    r"|(?:(?:ba)?sh |python[\d.]* )?(?:\S*/)?(?:run[_-]?)?tests?\.(?:sh|py)"
    r"|(?:python[\d.]*|node|ruby)(?= (?:\S*/)?(?:test_[^/ ]*|[^/ ]*[._](?:test|spec)|test)\.\w+))(?![\w.])"
)
_CHECKS = re.compile(
    r"(mypy|pyright|ruff check|flake8|pylint|tsc|tsd|tstyche|eslint|biome (?:check|lint)|shellcheck|rubocop"
    r"|golangci-lint|py_compile|compileall|node --check|go (?:vet|build)|cargo(?: \+\S+)? (?:check|clippy|build)"
    r"|(?:dotnet|swift) build"
    rf"|{_RUN_SCRIPT} (?:lint|type-?check|check|build)|make(?: -j\S*)?(?: (?:all|build|lint))?$"
    r"|(?:mvnw?|gradlew?) (?:compile|package|build))(?![\w.-])"
)
_RUNS_NOTHING = re.compile(
    r"-h|--help|--version|--co|--collect-?only|--fixtures|--markers|--setup-(plan|only)|--no-run|--?list\w*(=.*)?"
    r"|--dry-run|--show-?[cC]onfig|--init|--notest|-DskipTests(=true)?|-Dmaven\.test\.skip(=true)?|--exit-zero"
)
_SELECTS = re.compile(
    r"-[kmtgpRE]|-k.+|--?(run|skip|short|deselect|ignore(-glob)?|lf|last-failed|sw|stepwise|grep|filter|tests?|lib|doc"
    r"|bins?|package|exclude|example|only|tag|shard|changed\w*|only\w+|test-?([nN]ame|[pP]ath|only|skip)[\w-]*)(=.*)?"
    r"|-Dtest=.*|-pl"
)
_TAKES_A_VALUE = re.compile(
    r"-[nWocjsr]|--?(tb|maxfail|timeout|count|cov|cov-report|color|durations|reporter|config|jobs|features|parallel"
    r"|test-threads|rootdir|junitxml|require|import|tags|test-dir)"
)
_EVERYTHING = re.compile(r"(\./)?(tests?|spec|src|\.|\.\.\.|)/?|clean|verify|check")
# Commands that can come with a test run, and neither print a summary of their own nor hide part of one.
_HARMLESS = re.compile(
    r"(cd|true|:|tee|export|set|source|\.|sleep|exit|ls|git (status|add|diff --stat|log --oneline))( .*)?"
    r"|echo(?!.*\d).*|git commit(?!.*\b(?:pass|ok\b|OK\b)).*",
    re.S,
)
# These print nothing of their own, but they change files, so they are harmless only before the tests.
_PREPARES = re.compile(r"sed (-[Ern] )*-i(?!.*/dev/)|(mkdir|touch|chmod|rm|cp|mv) (?!.*/dev/)")
_SWAPS_FILES = re.compile(r"git (stash|checkout|switch|restore|reset|apply)\b|(sed|perl) .*-\w*i|(mv|cp|patch) ")
_ONLY_TAIL = re.compile(r"( +2>&1)? *\| *tail( +-(n *)?[1-9]\d*)?\s*")
_GROUPS = ("program", "subshell", "compound_statement")


class Invocation(Record, frozen=True):
    """A test runner or a checker in a command line. `selection` has the words that narrow it to some tests.

    It is `decisive` if the line can exit with 0 only when this ran and did, and `unfiltered` if all that it prints
    reaches the output.
    """

    kind: Literal["tests", "check"]
    runner: str
    text: str
    selection: tuple[str, ...]
    decisive: bool
    unfiltered: bool = False


class CommandReading(Record, frozen=True):
    """What a command line runs. `prelude` is its text before the first test or check, if no change follows that.

    It is `transparent` if a summary in its output can only be the runner's own, and whole. It `swaps` files if it
    changes some before its tests and again after them, as between `git stash` and `git stash pop`. It is
    `followed` if git runs after its tests, and so may be what failed. It `ends_in_tests` if the last lines that it
    prints are the last lines of its tests.
    """

    invocations: tuple[Invocation, ...] = ()
    transparent: bool = False
    prelude: str = ""
    swaps: bool = False
    followed: bool = False
    ends_in_tests: bool = False


def read_command(source: str, known: Sequence[str] = ()) -> CommandReading:
    """`known` are the project's own check commands, which count whatever they are called."""
    if len(source) > _LONGEST:
        return CommandReading()
    root, found, others, prelude = languages.parse(source, "shell").root_node, list[Invocation](), list[str](), ""
    folder: tuple[str, ...] = ()
    ends_in_tests = False
    ahead = 0  # how many of the other commands come before the first test
    options = " ".join(re.findall(r"(?m)(?:^|[;&(] *)set ([^;&\n]*)", source))
    for node in _commands(root):
        text = (node.text or b"").decode(errors="replace")
        words = next((command.words for command in parse(text).commands), ())
        line = _unwrapped(words)
        decisive = (
            not root.has_error and _is_decisive(node, options) and not re.search(r"\b(exit|trap)\b", " ".join(others))
        )
        inner = read_command(words[-1], known) if re.match(r"(ba|z)?sh -\w*c ", line) else CommandReading()
        own = [*inner.invocations] or _invocation(line, text, known)
        if own and not found:
            ahead = len(others)
            prelude = source.encode(errors="replace")[: node.start_byte].decode(errors="replace")
        unfiltered = not inner.invocations and _is_unfiltered(node)
        found += [
            Invocation(o.kind, o.runner, o.text, folder + o.selection, decisive and o.decisive, unfiltered) for o in own
        ]
        if own:
            ends_in_tests = own[0].kind == "tests" and not inner.invocations and _prints_last(node, source)
        if words[:1] == ("cd",):
            folder = (f"in {words[-1]}",)
        if not own or (inner.invocations and not inner.transparent):
            others.append(line)
    one_liner = all(one.runner == "pytest" for one in found)
    harmless = [bool(_HARMLESS.fullmatch(line)) or _only_filters(line, source, one_liner) for line in others]
    harmless[:ahead] = [ok or bool(_PREPARES.match(line)) for ok, line in zip(harmless, others[:ahead], strict=False)]
    rewrites = re.search(r"> *[\w./-]+\.(?!txt|log|out)\w+", source[len(prelude) :])
    swaps = any(map(_SWAPS_FILES.match, others[:ahead])) and any(map(_SWAPS_FILES.match, others[ahead:]))
    followed = any(line.startswith("git ") for line in others[ahead:])
    prelude *= all(harmless[ahead:]) and not rewrites
    return CommandReading(tuple(found), all(harmless), prelude, swaps, followed, ends_in_tests)


def _only_filters(line: str, source: str, one_liner: bool) -> bool:
    """Whether a command shows only this run's output, and leaves its summary whole. A single line survives any."""
    program, *arguments = line.split() or [""]
    files = [word for word in arguments if not re.fullmatch(r"[-+].*|\d+", word)][program.endswith("grep") :]
    written = all(re.search(rf"[^>]> *{re.escape(name)}", source) for name in files)
    return written and program in ("tail", "cat", *("head", "grep", "egrep") * one_liner) and "-o" not in arguments


def _commands(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "command":
            yield node
        elif node.type != "function_definition":
            pending += reversed(node.named_children)


def _unwrapped(words: Sequence[str]) -> str:
    """Joins a command's words from its real program on, which is named without its folder."""
    line = " ".join(word.replace(" ", "\xa0") for word in words)
    while True:
        line = re.sub(r"^(?:\S*/)?(\S+?)(?:\.exe|\.cmd)?(?= |$)", r"\1", line)
        if not (wrapper := _WRAPPER.match(line)):
            return line
        line = line[wrapper.end() :]


def _invocation(line: str, text: str, known: Sequence[str]) -> list[Invocation]:
    tests = _TESTS.match(line)
    if not (match := tests or _CHECKS.match(line)):
        return [Invocation("check", text, text, (), True)] * (text in known)
    arguments, runner = line[match.end() :].split(), match[1]
    dry = (runner.startswith("make") and "-n" in arguments) or (runner.startswith("gradle") and "-x" in arguments)
    if dry or (runner == "go test" and "-c" in arguments) or any(map(_RUNS_NOTHING.fullmatch, arguments)):
        return []
    selection = _selection(arguments, runner) + tuple(re.findall(r"PYTEST_ADDOPTS=\S+", text))
    return [Invocation("tests" if tests else "check", runner, text, selection, True)]


def _selection(arguments: list[str], runner: str) -> tuple[str, ...]:
    chosen = ["this package"] if runner == "go test" and "./..." not in arguments else []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if runner == "pytest" and "-p" in (before, word):  # it names a plugin
            continue
        is_value = _TAKES_A_VALUE.fullmatch(before) and not (
            before == "-s" and runner.startswith(("pytest", "unittest"))
        )
        is_target = not word.startswith("-") and not is_value and not _EVERYTHING.fullmatch(word)
        chosen += [word] * bool(is_target or _SELECTS.fullmatch(word))
    return tuple(chosen)


def _is_unfiltered(node: "Node") -> bool:
    while parent := node.parent:
        redirects = {child.text for child in parent.children if child.type.endswith("redirect")}
        if parent.type not in ("program", "list", "redirected_statement") or redirects - {b"2>&1"}:
            return False
        node = parent
    return True


def _prints_last(node: "Node", source: str) -> bool:
    """Whether only `tail` follows a command, which has run if the line exits with 0."""
    data = source.encode(errors="replace")
    before, after = (part.decode(errors="replace") for part in (data[: node.start_byte], data[node.end_byte :]))
    return bool(_ONLY_TAIL.fullmatch(after)) and not re.search(r"\|\||\b(exit|exec|trap)\b", before)


def _is_decisive(node: "Node", options: str) -> bool:
    """`options` are the arguments of the script's `set` commands."""
    stops_at_errors = bool(re.search(r"(^| )-[a-z]*e", options)) and "+e" not in options
    while parent := node.parent:
        later = [child for child in parent.children if child.start_byte >= node.end_byte and child.type != "comment"]
        followed = any(child.is_named for child in later)
        if parent.type == "list":
            decides, stops_at_errors = (
                all(child.type != "||" for child in parent.children),
                stops_at_errors and not followed,
            )
        elif parent.type == "pipeline":
            decides = not followed or ("pipefail" in options and "+o" not in options)
        elif parent.type in _GROUPS:
            decides = (not followed or stops_at_errors) and not (later and later[0].type == "&")
        elif parent.type == "redirected_statement":  # what follows a here-document on its line is hung under it
            decides = not any(part.type == "heredoc_redirect" for part in later)
        else:
            decides = parent.type == "heredoc_redirect" and all(child.type != "||" for child in parent.children)
        if not decides:
            return False
        node = parent
    return True
