import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QScrollBar, QWidget

from rolltop.core.entries import ToolCall
from rolltop.core.launch import Launch
from rolltop.render.headlines import headline
from rolltop.ui.panels.catalog import PANELS
from tests.support import mcp_server
from tests.support.agent import until
from tests.support.extensions import put, put_skill
from tests.support.hands import open_panel, row_with, shown
from tests.support.scripted import call, hold, say

FIXTURE = {"command": sys.executable, "args": [mcp_server.__file__]}


async def test_an_empty_panel_says_what_to_do_and_esc_leaves_it(window):
    for name in ("changes", "plan", "jobs", "skills", "subagents"):
        panel = await open_panel(window, PANELS[name].keys)
        await until(lambda panel=panel: panel.body.hint.isVisible() and ". " in panel.body.hint.text())
        reachable = [one for one in panel.findChildren(QWidget) if one.focusPolicy() & Qt.FocusPolicy.TabFocus]
        ours = [one for one in reachable if not isinstance(one, QScrollBar) and not one.inherits("QComboBoxListView")]
        assert [one for one in ours if not (one.accessibleName() or one.focusProxy())] == []
        window.press("Esc")
        assert window.composer.editor.hasFocus()


def test_slow_modules_are_not_loaded_with_the_window():
    code = "import sys, rolltop.ui.app.wiring; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    late = (
        "rolltop.ui.review.panel",
        "rolltop.ui.panels.inspector.panel",
        "rolltop.ui.rewind.actions",
        "rolltop.agent.transfer.imports.importer",
        "rolltop.agent.mcp.registry",
        "rolltop.agent.rewind.rewinder",
    )
    assert all(find_spec(name) for name in late)
    assert "rolltop.ui.panels.catalog" in loaded
    assert [name for name in late if name in loaded] == []


async def test_a_job_has_a_button_live_output_a_link_and_a_stop(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="full")
    serve = f"{sys.executable} -u -m http.server 0 --bind 127.0.0.1"
    command = f"echo '<i>waiting'; until [ -e go ]; do sleep 0.05; done; {serve}"
    server.script(call("shell", command=command, background=True), say("Started"))
    await window.ask("serve")
    await until(window.progress.strip.isVisible)
    window.click("Jobs: 1 job running")
    jobs = window.dock.panel
    await until(lambda: jobs.output.toPlainText() == "<i>waiting")
    (project / "go").touch()
    await until(lambda: "Serving HTTP" in jobs.output.toPlainText())
    (job,) = window.session.workspace.jobs
    await until(lambda: any(one.accessibleName().startswith("Open: localhost:") for one in jobs.findChildren(QWidget)))
    window.click("Stop the job")
    await until(lambda: not window.progress.strip.isVisible())
    assert job.state == "stopped"
    assert "stopped" in jobs.list.choices[0].hint


async def test_a_plan_opens_beside_the_transcript_and_one_click_carries_it_out(open_window, server, project):
    window = await open_window(Launch(str(project)), mode="read-only")
    window.frame.resize(1200, 700)
    server.script(call("plan", steps=["[x] Look", "[ ] Write it"]), say("Shall I?"))
    await window.ask("plan it")
    await until(lambda: window.dock.panel and [step.text for step in window.dock.panel.steps] == ["Look", "Write it"])
    assert window.composer.editor.hasFocus()
    window = await open_window(Launch(session=window.session.id), mode="read-only")
    await until(window.progress.strip.isVisible)
    done = call("plan", steps=["[x] Look", "[x] Write it"])
    server.script(call("write", path="it.txt", content="x"), done, say("Done"))
    window.click("Approve the plan")
    await until(lambda: not (server.unplayed or window.session.running))
    assert (project / "it.txt").exists()
    assert window.composer.mode_picker.value == "Auto"
    assert not window.progress.strip.isVisible()


async def test_a_plan_is_back_after_a_restart_in_any_mode_and_its_panel_keeps_the_keys(window, open_window, server):
    server.script(call("plan", steps=["[x] Look", "[ ] Write it"]), say("So far"))
    await window.ask("plan it")
    window = await open_window(mode="auto")
    await until(lambda: window.progress.strip.plan.value == "1 of 2 done")
    window.commands.run("plan")
    await until(lambda: window.dock.panel.steps)
    window.press("Esc")
    assert window.dock.panel is None


async def test_skills_are_listed_with_origin_and_fault_and_complete_after_a_slash(window, server, project, home):
    put_skill(home.config / "skills", "release", "Cuts a release")
    put(project / ".claude/commands/new.md", "Make a new $ARGUMENTS.")
    put(project / ".rolltop/skills/hollow/SKILL.md", "")
    skills = await open_panel(window, "Ctrl+/")
    await until(lambda: skills.list.choices)
    assert {one.title: one.hint for one in skills.list.choices} == {
        "/hollow": "project skill",
        "/new": "project command",
        "/release": "personal skill",
    }
    assert "is empty" in skills.remark.text()
    window.press("Down")
    window.click("Use")
    server.script(say("Made"), say("Cut"))
    await window.ask("page")
    assert "Make a new page." in json.dumps(server.requests[0])
    window.type("/rele")
    await until(window.conversation.completion.isVisible)
    await window.ask("")
    assert "Follow the skill release" in json.dumps(server.requests[1])


async def test_a_card_opens_its_sub_agent_live_and_after_a_restart(window, open_window, server):
    server.script(call("task", prompt="Count the files"), held := hold(say("There are none")), say("None"))
    window.send("delegate")
    await until(held.reached.is_set)
    window.click("Open", await row_with(window.conversation.transcript, "Sub-agent Count the files"))
    await row_with(window.dock.panel.transcript, "There are none")
    held.release()
    await until(lambda: not window.session.running)
    window = await open_window(Launch(session=window.session.id))
    window.conversation.transcript.expand_all()
    window.click("Open", await row_with(window.conversation.transcript, "Sub-agent Count the files"))
    await until(lambda: shown(window.dock.panel.transcript) == "Count the files\nThere are none")


@pytest.mark.parametrize(
    ("name", "arguments", "line"),
    [
        ("lookup", {"language": "python", "queries": ["os.walk", "re.sub"]}, "Look up os.walk, re.sub"),
        ("fetch", {"url": "https://example.com/a"}, "Fetch https://example.com/a"),
        ("plan", {"steps": ["[x] Look", "[>] Write it"]}, "Plan Write it"),
        ("plan", {"steps": 7}, "Plan "),
        ("check", {}, "Check the project "),
        ("mcp", {"arguments": {"a": 1}, "tool": "sums/add"}, "Call sums/add"),
        ("mcp", {"tool": "", "find": "add"}, "Find tools add"),
    ],
)
def test_a_call_in_one_line(name, arguments, line):
    head = headline(ToolCall("1", name, json.dumps(arguments)))
    assert f"{head.done} {head.subject}" == line


async def test_a_folder_is_trusted_only_for_what_was_shown_and_not_by_enter(open_window, project):
    file = put(project / ".mcp.json", json.dumps({"mcpServers": {"sums": FIXTURE}}))
    window = await open_window(Launch(str(project)))
    servers = window.open_sessions.services.servers
    await until(lambda: "MCP servers (sums)" in window.notices)
    window.click("Review…")
    await window.dialog()
    window.press("Return")
    assert (await servers.for_folder(project)).untrusted
    await window.come_back()
    window.press("Shift+F7")
    dialog = await window.dialog()
    assert Path(mcp_server.__file__).name in dialog.findChild(QPlainTextEdit).toPlainText()
    seen = file.read_text()
    file.write_text(seen.replace("sums", "other"))
    window.click("Trust", dialog)
    await until(lambda: window.open_sessions.services.store.rules.all())
    assert (await servers.for_folder(project)).untrusted
    file.write_text(seen)
    assert not (await servers.for_folder(project)).untrusted


@pytest.mark.parametrize("name", ["commit", "review", "test"])
async def test_the_users_own_command_comes_before_one_for_git_or_checks(window, server, project, name):
    put(project / f".claude/commands/{name}.md", "Do it my way: $ARGUMENTS.")
    server.script(say("Done"))
    window.type(f"/{name} now")
    window.press("Return")
    await until(lambda: server.requests)
    assert "Do it my way: now." in json.dumps(server.requests[0])
