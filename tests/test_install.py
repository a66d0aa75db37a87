"""The demo from an installed copy. `make release-check` adds the other sources, at full size."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
IS_RELEASE = "RELEASE_CHECK" in os.environ
SMALL = "--dives 45 --set steps=3000 --set max_updates=5"


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def packaged(kind, folder):
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    unwanted = shutil.ignore_patterns(".*", "build", "dist", "runs", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, folder / "source", ignore=unwanted)
    run(sys.executable, "-m", "build", f"--{kind}", "--outdir", folder / "dist", source)
    return next((folder / "dist").iterdir())


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"] if IS_RELEASE else ["wheel"])
def test_the_demo_runs_beside_a_users_own_agents_and_scripts(kind, tmp_path):
    place, package = tmp_path / "venv", packaged(kind, tmp_path)
    venv.create(place)
    install = [sys.executable, "-m", "pip", "--python", place / "bin/python", "install", package]
    if IS_RELEASE:
        run(*install, "-c", ROOT / "constraints.txt")
    else:  # borrow the dependencies; the editable install's hook does not come with them
        run(*install, "--no-deps")
        (packages,) = place.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    home = tmp_path / "home"
    for name in ("agents", "scripts"):
        (home / name).mkdir(parents=True)
        (home / name / "__init__.py").write_text("raise SystemExit('the wrong package')")

    code = "import gymnasium as g, auv_envs as a; g.make('XRudder-v0').reset(); print(a.__file__)"
    assert run(place / "bin/python", "-c", code, cwd=home).startswith(str(place))
    size = [] if IS_RELEASE else SMALL.split()
    output = run(place / "bin/auvdiag", "demo", "--json", *size, cwd=home)
    rows = [json.loads(line) for line in output.splitlines()]
    scores = {row["model"]: row["accuracy"] for row in rows if "model" in row}
    assert {"dqn-d", "mc-fcnn"} < set(scores)
    assert (scores["auto"], rows[-1]["label"]) == (pytest.approx(1, abs=0.02), "offset-1")
    assert (home / "runs/demo/report.html").exists()
    assert list(home.glob("runs/demo/dqn-d/*/events.out.tfevents.*"))
