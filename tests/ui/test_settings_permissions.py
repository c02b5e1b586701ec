import tomllib

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.core.launch import Launch
from rolltop.ui.settings import validators
from tests.support.agent import until
from tests.support.scripted import call, say
from tests.support.settings import click, control, fill, open_page, pick, says, words


async def test_rules_added_here_decide_the_next_call(window, server, project):
    server.script(say("Hi"))
    await window.ask("Hello")
    page = await open_page(window, "Permissions")
    await pick(page, "Kind of allowed action", "Change")
    await fill(window, page, "allowed action", "*.txt")
    await control(page, "Rule write:*.txt")
    await fill(window, page, "denied action", "write:no.txt")
    await control(page, "Rule write:no.txt")
    assert window.open_sessions.services.store.rules.all() == [(str(project), "write:*.txt")]
    window.press("Esc")
    await window.come_back()
    server.script(call("write", path="yes.txt", content="1"), call("write", path="no.txt", content="1"), say("Done"))
    await window.ask("Write")
    assert [file.name for file in project.glob("*.txt")] == ["yes.txt"]


async def test_rules_are_edited_removed_and_put_back_where_they_are_kept(open_window, project, home):
    home.settings.write_text('allow = [\n  "shell:make",  # safe\n  "shel:ls",\n]\ndeny = ["read:*.pem"]\n')
    window = await open_window(Launch(str(project)), deny=["shell:rm *"])
    store = window.open_sessions.services.store.rules
    for rule in ("host:a.example", "trust:1", "worktree-setup:2"):
        store.allow(str(project), rule)
    page = await open_page(window, "Permissions")
    await says(page, "Did you mean shell:ls?")
    await fill(window, page, "Rule shel:ls", "shell:ls")
    await fill(window, page, "Rule host:a.example", "https://B.example/")
    await control(page, "Rule host:b.example")
    assert not (await control(page, "Remove shell:rm *")).isEnabled()
    QTest.mouseDClick(await control(page, "Remove shell:make"), Qt.MouseButton.LeftButton)
    await click(window, page, "Remove read:*.pem")
    await until(lambda: window.preferences.current.deny == ("shell:rm *",))
    await until(lambda: "Rule read:*.pem" not in {one.accessibleName() for one in page.findChildren(QWidget)})
    await click(window, page.window(), "Undo")
    await control(page, "Rule read:*.pem")
    assert tomllib.loads(home.settings.read_text()) == {"allow": ["shell:make", "shell:ls"], "deny": ["read:*.pem"]}
    assert '"shell:make",  # safe' in home.settings.read_text()
    (await control(page, f"Stop trusting {project}")).click()
    await until(lambda: "Its MCP servers may run" not in words(page))
    assert store.rules(str(project)) == ["host:b.example", "worktree-setup:2"]


async def test_a_local_only_folder_must_exist_and_holds_at_once(window, project):
    page = await open_page(window, "Permissions")
    await fill(window, page, "Local-only folders", f"{project}-not")
    await says(page, "There is no such folder")
    await fill(window, page, "Local-only folders", str(project))
    await control(window.frame, "Local only")


@pytest.mark.parametrize(
    ("kind", "typed", "rule"),
    [
        ("shell", "npm run test:*", "shell:npm run test:*"),
        ("shell", "Read: .env", "read:.env"),
        ("read", r"C:\notes\*", r"read:C:\notes\*"),
        ("host", "localhost:8080", "host:localhost:8080"),
        ("host", "a.example/path", None),
        ("port", "70000", None),
        ("shell", "shell:", None),
        ("shell", "wirte:src/*", None),
    ],
)
def test_a_typed_rule(kind, typed, rule):
    if rule:
        assert validators.rule(kind, typed) == rule
    else:
        with pytest.raises(RolltopError):
            validators.rule(kind, typed)
