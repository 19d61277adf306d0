"""Tiny random models saved by transformers, and ways to compare sprat with it."""

import itertools
import json
import subprocess
import sys

import numpy as np
import safetensors.torch
import tokenizers
import torch
import transformers

from support.program import BUILD, output, run

transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()

EXACT = ["--quant", "none", "--kv", "f32"]
END = "<|end|>"
CHAT_TEMPLATE = (
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)


def save_byte_tokenizer(folder):
    """One token for each byte, one merge (id 256), and an end token (id 257)."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {piece: index for index, piece in enumerate([*alphabet, "zq"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("z", "q")]))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=END)
    wrapped.chat_template = CHAT_TEMPLATE
    wrapped.save_pretrained(folder)


def save_random(folder, config, dtype=torch.float32, **saving):
    """Norms and biases are random too, and all are large enough that a wrong mechanism shows."""
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(0, 0.15 if parameter.dim() == 2 else 0.7)
    model.to(dtype).save_pretrained(folder, **saving)
    save_byte_tokenizer(folder)
    return folder


def llama_config(**changes):
    settings = {
        "vocab_size": 258,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 128,
        "bos_token_id": None,
        "eos_token_id": 257,
    }
    return transformers.LlamaConfig(**{**settings, **changes})


def save_scripted(folder, script, added=()):
    """A model that follows each token with the next in `script`, a list of tokens' names."""
    save_byte_tokenizer(folder)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / "tokenizer.json"))
    ids = [tokenizer.token_to_id(name) for name in script]

    size = 288
    config = llama_config(vocab_size=size, hidden_size=size, num_hidden_layers=1)
    model = transformers.LlamaForCausalLM(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.fill_(1 if parameter.dim() == 1 else 0)
        model.model.embed_tokens.weight.copy_(torch.eye(size))
        for before, after in itertools.pairwise(ids):
            model.lm_head.weight[after, before] = 10
    model.save_pretrained(folder)
    return folder


def edit_json(path, drop=(), **changes):
    settings = {**json.loads(path.read_text()), **changes}
    path.write_text(json.dumps({key: settings[key] for key in settings if key not in drop}))


def load_tensors(path):
    return safetensors.torch.load(path.read_bytes())


def save_tensors(path, tensors):
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    safetensors.torch.save_file(tensors, path, metadata={"format": "pt"})


def load_reference(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def reference_logits(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0].numpy()


def logits(model, tokens, quant="none", kv="f32", env=None, rows=None, **request):
    request |= {"model": str(model), "tokens": tokens, "quant": quant, "kv": kv}
    process = run(stdin=json.dumps(request), program=BUILD / "tests" / "logits", env=env)
    assert process.returncode == 0, process.stderr
    return np.frombuffer(process.stdout, np.float32).reshape(rows or len(tokens), -1)


def assert_same_bits(found, expected, name=""):
    np.testing.assert_array_equal(found.view(np.uint32), expected.view(np.uint32), err_msg=name)


def mean_kl_divergence(reference, other):
    p, q = (torch.tensor(rows).double().log_softmax(-1) for rows in (reference, other))
    return (p.exp() * (p - q)).sum(-1).mean().item()


def continuation(model, prompt, *arguments, **options):
    return json.loads(output("run", model, prompt, "--raw", "--json", *arguments, **options))


def convert_to_gguf(peer_source, folder, path, kind="f32"):
    command = [sys.executable, peer_source / "convert_hf_to_gguf.py", folder]
    process = subprocess.run([*command, "--outtype", kind, "--outfile", path], capture_output=True)
    assert process.returncode == 0, process.stderr.decode()[-2000:]
    return path
