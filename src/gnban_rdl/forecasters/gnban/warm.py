"""Starting from an earlier model: its statistics and weights stay, and new words get new rows."""

import torch
from torch_frame import stype

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.graph.schema import Feature, Schema
from gnban_rdl.forecasters.gnban.network.network import Network


def extend_schema(earlier: Schema, fresh: Schema) -> Schema:
    if (earlier.step, earlier.horizon) != (fresh.step, fresh.horizon):
        raise GnbanError(f"The earlier model forecasts {earlier.horizon} {earlier.step}s; start from it for the same.")
    schema = earlier.model_copy(deep=True)
    words = {feature.name: feature.vocabulary for feature in fresh.static + fresh.labelled}
    for feature in schema.static + schema.labelled:
        feature.vocabulary = list(dict.fromkeys(feature.vocabulary + words.get(feature.name, [])))
    return schema


@torch.no_grad()
def inherit_weights(network: Network, earlier: Network) -> None:
    old, new = earlier.schema, network.schema
    attributes = [0, *(row + 1 for row in _rows(old.static, new.static))]  # row 0 is the unknown slot
    weights = network.state_dict()
    for name, value in earlier.state_dict().items():
        if name.endswith("categories.emb.weight"):
            weights[name][attributes] = value.cpu()
        elif name.endswith("event_bases"):
            weights[name][_rows(old.labelled, new.labelled)] = value.cpu()
        elif not name.endswith("categories.offset"):
            weights[name][tuple(map(slice, value.shape))] = value.cpu()


def _rows(old: list[Feature], new: list[Feature]) -> list[int]:
    """Where the old words stand once each column's new words follow its old ones."""
    rows: list[int] = []
    first = 0
    for before, after in zip(old, new, strict=True):
        if before.stype in (stype.categorical, stype.multicategorical):
            rows += range(first, first + len(before.vocabulary))
            first += len(after.vocabulary)
    return rows
