"""The two recipes, as settings of one implementation."""

from pydantic import Field, PositiveFloat, PositiveInt

from gnban_rdl.forecasters.gnban.training.settings import Settings


class PaperSettings(Settings):
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 1e-3
    width: PositiveInt = 64
    node_width: PositiveInt = 64
    neighbours: PositiveInt = 256
    epochs: PositiveInt = 50
    patience: PositiveInt = 10


class DefaultSettings(Settings):
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 4e-3
    weight_decay: float = Field(0.3, ge=0)
    width: PositiveInt = 128
    node_width: PositiveInt = 16
    step_width: PositiveInt = 48  # of a forecast step's context
    steps: PositiveInt | None = None  # None takes them from the size of the data
    tweedie_power: float = Field(1.3, gt=1, lt=2)
    volume_power: float = Field(0.8, ge=0)  # a window is drawn in proportion to its recent sales to this power
    half_life: PositiveFloat = 400  # days after which a window is drawn half as often
    dropout: float = Field(0.2, ge=0, le=0.3)  # of a series' embedding; its attributes are hidden three times as often
    young_share: float = Field(0.08, ge=0, lt=1)  # of windows, whose history is cut as if the series were new
    groups: bool = True
    drivers: bool = True
    last_year: bool = True
    muon: bool = True
