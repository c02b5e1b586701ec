"""Makes a worktree on a new branch, and copies in the ignored files that the project names."""

import asyncio
import os
import re
import shutil
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.core.home import Home
from rolltop.workspace.git.repository import repository_at, repository_of
from rolltop.workspace.processes.supervisor import Supervisor
from rolltop.workspace.user_git import UserGit
from rolltop.workspace.worktrees.records import BRANCH_PREFIX, Worktree, forget, save, worktrees_folder

INCLUDE_FILE = ".worktreeinclude"
_NAME_WORDS, _NAME_LENGTH = 4, 32
_FILLERS = frozenset(
    {"a", "an", "the", "please", "can", "could", "you", "to", "of", "in", "on", "as", "at", "for", "with", "and"}
)
_TICK = 0.02  # file times lag behind the clock by less than this


async def git_in(folder: Path, supervisor: Supervisor) -> UserGit:
    if repository := await asyncio.to_thread(repository_of, folder):
        return UserGit(repository, supervisor)
    raise RolltopError(f"{folder} is not in a git repository.")


async def checkout_git(worktree: Worktree, supervisor: Supervisor) -> UserGit | None:
    """Git in a worktree's checkout, or None if that has been removed."""
    repository = await asyncio.to_thread(repository_at, Path(worktree.checkout))
    return UserGit(repository, supervisor) if repository else None


async def bases(project: UserGit) -> list[str]:
    """Lists the branches that a worktree can start from: the one checked out, the local ones, the remotes'."""
    listing = ("for-each-ref", "--sort=-committerdate", "--format=%(if)%(symref)%(then)%(else)%(refname:short)%(end)")
    local, remote = await asyncio.gather(project.run(*listing, "refs/heads"), project.run(*listing, "refs/remotes"))
    return list(dict.fromkeys([await project.branch() or "HEAD", *local.split(), *remote.split()]))


async def add_worktree(project: UserGit, home: Home, base: str = "", about: str = "") -> Worktree:
    """Adds a worktree at `base` or the project's last commit, on a branch that is named after the words `about`."""
    top = project.repository.top
    if not (start := await project.commit_of(base or "HEAD")):
        if base and await project.commit_of("HEAD"):
            raise RolltopError(f"{top} has no branch, tag or commit {base!r}. `git branch --all` lists the branches.")
        raise RolltopError(f"{top} has no commit yet, and a worktree starts from one. Commit first.")
    slot = worktrees_folder(home) / f"{top.name}-{os.urandom(4).hex()}"
    branch = await _claim_name(project, _name_from(about), ("--no-track",), (start,))
    worktree = Worktree(str(slot), str(slot / top.name), str(top), branch, base or await project.branch(), start)
    try:
        await asyncio.to_thread(slot.mkdir, parents=True)
        await asyncio.to_thread(save, worktree)
        await project.run("worktree", "add", "--quiet", worktree.checkout, branch)
        unignored = await _copy_included(project, worktree)
    except (RolltopError, OSError) as error:
        await project.attempt("worktree", "remove", "--force", worktree.checkout)
        await project.attempt("branch", "-D", branch)
        await asyncio.to_thread(forget, worktree)
        raise RolltopError(f"The worktree could not be made. {error}") from None
    return await mark_ready(replace(worktree, unignored=unignored))


async def mark_ready(worktree: Worktree) -> Worktree:
    """Notes that all which is in the checkout now can be made again."""
    worktree = await asyncio.to_thread(save, replace(worktree, ready=time.time_ns()))
    await asyncio.sleep(_TICK)
    return worktree


async def copy_uncommitted(source: UserGit, target: UserGit, leave_out: tuple[str, ...]) -> None:
    """Gives a new worktree, at the same commit, the source's files as they are now."""
    await target.run("read-tree", "--reset", "-u", await source.snapshot(leave_out))
    await target.run("reset", "--quiet")


async def rename_branch(checkout: UserGit, worktree: Worktree, about: str) -> None:
    """Names a worktree's branch after the words `about`, unless it has been pushed or is no longer checked out."""
    name, old = _name_from(about), worktree.branch
    if not name or re.fullmatch(rf"{BRANCH_PREFIX}{name}(-\d+)?", old):
        return
    if await checkout.branch() == old and old not in await _pushed(checkout):
        branch = await _claim_name(checkout, name, ("--move", old))
        await asyncio.to_thread(save, replace(worktree, branch=branch))


def _name_from(about: str) -> str:
    words = [word for word in re.findall(r"[^\W_]+", about[:200].lower()) if word not in _FILLERS]
    return "-".join(words[:_NAME_WORDS])[:_NAME_LENGTH].rstrip("-")


async def _pushed(git: UserGit) -> list[str]:
    return (await git.run("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")).split()


async def _claim_name(project: UserGit, name: str, before: Sequence[str], after: Sequence[str] = ()) -> str:
    """Runs `git branch` with the first free form of `name` between the other arguments, and returns that form."""
    # A name that was pushed before would have this branch's push rejected, or add it to another pull request.
    pushed = await _pushed(project)
    numbers = count(1)
    while True:
        number = next(numbers)
        branch = BRANCH_PREFIX + (name if name and number == 1 else f"{name or 'task'}-{number}")
        if branch in pushed:
            continue
        try:
            await project.run("branch", *before, branch, *after)
        except RolltopError:
            if not await project.commit_of(f"refs/heads/{branch}"):
                raise
        else:
            return branch


async def _copy_included(project: UserGit, worktree: Worktree) -> tuple[str, ...]:
    """Copies the files that are both ignored and named. Returns those that the checkout does not ignore."""
    top = project.repository.top
    if not (top / INCLUDE_FILE).is_file():
        return ()
    named = await project.names("ls-files", "--others", "--ignored", f"--exclude-from={top / INCLUDE_FILE}")
    ignored = await project.attempt("check-ignore", "--stdin", "-z", input=b"\0".join(map(os.fsencode, named)))
    await asyncio.to_thread(_copy, os.fsdecode(ignored.stdout).split("\0")[:-1], top, Path(worktree.checkout))
    checkout = await git_in(Path(worktree.checkout), project.supervisor)
    return tuple(await checkout.names("ls-files", "--others", "--exclude-standard"))


def _copy(names: list[str], top: Path, checkout: Path) -> None:
    for name in names:
        source, target = top / name, checkout / name
        if os.path.lexists(target) or not target.parent.resolve().is_relative_to(checkout):
            continue  # the base has a file of its own there, or a link that leads out
        target.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):  # a nested repository
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)
