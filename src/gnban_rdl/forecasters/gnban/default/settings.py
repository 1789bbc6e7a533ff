"""What a user may change of the default recipe."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from gnban_rdl.forecasters.gnban.training.settings import Settings


class DefaultSettings(Settings):
    steps: NonNegativeInt | None = None  # of fine-tuning; None takes them from the size of the data
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 5e-4
    volume_power: float = Field(0.8, ge=0)  # a window is drawn in proportion to its recent sales to this power
    half_life: PositiveFloat = 400  # days after which a window is drawn half as often
    groups: bool = True
    drivers: bool = True
    neighbours: bool = True
