"""The allow rules that the user has saved, by workspace. They live in the store, where no project can write them."""

from collections.abc import Iterable

from rolltop.store.database import Database


class StoredRules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rules(self, workspace: str) -> list[str]:
        rows = self._database.rows("SELECT rule FROM rules WHERE workspace = ? ORDER BY rule", [workspace])
        return [rule for (rule,) in rows]

    def all(self) -> list[tuple[str, str]]:
        """Lists every saved rule, as pairs of workspace and rule."""
        return self._database.rows("SELECT workspace, rule FROM rules ORDER BY workspace, rule")

    def allow(self, workspace: str, rule: str) -> None:
        self._database.change("INSERT OR IGNORE INTO rules VALUES (?, ?)", [workspace, rule])

    def replace(self, workspace: str, prefix: str, values: Iterable[str]) -> None:
        """Revokes the rules that start with `prefix`, and allows `prefix` with each of the values instead."""
        for rule in self.rules(workspace):
            if rule.startswith(prefix):
                self.revoke(workspace, rule)
        for value in values:
            self.allow(workspace, prefix + value)

    def revoke(self, workspace: str, rule: str) -> None:
        self._database.change("DELETE FROM rules WHERE workspace = ? AND rule = ?", [workspace, rule])
