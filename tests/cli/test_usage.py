"""What a slip on the command line is answered with."""

import pytest
from support.program import output, refusal


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        ("quantise", "there is no command 'quantise'; did you mean 'quantize'?"),
        ("fine-tune", "did you mean 'finetune'?"),
        ("rnu", "did you mean 'run'?"),
        ("frobnicate", "see 'sprat --help'"),
        ("run m --max_tokens 3", "did you mean '--max-tokens'?"),
        ("run m --temp=0", "did you mean '--template' or '--temperature'?"),
        ("run m -x", "see 'sprat run --help'"),
        ("run m two words", "put text with spaces in quotes, or see 'sprat run --help'"),
        ("rerank m two words", "put text with spaces in quotes, or see 'sprat rerank --help'"),
        ("embed m texts.txt", "sentence-transformers/all-MiniLM-L6-v2 < texts.txt"),
        ("quantize m m.gguf q4_0", "sprat quantize smollm2 small.gguf --type q4_k_m"),
        ("lab run simple-xor --steps 3", "see 'sprat lab run simple-xor --help'"),
        ("lab list --format ndjson", "only a topic, or --json"),
    ],
)
def test_the_advice_fits_the_slip(words, ending):
    assert refusal(*words.split()).endswith(ending)


@pytest.mark.parametrize("command", [[], ["run"], ["list"]])
def test_help_is_a_command_too(command):
    assert output("help", *command) == output(*command, "--help")
