"""Tells a review in view when the project's files, its index or its branch may have changed."""

import asyncio
import time

from rolltop.core.tasks import uninterruptible
from rolltop.ui.review.state import ReviewState
from rolltop.workspace.tree_watcher import TreeWatcher, watch_tree

SECONDS = 0.3
REST = 4  # times as long as the last look took, so that a huge project is not read without pause
_GIT_FILES = ("index", "HEAD", "logs/HEAD")


async def keep_fresh(state: ReviewState) -> None:
    """Runs until it is cancelled."""
    watchers: list[TreeWatcher] = []
    stamps: object = None

    def has_changed() -> bool:
        nonlocal stamps
        repository = state.reader.repository
        if not watchers:
            watchers.append(watch_tree(repository.top if repository else state.reader.root))
        files = [repository.git.repository.git_dir / name for name in _GIT_FILES] if repository else []
        before, stamps = stamps, [state.reader.stamp_of(str(file)) for file in files]
        return watchers[0].take() != set() or stamps != before  # the first time too, for what came before the watcher

    try:
        while True:
            started = time.monotonic()
            await _settled(state)
            if await uninterruptible(asyncio.to_thread(has_changed)):
                state.refresh()
                await _settled(state)
            await asyncio.sleep(min(5, max(SECONDS, REST * (time.monotonic() - started))))
    finally:
        for watcher in watchers:
            await uninterruptible(asyncio.to_thread(watcher.close))


async def _settled(state: ReviewState) -> None:
    while state.busy:
        await asyncio.sleep(0.05)
