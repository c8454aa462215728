"""Imports that are unsafe once several threads are at work."""

from importlib import import_module
from importlib.util import find_spec


def import_before_threads() -> None:
    """skops would import Dask when it first saves a model, and SciPy fails in a thread that finds it half imported."""
    if find_spec("dask"):
        import_module("dask.array")
