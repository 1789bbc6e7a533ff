"""What an install gets."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_every_library_that_the_source_imports_is_declared():
    extras = [line for extra, lines in PROJECT["optional-dependencies"].items() if extra != "dev" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"] + extras}
    nodes = [node for path in (ROOT / "src").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    owners = packages_distributions()
    for module in {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"gnban_rdl"}:
        assert declared & set(map(canonicalize_name, owners.get(module, [module]))), module


def test_every_dependency_has_a_lower_bound_that_make_test_lowest_finds_and_the_lock_meets():
    locked = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().split())
    for line in PROJECT["dependencies"]:
        assert re.fullmatch(r"[a-z0-9-]+>=[\w.]+", line)
        assert locked[Requirement(line).name] in Requirement(line).specifier


def test_the_wheel_holds_the_weights_the_tasks_the_report_and_the_licence(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    files = [path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= names
    assert {".safetensors", ".yaml", ".sql", ".js"} <= {path.suffix for path in files}
    assert any(name.endswith("licenses/LICENSE") for name in names)
    assert not any(path.is_symlink() for path in (ROOT / "src").rglob("*"))  # a clone on Windows has none
