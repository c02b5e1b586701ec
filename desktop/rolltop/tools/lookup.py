"""The `lookup` tool: the signature and documentation of an API, as installed in the project.

This runs the project's interpreter and loads its compiled modules, so it happens in the sandbox.
"""

import asyncio
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import rolltop
from rolltop.core.record import Record
from rolltop.core.text import counted
from rolltop.tools.tool import CallOutput, Tool, ToolContext, ToolError, spec
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.processes.supervisor import module_command

MAX_QUERIES = 12
SECONDS = 60
SPEC = spec(
    "lookup",
    "Signatures and docs of installed Python APIs, by dotted name, such as httpx.Client.get; many at once.",
    {"queries": {"type": "array", "items": {"type": "string"}}},
    {"language": "string"},
)
_PLAIN_QUERY = re.compile(r"[\w@][\w@./:#!?-]{0,200}")


class LookupArguments(Record, frozen=True):
    queries: list[str] | str
    language: str = "python"


def tool(doc_commands: Callable[[], Sequence[str]]) -> Tool[LookupArguments]:
    return Tool(SPEC, LookupArguments, partial(lookup, doc_commands), concurrent=True)


async def lookup(
    doc_commands: Callable[[], Sequence[str]], arguments: LookupArguments, call: ToolContext
) -> CallOutput:
    given = [arguments.queries] if isinstance(arguments.queries, str) else arguments.queries
    queries = list(dict.fromkeys(filter(None, (" ".join(query.replace("\0", "").split())[:200] for query in given))))
    if not 0 < len(queries) <= MAX_QUERIES:
        raise ToolError(f"Give from 1 to {MAX_QUERIES} queries.")
    pairs = (setting.partition(":") for setting in doc_commands())
    commands = {name.strip().lower(): command.strip() for name, _, command in pairs if command.strip()}
    language = arguments.language.strip().lower()
    if language in commands:
        text = "\n\n".join([await _by_command(commands[language], query, call) for query in queries])
    elif language in ("python", "python3", "py", ""):
        text = await _in_python(queries, call)
    else:
        raise ToolError(
            f"lookup knows only {', '.join(['python', *commands])}; the user can add languages in the setting"
            " extensions.doc_commands. Search the package's installed source instead."
        )
    return CallOutput(text, counted(len(queries), "query", "queries"))


async def _by_command(template: str, query: str, call: ToolContext) -> str:
    if not _PLAIN_QUERY.fullmatch(query):
        return f"## {query}\nThat is not a name. Give one such as net/http.Client."
    command = (template if "{}" in template else template + " {}").replace("{}", shlex.quote(query))
    scope = await call.gate.command(command)
    job = await call.workspace.start(command, "anywhere" if scope == "anywhere" else "nowhere")
    return f"## {query}\n{await _outcome(job)}"


async def _in_python(queries: list[str], call: ToolContext) -> str:
    workspace, sandbox = call.workspace, call.workspace.sandbox
    obstacle = await sandbox.unavailable_reason()
    if obstacle or call.host.mode == "ask":
        reason = f"There is no sandbox: {obstacle}." if obstacle else ""
        await call.gate.other("lookup:python", "Run the project's Python to look this up?", ", ".join(queries), reason)
    argv = module_command("rolltop.tools.python_apis", str(call.host.room // len(queries)), *queries)
    env = await workspace.user_environment() | {
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    if not obstacle and call.host.mode != "full":
        own = [Path(name) for name in (sys.prefix, sys.base_prefix, sys.executable, *rolltop.__path__)]
        argv = await asyncio.to_thread(
            lambda: sandbox.wrap(argv, workspace.scan_secrets(), False, own, workspace.denied.paths()[0])
        )
        env = sandbox.environment(env)
    return await _outcome(Job("lookup", workspace.supervisor.start(argv, workspace.root, env, owner=workspace.owner)))


async def _outcome(job: Job) -> str:
    if not await job.finish_within(SECONDS):
        return f"{job.unread_output()}\n[Stopped after {SECONDS} s.]".strip()
    return job.unread_output().strip() + f"\n[Exit code {job.code}]" * bool(job.code)
