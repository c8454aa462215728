"""The examples in the engine's docstrings run, and every exported estimator has one."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import engine
from engine import models

ROOT = Path(engine.__file__).parents[1]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "engine").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("name", models.__all__)
def test_an_exported_estimator_is_documented(name):
    estimator = getattr(models, name)
    assert all(f"{section}\n" in estimator.__doc__ for section in ("Parameters", "Attributes", "Examples"))
