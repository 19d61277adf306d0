"""Reads messages and tools in the form that OpenAI's API and transformers share."""

from collections.abc import Mapping
from typing import Any

from sprat import _checks, _native
from sprat._errors import ArgumentError, UnsupportedError

_ROLES = ("system", "developer", "user", "assistant", "tool")

_Triple = tuple[str, str, str]
_Turn = tuple[str, str, str, list[_Triple], str, str]


def _text_at(holder: Mapping[str, Any], key: str, where: str) -> str:
    return _checks.optional_text(holder.get(key), f"{where}[{key!r}]") or ""


def _content(content: object, where: str) -> str:
    if isinstance(content, str):
        return _checks.text(content, where)
    texts = []
    for i, item in enumerate(_checks.items(content, where, "a string or a list of text parts")):
        part = _checks.mapping(item, f"{where}[{i}]")
        if part.get("type") != "text":
            kind = part.get("type")
            raise UnsupportedError(f"{where}[{i}] has the type {kind!r}; sprat takes only 'text'")
        texts.append(_checks.text(part.get("text"), f"{where}[{i}]['text']"))
    return "\n".join(texts)


def _function_of(entry: object, where: str) -> Mapping[str, Any]:
    """A tool or a call may be wrapped in {"type": "function", "function": ...}, or be bare."""
    outer = _checks.mapping(entry, where)
    function = _checks.mapping(outer.get("function", outer), f"{where}['function']")
    if not _text_at(function, "name", where):
        raise ArgumentError(f"{where} needs the name of a function")
    return function


def _call(call: Any, where: str) -> _Triple:
    function = _function_of(call, where)
    arguments = function.get("arguments", {})
    if not isinstance(arguments, str):
        arguments = _checks.as_json(arguments, f"the arguments of {where}")
    return _text_at(call, "id", where), function["name"], _checks.text(arguments, where)


def _turn(entry: object, where: str) -> _Turn:
    message = _checks.mapping(entry, where)
    role = message.get("role")
    if role not in _ROLES:
        raise ArgumentError(f"{where}['role'] should be one of {', '.join(_ROLES)}, not {role!r}")
    calls = _checks.items(message.get("tool_calls") or [], f"{where}['tool_calls']")
    content = message.get("content")
    return (
        "system" if role == "developer" else role,
        "" if content is None and calls else _content(content, f"{where}['content']"),
        _text_at(message, "reasoning_content", where) or _text_at(message, "reasoning", where),
        [_call(call, f"{where}['tool_calls'][{i}]") for i, call in enumerate(calls)],
        _text_at(message, "tool_call_id", where),
        _text_at(message, "name", where),
    )


def _tool(tool: object, where: str) -> _Triple:
    function = _function_of(tool, where)
    parameters = function.get("parameters")
    if parameters is not None:
        parameters = dict(_checks.mapping(parameters, f"the parameters of {where}"))
    return (
        function["name"],
        _text_at(function, "description", where),
        _checks.as_json(parameters, f"the parameters of {where}"),
    )


def reply_request(
    model: _native.Model,
    messages: list[Any],
    where: str,
    options: Mapping[str, Any],
    answer: _native.AnswerOptions,
) -> _native.Request:
    """`where` names the messages in errors."""
    tools = _checks.items(options.get("tools") or [], "tools")
    choice = options.get("tool_choice") or "auto"
    if not isinstance(choice, str):
        choice = _function_of(choice, "tool_choice")["name"]
    variables = _checks.mapping(options.get("chat_template_kwargs") or {}, "chat_template_kwargs")
    for name in variables.keys() & {"messages", "tools", "add_generation_prompt"}:
        raise ArgumentError(f"chat_template_kwargs cannot set {name}, which sprat sets itself")
    return model.reply(
        [_turn(message, f"{where}[{i}]") for i, message in enumerate(messages)],
        [_tool(tool, f"tools[{i}]") for i, tool in enumerate(tools)],
        _checks.text(choice, "tool_choice"),
        options.get("parallel_tool_calls") in (None, True),
        _checks.as_json(dict(variables), "chat_template_kwargs"),
        answer,
    )
