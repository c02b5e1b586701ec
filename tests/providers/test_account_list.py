import pytest

from rolltop.core.errors import RolltopError
from rolltop.core.models import ModelChoice
from rolltop.providers.account_list import Account, AccountList
from rolltop.providers.keys import Keys, KeySource
from rolltop.providers.presets import PRESETS


async def test_accounts_are_found_by_their_keys_and_variables_and_listed_once(home, monkeypatch):
    async def login():
        return {"GROQ_API_KEY": "3"}

    keys, usual = Keys(home, login), PRESETS["deepseek"].base_url
    await keys.save(usual, "1")
    await keys.save("http://models.example/v1", "2", "lab")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "4")
    in_use = [ModelChoice("deepseek", "m", f"{usual}/"), ModelChoice("antropic"), ModelChoice("local"), ModelChoice()]
    assert await AccountList(home, keys).all(in_use) == {
        Account("deepseek"): KeySource("environment", "DEEPSEEK_API_KEY", saved=True),
        Account("groq"): KeySource("login shell", "GROQ_API_KEY"),
        Account("openai-compatible:lab", "http://models.example/v1"): KeySource("file", saved=True),
    }


async def test_a_shared_key_goes_with_its_last_account(home):
    accounts = AccountList(home, keys := Keys(home))
    one, two = (Account("vllm", f"http://models.example/{path}") for path in "ab")
    await accounts.save(one, "key")
    await accounts.save(two)
    await accounts.remove(one, [one, two])
    assert await keys.find(two.preset, two.url) == "key"
    await accounts.remove(two, [two])
    assert await accounts.all() == {}


async def test_a_damaged_list_is_not_overwritten(home):
    (file := home.config / "accounts.json").write_text("[{")
    with pytest.raises(RolltopError, match="cannot be read"):
        await AccountList(home, Keys(home)).save(Account("ollama"))
    assert file.read_text() == "[{"
