import json
import os
import socket
import subprocess
import sys

import pandas as pd
import pytest
from small import QUICK, sales, sales_spec

import gnban_rdl as gnban
from gnban_rdl.runtime import ranks


@pytest.mark.parametrize(("things", "world"), [(7, 2), (10, 4), (2, 3)])
def test_when_things_are_shared_then_each_has_one_rank(monkeypatch, things, world):
    monkeypatch.setenv("WORLD_SIZE", str(world))
    shares = []
    for rank in range(world):
        monkeypatch.setenv("RANK", str(rank))
        shares.append(range(things)[ranks.share(things)])
    assert [thing for share in shares for thing in share] == list(range(things))
    assert max(map(len, shares)) - min(map(len, shares)) == 1


def test_when_another_model_meets_torchrun_then_it_is_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(gnban.GnbanError, match="mean cannot run under torchrun"):
        gnban.run(sales_spec(), sales(), model="mean")


@pytest.mark.parametrize(
    ("gpus", "taken", "backend"), [(0, [], "gloo"), (1, [], "gloo"), (2, [1], "cpu:gloo,cuda:nccl")]
)
def test_when_ranks_start_then_they_take_gpus_only_if_there_is_one_each(gpus, taken, backend, monkeypatch):
    devices, backends = [], []
    for name, value in {"WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("torch.cuda.device_count", lambda: gpus)
    monkeypatch.setattr("torch.cuda.set_device", devices.append)
    monkeypatch.setattr("torch.distributed.init_process_group", backends.append)
    ranks.start()
    assert (devices, backends) == (taken, [backend])


def test_when_two_processes_share_three_series_then_each_is_forecast_once(tmp_path):
    sales(stores=["a"]).to_csv(tmp_path / "sales.csv", index=False)
    task = "{id: [store, item], time: date, target: units, horizon: 7, known: price, tables: {sales: sales.csv}}"
    (tmp_path / "task.yaml").write_text(task)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    command = f"{torchrun} -m gnban_rdl run task.yaml --out out --device cpu".split()
    settings = [f"--set={name}={value}" for name, value in QUICK.items()]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    subprocess.run(
        [sys.executable, *command, *settings], cwd=tmp_path, env=os.environ | loopback, check=True, timeout=300
    )

    out = tmp_path / "out"
    table = pd.read_parquet(out / "forecast.parquet")
    assert list(table["item"]) == ["007"] * 7 + ["7"] * 7 + ["x"] * 7
    bias = json.loads((out / "metrics.json").read_text())["scores"]["gnban"]["bias"]
    assert bias == pytest.approx(100 * (table["forecast"].sum() / table["actual"].sum() - 1), abs=1e-3)
    alone = gnban.predict(
        out / "model", sales(stores=["a"]).assign(units=lambda t: t["units"].where(t["date"] <= "2024-03-03"))
    )
    assert list(alone["forecast"]) == pytest.approx(list(table["forecast"]), rel=1e-4)
