"""Says which buttons a row has, and where. Each keeps its place, so a second click never meets a different action."""

from typing import NamedTuple

from PySide6.QtCore import QRect

from rolltop.ui.review.rows import Row
from rolltop.ui.review.sheet import Sheet
from rolltop.ui.review.shown_file import ShownFile


class RowButton(NamedTuple):
    """`action` is one of `keys.ACTIONS`, or `edit` or `delete` for a comment. With none, it is only a label."""

    action: str
    text: str
    box: QRect
    colour: str = "dim"


def buttons_of(sheet: Sheet, file: ShownFile, row: Row, y: int, height: int) -> list[RowButton]:
    """From right to left."""
    size, right = sheet.style.size, sheet.width - 8
    found: list[RowButton] = []

    def add(action: str, text: str, ems: float = 5, colour: str = "dim") -> None:
        nonlocal right
        right -= (width := round(ems * size))
        if text:
            found.append(RowButton(action, text, QRect(right, y + (height - size - 8) // 2, width, size + 8), colour))

    if row.comment and row.comment is not sheet.editing:
        right, y, height = sheet.comment_box(file, row, y, height).right() - 4, y + 8, size + 14
        add("delete", "Delete", 4)
        add("edit", "Edit", 3)
    elif row.kind == "header" and file.comparison:
        add("seen", "Seen")
        if file.reverted or None in file.undos:  # a revert stops at a change that someone else made in between
            add("", "Reverted" if file.reverted else "In part")
            add("undo", "Undo" * (None in file.undos), colour="accent")
        else:
            add("revert-file", "Revert")
            add("stage-file", _stage_caption(file, None))
        add("open", "Open" * bool(file.comparison.now), 3.6)
    elif row.kind == "bar" and row.hunk >= 0 and file.comparison and file.comparison.located:
        add("", "")
        if state := file.revert_state(row.hunk):
            add("", "Reverted" if state == "reverted" else "Changed since", 5 if state == "reverted" else 8)
            add("undo", "Undo" * (row.hunk in file.undos and None not in file.undos), colour="accent")
        else:
            add("revert", "Revert")
            add("stage", _stage_caption(file, row.hunk))
    return found


def _stage_caption(file: ShownFile, hunk: int | None) -> str:
    return {"": "", "staged": "Unstage"}.get(file.stage_state(hunk), "Stage")
