"""A real toolbox on a real folder, with a host that answers from a list."""

import asyncio
import json
import sys
import time
from contextlib import asynccontextmanager, nullcontext
from hashlib import sha256

import psutil
import pytest

from rolltop.agent.toolbox import Toolbox
from rolltop.core.approvals import Decision
from rolltop.core.entries import ToolCall
from rolltop.core.models import Model
from rolltop.core.settings import SafetySettings, Settings
from rolltop.workspace.processes.supervisor import Supervisor
from rolltop.workspace.workspace import Workspace


class Bench:
    """The toolbox's host, blobs and rule book. An answer is a choice, or a function that returns one."""

    def __init__(self, root, home, mode="auto", allow=(), egress=None, **safety):
        self.mode = mode
        self.model = Model("scripted", "model", 32_000)
        self.room = 20_000
        self.allowed, self.denied, self.everywhere = list(allow), [], []
        self.versions, self.entries, self.blobs = {}, {}, {}
        self.answers, self.asked, self.shown, self.remembered = [], [], [], []
        self.changes = 0
        self.workspace = Workspace(root, home, Supervisor(), lambda: SafetySettings(**safety), egress)
        self.toolbox = Toolbox(
            self.workspace, lambda: Settings(allow=tuple(self.allowed), deny=tuple(self.denied)), self, self, self
        )

    @property
    def file_room(self):
        return self.room

    async def call(self, name, **arguments):
        return await self.toolbox.run(ToolCall("call", name, json.dumps(arguments)))

    async def shell(self, command, **arguments):
        return await self.call("shell", command=command, **arguments)

    async def ask(self, approval):
        self.asked.append(approval)
        answer = self.answers.pop(0) if self.answers else "refuse"
        choice = answer() if callable(answer) else answer
        return Decision(choice, "Not now." if choice == "refuse" else "")

    async def before_change(self, target="server"):
        self.changes += 1
        return nullcontext

    def entry(self, id):
        return self.entries.get(id)

    def show(self, call, text):
        self.shown.append(text)

    def put(self, data):
        self.blobs[sha256(data).hexdigest()] = data
        return sha256(data).hexdigest()

    def get(self, digest):
        return self.blobs[digest]

    def rules(self, workspace):
        return list(self.remembered if workspace else self.everywhere)

    def allow(self, workspace, rule):
        (self.remembered if workspace else self.everywhere).append(rule)


@asynccontextmanager
async def opened(root, home, mode="auto", allow=(), **safety):
    bench = Bench(root, home, mode, allow, **safety)
    try:
        yield bench
    finally:
        await bench.workspace.aclose()
        await bench.workspace.supervisor.aclose()


async def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        await asyncio.sleep(0.01)
    return value


def sleepers(seconds):
    """The processes that run `sleep` for this many seconds."""
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", str(seconds)]]


@asynccontextmanager
async def sandboxed(root, home, mode="auto"):
    """Skips the test where there is no sandbox. The tests' own Python can be run inside."""
    async with opened(root, home, mode, readable=(sys.prefix, sys.base_prefix)) as bench:
        if obstacle := await bench.workspace.sandbox.unavailable_reason():
            pytest.skip(obstacle)
        yield bench
