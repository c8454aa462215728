"""What the server does as it starts, and when a screen fails."""

import errno
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.util import find_spec

import streamlit as st
from pydantic import ValidationError

from engine.errors import InputError
from engine.recipe.study import plainly
from engine.studies import spares
from engine.studies.library import sweep
from pages.components import logs
from pages.components.text import literal

# The first screen needs none of these, so they load while the user is choosing a study.
_LIBRARIES = ("engine.studies.run", "engine.cohort.build", "plotly.graph_objects", "skops.io", "shap")
_HAS_DASK = find_spec("dask") is not None


def await_dask() -> None:
    """skops imports Dask if it is installed, and SciPy fails in any thread that finds it half imported."""
    if _HAS_DASK:
        import_module("dask.array")


def _warm_up() -> None:
    await_dask()
    for library in _LIBRARIES:
        import_module(library)
    # Users and workers share the cores, and BLAS threads that wait for one are many times slower than none.
    import_module("threadpoolctl").threadpool_limits(1)
    spares.keep_ready()
    import_module("engine.models.warm_up").compile_kernels()


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    logs.withhold_values()
    threading.Thread(target=sweep, daemon=True).start()
    threading.Thread(target=_warm_up, daemon=True).start()
    yield


def on_error(error: Exception) -> bool:
    if isinstance(error, InputError | ValidationError):
        st.error(literal(plainly(error)))
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        st.error(
            "The disk is full, so that was not saved. Earlier work is intact. Free some space, and reload."
        )
    else:
        st.error(f"This screen met a fault ({type(error).__name__}). Your study is safe; reload the page.")
    return True
