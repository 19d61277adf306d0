"""Usage: peer_convert.py SOURCE FOLDER... Runs llama.cpp's converter, writing each FOLDER.gguf.

One process takes all folders, since the imports cost seconds. It cannot be the tests' own: the
converter needs the gguf package that comes with it.
"""

import json
import sys
from pathlib import Path
from unittest import mock


def convert(folder):
    import conversion
    import convert_hf_to_gguf
    from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerFast

    as_saved = PreTrainedTokenizerFast.from_pretrained
    config = json.loads((folder / "config.json").read_text())
    family = conversion.get_model_class(config["architectures"][0])
    arguments = ["", str(folder), "--outtype", "f32", "--outfile", f"{folder}.gguf", "--no-lazy"]
    arguments += ["--model-name", "tiny"]  # llama.cpp expects certain tokens under some names
    if family.supports_mtp_export and "mtp_num_hidden_layers" not in config.get("text_config", {}):
        arguments.append("--no-nextn")
    # Each decoder insists on its published tokenizer, and ours is a tiny one of GPT-2's kind.
    is_encoder = config["model_type"] in ("bert", "roberta", "xlm-roberta")
    set_vocab = family.set_vocab if is_encoder else family._set_vocab_gpt2
    # transformers 5 drops rotary_pct as it reads. When it fails, the converter reads the file.
    read_config = ValueError if "rotary_pct" in config else AutoConfig.from_pretrained
    with (
        mock.patch.object(AutoConfig, "from_pretrained", side_effect=read_config),
        mock.patch.object(sys, "argv", arguments),
        mock.patch.object(family, "set_vocab", set_vocab),
        mock.patch.object(family, "get_vocab_base_pre", return_value="gpt-2"),
        mock.patch.object(AutoTokenizer, "from_pretrained", as_saved),
        # --no-nextn sets this on the class, where the next folder would find it.
        mock.patch.object(family, "no_mtp", False),
    ):
        convert_hf_to_gguf.main()


if __name__ == "__main__":
    sys.path[0] = sys.argv[1]
    sys.path.insert(1, f"{sys.argv[1]}/gguf-py")
    for name in sys.argv[2:]:
        convert(Path(name))
