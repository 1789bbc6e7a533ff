"""STGNN as a forecaster."""

from dataclasses import replace

import numpy as np

from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.forecasters.stgnn.features import IN_UNITS, last_known
from gnban_rdl.forecasters.stgnn.networks import StgnnNetwork
from gnban_rdl.forecasters.stgnn.neural import NeuralForecaster, NeuralSettings


class StgnnSettings(NeuralSettings):
    relative: bool  # False leaves the sales features in units, as the paper does


class Stgnn(NeuralForecaster):
    """Forecasts every series' log-difference at once, over a graph that it learns."""

    settings_type = StgnnSettings
    window = 12
    weight_decay = 1e-4

    def __init__(self, options: Options) -> None:
        super().__init__(replace(options, settings={"relative": options.recipe != "paper", **options.settings}))

    def network(self) -> StgnnNetwork:
        return StgnnNetwork(len(self.series), len(self.names), self.settings.hidden, self.settings.dropout)

    def base(self, log_target: np.ndarray) -> np.ndarray:
        return last_known(log_target)

    def prepared(self, inputs: np.ndarray) -> np.ndarray:
        """Sales features as log-differences, like the target: in units, one scaler shows little but a series' size."""
        if not self.settings.relative:
            return inputs
        in_units = [name.startswith(IN_UNITS) for name in self.names]
        relative = inputs.copy()
        relative[..., in_units] = np.log1p(inputs[..., in_units]) - inputs[..., [self.names.index("log_sales")]]
        return relative

    def learn(self, inputs: np.ndarray, target: np.ndarray) -> None:
        super().learn(inputs, target)
        self.arrays["adjacency"] = self.trained().get_submodule("graph")().cpu().numpy()
