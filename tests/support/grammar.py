"""Drives sprat's grammars, and checks JSON with the jsonschema package."""

import copy
import datetime
import json
from urllib.parse import urlsplit

import jsonschema
import pydantic
import pytest

from support.program import SANITIZED, exchange, start_on_small_stack

FAULTS = ["argument", "file", "unsupported", "network", "resource", "numeric"]

# jsonschema checks these formats only if further packages are installed.
FORMATS = copy.deepcopy(jsonschema.Draft202012Validator.FORMAT_CHECKER)
for name, parse in {
    "date-time": pydantic.TypeAdapter(pydantic.AwareDatetime).validate_strings,
    "time": datetime.time.fromisoformat,
    "uri": lambda text: urlsplit(text).scheme,
}.items():
    if name not in FORMATS.checkers:
        FORMATS.checks(name, ValueError)(
            lambda text, parse=parse: not isinstance(text, str) or bool(parse(text))
        )


def is_valid(schema, value):
    return jsonschema.Draft202012Validator(schema, format_checker=FORMATS).is_valid(value)


class GrammarError(Exception):
    """Its text starts with the fault, as in "unsupported: ..."."""


class GrammarDriver:
    def __init__(self, process):
        self.process = process

    def ask(self, **request):
        answer = exchange(self.process, request)
        if "error" in answer:
            raise GrammarError(f"{FAULTS[answer['fault']]}: {answer['error']}")
        return answer

    def compile(self, schema):
        return self.ask(schema=schema if isinstance(schema, str) else json.dumps(schema))

    def accepted(self, texts):
        flags = self.ask(accepts=texts)["accepted"]
        return [text for text, flag in zip(texts, flags, strict=True) if flag]


@pytest.fixture(name="grammar", scope="module")
def grammar_fixture():
    # Sanitizers make each of the frames of a nested pattern many times larger.
    with start_on_small_stack("grammar_driver", 2048 if SANITIZED else 256) as process:
        yield GrammarDriver(process)
