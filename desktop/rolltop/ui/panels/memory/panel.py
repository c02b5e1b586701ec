"""The memory panel, and its Recall page, which searches the session as the `recall` tool does."""

import asyncio
from collections.abc import Container

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from rolltop.agent.session import Session
from rolltop.core.egress import Web
from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.core.tools import RecallHit
from rolltop.providers.local.embedder import Embedder
from rolltop.store.memories import Memories
from rolltop.ui.panels.memory.memories_page import MemoriesPage
from rolltop.ui.panels.panel import Panel, PanelCard
from rolltop.ui.widgets.controls import ProgressBar, Tabs, button, field, label, set_caption
from rolltop.ui.widgets.layouts import clear_layout, column, row, scrolling
from rolltop.ui.widgets.tasks import LatestTask, spawn
from rolltop.ui.widgets.theme import Theme

ABOUT = "Searches all of this session, folded or not, as the model does. Type what you are after and press Enter."
NOTHING = "Nothing matches. Try other words."
OFFER = "This matches words. A 23 MB model, run on this machine, also finds what was said in other words."
READY = "This matches meaning as well as words."
AUTHORS = {"user": "You", "assistant": "Model", "tool": "Result", "notice": "Notice", "fold": "Fold"}
EXCERPT = 160


class EmbedderDownload(QFrame):
    arrived = Signal()

    def __init__(self, embedder: Embedder, web: Web) -> None:
        super().__init__()
        self._embedder, self._web = embedder, web
        self._download: asyncio.Task[object] | None = None
        self.words, self.action = label("", "small", wrap=True), button("", self._act)
        self.progress = ProgressBar("Download")
        self.setProperty("look", "foot")
        self.setLayout(column(self.words, self.progress, row(self.action, None), gap=8, margins=(14, 10, 14, 10)))
        self._rest()

    def get(self) -> None:
        if self._download is None and not self._embedder.ready:
            self._show("Starting the download…", "Cancel")
            self.progress.setValue(0)
            self.progress.show()
            self._download = spawn(self._get())

    def _act(self) -> None:
        if self._download:
            self._download.cancel()
            self._rest()
        else:
            self.get()

    async def _get(self) -> None:
        try:
            await self._embedder.get(self._web, self._advance)
        except RolltopError as error:
            self._rest(str(error))
        else:
            self._rest()
            self.arrived.emit()

    def _advance(self, done: int, total: int) -> None:
        self.progress.set_share(done / total)
        self.words.setText(f"Downloading the embedder: {done / 1e6:.0f} of {total / 1e6:.0f} MB")

    def _rest(self, fault: str = "") -> None:
        self._download, ready = None, self._embedder.ready
        self._show(READY if ready else fault or OFFER, "Try again" if fault else "Get the embedder")
        self.progress.hide()
        if ready and self.action.hasFocus() and (page := self.parentWidget()):
            page.setFocus()
        self.action.setVisible(not ready)

    def _show(self, words: str, verb: str) -> None:
        self.words.setText(words)
        set_caption(self.action, verb)


class RecallPage(QWidget):
    entry_requested = Signal(int)

    def __init__(self, embedder: Embedder, web: Web) -> None:
        super().__init__()
        self.field, self.about = field("Recall", "Search this session"), label(ABOUT, "small", wrap=True)
        self.cards: list[PanelCard] = []
        self._list, self._searching = column(), LatestTask()
        self._session: Session | None = None
        found = scrolling(column(row(4, self.about), self._list, None, gap=10, margins=(10, 8, 10, 10)))
        self.embedder = EmbedderDownload(embedder, web)
        self.setLayout(column(row(self.field, margins=(10, 2, 10, 0)), found, self.embedder, gap=0, grow=found))
        self.setFocusProxy(self.field)
        self.field.returnPressed.connect(self.search)
        self.embedder.arrived.connect(self.search)

    def show_session(self, session: Session) -> None:
        if session is not self._session:
            self._session = session
            self.field.clear()
            self.search()

    def search(self) -> None:
        self._searching.cancel()
        query = self.field.text().strip()
        self._show("Searching…" if query else ABOUT, [], {})
        if self._session and query:
            self._searching.start(self._find(self._session, query))

    async def _find(self, session: Session, query: str) -> None:
        found = await session.history_search.search(query)
        hidden = (await session.context.marks()).hidden
        self._show("What the model would find, best first." if found else NOTHING, found, hidden)

    def _show(self, about: str, matches: list[RecallHit], hidden: Container[int]) -> None:
        clear_layout(self._list)
        self.about.setText(about)
        self.cards = [self._card(found, found.entry in hidden) for found in matches]
        for before, card in zip([self.field, *self.cards], self.cards, strict=False):
            self._list.addWidget(card)
            self.setTabOrder(before, card)

    def _card(self, found: RecallHit, folded: bool) -> PanelCard:
        author, excerpt = AUTHORS.get(found.role, found.role), one_line(found.excerpt, EXCERPT)
        card = PanelCard(f"{author}: {excerpt}")
        heading = row(label(author, "small"), None, label("folded" * folded, "small"))
        card.setLayout(column(heading, label(excerpt, wrap=True), gap=4, margins=(11, 8, 11, 10)))
        card.opened.connect(lambda: self.entry_requested.emit(found.entry))
        return card


class MemoryPanel(Panel):
    def __init__(self, theme: Theme, memories: Memories, embedder: Embedder, web: Web) -> None:
        super().__init__(theme)
        self.tabs, self._pages = Tabs("Memories", "Recall"), QStackedWidget()
        self.memories, self.recall = MemoriesPage(theme, memories), RecallPage(embedder, web)
        self._pages.addWidget(self.memories)
        self._pages.addWidget(self.recall)
        self.setLayout(column(row(self.tabs, margins=(10, 0, 10, 0)), self._pages, gap=8))
        self.setFocusProxy(self.memories)
        self.tabs.chosen.connect(self._turn_to)
        self.recall.entry_requested.connect(self.entry_requested)

    def show_session(self, session: Session) -> None:
        self.memories.show_workspace(session.record.workspace)
        self.recall.show_session(session)

    def show_memories(self) -> None:
        self.tabs.choose(0)

    def show_recall(self) -> RecallPage:
        self.tabs.choose(1)
        return self.recall

    def _turn_to(self, page: int) -> None:
        self._pages.setCurrentIndex(page)
        self.setFocusProxy((self.memories, self.recall)[page])
        self.setFocus()
