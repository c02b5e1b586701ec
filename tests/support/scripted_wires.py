"""The scripted server in the other three formats. Each signs its reasoning, and refuses any that it did not sign."""

import json

from tests.support.scripted import CALL_ID, NAME, Scripted, event, halves, require, require_object, words


def signature(signer, reasoning):
    return f"{signer}:{reasoning.encode().hex()}"


def named(type, **fields):
    return f"event: {type}\n".encode() + event({"type": type, **fields})


class ScriptedMessages(Scripted):
    path = "/v1/messages"

    def listing(self, models):
        yes = {"supported": True}
        capabilities = {
            "image_input": yes,
            "effort": {"supported": True, "low": yes, "high": yes, "max": yes},
            "thinking": {
                "supported": True,
                "types": {"adaptive": yes, "disabled": yes, "enabled": {"supported": False}},
            },
        }
        facts = {"max_input_tokens": self.window or 200_000, "max_tokens": 128_000, "capabilities": capabilities}
        return {"/v1/models": {"data": [{"id": name, **facts} for name in models], "has_more": False}}

    def admits(self, headers):
        return headers.get("x-api-key") == self.key and "anthropic-version" in headers

    def render(self, reply, tokens):
        usage = {"input_tokens": tokens - reply.cached, "cache_read_input_tokens": reply.cached, "output_tokens": 1}
        yield named("message_start", message={"role": "assistant", "content": [], "usage": usage}) + named("ping")
        for index, (block, deltas) in enumerate(self._blocks(reply)):
            yield named("content_block_start", index=index, content_block=block)
            yield from (named("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield named("content_block_stop", index=index)
        stop = "max_tokens" if reply.cut else "tool_use" if reply.calls else "end_turn"
        output = {"output_tokens": len(words(reply.text)) + len(reply.calls)}
        yield named("message_delta", delta={"stop_reason": stop}, usage=output) + named("message_stop")

    def _blocks(self, reply):
        if reply.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": word} for word in words(reply.reasoning)]
            signed = {"type": "signature_delta", "signature": signature("messages", reply.reasoning)}
            yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed]
        if reply.text:
            yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": word} for word in words(reply.text)]
        for name, arguments in reply.calls:
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(arguments)]
            yield {"type": "tool_use", "id": self.new_id("toolu"), "name": name, "input": {}}, deltas

    def check(self, request):
        require(request["max_tokens"] > 0 and "temperature" not in request, "max_tokens, and no temperature")
        require(json.dumps(request).count('"cache_control": {') <= 4, "more than four cache marks")
        require(
            request["messages"][0]["role"] == request["messages"][-1]["role"] == "user", "the user is first and last"
        )
        waiting = []
        for message in request["messages"]:
            blocks = message["content"]
            require(blocks, "an empty message")
            answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(sorted(answered) == sorted(waiting), f"calls {waiting} are answered by {answered}")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                self._check_block(block)

    def _check_block(self, block):
        if block["type"] == "text":
            require(block["text"].strip(), "a blank text block")
        elif block["type"] == "thinking":
            require(block["signature"] == signature("messages", block["thinking"]), "a forged thinking block")
        elif block["type"] == "tool_use":
            require(CALL_ID.fullmatch(block["id"]) and NAME.fullmatch(block["name"]), f"a bad call: {block}")
            require(isinstance(block["input"], dict), "input is not an object")


class ScriptedResponses(Scripted):
    path = "/v1/responses"

    def render(self, reply, tokens):
        for item, kind, pieces in self._items(reply):
            begun = {key: value for key, value in item.items() if key not in ("encrypted_content", "arguments")}
            yield named("response.output_item.added", item=begun)
            yield from (named(f"response.{kind}.delta", item_id=item["id"], delta=piece) for piece in pieces)
            yield named("response.output_item.done", item=item)
        usage = {
            "input_tokens": tokens,
            "input_tokens_details": {"cached_tokens": reply.cached},
            "output_tokens": len(words(reply.text)) + len(reply.calls),
        }
        yield named("response.incomplete" if reply.cut else "response.completed", response={"usage": usage})

    def _items(self, reply):
        if reply.reasoning:
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            item = {"type": "reasoning", "id": self.new_id("rs"), "summary": summary}
            signed = item | {"encrypted_content": signature("responses", reply.reasoning)}
            yield signed, "reasoning_summary_text", words(reply.reasoning)
        if reply.text:
            phase = "commentary" if reply.calls else "final_answer"
            yield {"type": "message", "id": self.new_id("msg"), "phase": phase}, "output_text", words(reply.text)
        for name, arguments in reply.calls:
            item = {"type": "function_call", "id": self.new_id("fc"), "call_id": self.new_id(), "name": name}
            yield item | {"arguments": arguments}, "function_call_arguments", halves(arguments)

    def check(self, request):
        require(request["store"] is False, "the conversation would be stored")
        items, waiting = request["input"], set()
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] == "reasoning":
                signed = signature("responses", item["summary"][0]["text"])
                require(item["encrypted_content"] == signed, "forged reasoning")
                require(following.get("role", "assistant") == "assistant" and following, "reasoning with no reply")
            elif item["type"] == "function_call":
                require_object(item["arguments"])
                waiting.add(item["call_id"])
            elif item["type"] == "function_call_output":
                waiting.remove(item["call_id"])
            else:
                require(item["content"] and not waiting, f"a blank message, or calls without a result: {waiting}")
        require(not waiting, f"calls without a result: {waiting}")


class ScriptedOllama(Scripted):
    base = ""
    path = "/api/chat"

    def listing(self, models):
        info = {"general.architecture": "llama", "llama.context_length": self.window or 131_072}
        return {
            "/api/tags": {"models": [{"name": name} for name in models]},
            "/api/show": {"model_info": info, "capabilities": ["completion", "tools", "thinking", "vision"]},
        }

    def render(self, reply, tokens):
        messages = [
            *({"content": "", "thinking": word} for word in words(reply.reasoning)),
            *({"content": word} for word in words(reply.text)),
            *({"tool_calls": [{"function": {"name": n, "arguments": json.loads(a)}}]} for n, a in reply.calls),
        ]
        counts = {"prompt_eval_count": tokens, "eval_count": len(words(reply.text)) + len(reply.calls)}
        end = {"done": True, "done_reason": "length" if reply.cut else "stop", **counts}
        end["prompt_eval_cached_count"] = reply.cached
        for line in (*({"message": message, "done": False} for message in messages), end):
            yield json.dumps(line, ensure_ascii=False).encode() + b"\n"

    def check(self, request):
        whole = request["options"]["num_ctx"] and request["truncate"] is request["shift"] is False
        require(whole, "old messages would be dropped without a word")
        for message in request["messages"]:
            require(isinstance(message["content"], str), "content is not text")
            for call in message.get("tool_calls", ()):
                require(isinstance(call["function"]["arguments"], dict), "arguments are not an object")


SERVERS = {
    "openai-compatible": Scripted,
    "anthropic": ScriptedMessages,
    "openai": ScriptedResponses,
    "ollama": ScriptedOllama,
}
