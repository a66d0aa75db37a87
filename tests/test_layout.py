"""Imports run one way, and a verdict loads only what it uses."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from auv_envs.data import write_log
from auv_envs.evaluation import train

ROOT = Path(__file__).parents[1]
LEVELS = {
    "auv_envs.errors": 0,
    "auv_envs.source": 0,
    "auv_envs.vehicle": 1,
    "auv_envs.data": 2,
    "auv_envs.envs": 3,
    "auv_envs.evaluation": 3,
    "auv_envs": 4,
    "agents": 5,
    "classifiers": 5,
    "auvdiag_cli": 6,
    "scripts": 6,
}


def layer_of(module):
    return next((layer for layer in LEVELS if f"{module}.".startswith(f"{layer}.")), None)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", ["auv_envs", "agents", "classifiers"])
def test_a_layer_imports_only_itself_and_lower_ones(package):
    crossings = {
        (layer_of(".".join(path.relative_to(ROOT).with_suffix("").parts)), layer_of(name))
        for path in (ROOT / package).rglob("*.py")
        for name in imports_of(path)
        if layer_of(name)
    }
    assert crossings
    assert {(a, b) for a, b in crossings if a != b and LEVELS[b] >= LEVELS[a]} == set()


def test_an_auto_verdict_needs_neither_pytorch_nor_scikit_learn(auto, dives, tone_folder, tmp_path):
    auto.save(tmp_path / "blades")
    write_log(tmp_path / "dive.csv", dives.X[0], dives.schema)
    train("auto", tone_folder, tmp_path / "series")
    code = """
import sys
from auvdiag_cli.main import main
assert main(["diagnose", "blades", "dive.csv"]) == main(["diagnose", "series", "tones/fast"]) == 0
assert not {"torch", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
