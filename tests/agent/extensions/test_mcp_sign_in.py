import asyncio
import json
from dataclasses import replace

import keyring
import pytest

from rolltop.core.errors import RolltopError
from rolltop.providers import saved_secrets
from rolltop.tools.mcp.config import OAuthConfig, parse_servers
from tests.agent.extensions.test_mcp import listed, use
from tests.providers.test_accounts import Ring
from tests.support.extensions import everything, only_grew, put, result_of, turn, warnings
from tests.support.oauth_servers import Guarded, Issuer, as_json, browse
from tests.support.remote_servers import afar, answer_as_mcp
from tests.support.scripted import Scripted, call, say


class DeletingRing(Ring):
    def delete_password(self, service, name):
        del self.passwords[service, name]


@pytest.fixture
def issuer():
    with Issuer() as issuer:
        yield issuer


@pytest.fixture
def guarded(issuer):
    with Guarded(issuer) as guarded:
        yield guarded


async def added(open_sessions, guarded, **fields):
    await open_sessions.services.servers.add(listed(far={"url": guarded.address(), **fields}))
    return (await open_sessions.services.servers.for_folder(None)).servers[0]


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.data.rglob("*") if path.is_file()).decode("latin-1")


async def test_a_sign_in_from_its_request_to_its_end(start_app, server, project, home, issuer, guarded, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := DeletingRing())
    monkeypatch.setattr(saved_secrets, "LONGEST_ITEM", 400)
    open_sessions = start_app()
    far, session = await added(open_sessions, guarded), open_sessions.create(project)
    assert "rolltop servers login far" in (await result_of(session, server, use("far/ping"))).text
    assert (far.state, "needs a sign-in" in warnings(session)[0], issuer.clients) == ("signed-out", True, {})

    await far.sign_in(browse)
    assert (await result_of(session, server, use("far/ping"))).text.startswith("pong for")
    issuer.access.clear()
    later = start_app()
    assert (await result_of(later.create(project), server, use("far/ping"))).status == "ok"
    assert (await result_of(session, server, use("far/ping"))).status == "ok"
    assert len(issuer.issued) == 4
    assert issuer.issued[-1] in "".join(ring.passwords.values()) and max(map(len, ring.passwords.values())) == 400
    assert not [token for token in issuer.issued if token in on_disk(home) + everything(server.requests)]

    guarded.wanted = "write"
    assert "more rights (write)" in (await result_of(session, server, use("far/ping"))).text
    await (await later.services.servers.for_folder(None)).servers[0].sign_in(browse)
    assert (await result_of(session, server, use("far/ping"))).status == "ok"

    await far.sign_out()
    assert (ring.passwords, await far.signed_in(), issuer.issued[-1] in issuer.revoked) == ({}, False, True)
    assert "needs a sign-in" in (await result_of(session, server, use("far/ping"))).text


async def test_a_client_that_was_registered_by_hand(start_app, server, project, home, issuer, guarded, monkeypatch):
    issuer.registers, issuer.clients = False, {"ours": "s3cret-of-ours"}
    monkeypatch.setenv("FAR_SECRET", "s3cret-of-ours")
    open_sessions = start_app()
    with pytest.raises(RolltopError, match="clientId"):
        await (await added(open_sessions, guarded)).sign_in(browse)
    far = await added(open_sessions, guarded, oauth={"clientId": "ours", "clientSecret": "${FAR_SECRET}"})
    issuer.consents = False
    with pytest.raises(RolltopError, match="refused in the browser"):
        await far.sign_in(browse)
    issuer.consents = True
    await far.sign_in(browse)
    await far.ready()
    issuer.access.clear()
    assert (await result_of(start_app().create(project), server, use("far/ping"))).status == "ok"
    assert "s3cret" not in on_disk(home)
    assert (home.config / "mcp-tokens.json").stat().st_mode & 0o077 == 0
    issuer.access.clear()
    issuer.refresh.clear()
    assert "needs a sign-in" in (await result_of(start_app().create(project), server, use("far/ping"))).text


async def test_a_sign_in_obeys_local_only_the_proxy_and_the_ledger(open_sessions, guarded):
    services, guarded.named_issuer = open_sessions.services, "https://issuer.invalid"
    far = await added(open_sessions, guarded)
    with afar(Issuer()) as proxy:
        services.settings.save({"local_only": True})
        with pytest.raises(RolltopError, match=r"nothing was sent to issuer\.invalid"):
            await far.sign_in(browse)
        assert (proxy.connections, services.store.egress_log.latest(9)) == ([], [])
        services.settings.save({"local_only": False})
        with pytest.raises(RolltopError, match=r"issuer\.invalid"):  # this proxy opens no tunnel
            await far.sign_in(browse)
        assert proxy.connections
    assert {(one.destination, one.purpose) for one in services.store.egress_log.latest(9)} == {
        ("issuer.invalid", "mcp")
    }


async def test_the_command_line_signs_in_and_run_never_waits(rolltop, server, home, guarded):
    put(home.servers, listed(far={"url": guarded.address()}))
    server.script(use("far/ping"), say("Done."))
    assert "servers login far" in (await asyncio.to_thread(rolltop.run, "--allow", "mcp:far/*", "go")).stderr
    with rolltop.start("servers", "login", "far", "--no-browser") as process:
        browse((await asyncio.to_thread(process.stderr.readline)).split()[-1])
        assert "far\tpersonal\tready\t1 tool" in (await asyncio.to_thread(process.communicate))[0]


@pytest.mark.parametrize(
    "entry",
    [
        {"oauth": {"clientId": "a", "callbackPort": 8765, "scopes": "x y"}},
        {"auth": {"CLIENT_ID": "a", "redirectUri": "http://localhost:8765/callback", "scopes": ["x", "y"]}},
    ],
)
def test_sign_in_options_are_read_as_typed(entry):
    declared = parse_servers(listed(a={"url": "u", **entry}, b={"url": "u", "oauth": {"callbackPort": "x"}}))
    assert declared.servers["a"].oauth == OAuthConfig("a", "", "http://localhost:8765/callback", ("x", "y"))
    assert "redirect" in declared.faults[0]


async def test_what_is_turned_off_is_gone_at_the_next_step(open_sessions, session, server, guarded):
    servers, far = open_sessions.services.servers, await added(open_sessions, guarded)
    await far.sign_in(browse)
    await far.ready()
    loop = asyncio.get_running_loop()

    def after_turning_off(request):
        asyncio.run_coroutine_threadsafe(servers.set_enabled(far, False, "ping"), loop).result()
        return use("far/ping")

    assert "turned this tool of far off" in (await result_of(session, server, after_turning_off)).text
    assert "far:no tools" in everything(server.requests[-1]["messages"][-1]).replace("\\n- ", "")
    assert "ping" not in (await result_of(session, server, call("mcp", find="far"))).text
    await servers.add((await servers.entry("far")).replace("far", "near", 1), replacing="far")
    (near,) = (await servers.for_folder(None)).servers
    assert near.tools_off == {"ping"}
    await servers.set_enabled(near, True, "ping")
    assert (await result_of(session, server, use("near/ping"))).status == "ok"
    await servers.set_enabled(near, False)
    assert "MCP servers: removed" in everything(await turn(session, server))
    assert (near.state, only_grew(server.requests)) == ("off", True)

    await servers.remove("near")
    assert not await near.signed_in()
    await servers.add(listed(near={"url": "u", "Enabled": False}))
    await servers.set_enabled((await servers.for_folder(None)).servers[0], True)
    assert json.loads(await servers.entry("near")) == {"near": {"url": "u"}}
    assert (await servers.for_folder(None)).usable


async def test_a_session_that_the_server_has_dropped_is_opened_again(open_sessions, session, server):
    sessions = []

    def answer(path, headers, body):
        if b'"initialize"' in body:
            sessions.append(str(len(sessions)))
        elif headers.get("mcp-session-id") != sessions[-1]:
            return as_json({"jsonrpc": "2.0", "id": None, "error": {"code": -32001, "message": "No session"}}, 404)
        reply = answer_as_mcp(path, headers, body)
        return replace(reply, headers={**(reply.headers or {}), "Mcp-Session-Id": sessions[-1]})

    with Scripted() as far:
        far.answer = answer
        await open_sessions.services.servers.add(listed(far={"url": far.url}))
        for _ in range(2):
            assert (await result_of(session, server, use("far/ping"))).text == "pong"
            sessions.append("dropped")
