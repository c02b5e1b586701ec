"""Staging and reverting what a review shows, byte for byte."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.agent.review.actions import ReviewActions
from rolltop.agent.review.files import Scope
from rolltop.agent.review.notes import quote_of
from rolltop.agent.review.reader import ReviewReader
from rolltop.core.errors import RolltopError
from rolltop.workspace.files.diffing import changes
from rolltop.workspace.review.lines import lines_of, locate, part
from tests.support.agent import ask
from tests.support.git import git, make_repository
from tests.support.scripted import call, say

UNCOMMITTED = Scope("uncommitted")
LINES = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"\xe9\n"]), max_size=14).map(b"".join)


def text(first="one", last="two", end="\n"):
    return end.join([first, "café déjà", *map(str, range(20)), last])


def commit(project, **files):
    make_repository(project)
    for name, data in files.items():
        (project / name).write_bytes(data)
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")


async def look(session, scope=UNCOMMITTED):
    """The actions, and each file's comparison and staging by its label."""
    reader = ReviewReader(session)
    listed = (await reader.listing(scope)).files
    files = await reader.compare(listed) if listed else []
    stagings = await reader.stagings(files, await reader.repository.status())
    return ReviewActions(reader), {one[0].listed.label: one for one in zip(files, stagings, strict=True)}


@given(LINES, LINES, st.randoms())
def test_whichever_changes_were_taken_back_the_rest_can_follow(old, new, random):
    before, after = lines_of(old, "latin-1"), lines_of(new, "latin-1")
    found = changes(before.keys, after.keys)
    some = [(one.new, part(before.raw, one.old)) for one in found if random.random() < 0.5]
    third = lines_of(after.spliced(some), "latin-1")
    located = list(zip(found, locate(before.keys, after.keys, found, third.keys), strict=True))
    assert third.spliced((at.place, part(before.raw, one.old)) for one, at in located) == old
    assert third.spliced((at.place, part(after.raw, one.new)) for one, at in located) == new


@pytest.mark.parametrize(
    ("encoding", "end", "converts"),
    [("utf-8-sig", "\r\n", False), ("cp1252", "\r", False), ("utf-16", "\n", False), ("utf-8", "\r\n", True)],
)
async def test_a_hunk_is_staged_reverted_and_brought_back_exactly(session, project, encoding, end, converts):
    def saved(*lines, end=end):
        return text(*lines, end=end).encode(encoding)

    def is_staged(*lines):
        (project.parent / "expected").write_bytes(saved(*lines, end="\n" if converts else end))
        return git(project, "rev-parse", ":f") == git(project, "hash-object", "--no-filters", "../expected")

    commit(project, f=saved(), **{".gitattributes": b"f text eol=crlf" * converts})
    (project / "f").write_bytes(saved("uno", "dos"))
    (project / "f").chmod(0o600)
    actions, files = await look(session)
    await actions.stage(*files["f"], 1, True)
    assert is_staged("one", "dos")
    actions, files = await look(session)
    file, staging = files["f"]
    assert [staging.state_of(file, hunk) for hunk in (0, 1)] == ["unstaged", "staged"]
    done = await actions.revert(UNCOMMITTED, file, 1)
    assert ((project / "f").read_bytes(), is_staged()) == (saved("uno"), True)
    await actions.undo(await actions.seen_again(file), done)
    assert ((project / "f").read_bytes(), is_staged("one", "dos")) == (saved("uno", "dos"), True)
    actions, files = await look(session)
    await actions.stage(*files["f"], 1, False)
    assert (is_staged(), (project / "f").stat().st_mode & 0o777) == (True, 0o600)
    assert (await look(session, Scope()))[1] == {}


async def test_whole_files_of_every_kind_are_staged_reverted_and_brought_back(session, project):
    def state():
        files = {path.name: path.read_bytes() for path in project.iterdir() if path.is_file()}
        return files, git(project, "ls-files", "--stage")

    commit(project, binary=b"\0\1", huge=b"x" * 5_000_000, old=text().encode())
    first = state()
    for name, data in {"binary": b"\0\2", "huge": b"y" * 5_000_001, "-new [1]*": b"new"}.items():
        (project / name).write_bytes(data)
    (project / "a").unlink()
    (project / "old").rename(project / "moved")
    actions, files = await look(session)
    kinds = [file.listed.change for file, _ in files.values()]
    assert kinds == ["created", "deleted", "modified", "modified", "renamed"]
    for file, staging in files.values():
        await actions.stage(file, staging, None, True)
    assert git(project, "diff", "--name-only") + git(project, "ls-files", "--others") == ""
    staged, (actions, files) = state(), await look(session)
    done = [(file, await actions.revert(UNCOMMITTED, file, None)) for file, _ in files.values()]
    assert state() == first
    for file, revert in done:
        await actions.undo(await actions.seen_again(file), revert)
    assert state() == staged


async def test_nothing_is_done_to_a_file_that_changed_since_it_was_shown(session, project):
    commit(project, f=text().encode())
    (project / "f").write_bytes(text("uno").encode())
    actions, files = await look(session)
    (project / "f").write_bytes(text("eins").encode())
    for hunk in (0, None):
        with pytest.raises(RolltopError, match="changed since it was shown"):
            await actions.revert(UNCOMMITTED, files["f"][0], hunk)
        with pytest.raises(RolltopError, match="changed since it was shown"):
            await actions.stage(*files["f"], hunk, True)
    assert ((project / "f").read_bytes(), git(project, "diff", "--cached")) == (text("eins").encode(), "")


async def test_the_agents_hunk_is_reverted_around_the_users_later_edit(session, server, project):
    commit(project, f=text().encode())
    server.script(call("shell", command="sed -i.bak 's/one/uno/; s/two/dos/' f; rm f.bak"), say("Done"))
    await ask(session, "translate")
    (project / "f").write_bytes(text("mine\nalso mine", "dos").encode())
    actions, files = await look(session, Scope())
    with pytest.raises(RolltopError, match="changed again since"):
        await actions.revert(Scope(), files["f"][0], 0)
    await actions.revert(Scope(), files["f"][0], 1)
    assert (project / "f").read_bytes() == text("mine\nalso mine").encode()


async def test_a_branch_has_its_commits_and_a_quote_has_no_secret(session, project):
    make_repository(project)
    git(project, "switch", "-qc", "work")
    (project / "a").write_text("token = 'ghp_" + "aB3dE5" * 6 + "'\n")
    git(project, "commit", "-qam", "Work")
    (project / ".env").write_text("PLAIN=word\n")
    _, files = await look(session, Scope("branch"))
    assert [staging.state for _, staging in files.values()] == ["unstaged", ""]
    hidden, masked = (quote_of(file, [("+", 0)], session.workspace) for file, _ in files.values())
    assert (hidden, masked.startswith("+token"), "aB3dE5" in masked) == ("", True, False)


async def test_a_workspace_in_a_subfolder_reviews_all_that_a_commit_would_take(open_sessions, project):
    commit(project, f=text().encode())
    (project / "inner").mkdir()
    (project / "inner/new").write_text("new\n")
    (project / "f").write_bytes(text("uno", "dos").encode())
    actions, files = await look(open_sessions.create(project / "inner"))
    await actions.stage(*files["new"], None, True)
    await actions.revert(UNCOMMITTED, files["../f"][0], 0)
    assert (project / "f").read_bytes() == text("one", "dos").encode()
    assert git(project, "diff", "--cached", "--name-only") == "inner/new"


async def test_looking_runs_no_filter_that_the_repository_names(session, project):
    commit(project, f=b"one\r\n", **{".gitattributes": b"f filter=mark"})
    git(project, "config", "filter.mark.clean", "touch ../ran; cat")
    (project / "f").write_bytes(b"two\r\n")
    _, files = await look(session)
    assert ("through a filter" in files["f"][0].note, (project.parent / "ran").exists()) == (True, False)


async def test_before_the_first_commit_every_file_is_new(session, project):
    git(project, "init", "-q")
    (project / "f").write_text("one\n")
    git(project, "add", "f")
    actions, files = await look(session)
    assert (files["f"][0].added, files["f"][1].state) == (1, "staged")
    await actions.stage(*files["f"], None, False)
    assert git(project, "ls-files") == ""


async def test_the_agents_change_is_reverted_where_git_fails(session, server, project):
    make_repository(project)
    server.script(call("edit", path="a", old="one", new="two"), say("Done"))
    await ask(session, "edit")
    actions, files = await look(session, Scope())
    (project / ".git/index").write_text("damaged")
    await actions.revert(Scope(), files["a"][0], None)
    assert (project / "a").read_text() == "one\n"
