"""Starting from an earlier model: its statistics and weights stay, and new words get new rows."""

import torch

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.network import PaperNetwork
from gnban_rdl.forecasters.gnban.paper.schema import Schema


def extend_schema(earlier: Schema, fresh: Schema) -> Schema:
    if (earlier.step, earlier.horizon) != (fresh.step, fresh.horizon):
        raise GnbanError(
            f"The earlier model forecasts {earlier.step.span(earlier.horizon)}; start from it for the same."
        )
    schema = earlier.model_copy(deep=True)
    words = {feature.name: feature.vocabulary for feature in (*fresh.categories, *fresh.labelled)}
    for feature in (*schema.categories, *schema.labelled):
        feature.vocabulary = list(dict.fromkeys(feature.vocabulary + words.get(feature.name, [])))
    return schema


@torch.no_grad()
def inherit_weights(network: PaperNetwork, earlier: PaperNetwork) -> None:
    """A new word starts at zero, as the unknown slot that it fell in before."""
    weights, offsets = network.state_dict(), network.series.categories.offset.tolist()
    rows = [0]  # of the old words, in the table that holds the unknown slot and then each column's words
    for first, feature in zip(offsets, earlier.schema.categories, strict=True):
        rows += range(first + 1, first + 1 + len(feature.vocabulary))
    for name, value in earlier.state_dict().items():
        if name.endswith("categories.emb.weight"):
            weights[name].zero_()[rows] = value.cpu()
        elif not name.endswith("categories.offset"):
            weights[name].zero_()[: len(value)] = value.cpu()
