"""The peer of finetuning.py: LoRA in PyTorch with PEFT. It prints its tokens per second.

Usage: python bench/finetuning_peer.py MODEL DATA STEPS THREADS
"""

import json
import sys
import time
from pathlib import Path

import peft
import torch
import transformers

ROWS_PER_STEP = 4


def main(folder: str, data: Path, steps: int, threads: int) -> None:
    torch.set_num_threads(threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    # f32 is the fastest type on a CPU without bf16 products, and what sprat computes in.
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    settings = peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear")
    model = peft.get_peft_model(base, settings).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=1e-3, weight_decay=0, fused=True)
    texts = [json.loads(line)["text"] for line in data.read_text(encoding="utf-8").splitlines()]
    rows = [{"input_ids": [*tokenizer(text).input_ids, tokenizer.eos_token_id]} for text in texts]
    # Laid end to end, so that the peer spends nothing on padding either.
    pack = transformers.DataCollatorWithFlattening()

    tokens, start = 0, time.perf_counter()
    for step in range(steps):
        batch = pack(rows[step * ROWS_PER_STEP : (step + 1) * ROWS_PER_STEP])
        model(**batch, use_cache=False).loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        tokens += batch["input_ids"].numel()
    print(tokens / (time.perf_counter() - start))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
