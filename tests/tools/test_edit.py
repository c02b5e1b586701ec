import asyncio
import codecs
import errno
import os

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rolltop.workspace.files.encoding import decode
from rolltop.workspace.files.splicing import replace, rewrite, to_lf
from tests.support.toolbox import opened

FORMS = [
    ("utf-8", b""),
    ("utf-8", codecs.BOM_UTF8),
    ("utf-16-le", codecs.BOM_UTF16_LE),
    ("utf-16-be", codecs.BOM_UTF16_BE),
    ("cp1252", b""),
]
words = st.sampled_from(["café", "Größe", "5 €", "naïve", "\tx = 1", "$1", "\\1", "a.*b", "  ", "“q”", "\f", "}"])
line = st.lists(words, max_size=4).map(" ".join)
ends = st.sampled_from(["\n", "\r\n"])
lines = st.lists(st.builds(str.__add__, line, ends), max_size=6).map("".join)


@pytest.fixture
async def bench(project, home):
    async with opened(project, home) as bench:
        yield bench


@settings(max_examples=300)
@given(st.sampled_from(FORMS), lines, lines, lines, line, line)
def test_an_edit_changes_only_the_bytes_asked_for(form, before, kept, after, last, word):
    encoding, bom = form

    def saved(middle):
        return bom + f"{before}<{kept}{middle}>{after}{last}".encode(encoding)

    file = decode(saved("OLD"))
    edited = replace(file.text, to_lf(f"<{kept}OLD>"), to_lf(f"<{kept}{word}>"))
    assume(not (encoding == "cp1252" and saved("OLD").isascii()))
    assert file.encode(edited) == saved(word)


@given(lines, lines)
def test_a_rewrite_reads_as_what_was_written(old, new):
    assert to_lf(rewrite(old, to_lf(new))) == to_lf(new)
    assert rewrite(old, to_lf(old)) == old


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a", "a\nx", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "A\nB\nC\n", b"A\r\nB\nC\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "c\r\nd", b"c\r\nd\r\n"),
        (b"a\r\nb\n", "a\r\n", "a\n", b"a\nb\n"),
        (b"caf\xe9\nx\n", "x", "thé", b"caf\xe9\nth\xe9\n"),
        (b"x\r\n", "x", "$1 \\1 \\g<0>", b"$1 \\1 \\g<0>\r\n"),
        (b"\xef\xbb\xbfx", "x", "", b"\xef\xbb\xbf"),
    ],
)
async def test_edits(bench, project, before, old, new, after):
    (project / "f").write_bytes(before)
    result = await bench.call("edit", path="f", old=old, new=new)
    assert (result.status, (project / "f").read_bytes()) == ("ok", after)


async def test_the_result_shows_the_new_text_and_the_diff(bench, project):
    (project / "f").write_text("".join(f"line {n}\n" for n in range(1, 21)))
    result = await bench.call("edit", path="f", old="line 10\n", new="ten\n")
    assert result.text == "Edited f (+1 -1). From line 9:\nline 9\nten\nline 11"
    assert "-line 10\n+ten\n" in result.diffs[0].patch
    assert bench.changes == 1


async def test_a_letter_that_the_encoding_lacks_is_an_error(bench, project):
    (project / "f").write_bytes(b"caf\xe9 au lait\n")
    result = await bench.call("edit", path="f", old="lait", new="→")
    assert result.status == "error" and "cp1252" in result.text and "U+2192" in result.text
    assert (project / "f").read_bytes() == b"caf\xe9 au lait\n"


async def test_the_legacy_encoding_is_a_setting(project, home):
    (project / "f").write_bytes("привет, мир\n".encode("cp1251"))
    async with opened(project, home, legacy_encoding="cp1251") as bench:
        await bench.call("edit", path="f", old="мир", new="друг")
    assert (project / "f").read_bytes() == "привет, друг\n".encode("cp1251")


async def test_no_match_and_several_show_the_lines(bench, project):
    (project / "f").write_text("import os\n\n\ndef total(items):\n\treturn sum(items)\n")
    assert "\treturn sum(items)" in (await bench.call("edit", path="f", old="    return sum(items)", new="")).text
    assert "def total(items):" in (await bench.call("edit", path="f", old="def total(item):", new="")).text
    several = await bench.call("edit", path="f", old="items", new="xs")
    assert several.status == "error" and "4│def total" in several.text and "5│\treturn" in several.text
    assert bench.changes == 0
    await bench.call("edit", path="f", old="items", new="xs", all=True)
    assert (project / "f").read_text().count("xs") == 2


async def test_the_mode_and_links_stay(bench, project):
    script, shared = project / "run.sh", project / "shared"
    script.write_text("one")
    script.chmod(0o751)
    (project / "link").symlink_to("run.sh")
    shared.write_text("one, and more")
    os.link(shared, project / "twin")
    await bench.call("edit", path="link", old="one", new="two")
    await bench.call("edit", path="twin", old="one, and more", new="two")
    assert (project / "link").is_symlink() and script.read_text() == "two" and script.stat().st_mode & 0o777 == 0o751
    assert shared.read_text() == "two" and shared.stat().st_nlink == 2


@pytest.mark.parametrize("linked", [False, True])
async def test_a_full_disk_leaves_the_old_file(bench, project, monkeypatch, linked):
    (project / "f").write_text("old")
    if linked:
        os.link(project / "f", project / "twin")
    names, sync = sorted(project.iterdir()), os.fsync

    def no_room_for_more(descriptor):
        if os.fstat(descriptor).st_size > 3 and (project / "f").read_text()[:3] != ("old" if linked else ""):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", no_room_for_more)
    result = await bench.call("edit", path="f", old="old", new="much longer")
    assert result.status == "error" and "No space left" in result.text
    assert (project / "f").read_text() == "old" and sorted(project.iterdir()) == names


async def test_what_the_user_saves_during_the_question_stays(bench, project):
    def save_and_allow():
        (project / "f").write_text("a\nb\nmine\n")
        return "once"

    (project / "f").write_text("a\nb\n")
    bench.mode, bench.answers = "ask", [save_and_allow]
    await bench.call("edit", path="f", old="a", new="A")
    assert (project / "f").read_text() == "A\nb\nmine\n"


async def test_stop_never_leaves_half_a_file(bench, project):
    versions = ["old\n" + "x\n" * 20_000, "new\n" + "x\n" * 20_000]
    for delay in (0, 0.002, 0.01, 0.02, 0.04):
        (project / "f").write_text(versions[0])
        task = asyncio.ensure_future(bench.call("edit", path="f", old="old", new="new"))
        await asyncio.sleep(delay)
        task.cancel()
        await asyncio.wait([task])
        assert (project / "f").read_text() in versions


async def test_what_is_no_text_file_is_left_alone(bench, project):
    (project / "binary").write_bytes(b"a\0\1\2")
    os.mkfifo(project / "fifo")
    (project / "loop").symlink_to("loop")
    for name in ("binary", "fifo", "loop", ".", "missing", "a\0b"):
        result = await bench.call("edit", path=name, old="a", new="b")
        assert result.status == "error" and "The tool failed" not in result.text


async def test_a_list_of_edits_is_made_whole_or_not_at_all(bench, project):
    (project / "f").write_text("one two two")
    edits = [{"old_string": "one", "new_string": "1"}, {"oldText": "two", "newText": "2"}]
    assert "Edit 2 failed, so none was made" in (await bench.call("MultiEdit", file_path="f", edits=edits)).text
    assert (project / "f").read_text() == "one two two"
    await bench.call("edit", path="f", edits=[edits[0], edits[1] | {"replace_all": True}])
    assert (project / "f").read_text() == "1 2 2"


async def test_matches_that_read_alike_come_with_the_line_above(bench, project):
    (project / "a.py").write_text("class A:\n\n    x = 1\nclass B:\n    x = 1\n")
    result = await bench.call("edit", path="a.py", old="x = 1", new="x = 2")
    assert result.text.endswith("1│class A:\n3│    x = 1\n--\n4│class B:\n5│    x = 1")
