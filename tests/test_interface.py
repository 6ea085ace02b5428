"""Each public name documents its parameters, and every example in a docstring runs."""

import doctest
import importlib
import inspect
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("corpora", "stsg", "decoder_io", "extract")
SOURCES = [path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


@pytest.mark.parametrize(
    "name", [module_name(path) for path in SOURCES if ">>> " in path.read_text("utf-8")]
)
def test_the_examples_run(name, tmp_path, monkeypatch):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for number, test in enumerate(doctest.DocTestFinder().find(importlib.import_module(name))):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        runner.run(test)
    assert not runner.failures


@pytest.mark.parametrize(
    "name",
    [
        module_name(path)
        for path in SOURCES
        if path.with_name("__init__.pyi").exists() and path.name == "__init__.py"
    ],
)
def test_public_functions_have_an_example_and_explain_each_parameter(name):
    package, lacking = importlib.import_module(name), []
    for function in filter(inspect.isfunction, (getattr(package, x) for x in package.__all__)):
        text = inspect.getdoc(function) or ""
        for part in (">>> ", *inspect.signature(function).parameters):
            if part not in text:
                lacking.append(f"{function.__module__}.{function.__name__}: {part}")
    assert not lacking
