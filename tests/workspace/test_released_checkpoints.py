"""Checkpoints that a release took still rewind. Each archive in `released/` holds that release's home and project.

In 0.1.0's, the first turn edits, the second runs a command, one file is reverted, and the third turn crashes.
In 0.2.0's, the first edits, and the second runs a command under the write log.
"""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from rolltop.core.commands import Rewind, UndoRewind
from rolltop.core.entries import Rewound, User
from rolltop.workspace.checkpoints.snapshot_store import checkpoints_folder, store_folder
from tests.support.agent import do
from tests.support.trees import picture


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
async def test_a_release_s_checkpoints_still_rewind(start_app, home, project, release):
    with tarfile.open(Path(__file__).with_name("released") / f"{release}.tar.xz") as archive:
        archive.extractall(project.parent, filter="fully_trusted")
    for path in (project.parent / "home").iterdir():
        path.rename(home.data / path.name)
    next(checkpoints_folder(home).iterdir()).rename(store_folder(home, project))
    with closing(sqlite3.connect(home.database)) as database, database:
        [(id,)] = database.execute("UPDATE sessions SET workspace = ? RETURNING id", [str(project)]).fetchall()
    session, left = start_app().open(id), picture(project)

    await do(session, Rewind(session.branch().ids_of(User)[0]))
    assert {name: content for name, (_, content) in picture(project).items()} == {
        "a.txt": b"one\r\n",
        "crash.txt": b"crash",
        "data": None,
        "data/big.csv": b"1,2\n" * 1_500_000,
        "link": Path("a.txt"),
        "run.sh": b"exit",
    }
    assert (project / "run.sh").stat().st_mode & 0o777 == 0o755
    await do(session, UndoRewind(next(session.branch().entries_of(Rewound)).id))
    assert picture(project) == left
