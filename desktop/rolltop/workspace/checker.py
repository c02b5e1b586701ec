"""Runs a project's type checker or compiler, and keeps its caches warm as files change.

Every answer comes from a fresh run. The background runs make that one short.
"""

import asyncio
import re
import shlex
import shutil
import time
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from rolltop.core.errors import RolltopError
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.project_setup import small_text
from rolltop.workspace.sandbox.layout import Mount
from rolltop.workspace.workspace import Workspace, WriteScope

_PAUSE = 1.0
_WARM_SECONDS = 30 * 60
DEADLINE = 600
# Names a folder of the checker's own, so that it shares neither a cache nor a lock with the model's commands.
CACHE = "ROLLTOP_CHECK"
_COMMANDS = {"Cargo.toml": "cargo check --quiet --all-targets --message-format short", "go.mod": "go vet ./..."}
_CACHES = {"CARGO_TARGET_DIR": "cargo", "MYPY_CACHE_DIR": "mypy", "RUFF_CACHE_DIR": "ruff"}
SOURCES = (".py", ".pyi", ".ts", ".tsx", ".mts", ".js", ".jsx", ".rs", ".go", ".c", ".h", ".cpp", ".java", ".kt", ".cs")


class Checker:
    _warm: ClassVar[dict[Path, "Checker"]] = {}  # of the sessions in one folder, only the last to ask keeps watch

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._scratch: Path | None = None
        self._turn = asyncio.Lock()
        self._watching: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[Job] | None = None
        self._kept: tuple[str, WriteScope] | None = None
        self._asked = 0.0

    async def check(self, command: str, scope: WriteScope) -> Job:
        """Runs a command that the gate has allowed. Returns the job once it has ended or hit the deadline."""
        self._asked = time.monotonic()
        if self._warming:
            self._warming.cancel()
        return await self._run(command, scope)

    async def run_aside(self, command: str, scope: WriteScope, earlier: Sequence[Mount] = ()) -> Job:
        """Runs a command that nobody is waiting for. `check` cancels it, and it then starts again.

        It sees `earlier` versions of files, if any are given, and keeps other caches for those.
        """
        while True:
            if self._warming:
                self._warming.cancel()
            self._warming = run = asyncio.create_task(self._run(command, scope, earlier))
            try:
                await asyncio.wait([run])
            finally:
                run.cancel()
            if not run.cancelled():
                return run.result()

    async def keep_warm(self, command: str, scope: WriteScope, allowed: Callable[[], bool]) -> None:
        """Reruns the command in the background whenever source files change. A folder has one such watcher."""
        other = self._warm.get(self._workspace.root)
        if other is self and self._kept == (command, scope) and self._watching and not self._watching.done():
            return
        if other:
            await other.stop_warming()
        self._warm[self._workspace.root], self._kept = self, (command, scope)
        started = asyncio.Event()
        self._watching = asyncio.create_task(self._watch(command, scope, allowed, started))
        self._watching.add_done_callback(lambda _: started.set())
        await started.wait()

    async def stop_warming(self) -> None:
        if self._warm.get(self._workspace.root) is self:
            del self._warm[self._workspace.root]
        tasks = [task for task in (self._watching, self._warming) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def aclose(self) -> None:
        await self.stop_warming()
        if self._scratch:
            await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)

    async def _watch(
        self, command: str, scope: WriteScope, allowed: Callable[[], bool], started: asyncio.Event
    ) -> None:
        from rolltop.workspace.tree_watcher import watch_tree

        watch, due = await asyncio.to_thread(watch_tree, self._workspace.root), False
        started.set()
        try:
            while time.monotonic() - self._asked < _WARM_SECONDS:
                await asyncio.sleep(_PAUSE)
                busy = any(path.endswith(SOURCES) for path in await asyncio.to_thread(watch.take) or ())
                if due and not busy and not self._turn.locked() and allowed():
                    # Nobody would be asked about what this run made in the workspace, nor could they undo it.
                    aside: WriteScope = "temporary" if scope == "workspace" else scope
                    self._warming = asyncio.create_task(self._run(command, aside))
                    await asyncio.gather(self._warming, return_exceptions=True)
                due = busy
        finally:
            watch.close()

    async def _run(self, command: str, scope: WriteScope, earlier: Sequence[Mount] = ()) -> Job:
        async with self._turn:
            started = time.time()
            job = await self._workspace.start(self._script(command, scope, bool(earlier)), scope, earlier)
            await job.finish_within(DEADLINE)
            if "mypy" in command:  # its cache knows a file's time only to the second, and would miss a quick edit
                await asyncio.sleep(int(started) + 1.05 - time.time())
            return job

    def _script(self, command: str, scope: WriteScope, earlier: bool) -> str:
        if Path(self._workspace.shell).stem not in ("bash", "sh"):
            raise RolltopError("The check tool needs bash. Run the checker with shell instead.")
        if scope == "nowhere":
            return f"export MYPY_CACHE_DIR=/dev/null RUFF_NO_CACHE=true\n{command}"
        if scope != "anywhere":
            return with_own_caches(command, '"$TMPDIR/rolltop-check"' + "-earlier" * earlier)
        self._scratch = self._scratch or self._workspace.supervisor.scratch()
        return with_own_caches(command, shlex.quote(self._scratch.as_posix()))


def detect_check_command(root: Path) -> str:
    """Returns the check command for a project, or an empty string if it has none. Reads a few small files."""
    fixed = [command for name, command in _COMMANDS.items() if (root / name).is_file()]
    return " && ".join(filter(None, [*fixed, _typescript(root), _python(root)]))


def with_own_caches(command: str, folder: str) -> str:
    """Prefixes a command so that its caches go to `folder`, which is a quoted POSIX shell word."""
    caches = " ".join(f'{name}="${CACHE}/{below}"' for name, below in _CACHES.items())
    return f"export {CACHE}={folder}; export {caches}\n{command}"


def _typescript(root: Path) -> str:
    if not (root / "tsconfig.json").is_file():
        return ""
    tsc = _program(root, "tsc")
    # A file that only refers to others would pass without anything having been checked.
    if '"references"' in small_text(root / "tsconfig.json"):
        return f"{tsc} --build --noEmit --pretty false"
    return f'{tsc} --noEmit --pretty false --incremental --tsBuildInfoFile "${CACHE}/tsc"'


def _python(root: Path) -> str:
    settings = small_text(root / "pyproject.toml") + small_text(root / "setup.cfg")

    def configured(name: str, *files: str) -> bool:
        if (root / ".venv").is_dir() and _program(root, name) == name and not shutil.which(name):
            return False  # the project's environment lacks it, so each check would fail
        return f"[tool.{name}" in settings or f"[{name}]" in settings or any((root / f).is_file() for f in files)

    if configured("mypy", "mypy.ini", ".mypy.ini"):
        if present := _present_mypy_files(root):
            return f"{_program(root, 'mypy')} {present}"
        targets = settings + small_text(root / "mypy.ini") + small_text(root / ".mypy.ini")
        return _program(root, "mypy") + " ." * (not any(f"\n{key} =" in targets for key in ("files", "packages")))
    if configured("pyright", "pyrightconfig.json"):
        return _program(root, "pyright")
    ruff = _program(root, "ruff")
    if configured("ruff", "ruff.toml", ".ruff.toml") or (settings and (ruff != "ruff" or shutil.which(ruff))):
        return f"{ruff} check --no-fix --output-format concise"
    return ""


def _present_mypy_files(root: Path) -> str:
    """Names the rest of mypy's `files` if some are missing, as in a sparse checkout. mypy would then check none."""
    try:
        files = tomllib.loads(small_text(root / "pyproject.toml"))["tool"]["mypy"]["files"]
    except (ValueError, LookupError, TypeError):
        return ""
    is_plain = isinstance(files, list) and all(re.fullmatch(r"\w[\w./-]*", str(name)) for name in files)
    if not is_plain or (root / "mypy.ini").exists() or (root / ".mypy.ini").exists():
        return ""
    present = [name for name in map(str, files) if (root / name).exists()]
    return " ".join(present) if len(present) < len(files) else ""


def _program(root: Path, name: str) -> str:
    """Returns the path of the project's own copy of a program, or else its bare name."""
    places = (f"{folder}/{name}" for folder in (".venv/bin", "venv/bin", "node_modules/.bin"))
    return next((place for place in places if (root / place).is_file()), name)
