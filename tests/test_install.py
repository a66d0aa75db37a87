"""An installed copy works. `make release-check` adds the other sources, and the whole demo."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from conftest import check_demo

ROOT = Path(__file__).parents[1]
IS_RELEASE = "RELEASE_CHECK" in os.environ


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
def test_an_installed_copy_runs_beside_a_users_own_agents_and_scripts(kind, tmp_path, tone_folder):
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

    code = "import gymnasium as g, auv_envs as a; g.make('XRudder-v0'); print(a.__file__)"
    assert run(place / "bin/python", "-c", code, cwd=home).startswith(str(place))
    readers = "ros, ulog, dataflash, telemetry, netcdf, parquet"
    run(
        place / "bin/python", "-c", f"from auv_envs.data.readers.formats import {readers}", cwd=home
    )
    if "FORMATS_DIR" in os.environ and IS_RELEASE:
        for pattern in ("*.ulg", "*.BIN", "*.tlog", "*.db3", "*.nc", "*.parquet"):
            log = next(Path(os.environ["FORMATS_DIR"]).rglob(pattern))
            assert '"rate"' in run(place / "bin/auvdiag", "inspect", log, "--json", cwd=home)
    # A new place compiles everything again, so the quick check keeps to the simplest model.
    auvdiag = place / "bin/auvdiag"
    assert "dqn-d" in run(auvdiag, "models", cwd=home)
    compare = ["compare", "majority", "--data", tone_folder, "--repeats", 1, "--folds", 2]
    run(auvdiag, *compare, "--workers", 1, "--out", "out", cwd=home)
    assert (home / "out/report.html").exists()
    if IS_RELEASE:
        output = run(auvdiag, "demo", "--json", cwd=home)
        check_demo([json.loads(line) for line in output.splitlines()], home)
