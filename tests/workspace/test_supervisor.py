import os
import subprocess
import sys
from pathlib import Path

import pytest

from rolltop.workspace.processes.supervisor import DeadlineError, LaunchError, Supervisor
from tests.support.toolbox import eventually, sleepers

HOST = """
import asyncio, sys
from rolltop.workspace.processes.supervisor import Supervisor

async def main():
    supervisor = Supervisor()
    print(supervisor.scratch(), flush=True)
    await supervisor.run(["sh", "-c", "env -i sleep $0 & setsid sleep $0 &", sys.argv[1]])
    await supervisor.run(["sh", "-c", "trap '' TERM HUP; sleep $0", sys.argv[1]])

asyncio.run(main())
"""


@pytest.fixture
async def supervisor(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    supervisor = Supervisor()
    yield supervisor
    await supervisor.aclose()


@pytest.fixture
def nap():
    return f"300.{int.from_bytes(os.urandom(3))}"


async def test_run_feeds_input_and_keeps_the_streams_apart(supervisor):
    done = await supervisor.run(["sh", "-c", "cat; echo err >&2; exit 2"], input=b"x" * 500_000)
    assert (done.code, done.stdout, done.stderr) == (2, b"x" * 500_000, b"err\n")


async def test_failures_name_their_cause(supervisor, nap):
    with pytest.raises(LaunchError, match="no-such-program"):
        await supervisor.run(["no-such-program"])
    with pytest.raises(DeadlineError, match="sleep did not finish"):
        await supervisor.run(["sleep", nap], timeout=0.05)
    assert not sleepers(nap)


async def test_a_program_is_over_when_it_exits_and_its_strays_end_at_quit(supervisor, nap):
    assert (await supervisor.run(["sh", "-c", f"setsid sleep {nap} & yes >&2 & echo done"])).stdout == b"done\n"
    await eventually(lambda: sleepers(nap))
    await supervisor.aclose()
    await eventually(lambda: not sleepers(nap))


async def test_nothing_outlives_a_kill(nap):
    with subprocess.Popen([sys.executable, "-c", HOST, nap], stdout=subprocess.PIPE, text=True) as host:
        try:
            scratch = Path(host.stdout.readline().strip())
            await eventually(lambda: len(sleepers(nap)) == 3 and scratch.is_dir())
        finally:
            host.kill()
    await eventually(lambda: not sleepers(nap) and not scratch.exists())


async def test_a_detached_program_stays(supervisor, nap):
    await supervisor.open_detached(["sleep", nap])
    await supervisor.run(["true"])
    (editor,) = await eventually(lambda: sleepers(nap))
    await supervisor.aclose()
    assert sleepers(nap) == [editor]
    editor.kill()


async def test_a_module_is_not_shadowed_by_the_current_folder(supervisor, project, monkeypatch):
    (project / "this.py").write_text("print('shadow')")
    monkeypatch.chdir(project)
    child = await supervisor.launch_module("this", [], {})
    assert (await child.read()).startswith(b"The Zen") and await child.wait() == 0


async def test_without_a_terminal_children_get_the_login_environment(supervisor, project, monkeypatch):
    (project / ".bash_profile").write_text("echo Welcome\nexport PATH=/login/bin:$PATH GROQ_API_KEY=k NOTE='a\nb'\n")
    monkeypatch.delenv("TERM")
    monkeypatch.setenv("HOME", str(project))
    monkeypatch.setenv("SHELL", "/bin/bash")
    done = await supervisor.run(["sh", "-c", 'echo "$NOTE,$GROQ_API_KEY,$PATH"'])
    assert done.stdout.startswith(b"a\nb,,") and b"/login/bin" in done.stdout
    assert (await supervisor.login_environment())["GROQ_API_KEY"] == "k"


async def test_a_broken_login_shell_leaves_the_inherited_environment(supervisor, monkeypatch):
    monkeypatch.delenv("TERM")
    monkeypatch.setenv("SHELL", "/bin/false")
    assert (await supervisor.environment())["PATH"] == os.environ["PATH"]
