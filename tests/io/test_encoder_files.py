"""An encoder's settings come from the Hub with it, and are checked before its weights."""

import json

from support.encoders import embed, save_encoder, sentence_files, write_files
from support.program import output, refusal
from support.repositories import TINY, contents


def test_the_settings_of_sentence_transformers_are_fetched(hub, tmp_path):
    files = {
        **sentence_files("Normalize", pooling={"pooling_mode_max_tokens": True}),
        "sentence_bert_config.json": {"max_seq_length": 8},
        "config_sentence_transformers.json": {"truncate_dim": 5},
    }
    folder = write_files(save_encoder(tmp_path / "model", "bert"), files)
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    expected = embed(folder, "--truncate")
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    hub.publish("acme/encoder", contents(folder))

    assert json.loads(output("inspect", "acme/encoder", "--json"))["unsupported"] == []
    assert (embed("acme/encoder", "--truncate") == expected).all()


def test_what_cannot_be_embedded_with_is_not_downloaded(hub, tmp_path):
    folder = write_files(save_encoder(tmp_path / "model", "bert"), sentence_files("Dense"))
    hub.publish("acme/dense", contents(folder))
    assert "Dense" in refusal("embed", "acme/dense")
    assert "an encoder" in refusal("run", "acme/dense", "hi")
    assert "'llama'" in refusal("embed", TINY)
    assert not hub.downloads(".safetensors")
