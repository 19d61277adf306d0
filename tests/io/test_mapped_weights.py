"""`--mapped`, `--mlock`, and what `list` and `rm` do with the files of mapped weights."""

import ctypes
import fcntl
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import transformers
from safetensors.torch import load_file, save_file
from support.models import llama_config, load_reference, logits, reference_logits, save_random
from support.program import BUILD, SPRAT, output, refusal, run
from support.repositories import contents

TOKENS = [5, 77, 3, 200, 41, 9]
ANSWER = ("Sprats", "--raw", "--json", "--temperature", "0", "-n", "6")
WRITING = "Writing the weights"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path / "sprat"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    return tmp_path / "sprat" / "mapped"


def files_in(cache):
    return sorted(path for path in cache.glob("*") if path.name != ".lock")


def run_mapped(model, *options):
    """Returns the notices, once the answer is seen to be that of an ordinary run."""
    process = run("run", model, *ANSWER, "--mapped", *options)
    assert process.returncode == 0, process.stderr
    assert process.stdout.decode() == output("run", model, *ANSWER, *options)
    assert ", mapped" in process.stderr
    return process.stderr


def start(model, *options, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **settings}
    command = [SPRAT, "run", model, *ANSWER, *options]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, **settings)


def quantised(model, path, kind):
    output("quantize", model, path, "--type", kind)
    return path


def test_logits_are_the_same_bits(tiny_llama, tmp_path):
    gpt2 = transformers.GPT2Config(vocab_size=258, n_embd=64, n_layer=1, n_head=2, n_positions=24)
    wide = llama_config(hidden_size=256, intermediate_size=256, num_hidden_layers=1)
    shards = save_random(tmp_path / "shards", wide, max_shard_size="600kB")
    for model, quant in [
        (tiny_llama, "none"),
        (tiny_llama, "q4_0"),
        (save_random(tmp_path / "gpt2", gpt2), "q8_0"),
        (shards, "q3_k_m"),
        (quantised(shards, tmp_path / "model.gguf", "q4_k_m"), "none"),
    ]:
        expected = logits(model, TOKENS, quant).tobytes()
        for _ in ("made", "found"):
            assert logits(model, TOKENS, quant, mapped=True).tobytes() == expected


def test_a_matrix_of_several_slices(tmp_path):
    config = llama_config(vocab_size=140_003, num_hidden_layers=1, tie_word_embeddings=True)
    model = save_random(tmp_path / "tall", config)
    tokens = [140_002, 131_072, 131_071, 0]
    ours = logits(model, tokens, mapped=True)
    assert ours.tobytes() == logits(model, tokens).tobytes()
    assert abs(ours - reference_logits(load_reference(model), tokens)).max() < 1e-3


def test_each_mix_has_one_file_however_the_model_is_named(llama_copy, tmp_path, cache):
    assert WRITING in run_mapped(llama_copy)
    assert WRITING in run_mapped(llama_copy, "--quant", "q4_0")
    (tmp_path / "link").symlink_to(llama_copy)
    assert WRITING not in run_mapped(tmp_path / "link" / "config.json")
    assert [path.name.split("-")[-1] for path in files_in(cache)] == ["q4_0.mapped", "q8_0.mapped"]


def test_a_changed_model_replaces_all_its_files(llama_copy, cache):
    run_mapped(llama_copy)
    run_mapped(llama_copy, "--quant", "q4_0")
    weights = llama_copy / "model.safetensors"
    size, tensors = weights.stat().st_size, load_file(weights)
    tensors["lm_head.weight"] = -tensors["lm_head.weight"]
    save_file(tensors, weights, {"format": "pt"})
    assert weights.stat().st_size == size
    assert output("list").count("(its model has changed)") == 2
    assert "again: its model has changed" in run_mapped(llama_copy)
    assert len(files_in(cache)) == 1


@pytest.mark.parametrize(
    ("change", "keeps_time", "reason"),
    [
        (lambda data: b"", True, "it is damaged"),
        (lambda data: data[:-64], True, "it is damaged"),
        (lambda data: data.replace(b'"sources"', b'"sources ', 1), True, "it is damaged"),
        (lambda data: data[:-9000] + bytes(9000), False, "it is damaged"),
        (lambda data: data.replace(b"weights 1\n", b"weights 2\n", 1), True, "another version"),
        (lambda data: re.sub(b'"key": ".', b'"key": "x', data, count=1), True, "sprat or the"),
    ],
)
def test_a_spoilt_file_is_made_again(tiny_llama, cache, change, keeps_time, reason):
    output("run", tiny_llama, *ANSWER, "--mapped")
    (path,) = files_in(cache)
    data, made = path.read_bytes(), path.stat().st_mtime
    path.write_bytes(change(data))
    if keeps_time:
        os.utime(path, (made, made))
    assert f"again: {reason}" in run_mapped(tiny_llama)
    assert files_in(cache) == [path]
    assert path.read_bytes()[4096:] == data[4096:]


def test_weights_that_do_not_fit_are_mapped_unasked(tiny_llama, cache):
    def load(**options):
        request = {"model": str(tiny_llama), "tokens": TOKENS, "quant": "q8_0", "kv": "f32"}
        return run(stdin=json.dumps(request | options), program=BUILD / "tests" / "logits")

    roomy = load(spare_bytes=10**6)
    assert (roomy.stderr, files_in(cache)) == ("", [])
    assert "leave out --mlock" in load(spare_bytes=1000, locked=True).stderr
    tight = load(spare_bytes=1000)
    assert "1.0 kB can be spared, so its weights are mapped" in tight.stderr
    assert tight.stdout == roomy.stdout != b""
    assert len(files_in(cache)) == 1


def test_two_processes_write_one_file(tiny_llama, cache):
    cache.mkdir(parents=True)
    with open(cache / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        processes = [start(tiny_llama, "--mapped") for _ in range(2)]
        for process in processes:
            assert "Waiting for another process" in process.stderr.readline()
    answers, notices = zip(*(process.communicate() for process in processes), strict=True)
    assert set(answers) == {output("run", tiny_llama, *ANSWER)}
    assert "".join(notices).count(WRITING) == 1
    assert len(files_in(cache)) == 1


@pytest.mark.parametrize("killed", [False, True])
def test_a_write_that_ends_early_leaves_nothing_to_trust(tiny_llama, cache, killed):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    _, notices = start(tiny_llama, "--mapped", preexec_fn=limit_file_size).communicate()
    if killed:
        assert f"mapped from {tiny_llama} (it is unfinished)" in output("list")
    else:
        assert re.match("sprat: cannot write .*; set SPRAT_CACHE", notices.splitlines()[-1])
        assert files_in(cache) == []
    assert WRITING in run_mapped(tiny_llama)
    assert len(files_in(cache)) == 1


def test_the_folder_follows_the_environment(tiny_llama, tmp_path):
    command = ("run", tiny_llama, *ANSWER, "--mapped")
    home = {"SPRAT_CACHE": "", "HOME": tmp_path}
    output(*command, env={**home, "XDG_CACHE_HOME": tmp_path / "xdg"})
    output(*command, env={**home, "XDG_CACHE_HOME": "relative"}, cwd=tmp_path)
    folders = {path.parents[2].name for path in tmp_path.glob("*/sprat/mapped/*.mapped")}
    assert folders == {"xdg", ".cache"}
    unusable = {"SPRAT_CACHE": tiny_llama / "config.json"}
    assert re.match("sprat: cannot create .*; set SPRAT_CACHE", refusal(*command, env=unusable))


def test_rm_of_a_local_model_takes_only_its_mapped_weights(llama_copy, tmp_path, cache):
    gguf = quantised(llama_copy, tmp_path / "model.gguf", "q8_0")
    before = contents(llama_copy), gguf.read_bytes()
    run_mapped(llama_copy)
    run_mapped(gguf)
    assert f"mapped from {gguf}\n" in output("list")
    output("rm", "model.gguf", cwd=tmp_path)
    assert [line.split()[-1] for line in output("list").splitlines()[1:]] == [str(llama_copy)]
    output("rm", f"{llama_copy}/")
    assert files_in(cache) == []
    for model in (gguf, llama_copy):
        assert "never deleted" in refusal("rm", model)
    assert (contents(llama_copy), gguf.read_bytes()) == before


def test_rm_takes_orphans_and_damaged_files(llama_copy, cache):
    for quant in ("q8_0", "q4_0", "none"):
        output("run", llama_copy, *ANSWER, "--mapped", "--quant", quant)
    shutil.rmtree(llama_copy)
    files_in(cache)[0].write_bytes(b"")
    rows = output("list").splitlines()[1:]
    assert [row.split("(")[1] for row in rows] == ["it is damaged)", *["its model is gone)"] * 2]
    output("rm", rows[0].split()[0])
    assert len(files_in(cache)) == 2
    output("rm", llama_copy)
    assert files_in(cache) == []


def test_mapped_weights_go_with_their_download(hub, tiny_llama, tmp_path, cache):
    kinds = ("Q4_0", "Q8_0")
    paths = [quantised(tiny_llama, tmp_path / f"m-{kind}.gguf", kind.lower()) for kind in kinds]
    hub.publish("acme/quants", {path.name: path.read_bytes() for path in paths})
    hub.publish("acme/real", contents(tiny_llama))
    for model in ("acme/real", "acme/quants:Q4_0", "acme/quants:Q8_0"):
        output("run", model, *ANSWER, "--mapped")
    assert output("list").count("mapped from acme/quants\n") == 2

    output("rm", "acme/quants:Q8_0", "acme/real")
    assert WRITING not in run_mapped("acme/quants:Q4_0")
    (path,) = files_in(cache)
    output("rm", path.name)
    assert WRITING in run_mapped("acme/quants:Q4_0")
    shutil.rmtree(hub.cache / "models--acme--quants")
    output("rm", "acme/quants")
    assert output("list") == ""


@pytest.mark.parametrize("options", [(), ("--mapped",)])
def test_mlock_locks_the_weights(tiny_llama, options):
    # A full pipe holds the process at its answer.
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with start(tiny_llama, "--mlock", *options, stdout=writer) as process:
        loaded = next((line for line in process.stderr if line.startswith("Loaded")), "")
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    os.close(reader)
    os.close(writer)
    kilobytes = int(re.search(r"(\d+) kB, (mapped, )?locked", loaded)[1])
    assert int(re.search(r"VmLck:\s*(\d+)", status)[1]) * 1.024 > 0.95 * kilobytes


@pytest.mark.parametrize("options", [(), ("--mapped",)])
def test_a_refused_mlock_says_what_to_do(tiny_llama, options):
    def limit_locking():
        drop_from_bounding_set, ipc_lock = 24, 14  # which would put root above the limit
        ctypes.CDLL(None).prctl(drop_from_bounding_set, ipc_lock, 0, 0, 0)
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (8192, 8192))

    process = start(tiny_llama, "--mlock", *options, preexec_fn=limit_locking)
    answer, notices = process.communicate()
    assert (process.returncode, answer) == (1, "")
    assert re.match("sprat: cannot lock .* 8.2 kB; .*ulimit -l", notices.splitlines()[-1])
