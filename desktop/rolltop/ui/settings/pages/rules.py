"""The lists of rules on the permissions page, which join those of the settings file and those of the store."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from PySide6.QtWidgets import QWidget

from rolltop.core.approvals import EVERY_WORKSPACE, RULE_KINDS
from rolltop.core.errors import RolltopError
from rolltop.ui.settings import validators
from rolltop.ui.settings.controls import ChoiceMenu, RemoveButton
from rolltop.ui.settings.lists import ItemList, offer_undo
from rolltop.ui.settings.page import Row
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.widgets.controls import ElidedLabel, button, field
from rolltop.ui.widgets.formatting import short_path, workspace_name
from rolltop.ui.widgets.layouts import column, row
from rolltop.ui.widgets.tasks import LatestTask

# Each kind's name, and an example of its pattern.
KINDS = {
    "shell": ("Run", "git status*"),
    "outside": ("Run unsandboxed", "git push *"),
    "read": ("Read", "~/notes/*"),
    "write": ("Change", "src/*"),
    "mcp": ("Call MCP tool", "issues/*"),
    "lookup": ("Look up", "python"),
    "host": ("Connect to", "*.example.com"),
    "fetch": ("Fetch from", "docs.example.com"),
    "port": ("Use local port", "5432"),
}
DENIED = {"shell": "git push *", "read": "*.pem", "write": "migrations/*"}
NETWORK = ("host", "fetch", "port")
KIND_WIDTH = 160


@dataclass(frozen=True)
class ListedRule:
    """A rule and where it is kept. One from a flag or a variable is kept nowhere, and holds for this `launch`."""

    text: str
    place: Literal["file", "store", "launch"]
    workspace: str = EVERY_WORKSPACE

    @property
    def kind(self) -> str:
        kind = self.text.strip().partition(":")[0]
        return "write" if kind == "edit" else kind

    @property
    def pattern(self) -> str:
        if self.kind not in KINDS:
            return self.text
        return self.text.partition(":")[2].strip() if ":" in self.text else "*"


class RuleList(Row):
    """Lists, adds, edits and removes the rules of some kinds. `key` is "allow" or "deny"."""

    def __init__(self, parts: PageParts, key: str, kinds: Sequence[str], name: str) -> None:
        super().__init__()
        self._parts, self.key, self._kinds, self._loading = parts, key, kinds, LatestTask()
        self._editor, self._store = parts.editor, parts.services.store.rules
        self.items = ItemList(self._rule_row, first=True)
        self.kind, self.scope, self.line = (
            ChoiceMenu(f"Kind of {name}"),
            ChoiceMenu(f"Where the {name} holds"),
            field(name),
        )
        self.kind.addItems([KINDS[kind][0] for kind in kinds])
        self.kind.setFixedWidth(KIND_WIDTH)
        self.scope.addItems(["This folder", "Everywhere"])
        self.scope.setSizeAdjustPolicy(ChoiceMenu.SizeAdjustPolicy.AdjustToContents)
        add = button("Add", self._add)
        add.setAccessibleName(f"Add the {name}")
        adding = column(row(self.kind, self.line, self.scope, add, grow=self.line), self.remark, margins=(8, 8, 8, 8))
        self.setLayout(column(self.items, adding, gap=0))
        self.kind.currentIndexChanged.connect(self._show_example)
        self.line.returnPressed.connect(self._add)
        self.check_while_typing(self.line, self._typed_rule)
        self._show_example()

    def refresh(self) -> None:
        self.scope.setVisible(self.key == "allow" and bool(self._parts.workspace()))
        self._loading.start(self._load())

    async def _load(self) -> None:
        stored, in_force = self._editor.stored(self.key), self._editor.value(self.key)
        rules = [ListedRule(text, "file") for text in stored if text.strip()]
        rules += [ListedRule(text, "launch") for text in in_force if text not in stored]
        if self.key == "allow":
            granted = [ListedRule(text, "store", folder) for folder, text in await asyncio.to_thread(self._store.all)]
            granted.sort(key=lambda rule: rule.workspace not in (EVERY_WORKSPACE, self._parts.workspace()))
            rules += [rule for rule in granted if rule.kind in RULE_KINDS]
        # A rule of no known kind is listed with the commands, where it can be mended.
        self.items.show_items([rule for rule in rules if (rule.kind if rule.kind in KINDS else "shell") in self._kinds])
        if self.remark.property("look") != "error" or self.remark.isHidden():
            note = self._editor.override_note(self.key)
            self.say(f"{note} The file's own rules are set aside." if set(stored) - set(in_force) else note)

    def _show_example(self) -> None:
        kind = self._kinds[self.kind.currentIndex()]
        self.line.setPlaceholderText(f"Such as {(self.key == 'deny' and DENIED.get(kind)) or KINDS[kind][1]}")

    def _typed_rule(self, typed: str) -> str:
        return validators.rule(self._kinds[self.kind.currentIndex()], typed)

    def _rule_row(self, rule: ListedRule) -> QWidget:
        theme, made = self._parts.theme, Row()
        kind = ElidedLabel(KINDS[rule.kind][0] if rule.kind in KINDS else "Not a rule", "dim")
        kind.setFixedWidth(KIND_WIDTH - 6)
        line, scope = field(f"Rule {rule.text}"), ElidedLabel(look="small")
        line.setText(rule.pattern)
        line.setCursorPosition(0)
        line.setFont(theme.mono)
        line.setProperty("look", "inline")
        where = workspace_name(rule.workspace) if rule.workspace else "Everywhere"
        scope.show_text(
            "This launch" if rule.place == "launch" else where, rule.workspace and short_path(rule.workspace)
        )
        scope.setMaximumWidth(140)
        remove = RemoveButton(theme, f"Remove {rule.text}", lambda: self.attempt(self._remove(rule), saves=True))
        made.fill(row(kind, line, scope, remove, grow=line), height=3)
        made.setProperty("look", "entry")
        line.setReadOnly(rule.place == "launch")
        remove.setEnabled(rule.place != "launch")
        made.check_while_typing(line, partial(_edited, rule))
        line.editingFinished.connect(lambda: line.isModified() and made.attempt(self._edit(rule, line.text()), True))
        if rule.kind not in KINDS:
            try:
                _edited(rule, rule.text)
            except RolltopError as error:
                made.say(str(error), failed=True)
        return made

    def _add(self) -> None:
        self.line.setFocus()
        self.attempt(self._add_typed(), saves=True)

    async def _add_typed(self) -> None:
        rule = ListedRule(self._typed_rule(self.line.text().strip()), "file")
        if self.scope.isVisibleTo(self) and self.scope.currentIndex() == 0:
            rule = ListedRule(rule.text, "store", self._parts.workspace())
        await self._swap(rule, "", rule.text)
        self.line.clear()
        self.say("")

    async def _edit(self, rule: ListedRule, typed: str) -> None:
        if (text := _edited(rule, typed.strip())) != rule.text:
            await self._swap(rule, rule.text, text)

    async def _remove(self, rule: ListedRule) -> None:
        await self._swap(rule, rule.text, "")
        offer_undo(self._parts.notices, f"Removed the rule {rule.text}", partial(self._swap, rule, "", rule.text))

    async def _swap(self, rule: ListedRule, old: str, new: str) -> None:
        """Replaces a text where `rule` is kept."""

        def write() -> None:
            if new:
                self._store.allow(rule.workspace, new)
            self._store.revoke(rule.workspace, old)

        if rule.place == "file":
            await self._editor.swap(self.key, old, new)
        else:
            await asyncio.to_thread(write)
            self._editor.preferences.changed.emit()  # a whole rule that was typed may belong to another list


def _edited(rule: ListedRule, typed: str) -> str:
    if rule.kind not in KINDS and not typed.partition(":")[1]:
        raise RolltopError(f"This does nothing, as it has no kind. For a command, write shell:{typed}")
    return validators.rule(rule.kind if rule.kind in KINDS else "shell", typed)
