import os
import socket

import pytest
import torch
from lines import CPU, SETTINGS, Line, Points, draw

from gnban_rdl.forecasters.gnban.training.trainer import Plan, Trainer
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.runtime import ranks


class Steady(Line):
    def train(self, mode=True):
        return super().train(False)


def fit():
    """Each rank takes its share of every batch, and an uneven share of the validation points."""
    torch.manual_seed(0)
    *batches, held_out = draw(7)
    mine = [Points(*(part[ranks.share(16)] for part in batch)) for batch in batches]
    validation = [Points(*(part[ranks.share(5)] for part in held_out))]
    network = Steady()
    summary = Trainer(network, SETTINGS, CPU).train(
        Plan(2, 12, lambda _: mine, validation=lambda: validation), Options()
    )
    return network.state_dict(), summary["validation_loss"]


def on_rank(rank, port, folder):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(1)
    torch.save(fit(), folder / f"{rank}.pt")
    # A spawned process skips the exit handler that would do this.
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


@pytest.mark.skipif(not torch.distributed.is_available(), reason="needs torch.distributed")
def test_two_ranks_end_with_the_weights_and_the_validation_loss_of_one_process(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torch.multiprocessing.spawn(on_rank, (port, tmp_path), nprocs=2)
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), fit(), rtol=1e-4, atol=1e-5)
