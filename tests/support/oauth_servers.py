"""An authorisation server, and an MCP server that wants its tokens. Each is a `Scripted` with answers of its own."""

import base64
import hashlib
import json
import secrets
import threading
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from tests.support.remote_servers import answer_as_mcp
from tests.support.scripted import Raw, Scripted


def as_json(document, status=200):
    return Raw((json.dumps(document).encode(),), status, {"Content-Type": "application/json"})


def browse(url):
    """Follows the redirects of a sign-in, as the user's browser would."""
    threading.Thread(target=lambda: build_opener(ProxyHandler({})).open(url, timeout=60).close(), daemon=True).start()


class Issuer(Scripted):
    """Checks PKCE, and takes each code and refresh token once. `clients` maps an id to its secret."""

    def __init__(self, clients=None):
        super().__init__()
        self.registers, self.clients, self.consents = clients is None, dict(clients or {}), True
        self.codes, self.access, self.refresh, self.issued, self.revoked = {}, {}, {}, [], []

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    def answer(self, path, headers, body):
        parts = urlsplit(path)
        given = dict(parse_qsl(parts.query or body.decode()))
        if parts.path == "/.well-known/oauth-authorization-server":
            ends = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
            ends |= {"registration": "register"} if self.registers else {}
            about = {f"{name}_endpoint": f"{self.origin}/{end}" for name, end in ends.items()}
            return as_json({"issuer": self.origin, "code_challenge_methods_supported": ["S256"], **about})
        if parts.path == "/register":
            self.clients[id := secrets.token_hex(4)] = None
            return as_json(json.loads(body) | {"client_id": id, "token_endpoint_auth_method": "none"}, 201)
        if parts.path == "/authorize":
            self.codes[code := secrets.token_hex(8)] = given
            outcome = {"code": code} if self.consents else {"error": "access_denied"}
            return Raw(
                (), 302, {"Location": f"{given['redirect_uri']}?{urlencode(outcome | {'state': given['state']})}"}
            )
        if parts.path == "/revoke":
            self.revoked.append(given["token"])
            return as_json({})
        return self._token(given) if parts.path == "/token" else as_json({}, 404)

    def _token(self, given):
        if self.clients.get(given.get("client_id"), "unknown") != given.get("client_secret"):
            return as_json({"error": "invalid_client"}, 401)
        if given["grant_type"] == "refresh_token":
            scope = self.refresh.pop(given["refresh_token"], None)
        else:
            asked = self.codes.pop(given["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(given["code_verifier"].encode()).digest()).rstrip(b"=")
            scope = asked.get("scope", "") if proof.decode() == asked["code_challenge"] else None
        if scope is None:
            return as_json({"error": "invalid_grant"}, 400)
        access, refresh = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self.access[access] = self.refresh[refresh] = scope
        self.issued += [access, refresh]
        return as_json({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600})


class Guarded(Scripted):
    """An MCP server whose tool `ping` repeats the token that it was called with, and needs the scope `wanted`."""

    def __init__(self, issuer):
        super().__init__()
        self.issuer, self.named_issuer, self.wanted = issuer, issuer.origin, "read"
        self.address = lambda: f"http://127.0.0.1:{self.port}/mcp"

    def answer(self, path, headers, body):
        if path == "/about":
            about = {"authorization_servers": [self.named_issuer], "scopes_supported": ["read"]}
            return as_json({"resource": self.address(), **about})
        token = headers.get("authorization", "").removeprefix("Bearer ")
        challenge = f'Bearer resource_metadata="{self.address().removesuffix("mcp")}about"'
        if token not in self.issuer.access:
            return Raw((), 401, {"WWW-Authenticate": challenge})
        if b"tools/call" not in body:
            return answer_as_mcp(path, headers, body)
        if self.wanted not in self.issuer.access[token].split():
            return Raw((), 403, {"WWW-Authenticate": f'{challenge}, error="insufficient_scope", scope="{self.wanted}"'})
        result = {"content": [{"type": "text", "text": f"pong for {token}"}]}
        return as_json({"jsonrpc": "2.0", "id": json.loads(body)["id"], "result": result})
