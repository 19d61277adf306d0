"""Renders chat templates with sprat and with transformers, to compare the two."""

import json
from datetime import datetime
from functools import cache
from types import SimpleNamespace
from unittest import mock

from support.program import BUILD, output

NOW = datetime(2025, 3, 4, 15, 6, 7)
STOPPED = SimpleNamespace(now=lambda: NOW)
CLOCK = {"SOURCE_DATE_EPOCH": int((NOW - datetime(1970, 1, 1)).total_seconds())}


def sprat_renders(requests):
    """Returns {"text": ...} or {"error": ...} for each pair of a path and variables."""
    batch = json.dumps([[str(path), json.dumps(variables)] for path, variables in requests])
    lines = output(program=BUILD / "tests" / "template_driver", stdin=batch, env=CLOCK)
    return [json.loads(line) for line in lines.split("\n")[:-1]]


@cache
def bare_tokenizer():
    from transformers import PreTrainedTokenizerBase

    return PreTrainedTokenizerBase()


def transformers_renders(source, variables, tokenizer=None):
    """The same for one template, or for the tokenizer's own if `source` is None."""
    from jinja2 import TemplateError

    tokenizer = bare_tokenizer() if tokenizer is None else tokenizer
    others = {name: value for name, value in variables.items() if name != "messages"}
    with mock.patch("transformers.utils.chat_template_utils.datetime", STOPPED):
        try:
            text = tokenizer.apply_chat_template(
                variables["messages"], chat_template=source, tokenize=False, **others
            )
        except Exception as error:  # a template can provoke any of Python's
            return {"error": str(error), "raised": type(error) is TemplateError}
    return {"text": text}


def agree(ours, theirs):
    """Equal texts, or two errors, with the same message if the template itself raised it."""
    if "text" in theirs:
        return ours == theirs
    return "error" in ours and (not theirs["raised"] or ours["error"].endswith(theirs["error"]))
