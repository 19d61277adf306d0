import gzip
import json

import jsonschema
import pytest
from support.server import Server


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
def scripted(calling_model, templates):
    with Server(calling_model, "--template", templates / "Qwen-Qwen3-0.6B.jinja") as server:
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
