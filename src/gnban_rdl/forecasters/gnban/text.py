"""Free text as vectors: sentence-transformers behind torch-frame's text embedder."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gnban_rdl.errors import GnbanError

if TYPE_CHECKING:
    from torch_frame.config import TextEmbedderConfig


@cache
def embedder(model: str) -> "TextEmbedderConfig":
    """torch-frame's embedder for a model's name on the hub, or for its folder."""
    from torch_frame.config import TextEmbedderConfig

    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise GnbanError('Text columns need sentence-transformers: pip install "gnban-rdl[text]".') from error
    try:
        encoder = SentenceTransformer(model)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise GnbanError(f"Cannot load the text model {model!r}; give its name or its folder. {reason}") from error
    return TextEmbedderConfig(lambda texts: encoder.encode(texts, convert_to_tensor=True, show_progress_bar=False))


def embed(texts: Sequence[str], model: str) -> np.ndarray:
    """[texts, width] float32. Each distinct text is embedded once, and a missing one counts as empty."""
    from torch_frame.data.mapper import EmbeddingTensorMapper

    # Sorted, so that the encoder's batches, and with them its rounding, do not depend on the order of the rows.
    position, distinct = pd.factorize(pd.Series(texts, dtype="string").fillna(""), sort=True)
    config = embedder(model)
    vectors = EmbeddingTensorMapper(config.text_embedder, config.batch_size).forward(pd.Series(distinct))
    return vectors.values.float().cpu().numpy()[position]
