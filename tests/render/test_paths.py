import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.render.markdown import prose_html
from rolltop.render.paths import any_target, with_file_links
from rolltop.render.text import path_and_line

FILES = {"a.py", "src/a.py", "my notes.md", "Makefile", ".env", "/opt/x.c", "app/[id]/p.tsx", "文档/a.md", "a&b.c"}


def rendered(text):
    return with_file_links(prose_html(text, (), any_target), lambda name: name if name in FILES else None)


def links(text):
    return [path_and_line(html.unescape(href)) or href for href in re.findall('href="([^"]*)"', rendered(text))]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("See src/a.py.", ("src/a.py", 0)),
        ("(src/a.py:12)", ("src/a.py", 12)),
        ("**a.py:12:5**: wrong", ("a.py", 12)),
        ("a.py:12-20", ("a.py:12-20", 0)),
        ("`a.py#L12-L20`", ("a.py:12-20", 0)),
        ("a.py(12,5): error", ("a.py", 12)),
        ('File "/opt/x.c", line 7, in f', ("/opt/x.c", 7)),
        ("a.py (lines 3–9)", ("a.py:3-9", 0)),
        ("`my notes.md:3`", ("my notes.md", 3)),
        ("`pytest src/a.py::test_b -q`", ("src/a.py", 0)),
        ("the Makefile:4", ("Makefile", 4)),
        ("in .env, and", (".env", 0)),
        ("@src/a.py", ("src/a.py", 0)),
        ("app/[id]/p.tsx", ("app/[id]/p.tsx", 0)),
        ("修改了src/a.py文件", ("src/a.py", 0)),
        ("见 文档/a.md:2。", ("文档/a.md", 2)),
        ("`a&b.c`", ("a&b.c", 0)),
        ("[it](my%20notes.md#usage)", ("my notes.md", 0)),
        ("[`a.py`](src/a.py#L4)", ("src/a.py", 4)),
        ("[it](file:///opt/x.c:3-4)", ("/opt/x.c:3-4", 0)),
        ("![it](a.py)", ("a.py", 0)),
        ("| x |\n|---|\n| a.py |", ("a.py", 0)),
    ],
)
def test_a_file_is_a_link_however_it_is_written(text, place):
    assert links(text) == [place]


def test_only_what_exists_is_a_link():
    text = "b.py:3, `c.py`, [d](d.py:1), [e](#top), and/or e.g. xa.py lib/a.py https://h.example/a.py"
    assert links(text) == ["https://h.example/a.py"]


@given(
    st.lists(st.sampled_from([*sorted(FILES), *"`*[]()<>&\"' \n.:/@", ":12", "-3", "](", "文", "&amp;"])).map("".join)
)
def test_links_change_no_word_and_add_no_other_markup(text):
    def without_links(markup):
        return re.sub(r'<a href="[^"<>]*">|</a>', "", markup)

    assert without_links(rendered(text)) == without_links(prose_html(text))
