"""A model hub on loopback, and weights for a SmolLM3 so tiny that it loads at once."""

import hashlib
import json

import numpy as np

from rolltop.providers.local.starter import STARTER
from tests.support.scripted import Raw, Scripted, fail

WIDTH, HEADS, VOCABULARY = 64, 2, 260


class ScriptedHub(Scripted):
    """Set HF_ENDPOINT to `url`. `ranges` has each (name, start) asked for; `trouble` may spoil a reply."""

    base = ""

    def __init__(self, files):
        super().__init__()
        self.files, self.ranges = files, []
        self.checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        self.trouble = lambda name, start, reply: reply

    def answer(self, path, headers, body):
        if path.startswith("/api/models/"):
            prefix = path.removeprefix("/api/models/").removesuffix("tree/main")
            names = [{"path": name.removeprefix(prefix)} for name in self.files if name.startswith(prefix)]
            return Raw((json.dumps(names).encode(),))
        name = path[1:].replace("/resolve/main", "")
        if name not in self.files:
            return fail(404, "Not found")
        data = self.files[name]
        if "range" not in headers:
            return Raw((data,))
        start, end = map(int, headers["range"].removeprefix("bytes=").split("-"))
        self.ranges.append((name, start))
        facts = {"Content-Range": f"bytes {start}-{end}/{len(data)}", "X-Linked-Etag": f'"{self.checksums[name]}"'}
        middle = (start + end + 1) // 2
        reply = Raw((data[start:middle], data[middle : end + 1]), 206, facts)
        return self.trouble(name, start, reply) if end else reply


def tiny_weights():
    """Numbers that bfloat16 holds exactly. The embedding outweighs the rest, so the model repeats its last token."""
    random = np.random.default_rng(1)
    shapes = {
        **{f"self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qkvo"},
        **{f"mlp.{name}_proj": (WIDTH, WIDTH) for name in ("gate", "up", "down")},
    }
    return {
        "model.embed_tokens.weight": random.choice([-1.0, 1.0], (VOCABULARY, WIDTH)),
        **{f"model.layers.0.{name}.weight": random.integers(-7, 8, shape) / 1024 for name, shape in shapes.items()},
        **{
            f"model.{name}.weight": np.ones(WIDTH)
            for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")
        },
    }


def safetensors(weights):
    index, data = {}, b""
    for name, values in weights.items():
        halves = (values.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        index[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": [len(data), len(data) + len(halves)]}
        data += halves
    header = json.dumps(index).encode()
    return len(header).to_bytes(8, "little") + header + data


def tiny_tokenizer():
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*map(chr, visible), *(chr(256 + n) for n in range(256 - len(visible))), "ab"]
    markers = ["<|begin_of_text|>", "<|im_start|>", "<|im_end|>"]
    return {
        "model": {"vocab": {token: id for id, token in enumerate(tokens)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": id, "content": text, "special": True} for id, text in enumerate(markers, len(tokens))],
    }


def published_starter():
    config = {
        "num_hidden_layers": 1,
        "max_position_embeddings": 2048,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": HEADS,
        "rope_theta": 10000.0,
        "rms_norm_eps": 1e-6,
        "vocab_size": VOCABULARY,
        "bos_token_id": 257,
        "eos_token_id": 259,
    }
    index = {"weight_map": dict.fromkeys(tiny_weights(), "model.safetensors")}
    documents = {"config.json": config, "model.safetensors.index.json": index, "tokenizer.json": tiny_tokenizer()}
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    files["model.safetensors"] = safetensors(tiny_weights())
    return {f"{STARTER.weights}/{name}": data for name, data in files.items()}
