import os
import re

import pytest
from msgspec.structs import replace

from rolltop.core.line_numbers import unnumbered
from rolltop.workspace.files import paging
from tests.support.documents import picture
from tests.support.toolbox import opened

PNG = picture()


@pytest.fixture
async def bench(project, home):
    async with opened(project, home) as bench:
        yield bench


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_a_file_reads_the_same_however_it_is_saved(bench, project, encoding, end):
    text = "Où est le café ?\n\tÀ côté, 5 €.\n"
    (project / "f").write_bytes(text.replace("\n", end).encode(encoding))
    shown, _, note = (await bench.call("read", paths=["f"])).text.partition("[Encoding")
    assert shown == text and bool(note) == (encoding in ("utf-16", "cp1252"))


async def test_every_fifth_line_is_numbered_and_so_is_one_that_looks_it(bench, project):
    (project / "f").write_text("a\n9│b\nc\nd\n\tfive\nf\n")
    assert (await bench.call("read", paths=["f"])).text == "a\n2│9│b\nc\nd\n5│\tfive\nf\n"
    await bench.call("edit", path="f", old="d\n5│\tfive", new="D\n5│\tfive")
    assert (project / "f").read_text() == "a\n9│b\nc\nD\n\tfive\nf\n"


@pytest.mark.parametrize(
    "arguments",
    [{"path": "f:2-3"}, {"path": "f", "view_range": [2, 3]}, {"path": "f", "start_line": 2, "end_line": 3}],
)
async def test_other_ways_to_name_a_range(bench, project, arguments):
    (project / "f").write_text("a\nb\nc\nd")
    assert (await bench.call("read", **arguments)).text.startswith("2│b\nc\n[Lines 2-3 of 4.")
    assert "no range" in (await bench.call("read", path="f", offset=3, end_line=2)).text


async def test_pages_fit_the_room_and_add_up_to_the_file(bench, project, monkeypatch):
    monkeypatch.setattr(paging, "_SAMPLE", 1001)
    monkeypatch.setattr(paging, "_BLOCK", 333)
    text = "".join(f"{'é' * (n % 40)} {n}\n" for n in range(500))
    (project / "f").write_text(text)
    bench.room, pages, offset = 2000, [], 1
    while offset:
        page = (await bench.call("read", paths=["f"], offset=offset)).text
        assert len(page) <= bench.room
        pages.append(unnumbered(page[: page.rindex("[Lines")]))
        offset = (more := re.search(r"offset=(\d+)", page)) and int(more[1])
    assert "".join(pages) == text and len(pages) > 5


async def test_offset_and_limit(bench, project):
    (project / "f").write_text("a\nb\nc\nd")
    middle = await bench.call("read", paths=["f"], offset=2, limit=2)
    assert middle.text == "2│b\nc\n[Lines 2-3 of 4. Continue with offset=4.]"
    assert (await bench.call("read", paths=["f"], offset=-1)).text == "4│d\n[Lines 4-4 of 4.]"
    assert "only 4 lines" in (await bench.call("read", paths=["f"], offset=9)).text


async def test_a_huge_line_is_cut_and_can_be_passed(bench, project):
    (project / "f").write_text("x" * 5_000_000 + "\nafter\n")
    first = await bench.call("read", paths=["f"])
    assert len(first.text) < 3000 and "Line 1 is cut" in first.text and "offset=2" in first.text
    assert (await bench.call("read", paths=["f"], offset=2)).text.startswith("2│after\n")


async def test_many_files_share_the_room(bench, project):
    names = [f"f{n}" for n in range(30)]
    for name in names:
        (project / name).write_text("a line of text\n" * 300)
    result = await bench.call("read", paths=names)
    assert len(result.text) <= bench.room
    shown = re.findall(r"==> (\w+)", result.text)
    assert sorted(result.versions) == sorted(str(project / name) for name in shown)
    assert shown == names or f"No room for {names[len(shown)]}" in result.text


async def test_small_files_come_whole_beside_large_ones_and_none_as_a_sliver(bench, project):
    lengths = {"first": 200, "large": 900, "larger": 2000, "small": 80, "smaller": 40}
    for name, count in lengths.items():
        (project / name).write_text("a line of text\n" * count + f"end of {name}\n")
    bench.room = 10_000
    text = (await bench.call("read", paths=list(lengths))).text
    assert re.findall(r"end of (\w+)", text) == ["first", "small", "smaller"] and len(text) <= bench.room
    assert re.findall(r"==> (\w+)", text) == ["first", "large", "small", "smaller"]
    assert text.count("Continue with offset") == 1 and "[No room for larger." in text


async def test_one_bad_path_does_not_spoil_the_others(bench, project):
    (project / "src").mkdir()
    (project / "src/main.py").write_text("code\n")
    (project / "binary").write_bytes(bytes(range(256)))
    (project / os.fsdecode(b"caf\xe9")).touch()
    os.mkfifo(project / "fifo")
    (project / "loop").symlink_to("loop")
    result = await bench.call("read", paths=["main.py", "binary", "fifo", "loop", ".", "src/main.py"])
    for expected in ("Did you mean src/main.py?", "Binary file of 256", "is a pipe", "Cannot read loop", "src/\n"):
        assert expected in result.text
    assert result.status == "ok" and result.text.encode().endswith(b"code")


async def test_images_go_to_models_that_see(bench, project):
    (project / "shot.png").write_bytes(PNG)
    assert "cannot see" in (await bench.call("read", paths=["shot.png"])).text
    bench.model = replace(bench.model, vision=True)
    (image,) = (await bench.call("read", paths=["shot.png"])).images
    assert (image.mime, bench.get(image.blob)) == ("image/png", PNG)
