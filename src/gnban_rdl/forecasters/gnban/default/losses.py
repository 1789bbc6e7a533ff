"""What training minimises, term by term."""

import torch
from torch import Tensor, nn

from gnban_rdl.forecasters.distribution import LEVELS, MASSES
from gnban_rdl.forecasters.gnban.default.network import Forecast, Network
from gnban_rdl.forecasters.gnban.default.windows import Window

STEADY_REACH, LUMPY_REACH = 6, 12  # typical errors beyond which a miss counts no further
OUTERMOST = 3e-4  # the level at which the first and the last knot are trained
LEAST_VARIATION = 0.03  # steadier windows would outweigh the rest


class Loss(nn.Module):
    levels: Tensor
    masses: Tensor
    emphasis: Tensor

    def __init__(self, network: Network, inattention: float = 0) -> None:
        """A share `inattention` of the windows goes without attention, so that one network serves as Base Graph too."""
        super().__init__()
        self.network, self.inattention = network, inattention
        masses = torch.tensor(MASSES)
        self.register_buffer("levels", torch.tensor(LEVELS).clamp(OUTERMOST, 1 - OUTERMOST), persistent=False)
        self.register_buffer("masses", masses, persistent=False)
        self.register_buffer("emphasis", (masses + 1 / len(LEVELS)) / 2, persistent=False)

    def forward(self, window: Window) -> Tensor:
        attends = (torch.rand_like(window.spread) >= self.inattention).float() if self.inattention else None
        found = self.network(window, attends)
        with torch.autocast(window.level.device.type, enabled=False):
            terms = self.terms(window, found)
            return (
                sum(weight * terms[name] for name, weight in self.network.design.losses.items()) * (window.target >= 0)
            ).mean()

    def terms(self, window: Window, found: Forecast) -> dict[str, Tensor]:
        """Each [B, H]. No weight looks at the target, or the forecast would be lower than the mean."""
        mean = found.log_mean.exp()
        with torch.no_grad():
            variation = ((found.shape - 1).square() @ self.masses).sqrt()
            typical = ((window.noise.square() + (variation * mean).square()) / 2).sqrt()
            reach = (STEADY_REACH + LUMPY_REACH * variation.clamp(max=3)) * typical
            target = window.target.nan_to_num().clamp(mean - reach, mean + reach)
        # The knots say little about a long tail, so there they would pull the mean down.
        miss = target[..., None] - mean.lerp(mean.detach(), variation / (1 + variation))[..., None] * found.shape
        return {
            # Poisson's deviance, scaled so that its gradient is that of a squared error in typical errors.
            "mean": (mean - target * found.log_mean) / (variation.clamp(LEAST_VARIATION, 1) * typical),
            "quantiles": (miss * (self.levels - (miss < 0).float())) @ self.emphasis / typical,
            "generic": (found.generic / window.spread).square(),
        }


def scaled_errors(window: Window, found: Forecast) -> Tensor:
    """[B] each window's root mean squared error over its recent noise; NaN where no target is known."""
    return (found.log_mean.exp() - window.target).square().nanmean(1).sqrt() / window.noise[:, 0]
