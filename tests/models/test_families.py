"""A tiny random model of every family, against transformers and llama.cpp."""

import numpy as np
import pytest
from support.families import FAMILIES, WINDOW
from support.family_models import TOKENS, assert_matches, draft_logits
from support.models import logits
from support.peer import convert_all, peer_logits
from support.program import output, refusal

CONVERTED = [name for name, family in FAMILIES.items() if family.converted_length]
EXPORTED = [name for name, family in FAMILIES.items() if family.peer_tolerance]
UNCONVERTED_EXPORTS = [name for name in EXPORTED if name not in CONVERTED]


@pytest.fixture(scope="module")
def converted(request, saved, peer_source):
    """The converter's file for each family that a selected test will ask for."""
    tests = [item for item in request.session.items if item.module is request.module]
    names = {test.callspec.params["name"] for test in tests if "converted" in test.fixturenames}
    folders = {name: saved(name)[0] for name in names}
    convert_all(peer_source, folders.values())
    return {name: folder.with_suffix(".gguf") for name, folder in folders.items()}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_folder_gives_the_logits_of_transformers(saved, name):
    folder, expected = saved(name)
    assert_matches(FAMILIES[name], logits(folder, TOKENS), expected)


@pytest.mark.parametrize("name", CONVERTED)
def test_a_converted_file_gives_them_too(saved, converted, name):
    length = FAMILIES[name].converted_length
    found = logits(converted[name], TOKENS[:length])
    assert_matches(FAMILIES[name], found, saved(name)[1][:length])


@pytest.mark.parametrize("name", [*UNCONVERTED_EXPORTS, "gptj", "gpt_neox", "falcon_40b", "mpt"])
def test_an_exported_file_gives_them_too_and_so_does_its_copy(saved, tmp_path, name):
    source, expected = saved(name)
    for path in (tmp_path / "first.gguf", tmp_path / "second.gguf"):
        output("quantize", source, path, "--type", "f32")
        assert_matches(FAMILIES[name], logits(path, TOKENS), expected)
        source = path


@pytest.mark.parametrize(("name", "lost"), [("falcon_rw", "block"), ("mpt_odd", "attention scale")])
def test_what_gguf_cannot_state_is_not_exported(saved, tmp_path, name, lost):
    assert lost in refusal("quantize", saved(name)[0], tmp_path / "m.gguf")


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPORTED)
def test_an_exported_file_gives_the_same_tokens_in_llama_cpp(saved, peer_library, tmp_path, name):
    folder, path = saved(name)[0], tmp_path / "m.gguf"
    output("quantize", folder, path, "--type", "f32")
    start = WINDOW // 2
    tokens = TOKENS[:start]
    while len(tokens) < WINDOW:
        tokens.append(int(logits(folder, tokens)[-1].argmax()))

    theirs = peer_logits(peer_library, path, tokens)
    tolerance = FAMILIES[name].peer_tolerance
    for row, token in zip(theirs[start - 1 : -1], tokens[start:], strict=True):
        assert row[token] > row.max() - tolerance  # rounding may break a tie either way
    np.testing.assert_allclose(theirs, logits(folder, tokens), rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name].has_draft_head])
def test_the_draft_head_follows_its_formula(saved, converted, name):
    expected = draft_logits(saved(name)[0], FAMILIES[name])
    for model in (saved(name)[0], converted[name]):
        found = logits(model, TOKENS, draft_head=True, rows=len(TOKENS) - 1)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)
