"""An MCP server on stdio with prompts and resources. Its tool `ask` sends its arguments back as an elicitation."""

import base64
import json
import os
import sys

ENTRY = {"command": sys.executable, "args": [__file__]}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
RESOURCES = {
    "note://plan": {"text": "Ship on Friday."},
    "note://my list": {"blob": base64.b64encode(b"Eggs and tea").decode()},
    "note://logo": {"blob": PNG, "mimeType": "image/png"},
    "note://long": {"text": "\n".join(f"line {n}" for n in range(30_000))},
    "note://env": {"text": f"It is {os.environ.get('NOTES_TOKEN')}"},
}
REVIEW = {
    "name": "review code",
    "description": "Reviews",
    "arguments": [{"name": "file", "required": True}, {"name": "tone"}],
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(method, params):
    match method:
        case "initialize":
            offers = {"tools": {}, "prompts": {}, "resources": {}}
            return {
                "protocolVersion": "2025-11-25",
                "capabilities": offers,
                "serverInfo": {"name": "n", "version": "1"},
            }
        case "tools/list":
            return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("ask", "refuse")]}
        case "prompts/list":
            return {"prompts": [REVIEW]}
        case "resources/list":
            return {"resources": [{"uri": uri, "name": uri.removeprefix("note://")} for uri in RESOURCES]}
        case "prompts/get":
            text = "Review " + " in ".join(params["arguments"].values())
            return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
        case "resources/read" if params["uri"] in RESOURCES:
            return {"contents": [{"uri": params["uri"], **RESOURCES[params["uri"]]}]}
        case "tools/call" if params["name"] == "ask":
            send(id="question", method="elicitation/create", params=params["arguments"])
            reply = json.loads(sys.stdin.readline())
            return {"content": [{"type": "text", "text": json.dumps(reply.get("result"))}]}
    return None


if __name__ == "__main__":
    for request in map(json.loads, iter(sys.stdin.readline, "")):
        params = request.get("params", {})
        if "id" not in request or "method" not in request:
            continue
        if params.get("name") == "refuse":
            send(id=request["id"], error={"code": -32042, "message": "Pay first", "data": params["arguments"]})
        elif result := answer(request["method"], params):
            send(id=request["id"], result=result)
        else:
            send(id=request["id"], error={"code": -32601, "message": "Not found"})
