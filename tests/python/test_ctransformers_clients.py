"""The real LangChain and the real transformers on sprat.ctransformers."""

import sys

import pytest
import torch
import transformers
from sprat.ctransformers import LLM, AutoModelForCausalLM, AutoTokenizer
from support.models import load_reference
from support.package import documented_python, python_output

GREEDY = {"top_k": 1, "repetition_penalty": 1.0, "max_new_tokens": 10}

LANGCHAIN = f"""
import asyncio, sys
import ctransformers.llm as real
import sprat.ctransformers
sprat.ctransformers.install()

import ctransformers.llm
from ctransformers.hub import AutoConfig
from ctransformers.langchain import CTransformers as Own
from langchain_community.llms import CTransformers
from langchain_core.callbacks import BaseCallbackHandler
assert ctransformers.llm is sprat.ctransformers.llm is not real
assert AutoConfig is sprat.ctransformers.AutoConfig

class Listener(BaseCallbackHandler):
    def on_llm_new_token(self, token, **_):
        pieces.append(token)

expected = sys.argv[2]
for kind in (CTransformers, Own):
    pieces = []
    chain = kind(model=sys.argv[1], config={GREEDY}, callbacks=[Listener()])
    assert isinstance(chain.client, sprat.ctransformers.LLM)
    assert chain.invoke("The sea") == expected == "".join(pieces) != pieces[0]
    assert asyncio.run(chain.ainvoke("The sea")) == "".join(chain.stream("The sea")) == expected
    assert chain.invoke("The sea", stop=[expected[9:14]]) == expected.split(expected[9:14])[0]
print("passed")
"""


def test_langchains_own_class_runs_after_install(spm_llama):
    expected = LLM(spm_llama)("The sea", **GREEDY)
    assert python_output(LANGCHAIN, spm_llama, expected) == "passed\n"


def test_the_pipeline_gives_what_it_does_on_the_real_model(old_gpt2, hub_folder):
    folder = hub_folder("openai-community/gpt2")
    prompts, settings = ["AI is going to", "The sea is"], {"max_new_tokens": 8, "do_sample": False}
    expected = transformers.pipeline("text-generation", str(folder), device="cpu")(
        prompts, **settings
    )

    model = AutoModelForCausalLM.from_pretrained(old_gpt2, model_type="gpt2", hf=True)
    own, ordinary = (
        AutoTokenizer.from_pretrained(model),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    for tokenizer in (own, ordinary):
        assert (
            transformers.pipeline("text-generation", model, tokenizer=tokenizer)(
                prompts, **settings
            )
            == expected
        )
    padding = transformers.pipeline("text-generation", model, tokenizer=own, batch_size=2)
    assert padding(prompts, **settings) == expected


def test_beam_search_gives_what_it_does_on_the_real_model(tiny_llama):
    model = AutoModelForCausalLM.from_pretrained(tiny_llama, hf=True)
    ids = torch.tensor([[5, 6, 7]])
    assert model(ids).logits.shape == (1, 1, 258)
    settings = {"max_new_tokens": 4, "num_beams": 3}
    assert torch.equal(
        model.generate(ids, **settings), load_reference(tiny_llama).generate(ids, **settings)
    )


def test_every_row_of_a_large_batch_stays_in_the_cache(roomy_llama):
    model = AutoModelForCausalLM.from_pretrained(roomy_llama, hf=True)
    rows = torch.arange(40)[:, None].expand(40, 50)
    model(rows)
    assert model._llm._evaluate([[0] * 51])[0].cached_tokens == 50


@pytest.mark.parametrize("text", ["Hi there", " Hi 🦉\n", "<s>Hi"])
def test_the_tokenizer_is_the_models_own(spm_llama, text):
    model = AutoModelForCausalLM.from_pretrained(spm_llama, hf=True)
    tokenizer, llm = AutoTokenizer.from_pretrained(model), LLM(spm_llama)
    ids = tokenizer(text)["input_ids"]
    assert ids == llm.tokenize(text)
    assert tokenizer.decode(ids) == tokenizer.decode([2, *ids, 2], skip_special_tokens=True) == text
    assert tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text)) == ids[1:]
    generator = transformers.pipeline("text-generation", model, tokenizer=tokenizer)
    [answer] = generator(text, max_new_tokens=10, do_sample=False)
    assert answer["generated_text"] == text + llm(text, **GREEDY)


def test_the_examples_of_the_docs_run(old_gpt2, monkeypatch, capsys):
    # In this process, which has transformers already. What install() changes is put back.
    def aliased():
        return {name for name in sys.modules if name.partition(".")[0] == "ctransformers"}

    monkeypatch.chdir(old_gpt2.parent)
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    originals = {name: sys.modules[name] for name in aliased()}
    try:
        exec("\n".join(documented_python("ctransformers.md")), {})
    finally:
        for name in aliased():
            del sys.modules[name]
        sys.modules.update(originals)
    assert "\nAI is going to" in capsys.readouterr().out
