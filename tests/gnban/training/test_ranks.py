import os
import socket

import pytest
import torch
from panels import shop_panel

from gnban_rdl.forecasters.gnban.forecaster import Gnban
from gnban_rdl.forecasters.gnban.training.stepper import Stepper
from gnban_rdl.forecasters.protocol import Options

STEADY = {"precision": "float32", "dropout": 0, "young_share": 0}
SEEDS = [(0, 90), (1, 40), (1, 120), (0, 133), (2, 30), (3, 77), (4, 100), (4, 9)]  # the ranks hold 2 and 3 series


def gradients(seeds):
    panel = shop_panel(series=5)
    gnban = Gnban(Options(device="cpu", settings=STEADY))
    gnban.prepare(panel)
    gnban.network.features.spread.fill_(0.5)
    graph = gnban.graph(panel)
    Stepper(gnban.network.eval(), gnban.settings, gnban.device)(graph.window(*torch.tensor(seeds).T), 0.0)
    return len(graph), {name: weights.grad for name, weights in gnban.network.named_parameters()}


def on_rank(rank, port, folder):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(1)
    mine = [(series - 2 * rank, time) for series, time in SEEDS[4 * rank : 4 * rank + 4]]
    torch.save(gradients(mine), folder / f"{rank}.pt")


@pytest.mark.skipif(not torch.distributed.is_available(), reason="needs torch.distributed")
def test_two_ranks_with_uneven_shares_get_the_gradients_of_one_process(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torch.multiprocessing.spawn(on_rank, (port, tmp_path), nprocs=2)
    _, alone = gradients(SEEDS)
    for rank, held in enumerate((2, 3)):
        series, shared = torch.load(tmp_path / f"{rank}.pt")
        assert series == held
        torch.testing.assert_close(shared, alone, rtol=1e-3, atol=1e-5)
