"""The settings of the paper's recipe."""

from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from gnban_rdl.forecasters.gnban.training.settings import Settings

Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names)]


class PaperSettings(Settings):
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 1e-3
    width: PositiveInt = 64  # of a series' embedding
    node_width: int = Field(64, gt=0, multiple_of=2)  # of a sales node's; its lag takes pairs of sines and cosines
    neighbours: PositiveInt = 256
    epochs: PositiveInt = 50
    patience: PositiveInt = 10
    log1p: Names = ()  # columns that count sales, such as a store's transactions, and are read as the target is
    norm_first: bool = False  # the layer norm before the ReLU, as in RelBench's HeteroGraphSAGE
