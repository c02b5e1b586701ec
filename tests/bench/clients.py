"""Both servers through their SDKs' clients, at a usual size and at ten times that: python -m tests.bench.clients"""

import asyncio
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from acp import schema, spawn_agent_process
from mcp import ClientSession, StdioServerParameters, stdio_client

from rolltop.app import App
from tests.bench import material, turns
from tests.support.agent import CommandLine, until
from tests.support.scripted import Scripted, call, hold, say

TEXT_CHARACTERS, ANSWERS = 10_000, 5


class Stopwatch(dict):
    """Milliseconds, by name."""

    @contextmanager
    def __call__(self, name):
        started = time.perf_counter()
        yield
        self[name] = (time.perf_counter() - started) * 1000


class Editor:
    updates = 0

    async def session_update(self, **_):
        self.updates += 1


async def time_acp(timed, project, scale, server):
    editor, author, where = Editor(), material.Author(seed=2), {"cwd": str(project), "mcp_servers": []}
    words = ("-m", "rolltop", "serve", *CommandLine(project, server).model_flags)
    async with spawn_agent_process(editor, sys.executable, *words, env=os.environ) as (agent, _):

        async def prompt(id, *replies, text="Go on"):
            server.script(*replies)
            answer = await agent.prompt(session_id=id, prompt=[schema.TextContentBlock(type="text", text=text)])
            return answer.stop_reason

        with timed("serve: start"):
            await agent.initialize(protocol_version=1)
        with timed("serve: new"):
            new = (await agent.new_session(**where)).session_id
        with timed("serve: list"):
            assert (await agent.list_sessions(cwd=str(project))).sessions
        with timed("serve: first prompt"):
            assert await prompt(new, say("Done.")) == "end_turn"
        editor.updates = 0
        with timed("serve: load"):
            await agent.load_session(session_id="long", **where)
            await until(lambda: editor.updates > material.STEPS * scale * 2)
        with timed("serve: mode"):
            await agent.set_session_mode(session_id="long", mode_id="read-only")
        answer = "".join(author.answer() for _ in range(ANSWERS * scale))
        for name, replies in {
            "prompt, once loaded": [say("Done.")],
            "the next prompt": [say("Done.")],
            "a search": [call("search", pattern="def isfuture|zzz"), say("Done.")],
            "a long answer": [say(answer)],
        }.items():
            with timed(f"serve: {name}"):
                assert await prompt("long", *replies) == "end_turn"
        turn = asyncio.create_task(prompt("long", held := hold(say("Wait."))))
        await until(held.reached.is_set)
        with timed("serve: cancel"):
            await agent.cancel(session_id="long")
            assert await turn == "cancelled"
        await asyncio.to_thread(turns.set_up, project, scale)
        new = (await agent.new_session(**where)).session_id
        for name, text, replies, pattern in turns.turns(scale):
            with timed(f"serve: {name}"):
                assert await prompt(new, *replies, text=text) == "end_turn"
            turns.check_played(server, pattern)


async def time_mcp(timed, project, scale):
    author, size = material.Author(seed=2), TEXT_CHARACTERS * scale
    code = "".join(author.code(300)[1] for _ in range(20 * scale))
    log = "".join(author.test_log(100) for _ in range(5 * scale))
    server = StdioServerParameters(command=sys.executable, args=["-m", "rolltop", "mcp"], env=os.environ, cwd=project)
    async with stdio_client(server) as streams, ClientSession(*streams) as client:
        with timed("mcp: start"):
            await client.initialize()
            await client.list_tools()
        for name, tool, arguments in [
            ("first optimize", "optimize", {"text": code[-size:]}),
            ("optimize code", "optimize", {"text": code[:size], "command": "cat a.py"}),
            ("optimize a log", "optimize", {"text": log[:size], "command": "pytest -v"}),
            ("first exec", "exec", {"command": "true"}),
            ("exec", "exec", {"command": f"grep -rn import . | head -c {size}"}),
            ("exec that writes", "exec", {"command": "sed -i s/f5/g5/ made/*.py"}),
            ("exec with git", "exec", {"command": "git add made && git commit -m Renamed"}),
            ("recall by id", "recall", {"id": 1}),
            ("recall by words", "recall", {"query": "import warnings"}),
        ]:
            with timed(f"mcp: {name}"):
                result = await client.call_tool(tool, arguments)
            assert not result.is_error, result


def timings(scale):
    timed = Stopwatch()
    with tempfile.TemporaryDirectory() as folder, Scripted(strict=False) as server:
        project = Path(folder, "project").resolve()
        os.environ.update(ROLLTOP_HOME=f"{folder}/home", HOME=folder)
        material.fill_project(project, scale)
        material.fill_store(App({}).store, project, scale)
        asyncio.run(time_acp(timed, project, scale, server))
        asyncio.run(time_mcp(timed, project, scale))
    return timed


def main():
    usual, tenfold = timings(1), timings(10)
    print(f"{'':28}{f'{material.STEPS} steps, {material.FILES} files':>22}{'ten times that':>26}")
    for name, took in usual.items():
        print(f"{name:28}{took:19.0f} ms{f'{tenfold[name]:.0f} ms ({tenfold[name] / took:.1f}x usual)':>26}")


if __name__ == "__main__":
    main()
