import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rolltop.agent.small.briefing import BUDGET, question_briefing
from rolltop.core.models import Model

SMALL = Model("local", "small", 16_000, profile="small")


@pytest.fixture
def brief(session, project):
    for n in range(60):
        (project / f"pkg{n % 3}").mkdir(exist_ok=True)
        (project / f"pkg{n % 3}" / f"part{n}.py").write_text(f"# the value is set in this file\nvalue{n} = {n}\n")
    return lambda prompt: question_briefing(session.workspace, prompt, SMALL)


async def test_a_named_file_is_shown_whole_and_counts_as_read(brief, project):
    notice = brief("Change the value in part7.py.")
    assert "pkg1/part7.py\n```\n# the value is set in this file\nvalue7 = 7" in notice.text
    assert list(notice.versions) == [str(project / "pkg1/part7.py")]


async def test_a_file_is_found_by_what_it_holds_in_any_case_and_language(brief, project):
    (project / "pkg2" / "settings.py").write_text("# the file\nPORT = 8123\n")
    assert "PORT = 8123" in brief("What is the port set to?").text
    assert "PORT = 8123" in brief("Quel est le port utilisé ?").text


async def test_a_long_file_is_shown_around_the_match_and_does_not_count_as_read(brief, project):
    (project / "long.py").write_text("x = 1\n" * 5000 + "def parse_date(text):\n    return text\n" + "y = 2\n" * 5000)
    notice = brief("Fix parse_date")
    assert "def parse_date(text):\n    return text" in notice.text
    assert len(notice.text) < BUDGET and notice.versions == {}


async def test_secrets_and_links_are_never_shown(brief, project, tmp_path):
    (project / ".env").write_text("API_TOKEN=hunter2hunter2\n")
    (project / "notes.txt").write_text("API_TOKEN is hunter2hunter2\n")
    (tmp_path / "outside").write_text("API_TOKEN elsewhere\n")
    (project / "link.txt").symlink_to(tmp_path / "outside")
    text = brief("What is API_TOKEN in .env, notes.txt and link.txt?").text
    assert "API_TOKEN is " in text and "hunter2" not in text and "elsewhere" not in text


async def test_with_nothing_to_show_the_files_are_listed(brief):
    assert brief("Bonjour").text == "Files in the workspace: pkg0/, pkg1/, pkg2/"


@pytest.mark.parametrize("prompt", ["What is the maximum pool size?", "MAX_POOLSIZEを9に", "Taille maximale du pool ?"])
async def test_words_find_their_abbreviations_and_compounds(brief, project, prompt):
    (project / "pkg0" / "net.py").write_text("def pool():\n    pass\n" + "\n" * 2000 + "MAX_POOLSIZE = 7\n")
    assert "MAX_POOLSIZE = 7" in brief(prompt).text


async def test_a_package_s_words_about_itself_do_not_outrank_its_code(brief, project):
    (project / "Cargo.toml").write_text('[package]\ndescription = "escape, encode"\nkeywords = ["escape", "encode"]\n')
    (project / "enc.rs").write_text("fn encode_into(a: u8) -> bool {\n    a == 42\n}\n")
    assert brief("where does encode escape a star").text.startswith("enc.rs")
    assert brief("what are the keywords").text.startswith("Cargo.toml")


async def test_a_version_number_finds_where_the_version_is_set(brief, project):
    (project / "Cargo.toml").write_text('[package]\nversion = "1.1.0"\n')
    assert 'version = "1.1.0"' in brief("passe à 1.2.0").text


async def test_a_failure_brings_what_its_test_calls_and_what_that_calls(brief, project):
    (project / "test_tax.py").write_text("def test_it():\n    total = gross(1)\n    assert total == 2\n")
    code = "def rate():\n    return 3\n\n\n" + "def unused():\n    pass\n" * 50
    (project / "pkg0" / "tax.py").write_text(f"{code}def gross(net):\n    return net * rate()\n")
    text = brief("test_tax.py:3: AssertionError").text
    assert "return net * rate()" in text and "return 3" in text and "unused" not in text


async def test_code_comes_whole_and_before_translations_licences_and_changelogs(brief, project):
    (project / "locale").mkdir()
    for name in ("CHANGELOG.md", "LICENSE", "locale/de.json", "de.po"):
        (project / name).write_text("which function turns seconds into a duration\n" * 5)
    code = "def duration(seconds):\n" + "    x = 1\n" * 40 + "    return x"
    (project / "pkg0" / "clock.py").write_text(code + "\n")
    assert brief("which function turns seconds into a duration").text == f"pkg0/clock.py\n```\n{code}\n```"


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(prompt=st.lists(st.text() | st.sampled_from(["odd.py", "test_odd.py", "value"])).map(" ".join), text=st.text())
async def test_any_prompt_and_any_file_stay_within_the_budget(brief, project, prompt, text):
    for name in ("odd.py", "test_odd.py"):
        (project / name).write_bytes(f"{text}\nvalue = 1\n".encode() * 40)
    assert len(brief(prompt).text) < BUDGET * 1.5
