"""The perplexity of transformers with keys and values rounded to 4 bits in the plain ways."""

import tokenizers
import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward

CONTEXT = 512


def between_extremes(x):
    """Even steps from each head's least value to its largest."""
    least = x.amin(-1, keepdim=True)
    step = ((x.amax(-1, keepdim=True) - least) / 15).clamp(min=1e-30)
    return least + step * ((x - least) / step).round()


def q4_0(x):
    """Each 32 values have a scale that makes the one of largest magnitude -8."""
    blocks = x.unflatten(-1, (-1, 32))
    step = blocks.gather(-1, blocks.abs().argmax(-1, keepdim=True)) / -8
    return (step * (blocks / step).nan_to_num().round().clamp(-8, 7)).flatten(-2)


PLAIN_ROUNDINGS = {"Q4_0": q4_0, "least to largest": between_extremes}


@torch.no_grad()
def perplexities(folder, text, chunks, roundings):
    """For each rounding, its perplexity and its KL divergence from none. As `sprat perplexity`, it
    scores the second half of each chunk. The model's tokenizer must add no first token."""
    chosen = None

    def attend(module, queries, keys, values, mask, **options):
        keys, values = (chosen(keys), chosen(values)) if chosen else (keys, values)
        return sdpa_attention_forward(module, queries, keys, values, mask, **options)

    transformers.AttentionInterface.register("rounded", attend)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="rounded"
    )
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    start = text.read_text(encoding="utf-8")[: 16 * chunks * CONTEXT]
    tokens = torch.tensor(tokenizer.encode(start).ids[: chunks * CONTEXT])

    def predict(chunk):
        return model(chunk[None], logits_to_keep=CONTEXT // 2).logits[0, :-1].log_softmax(-1)

    sums = {name: torch.zeros(2) for name in roundings}
    for chunk in tokens.view(chunks, CONTEXT):
        chosen = None
        exact = predict(chunk)
        for name, chosen in roundings.items():
            found = predict(chunk) if chosen else exact
            sums[name][0] -= found.gather(1, chunk[CONTEXT // 2 + 1 :, None]).mean() / chunks
            sums[name][1] += (exact.exp() * (exact - found)).sum(1).mean() / chunks
    return {name: (loss.exp().item(), apart.item()) for name, (loss, apart) in sums.items()}
