"""The rules of docs/architecture.md."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import gnban_rdl

ROOT = Path(gnban_rdl.__file__).parent
# A module may import from its own layer and from earlier ones. It is in the layer of the longest name that fits.
LAYERS = [
    ["errors"],
    ["runtime"],
    ["data"],
    ["simulator", "scoring.errors", "scoring.selection"],
    ["forecasters.distribution", "forecasters.protocol"],
    ["storage.model_folder"],
    ["forecasters"],
    ["planning"],
    ["scoring"],
    ["relbench_io", "storage"],
    ["report"],
    ["api"],
    ["cli", "__main__"],
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if path != ROOT / "__init__.py"
}


def imported(module):
    """Every name that a module imports when it runs, also inside its functions."""
    nodes = [ast.parse(MODULES[module].read_text())]
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole.removeprefix("gnban_rdl.") in MODULES else node.module
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)


def ours(module):
    return {name.removeprefix("gnban_rdl.") for name in imported(module) if name.startswith("gnban_rdl.")}


def layer(module):
    fits = [(len(name), n) for n, names in enumerate(LAYERS) for name in names if f"{module}.".startswith(f"{name}.")]
    return max(fits)[1]


def test_imports_point_one_way():
    uses = {module: ours(module) for module in MODULES}
    assert [(module, used) for module in uses for used in uses[module] if layer(used) > layer(module)] == []
    assert len(list(TopologicalSorter(uses).static_order())) == len(MODULES)  # a cycle raises


def test_only_the_forecasters_and_their_runtime_import_torch():
    users = {module.split(".")[0] for module in MODULES for name in imported(module) if name.startswith("torch")}
    assert users - {"relbench_io"} == {"forecasters", "runtime"}


@pytest.mark.parametrize("name", [name for name in gnban_rdl.__all__ if name.islower()])
def test_a_public_call_describes_each_argument_and_has_an_example(name):
    call = getattr(gnban_rdl, name)
    assert [argument for argument in inspect.signature(call).parameters if f"{argument}:" not in call.__doc__] == []
    assert "Example" in call.__doc__
