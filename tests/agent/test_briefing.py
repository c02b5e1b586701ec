import pytest

from rolltop.agent.briefing import BUDGET, briefing
from rolltop.core.models import Model

SMALL = Model("local", "small", 16_000, profile="small")


@pytest.fixture
def brief(session, project):
    for n in range(60):
        (project / f"pkg{n % 3}").mkdir(exist_ok=True)
        (project / f"pkg{n % 3}" / f"part{n}.py").write_text(f"# the value is set in this file\nvalue{n} = {n}\n")
    return lambda prompt, seen={}: briefing(session.workspace, prompt, SMALL, seen)


async def test_a_named_file_is_shown_whole_and_counts_as_read(brief, project):
    notice = brief("Change the value in part7.py.")
    assert "==> pkg1/part7.py <==\n# the value is set in this file\nvalue7 = 7" in notice.text
    assert list(notice.versions) == [str(project / "pkg1/part7.py")]
    assert brief("Now part7.py again", notice.versions) is None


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
