"""Whether git tracks a file in a folder, for each form of the index."""

import pytest

from rolltop.workspace.checkpoints.tracked import holds_tracked_files
from tests.support.git import git
from tests.support.trees import plant


@pytest.mark.parametrize("ids", ["sha1", "sha256"])
@pytest.mark.parametrize("form", ["--index-version=2", "--index-version=4", "--split-index"])
def test_tracked_folders_are_found(project, ids, form):
    tracked = ["app/node", "app/node_modules/pkg/a.js", f"{'long/' * 40}a", "lib/.venv/b", "lib/node_modules.txt"]
    plant(project, dict.fromkeys([*tracked, "app/later", "node_modules/a", "lib/node_modules/a"], "text"))
    git(project, "init", f"--object-format={ids}")
    git(project, "add", *tracked)
    git(project, "add", "--intent-to-add", "app/later")
    git(project, "update-index", form)
    folders = ["app/node_modules", "lib/.venv", "node_modules", "lib/node_modules"]
    assert [holds_tracked_files(project / name) for name in folders] == [True, True, False, False]
    git(project, "add", "node_modules")
    assert holds_tracked_files(project / "node_modules")
