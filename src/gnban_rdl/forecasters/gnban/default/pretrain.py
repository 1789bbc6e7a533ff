"""Pretrain the network on simulated retailers: `make pretrain`."""

from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.demand import from_first_sale, without_typos
from gnban_rdl.forecasters.gnban.default.design import Design
from gnban_rdl.forecasters.gnban.default.graph import Graph, GroupNodes
from gnban_rdl.forecasters.gnban.default.groups import Groups, numbered
from gnban_rdl.forecasters.gnban.default.losses import Loss
from gnban_rdl.forecasters.gnban.default.network import Network
from gnban_rdl.forecasters.gnban.default.weights import SHIPPED, write_weights
from gnban_rdl.forecasters.gnban.default.windows import Window, layout, sample
from gnban_rdl.forecasters.gnban.training.settings import Settings
from gnban_rdl.forecasters.gnban.training.trainer import Plan, Trainer
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.runtime.devices import choose_device, reuse_freed_memory
from gnban_rdl.simulator.retailers import draw_retailer

STEPS = 19_000
SETTINGS = Settings(batch_size=512, learning_rate=2e-3, weight_decay=0.05)
RETAILERS, PASSES = 100, 2  # of a round, and how often it goes through their windows
ORIGINS, SERIES = 64, 4  # of a retailer: its windows share origins, so that they share group nodes' readings
AHEAD = 10  # forecast steps of a window
HORIZON_DAYS = {Step.HOUR: (1, 30), Step.DAY: (7, 110)}  # the shortest and the longest
LONG_STEPS_HORIZON, LONG_SHARE = (3, 36), 0.05  # in steps; this share of all horizons is four times as long
NEW_SHARE = 0.08  # of the origins: at a launch, or soon after
CHANGE_DAYS, LARGEST_SURPRISE, SURPRISE_WEIGHT = 12, 6, 3
INATTENTION, ALONE = 0.04, 0.08  # the shares that go without attention, and without group nodes
ROUND = RETAILERS * ORIGINS * SERIES * PASSES // SETTINGS.batch_size


def simulated_windows(rng: np.random.Generator) -> Window:
    """The windows of one retailer."""
    retailer = draw_retailer(rng)
    step, (count, steps) = retailer.step, retailer.sales.shape
    # Most series begin with their first sale. The others teach what a series does that has never sold.
    sales = without_typos(from_first_sale(retailer.sales) if rng.random() < 0.9 else retailer.sales, step)
    members = np.column_stack([np.zeros(count, int), retailer.groups])
    distinct = members.max(0) + 1
    members[:, 1:][:, (distinct[1:] == 1) | (distinct[1:] == count) | (rng.random(3) < 0.2)] = -1
    nodes = numbered(members) * (rng.random() >= ALONE)
    groups = Groups.empty(nodes.max() + 1, steps).add(sales * np.exp(-retailer.drivers), nodes)
    graph = Graph(sales, retailer.drivers, nodes, GroupNodes(groups, step, retailer.dates), retailer.dates)

    launch = np.isnan(retailer.sales).argmin(1)
    begun = np.isnan(sales).argmin(1)
    interest = _interest(sales, step) * (np.arange(steps) > begun[:, None])
    by_step = interest.sum(0) * np.sqrt(np.arange(steps)) + 1e-9
    seed = rng.choice(steps, ORIGINS, p=by_step / by_step.sum())
    new = (rng.random(ORIGINS) < NEW_SHARE) & launch.any() & retailer.alike
    newcomer = rng.choice(count, ORIGINS, p=(launch > 0) / (launch > 0).sum() if launch.any() else None)
    seed = np.where(new, launch[newcomer] + rng.integers(-3, 6, ORIGINS).clip(0), seed).clip(1, steps - 1)
    weights = torch.from_numpy(np.where(new[:, None], launch == launch[newcomer, None], interest[:, seed].T) + 1e-9)
    series = torch.multinomial(weights, SERIES, replacement=True).flatten()

    shortest, longest = [step.within(days) for days in HORIZON_DAYS.get(step, ())] or LONG_STEPS_HORIZON
    horizon = shortest * (longest / shortest) ** rng.random(ORIGINS) * np.where(rng.random(ORIGINS) < LONG_SHARE, 4, 1)
    ahead = (rng.random((ORIGINS, AHEAD)) * np.minimum(horizon, steps - seed)[:, None]).astype(int)
    return sample(graph, series, *(torch.from_numpy(each).repeat_interleave(SERIES, 0) for each in (seed, ahead)))


def _interest(sales: np.ndarray, step: Step) -> np.ndarray:
    """[series, steps] how much a window teaches: more after a change, or before one that came a year ago.

    It looks only at sales before the seed, so the draw teaches nothing false about what follows.
    """
    span, steps = max(2, step.within(CHANGE_DAYS)), np.arange(sales.shape[1])
    sums = np.pad(np.nan_to_num(np.sqrt(sales)).cumsum(1), ((0, 0), (1, 0)))
    counts = np.pad((sales >= 0).cumsum(1), ((0, 0), (1, 0)))

    def mean(first: int, end: int) -> np.ndarray:
        first_at, end_at = (steps + first).clip(0), (steps + end).clip(0)
        with np.errstate(invalid="ignore"):
            return (sums[:, end_at] - sums[:, first_at]) / (counts[:, end_at] - counts[:, first_at])

    lately, before = mean(-span, 0), mean(-5 * span, -span)
    change = np.abs(lately - before)
    noise = np.nan_to_num(change).cumsum(1) / (np.isfinite(change).cumsum(1) + 1) + 0.02 * before + 1e-6
    coming = np.abs(mean(-step.year, -step.year + span) - mean(-step.year - span, -step.year))
    surprise = np.nan_to_num(np.fmax(change, coming) / noise).clip(0, LARGEST_SURPRISE)
    return 0.3 + (lately + before != 0) + surprise**3 / LARGEST_SURPRISE**2 * SURPRISE_WEIGHT


def batches(_: int) -> Iterator[Window]:
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    pool = Window(*map(torch.cat, zip(*(simulated_windows(rng) for _ in range(RETAILERS)), strict=True)))
    for _ in range(PASSES):
        yield from map(pool.take, torch.randperm(len(pool.level)).split(SETTINGS.batch_size))


def pretrain(out: Path, seed: int, steps: int, device: str | None = None, checkpoints: Path | None = None) -> None:
    reuse_freed_memory()
    torch.manual_seed(seed)
    chosen, rounds = choose_device(device), max(1, steps // ROUND)
    network = Network(layout(), Design())
    trainer = Trainer(Loss(network, INATTENTION).to(chosen), SETTINGS, chosen, network.hidden_matrices())
    summary = trainer.train(
        Plan(rounds, rounds * ROUND, batches), Options(seed=seed, checkpoints=checkpoints, progress=True)
    )
    # How far estimated effects can be trusted is for the user's data to say, not for the simulator's made-up errors.
    network.trend.forget("trust")
    write_weights(network, out, {"seed": seed, "steps": summary["steps"]})
    print(f"Wrote {out} after {summary['steps']:,} steps and {summary['seconds'] / 60:.1f} minutes.")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--device")
    parser.add_argument("--checkpoints", type=Path, help="a folder from which a stopped run goes on")
    pretrain(**vars(parser.parse_args()))
