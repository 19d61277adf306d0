"""The manual's links lead somewhere, its flags exist, and its commands work."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.docs import PAGES, documented_blocks, documented_code, documented_commands
from support.program import BUILD, ROOT, TEST_DEVICE, output
from support.server import Server
from support.surface import commands_and_flags

# Commands that this file does not run, by how they begin, with what does.
ELSEWHERE = {
    "make run": "tests/install/test_make_run.py",
    "make test": ".ci/run",
    "make build": ".ci/run",
    "make wheel": "tests/install/test_wheel.py",
    "pip install": "tests/install/test_wheel.py",
    "cmake --install": "tests/install/test_install.py",
    "scripts/gpu-check": "tests/backends/test_gpu_check.py",
    "mpirun": "tests/cli/test_ranks.py",
    "lm_eval": "tests/server/test_lm_eval.py",
    "sprat lab data": "tests/lab/test_data_sets.py",
    "ANTHROPIC_BASE_URL": "tests/server/test_anthropic_client.py",  # the agent's protocol
}
# Words that stand for something of the reader's.
STAND_INS = {"PREFIX/include": str(ROOT / "src"), "--device cuda": f"--device {TEST_DEVICE}"}
# What keeps a command short.
BOUNDS = {"run": "--max-tokens 8", "train": "--steps 2"}
# Those of MPI's launchers, CMake and the benchmarks.
FOREIGN_FLAGS = {"--bind-to", "--hostfile", "--mpi", "--install", "--prefix", "--chart", "--rounds"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)]+)\)", re.sub("`[^`]*`", "", prose(page)))
        if not link.startswith("https://")
    ]
    assert len(links) > 100
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(), re.M))
    assert listed == {str(page.relative_to(ROOT)) for page in PAGES} - {"README.md"}


def test_every_flag_that_is_named_exists():
    pages = [page for page in PAGES if page.name != "CONTRIBUTING.md"]
    spans = [span for page in pages for span in re.findall("`([^`]*)`", prose(page))]
    named = {flag for span in spans for flag in re.findall(r"(?<![\w-])--[a-z][a-z\d-]*", span)}
    assert named - set().union(*commands_and_flags().values()) == FOREIGN_FLAGS


def test_what_is_run_elsewhere_is_in_the_manual_and_has_its_test():
    commands = [command for page in PAGES for command in documented_commands(page)]
    for start, test in ELSEWHERE.items():
        assert any(command.startswith(start) for command in commands), start
        assert (ROOT / test).is_file(), test


def test_every_promise_of_the_security_page_names_tests_that_exist():
    rows = re.findall(r"^\| \d+ \|.*\| (.*) \|$", (ROOT / "SECURITY.md").read_text(), re.M)
    assert len(rows) == 15
    tests = [path for path in (ROOT / "tests").rglob("*test*") if path.suffix in (".py", ".cpp")]
    sources = "".join(path.read_text() for path in tests)
    for row in rows:
        names = re.findall(r"`(\w+)`", row)
        assert names
        for name in names:
            assert f"def test_{name}(" in sources or f", {name}) {{" in sources, name


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory, test_data, wikitext, roomy_llama):
    """A folder with a tiny file for each name that the manual's commands use."""
    from support.adapters import adapt_folder
    from support.encoders import save_cross_encoder, save_encoder, sentence_files, write_files
    from support.old_files import write_old_file
    from support.old_models import old_model
    from support.old_vocabularies import small_vocabulary

    folder = tmp_path_factory.mktemp("reader")
    output("quantize", roomy_llama, folder / "model.gguf", "--type", "q8_0")
    for adapter in ("my-adapter", "adapters/sql", "adapters/poems"):
        adapt_folder(roomy_llama, folder / adapter)
    for name, family, container in [
        ("llama-2-7b.ggmlv3.q4_0.bin", "llama", "ggjt3"),
        ("ggml-model.bin", "gpt2", "ggml"),
    ]:
        vocabulary = small_vocabulary(test_data, family)
        model = old_model(family, len(vocabulary.tokens))
        write_old_file(folder / name, model, vocabulary, container)
    write_files(save_encoder(folder / "encoder", "bert"), sentence_files())
    save_cross_encoder(folder / "reranker", "bert")

    texts = dict.fromkeys(["text.txt", "shakespeare.txt", "wiki.txt"], wikitext[:50_000])
    example = documented_code("training.md", "json")
    texts |= dict.fromkeys(["data.jsonl", "train.jsonl", "valid.jsonl"], example * 4)
    texts |= {
        "texts.txt": "A sprat is a fish.\nSo is a herring.\n",
        "my-template.jinja": "{{ messages[0].content }}",
        "request.json": '{"messages": [{"role": "user", "content": "Hi"}]}',
        "mine.c": documented_code("operators.md", "c"),
        "LICENSE": (ROOT / "LICENSE").read_text(),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def reader(readers_files, roomy_llama, hub, tmp_path, monkeypatch):
    """Works in a copy of those files, with tiny models on the Hub under the manual's names."""
    from support.repositories import contents

    folder = shutil.copytree(readers_files, tmp_path / "reader")
    (folder / "build").symlink_to(BUILD)
    for size in ("135M", "360M"):
        hub.publish(f"HuggingFaceTB/SmolLM2-{size}-Instruct", contents(roomy_llama))
    hub.publish("org/model", contents(roomy_llama))
    old_file = {"ggml-model.bin": (folder / "ggml-model.bin").read_bytes()}
    hub.publish("org/name", contents(roomy_llama) | old_file)
    hub.publish("sentence-transformers/all-MiniLM-L6-v2", contents(folder / "encoder"))
    hub.publish("cross-encoder/ms-marco-MiniLM-L6-v2", contents(folder / "reranker"))
    monkeypatch.chdir(folder)


def shell_output(command, stdin=""):
    path = f"{BUILD}{os.pathsep}{os.environ['PATH']}"
    return output("-o", "pipefail", "-c", command, program="bash", stdin=stdin, env={"PATH": path})


def obey(command):
    for word, stand_in in STAND_INS.items():
        command = command.replace(word, stand_in)
    program, *arguments = shlex.split(command)
    subcommand = arguments[0] if Path(program).name == "sprat" else None
    if subcommand == "serve" or arguments == ["lab"]:
        with Server(*arguments[1:], subcommand=subcommand) as server:
            assert server.get("/").status == 200
    elif program == "curl":
        output("lab", "run", "xor-training", "--output", "xor.safetensors")
        with Server("xor.safetensors") as server:
            assert "prediction" in shell_output(re.sub("http://[^/]*", server.url, command))
    else:
        bound = "" if "-n" in arguments else BOUNDS.get(subcommand, "")
        shell_output(f"{command} {bound}", stdin="Hi")


def own_commands(page):
    return [each for each in documented_commands(page) if not each.startswith(tuple(ELSEWHERE))]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(own_commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_work_in_order(page, reader):
    for command in own_commands(page):
        print(command)
        obey(command)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["running.md", "tokenizers.md"])
def test_a_real_model_prints_what_is_shown(page, smollm2):
    [transcript] = documented_blocks(page, "console")
    for exchange in transcript.split("$ ")[1:]:
        command, shown = exchange.split("\n", 1)
        assert shell_output(command).strip() == shown.strip()
