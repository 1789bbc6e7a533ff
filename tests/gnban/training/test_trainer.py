import subprocess
import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from lines import CPU, SETTINGS, Line, draw, plan

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.training import trainer
from gnban_rdl.forecasters.gnban.training.stepper import Stepper
from gnban_rdl.forecasters.gnban.training.trainer import Trainer
from gnban_rdl.forecasters.protocol import Options


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def trained(plan, device=CPU, data="sales", **options):
    network = Line().to(device)
    summary = Trainer(network, SETTINGS, device, [network.hidden.weight]).train(plan, Options(**options), data)
    return network, summary


def test_steps_are_those_of_pytorchs_adamw_with_clipping():
    ours = Line().eval()
    theirs, stepper = deepcopy(ours), Stepper(ours, SETTINGS, CPU)
    groups = [
        {"params": [theirs.hidden.weight, theirs.out.weight]},
        {"params": [theirs.hidden.bias, theirs.out.bias], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, 0.02, weight_decay=SETTINGS.weight_decay)
    for batch in draw(5):
        stepper(batch, 0.02)
        optimiser.zero_grad()
        theirs(batch).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_interrupted_fit_resumes_to_the_same_weights(device, tmp_path, monkeypatch):
    def interrupted(done):
        if done == 2:
            raise KeyboardInterrupt
        return draw(10)

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    device = torch.device(device)
    whole, _ = trained(plan(), device)
    with pytest.raises(KeyboardInterrupt):
        trained(replace(plan(), batches=interrupted), device, checkpoints=tmp_path)
    resumed, summary = trained(plan(), device, checkpoints=tmp_path)

    assert (summary["resumed_at_step"], summary["steps"]) == (20, 40)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    for other in ({"seed": 1}, {"data": "other sales"}):
        assert trained(plan(), device, checkpoints=tmp_path, **other)[1]["resumed_at_step"] == 0


def spoiled(bad):
    return plan(
        lambda _: [batch._replace(y=batch.y * torch.nan) if n in bad else batch for n, batch in enumerate(draw(10))]
    )


def test_non_finite_batches_are_skipped_and_counted():
    network, summary = trained(spoiled({1, 4}))
    assert summary["skipped_batches"] == 8
    assert network(*draw(1)) < Line()(*draw(1)) / 2


def test_mostly_non_finite_batches_fail_loudly():
    with pytest.raises(GnbanError, match="9 of 10 batches were not finite"):
        trained(spoiled(range(1, 10)))


@pytest.mark.parametrize(("may_keep_start", "best"), [(False, 1), (True, 0)])
def test_training_that_only_hurts_stops_and_keeps_the_best_round(may_keep_start, best):
    held_out = [batch._replace(y=-batch.y) for batch in draw(5)]
    hurting = replace(
        plan(), rate=lambda _: 0.2, validation=lambda: held_out, patience=2, may_keep_start=may_keep_start
    )
    network, summary = trained(hurting)
    assert (summary["best_epoch"], summary["epochs"]) == (best, best + 2)
    assert sum(network(batch).item() for batch in held_out) / 5 == pytest.approx(summary["validation_loss"])


def test_fit_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    trained(plan())
    assert torch.get_rng_state().equal(before)


def test_fit_imports_neither_the_compiler_nor_the_graph_libraries():
    script = (
        "import sys; from lines import *; from gnban_rdl.forecasters.protocol import Options;"
        "from gnban_rdl.forecasters.gnban.training.trainer import Trainer;"
        "Trainer(Line(), SETTINGS, CPU).train(plan(), Options());"
        "print({'torch._dynamo', 'torch_geometric', 'torch_frame'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True) == "set()\n"
    )
