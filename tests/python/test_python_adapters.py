"""`sprat.load(lora=...)` against PEFT."""

import numpy as np
import pytest
from support.adapters import adapt_folder
from support.encoders import save_encoder
from support.models import reference_logits

import sprat


def test_logits_are_those_of_peft(tiny_llama, tmp_path):
    tokens = list(range(40))
    expected = reference_logits(adapt_folder(tiny_llama, tmp_path), tokens)
    with sprat.load(tiny_llama, quant="none", kv="f32", lora=tmp_path) as model:
        np.testing.assert_allclose(model.logits(tokens), expected, rtol=0, atol=1e-4)


def test_an_encoder_takes_none(tmp_path):
    with pytest.raises(ValueError, match="lora needs a model that generates text"):
        sprat.load(save_encoder(tmp_path, "bert"), lora=tmp_path)
