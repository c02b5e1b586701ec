"""Parses the `mcpServers` JSON that configures MCP servers, as people paste it from a server's page."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from rolltop.core.errors import RolltopError
from rolltop.core.record import Record

MAX_SERVERS = 100
TABLES = ("mcpServers", "servers", "mcp_servers", "context_servers")
_STRING = r'("(?:\\.|[^"\\\n])*"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}")
_CURLY_STRING = re.compile(rf'{_STRING}|[“”]([^“”"\n]*)[“”"]')
_RAW_WINDOWS_PATH = re.compile(r'"[A-Za-z]:(?:\\[^"\\\n]+)+"')
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_QUOTED = re.compile(r""" "([^"]*)" | '([^']*)' """, re.X)
# A command with spaces may be one program's path. These beginnings show that it is a whole command line.
_COMMAND_LINE = re.compile(
    r"""["']|[^/\\]*$|\S+\s+--?\w|(?:\S*[/\\])?(?:npx|node|bunx?|deno|uvx?|pipx|python[\d.]*|docker|cmd|(?:ba)?sh)\s"""
)
_LOOPBACK_REDIRECT = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1]):([1-5]?\d{1,4}|6[0-4]\d{3})(/[^\s{}#]*)?")
_ALIASES = {
    **dict.fromkeys(("serverurl", "httpurl"), "url"),
    "transport": "type",
    "environment": "env",
    "arguments": "args",
    "http_headers": "headers",
    "auth": "oauth",
}
_OAUTH_KEYS = {
    "clientid": "client_id",
    "clientsecret": "client_secret",
    "redirecturi": "redirect_uri",
    "callbackport": "port",
    **dict.fromkeys(("scope", "scopes"), "scopes"),
}


class OAuthConfig(Record, frozen=True):
    """How to sign in where the defaults do not work, as with a server at which clients are registered by hand."""

    client_id: str = ""
    client_secret: str = ""
    redirect_uri: str = ""
    scopes: tuple[str, ...] = ()


class ServerConfig(Record, frozen=True):
    """How to reach one MCP server: by a `command` or by a `url`."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    disabled: bool = False
    oauth: OAuthConfig | None = None

    @property
    def uses_oauth(self) -> bool:
        """Whether it is remote, and its entry gives no credentials that a sign-in would replace."""
        own = any(name.lower() == "authorization" for name in self.headers) or re.match(r"\w+://[^/?#]*@", self.url)
        return bool(self.url) and not own

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:32]

    @property
    def target(self) -> str:
        """The command line or the URL, on one line."""
        return " ".join(map(_quoted, [self.url] if self.url else [self.command, *self.args]))

    @property
    def details(self) -> str:
        """Everything that a user agrees to by trusting the server: variables, headers, command and folder."""
        signing = {name: str(value) for name, value in msgspec.to_builtins(self.oauth or {}).items()}
        named = (*self.env.items(), *self.headers.items(), *signing.items())
        pairs = (f"{_quoted(name)}={_quoted(text)}" for name, text in named)
        return " ".join([*pairs, self.target, *([] if self.url else [f"(in {self.cwd})"])])

    def expanded(self, variables: Mapping[str, str], strict_variables: bool) -> "ServerConfig":
        """Returns a copy with `${NAME}` and `${NAME:-default}` replaced."""

        def value(variable: re.Match[str]) -> str:
            if variable[1] in variables:
                return variables[variable[1]]
            if strict_variables and variable[2] is None:
                raise RolltopError(f"It needs the variable {variable[1]}, which is not set or is kept from it.")
            return variable[2] if strict_variables else variable[0]

        def fill(text: str) -> str:
            return _VARIABLE.sub(value, text)

        if oauth := self.oauth:
            oauth = replace(oauth, client_id=fill(oauth.client_id), client_secret=fill(oauth.client_secret))
        return replace(
            self,
            oauth=oauth,
            command=fill(self.command),
            args=tuple(map(fill, self.args)),
            env={name: fill(text) for name, text in self.env.items()},
            cwd=fill(self.cwd),
            url=fill(self.url),
            headers={name: fill(text) for name, text in self.headers.items()},
        )


class ServerFile(Record, frozen=True):
    """The servers of one file. `faults` explain those that are left out, and `warnings` name ignored keys."""

    servers: dict[str, ServerConfig] = {}
    faults: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def parse_servers(text: str) -> ServerFile:
    """Parses a file of servers. A wrong server spoils only itself; a wrong file raises RolltopError."""
    servers, faults, warnings = {}, [], []
    for typed, fields in table_of(loose_json(text)).items():
        name = server_name(typed)
        try:
            if name in servers:
                raise ValueError("another server has the same name")
            servers[name], unknown = _server(fields)
            warnings += [f"The server {name}: the key {key} is ignored." for key in unknown]
        except (ValueError, msgspec.ValidationError) as error:
            faults.append(f"The server {name} is left out: {error}.")
    return ServerFile(servers, tuple(faults), tuple(warnings))


def server_name(typed: str) -> str:
    """Makes a server's name safe for a permission rule, where `/` and `*` have a meaning."""
    return re.sub(r"[^\w.-]+", "-", typed).strip("-")[:64] or "server"


def loose_json(text: str) -> Any:
    """Parses JSON that may have comments, trailing commas, curly quotes, a code fence, or no outer braces."""
    text = re.sub(r"^```\w*[ \t]*$", "", text.lstrip("\ufeff").replace("\xa0", " "), flags=re.M)
    text = _CURLY_STRING.sub(lambda found: found[1] or f'"{found[2]}"', text)
    text = re.sub(_STRING, lambda found: _with_escapes(found[0]), text)
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    text = f"{{{text}}}" if text.lstrip()[:1] in ('"', "") else text
    try:
        document = json.loads(_TRAILING_COMMA.sub(lambda found: found[1] or " ", text))
        msgspec.json.encode(document)  # half a surrogate pair could not be saved or sent
        return document
    except json.JSONDecodeError as error:
        raise RolltopError(f"It is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}).") from None
    except (ValueError, RecursionError, OverflowError) as error:
        raise RolltopError(f"It is not valid JSON: {error}.") from None


def table_of(document: Any) -> dict[str, Any]:
    """Returns the part of a parsed file that maps names to servers."""
    if isinstance(document, dict) and isinstance(inner := document.get("mcp"), dict):  # as in an editor's settings
        is_server = any(isinstance(inner.get(key), str | list) for key in ("command", "url"))
        document = document if is_server or any(key in document for key in TABLES) else inner
    table = next((document[key] for key in TABLES if key in document), document) if isinstance(document, dict) else None
    if not isinstance(table, dict) or any(isinstance(table.get(key), str) for key in ("command", "url")):
        raise RolltopError('It should look like {"mcpServers": {"NAME": {"command": "...", "args": []}}}.')
    if len(table) > MAX_SERVERS:
        raise RolltopError(f"It has {len(table)} servers, and the limit is {MAX_SERVERS}.")
    return table


def _with_escapes(string: str) -> str:
    """Doubles the backslashes of a Windows path that was pasted as it is, or its `\\new` would hold a line break."""
    return string.replace("\\", "\\\\") if _RAW_WINDOWS_PATH.fullmatch(string) else string


def _words(line: str) -> list[str]:
    """Splits a command line at spaces outside quotes. Backslashes are plain text, for Windows paths."""
    return [_QUOTED.sub(lambda found: found[1] or found[2] or "", word) for word in _WORD.findall(line)]


def _quoted(word: str) -> str:
    return (
        word
        if word and word.isprintable() and " " not in word
        else json.dumps(word, ensure_ascii=not word.isprintable())
    )


def _server(given: Any) -> tuple[ServerConfig, list[str]]:
    if not isinstance(given, dict):
        raise ValueError("it should be an object with a command or a url")
    names = {key: _ALIASES.get(name := key.strip().lower(), name) for key in given}
    fields = {names[key]: value for key, value in given.items() if value is not None}
    if str(fields.pop("enabled", True)).lower() in ("false", "0"):
        fields["disabled"] = True
    if isinstance(args := fields.get("args", []), str):
        fields["args"] = args = _words(args)
    words = fields.get("command")
    if isinstance(words, str) and _COMMAND_LINE.match(words.strip()):
        words = _words(words)
    if isinstance(words, list) and words and isinstance(args, list):
        fields |= {"command": words[0], "args": words[1:] + args}
    for key, mark in (("env", "="), ("headers", ":")):
        if isinstance(lines := fields.get(key), list) and all(isinstance(line, str) and mark in line for line in lines):
            fields[key] = {name.strip(): text.strip() for name, text in (line.split(mark, 1) for line in lines)}
    fields["oauth"] = _oauth(fields.get("oauth"))
    config = msgspec.convert({key: _as_text(value) for key, value in fields.items()}, ServerConfig, strict=False)
    config = replace(config, command=config.command.strip(), url=config.url.strip())
    if bool(config.command) == bool(config.url):
        raise ValueError("it needs either a command or a url")
    if config.type.lower() == "sse":
        raise ValueError("the old SSE transport is not supported; give its streamable HTTP address, often /mcp")
    return config, [key for key in given if names[key] in fields.keys() - ServerConfig.__struct_fields__]


def _oauth(given: Any) -> dict[str, Any] | None:
    """Reads the sign-in options, in the spelling of any of the programs whose entries people paste."""
    named = given.items() if isinstance(given, dict) else ()
    options = {
        name: value for key, value in named if (name := _OAUTH_KEYS.get(re.sub("[_-]", "", key.lower()))) and value
    }
    if isinstance(scopes := options.get("scopes"), str):
        options["scopes"] = scopes.replace(",", " ").split()
    if port := options.pop("port", None):
        options.setdefault("redirect_uri", f"http://localhost:{port}/callback")
    if "client_id" in options:  # a client that is registered by hand has a fixed path, and on loopback any port
        options.setdefault("redirect_uri", "http://127.0.0.1:0/callback")
    if "redirect_uri" in options and not _LOOPBACK_REDIRECT.fullmatch(str(options["redirect_uri"])):
        raise ValueError("its OAuth redirect should look like http://localhost:8765/callback")
    return options or None


def _as_text(value: Any) -> Any:
    """Turns the numbers and booleans in a list or object into strings, since people leave out their quotes."""

    def text(item: Any) -> Any:
        return json.dumps(item) if isinstance(item, int | float) else item

    if isinstance(value, dict):
        return {key: text(item) for key, item in value.items()}
    return list(map(text, value)) if isinstance(value, list) else value
