"""The network's sizes and constants. A saved model keeps its own."""

from pydantic import BaseModel
from torch import Tensor, nn

ABSENT = -1e4  # the score of a node that is not there
HEADS = ("series", "near groups", "far groups")  # what is read: the series itself, and two means of its group nodes
QUERIES = ("level", "latest", "lasting", "year")  # each attends to the sales nodes for a mean of its own


class Design(BaseModel):
    width: int = 192  # of a series' embedding
    group_width: int = 48
    node_width: int = 16
    step_width: int = 128
    words: int = 2048  # the attributes' values that have an embedding
    word_width: int = 16
    word_gain: float = 4.0  # they start at zero, and have only the fine-tuning to grow in
    gain: float = 0.3  # from a last layer's output to a coefficient
    query_ages: tuple[float, ...] = (0, -12, 6, 3)  # how much more each of QUERIES starts by favouring old nodes
    recall_prior: float = -4.0  # the score that a step of an earlier year starts with, against 0 for the bases
    least_match: float = 0.01  # levels: a matching step that sold nothing is read as this much
    losses: dict[str, float] = {"mean": 1.0, "quantiles": 4.0, "generic": 0.1}  # each term's weight
    # Bounds on logs, which are approached smoothly. Beside a year of zeros any ratio is huge, and must not be acted on
    # in full. A larger move has to come from attention, which only mixes sales that were really made.
    largest_basis: float = 1.5
    largest_growth: float = 1.0  # since an earlier year
    largest_rise: float = 2.0  # that the trend's bases, or the seasonal ones, add up to


def bounded(logs: Tensor, bound: float) -> Tensor:
    return bound * (logs / bound).tanh()


def capped(logs: Tensor, bound: float) -> Tensor:
    """Bounded from above only."""
    return logs.clamp(max=0) + bounded(logs.relu(), bound)


def residual(width: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
