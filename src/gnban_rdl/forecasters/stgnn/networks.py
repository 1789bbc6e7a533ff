"""The paper's two networks. Both map [batch, series, window, features] to one number, [batch, series]."""

import torch
from torch import Tensor, nn

DILATIONS = (1, 2, 3)  # with kernels of 3, the last step sees 13 steps: all of the window


class GraphLearner(nn.Module):
    def __init__(self, series: int, width: int = 10) -> None:
        super().__init__()
        # Small, so that the graph starts nearly uniform. From a standard normal it stays close to its random start.
        self.receivers = nn.Parameter(0.1 * torch.randn(series, width))
        self.senders = nn.Parameter(0.1 * torch.randn(series, width))

    def forward(self) -> Tensor:
        """[series, series]: row i holds the weights with which series i listens to each series, and sums to 1."""
        return (self.receivers @ self.senders.T).relu().softmax(dim=1)


class StgnnNetwork(nn.Module):
    def __init__(self, series: int, features: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.graph = GraphLearner(series)
        self.project = nn.Linear(features, hidden)
        self.temporal = nn.Sequential()
        for dilation in DILATIONS:
            causal = nn.ZeroPad1d((2 * dilation, 0))
            self.temporal.extend([causal, nn.Conv1d(hidden, hidden, 3, dilation=dilation), nn.ReLU()])
        self.spatial = nn.Linear(hidden, hidden, bias=False)
        self.output = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, 1))  # the 1 x 1 convolution

    def forward(self, windows: Tensor) -> Tensor:
        projected = self.project(windows)  # [batch, series, window, hidden]
        temporal = self.temporal(projected.flatten(0, 1).mT)  # [batch * series, hidden, window]
        latest = temporal[..., -1].unflatten(0, windows.shape[:2])  # [batch, series, hidden]
        mixed = self.spatial(self.graph() @ latest)  # A X W, [batch, series, hidden]
        return self.output(mixed + projected[:, :, -1]).squeeze(-1)


class LstmNetwork(nn.Module):
    def __init__(self, features: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, num_layers=2, dropout=dropout, batch_first=True)
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, windows: Tensor) -> Tensor:
        states, _ = self.lstm(windows.flatten(0, 1))  # [batch * series, window, hidden]
        return self.output(states[:, -1]).view(windows.shape[:2])
