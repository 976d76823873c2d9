"""Pins what the docs let programs rely on. That may never go; after adding to it, run this file to record it."""

import importlib
import inspect
import pkgutil
import re
from functools import cached_property
from pathlib import Path

import msgspec
import pytest
import typer

import negobus_schemas
from negobus_agents.catalog import BUILT_IN
from negobus_agents.loading import load_agent
from negobus_schemas import topics
from negobus_services.cli.app import build_app
from negobus_services.runs.rows import Row

SNAPSHOT = Path(__file__).with_name("public_surface.txt")
MODULES = [
    "negobus",
    "negobus.run",
    "negobus.testing",
    "negobus.envs",
    "negobus.plugins",
    "negobus_agents.ava",
    "negobus_agents.parts",
]
# Of these classes, only the members that the docs describe are public.
DOCUMENTED = {
    "Domain": {"issues", "names", "size", "listable", "outcome", "named", "sample", "at"},
    "Utility": {"best", "worst", "maximum", "minimum", "at_least", "near", "listed", "spec"},
    "Front": {"points", "exact", "outcome", "nash", "distance"},
    "AvaPaper": {"on_start", "respond"},
    "Bidding": {"next_bid", "uses_model"},
    "Model": {"estimate", "rules", "multilateral"},
    "Belief": {"utility", "fitted", "draw"},
    "FrequencyModel": {"observe", "weights", "evaluations", "hardheadedness"},
    "PolicyAgent": {
        "act",
        "observe",
        "demand",
        "action_space",
        "observation_space",
        "move_for",
        "multilateral",
        "respond",
    },
}
HANDED_OUT = {"Domain", "Utility", "Front", "Belief"}
"""Programs are given objects of these classes, and make none."""
NEVER_DOCUMENTED = re.compile(r"wire AgentToPredictor\b|.*\.FrequencyModel\.worths\b")
"""Lines that a release's snapshot holds, though its docs did not promise them."""


def signature(function):
    bare = inspect.signature(function).replace(return_annotation=inspect.Signature.empty)
    return str(bare.replace(parameters=[p.replace(annotation=p.empty) for p in bare.parameters.values()]))


def describe(name, value):
    if not inspect.isclass(value):
        yield name + (signature(value) if inspect.isfunction(value) else "")
        return
    documented = DOCUMENTED.get(value.__name__)
    own_init = inspect.isfunction(value.__init__) and value.__name__ not in HANDED_OUT
    yield name + (signature(value) if own_init else "")
    for member in sorted(documented or {*vars(value), *inspect.get_annotations(value)}):
        found = inspect.getattr_static(value, member, None)
        if not member.startswith("_"):
            is_method = inspect.isfunction(found) and not isinstance(found, cached_property)
            yield f"{name}.{member}" + (signature(found) if is_method else "")


def python_lines():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for name in BUILT_IN:
        yield f"agent {name}{signature(load_agent(name))}"


def command_lines(command, words):
    yield words
    for parameter in command.params:
        yield f"{words} {parameter.opts[0]}"
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, f"{words} {name}")


def wire_lines():
    for found in pkgutil.iter_modules(negobus_schemas.__path__, "negobus_schemas."):
        for name, struct in vars(importlib.import_module(found.name)).items():
            if (
                inspect.isclass(struct)
                and issubclass(struct, msgspec.Struct)
                and struct.__module__ == found.name
            ):
                tag = struct.__struct_config__.tag
                yield f"wire {name}" + (f" type={tag}" if tag else "")
                for field in msgspec.structs.fields(struct):
                    yield f"wire {name}.{field.encode_name}" + (" (required)" if field.required else "")
    sender, receiver = topics.Peer("ROLE", "NAME"), topics.Peer("TO_ROLE", "TO_NAME")
    yield f"topic {topics.hello('ROOT', sender)}"
    yield f"topic {topics.between('ROOT', sender, receiver)}"
    yield from (f"row {field}" for field in Row.__struct_fields__)


def surface():
    return sorted(
        {*python_lines(), *command_lines(typer.main.get_command(build_app()), "$ negobus"), *wire_lines()}
    )


def test_the_public_surface_is_as_recorded():
    assert surface() == SNAPSHOT.read_text().splitlines()


@pytest.mark.parametrize("released", sorted(SNAPSHOT.parent.glob("released/*/public_surface.txt")))
def test_all_that_was_released_is_still_there(released):
    """A signature may have gained parameters at its end, if they have defaults. A field may have gained a default."""
    now = surface()

    def is_kept(line):
        longer = re.escape(line.removesuffix(")")) + r"(, \*|(, )?\w+=.*)+\)"
        if line in now or line.removesuffix(" (required)") in now:
            return True
        return line.endswith(")") and any(re.fullmatch(longer, other) for other in now)

    promised = [line for line in released.read_text().splitlines() if not NEVER_DOCUMENTED.match(line)]
    assert [line for line in promised if not is_kept(line)] == []


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n")
