"""Imports run one way, and a verdict loads only what it uses."""

import ast
import configparser
import graphlib
import subprocess
import sys
from pathlib import Path

from auv_envs.data import write_log
from auv_envs.evaluation import train

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "auv_envs": "auv_envs",
    "agents": "agents",
    "classifiers": "classifiers",
    "scripts": "auvdiag_cli",
}
# From the bottom up. A layer may import itself and earlier lines, but no other on its own line.
LAYERS = [
    "auv_envs.errors auv_envs.source",
    "auv_envs.text auv_envs.compiled",
    "auv_envs.vehicle",
    "auv_envs.estimation",
    "auv_envs.estimation.identification",
    "auv_envs.data",
    "auv_envs.data.transforms",
    "auv_envs.data.readers auv_envs.data.readers.formats",
    "auv_envs.data.datasets",
    "auv_envs.training",
    "auv_envs.envs",
    "auv_envs.envs.quiz auv_envs.envs.tracking auv_envs.envs.probing",
    "auv_envs.envs.scripted_policies",
    "auv_envs.diagnosis",
    "auv_envs.evaluation auv_envs.evaluation.reports",
    "auv_envs",
    "classifiers.imputation",
    "classifiers.baselines classifiers.networks",
    "classifiers.interval_ridge classifiers.anomaly",
    "classifiers.model_based",
    "classifiers.auto",
    "classifiers",
    "agents",
    "auvdiag_cli auvdiag_cli.recipes",
]
LEVELS = {layer: level for level, line in enumerate(LAYERS) for layer in line.split()}


def modules():
    found = {}
    for folder, package in PACKAGES.items():
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            found[".".join([package, *parts]).removesuffix(".__init__")] = path
    return found


MODULES = modules()


def imports_of(module):
    """Our own modules that it imports, also inside functions."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                candidates = (f"{node.module}.{alias.name}", node.module)
                yield from [name for name in candidates if name in MODULES][:1]


def layer_of(module):
    """Its own entry, or that of its folder. The top of a library package holds no other files."""
    folder = module.rpartition(".")[0]
    if module in LEVELS or MODULES[module].name == "__init__.py":
        return module
    return module if folder in ("auv_envs", "classifiers") else folder


def test_every_layer_is_listed():
    assert {layer_of(module) for module in MODULES} == set(LEVELS)


def test_a_layer_imports_only_itself_and_lower_ones():
    upwards = []
    for module in MODULES:
        for imported in imports_of(module):
            own, other = layer_of(module), layer_of(imported)
            is_nested = own.startswith(other) or other.startswith(own)
            if LEVELS[other] > LEVELS[own] or (LEVELS[other] == LEVELS[own] and not is_nested):
                upwards.append((module, imported))
            if module.startswith("agents") and imported.startswith("classifiers"):
                upwards.append((module, imported))
    assert upwards == []


def test_no_files_import_one_another_in_a_circle():
    graph = {module: set(imports_of(module)) - {module} for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    packages = {name for name, path in MODULES.items() if path.name == "__init__.py"}
    assert set(setup["options"]["packages"].split()) == packages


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
