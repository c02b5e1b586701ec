"""The order of the menus and of the palette. A line stands between groups, each of which names its commands."""

MENUS = {
    "File": (
        "new chat quick",
        "open recent",
        "view line editor terminal",
        "attach attachment",
        "import import-file export backup",
        "settings config",
        "close quit",
    ),
    "Session": (
        "go next previous",
        "search search-project search-date",
        "edit retry rewind undo",
        "fork earlier later timelines",
        "rename settle archive delete",
    ),
    "Run": (
        "stop continue unqueue approve",
        "allow always everywhere refuse enlarge",
        "test until bisect review",
        "mode",
    ),
    "Git": (
        "uncommitted commit pull push pull-request",
        "git-branch worktree parallel",
        "merge discard undiscard",
    ),
    "Model": (
        "model thinking",
        "setup models",
        "servers trust",
        "local-only ledger limit",
        "doctor",
    ),
    "Context": (
        "compact unfold clear",
        "drop restore",
        "remember recall embedder",
        "savings",
    ),
    "Transcript": (
        "find find-next find-previous filter",
        "outline previous-prompt next-prompt error",
        "copy pin expand collapse",
        "page-up page-down top bottom",
    ),
    "View": (
        "commands sidebar",
        "changes trace memory drawer plan jobs skills subagents file",
        "composer transcript sessions dismiss",
        "theme larger smaller actual-size",
    ),
}


def groups_of(menu: str, names: list[str]) -> list[list[str]]:
    """Arranges the commands of a menu. Those that `MENUS` does not list form a last group."""
    groups = [[name for name in group.split() if name in names] for group in MENUS[menu]]
    others = [name for name in names if not any(name in group for group in groups)]
    return list(filter(None, [*groups, others]))
