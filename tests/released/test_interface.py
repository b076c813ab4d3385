"""A program written against a release keeps working. Anything may be added, so long as it is optional."""

import json
from pathlib import Path

import pytest
from released import interface

RELEASES = sorted(Path(__file__).parent.glob("*/interface.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text(encoding="ascii"))


def positional(parameters):
    return [one["name"] for one in parameters if one["kind"] == "POSITIONAL_OR_KEYWORD"]


def test_exported_names_keep_their_parameters_and_defaults(released):
    library = interface.library()
    assert released["library"].keys() <= library.keys()
    for name, then in released["library"].items():
        now = library[name]
        assert now.get("exit_code") == then.get("exit_code"), name
        assert set(then.get("bases", ())) <= set(now.get("bases", ())), name
        if "parameters" not in then:
            continue
        order = positional(then["parameters"])
        assert positional(now["parameters"])[: len(order)] == order, name
        added = {one["name"]: one for one in now["parameters"]}
        for parameter in then["parameters"]:
            kept = added.pop(parameter["name"], None)
            assert kept, (name, parameter)
            assert "default" not in parameter or kept.get("default") == parameter["default"], (name, parameter)
        assert all("default" in one for one in added.values()), name


def test_commands_keep_their_flags(released):
    commands = interface.commands(released["commands"])
    for name, flags in released["commands"].items():
        assert flags.keys() <= commands[name].keys(), name
        for flag, then in flags.items():
            now = commands[name][flag]
            assert now["value"] == then["value"], (name, flag)
            assert not now["choices"] or set(then["choices"]) <= set(now["choices"]), (name, flag)


@pytest.mark.parametrize("offered_by", interface.TOOLS)
def test_tools_keep_their_names_and_arguments(released, offered_by):
    tools = interface.TOOLS[offered_by]()
    assert released[offered_by].keys() <= tools.keys()
    for name, arguments in released[offered_by].items():
        assert arguments.keys() <= tools[name].keys(), name
        for argument, now in tools[name].items():
            then = arguments.get(argument)
            if then:
                assert set(then["types"]) <= set(now["types"]), (name, argument)
                assert then["required"] or now["default"] == then["default"], (name, argument)
            assert not now["required"] or (then and then["required"]), (name, argument)
