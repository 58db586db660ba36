"""Tool calls that a model wrote as text, because it or its server lacks the proper form."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from chatcore.providers.protocol import Tool, ToolCall
from chatcore.providers.wire import tool_call

_MOST_TRIES = 20
_TAG = r"</?\|?(?:tool_calls?|function_calls?|python_tag)\|?>|\[TOOL_CALLS\]"
_START = re.compile(
    r'\{\s*"(?:name|type|function|arguments)"|<function=|(?<![\w.-])[\w.-]+\[ARGS\]'
)
_BETWEEN = re.compile(rf"(?:{_TAG}|```\w*|[\s,\[\]])*")
_LEAD_IN = re.compile(rf"(?:(?:{_TAG})\s*)?(?:\[\s*)?\Z")
_OPEN_FENCE = re.compile(r"```\w*\s*\Z")
_ELEMENT = re.compile(r"<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
_NAME_BEFORE_JSON = re.compile(r"([\w.-]+)\[ARGS\]\s*")
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)


def written_calls(text: str, tools: Sequence[Tool]) -> tuple[str, list[ToolCall]]:
    """The words of `text`, and the calls to these tools that it ends with.

    A call with more words after it is an example: a model that wants a result stops to wait.
    But a reply that opens with a bare call means it, and has made up whatever follows.
    """
    offered = {tool.name: tool for tool in tools}
    for start in islice(_START.finditer(text), _MOST_TRIES):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            before = text[: start.start()]
            calls, end = _calls_from(text, start.start(), offered)
            if end == len(text) or not _LEAD_IN.sub("", before).strip():
                return _words(before), calls
    return text, []


def _calls_from(text: str, at: int, offered: dict[str, Tool]) -> tuple[list[ToolCall], int]:
    """The calls that follow one another, and where they end. Raises if one is no proper call."""
    calls = []
    while _START.match(text, at):
        if element := _ELEMENT.match(text, at):
            tool, at = offered[element[1]], element.end()
            arguments = {k: _typed(v, tool, k) for k, v in _PARAMETER.findall(element[2])}
            if element[2].lstrip().startswith("{"):
                arguments = json.loads(element[2], strict=False)
        elif name := _NAME_BEFORE_JSON.match(text, at):
            tool = offered[name[1]]
            arguments, at = json.JSONDecoder(strict=False).raw_decode(text, name.end())
        else:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, at)
            call = value.get("function", value)
            tool = offered[call["name"]]
            if "description" in call:
                raise ValueError("a tool's definition")
            arguments = call["arguments"] if "arguments" in call else call["parameters"]
        calls.append(tool_call(None, tool.name, arguments))
        if between := _BETWEEN.match(text, at):
            at = between.end()
    return calls, at


def _typed(value: str, tool: Tool, parameter: str) -> Any:
    """Elements carry only text, so the tool's schema tells what is a number or a switch."""
    if tool.parameters.get("properties", {}).get(parameter, {}).get("type", "string") != "string":
        with suppress(ValueError):
            return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def _words(before: str) -> str:
    before = _LEAD_IN.sub("", before)
    if before.count("```") % 2 == 1:
        before = _LEAD_IN.sub("", _OPEN_FENCE.sub("", before))
    return before.rstrip()
