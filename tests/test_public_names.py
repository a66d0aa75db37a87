"""Every exported name is in the reference, and explains its arguments."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

PACKAGES = ["auv_envs", "auv_envs.data", "auv_envs.evaluation", "classifiers", "agents"]
REFERENCE = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_lists_exactly_the_exported_names(package):
    section = REFERENCE.split(f"## `{package}`\n")[1].split("\n## ")[0]
    first_cells = re.findall(r"(?m)^\| ([^|]*)\|", section)
    listed = re.findall(r"`(\w+)`", " ".join(first_cells))
    assert sorted(listed) == sorted(importlib.import_module(package).__all__)


@pytest.mark.parametrize("package", PACKAGES)
def test_every_argument_is_explained(package):
    module, unexplained = importlib.import_module(package), []
    for name in module.__all__:
        exported = getattr(module, name)
        if inspect.isclass(exported) and issubclass(exported, Exception):
            continue
        owners = exported.__mro__ if inspect.isclass(exported) else [exported]
        # A dataclass without a docstring is given its signature as one.
        docs = [owner.__doc__ or "" for owner in owners]
        text = " ".join(doc for doc in docs if not re.match(r"\w+\(", doc))
        for parameter in inspect.signature(exported).parameters.values():
            is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if is_named and not re.search(rf"\b{parameter.name}[:`,]", text):
                unexplained.append(f"{name}({parameter.name})")
    assert unexplained == []
