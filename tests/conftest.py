import pytest


@pytest.fixture(autouse=True, scope="session")
def isolated_cache(tmp_path_factory):
    """Keep the tests away from the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GNBAN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
