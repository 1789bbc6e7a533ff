"""The settings that the trainer reads. Each recipe adds its own."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from gnban_rdl.errors import GnbanError


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: float = Field(0, ge=0)
    precision: Literal["auto", "float32"] = "auto"  # auto multiplies in bfloat16 where the hardware can
    cuda_graphs: bool = True

    @classmethod
    def of(cls, changes: dict[str, Any]) -> Self:
        """The defaults with a user's changes."""
        try:
            return cls(**changes)
        except ValidationError as error:
            first = error.errors()[0]
            raise GnbanError(
                f"Setting {first['loc'][0]}: {first['msg']}. This recipe has {', '.join(cls.model_fields)}."
            ) from None
