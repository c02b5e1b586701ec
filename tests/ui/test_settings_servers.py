import json
import sys

import pytest
from PySide6.QtGui import QDesktopServices

from rolltop.ui.settings.pages.server_form import nameless_entry
from tests.support import mcp_server
from tests.support.agent import until
from tests.support.oauth_servers import Guarded, Issuer, browse
from tests.support.settings import agree, click, control, open_page, says, words


async def paste(window, page, text):
    if not page.form:
        await click(window, page, "Add a server")
    page.form.pasted.setPlainText(text)


async def test_a_pasted_server_is_started_mended_turned_off_and_removed(window, home):
    window.press("F7")
    page = (await window.dialog()).page
    await paste(window, page, "{oops")
    await click(window, page, "Add")
    await says(page, "It is not valid JSON")
    assert page.form.pasted.toPlainText() == "{oops"
    broken = {"command": sys.executable, "args": ["-c", "raise SystemExit('<b>no token')"]}
    await paste(window, page, json.dumps({"mcpServers": {"broken": broken}}))
    await click(window, page, "Add")
    log = await control(page, "Log of broken")
    await until(lambda: "Failed" in words(page) and "<b>no token" in log.toPlainText())

    await click(window, page, "Edit")
    assert json.loads((await until(lambda: page.form)).pasted.toPlainText()) == {"broken": broken}
    await paste(window, page, json.dumps({"sums": {"command": sys.executable, "args": [mcp_server.__file__]}}))
    await click(window, page, "Save")
    await says(page, "Running · 8 tools")
    await click(window, page, "sums/add")
    await says(page, "Running · 7 of 8 tools")
    (await control(page, "Hide sums")).parent().switch.click()
    await says(page, "Off · 7 of 8 tools")
    assert window.preferences.current.extensions.mcp_off == ("sums/add", "sums")
    await click(window, page, "Remove…")
    await agree(page)
    await says(page, "No servers yet")
    assert json.loads(home.servers.read_text()) == {"mcpServers": {}}


async def test_an_address_is_named_signed_in_to_and_signed_out_of(window, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(url))
    page = await open_page(window, "MCP")
    with Issuer() as issuer, Guarded(issuer) as guarded:
        await paste(window, page, guarded.address())
        await click(window, page, "Add")
        await says(page, "Give it a name")
        page.form.setFocus()
        window.press("Tab")
        window.send("far")
        await says(page, "Sign-in needed")
        for give_up in (True, False):
            await until(lambda: "Sign-in needed" in words(page))
            await click(window, page, "Sign in")
            await until(lambda: opened and "Finish signing in" in words(page))
            url = opened.pop()
            await click(window, page, "Cancel") if give_up else browse(url)
        await says(page, "Running · 1 tool")
        await click(window, page, "Sign out")
        await until(lambda: issuer.revoked)
        await click(window, page, "Sign in")
        browse((await until(lambda: opened)).pop())
        await control(page, "Sign out")
        await click(window, page, "Remove…")
        await agree(page)
        await until(lambda: issuer.issued[-1] in issuer.revoked)


async def test_a_folder_s_server_is_trusted_and_distrusted_from_its_row(window, project):
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"own": {"command": "own"}}}))
    page = await open_page(window, "MCP")
    await click(window, page, "Trust…")
    await agree(page)
    await says(page, "Starts when needed · From this folder")
    await click(window, page, "Show own")
    await click(window, page, "Stop trusting this folder")
    await says(page, "Not trusted")


@pytest.mark.parametrize(
    ("typed", "entry"),
    [
        ("npx -y files \\\n  /tmp", {"command": "npx -y files /tmp"}),
        ('"C:\\My Tools\\server.exe" --stdio', {"command": '"C:\\My Tools\\server.exe" --stdio'}),
        ('{"command": "x"}', {"command": "x"}),
        ('"files": {"command": "x"}', None),
        ('```json\n{"mcpServers": {}}\n```', None),
    ],
)
def test_what_is_pasted_may_lack_a_name(typed, entry):
    assert nameless_entry(typed) == entry
