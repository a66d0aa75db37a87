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
SMALL = "--dives 45 --healthy-dives 4 --set steps=3000 --set max_updates=5"


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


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
        name = "auvdiag[formats] @ " + (package if kind == "git" else package.as_uri())
        run(*install[:-1], name, "-c", ROOT / "constraints.txt")
    else:  # borrow the dependencies; the editable install's hook does not come with them
        run(*install, "--no-deps")
        (packages,) = place.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (installed,) = place.glob("lib/*/site-packages")
    for folder in ("auv_envs", "agents", "classifiers", "scripts"):
        assert files_in(installed / folder.replace("scripts", "auvdiag_cli")) == files_in(
            ROOT / folder
        )
    home = tmp_path / "home"
    for name in ("agents", "scripts"):
        (home / name).mkdir(parents=True)
        (home / name / "__init__.py").write_text("raise SystemExit('the wrong package')")

    code = "import gymnasium as g, auv_envs as a; g.make('XRudder-v0').reset(); print(a.__file__)"
    assert run(place / "bin/python", "-c", code, cwd=home).startswith(str(place))
    readers = "ros, ulog, dataflash, telemetry, netcdf, parquet"
    run(
        place / "bin/python", "-c", f"from auv_envs.data.readers.formats import {readers}", cwd=home
    )
    if "FORMATS_DIR" in os.environ and IS_RELEASE:
        for pattern in ("*.ulg", "*.BIN", "*.tlog", "*.db3", "*.nc", "*.parquet"):
            log = next(Path(os.environ["FORMATS_DIR"]).rglob(pattern))
            assert '"rate"' in run(place / "bin/auvdiag", "inspect", log, "--json", cwd=home)
    size = [] if IS_RELEASE else SMALL.split()
    output = run(place / "bin/auvdiag", "demo", "--json", *size, cwd=home)
    rows = [json.loads(line) for line in output.splitlines()]
    scores = {row["model"]: row["accuracy"] for row in rows if "model" in row}
    assert {"dqn-d", "mc-fcnn"} < set(scores)
    assert (scores["auto"], rows[-1]["label"]) == (pytest.approx(1, abs=0.02), "offset-1")
    assert "jam-2" in [row.get("label") for row in rows]
    assert (home / "runs/demo/report.html").exists()
    assert (home / "runs/demo/vehicle-1/dives.html").exists()
    assert list(home.glob("runs/demo/dqn-d/*/events.out.tfevents.*"))
