"""Which files are a project's tests, and the command that runs those near some files. Call it from a worker thread."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from rolltop.workspace.relevance.project_text import ProjectText

_TEST_FILE = re.compile(
    r"(^|/)(tests?(_[^/]*)?|[^/]*[._](test(-d)?|tst|spec)|(tests?|spec|__tests__)/.*)\.(py|[cm]?[jt]sx?|go|rs|rb|java|sh)$"
)
_PYTHON = f"{'python' if sys.platform == 'win32' else 'python3'} -B"
_BY_MANIFEST = {"go.mod": "go test ./...", "Cargo.toml": "cargo test -q --offline"}


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def suite_commands(project: ProjectText, near: Sequence[str]) -> list[str]:
    """The ways to run the tests, the likeliest first: a later one is for when an earlier one is not installed."""
    tests = list(filter(is_test, project.files))
    python = [path for path in tests if path.endswith(".py") and "test" in PurePosixPath(path).name]
    stems = {PurePosixPath(path).stem.removeprefix("test_") for path in near}
    own = [path for path in tests if re.sub(r"^test_|[._](test|spec)$", "", PurePosixPath(path).stem) in stems]
    if python and not any(path.endswith(("js", "ts", ".go", ".rs")) for path in near):
        chosen = [path for path in own if path in python] or (python if len(python) == 1 else [])
        paths, start = shlex.join(f"./{path}" for path in chosen), "PYTHONPATH=src " * any(map(_is_src, project.files))
        pytest = f"{start}{_PYTHON} -m pytest -qx --tb=short -p no:cacheprovider {paths}"
        return [pytest.strip(), f"{start}{_PYTHON} -m unittest -f {paths}".strip()]
    commands = [command for manifest, command in _BY_MANIFEST.items() if manifest in project.files]
    scripts = shlex.join(f"./{path}" for path in own or tests if path.endswith("js"))
    has_script = re.search(r'"test":\s*"(?!echo)', "".join(project.lines("package.json")))
    return commands + ["npm test --silent"] * bool(has_script) + [f"node --test {scripts}"] * bool(scripts)


def _is_src(path: str) -> bool:
    return path.startswith("src/")
