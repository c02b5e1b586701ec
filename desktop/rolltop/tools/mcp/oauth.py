"""OAuth for one remote MCP server. Requests use and refresh the saved tokens; only `sign_in` involves the user."""

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx2
from mcp.client import oauth

from rolltop.core.atomic_write import write_private
from rolltop.core.egress import Web
from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.providers.saved_secrets import SavedSecrets
from rolltop.tools.mcp.config import OAuthConfig, ServerConfig
from rolltop.tools.mcp.known_tokens import KnownTokens
from rolltop.tools.mcp.token_store import TokenStore
from rolltop.tools.mcp.transports import RoutedTransport

USER = "user"
SIGN_IN_SECONDS = 300
CHALLENGE_PARTS = ("error", "scope", "resource_metadata")
NO_CLIENT = (
    "{} does not let new programs register. Register Rolltop there with the redirect address "
    'http://localhost:PORT/callback, and add "oauth": {{"clientId": "…", "callbackPort": PORT}} to the server\'s entry.'
)


class ServerSignIn:
    """The user's sign-in to a server. `auth` goes on the HTTP client, and `known` is told of each token."""

    def __init__(
        self, config: ServerConfig, web: Web, saved: SavedSecrets, known: KnownTokens, challenge_file: Path
    ) -> None:
        self._options, self._known = config.oauth or OAuthConfig(), known
        self._challenge_file = challenge_file
        self._issuer = ""  # the authorisation server that the user signed in at, which alone gets the client's secret
        self._store = TokenStore(saved, self._learn)
        app = oauth.OAuthApp(
            "Rolltop",
            store=self._store,
            server_settings=self._settings,
            http_client_factory=lambda: httpx2.AsyncClient(transport=RoutedTransport(web), trust_env=False),
        )
        with _explained():
            self.auth = app.auth(config.url, user_id=USER)

    async def sign_in(self, open_url: Callable[[str], object]) -> None:
        """Sends the user to the browser, and waits. It asks for the rights that the server last wanted."""

        async def show(url: str) -> None:
            open_url(url)

        challenge = await asyncio.to_thread(self._last_challenge)
        with _explained():
            if self._options.client_id:
                self._issuer = (await self.auth.discover()).authorization_server.issuer
            await oauth.authorize_in_browser(self.auth, challenge, open_url=show, timeout=SIGN_IN_SECONDS)
        await asyncio.to_thread(self._challenge_file.unlink, missing_ok=True)

    async def sign_out(self) -> None:
        """Forgets the tokens, and asks the authorisation server to revoke them if it can be reached."""
        with _explained():
            await self.auth.delete_tokens()

    async def signed_in(self) -> bool:
        with _explained():
            return (await self.auth.status()).state == "authorized"

    async def _settings(self, context: oauth.AuthContext) -> oauth.ServerSettings:
        options = self._options
        settings = oauth.ServerSettings(
            scopes=options.scopes or None,
            redirect_uri=options.redirect_uri or None,
            allow_fixed_redirect_uri=bool(options.redirect_uri),
        )
        if options.client_id and not self._issuer:
            await self._store.get(oauth.StoreKey(kind="tokens", context=context))
        if not (options.client_id and self._issuer):
            return settings
        client = oauth.RegisteredClient(
            issuer=self._issuer, client_id=options.client_id, client_secret=options.client_secret or None
        )
        return replace(settings, client=client)

    def _last_challenge(self) -> oauth.Challenge | None:
        with suppress(OSError, ValueError):
            return oauth.Challenge(
                server_url=self.auth.server_url, params=json.loads(self._challenge_file.read_bytes())
            )
        return None

    def _learn(self, stored: str) -> None:
        with suppress(ValueError):
            if tokens := oauth.StoredTokens.model_validate_json(stored).tokens:
                self._issuer = self._issuer or tokens.authorization_server.issuer
                self._known.add(tokens.access_token, tokens.refresh_token)


def keep_challenge(error: BaseException, file: Path) -> None:
    """Saves what a server asked for when it refused, since the sign-in may come from another process. It blocks."""
    if isinstance(error, oauth.AuthorizationRequiredError) and error.challenge:
        asked = {name: text for name, text in error.challenge.params.items() if name in CHALLENGE_PARTS}
        with suppress(OSError):
            write_private(file, json.dumps(asked).encode())


def sign_in_advice(error: BaseException, server: str) -> str:
    """Says what to do about a server that wants a sign-in. For any other error it returns an empty string."""
    if not isinstance(error, oauth.AuthorizationRequiredError):
        return ""
    how = f"Sign in under MCP servers in the settings, or run `rolltop servers login {server}`."
    if error.challenge and error.challenge.insufficient_scope:
        return f"It wants more rights ({one_line(' '.join(error.challenge.scopes), 200) or 'not named'}). {how}"
    if error.challenge and not error.challenge.resource_metadata_url:
        return f"It answered HTTP 401. {how} If it takes an API key instead, put that in its headers."
    return how


def explain(error: BaseException) -> str:
    """Says why a connection or a sign-in failed. The SDK wraps the errors of the keyring and of local-only."""
    if not isinstance(error, oauth.OAuthError):
        return one_line(str(error) or type(error).__name__, 300).rstrip(".") + "."
    cause: BaseException | None = error
    while cause := cause and cause.__cause__:
        if isinstance(cause, RolltopError):
            return str(cause)
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return NO_CLIENT.format(one_line(error.issuer, 200))
    if error.reason == "access_denied":
        return "The sign-in was refused in the browser."
    if error.reason == "insecure_server_url":
        return "Signing in needs an https address, or one on this machine."
    return one_line(": ".join(filter(None, [str(error), error.description])), 400).rstrip(".") + "."


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except oauth.OAuthError as error:
        raise RolltopError(explain(error)) from None
