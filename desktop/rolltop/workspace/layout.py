"""What a sandboxed command sees of the machine, whichever sandbox enforces it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from rolltop.core.home import Home
from rolltop.workspace.listing import repository_top

Access = Literal["hidden", "read", "write"]
# The rule of the deepest path holds. What no rule covers can be read.
Layout = dict[Path, Access]

_PRIVATE = ("/home", "/root", "/Users", "/run", "/tmp", "/var/tmp", "/mnt", "/media", "/Volumes")

# Under the home folder. Downloaded packages are shown without the folders that they are unpacked or built in: those
# are the sandbox's own, so nothing that it does can end up in a build of the user's.
_TOOLCHAINS = """
    .gitconfig .config/git/config .config/git/ignore .config/git/attributes .gitignore .gitignore_global
    .rustup .pyenv .virtualenvs .conda/envs .local/bin .local/lib .local/pipx .cache/pypoetry/virtualenvs
    .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/share/virtualenvs .local/share/hatch
    .nvm .volta .fnm .local/share/fnm .local/share/pnpm .bun/bin .deno/bin .cache/node/corepack .cache/ms-playwright
    go/bin go/pkg/mod .sdkman .m2/repository .rbenv .rvm .gem/ruby .dotnet .nuget/packages .ghcup .opam
    .asdf .tool-versions .local/share/mise .config/mise .nix-profile
"""
_CARGO = ("bin", "config.toml", "registry/index", "registry/cache", "git/db")
_TOOL_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR")
_BESIDE_BIN = ("lib", "lib64", "libexec", "pyvenv.cfg")


def user_home() -> Path:
    return _real(Path.home())


def project_top(root: Path) -> Path:
    """The repository that the workspace is part of, unless that is a whole home or temporary folder."""
    top = repository_top(root)
    return root if top is None or too_wide(top) else top


def too_wide(folder: Path) -> bool:
    """Whether showing this folder would show one that is to be hidden."""
    return any(hidden.is_relative_to(folder) for hidden in _private_folders())


def machine_layout(home: Home, env: Mapping[str, str], readable: Sequence[str]) -> Layout:
    """The part that does not depend on the workspace. Blocks."""
    layout: Layout = dict.fromkeys([*_private_folders(), _real(home.data), _real(home.config)], "hidden")
    wanted = [user_home() / name for name in _TOOLCHAINS.split()]
    wanted += [Path(env.get("CARGO_HOME") or user_home() / ".cargo", name) for name in _CARGO]
    wanted += [Path(env[name]) for name in _TOOL_VARIABLES if name in env]
    wanted += [Path(name).expanduser() for name in readable] + [home.config / "skills", home.data / "skills"]
    wanted += [path for folder in os.get_exec_path(env) for path in _installation(Path(folder))]
    return shown({path: access for path, access in layout.items() if path.is_dir()}, wanted)


def project_layout(machine: Layout, root: Path, protected: Iterable[Path], writable: bool) -> Layout:
    """Adds the workspace, with the rest of its repository to read. Blocks."""
    top = project_top(root)
    layout = shown(machine, [top, *_git_folders(top)])
    layout[root] = "write" if writable else "read"
    return layout | {path: "read" for path in map(_real, protected) if path.is_relative_to(root) and path.exists()}


def interpreters(root: Path) -> list[Path]:
    """What the project's virtual environments were made from."""
    return [path for name in (".venv", "venv", "env") for path in _base_python(root / name)]


def access_to(layout: Layout, path: Path) -> Access:
    return next((layout[above] for above in (path, *path.parents) if above in layout), "read")


def shown(layout: Layout, paths: Iterable[Path]) -> Layout:
    """Makes paths readable, and what they link to."""
    layout = dict(layout)
    existing = [path for path in paths if path.is_absolute() and os.path.exists(path)]  # noqa: PTH110 (never raises)
    for path in sorted({*map(Path, map(os.path.normpath, existing)), *map(_real, existing)}):
        if access_to(layout, path) == "hidden" and path not in layout and not too_wide(_real(path)):
            layout[path] = "read"
    return layout


def _private_folders() -> list[Path]:
    return [user_home(), *(_real(Path(name)) for name in (*_PRIVATE, tempfile.gettempdir()))]


def _installation(folder: Path) -> Iterator[Path]:
    """A folder on PATH, and what its programs need. Their parent as a whole may hold anything."""
    yield folder
    if folder.name == "bin":
        yield from (folder.parent / name for name in _BESIDE_BIN)
        yield from _base_python(folder.parent)


def _base_python(environment: Path) -> Iterator[Path]:
    with suppress(OSError):
        settings = environment / "pyvenv.cfg"
        for line in settings.read_text(errors="replace").splitlines() if settings.is_file() else ():
            name, _, value = line.partition("=")
            folder = Path(value.strip())
            if name.strip() == "home" and folder.name == "bin" and any(folder.glob("python3*")):
                yield from (folder, folder.parent / "lib", folder.parent / "include")


def _git_folders(top: Path) -> list[Path]:
    """Where the history of a worktree or a submodule is."""
    with suppress(OSError):
        if (top / ".git").is_file():
            own = _real(top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip())
            if (own / "commondir").is_file():
                return [own, _real(own / os.fsdecode((own / "commondir").read_bytes()).strip())]
            return [own] if (own / "HEAD").is_file() else []
    return []


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
