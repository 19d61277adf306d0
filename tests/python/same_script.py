"""A program written for ctransformers, which prints what it sees.

Usage: same_script.py MODULE PATH MODEL_TYPE
"""

import importlib
import json
import sys

module, path, model_type = sys.argv[1:]
llm = importlib.import_module(module).AutoModelForCausalLM.from_pretrained(
    path, model_type=model_type or None, top_k=1, repetition_penalty=1.0, max_new_tokens=12
)
seen = {
    name: getattr(llm, name)
    for name in ("model_type", "vocab_size", "context_length", "bos_token_id", "eos_token_id")
}
texts = [
    "",
    " ",
    "Hi there",
    " Hi,  you\n\tall ",
    "<s>a</s> <|endoftext|>",
    "It's 12345 unbelievable",
]
seen["ids"] = [llm.tokenize(text, bos) for text in texts for bos in (None, True, False)]
seen["texts"] = [llm.detokenize(ids) for ids in seen["ids"]]

seen["greedy"] = [llm(prompt) for prompt in ("AI is going to", "AI is going", "The sea is")]
seen["continued"] = llm(" and", reset=False, max_new_tokens=4)
seen["streamed"] = "".join(llm("The sea is", stream=True))
seen["stopped"] = llm("The sea is", stop=["nowhere", seen["streamed"][9:14]])
seen["penalised"] = llm("a a a a a a", repetition_penalty=1.5, last_n_tokens=4)
seen["empty"] = llm("") if llm.tokenize("") else None

tokens = llm.tokenize("The sea is salty")
seen["left"] = llm.prepare_inputs_for_generation(tokens)
llm.eval(seen["left"])
seen["logits"] = list(llm.logits)
llm.logits[llm.sample()] = -100
seen["second"] = llm.sample()
seen["tokens"] = [token for _, token in zip(range(5), llm.generate(tokens), strict=False)]
seen["embedding"] = llm.embed("The sea") if llm.model_type == "llama" else []
print(json.dumps(seen))
