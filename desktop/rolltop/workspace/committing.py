"""Reads a working tree's status, and commits, branches and pushes there as the user."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.text import well_formed
from rolltop.workspace.conflicts import stage_resolved
from rolltop.workspace.git.repository import GitError
from rolltop.workspace.user_git import GitRefusedError, UserGit, printed

_HOST = re.compile(r"(?!file:)(?:[\w+]+://)?(?:[^/@]*@)?(\[[^\]]+\]|[^/:]{2,})[:/]")


class GitStatus(Record, frozen=True):
    """`changes` are lines of `git status --short`. `branch` is empty if HEAD is detached."""

    branch: str
    changes: tuple[str, ...]
    ahead: int = 0

    @property
    def staged(self) -> tuple[str, ...]:
        return tuple(change for change in self.changes if change[0] not in " ?")


class PushTarget(Record, frozen=True):
    """`host` is empty for a remote that is a folder."""

    branch: str
    remote: str
    host: str
    tracked: bool


async def without_programs(git: UserGit) -> dict[str, str]:
    """The environment for git that nobody has asked for: all is off through which a repository can name a program."""
    keys = await git.names("config", "--list", "--name-only")
    filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    off = {f"{name}.{key}": "" for name in filters for key in ("clean", "process", "required")}
    # Without LFS, each of its files would count as changed once its time has. Only an extension has it run a program.
    if "filter.lfs" in filters and not any(key.startswith("lfs.extension.") for key in keys):
        with suppress(GitError):
            off["filter.lfs.process"] = f"{shlex.quote(Path(await git.program('git-lfs')).as_posix())} filter-process"
    env = {"GIT_ALLOW_PROTOCOL": "none", "GIT_CONFIG_COUNT": str(len(off))}
    for number, (key, value) in enumerate(off.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


async def read_status(git: UserGit) -> GitStatus:
    env = await without_programs(git)
    options = ("--porcelain", "--branch", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty", "-z")
    heading, *changes = well_formed(await git.run("status", *options, env=env)).removesuffix("\0").split("\0")
    branch = heading.removeprefix("## ").removeprefix("No commits yet on ").partition("...")[0]
    ahead = re.search(r" \[ahead (\d+)", heading)
    return GitStatus("" if " " in branch else branch, tuple(changes), int(ahead[1]) if ahead else 0)


async def commit(git: UserGit, message: str, only_staged: bool, leave_out: Sequence[str] = ()) -> str:
    """Commits with the user's identity and hooks, and returns the short id. A failure leaves the index as it was."""
    await stage_resolved(git, (await read_status(git)).changes)
    arguments, text = ("commit", "--quiet", "--file=-"), message.encode(errors="replace")
    if only_staged:
        done = await git.attempt(*arguments, input=text, hooks=True)
    else:
        async with git.spare_index() as env:
            await git.add_all(leave_out, env)
            done = await git.attempt(*arguments, env=env, input=text, hooks=True)
        if not done.code:
            await git.run("reset", "--quiet")
    if done.code:
        raise GitRefusedError("Nothing was committed.", printed(done), "Fix the cause. I will commit again.")
    return await git.run("rev-parse", "--short", "HEAD")


async def start_branch(git: UserGit, name: str) -> None:
    await git.run("switch", f"--create={name}", hooks=True)


async def switch_branch(git: UserGit, name: str) -> None:
    await git.run("switch", "--no-overwrite-ignore", "--end-of-options", name, hooks=True)


async def push_target(git: UserGit) -> PushTarget:
    if not (branch := await git.branch()):
        raise RolltopError("No branch is checked out. Start one first.")
    remotes = (await git.run("remote")).split()
    format = "--format=%(push:remotename) %(upstream)"
    chosen, _, upstream = (await git.run("for-each-ref", format, f"refs/heads/{branch}")).partition(" ")
    remote = next((name for name in (chosen, "origin", *remotes) if name in remotes), "")
    if not remote:
        raise GitError("This repository has no remote. Add one with `git remote add origin URL`.")
    return PushTarget(branch, remote, await remote_host(git, remote, "--push"), bool(upstream))


async def remote_host(git: UserGit, remote: str, *options: str) -> str:
    """The host that a pull reaches, or with `--push`, a push. It is empty for a remote that is a folder."""
    url = await git.run("remote", "get-url", *options, "--", remote)
    named = _HOST.match(url) if ":" in url and not os.path.isabs(url) else None  # noqa: PTH117
    return named[1] if named else ""


async def push(git: UserGit, target: PushTarget) -> None:
    """Pushes the branch under its own name, never by force."""
    ref = f"refs/heads/{target.branch}"
    options = ["--set-upstream"] * (not target.tracked)
    done = await git.attempt("push", *options, "--", target.remote, f"{ref}:{ref}", hooks=True)
    if done.code:
        advice = "Find the cause and mend it, without forcing anything. I will push again."
        raise GitRefusedError(f"{target.branch} was not pushed.", printed(done), advice)


async def open_pull_request(git: UserGit, target: PushTarget) -> str:
    """Pushes the branch and has `gh` open a pull request from its commits. Returns the request's address."""
    argv = [await git.program("gh"), "pr", "create", "--fill"]
    await push(git, target)
    done = await git.supervisor.run(argv, git.repository.top, env={"GH_PROMPT_DISABLED": "1"})
    if done.code:
        raise GitRefusedError("The branch was pushed, but gh opened no pull request.", printed(done))
    return done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
