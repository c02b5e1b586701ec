"""Takes a worktree out of its repository by moving it whole to a shelf, from where it can be put back or emptied."""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.workspace.checkpoints.scope import is_dependency_folder
from rolltop.workspace.git.repository import Repository
from rolltop.workspace.processes.supervisor import Supervisor
from rolltop.workspace.user_git import UserGit
from rolltop.workspace.worktrees.creation import checkout_git, git_in
from rolltop.workspace.worktrees.records import Worktree, forget, save

FILES, GIT_FOLDER = "files", "git"


async def discard(project: UserGit, worktree: Worktree, sessions: dict[str, str]) -> None:
    """Shelves the checkout and deletes the branch. A ref outside the branches keeps its commits and what was staged."""
    tip = await project.commit_of(f"refs/heads/{worktree.branch}") or worktree.tip
    checkout = await checkout_git(worktree, project.supervisor)
    head = await checkout.commit_of("HEAD") if checkout else ""
    if commits := list(filter(None, [head, tip, await project.commit_of(worktree.keeping_ref)])):
        staged = await checkout.lookup("write-tree") if checkout else ""
        kept = await project.scaffold(staged or f"{commits[0]}^{{tree}}", *commits)
        await project.run("update-ref", worktree.keeping_ref, kept)
    await asyncio.to_thread(save, replace(worktree, tip=tip, discarded_by=worktree.discarded_by | sessions))
    await asyncio.to_thread(_shelve, project.repository, worktree)
    await project.attempt("branch", "-D", worktree.branch)  # git refuses if it is checked out elsewhere


async def restore(project: UserGit, worktree: Worktree) -> Worktree:
    """Undoes a discard. If the branch's name has been taken since, it gets another."""
    branch = worktree.branch
    while (taken := await project.commit_of(f"refs/heads/{branch}")) and (
        taken != worktree.tip or await project.lookup("branch", "--list", "--format=%(worktreepath)", branch)
    ):
        branch += "-restored"
    if worktree.tip and not taken:
        await project.run("branch", "--no-track", branch, worktree.tip)
    if (worktree.shelf / GIT_FOLDER).exists() and (worktree.shelf / FILES).exists():
        await asyncio.to_thread(_unshelve, project.repository, worktree, branch)
    elif not os.path.lexists(worktree.checkout):  # it had been removed by hand
        await project.run("worktree", "add", "--quiet", worktree.checkout, branch)
        await asyncio.to_thread(_drop_git_folder, worktree)
    restored = await asyncio.to_thread(save, replace(worktree, branch=branch, tip="", discarded_by={}))
    await project.run("update-ref", "-d", worktree.keeping_ref)
    return restored


async def remove(project: UserGit, worktree: Worktree, as_of: int) -> list[str]:
    """Removes a worktree whose work git held at the time `as_of`. Returns the other files, which stay on its shelf."""
    held: list[str] = []
    if checkout := await checkout_git(worktree, project.supervisor):
        tagged = await checkout.names("ls-files", "-v", "--cached", "--others", "--exclude-standard")
        held = [line[2:] for line in tagged if line[0] in "H?"]  # git was told to overlook changes to the others
    await asyncio.to_thread(_shelve, project.repository, worktree)
    tip = await project.commit_of(f"refs/heads/{worktree.branch}")
    if tip and (tip == worktree.start or await project.contains("HEAD", tip)):
        await project.attempt("branch", "-D", worktree.branch)
    return await asyncio.to_thread(_empty_shelf, worktree, {*held} - {*worktree.unignored}, as_of)


async def erase(worktree: Worktree, supervisor: Supervisor) -> None:
    """Deletes for good what a discard has kept."""
    with suppress(RolltopError):  # the project may be gone
        await (await git_in(Path(worktree.project), supervisor)).run("update-ref", "-d", worktree.keeping_ref)
    await asyncio.to_thread(shutil.rmtree, worktree.shelf, ignore_errors=True)
    await asyncio.to_thread(forget, worktree)


def _shelve(project: Repository, worktree: Worktree) -> None:
    """The worktree's own git folder goes along, since it has the index and the repositories of submodules."""
    checkout = Path(worktree.checkout)
    try:
        worktree.shelf.mkdir(mode=0o700, exist_ok=True)
        if os.path.lexists(checkout):
            checkout.rename(worktree.shelf / FILES)
        for pointer in project.common.glob("worktrees/*/gitdir"):
            if (pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve() == checkout / ".git":
                shutil.move(pointer.parent, worktree.shelf / GIT_FOLDER)
    except OSError as error:
        raise RolltopError(f"{checkout} could not be removed ({error}). Close what uses it, and try again.") from None
    with suppress(OSError):
        (project.common / "worktrees").rmdir()


def _unshelve(project: Repository, worktree: Worktree, branch: str) -> None:
    files, checkout = worktree.shelf / FILES, Path(worktree.checkout)
    git_dir = project.common / "worktrees" / Path(os.fsdecode((files / ".git").read_bytes()).strip()).name
    if git_dir.exists():
        git_dir = git_dir.with_name(f"restored-{os.urandom(4).hex()}")
    head = worktree.shelf / GIT_FOLDER / "HEAD"
    try:
        if head.read_bytes().strip() == os.fsencode(f"ref: refs/heads/{worktree.branch}"):
            head.write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n"))
        (files / ".git").unlink()  # Windows does not overwrite a hidden file
        (files / ".git").write_bytes(os.fsencode(f"gitdir: {git_dir.as_posix()}\n"))
        checkout.parent.mkdir(exist_ok=True)
        files.rename(checkout)
        shutil.move(worktree.shelf / GIT_FOLDER, git_dir)
        worktree.shelf.rmdir()
    except OSError as error:
        raise RolltopError(f"The worktree could not be put back ({error}). Its files are in {files}.") from None


def _drop_git_folder(worktree: Worktree) -> None:
    shutil.rmtree(worktree.shelf / GIT_FOLDER, ignore_errors=True)
    with suppress(OSError):
        worktree.shelf.rmdir()


def _empty_shelf(worktree: Worktree, held: set[str], as_of: int) -> list[str]:
    """Deletes the files that git holds, those from the set-up, installed packages and caches. Returns the rest."""
    files = worktree.shelf / FILES

    def sweep(folder: Path, prefix: str) -> list[str]:
        kept = []
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            name = prefix + entry.name
            try:
                if not entry.is_dir(follow_symlinks=False):
                    changed = entry.stat(follow_symlinks=False)
                    limit = as_of if name in held else worktree.ready
                    if name != ".git" and max(changed.st_ctime_ns, changed.st_mtime_ns) > limit:
                        kept.append(name)
                    else:
                        os.unlink(entry)  # noqa: PTH108 (a Path would cost more than the call)
                elif os.path.lexists((path := Path(entry)) / ".git"):
                    kept.append(f"{name}/")
                elif is_dependency_folder(path.as_posix()):
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    kept += sweep(path, f"{name}/")
            except OSError:
                kept.append(name)
        with suppress(OSError):
            folder.rmdir()
        return kept

    kept = sweep(files, "") if files.is_dir() else []
    if not (worktree.shelf / GIT_FOLDER / "modules").exists():
        _drop_git_folder(worktree)
    return kept
