import sys
from types import SimpleNamespace

import pytest
import torch

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban import text


@pytest.fixture
def seen(monkeypatch):
    """The texts given to a stand-in model, which counts letters and spaces."""
    seen = []

    class Counter:
        def __init__(self, name):
            if name != "counter":
                raise OSError("no such model\nmore")

        def encode(self, texts, **_):
            seen.extend(texts)
            return torch.tensor([[len(words), words.count(" ")] for words in texts])

    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=Counter))
    yield seen
    text.embedder.cache_clear()


def test_repeated_texts_are_embedded_once_and_returned_in_order(seen):
    vectors = text.embed(["rye bread", "milk", "rye bread", None], "counter")
    assert vectors.tolist() == [[9, 1], [4, 0], [9, 1], [0, 0]]
    assert sorted(seen) == ["", "milk", "rye bread"]


def test_unknown_model_is_named_in_one_line(seen):
    with pytest.raises(GnbanError, match=r"'other'.*no such model$"):
        text.embed(["milk"], "other")


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(GnbanError, match=r"gnban-rdl\[text\]"):
        text.embed(["milk"], "any")
