"""A decoder and an encoder that share a GPU from their own threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from support.encoders import TEXTS, embed, save_encoder
from support.models import EXACT
from support.program import TEST_DEVICE
from support.server import Server


def test_a_gpu_serves_what_the_cpu_does(tiny_llama, tmp_path):
    encoder = save_encoder(tmp_path / "encoder", "bert")
    asked = {"prompt": ["ab", "cde"], "temperature": 0, "max_tokens": 12, "ignore_eos": True}
    with Server(tiny_llama, *EXACT) as server:
        expected = server.answer("/v1/completions", **asked)["choices"]
    with Server(tiny_llama, encoder, *EXACT, "--device", TEST_DEVICE) as server:
        with ThreadPoolExecutor(1) as pool:
            embedded = pool.submit(server.answer, "/v1/embeddings", input=TEXTS[:2])
            assert server.answer("/v1/completions", **asked)["choices"] == expected
        assert server.log().count(f"; {TEST_DEVICE}") == 2
    vectors = [entry["embedding"] for entry in embedded.result()["data"]]
    np.testing.assert_allclose(vectors, embed(encoder, texts=TEXTS[:2]), atol=1e-4)
