"""Secrets in forms and at moments that are easy to miss."""

import json
import random
from base64 import urlsafe_b64encode

import pytest

from rolltop.agent.transfer.exports.jsonl import export
from rolltop.workspace.secrets.masks import Masks
from tests.support.agent import ask
from tests.support.git import write_script
from tests.support.scripted import call, say
from tests.support.toolbox import eventually, opened

SECRET = "Zq8vB2nXk4LmP7wRt5Yc"


def generated(seed):
    return urlsafe_b64encode(random.Random(seed).randbytes(32)).decode().rstrip("=")


@pytest.mark.parametrize(
    "written",
    [
        json.dumps,
        repr,
        lambda key: json.dumps({"keys": [key]}, indent=2),
        lambda key: json.dumps({"text": json.dumps(key, indent=1)}),
        lambda key: "".join(f"{name}: {value}\n" for name, value in key.items()),
    ],
)
def test_the_private_parts_of_a_json_web_key_are_masked(written):
    for seed in range(30):
        public = {name: generated(f"{name}{seed}") for name in ("n", "x", "kid")}
        private = {name: generated(f"{name}{seed}") for name in ("d", "p", "q", "dp", "dq", "qi", "k")}
        masked = Masks().apply(written(private | public | {"kty": "RSA"}))
        assert not any(value in masked for value in private.values())
        assert all(value in masked for value in public.values())


async def test_one_line_of_the_projects_json_web_key_is_masked(project, home):
    (project / "jwks.json").write_text(json.dumps({"kty": "EC", "d": generated(1)}, indent=1))
    async with opened(project, home, allow=["shell:*"], sandbox=False) as bench:
        assert (await bench.shell("grep '\"d\"' *")).text == ' "d": "[secret hidden]"\n'


async def test_a_pipe_from_a_job_waits_for_the_rest_of_a_secret(project, home):
    (project / ".env").write_text(f"API_TOKEN={SECRET}\n")
    (project / "go.sh").write_text(
        f"printf 'with {SECRET[:12]}'; until [ -e on ]; do sleep 0.02; done; printf '{SECRET[12:]} and {SECRET[:2]}'"
    )
    async with opened(project, home, allow=["shell:*"], sandbox=False) as bench:
        await bench.shell("sh go.sh", background=True)
        job = bench.workspace.jobs.get(1)
        await eventually(lambda: job.capture.size)
        assert (await bench.shell("true; job 1 | tail")).text.startswith("with \n[Job 1: running")
        (project / "on").touch()
        await eventually(lambda: not job.running)
        assert (await bench.shell("job 1 | tail")).text.startswith("with [secret hidden] and Zq\n")


async def test_the_first_read_waits_for_the_secrets_of_the_login_shell(project, home, tmp_path, monkeypatch):
    write_script(tmp_path / "login", f'DEPLOY_TOKEN={SECRET} exec sh -c "$4"')
    monkeypatch.setenv("SHELL", str(tmp_path / "login"))
    monkeypatch.setenv("TERM", "dumb")
    (project / "out.log").write_text(f"calling with {SECRET}\n")
    async with opened(project, home) as bench:
        assert "calling with [secret hidden]" in (await bench.call("read", paths=["out.log"])).text


async def test_an_export_does_not_name_a_sub_agents_server(session, open_sessions, server):
    server.script(call("task", prompt="look"), say("Seen."), say("Done."))
    await ask(session, "go")
    exported = "".join(export(open_sessions.services.store, session.record))
    assert "spent_on" in exported and server.url not in exported
