"""Keeps API keys and sign-in tokens in the system's keyring, or in a private file where there is no keyring."""

import sys
from itertools import count
from pathlib import Path

import msgspec

from rolltop.core.atomic_write import write_private
from rolltop.core.errors import RolltopError

_SERVICE = "Rolltop"
_IN_KEYRING = None
# Windows takes 1,280 characters an item, which is less than a sign-in's tokens.
LONGEST_ITEM = 1200 if sys.platform == "win32" else 1 << 20


class SavedSecrets:
    """Secrets by name. `file` lists the names, so that a missing one never opens the keyring. Every call blocks."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def get(self, name: str) -> str:
        """Returns the secret, or an empty string if none is saved."""
        secret = self._read().get(name, "")
        if secret is not _IN_KEYRING:
            return secret
        import keyring

        try:
            return "".join(_items(name).values())
        except keyring.errors.KeyringError as error:
            raise RolltopError(f"The key for {name} is in the system's keyring. Unlock it ({error}).") from error

    def in_keyring(self) -> dict[str, bool]:
        """Says for each saved name whether its secret is in the keyring, without opening that."""
        return {name: secret is _IN_KEYRING for name, secret in self._read().items()}

    def put(self, name: str, secret: str) -> None:
        self._write(self._read() | {name: _IN_KEYRING if _put_in_keyring(name, secret) else secret})

    def delete(self, name: str) -> None:
        saved = self._read()
        if saved.pop(name, "") is _IN_KEYRING:
            import keyring

            try:
                for item in _items(name):
                    keyring.delete_password(_SERVICE, item)
            except keyring.errors.KeyringError as error:
                raise RolltopError(f"The key for {name} stays in the system's keyring ({error}).") from error
        self._write(saved)

    def _read(self) -> dict[str, str | None]:
        try:
            return msgspec.json.decode(self.file.read_bytes(), type=dict[str, str | None])
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError) as error:
            raise RolltopError(f"{self.file} cannot be read ({error}). Delete it and add the keys again.") from error

    def _write(self, saved: dict[str, str | None]) -> None:
        try:
            write_private(self.file, msgspec.json.encode(saved))
        except OSError as error:
            raise RolltopError(f"The key could not be saved in {self.file}: {error.strerror}.") from error


def _item_name(name: str, number: int) -> str:
    return f"{name} ({number + 1})" if number else name


def _items(name: str) -> dict[str, str]:
    """Returns the keyring's items that make up one secret. An item of full length is followed by another."""
    import keyring

    items = {}
    for number in count():
        if (text := keyring.get_password(_SERVICE, _item_name(name, number))) is not None:
            items[_item_name(name, number)] = text
        if len(text or "") != LONGEST_ITEM:
            break
    return items


def _put_in_keyring(name: str, secret: str) -> bool:
    import keyring

    parts = [secret[start : start + LONGEST_ITEM] for start in range(0, len(secret) + 1, LONGEST_ITEM)]
    items = {_item_name(name, number): part for number, part in enumerate(parts)}
    try:
        for item in _items(name).keys() - items.keys():
            keyring.delete_password(_SERVICE, item)
        for item, part in items.items():
            keyring.set_password(_SERVICE, item, part)
        return _items(name) == items  # A keyring that is turned off takes it and forgets.
    except keyring.errors.KeyringError:
        return False
