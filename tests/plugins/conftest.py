import sys

import pytest


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make `tmp_path` an installed package with the given entry points."""

    def install(**points):
        about = tmp_path / "a_plugin-1.dist-info"
        about.mkdir()
        (about / "METADATA").write_text("Name: a-plugin\nVersion: 1\n")
        lines = ["[gnban_rdl.tasks]", *(f"{name} = {target}" for name, target in points.items())]
        (about / "entry_points.txt").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    for module in tmp_path.glob("*"):
        sys.modules.pop(module.stem, None)
