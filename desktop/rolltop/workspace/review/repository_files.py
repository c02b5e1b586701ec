"""Asks git which files differ between a commit, the index and the working tree, and reads and sets their versions."""

import asyncio
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.workspace.checkpoints.large_files import LARGE
from rolltop.workspace.committing import without_programs
from rolltop.workspace.user_git import GitRefusedError, UserGit, printed

BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "develop")
_NOTHING = "000000"
_MOST_PAIRED = 1000


class Blob(Record, frozen=True):
    """A file as a commit or the index has it."""

    mode: str
    id: str


class StatusEntry(Record, frozen=True):
    """A file that is not as HEAD has it. It is `unstaged` if the working tree differs from the index."""

    head: Blob | None
    index: Blob | None
    unstaged: bool
    exists: bool = True
    conflict: bool = False


class Difference(Record, frozen=True):
    """A file that differs from the base. Names are from the top of the repository, and `was` is one before a rename."""

    name: str
    base: Blob | None
    exists: bool = True
    was: str = ""


class RepositoryFiles:
    """Reading runs no program that the repository names. Staging and checking out do, since the user asked."""

    def __init__(self, git: UserGit) -> None:
        self.git, self.top = git, git.repository.top

    async def status(self, names: Sequence[str] = (), filters: bool = False) -> dict[str, StatusEntry]:
        """Of these files, or else of all. Without its `filters`, a file that has one may wrongly count as unstaged."""
        options = ("--porcelain=v2", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty", "-z")
        arguments = ("status", *options, *_literal(names))
        output = os.fsencode(await self.git.run(*arguments)) if filters else await self._read(*arguments)
        return await asyncio.to_thread(_parse_status, output)

    async def base(self, chosen: str = "") -> tuple[str, str]:
        """Returns the name of the branch's base, and the commit at which the branch left it."""
        for name in filter(None, (chosen, *BASES)):
            if commit := await self.git.lookup("merge-base", "--end-of-options", "HEAD", name):
                short = await self.git.lookup("rev-parse", "--abbrev-ref", name) if name == BASES[0] else name
                return short or name, commit
        raise RolltopError("This branch has no base such as main. Choose one in the list above.")

    async def differences(self, base: str, status: Mapping[str, StatusEntry]) -> list[Difference]:
        """Lists what differs between a commit and the working tree. With no commit yet, `base` is empty."""
        staged = await self._read("diff-index", "--cached", "--raw", "-M", "-z", base, "--") if base else b""
        return await asyncio.to_thread(self._differences, staged, status, bool(base))

    async def contents(self, blobs: Iterable[Blob]) -> dict[str, bytes]:
        """Reads blobs, by id, apart from those that are too large to compare."""
        if not (ids := {blob.id for blob in blobs}):
            return {}
        sizes = (await self._read("cat-file", "--batch-check", input="\n".join(ids).encode())).splitlines()
        small = [words[0] for words in map(bytes.split, sizes) if words[1] == b"blob" and int(words[2]) <= LARGE]
        output, found, at = await self._read("cat-file", "--batch", input=b"\n".join(small)), {}, 0
        for id in small:
            start = output.index(b"\n", at) + 1
            at = start + int(output[at:start].split()[2]) + 1
            found[id.decode()] = output[start : at - 1]
        return found

    async def filtered(self, names: Iterable[str]) -> set[str]:
        """Those files that git stores in another form, as with LFS, so that their lines cannot be compared."""
        asked = ("check-attr", "-z", "--stdin", "filter", "working-tree-encoding")
        words = os.fsdecode(await self._read(*asked, input=_joined(names))).split("\0")
        return {name for name, value in zip(words[::3], words[2::3], strict=False) if not value.startswith("uns")}

    async def converted(self, files: Mapping[str, bytes]) -> set[str]:
        """Those of these files of the working tree whose CRLF git turns into LF."""
        if not (names := [name for name, data in files.items() if b"\r\n" in data and "\n" not in name]):
            return set()
        ids: list[bytes] = []
        with suppress(GitRefusedError):  # one was deleted meanwhile
            listed = os.fsencode("".join(f"./{name}\n" for name in names))
            ids = (await self._read("hash-object", "--stdin-paths", input=listed)).split()
        pairs = zip(names, map(bytes.decode, ids), strict=False)
        return {name for name, id in pairs if _id_of(files[name].replace(b"\r\n", b"\n"), id) == id}

    async def indexed(self, names: Sequence[str]) -> dict[str, Blob | None]:
        found: dict[str, Blob | None] = dict.fromkeys(names)
        listed = await self._read("ls-files", "--stage", "-z", *_literal(names))
        for line in os.fsdecode(listed).split("\0"):
            facts, _, name = line.partition("\t")
            if name in found:
                found[name] = Blob(*facts.split()[:2])
        return found

    async def stage(self, names: Sequence[str]) -> None:
        await self.git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=_joined(names))

    async def stage_content(self, name: str, mode: str, content: bytes) -> None:
        id = await self.git.run("hash-object", "-w", "--no-filters", "--stdin", input=content)
        await self.set_index({name: Blob(mode, id)})

    async def set_index(self, blobs: Mapping[str, Blob | None], env: Mapping[str, str] = {}) -> None:
        if gone := [name for name, blob in blobs.items() if not blob]:
            await self.git.run("update-index", "--force-remove", "-z", "--stdin", env=env, input=_joined(gone))
        if entries := [f"{blob.mode} {blob.id}\t{name}" for name, blob in blobs.items() if blob]:
            await self.git.run("update-index", "-z", "--index-info", env=env, input=_joined(entries))

    async def check_out(self, name: str, blob: Blob, folder: Path) -> Path:
        """Writes a file under `folder` just as git would write it in the working tree."""
        env = {"GIT_INDEX_FILE": str(folder / "index")}
        await self.set_index({name: blob}, env)
        await self.git.run("checkout-index", f"--prefix={folder.as_posix()}/files/", "--", name, env=env)
        return folder / "files" / name

    @cached_property
    def _quiet(self) -> asyncio.Future[dict[str, str]]:
        return asyncio.ensure_future(without_programs(self.git))

    async def _read(self, *arguments: str, input: bytes | None = None) -> bytes:
        done = await self.git.attempt(*arguments, env=await asyncio.shield(self._quiet), input=input)
        if done.code:
            raise GitRefusedError(f"git {arguments[0]} failed.", printed(done))
        return done.stdout

    def _differences(self, staged: bytes, status: Mapping[str, StatusEntry], has_base: bool) -> list[Difference]:
        found, words = {}, iter(os.fsdecode(staged).split("\0")[:-1])
        for facts in words:
            mode, _, id, _, letter = facts[1:].split()
            was, name = next(words) if letter[0] == "R" else "", next(words)
            exists = status[name].exists if name in status else letter != "D"
            found[name] = Difference(name, _blob(mode, id), exists, was)
        for one in [one for one in found.values() if one.was]:
            if not one.exists or (one.was in status and status[one.was].exists):  # it is a rename only in the index
                found[one.was] = Difference(one.was, one.base, one.was in status and status[one.was].exists)
                found[one.name] = Difference(one.name, None, one.exists)
        moved = {one.was for one in found.values()}
        for name, entry in status.items():
            if name not in found and name not in moved:
                found[name] = Difference(name, entry.index if has_base else None, entry.exists)
        self._pair_renames(found)
        return sorted(found.values(), key=lambda one: one.name)

    def _pair_renames(self, found: dict[str, Difference]) -> None:
        """Git sees no rename until it is staged. A new file with just the bytes of a deleted one is taken for one."""
        gone = {one.base.id: one for one in found.values() if one.base and not one.exists}
        for new in [one for one in found.values() if not one.base][: _MOST_PAIRED if gone else 0]:
            with suppress(OSError):
                path = self.top / new.name
                small = gone and path.is_file() and not path.is_symlink() and 0 < path.stat().st_size <= LARGE
                if small and (old := gone.pop(_id_of(path.read_bytes(), next(iter(gone))), None)):
                    found[new.name] = Difference(new.name, found.pop(old.name).base, was=old.name)


def _parse_status(output: bytes) -> dict[str, StatusEntry]:
    found: dict[str, StatusEntry] = {}
    untracked = StatusEntry(None, None, True)
    for line in os.fsdecode(output).split("\0"):
        if line.startswith("1 "):
            _, letters, _, head_mode, index_mode, mode, head, index, name = line.split(" ", 8)
            blobs = _blob(head_mode, head), _blob(index_mode, index)
            found[name] = StatusEntry(*blobs, letters[1] != ".", mode != _NOTHING)
        elif line.startswith("u "):
            _, _, _, _, our_mode, _, mode, _, ours, _, name = line.split(" ", 10)
            found[name] = StatusEntry(_blob(our_mode, ours), _blob(our_mode, ours), True, mode != _NOTHING, True)
        elif line.startswith("? "):  # HEAD has it too, after `git rm --cached`
            name = line[2:].removesuffix("/")
            found[name] = StatusEntry(found[name].head, None, True) if name in found else untracked
    return found


def _blob(mode: str, id: str) -> Blob | None:
    return None if mode == _NOTHING else Blob(mode, id)


def _id_of(data: bytes, like: str) -> str:
    """The id that git gives these bytes, in a repository whose ids are as long as `like`."""
    return hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0%b" % (len(data), data)).hexdigest()


def _literal(names: Iterable[str]) -> list[str]:
    return ["--", *(f":(literal){name}" for name in names)]


def _joined(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))
