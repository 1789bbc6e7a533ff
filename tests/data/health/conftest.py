from functools import partial

import pytest


@pytest.fixture
def read(load):
    return partial(load, id=["store", "item"])
