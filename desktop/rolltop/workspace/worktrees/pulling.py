"""Brings a remote's new commits into a working tree. As in the merge of a worktree, a conflict changes nothing."""

import asyncio
import re
from contextlib import suppress

from rolltop.core.errors import RolltopError
from rolltop.workspace.committing import PushTarget
from rolltop.workspace.user_git import GitRefusedError, UserGit, printed
from rolltop.workspace.worktrees.merging import advance, any_in_the_way, merge_commit

_BEHIND = re.compile(r"\[rejected\] .*\((?:fetch first|non-fast-forward)\)")  # git does not translate these
_KEEP = "If I have uncommitted work, keep it and leave it uncommitted."


def needs_pull(refusal: GitRefusedError) -> bool:
    """Whether git refused a push because the remote has commits that the branch lacks."""
    return bool(_BEHIND.search(refusal.words))


async def fetch(git: UserGit, target: PushTarget) -> str:
    """Fetches the branch that a push goes to, and returns its last commit."""
    await git.run("fetch", "--no-recurse-submodules", "--", target.remote, f"refs/heads/{target.branch}")
    return await git.commit_of("FETCH_HEAD")


async def take_in(git: UserGit, target: PushTarget, theirs: str) -> int:
    """Merges a commit that was fetched, or rebases on it if git is set to. Returns the number of new commits."""
    git.require_nothing_under_way()
    if await git.branch() != target.branch:
        raise RolltopError(f"{target.branch} is no longer checked out. Nothing was pulled.")
    if not (head := await git.commit_of("HEAD")):
        raise RolltopError(f"{target.branch} has no commit yet. Commit first.")
    if not (new := int(await git.run("rev-list", "--count", theirs, "--not", head, "--"))):
        return 0
    name = f"{target.remote}/{target.branch}"
    name = name if await git.commit_of(name) == theirs else theirs
    if await git.contains(theirs, head):
        await advance(git, head, theirs)
    elif rebase := await _rebase_command(git, target.branch):
        await _rebase(git, rebase, name, target.branch)
    elif await git.lookup("config", "pull.ff") == "only":
        refused = await git.attempt("merge", "--ff-only", "--no-autostash", theirs)
        advice = f"Run `git rebase {name}`, and resolve any conflicts. {_KEEP}"
        raise GitRefusedError("Nothing was pulled, because pull.ff is set to only.", printed(refused), advice)
    else:
        advice = f"Run `git merge {name}`, resolve the conflicts and commit. {_KEEP}"
        summary = f"{name} conflicts with {target.branch}. Nothing was changed."
        sides = {head: target.branch, theirs: name}
        await advance(git, head, await merge_commit(git, sides, f"Merge {name} into {target.branch}", summary, advice))
    return new


async def _rebase_command(git: UserGit, branch: str) -> tuple[str, ...]:
    """The rebase that the user's settings ask of a pull, or nothing if they ask for a merge."""
    setting = await git.lookup("config", f"branch.{branch}.rebase") or await git.lookup("config", "pull.rebase")
    if setting.lower() in ("", "false", "no", "off", "0"):
        return ()
    return ("rebase", "--rebase-merges") if setting in ("merges", "m") else ("rebase",)


async def _rebase(git: UserGit, command: tuple[str, ...], onto: str, branch: str) -> None:
    added = await git.names("diff-tree", "-r", "--name-only", "--diff-filter=A", "HEAD", onto)
    if await asyncio.to_thread(any_in_the_way, git, added):  # a rebase would overwrite an ignored file
        summary = f"A file of yours is in the way of those that {onto} adds. Nothing was changed."
        raise GitRefusedError(summary, "\n".join(added))
    done = await git.attempt(*command, "--no-autostash", onto)
    if done.code:
        with suppress(GitRefusedError):  # it may never have begun
            await git.run("rebase", "--abort")
        advice = f"Run `git {' '.join(command)} {onto}`, and resolve any conflicts. {_KEEP}"
        raise GitRefusedError(f"{branch} could not be rebased on {onto}. Nothing was changed.", printed(done), advice)
