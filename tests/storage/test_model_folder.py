import numpy as np
import pytest

from gnban_rdl.errors import GnbanError
from gnban_rdl.storage.model_folder import read_model, write_model

WEIGHT = np.arange(6, dtype=np.float32).reshape(2, 3).T


@pytest.fixture
def folder(tmp_path):
    write_model(tmp_path / "model", {"mean": 1.5}, {"weight": WEIGHT, "scalar": np.array(3)})
    return tmp_path / "model"


def test_when_a_model_is_read_back_then_it_is_the_same(folder):
    record, arrays = read_model(folder)
    assert (record["format"], record["mean"], arrays["scalar"].tolist()) == (2, 1.5, 3)
    np.testing.assert_array_equal(arrays["weight"], WEIGHT)


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("*.json", lambda content: content[:20], "damaged: model.json cannot be read"),
        ("*.json", lambda content: b"[]", "damaged: model.json cannot be read"),
        ("*.json", lambda content: content.replace(b"1.5", b"2.5"), "damaged: model.json does not match"),
        ("*.json", lambda content: content.replace(b'"format": 2', b'"format": 3'), "has format 3.*Upgrade"),
        ("*.safetensors", lambda content: content[:-1] + b"x", "damaged: weights.* does not match"),
    ],
)
def test_when_a_file_is_changed_then_the_message_names_the_cause(folder, pattern, change, message):
    [path] = folder.glob(pattern)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(GnbanError, match=message):
        read_model(folder)


@pytest.mark.parametrize(("pattern", "message"), [("*.json", "not a model folder"), ("*.safetensors", "is missing")])
def test_when_a_file_is_gone_then_the_message_says_so(folder, pattern, message):
    next(folder.glob(pattern)).unlink()
    with pytest.raises(GnbanError, match=message):
        read_model(folder)
