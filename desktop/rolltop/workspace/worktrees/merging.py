"""Merges a worktree into its project's branch. The result is worked out first, so a conflict changes nothing."""

import asyncio
import os
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.git.repository import GITLINK, repository_at
from rolltop.workspace.user_git import GitRefusedError, UserGit, printed
from rolltop.workspace.worktrees.creation import checkout_git
from rolltop.workspace.worktrees.records import Worktree


class WorktreeWork(Record, frozen=True):
    """What a worktree has that its project lacks. `tip` is its last commit, and `tree` its files if they differ."""

    target: str
    tip: str
    tree: str = ""
    commits: int = 0
    uncommitted: int = 0


async def work_in(project: UserGit, worktree: Worktree) -> WorktreeWork:
    checkout = await checkout_git(worktree, project.supervisor)
    tip = await (checkout.commit_of("HEAD") if checkout else project.commit_of(f"refs/heads/{worktree.branch}"))
    target = await project.branch() or "HEAD"
    if not tip:
        return WorktreeWork(target, "")
    tree = await checkout.snapshot(worktree.unignored) if checkout else tip
    changed = await project.names("diff-tree", "-r", "--name-only", tip, tree)
    commits = int(await project.run("rev-list", "--count", tip, "--not", "HEAD", "--"))
    return WorktreeWork(target, tip, tree if changed else "", commits, len(changed))


async def merge(project: UserGit, worktree: Worktree, message: str) -> WorktreeWork:
    """Commits the uncommitted work with `message`, and merges all into the branch that the project has checked out."""
    project.require_nothing_under_way()
    if checkout := await checkout_git(worktree, project.supervisor):
        checkout.require_nothing_under_way()
        if unmerged := await checkout.names("diff-files", "--name-only", "--diff-filter=U"):
            raise RolltopError(f"{unmerged[0]} has a conflict in the worktree. Resolve it, and `git add` it, first.")
    work, head = await work_in(project, worktree), await project.commit_of("HEAD")
    if not (work.commits or work.tree):
        return work
    result = await _commit(project, work.tree, message, work.tip) if work.tree else work.tip
    if not await project.contains(result, head):
        summary = f"The worktree conflicts with {work.target}. Nothing was changed."
        advice = f"Commit your work here, run `git merge {work.target}`, resolve the conflicts and commit."
        sides = {head: work.target, result: worktree.branch}
        result = await merge_commit(project, sides, f"Merge branch '{worktree.branch}'", summary, advice)
    await advance(project, head, result)
    await _fetch_submodules(project, worktree, head, result)
    return work


async def merge_commit(git: UserGit, sides: dict[str, str], message: str, summary: str, advice: str) -> str:
    """Makes the commit that merges two `sides`, given with their names. A conflict raises `summary` and `advice`."""
    tree, conflicts = await _merged_tree(git, *sides)
    if conflicts:
        for commit, name in sides.items():
            conflicts = conflicts.replace(commit, name)
        raise GitRefusedError(summary, conflicts, advice)
    return await _commit(git, tree, message, *sides)


async def advance(project: UserGit, head: str, result: str) -> None:
    """Moves the branch and its files from `head` on to `result`, and keeps what is uncommitted."""
    await project.attempt("update-index", "-q", "--refresh")
    done = await project.attempt("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet", result)
    if done.code and not await _advance_under_edits(project, head, result):
        raise GitRefusedError("Your own work in the project is in the way. Nothing was changed.", printed(done))


async def _fetch_submodules(project: UserGit, worktree: Worktree, head: str, result: str) -> None:
    """Gives the project's submodules the commits that the merge names, which only the worktree's own may have."""
    fields = await project.names("diff-tree", "-r", "--raw", head, result)
    for description, name in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, commit, _ = description.split()
        if mode == GITLINK and (own := await asyncio.to_thread(repository_at, project.repository.top / name)):
            source, wanted = str(Path(worktree.checkout, name)), f"{commit}:refs/rolltop/merged/{commit}"
            await UserGit(own, project.supervisor).attempt(
                "fetch", "--no-recurse-submodules", "--no-tags", source, wanted
            )


async def _commit(git: UserGit, tree: str, message: str, *parents: str) -> str:
    signed = await git.lookup("config", "--type=bool", "commit.gpgSign") == "true"
    options = [*["-S"] * signed, *(f"-p{parent}" for parent in parents)]
    return await git.run("commit-tree", *options, tree, input=f"{message.strip()}\n".encode(errors="replace"))


async def _merged_tree(git: UserGit, ours: str, theirs: str) -> tuple[str, str]:
    """Returns the merged tree, and git's account of the conflicts if there are any."""
    done = await git.attempt("merge-tree", "--write-tree", "--name-only", ours, theirs)
    tree, _, rest = done.stdout.decode(errors="replace").partition("\n")
    if done.code not in (0, 1) or not tree:
        raise GitRefusedError("git could not merge. It must be version 2.38 or later.", printed(done))
    return tree, (rest.partition("\n\n")[2].strip() or rest) if done.code else ""


async def _advance_under_edits(project: UserGit, head: str, result: str) -> bool:
    """Moves the project to `result` where the user has edited other lines of the same files, which git refuses.

    The edits stay uncommitted, and staged if they were. Returns False, with nothing changed, if they conflict.
    """
    added = await project.names("diff-tree", "-r", "--name-only", "--diff-filter=A", head, result)
    if await asyncio.to_thread(any_in_the_way, project, added):
        return False
    async with project.spare_index() as env:
        staged = await project.run("write-tree", env=env)
        await project.run("add", "--update", env=env)
        edited = await project.run("write-tree", env=env)
        new_staged, conflicts = await _merged_tree(project, await project.scaffold(staged, head), result)
        new_edited, more = await _merged_tree(project, await project.scaffold(edited, head), result)
        if conflicts or more or await project.commit_of("HEAD") != head:
            return False
        if (await project.attempt("read-tree", "-m", "-i", staged, new_staged)).code:
            return False
        if (await project.attempt("read-tree", "-m", "-u", edited, new_edited, env=env)).code:
            await project.run("read-tree", "-m", "-i", new_staged, staged)
            return False
    await project.run("update-ref", "-m", "rolltop: merge", "HEAD", result, head)
    await project.attempt("update-index", "-q", "--refresh")
    return True


def any_in_the_way(project: UserGit, added: list[str]) -> bool:
    """Whether a new file would replace something, which `read-tree` does to ignored files without a word."""
    paths = [project.repository.top / name for name in added]
    folders = {folder for path in paths for folder in path.parents if project.repository.top in folder.parents}
    return any(map(os.path.lexists, paths)) or any(one.is_symlink() or one.is_file() for one in folders)
