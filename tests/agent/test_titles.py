import random

import pytest

from rolltop.agent.titles.from_model import title_in
from rolltop.agent.titles.from_prompt import LONGEST, title_from


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("fix it", "fix it"),
        ("Please continue", "Please continue"),
        ("Hi, can you please add a dark mode?", "Add a dark mode"),
        ("Can you explain the cache? It seems to lose entries when two threads write.", "Explain the cache"),
        (
            "I want you to rename `load` in src/app/io/files.py, and keep the old name as an alias",
            "Rename load in files.py",
        ),
        ("The login test is flaky. It fails one time in ten on CI and never here.", "The login test is flaky"),
        (
            "Why does the parser drop the last line of a file with no final newline",
            "Why does the parser drop the last line…",
        ),
        ("Please iOS builds fail", "iOS builds fail"),
        ("修复登录页面在移动设备上的布局问题和错误提示。" * 3, "修复登录页面在移动设备上的布局问题和错误提示"),
        ("x" * 200, "x" * 47 + "…"),
    ],
)
def test_a_prompt_is_cut_to_its_request(prompt, title):
    assert title_from(prompt) == title


def test_any_prompt_gives_a_short_title():
    parts = ["please", "can you", "Hi,", "a/b/c.py", "`x`", "```", "the", "and", "fix.", "?", "长" * 20, "#", "-", "("]
    chance = random.Random(1)
    for _ in range(3000):
        prompt = " ".join(chance.choices(parts, k=chance.randint(1, 30)))[:200]
        assert 0 < len(title_from(prompt).strip()) <= LONGEST, prompt


@pytest.mark.parametrize(
    ("reply", "title"),
    [
        ('**Title:** "Fix `__init__` imports."\n', "Fix __init__ imports"),
        ("__init__.py cleanup", "__init__.py cleanup"),
        ("Sure!\n\nFirst, open the file.", ""),
        ("I cannot see the file, so please paste it here for me", ""),
        ("Fix \u202eit", ""),
    ],
)
def test_only_a_title_is_taken_from_a_reply(reply, title):
    assert title_in(reply) == title
