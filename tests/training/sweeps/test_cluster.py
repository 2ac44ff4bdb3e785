import os
import subprocess
import sys

import pandas as pd
import pytest

from recsys_core import load_run
from recsys_core.jobs import shards
from recsys_core.paths import APP_ROOT
from recsys_core.training.sweeps.running import run_sweep
from tests.fixtures.tiny import finished, outcomes, planned

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters of several nodes need Linux")


def python(*arguments):
    settings = os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=APP_ROOT, env=settings, stdout=subprocess.PIPE, check=True, timeout=400).stdout


def test_two_nodes_give_the_local_results_though_a_worker_is_killed_midway(tmp_path, monkeypatch):
    grid = {"settings": {"epochs": 5}, "vary": {"rho": [2, 20]}, "seeds": 2}
    local, spread = (planned(tmp_path / name, **grid) for name in ("local", "spread"))
    run = load_run(finished(tmp_path / "plain", "trio")).steer(tmp_path / "run", popularity=0.5, at_most="2:genre")
    killed = python("-m", "tests.fixtures.two_nodes", spread.folder, run.path)
    monkeypatch.setattr(shards, "SHARD", 2)
    run.publish(tmp_path / "here.parquet")
    tables = (pd.read_parquet(tmp_path / f"{name}.parquet").drop(columns="made_at") for name in ("here", "run"))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    run_sweep(local.folder)
    (run.path / "report.json").unlink()
    assert list(map(float, killed.split()[-2:])) == [run.report().exposure.gini, 2]
    assert outcomes(spread) == outcomes(local) and len(outcomes(local)) == 4
    assert {trial.status for trial in spread.trials} == {"finished"} and spread.status == "finished"


_LOCAL = """
import psutil
from recsys_core.training.cluster import connected

with connected("local") as ray:
    assert ray.get(ray.remote(lambda: 7).remote()) == 7
    for child in psutil.Process().children(recursive=True):
        assert "dashboard.py" not in " ".join(child.cmdline())
        print(*(one.laddr.ip for one in child.net_connections("inet") if one.status == "LISTEN"))
"""


def test_ray_local_listens_on_loopback_alone_and_starts_no_dashboard():
    addresses = set(python("-c", _LOCAL).decode().split())
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
