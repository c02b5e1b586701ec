"""What the manual names is there."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from rolltop.cli.main import COMMANDS, WINDOW, parser_for
from rolltop.core.settings import Settings
from rolltop.providers.presets import PRESETS
from rolltop.providers.wires.wire import wire_for
from rolltop.store.settings_file import SettingsFile

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = {page: page.read_text("utf-8") for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.S)


EXAMPLES = re.findall(
    r"^(?:.* \| )?(?:rolltop |python3 packaging/start.py (?=run))([^>\n]*)", "".join(blocks("sh")), re.M
)


def rows(text):
    """The cells of every table row."""
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in text.splitlines() if line.startswith("| ")]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def flags_of(parser):
    found = set()
    for action in parser._actions:
        found.update(action.option_strings)
        for inner in action.choices.values() if isinstance(action.choices, dict) else ():
            found |= flags_of(inner) if hasattr(inner, "_actions") else set()
    return found


def test_the_table_of_settings_has_every_key_and_its_default():
    defaults = {}
    for name, value in msgspec.structs.asdict(Settings()).items():
        table = msgspec.structs.asdict(value) if isinstance(value, msgspec.Struct) else None
        defaults |= {f"{name}.{key}": inner for key, inner in table.items()} if table else {name: value}
    listed = {}
    for keys, values, _ in rows(PAGES[CHECKOUT / "docs/settings.md"].partition("## Where")[0]):
        names = quoted(keys)
        listed |= zip(names, [json.loads(value) for value in quoted(values)] or [None] * len(names), strict=False)
    assert listed == {key: None if value in ("", ()) else value for key, value in defaults.items()}
    tables = "|".join({key.partition(".")[0] for key in defaults if "." in key})
    assert set(re.findall(rf"`((?:{tables})\.(?!py\b|md\b)\w+)", MANUAL)) <= set(defaults)


def test_each_flag_is_there_and_each_flag_of_run_is_named_or_is_a_setting():
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", MANUAL))
    known = {flag for name in [*COMMANDS, WINDOW] for flag in flags_of(parser_for(name))}
    assert named - known == {"--workdir", "--remove"}  # a terminal's, and the archive's installer's
    unnamed = {flag[2:].replace("-", "_") for flag in flags_of(parser_for("run")) - named - {"-h"}}
    assert unnamed <= set(Settings.__struct_fields__)


def test_each_quoted_subcommand_is_there_with_its_flags():
    for name, rest in re.findall(r"`rolltop ([a-z]+)([^`]*)`", MANUAL):
        assert name in COMMANDS
        assert set(re.findall(r"--[\w-]+", rest)) <= flags_of(parser_for(name)), (name, rest)


def test_each_file_and_name_that_developers_are_sent_to_is_there():
    guide = PAGES[CHECKOUT / "docs/extending.md"].partition("## For developers")[2]
    paths = [path for path in quoted(guide) if "/" in path and "acme" not in path]
    assert paths
    assert [path for path in paths if not (CHECKOUT / "desktop/rolltop" / path).exists()] == []
    source = "".join(file.read_text("utf-8") for file in CHECKOUT.glob("desktop/rolltop/**/*.py"))
    names = {name.rpartition(".")[2] for name in quoted(guide) if re.fullmatch(r"[\w.]+", name)} - {"AcmeWire"}
    assert names <= set(re.findall(r"\w+", source))


def test_the_readme_lists_every_page_and_the_tour_first():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[CHECKOUT / "README.md"], re.M)
    assert listed[0] == "tour.md"
    assert sorted(listed) == sorted(page.name for page in CHECKOUT.glob("docs/*.md"))


def test_the_project_of_the_tour_fails_its_one_test(tmp_path):
    for name, text in re.findall(r"cat > ~/tour/(\S+) <<'END'\n(.*?)END", PAGES[CHECKOUT / "docs/tour.md"], re.S):
        (tmp_path / name).write_text(text)
    done = subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "FAILED (failures=1)" in done.stderr


def test_each_example_of_settings_is_read_without_a_warning(home):
    read = []
    for example in blocks("toml"):
        home.settings.write_text(example)
        settings = SettingsFile(home.settings, {})
        settings.load()
        assert settings.warnings == [], example
        read.append(settings.current)
    assert any(current.check.command for current in read)


@pytest.mark.parametrize("line", EXAMPLES)
def test_each_example_of_a_command_is_understood(line):
    name, *words = shlex.split(line, comments=True)
    assert parser_for(name).parse_args(words).run


def test_each_subcommand_and_provider_is_named():
    assert [name for name in COMMANDS if not re.search(rf"`(rolltop )?{name}\b", MANUAL)] == []
    assert [name for name, preset in PRESETS.items() if not (f"`{name}`" in MANUAL and wire_for(preset))] == []


def test_each_link_leads_to_a_page_and_its_heading():
    for page, text in PAGES.items():
        for file, heading in re.findall(r"\]\(([\w/.-]+\.md)(?:#([\w-]+))?\)", text):
            target = PAGES[(page.parent / file).resolve()]
            titles = re.findall(r"^#+ (.*)", target.lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
            assert not heading or heading in anchors, (page, file, heading)
