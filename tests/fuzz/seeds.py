"""Usage: seeds.py FOLDER. Writes the fuzzer's first inputs, and the fixtures that they name."""

import json
import os
import random
import re
import shutil
import struct
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy
import torch
from support import encoders, old_files, old_models, replies, schemas, zig_nn
from support.adapters import adapt_folder
from support.families import FAMILIES
from support.family_models import save_family
from support.four_bit import Recipe, write_four_bit
from support.gguf_files import write_blank_llama
from support.models import llama_config, save_random
from support.program import ROOT, run
from support.tokenizer import AWKWARD
from text import test_jinja, test_tokenizer_sentencepiece, test_tokenizer_steps

WORK = Path(sys.argv[1])
FIXTURES = WORK / "fixtures"
TEMPLATES = Path(os.environ.get("SPRAT_TEST_DATA", "")) / "chat-templates"
TEXT = "a sprat's  ﬁn é字🦉 12345\n<s> ab</s>"
TOOL = replies.TOOLS[0]["function"]
CALL = {"id": "call00001", "type": "function", "function": {"name": "write_file"}}
CALL["function"]["arguments"] = '{"path": "a"}'
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    {"role": "assistant", "content": None, "reasoning_content": "Hm.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call00001", "content": "Done."},
    {"role": "assistant", "content": "Yes."},
]


def files_of(folder, *patterns):
    found = [path for pattern in patterns for path in folder.glob(pattern)]
    return {path.name: path.read_bytes() for path in found}


def header_of(path):
    data = path.read_bytes()
    return {"model": data[: gguf.GGUFReader(path).data_offset], "size": len(data)}


def decoders():
    """Each is the name of a fixture."""
    for name, family in FAMILIES.items():
        if not (FIXTURES / name).exists():
            save_family(FIXTURES / name, family)
        yield name


def gguf_seeds():
    path = WORK / "model.gguf"
    for number, name in enumerate(decoders()):
        path.unlink(missing_ok=True)
        kind = ["q8_0", "f16", "q4_0", "q5_1", "iq4_nl"][number % 5]
        if run("quantize", FIXTURES / name, path, "--type", kind).returncode == 0:
            yield header_of(path)
    yield header_of(write_blank_llama(path, "q4_0"))
    yield {"model": old_files.write_gguf_v1(path, WORK / "first.gguf").read_bytes()}


def old_seeds():
    tokens = [b"<unk>", b"", b"", *(bytes([n]) for n in range(256)), b"ab", b"<|endoftext|>"]
    for name in old_models.MODELS:
        sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
        sizes |= {"intermediate_size": 128} if name.startswith("neox") else {}
        sizes |= {"intermediate_size": 96} if name.startswith("llama") else {}
        model = old_models.old_model(name, len(tokens), **sizes)
        scores = [0.0] * len(tokens) if name.startswith(("llama", "replit")) else None
        vocabulary = old_files.Vocabulary(tokens, scores, ["a b"])
        containers = {"llam": ["ggmf1", "ggjt3"], "falc": ["ggjt3", "ggcc10"]}
        for container in containers.get(name[:4], ["ggml"]):
            kind = "f16" if container == "ggmf1" else "q4_0"
            path = old_files.write_old_file(WORK / "old", model, vocabulary, container, kind)
            family = "replit" if name == "replit" else model.config.model_type
            for given in ("", family):
                yield {"model": path.read_bytes(), "type": given}


def tgpt_seeds():
    class Tiniest(zig_nn.TinyGpt):
        context, layers, heads, width = 4, 1, 2, 2

    return ({"model": Tiniest().bytes(version)} for version in (1, 2, 3))


def znn_seeds():
    layers = zig_nn.random_layers([2, 3, 2, 1, 2, 2, 1, 2], zig_nn.ACTIVATIONS)
    for version in (1, 2, 3):  # only the last has linear layers
        yield {"model": zig_nn.znn_bytes(layers if version == 3 else layers[:-1], version)}


def safetensors_seeds():
    network = {"layers.0.weight": np.ones((4, 3), "f4"), "layers.0.bias": np.ones(4, "f2")}
    others = {"empty": np.ones((0, 2), "i1"), "one": np.ones((), "f8")}
    metadata = {"sprat.dense_network": "1", "activations": "glu"}
    for tensors in (network, others):
        data = safetensors.numpy.save(tensors, metadata)
        end = 8 + struct.unpack("<Q", data[:8])[0]
        yield {"model": data}
        yield {"header": data[8:end], "data": data[end:]}
        index = {"weight_map": dict.fromkeys(tensors, "a.safetensors")}
        yield {"model.safetensors.index.json": index, "a.safetensors": data}


def folder_seeds():
    for name in decoders():
        yield {"base": name, **files_of(FIXTURES / name, "config.json")}
    for number, recipe in enumerate([Recipe(order="own"), Recipe("gemm"), Recipe(early=True)]):
        packed = write_four_bit(FIXTURES / "chat", WORK / f"four-bit-{number}", recipe)[0]
        folder = packed.rename(FIXTURES / f"four-bit-{number}")
        yield {"base": folder.name, **files_of(folder, "config.json", "quant*.json")}
    adapted = shutil.copytree(FIXTURES / "chat", FIXTURES / "adapted")
    adapt_folder(adapted, adapted, rank_pattern={"q_proj": 2}, alpha_pattern={"up.*": 3})
    yield {"base": "adapted", **files_of(adapted, "adapter_config.json")}
    for name in ("embedder", "reranker"):
        yield {"base": name, **files_of(FIXTURES / name, "config.json", "modules.json")}


def tokenizer_seeds():
    folder = WORK / "tokenizer"
    folder.mkdir()
    for seed in range(40):
        description = test_tokenizer_steps.random_tokenizer(random.Random(seed)).to_str()
        yield {"tokenizer.json": description, "text": TEXT + AWKWARD[seed % len(AWKWARD)][:50]}
    small = {"normalization_rule_name": "identity", "vocab_size": 60}
    llama = test_tokenizer_sentencepiece.LIKE_LLAMA
    for options in (small, small | {"model_type": "unigram"}, llama, {"vocab_size": 60}):
        test_tokenizer_sentencepiece.train(folder, **options)
        yield {"text": TEXT, **files_of(folder, "tokenizer.model")}
    config = {"bos_token": "a", "added_tokens_decoder": {"3": {"content": "<s>", "special": True}}}
    pieces = {"vocab.json": {"a": 0, "b": 1, "ab": 2}, "merges.txt": "#version\na b\n"}
    yield {"text": TEXT, "tokenizer_config.json": config, **pieces}
    words = "[PAD]\n[UNK]\n[CLS]\n[SEP]\na\n##b\n"
    yield {"text": TEXT, "tokenizer_config.json": {"do_lower_case": True}, "vocab.txt": words}


def jinja_seeds():
    for case in test_jinja.CASES:
        yield {"template": case.removeprefix("! "), "variables": test_jinja.VARIABLES}
    variables = {"messages": CHAT, "tools": replies.TOOLS, "add_generation_prompt": True}
    for source in (replies.MUSE, replies.LFM2):
        yield {"template": source, "variables": variables}


def schema_seeds():
    texts = {type(one).__name__: one.model_dump_json() for one in schemas.INSTANCES}
    for name, schema in schemas.SCHEMAS.items():
        yield {"schema": schema, "text": texts.get(name, '"a1"')}


def reply_templates():
    """Each is the name of a fixture. All but two need the test data."""
    for name, family in replies.FAMILIES.items():
        source = {"MUSE": replies.MUSE, "LFM2": replies.LFM2}.get(family.template)
        published = TEMPLATES / f"{family.template}.jinja"
        if source or published.exists():
            (FIXTURES / f"{name}.jinja").write_text(source or published.read_text())
            yield name


def reply_seeds():
    for name in reply_templates():
        driver = replies.Format(FIXTURES / "bytes", FIXTURES / f"{name}.jinja")
        prompt, reply = driver.written(replies.fullest_reply(name))
        driver.process.communicate()
        for rules in ("a", "r", "a1"):
            parts = {"template": name, "tools": replies.TOOLS, "rules": rules}
            yield parts | {"prompt": prompt[-31:], "reply": reply}


def data_seeds():
    turns = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes."}]
    records = [
        {"messages": CHAT, "tools": [TOOL], "chat_template_kwargs": {"enable_thinking": False}},
        {"conversations": turns, "system": "Be brief."},
        {"prompt": "Peru", "completion": "Lima", "history": [["Mali", "Bamako"]]},
        {"instruction": "Name it.", "input": "Peru", "output": "Lima"},
        {"text": "Lima is in Peru."},
    ]
    files = [*([record] for record in records), "\n".join(map(json.dumps, records[2:]))]
    files += ['\ufeffprompt,completion\r\n"a ""b""\nc",d\r\n', "Title\n\ntext;n\nab;1\n"]
    files += ['messages\tn\n"[{""role"": ""assistant"", ""content"": ""a""}]"\t1\n']
    for data in files:
        yield {"data": data}
        for name in {"lfm2", "muse", "qwen3", "harmony"} & set(reply_templates()):
            yield {"data": data, "template": name}


def request_seeds():
    schema = {"name": "n", "schema": schemas.record(a={"type": "integer"})}
    sampled = {"model": "chat", "temperature": 0.5, "top_p": 0.9, "top_k": 3, "seed": 1}
    short = sampled | {"max_tokens": 2, "stop": ["a"], "n": 2, "logit_bias": {"3": 1}}
    tool = {"name": "f", "parameters": schema["schema"]}
    hello = [{"role": "user", "content": "Hi"}]
    items = [*hello, {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}]
    items += [{"type": "function_call_output", "call_id": "c", "output": "1"}]
    used = {"type": "tool_use", "id": "c", "name": "f", "input": {}}
    blocks = [*hello, {"role": "assistant", "content": [used]}]
    blocks += [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c"}]}]
    anthropic = {"model": "chat", "messages": blocks, "system": "Hm", "max_tokens": 2}
    anthropic["tools"] = [{"name": "f", "input_schema": schema["schema"]}]
    generating = [
        ("chat/completions", short | {"messages": hello, "logprobs": True, "top_logprobs": 2}),
        ("chat/completions", short | {"messages": CHAT, "tools": [replies.tool("f", {})]}),
        (
            "chat/completions",
            short
            | {
                "messages": hello,
                "response_format": {"type": "json_schema", "json_schema": schema},
            },
        ),
        ("completions", short | {"prompt": ["a", "b"], "echo": True, "logprobs": 1}),
        ("completions", short | {"prompt": [[1, 2]]}),
        (
            "responses",
            {"model": "chat", "input": items, "max_output_tokens": 2}
            | {"tools": [{"type": "function", **tool}], "tool_choice": "required"},
        ),
        ("messages", anthropic),
    ]
    for path, body in generating:
        for stream in (False, True):
            yield {"path": f"/v1/{path}", "body": body | {"stream": stream}}
    others = {
        "/v1/messages/count_tokens": {"model": "chat", "messages": hello},
        "/v1/embeddings": {"model": "embedder", "input": ["a"], "dimensions": 4},
        "/v1/rerank": {"model": "reranker", "query": "a", "documents": ["b"], "top_n": 1},
        "/predict": {"model": "dense", "input": [0, 1, 1, 1], "batch_size": 2},
        "/tokenize": {"model": "chat", "prompt": "Hi"},
        "/detokenize": {"model": "chat", "tokens": [1, 2]},
    }
    yield from ({"path": path, "body": body} for path, body in others.items())
    for path in ("/v1/models/ch%61t", "/metrics", "/"):
        yield {"path": path, "host": "[::1]:80", "origin": "http://[::1]:80"}


# The seeds of each target, and where in the library its parsers are.
TARGETS = {
    "gguf": (gguf_seeds, "io/gguf* models/gguf_s* text/tokenizer/read_gguf*"),
    "old_containers": (old_seeds, "io/old/*"),
    "tgpt": (tgpt_seeds, "io/old/tiny_gpt*"),
    "znn": (znn_seeds, "io/old/znn*"),
    "safetensors": (safetensors_seeds, "io/safetensors* api/dense_network*"),
    "model_folders": (folder_seeds, "models/families/* models/[cfr]*.cpp models/adapter_c*"),
    "tokenizers": (tokenizer_seeds, "text/tokenizer/*"),
    "jinja": (jinja_seeds, "text/jinja/*"),
    "schemas": (schema_seeds, "text/grammar/*"),
    "tool_calls": (reply_seeds, "text/replies/*"),
    "training_data": (data_seeds, "train/data/*"),
    "requests": (request_seeds, "server/protocols/*"),
}


def write_fixtures():
    for name in ("bytes", "embedder", "reranker"):
        (FIXTURES / name).mkdir(parents=True)
    replies.save_tokenizer(FIXTURES / "bytes", [*replies.END_TOKENS, *replies.MARKERS])
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
    chat = save_random(FIXTURES / "chat", llama_config(**sizes, max_position_embeddings=512))
    (chat / "chat_template.jinja").write_text(replies.LFM2)
    encoders.save_encoder(FIXTURES / "embedder", "bert", num_hidden_layers=1)
    encoders.write_files(FIXTURES / "embedder", encoders.sentence_files("Normalize"))
    encoders.save_cross_encoder(FIXTURES / "reranker", "roberta")
    dense = zig_nn.random_layers([2, 2], ["softmax"])
    (FIXTURES / "dense.znn").write_bytes(zig_nn.znn_bytes(dense))


def write_words(target, patterns):
    sources = [path for each in patterns.split() for path in (ROOT / "src/sprat").glob(each)]
    texts = "".join(path.read_text() for path in sources)
    words = sorted(set(re.findall(r'(?<!include )"([!#-\[\]-~]{2,40})"', texts)))
    (FIXTURES / f"{target}.words").write_text("\n".join(words))
    (FIXTURES / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in words))


def as_bytes(part):
    if isinstance(part, bytes):
        return part
    return (part if isinstance(part, str) else json.dumps(part)).encode()


def main():
    shutil.rmtree(WORK, ignore_errors=True)
    torch.set_num_threads(1)
    write_fixtures()
    for target, (seeds, patterns) in TARGETS.items():
        write_words(target, patterns)
        (folder := WORK / "seeds" / target).mkdir(parents=True)
        for number, parts in enumerate(seeds()):
            joined = (f"\n--- {name}\n".encode() + as_bytes(part) for name, part in parts.items())
            (folder / str(number)).write_bytes(b"".join(joined))


if __name__ == "__main__":
    main()
