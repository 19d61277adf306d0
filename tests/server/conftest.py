import gzip
import json
import shutil

import jsonschema
import pytest
from support.models import END, edit_json, save_scripted
from support.server import Server

# What the scripted model says to any chat, a token at a time.
SCRIPT = [
    "<think>",
    "\nTwo cities, ",
    "so two calls.\n",
    "</think>",
    "\n\nLet me look.\n",
    '<tool_call>\n{"name": "weather", "arguments": {"city": "Zü',
    'rich"}}\n</tool_call>',
    '\n<tool_call>\n{"name": "weather", "argu',
    'ments": {"city": "Oslo", "days": 2}}\n</tool_call>',
]


@pytest.fixture(scope="session")
def templates(test_data):
    return test_data / "chat-templates"


@pytest.fixture(scope="session")
def roomy_llama(tiny_llama, tmp_path_factory):
    """Its context is long enough for an answer to be still running when a test looks."""
    folder = shutil.copytree(tiny_llama, tmp_path_factory.mktemp("roomy") / "roomy")
    edit_json(folder / "config.json", max_position_embeddings=100_000)
    return folder


@pytest.fixture(scope="session")
def tiny(tiny_llama):
    with Server(tiny_llama) as server:
        yield server


@pytest.fixture(scope="session")
def real(smollm2):
    with Server(smollm2) as server:
        yield server


@pytest.fixture(scope="session")
def real_with_tools(smollm2, templates):
    with Server(smollm2, "--template", templates / "Qwen-Qwen2.5-7B-Instruct.jinja") as server:
        yield server


@pytest.fixture(scope="session")
def scripted(tmp_path_factory, templates):
    folder = save_scripted(tmp_path_factory.mktemp("scripted"), ["Ċ", *SCRIPT, END], SCRIPT)
    edit_json(folder / "config.json", max_position_embeddings=8192)
    with Server(folder, "--template", templates / "Qwen-Qwen3-0.6B.jinja") as server:
        yield server


def allow_nulls(node):
    """Turns OpenAPI 3.0's `nullable`, which the description still uses, into JSON Schema."""
    if isinstance(node, list):
        return [allow_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: allow_nulls(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if node.get("nullable") is True else schema


@pytest.fixture(scope="session")
def conforms(test_data):
    """Checks a value against a schema of OpenAI's own description of its API."""
    with gzip.open(test_data / "api" / "openai-openapi.json.gz") as file:
        components = allow_nulls(json.load(file)["components"])

    def check(name, value):
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        jsonschema.Draft202012Validator(schema).validate(value)
        return value

    return check
