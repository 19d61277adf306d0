"""What `cmake --install` leaves works from its prefix alone."""

import re
import subprocess

import pytest
from support.docs import documented_blocks, documented_code
from support.package import documented_python, python_output
from support.plugins import EXAMPLE, build_plugin
from support.program import BUILD, SANITIZED, cmake_entry, output, run
from support.surface import flags_of, subcommands

CONSUMER = """
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C CXX)
find_package(sprat 0.1 REQUIRED)
link_libraries(sprat::sprat)
add_executable(operators operators.cpp)
add_executable(classifier classifier.cpp)
target_compile_options(classifier PRIVATE -Wall -Wextra -Wshadow -Werror)
add_executable(reply reply.cpp)
add_executable(steps steps.c)
target_compile_options(steps PRIVATE -std=c99 -pedantic -Wall -Wextra -Werror)
"""

COMPLETE = """
source "$1/share/bash-completion/completions/sprat"
PATH=$1/bin:$PATH COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDBREAKS=' =:'
_sprat
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def complete(prefix, tmp_path):
    (tmp_path / "hub" / "models--acme--tiny").mkdir(parents=True)
    (tmp_path / "small model.gguf").touch()

    def candidates(line):
        env = {"HF_HUB_CACHE": tmp_path / "hub"}
        process = run("-c", COMPLETE, "bash", prefix, line, program="bash", env=env, cwd=tmp_path)
        assert process.stderr == ""
        return set(process.stdout.decode().splitlines()) - {""}

    return candidates


def test_program_finds_the_installed_library(prefix):
    assert output("--version", program=prefix / "bin" / "sprat") == output("--version")
    libraries = output(prefix / "bin" / "sprat", program="ldd")
    assert f"libsprat.so => {prefix}/" in libraries
    assert not re.search("curl|crypto", libraries)


def test_the_back_ends_that_were_built_are_found(prefix, tiny_llama):
    built = {path.name for path in BUILD.glob("libsprat-*.so")}
    assert {path.name for path in prefix.glob("lib*/libsprat-*.so")} == built
    for name in built:
        assert f"libsprat.so => {prefix}/" in output(*prefix.glob(f"lib*/{name}"), program="ldd")
    command = ("run", tiny_llama, "hi", "--raw", "-n", "1", "--device", "emulated")
    output(*command, program=prefix / "bin" / "sprat")


def test_the_lab_is_installed(prefix):
    assert "Passed" in output("lab", "run", "simple-xor", program=prefix / "bin" / "sprat", cwd="/")


def test_the_builtin_model_is_installed(prefix):
    command = ("run", "builtin", "ROMEO:", "-n", "20", "--seed", "1")
    assert output(*command, program=prefix / "bin" / "sprat", cwd="/") == output(*command)


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    """Those of the docs, built by another project against the package."""
    tmp_path = tmp_path_factory.mktemp("examples")
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    source = documented_code("cpp.md", "cpp")
    (tmp_path / "operators.cpp").write_text(source.replace("() {", "() { puts(sprat::version());"))
    (tmp_path / "classifier.cpp").write_text("\n".join(documented_blocks("autograd.md", "cpp")))
    (tmp_path / "steps.c").write_text(documented_code("c-api.md", "c"))
    (tmp_path / "reply.cpp").write_text(documented_code("c-api.md", "cpp"))
    flags = cmake_entry("CMAKE_CXX_FLAGS")
    build = tmp_path / "build"
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-D{flags}"]
    output("-S", tmp_path, "-B", build, "-G", "Ninja", *settings, program="cmake")
    output("--build", build, program="cmake")
    return build


def test_the_example_of_operators(examples):
    stated = re.findall("// (\\d+)", documented_code("cpp.md", "cpp"))
    version = output("--version").split()[1]
    assert output(program=examples / "operators").split() == [version, *stated]


def test_the_classifier_learns_as_it_does_in_python(examples):
    printed = output(program=examples / "classifier")
    assert float(printed.split()[-1]) > 0.95
    assert SANITIZED or printed == python_output(documented_python("autograd.md")[0])


def test_the_examples_of_the_c_interface(examples, smollm2):
    greedy = ("Once upon a time", "--raw", "-n", 28, "--temperature", 0)
    expected = "Once upon a time" + output("run", smollm2, *greedy)
    assert output(smollm2, program=examples / "steps") == expected
    assert len(output(smollm2, program=examples / "reply").split()) > 3
    for name in ("steps", "reply"):
        process = run("./absent.gguf", program=examples / name)
        assert process.returncode == 1
        assert "absent.gguf" in process.stderr


def test_the_example_plugin_builds_against_the_installed_header(prefix, tmp_path):
    plugin = build_plugin(EXAMPLE, tmp_path, include=prefix / "include")
    assert "floats_16" in output("ops", "list", "--plugin", plugin, program=prefix / "bin/sprat")


def test_completion_offers_all_that_help_lists(prefix, complete):
    commands = set(subcommands())
    assert commands >= {"pull", "list", "rm"}
    assert complete("sprat ") == commands | {"--help", "--version"}

    zsh = (prefix / "share/zsh/site-functions/_sprat").read_text()
    fish = (prefix / "share/fish/vendor_completions.d/sprat.fish").read_text()
    for command in commands:
        flags = flags_of(f"sprat {command}")
        described = {option: value for option, value in flags.items() if option.startswith("--")}
        assert complete(f"sprat {command} --") == set(described)
        for option, value in described.items():
            assert re.search(rf"{option}=?\[", zsh)
            assert re.search(rf"from {command}'.* -l {option[2:]} ", fish)
            if value in ("FILE", "DIR", "MODEL"):
                assert re.search(rf"{option}=\[.*: {value}:(_files|_sprat_models)'", zsh)
                assert re.search(rf"from {command}'.* -l {option[2:]} -r -F", fish)
            if "|" in value:
                assert complete(f"sprat {command} {option} ") == set(value.split("|"))
                assert complete(f"sprat {command} {option}=") == set(value.split("|"))
    assert ":TEXT:_files" in zsh
    assert "from train' -F" in fish


def test_completion_offers_aliases_downloads_and_files(complete):
    assert complete("sprat pu") == {"pull"}
    assert complete("sprat ops ") == {"list", "check", "bench", "tune"}
    assert complete("sprat rm gpt2 ac") == {"acme/tiny"}
    assert complete("sprat pull smollm2:3") == {"360m"}
    assert complete("sprat pull sm") >= {"smollm2", "small model.gguf"}
    assert complete("sprat pull gpt2 sm") == set()
