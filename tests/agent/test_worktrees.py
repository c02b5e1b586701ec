"""A session's worktree, from its making to its merge or discard."""

import shutil
from pathlib import Path

import pytest

from rolltop.agent.worktrees.set_up import SCRIPT, SetUpScript
from rolltop.core.commands import Rewind, Send
from rolltop.core.entries import Notice, User
from rolltop.core.errors import RolltopError
from rolltop.workspace.user_git import GitRefusedError
from tests.support.agent import ask, bodies, do, until
from tests.support.git import git, git_state, make_repository, write_script
from tests.support.scripted import call, hold, say
from tests.support.trees import picture, plant

LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture(autouse=True)
def repository(project):
    make_repository(project, a=LINES, b="bee\n", **{".gitignore": "*.log\n.env\nnode_modules\n"})


async def start(open_sessions, project, **options):
    session, _ = await open_sessions.create_in_worktree(project, **options)
    return session, Path(session.record.workspace)


def commit(folder, **files):
    plant(folder, files)
    git(folder, "add", *files)
    git(folder, "commit", "-qm", f"Write {' '.join(files)}")


def files(folder):
    return {name: value for name, value in picture(folder).items() if not str(name).startswith(".git/")}


def traces(project, home):
    refs = git(project, "for-each-ref", "--format=%(refname:short)").split()
    left = [*(home.data / "worktrees").iterdir(), *git(project, "worktree", "list").splitlines()[1:]]
    return [ref for ref in refs if "rolltop" in ref] + left


async def test_a_worktree_starts_from_the_project_or_a_chosen_base(open_sessions, project, home):
    git(project, "branch", "release")
    commit(project, c="sea")
    _, one = await start(open_sessions, project, about="Please fix the parser!")
    commit(one, d="dee")
    _, two = await start(open_sessions, one, about="Fix the parser")
    _, three = await start(open_sessions, one, base="release")
    assert (two / "c").exists() and not (two / "d").exists() and not (three / "c").exists()
    branches = [git(folder, "branch", "--show-current") for folder in (one, two, three)]
    assert branches == ["rolltop/fix-parser", "rolltop/fix-parser-2", "rolltop/task-1"]
    with pytest.raises(RolltopError, match="no branch, tag or commit '--force'"):
        await start(open_sessions, project, base="--force")


async def test_a_merge_takes_all_work_and_keeps_the_users_own(open_sessions, server, project, home):
    store = open_sessions.services.store
    store.memories.add(str(project), "Use tabs.")
    write_script(project / ".git/hooks/post-merge", "touch hooked")
    session, folder = await start(open_sessions, project)
    server.script(call("read", paths=["a"]), call("edit", path="a", old="\n2\n", new="\ntwo\n"), say("Done"))
    await ask(session, "spell two")
    assert "Use tabs." in str(server.requests[0])
    commit(folder, c="sea")
    plant(folder, {"new": "n", "run.log": "kept", "node_modules/x/y.js": ""})
    commit(project, d="dee")
    plant(project, {"b": "staged\n", "mine": "m"})
    git(project, "add", "b")
    report = await open_sessions.worktrees.merge(session.record)
    assert git(project, "status", "-s").splitlines() == ["M  b", "?? mine"] and not folder.exists()
    assert {"c", "d", "new"} < {*git(project, "ls-files").split()} and "two" in (project / "a").read_text()
    assert git(project, "log", "-1", "--format=%an %s", "HEAD^2") == "Ada Spell two"
    [shelf] = traces(project, home)
    assert [path.name for path in shelf.rglob("*") if path.is_file()] == ["run.log"] and str(shelf) in report
    session = open_sessions.open(session.id)
    server.script(say("Here"))
    await ask(session, "Where?")
    assert session.record.workspace == str(project) and len(store.memories.of(str(project))) == 1
    assert "changed_files" not in [notice.topic for notice in bodies(session, Notice)]
    await do(session, Rewind(1))
    assert (project / "a").read_text() == LINES and (project / "c").exists()


async def test_the_users_edits_to_other_lines_stay_uncommitted(open_sessions, project, home):
    session, folder = await start(open_sessions, project)
    plant(folder, {"a": LINES.replace("\n2\n", "\ntwo\n"), "new": "n"})
    plant(project, {"a": (staged := LINES.replace("10", "ten"))})
    git(project, "add", "a")
    plant(project, {"a": staged.replace("18", "eighteen")})
    await open_sessions.worktrees.merge(session.record)
    versions = git(project, "show", "HEAD:a"), git(project, "show", ":a"), (project / "a").read_text()
    words = [[word for word in text.split() if word.isalpha()] for text in versions]
    assert words == [["two"], ["two", "ten"], ["two", "ten", "eighteen"]]
    assert git(project, "status", "-s") == "MM a" and traces(project, home) == []


@pytest.mark.parametrize(
    ("mine", "words"),
    [
        (lambda project: commit(project, b="mine\n"), "Merge conflict in b"),
        (lambda project: plant(project, {"b": "mine\n"}), "would be overwritten"),
        (lambda project: plant(project, {"new": "mine"}), "would be overwritten"),
        (lambda project: plant(project, {"x.log": "mine"}), "would be overwritten"),
    ],
)
async def test_a_conflict_changes_nothing(open_sessions, project, mine, words):
    session, folder = await start(open_sessions, project)
    plant(folder, {"b": "theirs\n", "new": "n", "x.log": "forced"})
    git(folder, "add", "-f", "x.log")
    mine(project)
    before = [(files(one), git_state(one)) for one in (project, folder)]
    with pytest.raises(GitRefusedError, match=words):
        await open_sessions.worktrees.merge(session.record)
    assert [(files(one), git_state(one)) for one in (project, folder)] == before
    assert open_sessions.open(session.id) is session


async def test_a_discard_is_undone_whole_until_the_session_is_deleted(open_sessions, server, project, home):
    session, folder = await start(open_sessions, project)
    server.script(call("write", path="new", content="n"), say("Done"))
    await ask(session, "Write")
    commit(folder, c="sea")
    plant(folder, {"b": "staged\n", "run.log": "ignored"})
    git(folder, "add", "b")
    plant(folder, {"b": "edited\n"})
    before, own = (files(folder), git_state(folder)), files(project)
    await open_sessions.worktrees.discard(session.record)
    assert not folder.exists() and files(project) == own and git(project, "branch") == "* main"
    assert await open_sessions.open(session.id).rewinder.changes() == []
    git(project, "gc", "-q", "--prune=now")
    await open_sessions.worktrees.restore(session.id)
    assert (files(folder), git_state(folder)) == before and git(folder, "show", ":b") == "staged"
    assert len(await open_sessions.open(session.id).rewinder.changes()) == 1
    await open_sessions.worktrees.discard(session.record)
    git(project, "branch", "rolltop/task-1")
    assert "task-1-restored" in await open_sessions.worktrees.restore(session.id)
    assert git(folder, "log", "-1", "--format=%s") == "Write c"
    await open_sessions.worktrees.discard(session.record)
    await open_sessions.delete(session.id)
    assert traces(project, home) == ["rolltop/task-1"]


async def test_an_unused_worktree_leaves_nothing_but_one_with_work_stays(open_sessions, project, home):
    plant(project, {".worktreeinclude": ".env\nloose\n", ".env": "A=1", "loose": "", "other.log": ""})
    session, folder = await start(open_sessions, project)
    assert {path.name for path in folder.iterdir()} == {".git", ".gitignore", "a", "b", ".env"}
    await open_sessions.close(session.id)
    assert traces(project, home) == []
    session, folder = await start(open_sessions, project)
    await open_sessions.worktrees.discard(session.record)
    assert traces(project, home) == []
    session, folder = await start(open_sessions, project)
    plant(folder, {"by-hand": ""})
    await open_sessions.close(session.id)
    assert (folder / "by-hand").exists()


async def test_a_copied_secret_is_not_committed_where_the_base_does_not_ignore_it(open_sessions, project):
    plant(project, {".worktreeinclude": "key\n", "key": "secret", ".gitignore": "key\n"})
    session, folder = await start(open_sessions, project)
    plant(folder, {"new": (folder / "key").read_text()})
    await open_sessions.worktrees.merge(session.record)
    assert git(project, "ls-files").split() == [".gitignore", "a", "b", "new"]


@pytest.mark.parametrize("removed", [False, True])
async def test_a_worktree_of_the_first_release_is_merged(open_sessions, server, project, home, removed):
    folder = home.data / "worktrees" / f"{project.name}-a1b2c3"
    git(project, "worktree", "add", "-b", "rolltop/a1b2c3", folder)
    server.script(say("Hello"), call("write", path="c", content="sea"), say("Done"))
    await ask(open_sessions.create(project), "Hello")
    await ask(session := open_sessions.create(folder), "Write")
    if removed:
        commit(folder, c="sea")
        shutil.rmtree(folder)
        assert "is gone" in (await ask(session, "More")).text
        assert [file.diff.change for file in await session.rewinder.changes()] == ["created"]
    await open_sessions.worktrees.merge(session.record)
    assert git(project, "show", "HEAD:c") == "sea" and traces(project, home) == []


async def test_the_set_up_script_leaves_the_sandbox_only_once_trusted(sandboxed, open_sessions, project, home):
    plant(project, {SCRIPT: f"echo made > made.log\r\ncp {project}/a {project}/outside.log\r\n"})
    session, folder = await start(open_sessions, project)
    worktree, script = (
        await open_sessions.worktrees.of(session.record),
        SetUpScript(open_sessions.services, str(project)),
    )
    with pytest.raises(RolltopError, match=r"exit code 1\.\ncp"):
        await script.run(worktree)
    assert (folder / "made.log").exists() and not (project / "outside.log").exists()
    await script.trust()
    await script.run(worktree)
    await open_sessions.close(session.id)
    assert (project / "outside.log").exists() and traces(project, home) == []
    plant(project, {SCRIPT: "other"})
    assert not SetUpScript(open_sessions.services, str(project)).trusted


async def test_a_fork_runs_beside_its_source(open_sessions, session, server, project):
    server.script(call("write", path="new", content="n"), say("Done"), call("write", path="c", content=""), say("Too"))
    await ask(session, "Write")
    fork = await open_sessions.fork(session.record, session.record.head, in_worktree=True)
    plant(project, {"new": "the source goes on"})
    assert (await ask(fork, "More")).outcome == "finished"
    assert "changed_files" not in [notice.topic for notice in bodies(fork, Notice)]
    assert git(fork.record.workspace, "status", "-s").split() == ["??", "c", "??", "new"]
    assert [one.text for one in bodies(fork, User)] == ["Write", "More"] and not (project / "c").exists()


def test_the_command_line_discards_restores_and_merges(rolltop, server, project, home):
    server.script(call("write", path="c", content="sea"), say("Done."))
    assert rolltop.run("--worktree", "add c").returncode == 0
    id = rolltop("sessions").stdout.split()[0]
    assert f"worktree restore {id}" in rolltop("worktree", "discard", id).stdout
    assert "not in a worktree" in rolltop("worktree", "merge", id).stderr
    assert rolltop("worktree", "restore", id).returncode == 0
    assert "into main" in rolltop("worktree", "merge", id, "-m", "Add the sea").stdout
    assert git(project, "log", "--format=%s").splitlines() == ["Add the sea", "First"] and traces(project, home) == []


async def test_the_model_resolves_a_conflict_in_the_sandbox(sandboxed, start_app, server, project, home):
    open_sessions = start_app(attended=False, mode="auto")
    session, folder = await start(open_sessions, project)
    plant(folder, {"b": "theirs\n"})
    commit(project, b="mine\n")
    server.script(call("shell", command="git commit -qam Theirs && git merge main"), say("There is a conflict."))
    await ask(session, "Merge main")
    with pytest.raises(RolltopError, match="A merge is under way"):
        await open_sessions.worktrees.merge(session.record)
    server.script(call("shell", command="echo both > b"), call("shell", command="git commit -qam Both"), say("Done"))
    await ask(session, "Resolve it")
    await open_sessions.worktrees.merge(session.record)
    assert (project / "b").read_text() == "both\n" and traces(project, home) == []


async def test_odd_changes_are_merged_and_a_nested_repository_is_kept(open_sessions, project, home):
    commit(project, **{"sub/x": "x"})
    session, inside = await start(open_sessions, project / "sub")
    folder = inside.parent
    (folder / "a").unlink()
    (folder / "b").unlink()
    plant(folder, {"a/file": "", "-é *\n.txt": "odd"})
    (folder / "b").symlink_to("a/file")
    make_repository(folder / "nested")
    (folder / "empty").mkdir()
    git(folder / "empty", "init")
    git(folder, "switch", "-c", "own")
    assert "empty/, nested/" in (report := await open_sessions.worktrees.merge(session.record)), report
    assert (project / "b").is_symlink() and (project / "-é *\n.txt").read_text() == "odd"
    assert git(project, "status", "-s") == "" and "nested" not in git(project, "ls-files")
    assert open_sessions.open(session.id).record.workspace == str(project / "sub")
    [shelf] = traces(project, home)
    assert git(shelf / "files/nested", "log", "--format=%s") == "First"


async def test_a_running_turn_keeps_its_worktree(start_app, open_sessions, server, project):
    session, folder = await start(open_sessions, project)
    server.script(held := hold(say("Slow")))
    session.tell(Send("Go"))
    await until(held.reached.is_set)
    for sessions, why in ((open_sessions, "A turn is running"), (start_app(), "in use by another")):
        with pytest.raises(RolltopError, match=why):
            await sessions.worktrees.discard(session.record)
    held.release()
    await session.settled()
    assert folder.is_dir()


async def test_a_discarded_worktree_that_was_removed_by_hand_gets_its_commits_back(open_sessions, server, project):
    session, folder = await start(open_sessions, project)
    server.script(say("Hello"))
    await ask(session, "Hello")
    commit(folder, c="sea")
    shutil.rmtree(folder.parent)
    await open_sessions.worktrees.discard(session.record)
    assert len(git(project, "worktree", "list").splitlines()) == 1
    await open_sessions.worktrees.restore(session.id)
    assert (folder / "c").read_text() == "sea"


async def test_a_merge_brings_the_commits_of_a_submodule(open_sessions, project, tmp_path):
    git(project, "submodule", "add", make_repository(tmp_path / "library"), "library")
    git(project, "commit", "-m", "Add the library")
    session, folder = await start(open_sessions, project)
    git(folder, "submodule", "update", "--init")
    commit(folder / "library", c="sea")
    await open_sessions.worktrees.merge(session.record)
    git(project, "submodule", "update", "--no-fetch")
    assert (project / "library/c").read_text() == "sea"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
async def test_a_merge_keeps_an_edit_that_git_was_told_to_overlook(open_sessions, project, home, flag):
    session, root = await start(open_sessions, project)
    git(root, "update-index", flag, "a", "b")
    plant(root, {"b": "local", "c": "sea"})
    assert "Kept 1 path that git does not hold (b)" in await open_sessions.worktrees.merge(session.record)
    assert [path.read_text() for path in home.data.glob("worktrees/*/files/*")] == ["local"]
