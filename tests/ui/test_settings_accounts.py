import json

import keyring
from PySide6.QtTest import QTest

from rolltop.core.launch import Launch
from rolltop.core.models import ModelChoice
from tests.agent.extensions.test_mcp_sign_in import DeletingRing
from tests.support.agent import until
from tests.support.scripted import Scripted, fail, say
from tests.support.scripted_wires import ScriptedMessages
from tests.support.settings import agree, click, control, fill, open_page, pick, says, words
from tests.support.window import NO_MODEL


async def add(window, page, provider, address, key="", name=""):
    await click(window, page, "Add an account")
    window.type(provider)
    for field, text in (("Address", address), ("Name", name), ("API key", key)):
        await fill(window, page, field, text, then="")
    window.press("Return")


async def test_accounts_are_added_used_renamed_and_removed_with_their_keys(open_window, project, home, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := DeletingRing())
    window = await open_window(Launch(str(project)), **NO_MODEL)
    page = await open_page(window, "Accounts")
    await says(page, "No accounts yet")
    with ScriptedMessages(say("Hi"), key="sk-home") as far:
        await add(window, page, "antropic", far.url, "sk-wrong")
        await says(page, "There is no provider called “antropic”. Did you mean Anthropic?")
        page.form.provider.setCurrentText("anthropic")
        await click(window, page, "Test and save")
        await says(page, "refused the API key")
        assert (ring.passwords, "/setup" in words(page)) == ({}, False)
        await fill(window, page, "API key", "sk-home")
        await says(page, "Key in the system's keyring\nConnected. It has 1 model.")
        await until(lambda: window.session.choice == ModelChoice("anthropic", "", far.url))

        far.key = "sk-work"
        await add(window, page, "Anthropic", far.url, "sk-work")
        await says(page, "You have an account there already")
        await fill(window, page, "Name", "Work")
        await click(window, page, "Make Anthropic (work) the default")
        await until(lambda: window.session.choice.provider == "anthropic:work")
        await click(window, page, "Test Anthropic")
        await says(page, "refused the API key")
        await click(window, page, "Edit Anthropic (work)")
        await fill(window, page, "Name", "job")
        await until(lambda: not page.form and window.session.choice.provider == "anthropic:job")
        origin = far.url.removesuffix("/v1")
        assert ring.passwords == {("Rolltop", origin): "sk-home", ("Rolltop", f"{origin} job"): "sk-work"}
        assert "sk-" not in words(page) + "".join(file.read_text() for file in home.config.glob("*.json"))
        window.press("Esc")
        await window.come_back()
        window.composer.setFocus()
        await window.ask("Hello")
        assert window.session.record.outcome != "failed" and len(far.requests) == 1
    page = await open_page(window, "Accounts")
    await click(window, page, "Remove Anthropic (job)")
    assert "Its saved key is deleted. New sessions will need another model." in await agree(page)
    await until(lambda: "job" not in words(page))
    assert (ring.passwords, window.preferences.current.provider) == ({("Rolltop", origin): "sk-home"}, "")


async def test_a_key_stays_at_its_origin_and_a_server_that_is_down_can_be_saved(window, home):
    page = await open_page(window, "Accounts")
    with Scripted(key="sk-1") as first, Scripted(key="sk-1") as second:
        await add(window, page, "Another server", f"127.0.0.1:{first.port}", "sk-1")
        await says(page, "Key in keys.json")
        await click(window, page, f"Edit 127.0.0.1:{first.port}")
        await fill(window, page, "Address", second.url)
        await says(page, "needs an API key")
    await click(window, page, "Save anyway")
    await until(lambda: not page.form)
    assert json.loads((home.config / "keys.json").read_text()) == {}
    assert [one["base_url"] for one in json.loads((home.config / "accounts.json").read_text())] == [second.url]


async def test_a_session_follows_its_account_to_a_new_address(window, server):
    server.script(say("Hi"))
    await window.ask("Hello")
    page = await open_page(window, "Accounts")
    with Scripted() as moved:
        await click(window, page, f"Edit 127.0.0.1:{server.port}")
        await fill(window, page, "Address", moved.url)
        await until(lambda: window.session.choice.base_url == moved.url and str(server.port) not in words(page))
    assert (window.session.choice.name, window.preferences.file.stored.base_url) == ("scripted", moved.url)


async def test_a_key_in_a_variable_is_named_and_never_shown(window, monkeypatch):
    monkeypatch.setenv("MISTRAL_TEAM_API_KEY", "sk-secret")
    page = await open_page(window, "Accounts")
    await says(page, "Mistral (team)\nKey from MISTRAL_TEAM_API_KEY")
    await click(window, page, "Remove Mistral (team)")
    await says(page, "It is listed because MISTRAL_TEAM_API_KEY is set")
    assert "sk-secret" not in words(page)


async def test_models_show_real_defaults_catch_typos_and_the_fallback_takes_over(open_window, project, home):
    down = fail(402, "Out of credit")
    with Scripted(down, models=("alpha", "beta-coder"), window=50_000) as usual, Scripted(say("Saved")) as spare:
        home.settings.write_text(f'provider = "antropic"\n[fallback]\nbase_url = "{spare.url}"\n')
        (home.config / "accounts.json").write_text(json.dumps([{"provider": "vllm", "base_url": usual.url}]))
        window = await open_window(Launch(str(project)), **NO_MODEL)
        page = await open_page(window, "Models")
        await says(page, "config.toml names “antropic”, which is no provider. Did you mean Anthropic?")
        await pick(page, "Account", "vLLM")
        size, model = await control(page, "Context window"), await control(page, "Model")
        await until(lambda: size.placeholderText() == "Automatic: 50,000")
        assert model.line.placeholderText() == "Automatic: beta-coder"
        model.setFocus()
        QTest.keyClicks(model, "alpah")
        await says(page, "vLLM lists no model called “alpah”. Did you mean alpha?")
        await pick(page, "Model", "alpha")
        await pick(page, "Thinking", "High")
        await until(lambda: window.session.choice == ModelChoice("vllm", "alpha", usual.url, thinking="high"))
        await pick(page, "Fallback account", "No fallback")
        await until(lambda: not window.preferences.current.fallback.base_url)
        await pick(page, "Fallback account", f"127.0.0.1:{spare.port}")
        await until(lambda: window.preferences.current.fallback.base_url)
        page.window().reject()
        await window.come_back()
        await window.ask("Hello")
        assert (usual.requests[0]["model"], spare.unplayed) == ("alpha", 0)
