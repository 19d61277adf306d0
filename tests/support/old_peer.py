"""ctransformers as an oracle. It runs in a process of its own, because it aborts on some files."""

import ctypes
import heapq
import json
import operator
import sys


def ask_ctransformers(jobs):
    """A job has a `path` and a `type`, and `texts` to tokenize or `prompts` and a `count`."""
    from support.program import run

    process = run(__file__, stdin=json.dumps(jobs, default=str), program=sys.executable)
    assert process.returncode == 0, process.stderr[-2000:]
    return json.loads(process.stdout)


def tokenize(llm, text):
    """Its own method has too small a buffer for text that is not ASCII."""
    ids = (ctypes.c_int * (4 * len(text) + 8))()
    return ids[: llm.ctransformers_llm_tokenize(text.encode(), llm.model_type == "llama", ids)]


def greedy_run(llm, prompt, count):
    """`margin` is the least by which a token won, and `logits` are those after the prompt."""
    prompt_tokens, tokens, rows = tokenize(llm, prompt), [], []
    llm.reset()  # its Falcon cannot go back to a shorter prefix
    llm.eval(prompt_tokens, threads=1)
    while len(tokens) < count:
        rows.append(llm.ctransformers_llm_logits_data()[: llm.vocab_size])
        token = llm.sample(top_k=1, repetition_penalty=1.0)
        if llm.is_eos_token(token):
            break
        tokens.append(token)
        llm.eval([token], threads=1)
    return {
        "prompt": prompt,
        "prompt_tokens": prompt_tokens,
        "tokens": tokens,
        "text": llm.detokenize(tokens, decode=False).decode(errors="replace"),
        "margin": min(operator.sub(*heapq.nlargest(2, row)) for row in rows),
        "logits": rows[0],
    }


def answer(job):
    from ctransformers import LLM

    llm = LLM(job["path"], job["type"], lib="basic")
    if "prompts" in job:
        return [greedy_run(llm, prompt, job["count"]) for prompt in job["prompts"]]
    return {
        "ids": [tokenize(llm, text) for text in job["texts"]],
        "bos": llm.bos_token_id,
        "eos": llm.eos_token_id,
        "ends": list(filter(llm.is_eos_token, range(llm.vocab_size))),
    }


if __name__ == "__main__":
    sys.path.pop(0)  # its neighbours have the names of packages
    json.dump([answer(job) for job in json.load(sys.stdin)], sys.stdout)
