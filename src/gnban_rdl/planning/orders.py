"""Orders that last until the delivery after the next one, with a chosen chance."""

from dataclasses import dataclass, replace

import numpy as np

from gnban_rdl.data.panel import History
from gnban_rdl.errors import GnbanError
from gnban_rdl.planning.paths import PATHS, Paths
from gnban_rdl.planning.sums import path_quantiles

HIGHEST_SERVICE = 0.999
PATHS_BEYOND = 10  # the fewest paths that lie above an order-up-to level
SLACK = 1e-6  # of a pack, so that the last bits of a float never order one more


@dataclass(frozen=True)
class Policy:
    """[series] each. The times are in steps, and may end within one."""

    lead_time: np.ndarray
    review: np.ndarray
    service: np.ndarray

    @property
    def covered(self) -> np.ndarray:
        return self.lead_time + self.review

    def check(self, history: History) -> None:
        step = history.step
        if (self.service <= 0).any() or (self.service > HIGHEST_SERVICE).any():
            wrong = self.service[(self.service <= 0) | (self.service > HIGHEST_SERVICE)][0]
            raise GnbanError(f"The service level must be above 0 and at most {HIGHEST_SERVICE}, and {wrong:g} is not.")
        if self.lead_time.min() < 0 or self.review.min() < 0 or self.covered.min() == 0:
            raise GnbanError("The lead time and the review period cannot be negative, or both be zero.")
        if (longest := self.covered.max()) > history.horizon:
            raise GnbanError(
                f"The lead time and the review period come to {longest:g} {step.plural}, and the model forecasts "
                f"{history.horizon}: fit one with a horizon of {np.ceil(longest):.0f} or more."
            )


def order_up_to(paths: Paths, policy: Policy) -> dict[str, np.ndarray]:
    """Each series' mean `demand` in the time that an order covers, its `order_up_to` level, and the gap."""
    steps = int(np.ceil(policy.covered.max()))
    shares = np.clip(policy.covered[:, None] - np.arange(steps), 0, 1)  # [series, steps] how much of each is covered
    demand = (paths.distribution.mean()[:, :steps] * shares).sum(1)
    paths = replace(paths, count=max(PATHS, round(PATHS_BEYOND / (1 - policy.service.max()))))
    order, level = paths.quick_order(), np.zeros(len(demand))
    for series, values in zip(order, paths.draw(order, steps), strict=True):
        [level[series]] = path_quantiles(shares[series] @ values, [policy.service[series]])
    level = np.where(paths.distribution.whole, np.ceil(level - SLACK) + 0, level)
    return {"demand": demand, "safety_stock": level - demand, "order_up_to": level}


def order_sizes(level: np.ndarray, position: np.ndarray, pack_size: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """What lifts the stock `position` to `level`, in whole packs. With no pack size, whole units or any amount."""
    short = np.maximum(level - position, 0)
    pack = np.where(np.isnan(pack_size) & whole, 1, pack_size)
    return np.where(np.isnan(pack), short, np.ceil(short / pack - SLACK) * pack + 0)
