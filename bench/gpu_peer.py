"""Given a device, prints the rates of transformers in bf16 on gpu-check's model, as JSON."""

import json
import statistics
import sys
import time
from typing import Any

import torch
import transformers
from gpu_model import Workload, workload_for


def random_llama(workload: Workload, place: str) -> Any:
    vocabulary, width, hidden, layers, heads = workload.sizes
    settings = {"vocab_size": vocabulary, "hidden_size": width, "intermediate_size": hidden}
    settings |= {"num_hidden_layers": layers, "max_position_embeddings": 8192}
    settings |= {"num_attention_heads": heads, "num_key_value_heads": heads // 4}
    config = transformers.AutoConfig.for_model("llama", **settings)
    maker: Any = transformers.AutoModelForCausalLM
    with torch.device(place):
        return maker.from_config(config, dtype=torch.bfloat16, attn_implementation="sdpa").eval()


@torch.inference_mode()
def seconds(model: Any, prompt: int, steps: int) -> float:
    """Greedy steps, with none of generate()'s overhead. Each token is read back, as sprat's is."""
    tokens, cache = torch.randint(model.config.vocab_size, (1, prompt)).to(model.device), None
    start = time.perf_counter()
    for _ in range(steps):
        result = model(input_ids=tokens, past_key_values=cache, use_cache=True, logits_to_keep=1)
        tokens, cache = result.logits.argmax(-1), result.past_key_values
        tokens.item()
    return time.perf_counter() - start


def rate(model: Any, prompt: int, steps: int) -> float:
    seconds(model, prompt, steps)  # some of PyTorch's kernels are prepared for each length
    return prompt * steps / statistics.median(seconds(model, prompt, steps) for _ in range(3))


def main(device: str) -> None:
    workload = workload_for(device)
    model = random_llama(workload, "cpu" if device == "emulated" else device)
    rates = {"decode": rate(model, 1, workload.generate)}
    print(json.dumps(rates | {f"prefill {n}": rate(model, n, 1) for n in workload.prompts}))


if __name__ == "__main__":
    main(sys.argv[1])
