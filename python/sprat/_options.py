"""The keywords of generation."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from sprat import _checks, _native


class GenerationOptions(TypedDict, total=False):
    """The keywords that `Model.generate` describes. None is the same as leaving one out."""

    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    stop: str | Sequence[str] | None
    ignore_eos: bool | None
    logprobs: bool | None
    schema: Mapping[str, Any] | str | type | None


class ChatOptions(GenerationOptions, total=False):
    """Those, and the ones that `Model.chat` adds."""

    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool | None
    chat_template_kwargs: Mapping[str, Any] | None


_REAL_SETTINGS = (
    "temperature",
    "top_p",
    "min_p",
    "repetition_penalty",
    "presence_penalty",
    "frequency_penalty",
)


def expect_known(options: Mapping[str, object], known: frozenset[str]) -> None:
    for name in options.keys() - known:
        if known >= GenerationOptions.__optional_keys__ and name in ChatOptions.__optional_keys__:
            raise TypeError(f"{name} is a keyword of chat, and not of generate")
        likely = difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean {likely[0]}?" if likely else f"there are {', '.join(sorted(known))}"
        raise TypeError(f"there is no keyword {name}; {advice}")


def _schema_text(schema: Any) -> str:
    if isinstance(schema, str):
        return _checks.text(schema, "schema")
    if hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    if not isinstance(schema, Mapping):
        _checks.reject(schema, "schema", "a JSON Schema as a dict or text, or a Pydantic model")
    return _checks.as_json(dict(schema), "schema")


def answer_options(model: _native.Model, options: Mapping[str, Any]) -> _native.AnswerOptions:
    """The model's defaults, with what `options` changes."""
    given = {name: value for name, value in options.items() if value is not None}
    answer = model.default_options()
    for name in _REAL_SETTINGS:
        if name in given:
            setattr(answer.sampling, name, _checks.number(given[name], name))
    if "top_k" in given:
        answer.sampling.top_k = _checks.integer(given["top_k"], "top_k")
    biases = _checks.mapping(given.get("logit_bias", {}), "logit_bias")
    answer.sampling.biases = [
        (_checks.integer(token, "a key of logit_bias", bits=31), _checks.number(bias, "a bias"))
        for token, bias in biases.items()
    ]
    if "seed" in given:
        answer.seed = _checks.integer(given["seed"], "seed", bits=64) % 2**64
    answer.max_tokens = _checks.optional_integer(given.get("max_tokens"), "max_tokens")
    stop = given.get("stop", [])
    answer.stops = _checks.texts([stop] if isinstance(stop, str) else stop, "stop")
    answer.ignores_end = bool(given.get("ignore_eos"))
    answer.logprobs = bool(given.get("logprobs"))
    if "schema" in given:
        answer.schema = _schema_text(given["schema"])
    return answer
