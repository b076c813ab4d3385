"""Describe what a program can depend on, seen only from outside."""

import asyncio
import inspect
import os
import re
import sys
import tempfile
from importlib import import_module

from support import Waypost

import waypost

_MODULES = {
    "waypost": waypost.__all__,
    "waypost.frameworks.langchain": ["WaypostMiddleware"],
    "waypost.frameworks.pydantic_ai": ["WaypostCapability"],
}


def library():
    """Each exported name, with its parameters, and each public member of waypost's own classes."""
    found = {}
    for module, names in _MODULES.items():
        for name in names:
            value = getattr(import_module(module), name)
            found[f"{module}:{name}"] = about = {}
            if not inspect.isclass(value):
                continue
            if issubclass(value, Exception):
                about["bases"] = [base.__name__ for base in value.__mro__[1:]]
                about["exit_code"] = value.exit_code
            elif value is not waypost.Task:
                about["parameters"] = _parameters(value)
            if module == "waypost":
                for member in set(dir(value)) - set(dir(tuple)) - set(dir(Exception)):
                    if not member.startswith("_"):
                        part = getattr(value, member)
                        takes = {"parameters": _parameters(part)} if callable(part) else {}
                        found[f"{module}:{name}.{member}"] = takes
    return dict(sorted(found.items()))


def _parameters(function):
    return [
        {"name": one.name, "kind": one.kind.name} | ({} if one.default is one.empty else {"default": repr(one.default)})
        for one in inspect.signature(function).parameters.values()
    ]


def commands(names=None):
    """Each command's flags, as its help gives them: whether each takes a value, and any choices for it."""
    run = Waypost()
    found = {}
    for name in names or re.findall(r"^  ([a-z]+) +[A-Z]", run("--help").stdout, re.MULTILINE):
        flags = re.findall(r"^  (--[a-z-]+)( \S+)?", run(name, "--help").stdout, re.MULTILINE)
        found[name] = {flag: {"value": bool(value), "choices": _choices(value.strip())} for flag, value in flags}
    return found


def _choices(value):
    return value.strip("{}").split(",") if value.startswith("{") else []


def mcp_tools():
    from mcp import Client, StdioServerParameters

    async def listed():
        server = StdioServerParameters(command=sys.executable, args=["-m", "waypost", "mcp"], env=dict(os.environ))
        async with Client(server) as client:
            return {tool.name: _arguments(tool.input_schema) for tool in (await client.list_tools()).tools}

    return asyncio.run(listed())


def langchain_tools():
    from waypost.frameworks.langchain import WaypostMiddleware

    with tempfile.TemporaryDirectory() as folder:
        tools = WaypostMiddleware(_task(folder)).tools
        return {tool.name: _arguments(tool.args_schema.model_json_schema()) for tool in tools}


def pydantic_ai_tools():
    from waypost.frameworks.pydantic_ai import WaypostCapability

    with tempfile.TemporaryDirectory() as folder:
        tools = WaypostCapability(_task(folder)).get_toolset().tools
        return {name: _arguments(tool.tool_def.parameters_json_schema) for name, tool in tools.items()}


def _task(folder):
    return waypost.Task.start(["a"], name="one", goal="Do it.", folder=folder)


def _arguments(schema):
    return {
        name: {"required": name in schema.get("required", ()), "default": about.get("default"), "types": _types(about)}
        for name, about in schema.get("properties", {}).items()
    }


def _types(about):
    return sorted(one.get("type", "any") for one in about.get("anyOf", [about]))


TOOLS = {"mcp": mcp_tools, "langchain": langchain_tools, "pydantic-ai": pydantic_ai_tools}
PARTS = {"library": library, "commands": commands, **TOOLS}
