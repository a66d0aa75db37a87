"""Sweeps on a real Dask scheduler, with two worker processes on this machine."""

import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from distributed import Client

from auv_envs.evaluation import Run

DASK = Path(sys.executable).with_name("dask")
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, processes = f"tcp://127.0.0.1:{port}", []
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    try:
        for index, command in enumerate([["scheduler", "--port", str(port)], worker, worker]):
            own = tmp_path / f"node-{index}"
            own.mkdir()
            processes.append(subprocess.Popen([DASK, *command, *QUIET], cwd=own))
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_equal_the_local_ones_although_a_worker_is_killed(cli, cluster, tone_folder):
    address, worker = cluster
    command = (
        "compare bp-128 --grid updates=5,150 --grid width=4,16 --repeats 1 --folds 3 --json".split()
    )
    command += ["--data", tone_folder, "--out"]
    done_at_kill = []

    def kill_after_the_first_result():
        while not list(Path("remote").glob("*/*/outcome.json")):
            time.sleep(0.01)
        worker.kill()
        done_at_kill.append(len(list(Path("remote").glob("*/*/outcome.json"))))

    threading.Thread(target=kill_after_the_first_result, daemon=True).start()
    remote = cli(*command, "remote", "--scheduler", address)
    local = cli(*command, "local", "--workers", 1)
    assert done_at_kill[0] < 12
    assert [row["confusion"] for row in remote] == [row["confusion"] for row in local]
    assert remote[1]["model"] == "bp-128 updates=5 width=16"
    manifests = list(Path("local").glob("*/*/run.json"))
    assert len(manifests) == 18
    for manifest in manifests:
        twin = Path("remote", *manifest.parts[1:])
        assert len({json.loads(p.read_text())["arrays_sha256"] for p in (manifest, twin)}) == 1
    assert Run.load(twin.parent).schema.channels == ("a", "b", "c")
    assert not list(Path().glob("node-*/remote"))
