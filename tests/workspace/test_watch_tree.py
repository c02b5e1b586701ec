from contextlib import closing

import pytest

from rolltop.workspace.watch_tree import AllAtOnce, FileList, FolderByFolder
from tests.support.desk import until
from tests.support.trees import plant


@pytest.fixture
def files(project):
    plant(project, {"a.py": "a", "src/b.py": "b", "node_modules/m/i.js": "i", ".gitignore": "build/", "build/x": "x"})
    (project / "hollow").mkdir()
    with closing(FileList(project, 1000)) as listed:
        yield listed


def test_the_list_follows_files_that_come_go_and_are_ignored(project, files):
    assert files.current() == [".gitignore", "a.py", "src/b.py"]
    plant(project, {"hollow/new/c.py": "c"})
    (project / "src").rename(project / "lib")
    assert files.current() == [".gitignore", "a.py", "lib/b.py", "hollow/new/c.py"]
    plant(project, {"hollow/new/d.py": "d"})
    assert "hollow/new/d.py" in files.current()
    plant(project, {".gitignore": "build/\nhollow/"})
    assert files.current() == [".gitignore", "a.py", "lib/b.py"]


def test_edits_and_churn_in_built_folders_cause_no_new_listing(project, files):
    first = files.current()
    plant(project, {"a.py": "edited", "node_modules/n.js": "n", "build/y": "y"})
    assert files.current() is first


def test_the_list_is_current_without_any_watch(project, files, monkeypatch):
    monkeypatch.setattr("watchdog.observers.inotify_c.inotify_add_watch", lambda *_: -1)
    for name in ("src/c.py", "src/d.py", "e.py"):
        plant(project, {name: ""})
        assert name in files.current()


@pytest.mark.parametrize("kind", [FolderByFolder, AllAtOnce])
async def test_both_kinds_of_watch_report_sources_and_not_dependencies(project, files, kind):
    heard = set()
    with closing(kind(project)) as watch:
        plant(project, {"node_modules/m/i.js": "j", "src/b.py": "c"})
        await until(lambda: heard.update(watch.take()) or str(project / "src/b.py") in heard)
    assert not [path for path in heard if "node_modules" in path]
